"""What the clients saw, what the handlers wrote and what was done to the server, and whether these agree.

Nothing here comes from the server's own counters. Times only put events in order: no rule says how long one may take.
"""

import math
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

CAPACITY = 3  # of the work manager that serves requests of the kind "narrow"
NO_REPLY = 0
CALLEE_FAILED = 424
WITH_SEQUEL = {"wait", "work", "timer", "message", "call", "deferred"}  # these make a second handler run


class Fault(Exception):
    """The server has broken a promise."""


class Upset(Enum):
    SERVER_KILLED = auto()
    PROCESS_KILLED = auto()
    FORCED = auto()
    STOPPED = auto()
    UNDEPLOYED = auto()
    # These two begin earlier, at the last moment for which all work and timers are known to have run.
    WORK_AT_RISK = auto()
    TIMERS_AT_RISK = auto()


KILLS = Upset.SERVER_KILLED, Upset.PROCESS_KILLED, Upset.FORCED  # force ends an isolated process that lingers


@dataclass
class Span:
    upset: Upset
    application: str | None  # None for all
    begin: float
    end: float = math.inf


@dataclass
class Limit:
    """In force from some time after `begin`, until some time before `end`."""

    count: int
    begin: float
    end: float = math.inf


@dataclass
class Request:
    id: str
    kind: str
    application: str
    client: int = 0
    callee: str = ""
    connected: float = 0  # when its connection was last known to be sound
    sent: float = 0
    ended: float = 0
    status: int = NO_REPLY
    text: str = ""

    def is_refused_as_full(self) -> bool:
        return self.status == 503 and "capacity" in self.text


@dataclass(frozen=True)
class Entry:
    """A line of the handlers' journal."""

    event: str
    id: str
    application: str
    constraint: str
    seat: int
    since: float
    at: float

    @staticmethod
    def parse(line: str) -> "Entry":
        event, id, application, constraint, seat, since, at = line.split()
        return Entry(event, id, application, constraint, int(seat), float(since), float(at))


@dataclass
class Count:
    """The last answer of a client's session or stateful bean."""

    value: int
    asked: float
    failures_since: int = 0


class Books:
    """`record` is for any thread, `open` and `close` for one at a time for each application, the rest for one."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.totals: Counter[str] = Counter()
        self._clock = clock
        self._lock = threading.Lock()
        self._requests: list[Request] = []
        self._runs: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        self._abandoned: set[str] = set()
        self._spans: list[Span] = []
        self._seated: dict[tuple[str, int], list[str]] = {}  # the last two applications in each seat
        self._limits: dict[str, list[Limit]] = defaultdict(list)
        self._ticks: dict[str, Entry] = {}
        self._counts: dict[tuple[int, str, str], Count] = {}

    def record(self, request: Request) -> None:
        with self._lock:
            request.ended = self._clock()
            self._requests.append(request)

    def open(self, application: str | None, *upsets: Upset) -> list[Span]:
        spans = [Span(upset, application, self._clock()) for upset in upsets]
        self._spans.extend(spans)
        return spans

    def close(self, spans: list[Span]) -> None:
        for span in spans:
            span.end = self._clock()

    def propose_limit(self, constraint: str, count: int) -> None:
        self._limits[constraint].append(Limit(count, self._clock()))

    def confirm_limits(self) -> None:
        for limits in self._limits.values():
            for limit in limits[:-1]:
                limit.end = min(limit.end, self._clock())

    def read(self, entry: Entry) -> None:
        allowed = self._most_allowed(entry)
        seat = entry.constraint, entry.seat
        self._seated[seat] = [*self._seated.get(seat, [])[-1:], entry.application]
        if entry.seat > allowed and entry.seat - self._orphans_before(entry) > allowed:
            raise Fault(f"{entry.seat} ran at once under a maximum of {allowed}: {entry}")
        self.totals["handlers that filled a maximum"] += entry.seat == allowed
        if entry.event != "tick":
            self._runs[entry.event, entry.id].append(entry)
            return
        self.totals["ticks"] += 1
        last = self._ticks.get(entry.application, entry)
        if float(entry.id) >= float(last.id):
            self._ticks[entry.application] = entry
        elif not self._overlaps(entry.application, entry.since, entry.at, Upset.SERVER_KILLED, Upset.FORCED):
            raise Fault(f"an old version's timer fired after the new one's: {entry}")

    def has_ticked(self, application: str, after: float) -> bool:
        return application in self._ticks and self._ticks[application].at > after

    def owed(self, before: float, *kinds: str) -> list[Request]:
        """Requests that were answered before that time, and whose work, timer or message has yet to run."""
        risks = {"work": [Upset.WORK_AT_RISK], "timer": [Upset.WORK_AT_RISK, Upset.TIMERS_AT_RISK]}
        with self._lock:
            answered = [each for each in self._requests if each.kind in kinds and each.status == 200]
        return [
            each
            for each in answered
            if each.ended < before
            and ("sequel", each.id) not in self._runs
            and not self._overlaps(each.application, each.sent, each.ended, *risks.get(each.kind, []))
        ]

    def settle(self) -> None:
        """Judges, and forgets, all requests so far. For a moment when none runs and the journal has been read."""
        faults = [f"what it left to do never ran: {each}" for each in self.owed(math.inf, *WITH_SEQUEL)]
        for request in self._requests:
            faults += [f"{fault}: {request}" for fault in self._faults_of(request)]
        faults += [f"nobody asked for {runs[0]}" for (_, id), runs in self._runs.items() if id not in self._abandoned]
        self._requests.clear()
        self._runs.clear()
        if faults:
            raise Fault("\n".join([f"{len(faults)} entries of the books do not agree", *faults[:20]]))

    def _faults_of(self, request: Request) -> Iterator[str]:
        runs, sequels = (self._runs.pop((event, request.id), []) for event in ("request", "sequel"))
        self.totals["requests"] += 1
        if len(runs) > 1:
            yield f"it ran {len(runs)} times"
        if request.kind == "abandon":
            self._abandoned.add(request.id)  # it may still run
            return
        if request.status == 200:
            self.totals["acknowledged messages"] += request.kind == "message"
            if not runs:
                yield "it was answered, but never ran"
        else:
            self.totals["refused" if request.status in (404, 503, CALLEE_FAILED) else "lost in a kill"] += 1
            if not self._may_fail(request, bool(runs)):
                yield "nothing excuses its failure"
        if request.kind in ("session", "stateful"):
            yield from self._faults_of_count(request)
        elif request.status == 200 and request.text != request.id:
            yield "the answer is not its own"
        for first, again in zip(sequels, sequels[1:]):
            self.totals["repeated after a kill"] += 1
            if request.kind != "message" or not self._overlaps(first.application, first.at, again.at, *KILLS):
                yield "what it left to do ran twice"

    def _may_fail(self, request: Request, has_run: bool) -> bool:
        def during(application: str, *upsets: Upset) -> bool:
            return self._overlaps(application, request.sent, request.ended, *upsets)

        own = request.application
        if request.status == NO_REPLY:
            is_cut_off = request.kind == "stream" and during(own, *KILLS)
            return is_cut_off or self._overlaps(own, request.connected, request.ended, Upset.SERVER_KILLED)
        if request.status == 502:
            return during(own, Upset.PROCESS_KILLED, Upset.FORCED)
        if request.status == CALLEE_FAILED:
            return during(request.callee, Upset.STOPPED, Upset.UNDEPLOYED, *KILLS) or during(own, Upset.FORCED)
        if has_run:
            return request.status == 503 and during(own, Upset.FORCED)
        if request.is_refused_as_full():
            return request.kind == "narrow" and self._rivals_of(request) >= CAPACITY
        if request.status == 503:
            return during(own, Upset.STOPPED, Upset.UNDEPLOYED, Upset.SERVER_KILLED)
        return request.status == 404 and during(own, Upset.UNDEPLOYED)

    def _rivals_of(self, request: Request) -> int:
        return sum(
            other.sent <= request.ended and request.sent <= other.ended and not other.is_refused_as_full()
            for other in self._requests
            if other.kind == "narrow"
        )

    def _faults_of_count(self, request: Request) -> Iterator[str]:
        key = request.client, request.application, request.kind
        last = self._counts.get(key)
        if request.status != 200:
            if last:
                last.failures_since += 1  # each of which may have counted
            return
        value = int(request.text)
        self._counts[key] = Count(value, request.sent)
        losses = [Upset.UNDEPLOYED, *(KILLS if request.kind == "stateful" else [Upset.SERVER_KILLED])]
        if last and not 1 <= value - last.value <= 1 + last.failures_since:
            if not self._overlaps(request.application, last.asked, request.ended, *losses):
                yield f"its count was {last.value} before"

    def _most_allowed(self, entry: Entry) -> int:
        """Lowering a maximum lets admitted work go on, so any that held since the entry's cause will do."""
        most = 0
        for limit in reversed(self._limits[entry.constraint]):
            if limit.end < entry.since:
                break
            if limit.begin <= entry.at:
                most = max(most, limit.count)
        return most

    def _orphans_before(self, entry: Entry) -> int:
        """The handlers of a version that is stopped by force keep their seats, but no longer count against a maximum.
        A seat may have changed hands between the entry's search and its line, so its last two holders are looked at."""
        holders = (self._seated.get((entry.constraint, seat), []) for seat in range(1, entry.seat))
        return sum(any(self._overlaps(name, entry.since, entry.at, Upset.FORCED) for name in two) for two in holders)

    def _overlaps(self, application: str, begin: float, end: float, *upsets: Upset) -> bool:
        return any(
            span.begin <= end and begin <= span.end and span.upset in upsets and span.application in (None, application)
            for span in reversed(self._spans)
        )
