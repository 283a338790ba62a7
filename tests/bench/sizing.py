"""Rows on the pool's size and on what a flood does to its neighbours, with every default.

Each is named after its function. The pool makes a thread only when none is idle and keeps it for longer than a row
lasts, so its size at the end bounds the most threads that were ever busy.
"""

import math
import time
from collections.abc import Iterator
from pathlib import Path

from daemon import Window, serving
from domain import Domain
from figures import Figure, at_least, at_most, under
from load import Load, Replies, Work

WARM_UP_SECONDS = 1
MEASURED_SECONDS = 3
CEILING = 400

DOMAIN = Domain({"flood": None, "quick": None})
PACES = {"flat out": Load("quick", 4), "paced": Load("quick", 1, pause_ms=4)}


def _latency(pace: str, replies: Replies, limit_ms: float) -> Iterator[Figure]:
    yield Figure(f"{pace}: quick requests a second", replies.per_second)
    yield Figure(f"{pace}: their p99, ms", replies.p99_ms, under(limit_ms))


def _beside_flood(build: Path, work: Work, quick: Load) -> tuple[Replies, Window]:
    with serving(build, DOMAIN) as daemon, daemon.under(Load("flood", 1000, work)):
        time.sleep(WARM_UP_SECONDS)
        first = daemon.status()
        replies = daemon.measure(quick, MEASURED_SECONDS)
        return replies, Window(first, daemon.status())


def _beside_computation(build: Path, burn: int) -> Iterator[Figure]:
    for pace, quick in PACES.items():
        replies, window = _beside_flood(build, Work(burn=burn), quick)
        yield from _latency(pace, replies, 10)
        yield Figure(f"{pace}: threads", window.last.threads, at_most(8))


def cold_burst(build: Path) -> Iterator[Figure]:
    """from cold, 300 connections sleep 100 ms"""
    with serving(build, DOMAIN) as daemon:
        start = time.monotonic()
        seconds = math.inf
        with daemon.under(Load("flood", 300, Work(sleep=100))):
            while seconds == math.inf and time.monotonic() < start + MEASURED_SECONDS:
                time.sleep(0.02)
                status = daemon.status()
                if status.total("flood", "executing") >= 300:
                    seconds = status.taken_at - start
    yield Figure("seconds until all 300 are seen to run", seconds, under(0.5))


def sleeping_flood(build: Path) -> Iterator[Figure]:
    """an empty handler beside 1,000 connections that sleep 100 ms"""
    for pace, quick in PACES.items():
        replies, window = _beside_flood(build, Work(sleep=100), quick)
        yield from _latency(pace, replies, 5)
        part = 100 * window.rate("flood", "completed") / (CEILING / 0.1)
        yield Figure(f"{pace}: flood's part of what the ceiling allows, %", part, at_least(85))


def computing_flood(build: Path) -> Iterator[Figure]:
    """an empty handler beside 1,000 connections that burn 5 ms"""
    yield from _beside_computation(build, 5)


def long_computing_flood(build: Path) -> Iterator[Figure]:
    """an empty handler beside 1,000 connections that burn 200 ms"""
    yield from _beside_computation(build, 200)


def mixed_flood(build: Path) -> Iterator[Figure]:
    """an empty handler beside 1,000 connections that sleep 20 ms and then burn 5 ms"""
    for pace, quick in PACES.items():
        replies, window = _beside_flood(build, Work(sleep=20, burn=5), quick)
        yield from _latency(pace, replies, 10)
        yield Figure(f"{pace}: threads", window.last.threads)


def sleepers_beside_flood(build: Path) -> Iterator[Figure]:
    """100 connections that sleep 50 ms beside 1,000 that burn 5 ms"""
    replies, _ = _beside_flood(build, Work(burn=5), Load("quick", 100, Work(sleep=50)))
    yield Figure("sleepers' part of 2,000 a second, %", 100 * replies.per_second / 2000, at_least(80))


def sudden_hang(build: Path) -> Iterator[Figure]:
    """an empty handler beside 1,000 connections that are empty for 3 s and then all block"""
    for pace, quick in PACES.items():
        with serving(build, DOMAIN) as daemon:
            hang_at = math.ceil(time.time() + 3)
            with daemon.under(Load("flood", 1000, switch=(hang_at, Work(sleep=3000)))):
                time.sleep(hang_at - 0.5 - time.time())
                replies = daemon.measure(quick, 2)
                blocked = daemon.status().total("flood", "executing")
        yield from _latency(pace, replies, 10)
        yield Figure(f"{pace}: threads that the hang holds", blocked, at_least(0.85 * CEILING))


def slow_siblings(build: Path) -> Iterator[Figure]:
    """empty requests beside 64 to the same servlet that sleep 5 s"""
    for pace, quick in PACES.items():
        with serving(build, DOMAIN) as daemon, daemon.under(Load("quick", 64, Work(sleep=5000))):
            replies = daemon.measure(quick, 6)  # takes in the moment when the slow ones end and come again
            blocked = daemon.status().total("quick", "executing")
        yield from _latency(pace, replies, 20)
        yield Figure(f"{pace}: slow requests that run", blocked, at_least(64))


def empty_handler(build: Path) -> Iterator[Figure]:
    """an empty handler on 64 connections"""
    with serving(build, DOMAIN) as daemon:
        daemon.measure(Load("quick", 64), WARM_UP_SECONDS)
        completed, cpu = daemon.status().total("quick", "completed"), daemon.cpu_seconds()
        replies = daemon.measure(Load("quick", 64), MEASURED_SECONDS)
        completed, cpu = daemon.status().total("quick", "completed") - completed, daemon.cpu_seconds() - cpu
    yield Figure("requests a second", replies.per_second)
    yield Figure("p99, ms", replies.p99_ms)
    yield Figure("the daemon's CPU time for each, microseconds", 1e6 * cpu / completed)


def idle(build: Path) -> Iterator[Figure]:
    """no load, shortly after some"""
    with serving(build, DOMAIN) as daemon:
        daemon.measure(Load("quick", 16, Work(sleep=5)), 1)
        time.sleep(2)
        before = daemon.context_switches()
        time.sleep(MEASURED_SECONDS)
        wake_ups = daemon.context_switches() - before
    yield Figure(f"wake-ups in {MEASURED_SECONDS} s", wake_ups, at_most(0))


ROWS = [
    cold_burst,
    sleeping_flood,
    computing_flood,
    long_computing_flood,
    mixed_flood,
    sleepers_beside_flood,
    sudden_hang,
    slow_siblings,
    empty_handler,
    idle,
]
