"""How a shared queue scales with the members that consume it, and what a member does without its broker."""

import json
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from daemon import Daemon
from figures import BenchError, Figure, at_least, under

NATS_SERVER = Path(__file__).resolve().parents[2] / "build/tools/usr/sbin/nats-server"
THREADS = 8
SLEEP_MS = 50
MESSAGES = 4000  # more than three members take in the time below
WARM_UP_SECONDS = 1
SECONDS = 4

CONFIG = """<domain>
  <cluster><name>bench</name><nats-url>nats://127.0.0.1:{port}</nats-url></cluster>
  <server><name>{name}</name><cluster>bench</cluster></server>
  <self-tuning>
    <max-threads-constraint><name>most</name><count>{threads}</count></max-threads-constraint>
    <work-manager><name>sleepers</name><max-threads-constraint>most</max-threads-constraint></work-manager>
  </self-tuning>
  <jms-system-resource><name>Work</name><descriptor-file-name>work.xml</descriptor-file-name></jms-system-resource>
</domain>
"""
QUEUES = '<weblogic-jms><uniform-distributed-queue name="Work"/></weblogic-jms>\n'


def start_broker(folder: Path, cleanup: ExitStack) -> tuple[subprocess.Popen[bytes], int]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port: int = probe.getsockname()[1]
    options = ["-a", "127.0.0.1", "-p", str(port), "-js", "-sd", str(folder), "-l", str(folder / "nats.log")]
    broker = cleanup.enter_context(subprocess.Popen([str(NATS_SERVER), *options]))
    cleanup.callback(broker.kill)
    return broker, port


def _queue(member: Daemon) -> Any:
    return json.loads(member.verb("queue", "list", "--json"))["queues"][0]


def _progress(member: Daemon) -> tuple[int, float]:
    return _queue(member)["acknowledged"], time.monotonic()


def _start_cluster(build: Path, count: int, cleanup: ExitStack) -> tuple[subprocess.Popen[bytes], list[Daemon]]:
    folder = Path(cleanup.enter_context(TemporaryDirectory(prefix="bench-", dir=build)))
    broker, port = start_broker(folder, cleanup)
    members = [Daemon(build, folder / str(number)) for number in range(count)]
    for number, member in enumerate(members):
        cleanup.callback(member.stop)
        config = CONFIG.format(port=port, name=f"member{number}", threads=THREADS)
        member.serve({"config.xml": config, "work.xml": QUEUES})
        member.verb("deploy", str(build / "tests/libraries/sleeper"))
        deadline = time.monotonic() + 10
        while trouble := _queue(member)["trouble"]:
            if time.monotonic() > deadline:
                raise BenchError(trouble)
            time.sleep(0.1)
    return broker, members


def _rate(build: Path, count: int) -> float:
    with ExitStack() as cleanup:
        _, members = _start_cluster(build, count, cleanup)
        members[0].verb("queue", "send", "Work", lines=f"{SLEEP_MS}\n" * MESSAGES)
        time.sleep(WARM_UP_SECONDS)
        first = [_progress(member) for member in members]
        time.sleep(SECONDS)
        last = [_progress(member) for member in members]
        state = _queue(members[0])
        if state["depth"] == 0 or state["redelivered"] != 0:
            raise BenchError("the queue ran dry, or a message came twice")
    return sum((done - before) / (end - start) for (before, start), (done, end) in zip(first, last))


def three_members(build: Path) -> Iterator[Figure]:
    """a shared queue of 50 ms sleeps, with 8 threads on each member: three against one"""
    one = _rate(build, 1)
    yield Figure("one member, messages a second", one)
    if one == 0:
        raise BenchError("one member consumed nothing")
    three = _rate(build, 3)
    yield Figure("three members, messages a second", three)
    yield Figure("their ratio", three / one, at_least(2.7))


def broker_down(build: Path) -> Iterator[Figure]:
    """`reeve status` on a consuming member, for 3 s with its broker frozen and 3 s with it killed"""
    with ExitStack() as cleanup:
        broker, (member,) = _start_cluster(build, 1, cleanup)
        member.verb("queue", "send", "Work", lines=f"{SLEEP_MS}\n" * MESSAGES)
        for state, fault in (("frozen", signal.SIGSTOP), ("killed", signal.SIGKILL)):
            broker.send_signal(fault)
            longest = 0.0
            end = time.monotonic() + 3
            while (start := time.monotonic()) < end:
                member.verb("status")
                longest = max(longest, time.monotonic() - start)
            yield Figure(f"slowest status with the broker {state}, ms", longest * 1000, under(1000))


ROWS = [three_members, broker_down]
