"""A crash counts only against the message that caused it, in the embedded store and in JetStream."""

import http.client

import pytest
from harness.domain import is_alive, write
from harness.waiting import until
from harness.xml import manager, queue, tag


@pytest.fixture
def serve(domain, either_store):
    """Gives a function that starts the server with the queues In and Failed, and deploys `shop` to consume from In."""
    domain.expected_errors += ["the server (crashed|was ended|exited|ended)", "the process of version"]

    def start(limit):
        failure = tag("delivery-failure-params", redelivery_limit=limit, error_destination="Failed")
        kind = "uniform-distributed-queue"
        domain.with_queues(queue("In", failure, kind=kind), queue("Failed", kind=kind)).configure(*either_store).serve()
        ledger = write(domain.folder / "ledger", "")
        domain.deploy("shop", manager("jobs"), libraries=["member"], member="a", ledger=ledger, listen="In")

    return start


def send(domain, *bodies):
    domain.api("/queues/send", name="In", messages=bodies, properties=[])


def handled(domain):
    return {line.split()[1] for line in (domain.folder / "ledger").read_text().splitlines()}


def wait_for_queue(domain, name, **wanted):
    """The server may crash meanwhile, and has no queues while it starts."""

    def is_so():
        try:
            return wanted.items() <= domain.row("queues", name).items()
        except (http.client.HTTPException, ConnectionError, AssertionError, ValueError):
            return False

    until(is_so)
    domain.pid = domain.status()["server"]["pid"]


@pytest.mark.usefixtures("either_process")
@pytest.mark.parametrize(("poison", "limit"), [("abort", 3), ("_exit", 0)])
def test_of_41_messages_only_the_one_that_crashes_is_dead(domain, serve, poison, limit):
    serve(limit)
    healthy = [f"hold{number}" for number in range(40)]
    send(domain, *healthy[:15], poison, *healthy[15:])
    domain.latch.wait_held(16)
    domain.latch.release("poison")
    until(lambda: "the server " in domain.log() or "the process of version" in domain.log())
    domain.latch.open()

    until(lambda: handled(domain) == set(healthy))
    wait_for_queue(domain, "Failed", depth=1)
    wait_for_queue(domain, "In", depth=0, in_flight=0, delayed=0)
    domain.wait_for("applications", "shop", state="running")


def test_a_neighbours_crashes_count_against_no_message(domain, serve):
    serve(limit=0)
    domain.deploy("bad")
    send(domain, "wait1", "wait2", "wait3")
    for _ in range(3):
        domain.latch.wait_for(f"in {domain.pid}")
        crashed = domain.pid
        with pytest.raises((http.client.HTTPException, ConnectionError)):
            domain.request("/bad/crash?how=abort")
        until(lambda: not is_alive(crashed))
        until(lambda: domain.status()["server"]["state"] == "running")
        domain.pid = domain.status()["server"]["pid"]
    domain.latch.open()
    wait_for_queue(domain, "In", depth=0, in_flight=0, dead=0)
    assert handled(domain) == {"wait1", "wait2", "wait3"}


def test_sends_are_refused_once_the_stores_file_is_deleted(domain):
    domain.expected_errors.append("sends are refused: .*messages.db has been deleted")
    domain.with_queues(queue("In")).configure().serve()
    send(domain, "kept")
    (domain.root / "state/messages.db").unlink()
    assert "has been deleted" in domain.run("queue", "send", "In", input="lost\n", code=1)
    domain.wait_for_log("sends are refused")
    assert domain.row("queues", "In")["depth"] == 1
