"""Work and timers that an application schedules."""

from collections import Counter

import pytest
from harness.client import statuses
from harness.waiting import until
from harness.xml import manager, policy, server, servlet, tag

pytestmark = pytest.mark.usefixtures("either_process")


def test_two_tasks_on_a_work_manager_of_one_run_in_turn(domain):
    reference = tag("resource-ref", res_ref_name="wm/single", res_type="commonj.work.WorkManager")
    domain.serve().deploy("shop", manager("wm/single", minimum=1, maximum=1), reference)
    client = domain.send("/shop/fan-out?on=java:comp/env/wm/single&count=2&label=task")
    domain.wait_for("work_managers", "wm/single", executing=1, pending=1)
    domain.latch.release("task0")
    domain.latch.release("task1")
    assert client.reply().text == "default wm/single:- wm/single:-"
    assert domain.latch.most_held == 1


def test_an_unknown_work_manager_is_the_default_with_one_warning(domain):
    domain.serve().deploy("shop")
    assert [domain.get("/shop/fan-out?on=reprots&count=1") for _ in range(2)] == ["default default:-"] * 2
    domain.wait_for_log("there is no work manager 'reprots'")
    assert domain.log().count("reprots") == 1


def test_an_exception_reaches_whoever_asks_and_listeners_hear_in_order(domain):
    domain.serve().deploy("shop")
    assert domain.get("/shop/failing-work") == "from the work"
    assert domain.latch.labels() == ["failing accepted", "failing started", "failing completed"]


def test_waiting_for_any_and_for_all_with_a_timeout_and_release(domain):
    domain.serve().deploy("shop")
    assert domain.get("/shop/timeouts") == "any=1 not-all all"


def test_work_past_the_capacity_is_rejected(domain):
    domain.serve().deploy("shop", manager("w", capacity=1))
    domain.get("/shop/work?on=w&label=first")
    assert domain.request("/shop/work?on=w&label=second").status == 503
    assert domain.latch.labels("second") == ["second accepted", "second rejected"]


def test_daemon_work_takes_no_thread_of_the_pool(domain):
    domain.serve().deploy("shop", manager("w", maximum=1))
    for _ in range(3):
        domain.get("/shop/work?on=w&daemon=1&label=daemon")
    domain.latch.wait_held(3)
    assert domain.status()["pool"]["busy"] == 0 and domain.row("work_managers", "daemon")["executing"] == 3


def test_a_handler_runs_the_work_that_its_own_slot_holds_back(domain):
    domain.serve().deploy("shop", policy("w") + manager("w", maximum=1))
    clients = domain.send_many(2, "/shop/fan-out?on=w&count=2&label=task")
    for _ in range(4):
        domain.latch.release()
    assert {client.reply().text for client in clients} == {"w w:- w:-"}
    assert domain.latch.most_held == 1


def test_a_cycle_across_constraints_fails_at_once_and_is_named(domain):
    web = servlet("a", "/a/*", wl_dispatch_policy="a") + servlet("b", "/b/*", wl_dispatch_policy="b")
    domain.serve().deploy("shop", manager("a", maximum=1) + manager("b", maximum=1), web)
    clients = [domain.send("/shop/a/cycle?on=b"), domain.send("/shop/b/cycle?on=a")]
    domain.latch.wait_held(2)
    domain.latch.open()
    failed, ran = sorted(client.reply().text for client in clients)
    assert ran == "ran" and failed.startswith("deadlock") and "a-max" in failed and "b-max" in failed


def test_1000_requests_that_each_wait_for_work_finish_at_a_ceiling_of_16(domain):
    domain.configure(server(ceiling=16)).serve().deploy("shop", manager("w"))
    assert statuses(domain.send_many(1000, "/shop/fan-out?on=w&count=2")) == {200: 1000}
    assert domain.row("work_managers", "w")["completed"] == 2000 and domain.status()["pool"]["threads"] <= 16


@pytest.mark.parametrize("options, queued_ends", [([], ["started", "completed"]), (["--force"], ["rejected"])])
def test_a_stop_ends_every_item_exactly_once(domain, options, queued_ends):
    domain.serve().deploy("shop", manager("w", maximum=1), hooks="tell", tick="5")
    domain.get("/shop/work?on=w&label=running&until=release")
    domain.latch.wait_for("running started")
    domain.get("/shop/work?on=w&label=queued&until=release")
    domain.get("/shop/work?daemon=1&label=daemon&until=release")
    domain.get("/shop/timer?ms=3600000&label=timer")
    domain.latch.wait_for("tock")

    domain.run("stop", "shop", *options)
    until(lambda: domain.latch.labels("stop"))
    ended = domain.latch.labels()
    assert ended[-1] == "stop "
    heard = Counter(label for label in ended if label.startswith(("running", "queued", "daemon", "timer")))
    expected = [f"{item} {event}" for item in ["running", "daemon"] for event in ["accepted", "started", "completed"]]
    expected += ["timer stopped", "queued accepted", *(f"queued {event}" for event in queued_ends)]
    assert heard == Counter(expected)
    until(lambda: not domain.status()["libraries"])
    assert domain.latch.labels() == ended


@pytest.mark.parametrize("repeat", ["rate", "delay"])
def test_a_timer_runs_under_its_work_manager_and_never_overlaps_itself(domain, repeat):
    domain.serve().deploy("shop", manager("w"))
    domain.get(f"/shop/timer?on=w&ms=1&repeat={repeat}&label=tick")
    for _ in range(5):
        domain.latch.release("tick")
    domain.latch.wait_held(1)
    assert domain.get("/shop/timers?do=cancel") == "cancelled"
    domain.latch.release("tick")
    domain.latch.wait_for("tick cancelled")
    domain.wait_for("applications", "shop", timers=0)
    assert domain.latch.most_held == 1 and {event.work_manager for event in domain.latch.events} == {"w"}
    assert domain.latch.labels() == ["tick"] * 6 + ["tick cancelled"]


def test_a_timer_manager_is_suspended_resumed_and_stopped(domain):
    domain.serve().deploy("shop")
    domain.get("/shop/timer?ms=1&label=first")
    domain.latch.wait_held(1)
    assert domain.get("/shop/timers?do=suspend") == "suspending"
    domain.latch.open()
    until(lambda: domain.get("/shop/timers") == "suspended")
    domain.get("/shop/timer?ms=0&label=deferred")
    domain.get("/shop/timer?ms=3600000&label=late")
    assert domain.latch.labels() == ["first"] and domain.row("applications", "shop")["timers"] == 2

    assert domain.get("/shop/timers?do=resume") == "running"
    domain.latch.wait_for("deferred")
    domain.get("/shop/timers?do=stop")
    until(lambda: domain.get("/shop/timers") == "stopped")
    assert domain.latch.labels() == ["first", "deferred", "late stopped"]


def test_100000_pending_timers_cost_no_threads(domain):
    domain.serve().deploy("shop")
    domain.get("/shop/wm")
    before = len(domain.threads())
    count = (
        1_000 if domain.isolate else 100_000
    )  # the timers are the server's either way, and each call is a round trip
    domain.get(f"/shop/timer?ms=3600000&count={count}")
    assert domain.row("applications", "shop")["timers"] == count
    assert len(domain.threads()) <= before + 2 and domain.status()["pool"]["busy"] == 0
