"""How queues and topics are named, paused at startup, and shared among a cluster's beans."""

import pytest
from harness.cluster import ask
from harness.waiting import until
from harness.xml import consumer, queue, tag


@pytest.mark.usefixtures("either_process")
def test_a_queue_is_not_found_as_a_topic(domain):
    domain.with_queues(queue("In"), queue("News", kind="topic")).configure().serve().deploy("app", libraries=["member"])
    assert ask(domain, "publish", to="News") == ask(domain, "send", to="News") == "sent"
    assert ask(domain, "publish", to="In") == "error: the domain has no topic 'In'; that is a queue"
    assert domain.row("queues", "In")["sent"] == 0


@pytest.mark.parametrize(("used", "found"), [("jms/a", "jms/a"), ("jms.a", "Bound"), ("x.y", "x/y")])
def test_every_verb_and_lookup_finds_the_same_queue(domain, used, found):
    domain.with_queues(queue("jms/a"), queue("Bound", jndi_name="jms.a"), queue("x/y")).configure().serve()
    domain.deploy("shop", **consumer(destination=used))
    domain.run("queue", "pause", used)
    domain.run("queue", "send", used, input="from the verb\n")
    domain.get(f"/shop/send?to={used}&body=x")
    (row,) = [row for row in domain.status()["queues"] if row["depth"] or row["paused"] or row["consumers"]]
    assert (row["name"], row["depth"], row["paused"], len(row["consumers"])) == (found, 2, True, 1)
    assert [answer["name"] for answer in domain.json("why", used)["answers"]] == [found]


def test_pauses_at_startup_hold_until_resumed(domain):
    closed = queue("Closed", production_paused_at_startup="true"), queue("Full", insertion_paused_at_startup="true")
    domain.with_queues(queue("In", consumption_paused_at_startup="true"), *closed).configure().serve()
    domain.deploy("shop", **consumer())
    domain.run("queue", "send", "In", input="a\n")
    domain.wait_for("queues", "In", paused=True, depth=1)
    domain.run("queue", "resume", "In")
    assert domain.latch.wait_held(1) == ["a"]
    for name in "Closed", "Full":
        assert f"reeve queue resume {name}" in domain.run("queue", "send", name, input="a\n", code=1)
        assert "paused since the server started" in domain.row("queues", name)["refusal"]
        assert "paused since the server started" in domain.run("why", name)
        domain.run("queue", "resume", name)
        domain.run("queue", "send", name, input="a\n")


def test_the_distribution_mode_says_how_many_copies_a_bean_gets(cluster):
    cluster.add_nodes(1)[0].start()
    cluster.latch.open()
    members = [cluster.join(name) for name in "ab"]
    beans = {
        "unset": ({}, 1),
        "application": ({"topicMessagesDistributionMode": "One-Copy-Per-Application"}, 1),
        "server": ({"topicMessagesDistributionMode": "One-Copy-Per-Server", "subscriptionDurability": "Durable"}, 2),
        "compatible": ({"topicMessagesDistributionMode": "Compatibility"}, 2),
        "durable": ({"topicMessagesDistributionMode": "Compatibility", "subscriptionDurability": "Durable"}, 1),
    }
    for name, (properties, _) in beans.items():
        config = [
            tag(
                "activation-config-property",
                activation_config_property_name=key,
                activation_config_property_value=value,
            )
            for key, value in properties.items()
        ]
        declared = tag("message-driven", tag("activation-config", *config), ejb_name="Consumer")
        for member in members:
            member.deploy(name, **consumer(destination="News") | {"beans": declared})

    def subscribers():
        return sorted(each["name"].split("/")[0] for each in members[0].row("queues", "News")["subscriptions"])

    expected = sorted(name for name, (_, copies) in beans.items() for _ in range(copies))
    until(lambda: subscribers() == expected)
    members[0].run("queue", "send", "News", input="flush\n")
    until(lambda: sum(member.row("queues", "News")["acknowledged"] for member in members) == len(expected))
    for member in members:
        handled = {each["name"]: each["handled"] for each in member.row("queues", "News")["consumers"]}
        assert handled["server/Consumer"] == handled["compatible/Consumer"] == 1
