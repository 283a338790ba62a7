"""Rows on a handler in front of PostgreSQL, with a pool of 5 and other defaults. Each is named after its function."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from daemon import Daemon, scratch, serving_files
from figures import BenchError, Comparison, Figure, Result, at_least, by_turns
from load import Load
from options import PGBENCH, REEVE, Options
from postgres import Postgres, running_postgres
from programs import java_command, output_of
from server import Server, free_port, launched

CONNECTIONS = 5
SECONDS = 2
SCRIPT = "\\set id random(1, 10000)\nSELECT id, number FROM world WHERE id = :id\n"


@dataclass(frozen=True)
class Subject:
    options: Options
    folder: Path
    postgres: Postgres
    daemon: Daemon

    def pgbench(self) -> float:
        script = self.folder / "select.sql"
        script.write_text(SCRIPT)
        options = ["--no-vacuum", "--protocol=prepared", f"--client={CONNECTIONS}", "--jobs=2", f"--time={SECONDS}"]
        output = output_of("pgbench", *options, f"--file={script}", self.postgres.libpq_url)
        rate = re.search(r"^tps = ([\d.]+)", output, re.MULTILINE)
        if not rate:
            raise BenchError(f"pgbench gave no rate: {output}")
        return float(rate[1])

    def compare(self, name: str, contenders: dict[str, Callable[[], float]]) -> Comparison:
        return Comparison(name, by_turns(self.options.rounds or 5, contenders, lambda measure: measure()), float)


@contextmanager
def prepare(options: Options) -> Iterator[Subject]:
    with (
        scratch(options.build) as folder,
        running_postgres() as postgres,
        serving_files(options.build, postgres.config_files(CONNECTIONS)) as daemon,
    ):
        for name, placement in ("shared", "--no-isolate"), ("isolated", "--isolate"):
            daemon.verb("deploy", str(options.build / "tests/libraries/bench_queries"), "--name", name, placement)
        yield Subject(options, folder, postgres, daemon)


def _rate(server: Server, path: str, statements: int = 1) -> float:
    return statements * server.measure(Load(path, 64), SECONDS).per_second


@contextmanager
def _jetty(subject: Subject) -> Iterator[Server]:
    port = free_port()
    command = java_command("JettyDatabasePeer", subject.folder)
    command += [str(port), subject.postgres.jdbc_url, str(CONNECTIONS)]
    with launched(command, port, "query", subject.folder / "Jetty.log") as (server, _):
        server.measure(Load("query", 64), subject.options.warm_up_seconds)
        yield server


def select_by_lease(subject: Subject) -> Iterator[Result]:
    """one SELECT through a lease, on 64 connections"""
    contenders: dict[str, Callable[[], float]] = {
        REEVE: partial(_rate, subject.daemon, "shared/lease"),
        PGBENCH: subject.pgbench,
    }
    with ExitStack() as running:
        if "Jetty" in subject.options.peers:
            contenders["Jetty"] = partial(_rate, running.enter_context(_jetty(subject)), "query")
        rate = subject.compare("statements a second", contenders)
    yield rate
    yield Figure("Reeve / pgbench", rate.ratio(REEVE, PGBENCH), at_least(0.5))
    if "Jetty" in contenders:
        yield Figure("Reeve / Jetty with HikariCP", rate.ratio(REEVE, "Jetty"), at_least(1.25))


def _beside_pgbench(subject: Subject, path: str, statements: int, mark: float) -> Iterator[Result]:
    reeve = partial(_rate, subject.daemon, path, statements)
    rate = subject.compare("statements a second", {REEVE: reeve, PGBENCH: subject.pgbench})
    yield rate
    yield Figure("Reeve / pgbench", rate.ratio(REEVE, PGBENCH), at_least(mark))


def select_by_execute(subject: Subject) -> Iterator[Result]:
    """one SELECT through DataSource::execute, on 64 connections"""
    yield from _beside_pgbench(subject, "shared/execute", 1, 0.8)


def batch_of_twenty(subject: Subject) -> Iterator[Result]:
    """twenty SELECTs in a batch, on 64 connections"""
    yield from _beside_pgbench(subject, "shared/batch", 20, 2)


def isolated_select(subject: Subject) -> Iterator[Result]:
    """one SELECT from an application's own process, and from the server's"""
    for way in "lease", "execute":
        places = ["isolated", "shared"]
        rate = subject.compare(
            f"statements a second by {way}",
            {place: partial(_rate, subject.daemon, f"{place}/{way}") for place in places},
        )
        yield rate
        yield Figure(f"by {way}, isolated / shared", rate.ratio(*places), at_least(0.8))


ROWS = [select_by_lease, select_by_execute, batch_of_twenty, isolated_select]
