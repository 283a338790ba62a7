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
