"""Rows on routes, large bodies and connections that stay open. Each is named after its function."""

import select
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from daemon import Daemon, scratch
from figures import BenchError, Comparison, Figure, Result, at_least, at_most, by_turns, under
from load import Load

GIB = 1 << 30
CONNECTIONS = 10_000
CONFIG = (
    "<domain><server><name>a</name><web-server><max-connections>12000</max-connections></web-server></server></domain>"
)
PLAIN = "<web-app><context-param><param-name>plain</param-name><param-value/></context-param></web-app>"
HANDSHAKE = (
    "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: "
    + "A" * 22
    + "==\r\n"
)


@contextmanager
def _serving(build: Path, *options: str) -> Iterator[tuple[Daemon, Path]]:
    with scratch(build) as folder, ExitStack() as cleanup:
        daemon = Daemon(build, folder)
        cleanup.callback(daemon.stop)
        daemon.serve({"config.xml": CONFIG})
        copy = shutil.copytree(build / "tests/libraries/bench_service", folder / "service")
        daemon.verb("deploy", str(copy), *options)
        yield daemon, folder


def many_routes(build: Path) -> Iterator[Result]:
    """an empty route among 1,000, and a module's only servlet, on 64 connections, by turns"""
    with _serving(build) as (daemon, folder):
        (folder / "service/WEB-INF/web.xml").write_text(PLAIN)
        daemon.verb("deploy", str(folder / "service"), "--name", "servlet")
        loads = {"route": Load("service/things500/7", 64), "servlet": Load("servlet/things500/7", 64)}
        runs = by_turns(15, loads, lambda load: daemon.cost_of(load, 1))
    rate = Comparison("requests a second", runs, lambda run: run.replies.per_second)
    yield rate
    yield Figure("the route's rate against the servlet's", rate.ratio("route", "servlet"), at_least(0.95))


def _peak_kib_during(daemon: Daemon, *arguments: str) -> int:
    peak = 0
    with subprocess.Popen(["curl", "--silent", "--fail", "--noproxy", "*", "--max-time", "300", *arguments]) as curl:
        while curl.poll() is None:
            peak = max(peak, daemon.resident_kib())
            time.sleep(0.02)
    if curl.returncode != 0:
        raise BenchError(f"curl {' '.join(arguments)} exited {curl.returncode}")
    return peak


def large_body(build: Path) -> Iterator[Figure]:
    """a form with a file of 1 GiB is uploaded and the file is downloaded, in both kinds of process"""
    cases: dict[str, list[str]] = {"shared": [], "isolated": ["--isolate"]}
    for case, options in cases.items():
        with _serving(build, *options) as (daemon, folder):
            with (folder / "sent").open("wb") as sent:
                sent.truncate(GIB)
            url = f"http://127.0.0.1:{daemon.port}/service/file?path={folder}/stored"
            before = daemon.resident_kib()
            peak = _peak_kib_during(daemon, "--form", f"file=@{folder}/sent", url)
            peak = max(peak, _peak_kib_during(daemon, "--output", f"{folder}/received", url))
            if (folder / "received").stat().st_size != GIB:
                raise BenchError("the file did not come back whole")
        yield Figure(f"{case}: MiB added to the server at the peak", (peak - before) / 1024, under(32))


def _open(daemon: Daemon, path: str, headers: str, cleanup: ExitStack) -> socket.socket:
    client = cleanup.enter_context(socket.create_connection(("127.0.0.1", daemon.port), timeout=10))
    client.sendall(f"GET /service/{path} HTTP/1.1\r\nHost: bench\r\n{headers}\r\n".encode())
    if (head := client.recv(4096))[9:12] not in (b"200", b"101"):
        raise BenchError(f"a connection was refused: {head!r}")
    return client


def _seconds_for_a_broadcast(daemon: Daemon, clients: list[socket.socket]) -> float:
    """From before the request that broadcasts is sent, until this process has read the last client's copy."""
    waiting = {client.fileno(): client for client in clients}
    with select.epoll() as poller, socket.create_connection(("127.0.0.1", daemon.port)) as teller:
        for descriptor in waiting:
            poller.register(descriptor, select.EPOLLIN)
        start = time.monotonic()
        teller.sendall(b"GET /service/tell HTTP/1.1\r\nHost: bench\r\n\r\n")
        while waiting:
            if not (ready := poller.poll(10)):
                raise BenchError(f"{len(waiting)} clients never got the broadcast")
            for descriptor, _ in ready:
                if descriptor in waiting and b"news" in waiting[descriptor].recv(4096):
                    del waiting[descriptor]
        return time.monotonic() - start


def idle_streams(build: Path) -> Iterator[Figure]:
    """10,000 event streams, and then as many WebSockets, that are in one group and get one broadcast"""
    for case, path, headers in [("streams", "stream", ""), ("sockets", "socket", HANDSHAKE)]:
        with _serving(build) as (daemon, _folder), ExitStack() as cleanup:
            for _ in range(100):  # so that the threads which one client at a time needs exist already
                _open(daemon, path, headers, cleanup).close()
            kib, threads = daemon.resident_kib(), daemon.status().threads
            clients = [_open(daemon, path, headers, cleanup) for _ in range(CONNECTIONS)]
            yield Figure(f"{case}: resident KiB for each", (daemon.resident_kib() - kib) / CONNECTIONS, under(8))
            yield Figure(f"{case}: workers added", daemon.status().threads - threads, at_most(2))
            slowest = max(_seconds_for_a_broadcast(daemon, clients) for _ in range(3))
            yield Figure(f"{case}: the slowest of three broadcasts, ms", 1000 * slowest, under(250))


ROWS = [many_routes, large_body, idle_streams]
