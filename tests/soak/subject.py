"""The daemon under the soak: its control socket, its processes, and the files in which trouble would show."""

import json
import os
import re
import select
import shutil
import signal
import socket
import time
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import setting
from books import Books, Entry, Fault
from daemon import Daemon

PATIENCE = 180  # seconds. Only a run that is failing waits this long.

EXPECTED_ERRORS = re.compile(
    r"the (server|process of version \d+) was ended by SIGKILL|failing on purpose|an operator's command came first"
)


class Refused(Fault):
    """The server has refused a command."""


class Subject(Daemon):
    def __init__(self, build: Path, folder: Path, books: Books) -> None:
        super().__init__(build, folder)
        self._books = books
        self._journal_read = 0
        self._parent: int | None = None  # a pidfd
        (folder / "seats").mkdir()
        (folder / "journal").touch()
        for isolated in (False, True):
            shutil.copytree(build / "tests/libraries/soak", self.source(isolated))
            setting.write_application(self.source(isolated) / "WEB-INF", folder, isolated)
        for variable, options in {
            "TSAN_OPTIONS": "report_thread_leaks=0:second_deadlock_stack=1",  # the server ends without joining
            "ASAN_OPTIONS": "quarantine_size_mb=8",  # the default would take the whole run to fill
            "UBSAN_OPTIONS": "print_stacktrace=1",
        }.items():
            os.environ[variable] = f"{options}:{os.environ.get(variable, '')}:log_path='{folder}/sanitizer'"

    @property
    def pid(self) -> int:
        return self._pid

    @property
    def port(self) -> int:
        return self._port

    def source(self, isolated: bool) -> Path:
        return self._folder / ("isolated" if isolated else "shared")

    def begin(self, config_xml: str) -> None:
        self.serve({"config.xml": config_xml, **setting.RESOURCES})
        self._parent = os.pidfd_open(int(self._processes()[Path(f"/proc/{self._pid}")][1]))

    def end(self) -> None:
        """A leak is reported as the server exits, so this waits for that."""
        assert self._parent is not None
        self.verb("shutdown")
        parent = [self._parent]
        self.until("the server's exit", lambda: bool(select.select(parent, [], [], 0)[0]))
        self.check_reports()

    def abort(self) -> None:
        if self._parent is not None:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(self._parent, signal.SIGKILL)

    def api(self, route: str, **request: object) -> Any:
        with closing(HTTPConnection("reeve")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(PATIENCE)
            # By way of a descriptor, since the folder's path may be too long for a socket's address.
            state = os.open(self._domain / "state", os.O_PATH)
            try:
                connection.sock.connect(f"/proc/self/fd/{state}/control.sock")
            finally:
                os.close(state)
            connection.request("POST", route, json.dumps(request))
            reply = json.load(connection.getresponse())
        if "error" in reply:
            raise Refused(f"{route} {request} was refused: {reply}")
        return reply

    def applications(self) -> dict[str, Any]:
        return {row["name"]: row for row in self.api("/applications")["applications"]}

    def reload(self, config_xml: str) -> None:
        (self._domain / "config/config.xml").write_text(config_xml)
        self.api("/reload")

    def kill(self) -> None:
        # Its isolated processes outlive it by a moment, and must not keep their seats from its successor's.
        for seat in (self._folder / "seats").iterdir():
            seat.unlink()
        os.kill(self._pid, signal.SIGKILL)
        self.until("the killed server's end", lambda: not Path(f"/proc/{self._pid}").exists())
        self.until("the next server", lambda: bool(self.api("/status")["server"]["state"] == "running"))
        self._pid = self.api("/status")["server"]["pid"]

    def children(self) -> set[int]:
        return {int(process.name) for process in self._processes()} - {self._pid}

    def until(self, what: str, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if time.monotonic() > deadline:
                raise Fault(f"waited in vain for {what}")
            self.check_sanitizers()
            time.sleep(0.05)

    def read_journal(self) -> None:
        with (self._folder / "journal").open("rb") as journal:
            journal.seek(self._journal_read)
            whole_lines, newline, _ = journal.read().rpartition(b"\n")
        self._journal_read += len(whole_lines + newline)
        for line in whole_lines.decode().splitlines():
            self._books.read(Entry.parse(line))

    def check_sanitizers(self) -> None:
        for report in self._folder.glob("sanitizer.*"):
            # A leak check that a kill cuts short leaves a remark, which is no report.
            if re.search("Sanitizer|runtime error", report.read_text(errors="replace")):
                raise Fault(f"a sanitizer has written {report}")

    def check_reports(self) -> None:
        self.check_sanitizers()
        for log in self._domain.glob("logs/server.log*"):
            with suppress(FileNotFoundError):  # it has been rotated
                for line in log.read_text(errors="replace").splitlines():
                    if (" ERROR " in line or " FATAL " in line) and not EXPECTED_ERRORS.search(line):
                        raise Fault(f"the log has an error: {line}")

    def keep_evidence(self) -> None:
        for name in ("status", "threads"):
            with suppress(Exception):  # the server may be past answering
                (self._folder / f"{name}.json").write_text(json.dumps(self.api(f"/{name}", stacks=True), indent=1))
