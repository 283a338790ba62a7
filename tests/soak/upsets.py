"""What is done to the server under load. Each deed enters in the books what it may excuse, and for how long."""

import os
import random
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPException
from typing import TextIO

import setting
from books import Books, Fault, Span, Upset
from subject import PATIENCE, Refused, Subject

# Whether each is isolated at a quiet point. Only a kill of the server touches the steady ones, so that what leaks
# within one version has time to show.
STEADY = {"steady": False, "steady-apart": True}
RESTLESS = {"ash": False, "birch": True, "cedar": True}
APPLICATIONS = STEADY | RESTLESS


class Operator:
    def __init__(self, subject: Subject, books: Books, seed: int, diary: TextIO) -> None:
        self.deeds: Counter[str] = Counter()
        self._subject = subject
        self._books = books
        self._dice = random.Random(seed)
        self._diary = diary
        self._down: dict[str, list[Span]] = {}  # those that are not meant to run, and what that excuses
        self._undeployed: set[str] = set()
        self._books.propose_limit("narrow", 1)

    def begin(self) -> None:
        self._subject.begin(self._new_config())
        for name, isolated in APPLICATIONS.items():
            self._command("deploy", name, path=str(self._subject.source(isolated)))

    def play_deck(self, pause: float, kills_server: bool) -> None:
        """Every deed once, in a random order, and a reload beside some of them."""
        deck: list[Callable[[str], None]] = [self._redeploy, self._redeploy, self._roll_back, self._stop, self._force]
        deck += [self._undeploy, self._kill_process, self._kill_process_and_redeploy]
        deck += [self._kill_server, self._kill_server_in_redeploy] if kills_server else []
        # A rehearsal copies the ring of tasks, and the allocator may keep that memory, which grows with the ring.
        deck += [self._rehearse] if kills_server else []
        self._dice.shuffle(deck)
        for turn, deed in enumerate(deck):
            time.sleep(self._dice.uniform(0, 2 * pause))
            name = self._dice.choice(list(RESTLESS))
            self._bring_up(name)
            with ThreadPoolExecutor(1) as beside:
                may_reload = deed not in (self._kill_server, self._kill_server_in_redeploy) and turn % 2 == 0
                reload = beside.submit(self._reload, self._new_config()) if may_reload else None
                deed(name)
                if reload:
                    reload.result()
                    self._books.confirm_limits()
            self._check_states()

    def restore(self) -> None:
        """Brings about the state in which quiet points are compared."""
        for name, isolated in RESTLESS.items():
            self._bring_up(name)
            if self._subject.applications()[name]["isolated"] != isolated:
                self._redeploy(name, isolated)

    def catch_up(self, moment: float, *kinds: str) -> None:
        """Waits for a later tick of each application, and for what earlier requests of these kinds have left to do."""

        def missing() -> list[str]:
            self._subject.read_journal()
            silent = [name for name in APPLICATIONS if not (name in self._down or self._books.has_ticked(name, moment))]
            return [f"a tick of {name}" for name in silent] + list(map(str, self._books.owed(moment, *kinds)))

        try:
            self._subject.until("timers, work and messages", lambda: not missing())
        except Fault as fault:
            raise Fault("\n".join([str(fault), *missing()[:20]])) from fault

    @contextmanager
    def _risking(self, name: str | None, risk: Upset, *upsets: Upset) -> Iterator[None]:
        """Lets earlier work and timers run first, so that the deed excuses the loss of none of them."""
        spans = self._books.open(name, risk)
        self.catch_up(spans[0].begin, "work", "timer")
        spans += self._books.open(name, *upsets)
        yield
        self._books.close(spans)

    def _note(self, deed: str, detail: object = "") -> None:
        self.deeds[deed] += 1
        self._diary.write(f"{time.monotonic():.6f} {time.strftime('%T')} {deed} {detail}\n")

    def _command(self, verb: str, name: str, **fields: object) -> None:
        self._note(verb, f"{name} {fields}")
        patience = {} if fields.get("force") else {"timeout": PATIENCE}
        self._subject.api(f"/applications/{verb}", name=name, **patience, **fields)

    def _new_config(self) -> str:
        maxima = {name: self._dice.randint(1, 4) for name in setting.TUNABLE}
        for name, count in maxima.items():
            self._books.propose_limit(name, count)
        maxima["narrow"] = 1
        return setting.config_xml(maxima, {name: self._dice.randint(1, 100) for name in maxima})

    def _reload(self, config_xml: str) -> None:
        self._note("reload")
        self._subject.reload(config_xml)

    def _rehearse(self, _name: str) -> None:
        self._note("rehearsal")
        edit = {"kind": "max-threads-constraint", "name": "pages", "settings": [f"count={self._dice.randint(1, 4)}"]}
        if warnings := self._subject.api("/rehearse", **edit)["warnings"]:
            raise Fault(f"a rehearsal has warned: {warnings}")

    def _any_source(self) -> str:
        return str(self._subject.source(self._dice.random() < 0.5))

    def _bring_up(self, name: str) -> None:
        if name in self._undeployed:
            self._command("deploy", name, path=self._any_source())
        elif name in self._down:
            self._command("start", name)
        self._undeployed.discard(name)
        self._books.close(self._down.pop(name, []))

    def _redeploy(self, name: str, isolated: bool | None = None) -> None:
        source = self._any_source() if isolated is None else str(self._subject.source(isolated))
        with self._risking(name, Upset.TIMERS_AT_RISK):
            self._command("redeploy", name, path=source)

    def _roll_back(self, name: str) -> None:
        if not any(version["state"] == "previous" for version in self._subject.applications()[name]["versions"]):
            self._redeploy(name)
        with self._risking(name, Upset.TIMERS_AT_RISK):
            self._command("rollback", name)

    def _stop(self, name: str) -> None:
        with self._risking(name, Upset.TIMERS_AT_RISK):
            self._down[name] = self._books.open(name, Upset.STOPPED)
            self._command("stop", name)

    def _force(self, name: str) -> None:
        with self._risking(name, Upset.WORK_AT_RISK, Upset.FORCED):
            self._down[name] = self._books.open(name, Upset.STOPPED)
            self._command("stop", name, force=True)
            self._wait_for_old_versions(name)

    def _undeploy(self, name: str) -> None:
        with self._risking(name, Upset.TIMERS_AT_RISK):
            self._down[name] = self._books.open(name, Upset.UNDEPLOYED)
            self._undeployed.add(name)
            self._command("undeploy", name)

    @contextmanager
    def _killing_process(self, name: str, *upsets: Upset) -> Iterator[None]:
        if not self._subject.applications()[name]["isolated"]:
            self._redeploy(name, isolated=True)
        pid = self._subject.applications()[name]["pid"]

        def is_back() -> bool:
            row = self._subject.applications()[name]
            return row["state"] == "running" and row["pid"] not in (None, pid)

        with self._risking(name, Upset.WORK_AT_RISK, Upset.PROCESS_KILLED, *upsets):
            self._note("kill of a process", f"{name} {pid}")
            os.kill(pid, signal.SIGKILL)
            yield
            self._subject.until(f"the restart of {name}", is_back)
            self._wait_for_old_versions(name)

    def _kill_process(self, name: str) -> None:
        with self._killing_process(name):
            pass

    def _kill_process_and_redeploy(self, name: str) -> None:
        """The command may cut the restart short, which refuses the requests that wait for it."""

        def is_taken() -> bool:
            try:
                self._command("redeploy", name, path=str(self._subject.source(True)))
            except Refused as refusal:
                if "restart" not in str(refusal):
                    raise
                return False
            return True

        with self._killing_process(name, Upset.STOPPED):
            time.sleep(self._dice.uniform(0, 0.1))
            self._subject.until(f"the redeployment of {name}", is_taken)

    def _kill_server(self, name: str, meanwhile: Callable[[], None] = lambda: None) -> None:
        with self._risking(None, Upset.WORK_AT_RISK, Upset.SERVER_KILLED):
            with ThreadPoolExecutor(1) as beside:
                other = beside.submit(meanwhile)
                time.sleep(self._dice.uniform(0, 0.05))
                self._note("kill of the server", self._subject.pid)
                self._subject.kill()
                other.result()
            self._subject.until("the applications' return", lambda: self._states() == self._intended_states())

    def _kill_server_in_redeploy(self, name: str) -> None:
        source = self._any_source()

        def redeploy() -> None:
            with suppress(OSError, HTTPException, Refused):  # either version may come back
                self._command("redeploy", name, path=source)

        self._kill_server(name, redeploy)

    def _wait_for_old_versions(self, name: str) -> None:
        def have_left() -> bool:
            return all(each["state"] != "draining" for each in self._subject.applications()[name]["versions"])

        self._subject.until(f"the old versions of {name} to leave", have_left)

    def _states(self) -> dict[str, str]:
        return {name: row["state"] for name, row in self._subject.applications().items() if row["version"]}

    def _intended_states(self) -> dict[str, str]:
        return {name: "stopped" if name in self._down else "running" for name in APPLICATIONS.keys() - self._undeployed}

    def _check_states(self) -> None:
        self._subject.check_sanitizers()
        if (states := self._states()) != self._intended_states():
            raise Fault(f"the applications are {states}, and should be {self._intended_states()}")
