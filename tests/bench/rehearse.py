"""Rows on how well `reeve rehearse` predicts, and what it costs. Each is named after its function."""

import json
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import open_loop
from daemon import Daemon, scratch, serving, serving_files
from domain import Domain, Goal, Share
from figures import BenchError, Comparison, Figure, Result, at_most, by_turns, near, under
from load import Load
from open_loop import Request, Stream
from postgres import Postgres, running_postgres
from programs import output_of

SECONDS = 10
SEED = 1
SLEEPERS = Stream("/api/work?sleep=", 300, 20)  # they keep 6 threads busy

Start = Callable[[], AbstractContextManager[Daemon]]


def _rehearse(build: Path, recording: Path, *options: str) -> Any:
    return json.loads(output_of(build / "bin/reeve", "rehearse", recording, "--json", *options))


def _record(start: Start, requests: Sequence[Request], recording: Path) -> int:
    """Returns the number of refusals that the client saw."""
    with start() as daemon:
        refused = open_loop.send(daemon.port, requests)
        daemon.verb("record", str(recording))
    return refused


def _compare(name: str, predicted: dict[str, float], measured: dict[str, float]) -> Iterator[Figure]:
    for title, key in ("mean wait", "mean_wait_ms"), ("p99 wait", "p99_wait_ms"):
        mark = near(round(measured[key], 1), round(max(0.15 * measured[key], 2), 1))
        yield Figure(f"{name}: predicted {title}, ms", predicted[key], mark)
    parts = [100 * each["refused"] / (each["refused"] + each["completed"]) for each in (predicted, measured)]
    yield Figure(f"{name}: predicted part refused, %", parts[0], near(round(parts[1], 1), 2))


def _trial(
    build: Path, streams: list[Stream], before: Start, after: Start, options: list[str], load: int = 1
) -> Iterator[Figure]:
    """The middle of each mark is what the changed server has measured."""
    requests = open_loop.plan(streams, SECONDS, SEED)
    with scratch(build) as folder:
        _record(before, requests, folder / "before")
        prediction = _rehearse(build, folder / "before", *options, f"--load={load}")
        refused = _record(after, open_loop.multiplied(requests, load), folder / "after")
        measurement = _rehearse(build, folder / "after")
    if refused != sum(manager["recorded"]["refused"] for manager in measurement["work_managers"]):
        raise BenchError(f"the recording does not have the {refused} refusals that the client saw")
    for predicted, measured in zip(prediction["work_managers"], measurement["work_managers"], strict=True):
        yield Figure(f"{predicted['name']}: mean wait before the change, ms", predicted["recorded"]["mean_wait_ms"])
        yield from _compare(predicted["name"], predicted["rehearsed"], measured["recorded"])


@contextmanager
def _configured(build: Path, domain: Domain, commands: list[str]) -> Iterator[Daemon]:
    with serving(build, domain) as daemon:
        for command in commands:
            daemon.verb("config", *shlex.split(command))
        yield daemon


def _trial_of_edits(
    build: Path, domain: Domain, streams: list[Stream], edits: list[str], setup: Sequence[str] = (), load: int = 1
) -> Iterator[Figure]:
    """`setup` and `edits` are what follows `reeve config`. The first applies to both runs."""
    options = [f"--set={edit.partition(' ')[2]}" for edit in edits]
    before, after = (partial(_configured, build, domain, commands) for commands in ([*setup], [*setup, *edits]))
    yield from _trial(build, streams, before, after, options, load)


def _capacity_of(manager: str, count: int) -> list[str]:
    return [f"create capacity {manager}-room count={count}", f"set work-manager {manager} capacity={manager}-room"]


def lower_maximum(build: Path) -> Iterator[Figure]:
    """work for 6 threads, with a maximum of 7 instead of 12"""
    edits = ["set max-threads-constraint shared count=7"]
    yield from _trial_of_edits(build, Domain({"api": Share(50)}, maximum=12), [SLEEPERS], edits)


def higher_maximum(build: Path) -> Iterator[Figure]:
    """the same with 8 instead of 5, at which a capacity of 100 refused some"""
    edits = ["set max-threads-constraint shared count=8"]
    yield from _trial_of_edits(
        build, Domain({"api": Share(50)}, maximum=5), [SLEEPERS], edits, _capacity_of("api", 100)
    )


def capacity(build: Path) -> Iterator[Figure]:
    """the same behind a maximum of 5, with a capacity of 20 instead of none"""
    yield from _trial_of_edits(build, Domain({"api": Share(50)}, maximum=5), [SLEEPERS], _capacity_of("api", 20))


def shares(build: Path) -> Iterator[Figure]:
    """work for 0.8 CPUs beside a flood that wants 2.5, with a share of 15 instead of 80, against 50"""
    streams = [Stream("/api/work?burn=", 80, 10), Stream("/flood/work?burn=", 250, 10)]
    setup = [*_capacity_of("api", 30), *_capacity_of("flood", 30)]
    edits = ["set fair-share-request-class api-class fair-share=15"]
    yield from _trial_of_edits(build, Domain({"api": Share(80), "flood": Share(50)}), streams, edits, setup)


def goal(build: Path) -> Iterator[Figure]:
    """work for 6 threads behind a maximum of 5, with a goal of 200 ms instead of 1,000, against 1,000"""
    streams = [Stream(f"/{name}/work?sleep=", 150, 20) for name in ("api", "export")]
    edits = ["set response-time-request-class api-class goal-ms=200"]
    yield from _trial_of_edits(build, Domain({"api": Goal(1000), "export": Goal(1000)}, maximum=5), streams, edits)


@contextmanager
def _with_database(build: Path, postgres: Postgres, connections: int) -> Iterator[Daemon]:
    with serving_files(build, postgres.config_files(connections)) as daemon:
        daemon.verb("deploy", str(build / "tests/libraries/bench_queries"), "--name", "api")
        yield daemon


def smaller_data_source(build: Path) -> Iterator[Figure]:
    """queries that keep 6 of PostgreSQL's connections busy, with 5 instead of 12"""
    with running_postgres() as postgres:
        before, after = (partial(_with_database, build, postgres, connections) for connections in (12, 5))
        streams = [Stream("/api/slow?ms=", 300, 20)]
        yield from _trial(build, streams, before, after, ["--set=data-source Db max-capacity=5"])


def share_by(build: Path) -> Iterator[Figure]:
    """clients with work for 6 threads and for 1, behind a maximum of 5, shared by address with 20 places each"""
    streams = [SLEEPERS, Stream(SLEEPERS.target, 50, 20, client="127.0.0.2")]
    edits = ["set work-manager api share-by.key=client-address share-by.capacity-each=20"]
    yield from _trial_of_edits(build, Domain({"api": Share(50)}, maximum=5), streams, edits, _capacity_of("api", 100))


def doubled_load(build: Path) -> Iterator[Figure]:
    """work for 12 threads instead of 6, behind a maximum of 11 and a capacity of 60"""
    domain = Domain({"api": Share(50)}, maximum=11)
    yield from _trial_of_edits(build, domain, [SLEEPERS], [], _capacity_of("api", 60), load=2)


def recording_cost(build: Path) -> Iterator[Result]:
    """what recording adds to the scheduler's time, beside all the server's CPU time for an empty handler"""

    def own_us() -> float:
        command = [str(build / "tests/dispatch_bench"), "1", "64"]
        return (float(output_of(*command)) - float(output_of(*command, "unrecorded"))) / 1000

    with serving(build, Domain({"quick": None})) as daemon:
        measures: dict[str, Callable[[], float]] = {
            "recording": own_us,
            "a whole request": lambda: daemon.cost_of(Load("quick", 64), 1).cpu_us,
        }
        cpu = Comparison("CPU time for each, microseconds", by_turns(7, measures, lambda measure: measure()), float)
    yield cpu
    yield Figure("its part, %", 100 * cpu.ratio(*measures), under(2))


def _lengthen(recording: Path, tasks: int, longer: Path) -> None:
    """Repeats the recorded period until it has that many tasks."""
    first_line, header_line, *lines, _ = recording.read_text().splitlines(keepends=True)
    header = json.loads(header_line)
    period, laps = header["ended"] - header["began"], -(-tasks // len(lines))
    arrivals = [(int(arrival), rest) for arrival, rest in (line.split(" ", 1) for line in lines)]
    with longer.open("w") as file:
        file.write(first_line + json.dumps(header | {"ended": header["began"] + laps * period}) + "\n")
        for lap in range(laps):
            file.writelines(f"{at + lap * period} {rest}" for at, rest in arrivals[: tasks - lap * len(lines)])
        file.write(f"end {tasks}\n")


def replay_speed(build: Path) -> Iterator[Figure]:
    """reading and replaying a million tasks, and ten million: work for 6 threads behind a maximum of 8"""
    seconds = []
    with scratch(build) as folder:
        start = partial(serving, build, Domain({"api": Share(50)}, maximum=8))
        _record(start, open_loop.plan([SLEEPERS], 3, SEED), folder / "short")
        for tasks in 1_000_000, 10_000_000:
            _lengthen(folder / "short", tasks, folder / "long")
            began = time.monotonic()
            completed = _rehearse(build, folder / "long")["work_managers"][0]["rehearsed"]["completed"]
            seconds.append(time.monotonic() - began)
            if completed != tasks:
                raise BenchError(f"{completed} of {tasks} tasks were replayed")
    yield Figure("a million tasks, seconds", seconds[0], under(5))
    yield Figure("ten million against one million", seconds[1] / seconds[0], at_most(11))


ROWS = [
    *(lower_maximum, higher_maximum, capacity, shares, goal, smaller_data_source, share_by, doubled_load),
    *(recording_cost, replay_speed),
]
