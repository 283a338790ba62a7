"""Counts the server-wide locks that a request takes, in a server into which lock_meter.cpp is preloaded."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from daemon import Daemon, scratch
from load import Load
from server import Server, free_port, launched

ROW = struct.Struct("5q")
ROWS = 65536
TWO_LOOPS = "<domain><server><name>bench</name><event-pool><size>2</size></event-pool></server></domain>"


@dataclass(frozen=True)
class LockUse:
    """For each request."""

    takes: float
    held_ns: float


@dataclass(frozen=True)
class MeteredServer:
    server: Server
    table: Path

    def lock_use(self) -> LockUse:
        """A mutex is server-wide if both event threads take it, and at least once in a hundred requests."""
        before = self._rows()
        requests = self.server.measure(Load("quick", 64), 2).count
        takes = held_ns = 0
        for (_, takes_before, held_before, _, _), (_, takes_now, held_now, threads, _) in zip(before, self._rows()):
            if threads.bit_count() > 1 and takes_now - takes_before > requests / 100:
                takes += takes_now - takes_before
                held_ns += held_now - held_before
        return LockUse(takes / requests, held_ns / requests)

    def _rows(self) -> list[tuple[int, ...]]:
        return list(ROW.iter_unpack(self.table.read_bytes()))


@contextmanager
def metered(build: Path, own_build: Path) -> Iterator[MeteredServer]:
    """The hello sample on a server of `build`."""
    with scratch(own_build) as folder:
        daemon = Daemon(build, folder)
        try:
            daemon.serve({"config.xml": TWO_LOOPS})
            daemon.verb("deploy", str(build / "plugins/hello"), "--name", "quick")
        finally:
            daemon.stop()
        table = folder / "locks"
        table.write_bytes(bytes(ROW.size * ROWS))
        port = free_port()
        environment = [f"LD_PRELOAD={own_build}/tests/lock_meter.so", f"REEVE_LOCK_TABLE={table}"]
        command = ["env", *environment, *daemon.foreground_command(port)]
        with launched(command, port, "quick", folder / "server.log") as (server, _):
            server.measure(Load("quick", 64), 1)
            yield MeteredServer(server, table)
