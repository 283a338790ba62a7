"""Rows that set a domain of 1,000 applications beside one of 100. Each is named after its function."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from daemon import Daemon, scratch
from figures import Comparison, Figure, Result, at_most, by_turns
from load import Load
from options import Options
from server import Server, free_port, launched

FEW = 100
GROWTH = 10


@dataclass
class FilledDomain:
    """Copies of the hello sample, named from 1 to `count`."""

    daemon: Daemon
    folder: Path
    count: int = 0
    deploy_seconds: float = 0

    def add(self, sample: Path) -> None:
        self.count += 1
        start = time.monotonic()
        self.daemon.verb("deploy", str(sample), "--name", self.last)
        self.deploy_seconds += time.monotonic() - start

    @property
    def last(self) -> str:
        return f"app{self.count:04}"

    def started(self) -> AbstractContextManager[tuple[Server, float]]:
        port = free_port()
        return launched(self.daemon.foreground_command(port), port, self.last, self.folder / "Reeve.log")


@dataclass(frozen=True)
class Domains:
    by_size: dict[str, FilledDomain]
    rounds: int | None

    def growth(self, comparison: Comparison, most: float) -> Iterator[Result]:
        few, many = self.by_size
        yield comparison
        yield Figure("their ratio", comparison.ratio(many, few), at_most(most))


@contextmanager
def prepare(options: Options) -> Iterator[Domains]:
    """Fills both at once, ten applications here for one there, so that drift falls on them alike."""
    with scratch(options.build) as folder:
        few, many = (FilledDomain(Daemon(options.build, folder / name), folder / name) for name in ("few", "many"))
        with ExitStack() as cleanup:
            for domain in few, many:
                cleanup.callback(domain.daemon.stop)
                domain.daemon.serve({})
            for _ in range(FEW):
                for domain in [many] * (GROWTH // 2) + [few] + [many] * (GROWTH // 2):
                    domain.add(options.build / "plugins/hello")
        yield Domains({f"{domain.count:,}": domain for domain in (few, many)}, options.rounds)


def deploy(domains: Domains) -> Iterator[Result]:
    """100 and 1,000 applications, deployed one by one"""
    runs = {size: [domain.deploy_seconds] for size, domain in domains.by_size.items()}
    yield from domains.growth(Comparison("time to deploy them all, s", runs, float), GROWTH)


def start(domains: Domains) -> Iterator[Result]:
    """a start from cold with 100 and 1,000 applications"""

    def run(domain: FilledDomain) -> tuple[float, int]:
        with domain.started() as (server, seconds):
            server.settle()
            return seconds, server.resident_kib()

    runs = by_turns(domains.rounds or 3, domains.by_size, run)
    yield from domains.growth(Comparison("time until the last answers, s", runs, lambda run: run[0]), GROWTH)
    yield from domains.growth(Comparison("idle resident memory, MiB", runs, lambda run: run[1] / 1024), GROWTH)


def routing(domains: Domains) -> Iterator[Result]:
    """an empty handler on 64 connections, in the last of 100 and 1,000 applications"""
    with ExitStack() as cleanup:
        targets = {
            size: (cleanup.enter_context(domain.started())[0], Load(domain.last, 64))
            for size, domain in domains.by_size.items()
        }
        runs = by_turns(domains.rounds or 7, targets, lambda target: target[0].cost_of(target[1], 1))
    yield from domains.growth(Comparison("server CPU time for each, microseconds", runs, lambda run: run.cpu_us), 1.1)


ROWS = [deploy, start, routing]
