"""`reeve why` names whatever refuses or delays a request, and says that nothing does only when that is true."""

import pytest
from harness.client import statuses
from harness.waiting import PATIENCE, until
from harness.xml import consumer, limited, manager, policy, queue, server, tag, tuning

CLEAR = "Nothing holds it back"
BOTH = ("probe", "components")


def limits(domain, target):
    return [answer["limit"] for answer in domain.api("/why", target=target)["answers"]]


def wait_for_limit(domain, target, limit):
    """Returns what `reeve why` prints once it names the limit."""
    until(lambda: limit in limits(domain, target))
    text = domain.run("why", target)
    assert CLEAR not in text
    return text


def service(*content, **children):
    return {
        "weblogic_beans": tag("weblogic-enterprise-bean", *content, ejb_name="Service", **children),
        "libraries": BOTH,
    }


@pytest.mark.usefixtures("either_process")
def test_a_data_source_holds_back_its_users_and_nobody_else(domain):
    domain.with_data_source("Db", "jdbc:sqlite:test.db", max_capacity=1).configure().serve()
    for name in "holder", "waiter", "other":
        domain.deploy(name)
    clients = [domain.send("/holder/sql?source=Db&label=lease")]
    domain.latch.wait_held(1)
    clients.append(domain.send("/waiter/sql?source=Db"))
    domain.wait_for("data_sources", "Db", waiting=1)
    for target in "/waiter/sql", "waiter", "waiter/default":
        text = wait_for_limit(domain, target, "max-capacity")
        assert "1 of its callers wait for a connection" in text and "Held: 1 by holder." in text
    assert limits(domain, "/waiter/sql") == ["max-capacity", "none"]
    assert limits(domain, "/other/wm") == ["none"] and CLEAR in domain.run("why", "/other/wm")
    assert "1 by holder" in wait_for_limit(domain, "data-source/Db", "data-source/Db")
    domain.latch.open()
    assert statuses(clients) == {200: 2}
    until(lambda: limits(domain, "/waiter/sql") == ["none"])


@pytest.mark.usefixtures("either_process")
def test_callers_wait_for_a_bean_instance(domain):
    pool = tag("stateless-session-descriptor", tag("pool", max_beans_in_free_pool=1))
    domain.serve().deploy("shop", **service(pool))
    assert CLEAR in domain.run("why", "shop/Service")
    clients = domain.send_many(3, "/shop/bean?name=Service&method=hold")
    for target in "/shop/bean", "shop/Service":
        until(lambda: "2 wait for an instance of bean Service" in domain.run("why", target))
        assert "max-beans-in-free-pool" in wait_for_limit(domain, target, "bean-instances")
    assert domain.run("threads").count("an instance of bean Service") == 2
    domain.latch.open()
    assert statuses(clients) == {200: 3}


def test_a_request_waits_for_the_work_manager_of_another_applications_bean(domain):
    domain.configure(tuning(limited("beans", 1))).serve().deploy("shop", **service(dispatch_policy="beans"))
    domain.deploy("blog")
    clients = domain.send_many(2, "/blog/bean?name=shop/Service&method=hold")
    text = wait_for_limit(domain, "/blog/bean", "max-threads")
    assert "the running work of blog waits for work of shop, under work manager beans" in text
    assert limits(domain, "shop/Service") == ["max-threads"]
    domain.latch.open()
    assert statuses(clients) == {200: 2}


def test_stuck_threads(domain):
    domain.expected_errors.append("is stuck")
    domain.configure(server(stuck_thread_max_time=1, stuck_thread_timer_interval=1)).serve().deploy("shop")
    client = domain.send("/shop/hold")
    assert "1 of 1 are stuck" in wait_for_limit(domain, "/shop/wm", "stuck-threads")
    domain.latch.open()
    assert client.reply().status == 200
    until(lambda: limits(domain, "/shop/wm") == ["none"])


def test_a_start_that_has_not_ended(domain):
    deploying = domain.serve().spawn("deploy", domain.application("shop", hooks="hold"))
    domain.latch.wait_held(1)
    for target in "/shop/wm", "shop":
        assert "its start has not ended" in wait_for_limit(domain, target, "starting")
    domain.latch.open()
    deploying.communicate(timeout=PATIENCE)
    assert limits(domain, "/shop/wm") == ["none"]


def test_messages_that_all_wait_for_redelivery(domain):
    domain.expected_errors.append("poison")
    domain.with_queues(queue("In", tag("delivery-params-overrides", redelivery_delay=600_000))).configure().serve()
    domain.deploy("shop", **consumer())
    assert CLEAR in domain.run("why", "In")
    domain.run("queue", "send", "In", input="poison\npoison\n")
    domain.wait_for("queues", "In", delayed=2)
    assert "2 of its 2 messages failed" in wait_for_limit(domain, "In", "redelivery-delay")


def test_an_instance_that_a_reload_left_unused_comes_last_and_then_goes(domain):
    domain.serve().deploy("shop", policy("w"))
    client = domain.send("/shop/hold")
    domain.latch.wait_held(1)
    domain.configure(tuning(limited("w", 5))).run("reload")
    answers = domain.api("/why", target="shop")["answers"]
    assert [answer["name"] for answer in answers] == ["w", "default"] and "remaining work" in answers[1]["subject"]
    domain.latch.open()
    assert client.reply().status == 200
    until(lambda: [answer["name"] for answer in domain.api("/why", target="shop")["answers"]] == ["w"])


def test_a_request_waits_for_its_own_work_items(domain):
    domain.serve().deploy("shop", manager("items", maximum=1))
    client = domain.send("/shop/fan-out?on=items&count=2&label=item")
    assert "waits for work of shop, under work manager items" in wait_for_limit(domain, "/shop/wm", "max-threads")
    domain.latch.open()
    assert client.reply().status == 200
