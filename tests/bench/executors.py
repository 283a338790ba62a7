"""Rows on what it costs to have a task run, without HTTP. Each is named after its function."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from daemon import scratch
from figures import BenchError, Comparison, Figure, Result, at_least, at_most, by_turns
from options import JAVA_EXECUTORS, Options
from programs import java_command, output_of

TASKS = 1_000_000
WORKERS = (2, 16)

Rate = Callable[[int], float]  # millions of tasks a second, for a number of workers


@contextmanager
def _warm_jvm(command: list[str | Path], seconds: int) -> Iterator[Rate]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as jvm:

        def rate(workers: int) -> float:
            assert jvm.stdin and jvm.stdout
            print(workers, TASKS, file=jvm.stdin, flush=True)
            if not (answer := jvm.stdout.readline()):
                raise BenchError(f"ExecutorPeer {command[-1]} exited {jvm.wait()}")
            return float(answer) / 1e6

        try:
            warm_at = time.monotonic() + seconds
            while time.monotonic() < warm_at:
                for workers in WORKERS:
                    rate(workers)
            yield rate
        finally:
            jvm.kill()


def empty_tasks(options: Options) -> Iterator[Result]:
    """a million empty tasks from one producer"""

    def reeve_rate(kind: str, workers: int) -> float:
        return float(output_of(options.build / "tests/executor_bench", kind, str(workers), str(TASKS))) / 1e6

    contenders: dict[str, Rate] = {
        "named pool": partial(reeve_rate, "pool"),
        "work manager": partial(reeve_rate, "manager"),
    }
    peers = [name for name in JAVA_EXECUTORS if name in options.peers]
    with scratch(options.build) as folder, ExitStack() as jvms:
        for name in peers:
            command = [*java_command("ExecutorPeer", folder), name.lower()]
            contenders[name] = jvms.enter_context(_warm_jvm(command, options.warm_up_seconds))
        for workers in WORKERS:
            runs = by_turns(options.rounds or 11, contenders, lambda rate: rate(workers))
            rates = Comparison(f"{workers} workers: millions of tasks a second", runs, float)
            yield rates
            if peers:
                faster = max(peers, key=rates.medians.__getitem__)
                for name, least in ("named pool", 1), ("work manager", 0.5):
                    yield Figure(f"{workers} workers: {name} / {faster}", rates.ratio(name, faster), at_least(least))


def _dispatch_cost(options: Options, cases: dict[str, tuple[int, int]]) -> Comparison:
    """Each case is a number of work managers, and of the requests that they have between them."""
    program = options.build / "tests/dispatch_bench"
    runs = by_turns(options.rounds or 11, cases, lambda case: output_of(program, *map(str, case)))
    return Comparison("admit, start and finish, ns", runs, float)


def many_work_managers(options: Options) -> Iterator[Result]:
    """10,000 requests queued at 10 work managers, and at 1,000"""
    cost = _dispatch_cost(options, {"10": (10, 10_000), "1,000": (1000, 10_000)})
    yield cost
    yield Figure("their ratio", cost.ratio("1,000", "10"), at_most(2))


def deep_queues(options: Options) -> Iterator[Result]:
    """100 requests queued at 10 work managers, and 100,000"""
    cost = _dispatch_cost(options, {"100": (10, 100), "100,000": (10, 100_000)})
    yield cost
    yield Figure("their ratio", cost.ratio("100,000", "100"), at_most(2))


def lock_hold(options: Options) -> Iterator[Result]:
    """the work done under the scheduler's lock for a request, with one work manager"""
    cost = _dispatch_cost(options, {"alone": (1, 1), "one of 64": (1, 64)})
    yield cost
    yield Figure("requests a second that would fill the lock", 1e9 / cost.medians["one of 64"])


ROWS = [empty_tasks, many_work_managers, deep_queues, lock_hold]
