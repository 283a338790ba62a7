"""A real daemon in a domain of its own, and what its verbs report."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from domain import Domain
from figures import BenchError
from server import Server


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


class Daemon(Server):
    def __init__(self, build: Path, folder: Path) -> None:
        super().__init__()
        self._build = build
        self._folder = folder
        self._domain = folder / "domain"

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

    def foreground_command(self, port: int) -> list[str | Path]:
        """Serves the domain again, once it has been stopped."""
        return [self._build / "bin/reeve", "serve", "--domain", self._domain, "--port", str(port)]

    def stop(self) -> None:
        if not self._pid:
            return
        try:
            self.verb("shutdown")
        except (BenchError, subprocess.TimeoutExpired):
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)
            raise
        finally:
            self._pid = 0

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

    def verb(self, *arguments: str, lines: str = "") -> str:
        command = [str(self._build / "bin/reeve"), *arguments]
        environment = os.environ | {"REEVE_DOMAIN": str(self._domain)}
        result = subprocess.run(command, env=environment, input=lines, capture_output=True, text=True, timeout=60)
        if result.returncode != 0:
            raise BenchError(f"reeve {' '.join(arguments)} exited {result.returncode}: {result.stderr}{result.stdout}")
        return result.stdout


@contextmanager
def scratch(build: Path) -> Iterator[Path]:
    """A new folder. After a failure it stays, for the logs."""
    folder = Path(tempfile.mkdtemp(prefix="bench-", dir=build))
    try:
        yield folder
    except BenchError as error:
        raise BenchError(f"{str(error).strip()} (the logs are kept in {folder})") from error
    shutil.rmtree(folder)


@contextmanager
def _cold_daemon(build: Path) -> Iterator[Daemon]:
    with scratch(build) as folder, ExitStack() as cleanup:
        daemon = Daemon(build, folder)
        cleanup.callback(daemon.stop)
        yield daemon


@contextmanager
def serving_files(build: Path, config_files: dict[str, str]) -> Iterator[Daemon]:
    """A daemon from cold, without applications."""
    with _cold_daemon(build) as daemon:
        daemon.serve(config_files)
        yield daemon


@contextmanager
def serving(build: Path, domain: Domain) -> Iterator[Daemon]:
    """A daemon from cold."""
    with _cold_daemon(build) as daemon:
        daemon.start(domain)
        yield daemon
