"""Rows on what a process of its own costs an application. Each is named after its function."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from daemon import serving
from domain import Domain, RequestClass, Share
from figures import Figure, at_least, near
from load import Load, Work
from sharing import contest, percent, thread_percent

ROUNDS = 3


def shares(build: Path) -> Iterator[Figure]:
    """shares 80:20, 50 connections each, one application isolated and the other not"""
    classes: dict[str, RequestClass | None] = {"a": Share(80), "b": Share(20)}
    for isolated, case in ("a", "80 is isolated"), ("b", "20 is isolated"):
        burning = Load("a", 50, Work(burn=2)), Load("b", 50, Work(burn=10))
        window = contest(build, Domain(classes, isolated=isolated), *burning)
        cpu = percent(2 * window.rate("a", "completed"), 10 * window.rate("b", "completed"))
        yield Figure(f"{case}: share 80's CPU time, %", cpu, near(80, 3))

        sleeping = Load("a", 50, Work(sleep=5)), Load("b", 50, Work(sleep=50))
        window = contest(build, Domain(classes, maximum=10, isolated=isolated), *sleeping)
        yield Figure(f"{case}: its time behind a maximum, %", thread_percent(window), near(80, 3))


def empty_handler(build: Path) -> Iterator[Figure]:
    """the hello sample on 64 connections, in the server's process and in its own, by turns"""
    rates: dict[str, list[float]] = {"shared": [], "isolated": []}
    with serving(build, Domain({})) as daemon:
        daemon.verb("deploy", str(build / "plugins/hello"), "--name", "shared")
        daemon.verb("deploy", str(build / "plugins/hello"), "--name", "isolated", "--isolate")
        for _ in range(ROUNDS):
            for name, measured in rates.items():
                measured.append(daemon.measure(Load(name, 64), 2).per_second)
    shared, isolated = (statistics.median(measured) for measured in rates.values())
    yield Figure("requests a second in the server's process", shared)
    yield Figure("requests a second in its own", isolated)
    yield Figure("the ratio", isolated / shared, at_least(0.6))


ROWS = [shares, empty_handler]
