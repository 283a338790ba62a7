"""Rows on what trace ids, metrics and traces cost a request. Each is named after its function."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from daemon import Daemon, scratch, serving, serving_files
from domain import Domain
from figures import Comparison, Figure, Result, at_least, by_turns, near, under
from load import Load
from programs import output_of

DOMAIN = Domain({"quick": None})
LOAD = Load("quick", 64)


class _Discarding(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


@contextmanager
def _tracing(build: Path, ratio: float) -> Iterator[Daemon]:
    with ThreadingHTTPServer(("127.0.0.1", 0), _Discarding) as collector, ExitStack() as cleanup:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        cleanup.callback(collector.shutdown)
        folder = cleanup.enter_context(scratch(build))
        settings = f"<endpoint>http://127.0.0.1:{collector.server_port}</endpoint><sample-ratio>{ratio}</sample-ratio>"
        config = f"<domain><server><tracing>{settings}</tracing></server></domain>"
        daemon = cleanup.enter_context(serving_files(build, {"config.xml": config}))
        daemon.verb("deploy", str(DOMAIN.copy_application("quick", build / "plugins/workload", folder)))
        yield daemon


def ids_and_metrics(build: Path) -> Iterator[Result]:
    """their code alone, beside all the server's CPU time for an empty handler"""

    def own_us() -> float:
        return float(output_of(build / "tests/telemetry_bench")) / 1000

    with serving(build, DOMAIN) as daemon:
        measures: dict[str, Callable[[], float]] = {
            "ids and metrics": own_us,
            "a whole request": lambda: daemon.cost_of(LOAD, 1).cpu_us,
        }
        cpu = Comparison("CPU time for each, microseconds", by_turns(5, measures, lambda measure: measure()), float)
    yield cpu
    yield Figure("their part, %", 100 * cpu.ratio(*measures), under(3))


def one_in_a_hundred(build: Path) -> Iterator[Result]:
    """an empty handler on 64 connections, with 1% of its requests traced and with tracing off"""
    with _tracing(build, 0.01) as traced, serving(build, DOMAIN) as plain:
        runs = by_turns(15, {"traced": traced, "off": plain}, lambda daemon: daemon.cost_of(LOAD, 1))
        status = json.loads(traced.verb("status", "--json"))
    yield Comparison("server CPU time for each, microseconds", runs, lambda run: run.cpu_us)
    rate = Comparison("requests a second", runs, lambda run: run.replies.per_second)
    yield rate
    yield Figure("the rate, against tracing off", rate.ratio("traced", "off"), at_least(0.95))
    # Each traced request has its own span and that of its time in the queue.
    spans = status["tracing"]["exported_spans"] + status["tracing"]["queued_spans"]
    yield Figure("requests traced, %", 100 * spans / 2 / status["http"]["requests"], near(1, 0.2))


ROWS = [ids_and_metrics, one_in_a_hundred]
