"""The pool under applications that hang, flood or call themselves, and what the operator can still ask."""

import os
import socket

from harness.client import statuses
from harness.waiting import until
from harness.xml import limited, manager, policy, server, servlet, tag, tuning


def test_a_hung_application_cannot_take_the_last_threads(domain):
    domain.configure(server(ceiling=64)).serve().deploy("hung")
    domain.deploy("well")
    clients = domain.send_many(200, "/hung/hold")
    until(lambda: domain.json("why", "/hung/hold")["answers"][0]["limit"] == "reserve")
    assert 50 < domain.row("work_managers", "default", "hung")["executing"] < 64
    assert [domain.get("/well/wm") for _ in range(20)] == ["default"] * 20
    domain.latch.open()
    assert statuses(clients) == {200: 200}


def test_a_slow_route_does_not_stall_a_quick_one_on_its_work_manager(domain):
    domain.serve().deploy("shop")
    clients = domain.send_many(64, "/shop/hold")
    domain.latch.wait_held(64)
    assert [domain.get("/shop/wm") for _ in range(20)] == ["default"] * 20
    domain.latch.open()
    assert statuses(clients) == {200: 64}


def test_the_pool_meets_a_burst_and_shrinks_afterwards(domain):
    domain.configure(server(idle_thread_timeout_secs=1, self_tuning_thread_pool_size_min=3)).serve().deploy("shop")
    clients = domain.send_many(300, "/shop/hold")
    domain.latch.wait_held(300)
    assert "grew: work could start" in domain.run("status")
    domain.latch.open()
    assert statuses(clients) == {200: 300}
    until(lambda: domain.status()["pool"]["threads"] == 3)
    assert domain.status()["pool"]["decisions"][-1]["reason"].startswith("shrank")


def test_the_pool_does_not_grow_for_work_that_computes(domain):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    domain.serve(prefix=["taskset", "-c", ",".join(map(str, cpus))]).deploy("shop")
    assert domain.status()["pool"]["cpus"] <= len(cpus)
    for _ in range(30):
        domain.get("/shop/burn?ms=5")
    assert statuses(domain.send_many(100, "/shop/burn?ms=5")) == {200: 100}
    pool = domain.status()["pool"]
    assert pool["threads"] <= 8 and any("the CPUs are busy" in each["reason"] for each in pool["decisions"])


def deploy_callers(domain, inner):
    """100 requests fill a pool of 16, and each then calls the same application over loopback."""
    web = servlet("outer", "/outer/*") + servlet("inner", "/inner/*", wl_dispatch_policy="inner")
    domain.configure(server(ceiling=16)).serve().deploy("shop", inner, web)
    clients = domain.send_many(100, f"/shop/outer/loopback?label=outer&port={domain.port}&path=/shop/inner/wm")
    until(lambda: domain.json("why", "/shop/outer")["answers"][0]["limit"] == "reserve")
    domain.latch.open()
    return clients


def test_a_minimum_lets_the_callee_run_when_its_callers_hold_the_pool(domain):
    assert {client.reply().text for client in deploy_callers(domain, manager("inner", minimum=1))} == {"inner"}


def test_without_the_minimum_the_callee_stalls_and_why_says_so(domain):
    clients = deploy_callers(domain, manager("inner"))
    until(lambda: domain.row("work_managers", "inner")["pending"] == domain.status()["pool"]["busy"])
    answer = domain.run("why", "/shop/inner/wm")
    assert "Work waits" in answer and "by shop under default" in answer and "min-threads-constraint" in answer
    domain.run("stop", "shop", "--force")
    assert set(statuses(clients)) == {200, 503}


def test_why_names_the_limit_its_place_its_holders_and_the_remedy(domain):
    domain.configure(tuning("\n", limited("reports", 2, "Db"))).serve()
    domain.deploy("shop", policy("reports"))
    domain.deploy("blog", policy("reports"))
    assert "Nothing holds it back" in domain.run("why", "/shop/report")
    clients = domain.send_many(2, "/blog/hold")
    domain.latch.wait_held(2)

    answer = domain.run("why", f"http://localhost:{domain.port}/shop/report?month=1")
    assert "work manager reports of the domain (config/config.xml:3)" in answer and len(answer.splitlines()) == 4
    assert "Db has 2 of 2" in answer and "2 by blog under reports" in answer
    assert "reeve config set max-threads-constraint Db count=N" in answer
    assert [each["limit"] for each in domain.json("why", "reports")["answers"]] == ["max-threads"] * 2
    assert "did you mean reports" in domain.run("why", "reprots", code=1)
    domain.latch.open()
    assert statuses(clients) == {200: 2}
    domain.run("stop", "shop")
    assert "reeve start shop" in domain.run("why", "/shop/report")


def test_a_sick_server_still_answers_its_operator(domain):
    overload = tag("overload-protection", shared_capacity_for_work_managers=12)
    domain.configure(server(overload, ceiling=4), tuning(limited("w", 1))).serve()
    for name in "abcd":
        domain.deploy(name, policy("w") if name == "a" else "")
    clients = [client for name in "abcd" for client in domain.send_many(3, f"/{name}/hold")]
    until(lambda: domain.status()["pool"].items() >= {"busy": 4, "queued": 8}.items())
    assert "shared capacity" in domain.request("/a/wm").text

    assert "4 busy" in domain.run("status")
    assert domain.run("threads", "--stacks").count("hold_at_latch") == 4
    assert "shared capacity is full" in domain.run("why", "/a/wm")
    domain.run("config", "set", "max-threads-constraint", "w-max", "count=3")
    domain.configure(server(overload, ceiling=40), tuning(limited("w", 3))).run("reload")
    domain.latch.wait_held(12)
    domain.latch.open()
    assert statuses(clients) == {200: 12}


def test_shared_capacity_refuses_the_lowest_share_first(domain):
    overload = tag("overload-protection", shared_capacity_for_work_managers=4)
    domain.configure(server(overload, tag("web-server", overload_response_code=429))).serve()
    domain.deploy("low", policy("w") + manager("w", share=10, maximum=1))
    domain.deploy("high", policy("w") + manager("w", share=90))
    clients = domain.send_many(4, "/low/hold")
    domain.wait_for("work_managers", "w", "low", executing=1, pending=3)
    assert [domain.request(f"/{name}/wm").status for name in ["low", "high"]] == [429, 200]
    domain.latch.open()
    assert statuses(clients) == {200: 4}


def test_queue_size_bounds_what_waits_behind_a_maximum(domain):
    maximum = tag("max-threads-constraint", name="One", count=1, queue_size=2)
    domain.serve().deploy("shop", policy("w") + manager("w", maximum))
    clients = [domain.send("/shop/hold")]
    domain.latch.wait_held(1)
    clients += domain.send_many(2, "/shop/hold")
    domain.wait_for("work_managers", "w", pending=2)
    assert "queue behind the maximum" in domain.request("/shop/wm").text
    domain.latch.open()
    assert statuses(clients) == {200: 3}


def test_work_that_has_waited_too_long_is_refused_and_counted(domain):
    domain.serve().deploy("shop", policy("w") + manager("w", maximum=1, max_queue_wait_millis=300))
    running = domain.send("/shop/hold")
    domain.latch.wait_held(1)
    late = domain.request("/shop/hold?label=late")
    assert late.status == 503 and "waited longer" in late.text
    domain.latch.open()
    assert running.reply().status == 200
    assert domain.row("work_managers", "w")["expired"] == 1 and not domain.latch.labels("late")


def test_work_whose_client_has_gone_never_starts(domain):
    domain.serve().deploy("shop", policy("w") + manager("w", maximum=1))
    prompt = domain.send("/shop/wm")
    prompt.connection.sock.shutdown(socket.SHUT_WR)
    assert prompt.reply().text == "w"

    running = domain.send("/shop/hold?label=stall")
    domain.latch.wait_held(1)
    reset, closed = domain.send_many(2, "/shop/hold?label=gone")
    half_closed = domain.send("/shop/hold?label=listening", headers={"Connection": "close"})
    domain.wait_for("work_managers", "w", pending=3)
    reset.reset()
    closed.close()
    half_closed.connection.sock.shutdown(socket.SHUT_WR)
    domain.wait_for("work_managers", "w", pending=1, abandoned=2)
    domain.latch.open()
    assert statuses([running, half_closed]) == {200: 2}
    assert domain.latch.labels() == ["stall", "listening"]


def test_status_shows_a_goal_against_the_actual(domain):
    goal = tag("response-time-request-class", name="Quick", goal_ms=250)
    domain.serve().deploy("shop", policy("w") + manager("w", goal))
    domain.get("/shop/burn?ms=3")
    row = domain.row("request_classes", "Quick")
    assert row["goal_ms"] == 250 and row["completed"] == 1 and row["mean_response_ms"] > 0
    assert "250 ms" in domain.run("status")
