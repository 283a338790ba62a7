"""What an operator's browse, move and purge cost in a queue of a million messages, in either store."""

import http.client
import json
import socket
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from cluster import start_broker
from daemon import Daemon, scratch
from figures import BenchError, Figure, at_most

SMALL = 1000
LARGE = 1_000_000
BATCH = 5000
BROWSES = 41

MODULE = "<jms-system-resource><name>Q</name><descriptor-file-name>q.xml</descriptor-file-name></jms-system-resource>"
MEMBER = """<cluster><name>bench</name><nats-url>nats://127.0.0.1:{port}</nats-url></cluster>
  <server><name>member</name><cluster>bench</cluster></server>"""
QUEUES = "".join(f'<uniform-distributed-queue name="{name}"/>' for name in ("Small", "Large", "Target", "Other"))


class Operator:
    """Calls the control socket, so that the start of a process is not measured."""

    def __init__(self, domain: Path) -> None:
        self._socket = domain / "state/control.sock"

    def call(self, route: str, **request: Any) -> Any:
        with closing(http.client.HTTPConnection("reeve")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.connect(str(self._socket))
            connection.request("POST", route, json.dumps(request))
            reply = json.load(connection.getresponse())
        if "error" in reply:
            raise BenchError(reply["error"])
        return reply

    def milliseconds(self, route: str, **request: Any) -> float:
        start = time.monotonic()
        self.call(route, **request)
        return (time.monotonic() - start) * 1000

    def send_to_other_queue(self) -> float:
        time.sleep(0.005)
        return self.milliseconds("/queues/send", name="Other", messages=["x"])


def _removal(operator: Operator, verb: str, **request: Any) -> Iterator[Figure]:
    usual = statistics.median(operator.send_to_other_queue() for _ in range(20))
    start = time.monotonic()
    with ThreadPoolExecutor(1) as pool:
        removing = pool.submit(operator.call, f"/queues/{verb}", all=True, **request)
        slowest = operator.send_to_other_queue()
        while not removing.done():
            slowest = max(slowest, operator.send_to_other_queue())
    if removing.result()[f"{verb}d"] != LARGE:
        raise BenchError(f"the {verb} left messages out: {removing.result()}")
    yield Figure(f"{verb} of {LARGE:,}, s", time.monotonic() - start)
    yield Figure("  longest delay of another queue's send, ms", slowest - usual, at_most(50))


def _measure(build: Path, in_cluster: bool) -> Iterator[Figure]:
    with scratch(build) as folder, ExitStack() as cleanup:
        member = MEMBER.format(port=start_broker(folder, cleanup)[1]) if in_cluster else ""
        daemon = Daemon(build, folder)
        cleanup.callback(daemon.stop)
        daemon.serve(
            {"config.xml": f"<domain>{member}{MODULE}</domain>", "q.xml": f"<weblogic-jms>{QUEUES}</weblogic-jms>"}
        )
        operator = Operator(folder / "domain")
        deadline = time.monotonic() + 10
        while any(queue["trouble"] for queue in operator.call("/queues")["queues"]) and time.monotonic() < deadline:
            time.sleep(0.1)
        for name, count in ("Small", SMALL), ("Large", LARGE):
            for first in range(0, count, BATCH):
                bodies = [f"order {number:07}" for number in range(first, min(first + BATCH, count))]
                operator.call("/queues/send", name=name, messages=bodies)

        turns = [[operator.milliseconds("/queues/browse", name=n) for n in ("Small", "Large")] for _ in range(BROWSES)]
        small, large = (statistics.median(times) for times in zip(*turns))
        yield Figure(f"browse of the head of {SMALL:,}, ms", small)
        yield Figure(f"browse of the head of {LARGE:,}, ms", large)
        yield Figure("their ratio", large / small, at_most(2))
        yield from _removal(operator, "move", name="Large", to="Target")
        yield from _removal(operator, "purge", name="Target")


def embedded_backlog(build: Path) -> Iterator[Figure]:
    """browsing, moving and purging a million messages in the embedded store, beside another queue"""
    return _measure(build, in_cluster=False)


def jetstream_backlog(build: Path) -> Iterator[Figure]:
    """the same in JetStream"""
    return _measure(build, in_cluster=True)


ROWS = [embedded_backlog, jetstream_backlog]
