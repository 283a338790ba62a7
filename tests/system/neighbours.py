"""The ways in which an application can misbehave, and an ordinary neighbour that must not notice.

test_neighbours.py crosses them all with small limits. measure_neighbours.py times the neighbour with the default ones.
A new resource or misbehaviour is one more function with @misbehaviour.
"""

import os
import threading
import time
from collections import defaultdict, namedtuple
from contextlib import suppress
from typing import NamedTuple

from harness.client import Client, Load, slow_reader, start_upload
from harness.waiting import until
from harness.xml import consumer, manager, queue, server, servlet, tag

MIB = 1 << 20


class Scale(NamedTuple):
    """The server's totals, and how much an offender needs to reach them."""

    config: str
    prefix: tuple  # the command that starts the server
    piece: int  # the bytes of an upload, or of half a reply
    session: int  # the bytes of a session
    hold_ms: int  # how long it holds a database connection, or sleeps before it computes
    crowd: int  # how many clients it has
    yields: bool  # whether its computing threads let other threads go first


DEFAULTS = Scale("", (), piece=15 * MIB, session=MIB, hold_ms=300, crowd=400, yields=False)
SMALL = Scale(
    server(
        tag("web-server", max_connections=800, max_post_memory="64m", max_reply_memory="64m"),
        tag(
            "overload-protection",
            shared_capacity_for_work_managers=2000,
            max_timers=2000,
            max_handles=4000,
            max_state_memory="2m",
        ),
        ceiling=300,
    ),
    # The total of daemon work follows the limit on open files, and the number of CPUs follows the affinity.
    ("prlimit", "--nofile=2400", "taskset", "--cpu-list", ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))),
    piece=5 * MIB,
    session=MIB // 8,
    hold_ms=10,
    crowd=8,
    yields=True,
)

Misbehaviour = namedtuple("Misbehaviour", "start limit path")
MISBEHAVIOURS = {}


def misbehaviour(limit, path="/wm"):
    """`limit` is what `why` must say of the offender's `path`. None is for a misbehaviour that delays no request."""

    def register(start):
        MISBEHAVIOURS[start.__name__.replace("_", "-")] = Misbehaviour(start, limit, path)
        return start

    return register


class Offender:
    """An application with all the test servlets. Those under /one/ have one thread."""

    def __init__(self, domain, name, scale):
        self.domain, self.name, self.scale = domain, name, scale
        self.clients = []
        self.load = None
        self.go_on = lambda: None  # misbehaves once more, for a limit that does not stay full by itself

    def deploy(self, isolate=False, file_size=0, libraries=("probe", "greedy")):
        web = servlet("any", "/*") + servlet("one", "/one/*", wl_dispatch_policy="one")
        web += tag("servlet-mapping", servlet_name="default", url_pattern="/large.bin")
        folder = self.domain.application(self.name, manager("one", maximum=1), web, libraries=libraries)
        with (folder / "large.bin").open("wb") as file:
            file.truncate(file_size)
        self.domain.run("deploy", folder, *["--isolate"] * (isolate and not self.domain.isolate))
        return self

    def url(self, path):
        return f"/{self.name}{path}"

    def send(self, count, path, **keywords):
        self.clients += self.domain.send_many(count, self.url(path), **keywords)

    def send_until_refused(self, path):
        while not self.account("connections")["refused"]:
            self.send(50, path)

    def limits(self, path):
        return [answer["limit"] for answer in self.domain.api("/why", target=self.url(path))["answers"]]

    def wait_for_limit(self, limit, path):
        def is_named():
            if limit is None or limit in self.limits(path):
                return True
            self.go_on()
            return False

        try:
            until(is_named)
        except AssertionError as error:
            raise AssertionError(self.domain.run("why", self.url(path))) from error

    def account(self, resource):
        return self.domain.account(resource, self.name)

    def stop(self):
        for client in self.clients:
            if client.connection.sock:
                client.reset()
        self.domain.api("/applications/stop", name=self.name, force=True)
        if self.load:
            self.load.__exit__()  # not earlier, when its request would wait for the next restart


@misbehaviour("reserve")
def hangs(bad):
    bad.deploy().send(bad.account("threads")["available"] + 5, "/hold")


@misbehaviour("connections")
def keeps_its_clients_waiting(bad):
    bad.deploy().send_until_refused("/one/hold")


@misbehaviour("connections")
def opens_streams_without_end(bad):
    bad.deploy(libraries=("probe", "live")).send_until_refused("/watch")


@misbehaviour("connections")
def defers_and_never_answers(bad):
    bad.deploy(libraries=("probe", "live")).send_until_refused("/later?ms=600000")


@misbehaviour("connections")
def is_flooded_over_http2(bad):
    """Each connection opens streams that wait, and as many that it resets at once."""
    bad.deploy()
    while not bad.account("connections")["refused"]:
        bad.clients.append(client := Client(bad.domain.port, http2=True))
        for _ in range(50):
            client.send(bad.url("/one/hold")).connection.cancel()
        for _ in range(50):
            client.send(bad.url("/one/hold"))


@misbehaviour("shared-capacity")
def schedules_work_without_end(bad):
    bad.deploy().domain.get(bad.url("/schedule-without-end"))
    bad.send(2, "/one/hold")  # for the place that the scheduling request has left


@misbehaviour("cpus", "/sleep-and-compute")
def sleeps_and_then_computes(bad):
    """The CPUs hold requests back only until those that compute are 5 s old, so it goes on sending new ones."""

    def send_one_more():
        if not bad.domain.row("work_managers", "default", bad.name)["pending"]:
            bad.send(1, f"{path}&ms=0")

    path = f"/sleep-and-compute?yields={bad.scale.yields:d}"
    bad.deploy().send(min(bad.scale.crowd, 24), f"{path}&ms={bad.scale.hold_ms}")
    bad.go_on = send_one_more


@misbehaviour("request-bodies")
def is_sent_uploads_that_stall(bad):
    def upload():
        with suppress(ConnectionError):
            bad.clients.append(start_upload(bad.domain, bad.url("/wm"), bad.scale.piece + 1, bad.scale.piece))

    bad.deploy()
    while not bad.account("request-bodies")["refused"]:
        upload()
    bad.go_on = upload  # the refusal may have come while the neighbour's upload held some of the memory


@misbehaviour("unsent-replies")
def sends_replies_that_nobody_reads(bad):
    bad.deploy()
    while not bad.account("unsent-replies")["refused"]:
        bad.clients.append(slow_reader(bad.domain, bad.url(f"/big?size={2 * bad.scale.piece}")))
        until(bad.clients[-1].has_reply)


@misbehaviour(None)
def has_slow_readers_of_a_file(bad):
    bad.deploy(file_size=6 * MIB).clients += [
        slow_reader(bad.domain, bad.url("/large.bin")) for _ in range(bad.scale.crowd)
    ]
    until(lambda: all(client.has_reply() for client in bad.clients))


@misbehaviour(None)
def makes_large_sessions(bad):
    bad.deploy()
    for _ in range(5 * bad.scale.crowd // 2):
        bad.domain.get(bad.url(f"/session?bytes={bad.scale.session}"))
    (cache,) = bad.domain.row("applications", bad.name)["caches"]
    assert cache["passivated"] > 0, "it has not filled the memory for sessions"


@misbehaviour("daemon-work")
def leaks_daemon_work(bad):
    bad.deploy().domain.get(bad.url("/daemons?count=10000000"))


@misbehaviour("timers")
def leaks_timers(bad):
    bad.deploy().domain.get(bad.url("/timers?count=10000000"))


@misbehaviour("handles")
def leaks_handles(bad):
    bad.deploy().domain.get(bad.url("/handles?count=10000000"))


@misbehaviour("max-capacity")
def holds_database_connections(bad):
    bad.deploy().send(bad.scale.crowd, f"/lease-again-and-again?source=Db&ms={bad.scale.hold_ms}")


@misbehaviour(None)
def floods_the_log(bad):
    bad.deploy().send(1, f"/flood?count={2 * bad.scale.crowd ** 2 + 2000}")


@misbehaviour("restarting")
def crashes(bad):
    """It always has a process of its own, since nothing else can contain a crash."""
    bad.domain.expected_errors.append("crashed with SIGABRT")
    bad.load = Load(bad.deploy(isolate=True).domain.port, bad.url("/crash?how=abort"), clients=1).__enter__()


def serve(domain, scale):
    """Starts a server with the neighbour in it."""
    domain.with_queues(queue("In")).with_data_source("Db", "jdbc:sqlite:data/shop.db", max_capacity=5)
    domain.configure(scale.config).serve(prefix=scale.prefix)
    domain.deploy("good", journal=domain.folder / "journal", **consumer(mode="journal"))


class Neighbour:
    """Uses every part of the server, round after round, for as long as the `with` block lasts."""

    def __init__(self, domain):
        self.domain = domain
        self.rounds = 0
        self.failures = []
        self.seconds = defaultdict(list)  # by what it was doing
        self._cookie = domain.request("/good/session?set=0").headers["Set-Cookie"].split(";")[0]
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def _expect(self, doing, path, wanted, **keywords):
        began = time.monotonic()
        reply = Client(self.domain.port).send("/good" + path, **keywords).reply()
        self.seconds[doing].append(time.monotonic() - began)
        if (reply.status, reply.text) != (200, wanted):
            self.failures.append((doing, reply.status, reply.text[:200]))

    def _round(self, number):
        session = {"headers": {"Cookie": self._cookie}}
        self._expect("request", "/wm", "default")
        self._expect("upload", "/body-size", str(MIB), method="POST", body=b"a" * MIB)
        self._expect("download", f"/big?size={MIB}", "x" * MIB)
        self._expect("query", "/sql?source=Db", "1;")
        self._expect("session", "/session", str(number), **session)
        self._expect("session", f"/session?set={number + 1}", str(number + 1), **session)
        self._expect("message", f"/send?to=In&body={number}", "sent")
        self._expect("log", f"/log?text=round-{number}.", "logged")

    def _run(self):
        while not self._ended.wait(0.01) and not self.failures:
            try:
                self._round(self.rounds)
                self.rounds += 1
            except Exception as error:
                self.failures.append(error)

    def wait_for_rounds(self, count):
        wanted = self.rounds + count
        until(lambda: self.rounds >= wanted or self.failures)

    def lost_messages(self):
        journal = self.domain.folder / "journal"
        return set(map(str, range(self.rounds))) - set(journal.read_text().split() if journal.exists() else [])

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._ended.set()
        self._thread.join()
