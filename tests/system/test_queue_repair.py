"""An operator reads, moves and purges messages, and messages wait and expire, in either store."""

import base64
import json

import pytest
from harness.admin import ADMIN, MONITOR, AdminPort, add_user, administration
from harness.cluster import wait_for_queue
from harness.waiting import PATIENCE, until
from harness.xml import consumer, manager, queue, server, tag

KIND = "uniform-distributed-queue"  # which is a plain queue outside a cluster


@pytest.fixture
def serve(domain, either_store):
    """Gives a function that starts the server with the queues In and Failed. Its arguments are the content of In."""

    def start(*content):
        domain.with_queues(queue("In", *content, kind=KIND, jndi_name="jms/in"), queue("Failed", kind=KIND))
        domain.configure(*either_store).serve()
        for name in "In", "Failed":
            domain.wait_for("queues", name, trouble="")

    return start


def browse(domain, name, *options):
    return domain.json("queue", "browse", name, *options)["messages"]


def bodies(domain, name):
    return [message["body"] for message in domain.api("/queues/browse", name=name, limit=10_000)["messages"]]


@pytest.mark.usefixtures("either_process")
def test_a_dead_letter_is_read_and_replayed_after_a_mended_redeploy(domain, serve):
    serve(tag("delivery-failure-params", redelivery_limit=2, error_destination="Failed"))
    domain.deploy("shop", **consumer())
    domain.run("queue", "send", "jms/in", "--property", "suffix=!", input="poison\n")
    domain.wait_for("queues", "Failed", depth=1)

    (dead,) = browse(domain, "Failed")
    assert (dead["body"], dead["delivery_count"], dead["state"]) == ("poison", 3, "ready")
    assert "this is poison" in dead["last_failure"] and dead["properties"]["reeve.failed-in"] == "In"
    text = domain.run("queue", "browse", "Failed")
    assert dead["id"] in text and "this is poison" in text and 'suffix = "!"' in text

    domain.redeploy("shop", **consumer(mode="mended"))
    assert domain.run("queue", "move", "Failed", "--all") == "Moved 1 message from Failed.\n"
    assert domain.latch.wait_held(1) == ["poison!"]
    (replayed,) = browse(domain, "jms/in")
    assert replayed.items() >= dict(id=dead["id"], state="in-flight", delivery_count=1, last_failure="").items()
    assert "while being handled" in domain.run("queue", "purge", "In", "--id", dead["id"], code=1)
    assert "has no messages" in domain.run("queue", "browse", "Failed")


def test_messages_are_chosen_by_id_and_mistakes_are_named(domain, serve):
    serve()
    domain.run("queue", "send", "In", input="a\nb\nc\nd\ne\n")
    a, b, c, d, _ = (message["id"] for message in browse(domain, "In"))
    assert domain.json("queue", "browse", "In", "--limit", 2)["more"]
    assert domain.json("queue", "move", "In", "--to", "Failed", "--id", c, "--id", a)["moved"] == 2
    assert "no message ID:x (2 purged)" in domain.run("queue", "purge", "In", "--id", b, d, "ID:x", code=1)
    assert (bodies(domain, "In"), bodies(domain, "Failed")) == (["e"], ["a", "c"])
    for words, code, text in [
        (["purge", "In"], 2, "either --id or --all"),
        (["purge", "In", "--all", "--id", a], 2, "either --id or --all"),
        (["purge", "In", "Failed", "--all"], 2, "write --id before"),
        (["browse", "In", "--limit", "0"], 2, "from 1"),
        (["browse", "Nowhere"], 1, "no queue or topic Nowhere"),
        (["move", "In", "--all"], 1, "say where to move it"),
    ]:
        assert text in domain.run("queue", *words, code=code)
    assert domain.run("queue", "purge", "In", "--all") == "Purged 1 message from In.\n"
    assert '/queues/purge {"name":"In","ids":[],"all":true}' in domain.log()


def test_a_move_that_is_killed_loses_nothing_and_keeps_the_order(domain, serve):
    serve()
    sent = [str(number) for number in range(4000)]
    domain.api("/queues/send", name="In", messages=sent)
    for _ in range(3):
        before = domain.api("/queues/browse", name="In", limit=1)["messages"]
        moving = domain.spawn("queue", "move", "In", "--to", "Failed", "--all")
        until(lambda: not before or domain.api("/queues/browse", name="In", limit=1)["messages"] != before)
        domain.kill()
        moving.communicate(timeout=PATIENCE)
        domain.serve().wait_for("queues", "In", trouble="")
    domain.run("queue", "move", "In", "--to", "Failed", "--all")
    assert (bodies(domain, "In"), bodies(domain, "Failed")) == ([], sent)


@pytest.mark.parametrize("policy", ["Log", "Redirect"])
def test_messages_expire_in_a_queue_that_nobody_reads(domain, serve, policy):
    failure = tag("delivery-failure-params", expiration_policy=policy, error_destination="Failed")
    serve(tag("delivery-params-overrides", time_to_live=1), failure)
    domain.run("check", "--strict")
    domain.run("queue", "send", "In", input="a\nb\n")
    domain.wait_for("queues", "In", expired=2, depth=0)
    assert bodies(domain, "Failed") == (["a", "b"] if policy == "Redirect" else [])
    if policy == "Log":
        domain.wait_for_log("of In was dropped: its time to live passed")


@pytest.mark.usefixtures("either_process")
def test_a_sender_gives_a_delay(domain, serve):
    serve()
    domain.deploy("shop", **consumer())
    assert domain.get("/shop/send?to=In&body=tomorrow&hours=24") == "sent"
    assert "at most 100 years" in domain.get("/shop/send?to=In&body=never&hours=900000")
    domain.run("queue", "send", "In", "--delay", "0.2", input="soon\n")
    assert domain.latch.wait_held(1) == ["soon"]
    soon, tomorrow = browse(domain, "In")
    assert (soon["delivery_count"], tomorrow["delivery_count"], tomorrow["state"]) == (1, 0, "delayed")
    assert 23 < tomorrow["due_in_ms"] / 3_600_000 <= 24.001


def test_a_consumer_that_keeps_the_order_waits_between_failures_and_why_says_so(domain, serve):
    serve()
    domain.deploy("shop", manager("w", maximum=1), **consumer("w"))
    domain.run("queue", "send", "In", input="poison\nbehind\n")
    domain.latch.wait_for("poison 5")
    until(lambda: "keeps failing" in domain.run("why", "In"))
    poison, _ = browse(domain, "In")
    assert poison["delivery_count"] < 15 and "this is poison" in poison["last_failure"] and not domain.latch.held()
    domain.run("queue", "pause", "In")
    until(lambda: browse(domain, "In")[0]["state"] == "ready")
    domain.run("queue", "purge", "In", "--id", poison["id"])
    domain.run("queue", "resume", "In")
    assert domain.latch.wait_held(1) == ["behind"]


def test_a_body_is_only_text_and_only_for_administrators(domain):
    domain.with_queues(queue("In")).configure(server(administration()))
    add_user(domain, MONITOR, "Monitors")
    add_user(domain, ADMIN, "Administrators")
    domain.serve().deploy("shop")
    domain.get("/shop/send?to=In&body=secret%1B[2J%FF")
    assert "\x1b" not in domain.run("queue", "browse", "In")
    port = AdminPort(domain)
    (message,) = port.call("/queues/browse", {"name": "In"}, user=ADMIN)["messages"]
    assert message["body"] == "secret\x1b[2J\ufffd" and base64.b64decode(message["body_base64"]) == b"secret\x1b[2J\xff"
    for verb in "browse", "move", "purge":
        assert port.post(f"/queues/{verb}", {"name": "In"}, user=MONITOR).status == 403
    assert "either 'ids' or 'all'" in json.loads(port.post("/queues/purge", {"name": "In"}, user=ADMIN).text)["error"]
    assert "secret" not in domain.log()


def test_a_member_leaves_what_another_is_handling_and_knows_other_programs_messages(cluster):
    node = cluster.add_nodes(1)[0].start()
    a, b = cluster.join("a"), cluster.join("b")
    cluster.deploy("b", "Orders", maximum=1)
    cluster.wait_for_members("a", "b")
    wait_for_queue(b)
    for body in "hold", "waits":
        node.request("reeve.shop.queue.Orders", body)
    cluster.latch.wait_held(1)
    assert [message["state"] for message in browse(a, "Orders")] == ["in-flight", "ready"]
    assert "the same store" in a.run("queue", "move", "Orders", "--to", "Own", "--all", code=1)
    assert a.json("queue", "purge", "Orders", "--all").items() >= {"purged": 1, "in_flight": 1}.items()
