"""Rows that set this build beside an earlier one, to see whether a change has cost speed."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from contenders import Contenders
from daemon import scratch
from figures import BenchError, Comparison, Figure, Result, at_least, at_most, by_turns
from load import Load, Replies, Work
from locks import MeteredServer, metered
from options import REEVE, Options
from server import Server

NOW = "this build"
BEFORE = "the baseline"


@dataclass(frozen=True)
class Builds:
    servers: dict[str, Server]
    rounds: int | None
    folders: dict[str, Path]


@contextmanager
def prepare(options: Options) -> Iterator[Builds]:
    if options.baseline is None:
        raise BenchError("this suite needs --baseline DIR, the build folder of an earlier commit")
    with ExitStack() as cleanup:
        servers = {}
        folders = {NOW: options.build, BEFORE: options.baseline}
        for name, build in folders.items():
            folder = cleanup.enter_context(scratch(options.build))
            servers[name] = Contenders(replace(options, build=build, peers=[]), folder, cleanup).warm([REEVE])[REEVE]
        yield Builds(servers, options.rounds, folders)


def _kept_rate(name: str, rate: Comparison) -> Iterator[Result]:
    yield rate
    yield Figure(f"{name}, against the baseline", rate.ratio(NOW, BEFORE), at_least(0.97))


def _under_load(builds: Builds, load: Load, rounds: int, seconds: int) -> Iterator[Result]:
    runs = by_turns(builds.rounds or rounds, builds.servers, lambda server: server.cost_of(load, seconds))
    yield Comparison("server CPU time for each, microseconds", runs, lambda run: run.cpu_us)
    yield from _kept_rate("rate", Comparison("requests a second", runs, lambda run: run.replies.per_second))


def _beside_flood(builds: Builds, work: Work) -> Iterator[Result]:
    def run(server: Server) -> tuple[Replies, Replies]:
        with server.under(Load("flood", 1000, work)) as flood:
            time.sleep(1)
            quick = server.measure(Load("quick", 4), 2)
        server.settle()
        return quick, flood[0]

    runs = by_turns(builds.rounds or 5, builds.servers, run)
    yield Comparison("the quick application's p99, ms", runs, lambda run: run[0].p99_ms)
    flood_rate = Comparison("the flood's requests a second", runs, lambda run: run[1].per_second)
    yield from _kept_rate("the flood's rate", flood_rate)


def empty_handler(builds: Builds) -> Iterator[Result]:
    """an empty handler on 64 connections, beside the baseline"""
    yield from _under_load(builds, Load("quick", 64), rounds=15, seconds=1)


def blocking_handler(builds: Builds) -> Iterator[Result]:
    """a handler that sleeps 10 ms, on 256 connections, beside the baseline"""
    yield from _under_load(builds, Load("flood", 256, Work(sleep=10)), rounds=5, seconds=2)


def sleeping_flood(builds: Builds) -> Iterator[Result]:
    """an empty handler and 1,000 connections that sleep 100 ms, beside the baseline"""
    yield from _beside_flood(builds, Work(sleep=100))


def computing_flood(builds: Builds) -> Iterator[Result]:
    """an empty handler and 1,000 connections that burn 5 ms, beside the baseline"""
    yield from _beside_flood(builds, Work(burn=5))


def server_wide_locks(builds: Builds) -> Iterator[Result]:
    """the locks that all event loops share, under an empty handler on 64 connections, beside the baseline"""
    with ExitStack() as running:
        servers = {
            name: running.enter_context(metered(build, builds.folders[NOW])) for name, build in builds.folders.items()
        }
        runs = by_turns(builds.rounds or 5, servers, MeteredServer.lock_use)
    held = Comparison("time under them for each request, ns", runs, lambda run: run.held_ns)
    yield Comparison("times that they are taken for each request", runs, lambda run: run.takes)
    yield held
    yield Figure("that time, against the baseline", held.ratio(NOW, BEFORE), at_most(1 / 3))


ROWS = [empty_handler, blocking_handler, sleeping_flood, computing_flood, server_wide_locks]
