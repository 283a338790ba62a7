"""A real daemon in a domain of its own, the load on it, and what can be seen of it from outside."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from domain import Domain
from figures import BenchError
from load import Load, Replies, Work, Wrk


@dataclass(frozen=True)
class Status:
    taken_at: float
    threads: int
    counters: dict[str, list[dict[str, float]]]  # of each application's work managers

    def total(self, application: str, counter: str) -> float:
        if application not in self.counters:
            raise BenchError(f"status shows no work manager of the application {application}")
        return sum(manager[counter] for manager in self.counters[application])


@dataclass(frozen=True)
class Window:
    """What happened between two readings of the status."""

    first: Status
    last: Status

    def rate(self, application: str, counter: str) -> float:
        """The counter's growth per second."""
        growth = self.last.total(application, counter) - self.first.total(application, counter)
        return growth / (self.last.taken_at - self.first.taken_at)


class Daemon:
    def __init__(self, build: Path, folder: Path) -> None:
        self._build = build
        self._folder = folder
        self._domain = folder / "domain"
        self._pid = 0
        self._port = 0

    def serve(self, config_files: dict[str, str]) -> None:
        self.verb("init", str(self._domain))
        for name, text in config_files.items():
            (self._domain / "config" / name).write_text(text)
        started = json.loads(self.verb("serve", "--detach", "--port", "0", "--json"))
        self._pid, self._port = started["pid"], started["port"]

    def start(self, domain: Domain) -> None:
        self.serve({"config.xml": domain.config_xml()})
        for name in domain.applications:
            copy = domain.copy_application(name, self._build / "plugins/workload", self._folder)
            self.verb("deploy", str(copy), "--name", name)

    def stop(self) -> None:
        if not self._pid:
            return
        try:
            self.verb("shutdown")
        except (BenchError, subprocess.TimeoutExpired):
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)
            raise

    @contextmanager
    def under(self, *loads: Load) -> Iterator[None]:
        """Keeps the loads going, and fails if any of their requests did."""
        with ExitStack() as cleanup:
            running = []
            for load in loads:
                running.append(Wrk(self._port, load))
                cleanup.callback(running[-1].kill)
            yield
            for wrk in running:
                wrk.stop()

    def measure(self, load: Load, seconds: int) -> Replies:
        wrk = Wrk(self._port, load, seconds)
        try:
            replies = wrk.wait()
        finally:
            wrk.kill()
        # wrk says nothing of a request that is never answered, so a stall that lasts to the end would go unseen.
        self._expect_answer(load.application)
        return replies

    def status(self) -> Status:
        status = json.loads(self.verb("status", "--json"))
        counters: dict[str, list[dict[str, float]]] = {}
        for manager in status["work_managers"]:
            counters.setdefault(manager["application"], []).append(manager)
        return Status(time.monotonic(), status["pool"]["threads"], counters)

    def watch(self, seconds: float) -> Window:
        first = self.status()
        time.sleep(seconds)
        return Window(first, self.status())

    def cpu_seconds(self) -> float:
        return sum(int(stat[11]) + int(stat[12]) for stat in self._processes().values()) / os.sysconf("SC_CLK_TCK")

    def context_switches(self) -> int:
        files = [file for process in self._processes() for file in process.glob("task/*/status")]
        lines = [line for file in files for line in file.read_text().splitlines()]
        return sum(int(line.split()[1]) for line in lines if "ctxt_switches:" in line)

    def _processes(self) -> dict[Path, list[str]]:
        """The daemon and its children, each with the fields of its stat file that follow the name."""
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):  # it has ended
                stat = (process / "stat").read_bytes().rpartition(b")")[2].decode().split()
                if str(self._pid) in (process.name, stat[1]):
                    found[process] = stat
        return found

    def _expect_answer(self, application: str) -> None:
        path = Work().path(application)
        try:
            with closing(HTTPConnection("127.0.0.1", self._port, timeout=0.5)) as connection:
                connection.request("GET", path)
                status = connection.getresponse().status
        except (OSError, HTTPException) as error:
            raise BenchError(f"{path} no longer answers: {error}") from error
        if status != 200:
            raise BenchError(f"{path} answers {status}")

    def verb(self, *arguments: str, lines: str = "") -> str:
        command = [str(self._build / "bin/reeve"), *arguments]
        environment = os.environ | {"REEVE_DOMAIN": str(self._domain)}
        result = subprocess.run(command, env=environment, input=lines, capture_output=True, text=True, timeout=60)
        if result.returncode != 0:
            raise BenchError(f"reeve {' '.join(arguments)} exited {result.returncode}: {result.stderr}{result.stdout}")
        return result.stdout


@contextmanager
def serving(build: Path, domain: Domain) -> Iterator[Daemon]:
    """A daemon from cold. After a failure its folder stays, for the logs."""
    folder = Path(tempfile.mkdtemp(prefix="bench-", dir=build))
    daemon = Daemon(build, folder)
    try:
        with ExitStack() as cleanup:
            cleanup.callback(daemon.stop)
            daemon.start(domain)
            yield daemon
    except BenchError as error:
        raise BenchError(f"{str(error).strip()} (the domain is kept in {folder})") from error
    shutil.rmtree(folder)
