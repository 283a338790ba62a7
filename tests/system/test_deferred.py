"""Replies that are finished after their handlers have returned."""

import pytest
from harness.client import statuses
from harness.waiting import until
from harness.xml import manager, tag

pytestmark = pytest.mark.usefixtures("either_protocol")

API = manager("api", maximum=4, capacity=8)


def deploy(domain, weblogic=API, **settings):
    domain.serve().deploy("shop", weblogic, libraries=("live",), **settings)


def deferred(domain, query="", count=1):
    client = domain.send("/shop/later" + query)
    until(lambda: domain.get("/shop/kept/count") == str(count))
    return client


@pytest.mark.usefixtures("either_process")
def test_a_deferred_reply_holds_no_thread_and_ends_in_one_way(domain):
    domain.expected_errors.append("its deferred reply: header 'X-Late' holds a line break")
    deploy(domain)
    client = deferred(domain)
    domain.wait_for("work_managers", "api", executing=0, deferred=1)
    domain.get("/shop/kept/end?header=late")
    reply = client.reply()
    assert (reply.status, reply.text, reply.headers["X-Early"], reply.headers["X-Late"]) == (201, "late", "yes", "late")
    assert domain.get("/shop/at-once") == "at once"

    for order in ("drop", "end?header=a%0Ab"):
        client = deferred(domain)
        domain.get("/shop/kept/" + order)
        assert client.reply().status == 500
    for path, status in [("/later?ms=1", 504), ("/defer-and-throw", 409)]:
        assert domain.request("/shop" + path).status == status
        until(lambda: domain.get("/shop/kept/count") == "1")
        assert domain.get("/shop/kept/cancelled") == "yes"
        domain.get("/shop/kept/end")
    assert domain.row("work_managers", "api")["deferred"] == 0


def test_the_descriptor_sets_the_timeout(domain):
    deploy(domain, API + tag("async-descriptor", timeout_secs=1))
    assert domain.request("/shop/later").status == 504


@pytest.mark.usefixtures("either_process")
def test_it_sees_that_its_client_has_gone_and_keeps_its_place_until_it_ends(domain):
    deploy(domain)
    client = deferred(domain)
    assert domain.get("/shop/kept/cancelled") == "no"
    client.close()
    until(lambda: domain.get("/shop/kept/cancelled") == "yes")
    domain.wait_for("work_managers", "api", deferred=1)
    domain.get("/shop/kept/drop")
    domain.wait_for("work_managers", "api", deferred=0)
    assert "dropped" not in domain.log()


@pytest.mark.usefixtures("either_process")
def test_a_capacity_of_8_lets_8_of_50_reach_the_back_end(domain):
    deploy(domain)
    clients = domain.send_many(50, "/shop/by-work")
    domain.latch.wait_held(8)
    until(lambda: sum(client.has_reply() for client in clients) == 42)
    assert "deferred" in domain.run("why", "/shop/by-work")
    domain.latch.open()
    assert statuses(clients) == {200: 8, 503: 42} and domain.latch.most_held == 8


def test_it_is_a_502_when_its_process_dies(domain):
    domain.isolate = True
    domain.expected_errors.append("crashed with SIGABRT")
    deploy(domain)
    client = deferred(domain)
    domain.request("/shop/die")
    assert client.reply().status == 502


@pytest.mark.usefixtures("either_process")
@pytest.mark.parametrize("by", ["work", "timer"])
def test_a_redeploy_waits_for_it(domain, by):
    deploy(domain, version=1)
    client = domain.send(f"/shop/by-{by}")
    domain.latch.wait_held(1)
    redeploying = domain.spawn("redeploy", domain.application("shop", API, libraries=("live",), version=2))
    domain.wait_for_log("version 2 is running")
    domain.latch.open()
    assert client.reply().text == f"by {by} 1" and redeploying.wait() == 0


@pytest.mark.usefixtures("either_process")
def test_it_keeps_no_version_loaded_after_the_deadline(domain):
    deploy(domain)
    client = deferred(domain)
    assert "stays loaded" not in domain.run("stop", "shop", "--timeout", "0.2")
    assert client.reply().status == 503
    until(lambda: not domain.status()["libraries"])
