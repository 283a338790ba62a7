"""Named thread pools as destinations for work, and the threads that factories make."""

import os

import pytest
from harness.client import statuses
from harness.waiting import until
from harness.xml import policy, pool, server, subsystem, tag, tuning

SIZES = {"core_threads": 2, "max_threads": 8, "queue_length": 10}


def fill(domain, *content):
    """Sends 18 held requests one by one, and sees the pool grow only when its queue is full."""
    domain.configure(*content).serve().deploy("shop", policy("batch"))
    clients = []
    for count in range(1, 19):
        clients.append(domain.send("/shop/hold"))
        threads = min(count, 2) + max(count - 12, 0)
        domain.wait_for("thread_pools", "batch", active_count=threads, queue_size=count - threads)
        assert domain.row("thread_pools", "batch")["current_thread_count"] == threads
        if count == 5:
            assert "only when its queue of 10 is full" in domain.run("why", "/shop/hold")
    return clients


def test_a_full_bounded_pool_rejects(domain):
    clients = fill(domain, subsystem("threads", pool("bounded-queue", "batch", **SIZES)))
    refused = domain.request("/shop/wm")
    assert refused.status == 503 and "pool is full" in refused.text
    assert domain.row("thread_pools", "batch")["rejected_count"] == 1
    assert "13" in domain.run("explain") and "8 by shop under batch" in domain.run("why", "batch")
    assert domain.run("threads").count("GET /shop/hold") == 8
    domain.latch.open()
    assert statuses(clients) == {200: 18}


@pytest.mark.parametrize("spill", [tuning(tag("work-manager", name="spill")), None])
def test_a_full_bounded_pool_hands_off(domain, spill):
    pools = [pool("bounded-queue", "batch", '<handoff-executor name="spill"/>', **SIZES)]
    pools += [] if spill else [pool("queueless", "spill", max_threads=1)]
    clients = fill(domain, subsystem("threads", *pools), spill or "")
    assert domain.get("/shop/wm") == "spill"
    assert domain.row("thread_pools", "batch")["handed_off_count"] == 1
    domain.latch.open()
    assert statuses(clients) == {200: 18}


def test_a_full_blocking_pool_holds_a_request_but_not_the_event_thread(domain):
    clients = fill(domain, subsystem("threads", pool("blocking-bounded-queue", "batch", **SIZES)))
    clients.append(domain.send("/shop/hold"))
    domain.wait_for("thread_pools", "batch", blocked_count=1, rejected_count=0)
    domain.deploy("blog")
    scheduler = domain.send("/blog/fan-out?on=batch&count=1")
    domain.wait_for("thread_pools", "batch", blocked_count=2)
    assert domain.row("work_managers", "default", "blog")["executing"] == 1 and domain.get("/blog/wm") == "default"
    domain.latch.open()
    assert statuses(clients) == {200: 19} and scheduler.reply().text == "default batch:-"


def test_stopping_an_application_removes_only_its_own_tasks(domain):
    domain.configure(subsystem("threads", pool("unbounded-queue", "batch", max_threads=1))).serve()
    domain.deploy("shop", policy("batch"))
    domain.deploy("blog", policy("batch"))
    blog = domain.send_many(2, "/blog/hold")
    domain.latch.wait_held(1)
    shop = domain.send_many(3, "/shop/hold")
    domain.wait_for("thread_pools", "batch", queue_size=4)
    domain.run("stop", "shop", "--force")
    assert statuses(shop) == {503: 3} and domain.row("thread_pools", "batch")["queue_size"] == 1
    domain.latch.open()
    assert statuses(blog) == {200: 2}


def test_the_kernel_shows_each_factorys_name_priority_and_cpus(domain):
    cpu = max(os.sched_getaffinity(0))
    factories = [
        f'<thread-factory name="{name}" group-name="{name}" thread-name-pattern="%G-%t" priority="{priority}" '
        f'cpu-affinity="{cpu}"/>'
        for name, priority in [("low", 1), ("pooled", 3), ("watcher", 4)]
    ]
    batch = pool("unbounded-queue", "batch", '<thread-factory name="low"/>', max_threads="${BATCH_THREADS:1}")
    own = server(tag("event-pool", size=2, thread_factory="watcher"), self_tuning_thread_factory="pooled")
    domain.environment["BATCH_THREADS"] = "3"
    domain.configure(subsystem("threads", *factories, batch), own).serve().deploy("shop", policy("batch"))
    assert domain.get("/shop/wm") == "batch" and domain.row("thread_pools", "batch")["max_threads"] == 3

    threads, base = domain.threads(), os.getpriority(os.PRIO_PROCESS, 0)
    for name, nice in ("low-1", 4), ("pooled-1", 2), ("watcher-1", 1), ("watcher-2", 1):
        assert os.getpriority(os.PRIO_PROCESS, threads[name]) == min(base + nice, 19)
        assert os.sched_getaffinity(threads[name]) == {cpu}


def test_housekeeping_can_be_pointed_at_a_pool(domain):
    chores = subsystem("threads", pool("unbounded-queue", "chores", max_threads=1))
    domain.configure(chores, server(housekeeping_dispatch_policy="chores")).serve()
    domain.deploy("shop", tag("session-descriptor", idle_timeout_secs=1))
    until(lambda: domain.row("thread_pools", "chores")["completed_task_count"] >= 1)
    copied = domain.row("thread_pools", "chores")["task_count"]
    domain.get("/shop/session?set=x")
    until(lambda: domain.row("applications", "shop")["caches"][0]["on_disk"] == 1)
    assert domain.row("thread_pools", "chores")["task_count"] > copied


def test_timers_and_status_go_on_while_every_worker_is_blocked(domain):
    ticks = subsystem("threads", pool("scheduled", "ticks", max_threads=1))
    domain.configure(ticks, server(ceiling=1)).serve().deploy("shop")
    domain.get("/shop/timer?on=ticks&ms=1&repeat=rate&label=tick")
    blocked = domain.send_many(3, "/shop/hold?label=request")
    domain.latch.wait_for("request")
    for _ in range(10):
        domain.latch.release("tick")
        assert domain.status()["pool"]["idle"] == 0
    assert {event.work_manager for event in domain.latch.events if event.label == "tick"} == {"ticks"}
    assert domain.status()["event_threads"][0]["longest_lag_ms"] > 0
    domain.latch.open()
    assert statuses(blocked) == {200: 3}


def test_a_thread_of_a_named_pool_can_be_stuck(domain):
    domain.expected_errors.append("is stuck.*work manager 'batch'")
    watchful = server(stuck_thread_max_time=1, stuck_thread_timer_interval=1)
    domain.configure(subsystem("threads", pool("queueless", "batch", max_threads=1)), watchful).serve()
    domain.deploy("shop", policy("batch"))
    client = domain.send("/shop/hold")
    domain.wait_for("work_managers", "batch", stuck=1)
    domain.latch.open()
    assert client.reply().status == 200
