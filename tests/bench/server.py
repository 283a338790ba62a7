"""Any HTTP server on loopback: the load on it, and what can be seen of its processes from outside."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from figures import BenchError
from load import Load, Replies, Work, Wrk

PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Cost:
    replies: Replies
    cpu_us: float  # the server's, for each request


class Server:
    def __init__(self, pid: int = 0, port: int = 0) -> None:
        self._pid = pid
        self._port = port

    @property
    def port(self) -> int:
        return self._port

    @contextmanager
    def under(self, *loads: Load) -> Iterator[list[Replies]]:
        """Keeps the loads going, and fails if any of their requests did. Their replies are in the list afterwards."""
        with ExitStack() as cleanup:
            running = []
            for load in loads:
                running.append(Wrk(self._port, load))
                cleanup.callback(running[-1].kill)
            replies: list[Replies] = []
            yield replies
            replies += [wrk.stop() for wrk in running]

    @contextmanager
    def flooded(self, load: Load) -> Iterator[None]:
        """Keeps a load going whose requests may be refused."""
        wrk = Wrk(self._port, load)
        try:
            yield
        finally:
            wrk.kill()

    def measure(self, load: Load, seconds: int, answer_within: float = 0.5) -> Replies:
        wrk = Wrk(self._port, load, seconds)
        try:
            replies = wrk.wait()
        finally:
            wrk.kill()
        # wrk says nothing of a request that is never answered, so a stall that lasts to the end would go unseen.
        self.connect(load.application, answer_within, load.file).close()
        return replies

    def cost_of(self, load: Load, seconds: int) -> Cost:
        before = self.cpu_seconds()
        replies = self.measure(load, seconds)
        cpu = self.cpu_seconds() - before
        self.settle()
        return Cost(replies, 1e6 * cpu / max(replies.count, 1))

    def connect(self, application: str, timeout: float, file: str | None = None) -> HTTPConnection:
        """A connection on which the application has answered one request."""
        path = f"/{application}/{file}" if file else Work().path(application)
        with ExitStack() as on_failure:
            connection = on_failure.enter_context(closing(HTTPConnection("127.0.0.1", self._port, timeout=timeout)))
            try:
                connection.request("GET", path)
                response = connection.getresponse()
                response.read()
            except (OSError, HTTPException) as error:
                raise BenchError(f"{path} does not answer: {error}") from error
            if response.status != 200:
                raise BenchError(f"{path} answers {response.status}")
            on_failure.pop_all()
        return connection

    def settle(self) -> None:
        """Returns once it has stopped computing, so that what is left of one run does not fall on the next."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            before = self.cpu_seconds()
            time.sleep(0.1)
            if self.cpu_seconds() - before < 0.015:
                return
        raise BenchError(f"the server still computes {PATIENCE_SECONDS} s after its load")

    def cpu_seconds(self) -> float:
        return sum(int(stat[11]) + int(stat[12]) for stat in self._processes().values()) / os.sysconf("SC_CLK_TCK")

    def resident_kib(self) -> int:
        """A page that several of its processes share counts in each."""
        return self._sum_of("smaps_rollup", "Rss:")

    def proportional_kib(self) -> int:
        """A page is divided among all the processes that share it."""
        return self._sum_of("smaps_rollup", "Pss:")

    def context_switches(self) -> int:
        return self._sum_of("task/*/status", "ctxt_switches:")

    def _sum_of(self, pattern: str, label: str) -> int:
        files = [file for process in self._processes() for file in process.glob(pattern)]
        lines = [line.split() for file in files for line in file.read_text().splitlines()]
        return sum(int(words[1]) for words in lines if words and words[0].endswith(label))

    def _processes(self) -> dict[Path, list[str]]:
        """The server and all its descendants, each with the fields of its stat file that follow the name."""
        stats = {}
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):  # it has ended
                stats[process] = (process / "stat").read_bytes().rpartition(b")")[2].decode().split()
        family = [Path(f"/proc/{self._pid}")]
        if family[0] not in stats:
            raise BenchError("the server has ended")
        for parent in family:
            family += [process for process, stat in stats.items() if stat[1] == parent.name]
        return {process: stats[process] for process in family}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def launched(command: Sequence[str | Path], port: int, application: str, log: Path) -> Iterator[tuple[Server, float]]:
    """Runs a server in the foreground. Gives it with the seconds that passed until the application first answered."""
    with log.open("a") as output:
        start = time.monotonic()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, cwd=log.parent)
    try:
        server = Server(process.pid, port)
        while True:
            try:
                server.connect(application, PATIENCE_SECONDS).close()
                break
            except BenchError as error:
                if process.poll() is not None or time.monotonic() > start + PATIENCE_SECONDS:
                    raise BenchError(f"{log.stem} did not start: {error}\n{log.read_text()[-2000:]}") from error
                time.sleep(0.001)
        yield server, time.monotonic() - start
    finally:
        process.terminate()
        try:
            process.wait(PATIENCE_SECONDS)
        finally:
            process.kill()
