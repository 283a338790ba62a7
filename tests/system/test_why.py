"""`reeve why` names whatever refuses or delays a request, and says that nothing does only when that is true."""

import re
import signal

import pytest
from harness.admin import MONITOR, AdminPort, add_user, administration, samples
from harness.client import statuses
from harness.nats import Node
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


def test_status_the_metrics_and_why_agree_on_a_shared_resource(domain):
    domain.configure(server(administration(), tag("web-server", max_connections=40)))
    add_user(domain, MONITOR, "Monitors")
    domain.serve().deploy("bad")
    domain.deploy("good")
    assert limits(domain, "connections") == ["none"]
    clients = domain.send_many(36, "/bad/hold")
    domain.latch.wait_held(36)
    assert domain.request("/bad/wm").status == 503

    for target in "/bad/wm", "bad", "bad/default", "connections":
        text = wait_for_limit(domain, target, "connections")
        assert "Held: 36 by bad." in text and "raise max-connections" in text
    assert limits(domain, "/good/wm") == ["none"]
    assert re.search(r"^connections +36 +40 +bad version 1 +36 +0 +1$", domain.run("status"), re.MULTILINE)
    values = samples(AdminPort(domain).metrics())
    assert values['reeve_account_used{resource="connections",application="bad",version="1"}'] == 36
    assert values['reeve_account_exhausted{resource="connections",application="bad",version="1"}'] == 1
    domain.latch.open()
    assert statuses(clients) == {200: 36}


def test_passwords_that_wait_to_be_checked(domain):
    add_user(domain, "ann:secret")
    domain.serve().deploy("shop")
    guesses = []

    def guess_and_ask():
        guesses.extend(domain.send("/shop/wm", user=f"ann:guess{len(guesses)}") for _ in range(4))
        return "sign-ins" in limits(domain, "/shop/wm")

    until(guess_and_ask)
    assert "shared resource sign-ins" in domain.run("why", "sign-ins")
    statuses(guesses)
    until(lambda: limits(domain, "/shop/wm") == ["none"])


@pytest.mark.parametrize("reader", [consumer(), dict(listen="In", listen_on="default", libraries=BOTH)])
def test_a_restart_holds_back_the_applications_urls_and_its_queue(domain, reader):
    domain.expected_errors.append("SIGABRT")
    domain.with_queues(queue("In")).configure().serve()
    deploying = domain.spawn("deploy", domain.application("shop", hooks="hold", **reader), "--isolate")
    domain.latch.release("start")
    deploying.communicate(timeout=PATIENCE)
    assert domain.request("/shop/crash?how=abort").status == 502
    domain.latch.wait_for("start", 2)
    for target in "/shop/wm", "shop", "In":
        assert "SIGABRT" in wait_for_limit(domain, target, "restarting")
        assert "stopped" not in limits(domain, target)
    assert "Nothing consumes it" not in domain.run("why", "In")
    domain.latch.open()
    until(lambda: limits(domain, "/shop/wm") == limits(domain, "In") == ["none"])


def test_a_send_that_waits_for_the_broker(domain):
    node = Node(domain.folder, "nats").configure().start()
    try:
        domain.with_queues(queue("Orders", kind="uniform-distributed-queue"))
        domain.configure(tag("cluster", name="shops", nats_url=node.url), server(cluster="shops")).serve().deploy(
            "shop"
        )
        until(lambda: domain.get("/shop/send?to=Orders&body=first") == "sent")
        node.freeze()
        sender = domain.send("/shop/send?to=Orders&body=second")
        assert "1 waits for a message to Orders to be stored" in wait_for_limit(domain, "/shop/wm", "sending")
        node.process.send_signal(signal.SIGCONT)
        assert sender.reply().status == 200
        domain.shut_down()
    finally:
        node.kill()
