"""Queues, message-driven beans, listeners and adapters."""

import http.client
import random
import threading

import pytest
from harness.client import Client
from harness.waiting import until
from harness.xml import consumer, limited, manager, queue, tag, tuning

pytestmark = pytest.mark.usefixtures("either_process")


def send(domain, count, name="In", first=0):
    domain.run("queue", "send", name, input="".join(f"{number}\n" for number in range(first, first + count)))


def consumers(domain):
    (only,) = domain.row("queues", "In")["consumers"]
    return only


def settle_at(domain, count):
    """Waits until exactly so many consume, with messages to spare."""
    until(lambda: len(domain.latch.held()) == count == consumers(domain)["consuming"])
    assert consumers(domain)["waiting"] == 0 and domain.row("queues", "In")["depth"] > 0


def test_with_a_maximum_of_two_messages_are_handled_in_pairs(domain):
    domain.with_queues(queue("In")).configure().serve().deploy("shop", manager("w", maximum=2), **consumer("w"))
    assert domain.status()["pool"]["busy"] == 0
    send(domain, 7)
    for first in 0, 2, 4:
        settle_at(domain, 2)
        assert sorted(domain.latch.held()) == [str(first), str(first + 1)]
        domain.latch.release_all()
    domain.latch.release("6")
    assert domain.latch.most_held == 2 and {event.work_manager for event in domain.latch.events} == {"w"}
    domain.wait_for("queues", "In", acknowledged=7, depth=0)


@pytest.mark.parametrize("count", [1, 3])
def test_a_listener_handles_as_many_as_its_work_manager_allows(domain, count):
    domain.with_queues(queue("In", jndi_name="jms/in")).configure().serve()
    domain.deploy("shop", manager("w", maximum=count), listen="jms/in", listen_on="w")
    send(domain, 9, "jms/in")
    settle_at(domain, count)
    domain.latch.open()
    domain.wait_for("queues", "In", acknowledged=9)
    assert domain.latch.most_held == count


@pytest.mark.parametrize(("declared", "used"), [("jms/in", "jms.in"), ("a.b.in", "a/b.in")])
def test_a_dot_and_a_slash_are_alike_in_a_jndi_name(domain, declared, used):
    domain.with_queues(queue("In", jndi_name=declared)).configure().serve()
    domain.deploy("shop", **consumer(destination=used))
    send(domain, 1, used)
    assert domain.latch.wait_held(1) == ["0"]
    assert domain.run("why", used) == domain.run("why", "In")


def test_a_durable_subscription_collects_until_it_is_ended(domain):
    domain.with_queues(queue("News", kind="topic")).configure().serve()
    domain.deploy("shop", listen="News", listen_on="default", subscription="audit")
    domain.run("undeploy", "shop")
    send(domain, 3, "News")
    assert domain.row("queues", "News")["subscriptions"] == [{"name": "shop/audit", "durable": True, "depth": 3}]
    assert "shop/audit" in domain.run("queue", "list")
    assert "has no subscription 'audit'" in domain.run("queue", "unsubscribe", "News", "audit", code=1)
    domain.run("queue", "unsubscribe", "News", "shop/audit")
    domain.wait_for("queues", "News", subscriptions=[], depth=0)


def test_the_number_of_consumers_follows_live_changes(domain):
    domain.with_queues(queue("In")).configure(tuning(tag("work-manager", name="w"))).serve()
    domain.deploy("shop", **consumer("w"))
    send(domain, 200)
    settle_at(domain, 16)
    assert "handles 16 at once under w, the default" in domain.run("why", "In")

    domain.configure(tuning(limited("w", 64))).run("reload")
    settle_at(domain, 64)
    for count in 1, 20, 2:
        domain.run("config", "set", "max-threads-constraint", "w-max", f"count={count}")
        if count != 20:
            domain.latch.release_all()
        settle_at(domain, count)
        if count == 1:
            for number in range(64, 70):
                until(lambda: domain.latch.held() == [str(number)])
                domain.latch.release()
    domain.latch.open()
    domain.wait_for("queues", "In", acknowledged=200)
    assert sorted(map(int, domain.latch.labels())) == list(range(200))


def test_the_free_pool_caps_the_consumers(domain):
    capped = consumer("w", tag("pool", max_beans_in_free_pool=3))
    domain.with_queues(queue("In")).configure().serve().deploy("shop", manager("w", maximum=30), **capped)
    send(domain, 9)
    settle_at(domain, 3)
    assert "max-beans-in-free-pool" in domain.run("status")


def test_a_work_manager_at_capacity_leaves_messages_in_their_queue(domain):
    weblogic = tag("wl-dispatch-policy", "w") + manager("w", capacity=1)
    domain.with_queues(queue("In")).configure().serve().deploy("shop", weblogic, **consumer("w"))
    request = domain.send("/shop/hold?label=request")
    domain.latch.wait_held(1)
    send(domain, 3)
    until(lambda: "capacity" in consumers(domain)["held_back"])
    assert domain.row("queues", "In")["depth"] == 3
    domain.latch.open()
    assert request.reply().status == 200
    domain.wait_for("queues", "In", acknowledged=3, redelivered=0)


def test_a_poison_message_ends_in_the_error_queue(domain):
    domain.expected_errors.append("poison")
    failure = tag("delivery-failure-params", redelivery_limit=2, error_destination="Failed")
    domain.with_queues(queue("In", failure, tag("delivery-params-overrides", redelivery_delay=5)), queue("Failed"))
    domain.configure().serve().deploy("shop", **consumer())
    domain.latch.open()
    domain.run("queue", "send", "In", "--property", "suffix=!", input="poison\r\nfine")
    domain.wait_for("queues", "Failed", depth=1)
    domain.wait_for("queues", "In", acknowledged=1, dead=1)
    assert domain.latch.labels("poison") == ["poison 1", "poison 2", "poison 3"] and domain.latch.labels("fine!")


def test_a_full_queue_refuses_clearly_and_a_paused_one_keeps_its_messages(domain):
    domain.with_queues(queue("Three", kind="quota", messages_maximum=3), queue("In", quota="Three"))
    domain.configure().serve().deploy("shop", **consumer())
    domain.run("queue", "pause", "In")
    assert "line 4 and those after it were not sent" in domain.run(
        "queue", "send", "In", input="a\nb\nc\nd\ne\n", code=1
    )
    assert "full" in domain.get("/shop/send?to=In&body=f")
    assert "reeve queue resume In" in domain.run("why", "In") and "Nowhere" in domain.run(
        "queue", "send", "Nowhere", code=1
    )
    assert domain.json("queue", "list")["queues"][0].items() >= {"paused": True, "depth": 3}.items()
    domain.run("queue", "resume", "In")
    assert sorted(domain.latch.wait_held(3)) == ["a", "b", "c"]


def test_each_application_on_a_topic_gets_its_own_copy(domain):
    domain.with_queues(queue("In", kind="topic")).configure().serve()
    for name in "shop", "blog":
        domain.deploy(name, manager(name), **consumer(name))
    assert domain.get("/shop/send?to=In&body=news") == "sent"
    domain.latch.wait_held(2)
    assert sorted(domain.latch.events) == [("news", "blog"), ("news", "shop")]


def test_an_adapter_feeds_its_bean_and_is_held_back_when_that_is_full(domain):
    count = tag(
        "activation-config-property", activation_config_property_name="count", activation_config_property_value=5
    )
    declared = tag("message-driven", tag("activation-config", count), ejb_name="Consumer")
    fed = consumer("w", destination=None, resource_adapter_jndi_name="Feeder") | {"beans": declared}
    domain.serve().deploy("shop", manager("w", maximum=2), **fed)
    domain.latch.wait_held(2)
    domain.latch.wait_for("delivered", 2)
    assert domain.row("work_managers", "w")["pending"] == 0 and len(domain.latch.labels("delivered")) == 2
    domain.latch.open()
    domain.latch.wait_for("fed", 5)
    assert domain.latch.most_held == 2
    assert {event.work_manager for event in domain.latch.events if event.label.startswith("fed")} == {"w"}


def test_20_kills_amid_sends_and_deliveries_lose_no_acknowledged_message(domain):
    journal = domain.folder / "journal"
    domain.with_queues(queue("In")).configure().serve().deploy("shop", **consumer(mode="journal"), journal=journal)
    acknowledged = []

    def keep_sending(client, prefix):
        try:
            for number in range(10_000):
                if client.send(f"/shop/send?to=In&body={prefix}-{number}").read().text == "sent":
                    acknowledged.append(f"{prefix}-{number}")
        except (OSError, http.client.HTTPException):
            client.close()

    chance = random.Random(7)
    for round in range(20):
        senders = [
            threading.Thread(target=keep_sending, args=(Client(domain.port), f"{round}{each}")) for each in "abc"
        ]
        enough = len(acknowledged) + chance.randint(1, 30)
        for sender in senders:
            sender.start()
        until(lambda: len(acknowledged) >= enough)
        domain.kill()
        for sender in senders:
            sender.join()
        domain.serve()
    domain.wait_for("queues", "In", depth=0, in_flight=0, delayed=0)
    assert set(acknowledged) <= set(journal.read_text().split())
