"""Rows on how contested CPUs and threads are divided. Each is named after its function."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from daemon import Window, serving
from domain import Domain, Goal, Share
from figures import BenchError, Figure, at_least, near
from load import Load, Work

WARM_UP_SECONDS = 1
MEASURED_SECONDS = 4


def contest(build: Path, domain: Domain, *loads: Load) -> Window:
    with serving(build, domain) as daemon, daemon.under(*loads):
        time.sleep(WARM_UP_SECONDS)
        return daemon.watch(MEASURED_SECONDS)


def percent(part: float, rest: float) -> float:
    if part + rest == 0:
        raise BenchError("neither side completed a request")
    return 100 * part / (part + rest)


def thread_percent(window: Window) -> float:
    return percent(window.rate("a", "thread_ms"), window.rate("b", "thread_ms"))


def _cpu_split(build: Path, case: str, high: Work, low: Work, least_use: float) -> Iterator[Figure]:
    window = contest(build, Domain({"a": Share(80), "b": Share(20)}), Load("a", 50, high), Load("b", 50, low))
    a_cpus = window.rate("a", "completed") * high.burn / 1000
    b_cpus = window.rate("b", "completed") * low.burn / 1000
    yield Figure(f"{case}: share 80's CPU time, %", percent(a_cpus, b_cpus), near(80, 3))
    use = 100 * (a_cpus + b_cpus) / len(os.sched_getaffinity(0))
    yield Figure(f"{case}: CPUs used by handlers, %", use, at_least(least_use))


def cpu_shares(build: Path) -> Iterator[Figure]:
    """shares 80:20, 50 connections each, burning 2 ms against 10 ms"""
    yield from _cpu_split(build, "80 is short", Work(burn=2), Work(burn=10), 90)
    yield from _cpu_split(build, "80 is long", Work(burn=10), Work(burn=2), 90)


def mixed_cpu_shares(build: Path) -> Iterator[Figure]:
    """shares 80:20, 50 connections each, burning 5 ms; one side first sleeps 20 ms"""
    yield from _cpu_split(build, "80 sleeps", Work(sleep=20, burn=5), Work(burn=5), 85)
    yield from _cpu_split(build, "20 sleeps", Work(burn=5), Work(sleep=20, burn=5), 85)


def shares_of_a_maximum(build: Path) -> Iterator[Figure]:
    """shares 80:20 behind a maximum of 10, sleeping 5 ms against 50 ms"""
    domain = Domain({"a": Share(80), "b": Share(20), "third": None}, maximum=10)
    loads = [Load("a", 50, Work(sleep=5)), Load("b", 50, Work(sleep=50))]
    for case, all_loads in {"alone": loads, "beside a busy third": [*loads, Load("third", 4)]}.items():
        window = contest(build, domain, *all_loads)
        yield Figure(f"{case}: share 80's thread time, %", thread_percent(window), near(80, 3))


def relative_shares(build: Path) -> Iterator[Figure]:
    """shares 400:100 behind a maximum of 4, sleeping 10 ms against 50 ms"""
    domain = Domain({"a": Share(400), "b": Share(100)}, maximum=4)
    window = contest(build, domain, Load("a", 50, Work(sleep=10)), Load("b", 50, Work(sleep=50)))
    yield Figure("share 400's thread time, %", thread_percent(window), near(80, 3))


def shares_of_the_pool(build: Path) -> Iterator[Figure]:
    """shares 80:20, 500 connections each, sleeping 100 ms"""
    domain = Domain({"a": Share(80), "b": Share(20)})
    window = contest(build, domain, Load("a", 500, Work(sleep=100)), Load("b", 500, Work(sleep=100)))
    yield Figure("share 80's thread time, %", thread_percent(window), near(80, 3))


def goals(build: Path) -> Iterator[Figure]:
    """goals of 2,000 and 5,000 ms behind a maximum of 4, 100 connections each, sleeping 5 ms"""
    domain = Domain({"a": Goal(2000), "b": Goal(5000)}, maximum=4)
    window = contest(build, domain, Load("a", 100, Work(sleep=5)), Load("b", 100, Work(sleep=5)))

    def mean_response(application: str) -> float:
        completed = window.rate(application, "completed")
        if completed == 0:
            raise BenchError(f"the application {application} completed no request")
        return (window.rate(application, "wait_ms") + window.rate(application, "thread_ms")) / completed

    yield Figure("ratio of the mean responses", mean_response("a") / mean_response("b"), near(0.4, 0.04))


def goal_against_share(build: Path) -> Iterator[Figure]:
    """a goal of 100 ms and a share of 50 behind a maximum of 4, sleeping 10 ms against 50 ms"""
    domain = Domain({"a": Goal(100), "b": Share(50)}, maximum=4)
    window = contest(build, domain, Load("a", 50, Work(sleep=10)), Load("b", 50, Work(sleep=50)))
    yield Figure("the goal's thread time, %", thread_percent(window), near(50, 5))


ROWS = [
    cpu_shares,
    mixed_cpu_shares,
    shares_of_a_maximum,
    relative_shares,
    shares_of_the_pool,
    goals,
    goal_against_share,
]
