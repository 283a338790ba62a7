"""Rows that set Reeve beside nginx, Jetty and Tomcat. Each is named after its function.

A mark is judged against the peers that were chosen. nginx has no handler that blocks or computes.
"""

import select
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from contenders import Contenders
from daemon import scratch
from figures import BenchError, Comparison, Figure, Result, at_least, at_most, by_turns, under
from load import Load, Replies, Work, http2_rate
from options import BARE, REEVE, Options
from server import PATIENCE_SECONDS, Cost, Server

IDLE_CONNECTIONS = 10_000


@contextmanager
def prepare(options: Options) -> Iterator[Contenders]:
    with scratch(options.build) as folder, ExitStack() as cleanup:
        yield Contenders(options, folder, cleanup)


def _runs(contenders: Contenders, names: list[str], load: Load, rounds: int, seconds: int) -> dict[str, list[Cost]]:
    servers = contenders.warm(names)
    return by_turns(contenders.options.rounds or rounds, servers, lambda server: server.cost_of(load, seconds))


def empty_handler(contenders: Contenders) -> Iterator[Result]:
    """an empty handler on 64 connections"""
    runs = _runs(contenders, contenders.names, Load("quick", 64), rounds=15, seconds=1)
    rate = Comparison("requests a second", runs, lambda run: run.replies.per_second)
    cpu = Comparison("server CPU time for each, microseconds", runs, lambda run: run.cpu_us)
    p99 = Comparison("p99, ms", runs, lambda run: run.replies.p99_ms)
    yield from (rate, cpu, p99)
    if "nginx" in runs:
        yield Figure("requests a second, Reeve / nginx", rate.ratio(REEVE, "nginx"), at_least(1))
        yield Figure("CPU time, Reeve / nginx", cpu.ratio(REEVE, "nginx"), at_most(1))
        yield Figure("p99, Reeve / nginx", p99.ratio(REEVE, "nginx"), at_most(1))
    if contenders.java_peers:
        faster = max(contenders.java_peers, key=rate.medians.__getitem__)
        yield Figure(f"requests a second, Reeve / {faster}", rate.ratio(REEVE, faster), at_least(1.25))


def _beside_nginx(contenders: Contenders, load: Load, is_file: bool = False, is_tls: bool = False) -> Iterator[Result]:
    servers = contenders.warm([name for name in contenders.names if name in (REEVE, "nginx")])

    def run(name: str) -> Cost:
        return servers[name].cost_of(replace(load, tls_port=contenders.tls_ports[name] if is_tls else None), 1)

    runs = by_turns(contenders.options.rounds or 9, {name: name for name in servers}, run)
    rate = Comparison("requests a second", runs, lambda run: run.replies.per_second)
    cpu = Comparison("server CPU time for each, microseconds", runs, lambda run: run.cpu_us)
    yield from (rate, cpu)
    if "nginx" in runs:
        yield Figure("requests a second, Reeve / nginx", rate.ratio(REEVE, "nginx"), at_least(0.95 if is_file else 1))
        yield Figure("CPU time, Reeve / nginx", cpu.ratio(REEVE, "nginx"), None if is_file else at_most(1))


def empty_handler_tls(contenders: Contenders) -> Iterator[Result]:
    """an empty handler on 64 connections with TLS"""
    yield from _beside_nginx(contenders, Load("quick", 64), is_tls=True)


def empty_handler_pipelined(contenders: Contenders) -> Iterator[Result]:
    """an empty handler on 64 connections that each send 16 requests at once"""
    yield from _beside_nginx(contenders, Load("quick", 64, pipeline=16))


def small_file(contenders: Contenders) -> Iterator[Result]:
    """a static file of 100 KiB on 64 connections"""
    yield from _beside_nginx(contenders, Load("files", 64, file="small.bin"), is_file=True)


def large_file(contenders: Contenders) -> Iterator[Result]:
    """a static file of 10 MB on 8 connections"""
    yield from _beside_nginx(contenders, Load("files", 8, file="large.bin"), is_file=True)


def empty_handler_http2(contenders: Contenders) -> Iterator[Result]:
    """an empty handler over HTTP/2, on 8 connections of 32 streams"""

    def run(contender: tuple[Server, int]) -> tuple[float, float]:
        server, port = contender
        before = server.cpu_seconds()
        per_second = http2_rate(port, "quick", connections=8, streams=32, seconds=1)
        cpu_us = 1e6 * (server.cpu_seconds() - before) / per_second
        server.settle()
        return per_second, cpu_us

    with ExitStack() as running:
        servers = {name: running.enter_context(contenders.speaking_http2(name)) for name in contenders.names}
        runs = by_turns(contenders.options.rounds or 9, servers, run)
    rate = Comparison("requests a second", runs, lambda run: run[0])
    yield rate
    yield Comparison("server CPU time for each, microseconds", runs, lambda run: run[1])
    if "nginx" in runs:
        yield Figure("requests a second, Reeve / nginx", rate.ratio(REEVE, "nginx"), at_least(0.8))
    if contenders.java_peers:
        faster = max(contenders.java_peers, key=rate.medians.__getitem__)
        yield Figure(f"requests a second, Reeve / {faster}", rate.ratio(REEVE, faster), at_least(1.25))


def one_connection(contenders: Contenders) -> Iterator[Result]:
    """an empty handler on one connection"""
    runs = _runs(contenders, contenders.names, Load("quick", 1), rounds=7, seconds=1)
    latency = Comparison("median latency, microseconds", runs, lambda run: 1000 * run.replies.median_ms)
    yield latency
    if "nginx" in runs:
        yield Figure("median latency, Reeve / nginx", latency.ratio(REEVE, "nginx"), at_most(1.25))


def blocking_handler(contenders: Contenders) -> Iterator[Result]:
    """a handler that sleeps 10 ms, on 256 connections"""
    names = [REEVE, BARE, *contenders.java_peers]
    runs = _runs(contenders, names, Load("flood", 256, Work(sleep=10)), rounds=3, seconds=3)
    rate = Comparison("requests a second", runs, lambda run: run.replies.per_second)
    yield rate
    yield Comparison("server CPU time for each, microseconds", runs, lambda run: run.cpu_us)
    yield Figure(f"requests a second, Reeve / {BARE}", rate.ratio(REEVE, BARE), at_least(0.95))


def _beside_flood(contenders: Contenders, work: Work, seconds: int) -> Iterator[Result]:
    if not contenders.java_peers:
        return

    servers = contenders.warm([REEVE, *contenders.java_peers])

    def run(server: Server) -> tuple[float, Replies]:
        is_peer = server is not servers[REEVE]  # whose stall is a result, where Reeve's is a failure
        with server.under(Load("flood", 1000, work)) as flood:
            time.sleep(2)
            quick = server.measure(Load("quick", 4), seconds, answer_within=PATIENCE_SECONDS if is_peer else 0.5)
        server.settle()
        if not quick.count and not is_peer:
            raise BenchError(f"Reeve answered no quick request in {seconds} s")
        return (quick.p99_ms if quick.count else 1000 * seconds), flood[0]

    runs = by_turns(contenders.options.rounds or 3, servers, run)
    p99 = Comparison("the quick application's p99, ms", runs, lambda run: run[0])
    yield p99
    yield Comparison("the flood's requests a second", runs, lambda run: run[1].per_second)
    better = min(contenders.java_peers, key=p99.medians.__getitem__)
    yield Figure(f"p99, {better} / Reeve", p99.ratio(better, REEVE), at_least(1000))


def sleeping_flood(contenders: Contenders) -> Iterator[Result]:
    """an empty handler beside 1,000 connections that sleep 100 ms"""
    yield from _beside_flood(contenders, Work(sleep=100), 3)


def computing_flood(contenders: Contenders) -> Iterator[Result]:
    """an empty handler beside 1,000 connections that burn 5 ms"""
    yield from _beside_flood(contenders, Work(burn=5), 6)


def footprint(contenders: Contenders) -> Iterator[Result]:
    """a start from cold, until the first answer"""

    def run(name: str) -> tuple[float, int, int]:
        with contenders.cold(name) as (server, seconds):
            server.settle()
            return seconds, server.resident_kib(), server.proportional_kib()

    runs = by_turns(contenders.options.rounds or 5, {name: name for name in contenders.names}, run)
    start = Comparison("time to the first answer, ms", runs, lambda run: 1000 * run[0])
    memory = Comparison("idle resident memory of all processes, MiB", runs, lambda run: run[1] / 1024)
    yield from (start, memory)
    yield Comparison("the same with shared pages divided (PSS), MiB", runs, lambda run: run[2] / 1024)
    if "Jetty" in runs:
        yield Figure("time to the first answer, Reeve / Jetty", start.ratio(REEVE, "Jetty"), at_most(0.1))
    yield Figure("Reeve's idle resident memory, MiB", memory.medians[REEVE], under(25))


def idle_connections(contenders: Contenders) -> Iterator[Result]:
    """10,000 connections that have each had one answer"""
    with contenders.cold(REEVE) as (server, _), ExitStack() as connections:
        server.settle()
        before = server.resident_kib()
        hang_ups = select.poll()
        for _ in range(IDLE_CONNECTIONS):
            connection = connections.enter_context(closing(server.connect("quick", PATIENCE_SECONDS)))
            if connection.sock is None:
                raise BenchError("Reeve did not keep a connection alive")
            hang_ups.register(connection.sock, select.POLLIN)
        server.settle()
        growth = server.resident_kib() - before
        if closed := len(hang_ups.poll(0)):
            raise BenchError(f"Reeve closed {closed} of the connections before they were measured")
    yield Figure("Reeve's resident memory for each, KiB", growth / IDLE_CONNECTIONS, under(4))


ROWS = [
    empty_handler,
    empty_handler_tls,
    empty_handler_pipelined,
    empty_handler_http2,
    small_file,
    large_file,
    one_connection,
    blocking_handler,
    sleeping_flood,
    computing_flood,
    footprint,
    idle_connections,
]
