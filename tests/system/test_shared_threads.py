"""Applications share the pools' threads and queues by account, so one that hangs or floods leaves room for others."""

import pytest
from harness.client import statuses
from harness.waiting import until
from harness.xml import limited, policy, pool, server, subsystem, tuning


def limits_of(domain, path):
    return [answer["limit"] for answer in domain.json("why", path)["answers"]]


def hang(domain, name, count):
    """Sends requests that never end, and waits until the application has all the threads that it can get."""
    clients = domain.send_many(count, f"/{name}/hold")

    def is_held_back():
        row = domain.row("work_managers", "default", name)
        return row["executing"] + row["pending"] == count and "reserve" in limits_of(domain, f"/{name}/hold")

    until(is_held_back)
    return clients


def test_twelve_applications_hang_one_after_another(domain):
    domain.serve().deploy("good")
    clients = []
    for number in range(12):
        domain.deploy(f"bad{number}")
        clients += hang(domain, f"bad{number}", 365 if number == 0 else 25)
    assert [domain.get("/good/wm") for _ in range(20)] == ["default"] * 20
    domain.deploy("late")
    assert domain.get("/late/fan-out?on=default&count=3").count("default") == 4
    assert "360 by bad0" in domain.run("why", "/bad11/hold")
    assert domain.status()["pool"]["busy"] <= 400
    domain.latch.open()
    assert statuses(clients) == {200: len(clients)}


def replace_hung_version(domain, *arguments):
    """The old version has no time to drain, and stays loaded because of its threads."""
    domain.run("redeploy", domain.application("shop", *arguments, version="mended"), "--timeout", "0")
    assert domain.get("/shop/version") == "mended"


def test_a_mended_version_gets_all_the_threads_that_the_hung_one_had(domain):
    domain.configure(server(ceiling=40)).serve().deploy("shop")
    hung = hang(domain, "shop", 40)
    replace_hung_version(domain)
    clients = domain.send_many(36, "/shop/hold")
    domain.latch.wait_held(72)
    domain.latch.open()
    assert statuses(clients) == {200: 36} and statuses(hung) == {200: 36, 503: 4}


@pytest.mark.parametrize(
    "limit",
    [tuning(limited("two", 2)), subsystem("threads", pool("queueless", "two", max_threads=2))],
    ids=["maximum", "pool"],
)
def test_a_hung_version_leaves_a_declared_limit_to_its_successor(domain, limit):
    domain.configure(limit).serve().deploy("shop", policy("two"))
    hung = domain.send_many(2, "/shop/hold")
    domain.latch.wait_held(2)
    replace_hung_version(domain, policy("two"))
    domain.latch.open()
    assert statuses(hung) == {200: 2}


def test_seventy_thousand_due_timers_get_only_their_own_application_refused(domain):
    domain.configure(tuning(limited("one", 1))).serve().deploy("good")
    domain.deploy("bad")
    assert domain.get("/bad/timer?on=one&label=bad&ms=0&count=70000") == "scheduled"
    until(lambda: "shared-capacity" in limits_of(domain, "/bad/wm"))
    assert domain.request("/bad/wm").status == 503
    assert [domain.get("/good/wm") for _ in range(20)] == ["default"] * 20
    domain.get("/good/timer?on=default&label=good&ms=1")
    domain.latch.release("good")
    domain.run("stop", "bad", "--force")
    domain.latch.open()


def test_a_shared_named_pool_keeps_a_thread_for_each_application(domain):
    batch = pool("bounded-queue", "batch", max_threads=10, queue_length=20)
    domain.configure(subsystem("threads", batch)).serve().deploy("bad", policy("batch"))
    domain.deploy("good", policy("batch"))
    clients = domain.send_many(12, "/bad/hold")
    domain.wait_for("thread_pools", "batch", active_count=9, queue_size=3)
    assert "reserve" in limits_of(domain, "/bad/hold")
    assert domain.get("/good/wm") == "batch"
    domain.latch.open()
    assert statuses(clients) == {200: 12}
