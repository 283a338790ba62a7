"""An application in a process of its own. The SDK's tests run in this mode too; these are about its faults."""

import os
import signal

import pytest
from harness.client import Load, statuses
from harness.domain import SANITIZED, children_of, is_alive
from harness.waiting import until
from harness.xml import consumer, limited, manager, policy, queue, server, tag, tuning

ISOLATED = tag("isolation")


@pytest.fixture(autouse=True)
def crashes_are_expected(domain):
    domain.expected_errors.append("the process of version")


def process_of(domain):
    return domain.row("applications", "shop")["pid"]


@pytest.mark.parametrize(
    "how, said", [("null", "crashed with SIGSEGV"), ("abort", "crashed with SIGABRT"), ("exit", "called exit()")]
)
def test_a_crash_fails_only_its_own_running_requests(domain, how, said):
    domain.serve().deploy("shop", ISOLATED)
    domain.deploy("blog")
    running, beside = domain.send("/shop/hold"), domain.send("/blog/hold")
    domain.latch.wait_held(2)
    assert domain.request(f"/shop/crash?how={how}").status == running.reply().status == 502
    assert domain.get("/shop/wm") == "default"
    domain.latch.open()
    assert beside.reply().status == 200 and domain.status()["server"]["pid"] == domain.pid
    domain.wait_for_log(f"{said} in 'GET /shop/crash' of 'Probe'")
    assert "at crash(" in domain.log() and domain.row("applications", "shop")["crashes"] == 1


def test_queued_requests_wait_for_the_new_process_and_hold_no_slot_meanwhile(domain):
    domain.configure(tuning(limited("shared", 1))).serve().deploy("blog", policy("shared"))
    deploy = domain.spawn("deploy", domain.application("shop", ISOLATED + policy("shared"), hooks="hold"))
    domain.latch.release("start")
    assert deploy.wait() == 0
    running = domain.send("/shop/hold?label=doomed")
    domain.latch.wait_for("doomed")
    queued = domain.send_many(3, "/shop/wm")
    domain.wait_for("work_managers", "shared", "shop", pending=3)
    domain.latch.release("doomed", "abort")
    assert running.reply().status == 502

    domain.latch.wait_for("start", 2)
    queued.append(domain.send("/shop/wm"))
    domain.wait_for("applications", "shop", state="restarting", waiting_for_restart=4)
    assert domain.get("/blog/wm") == "shared" and "SIGABRT" in domain.run("why", "/shop/wm")
    domain.latch.open()
    assert statuses(queued) == {200: 4}


def test_a_crash_returns_leases_and_messages_and_keeps_sessions(domain):
    domain.with_queues(queue("In")).with_data_source("Db", "jdbc:sqlite:data/test.db", max_capacity=1).configure()
    domain.serve().deploy("shop", ISOLATED + manager("w", maximum=1), **consumer("w"))
    cookie = {"Cookie": domain.request("/shop/session?set=kept").headers["Set-Cookie"].split(";")[0]}
    counter = domain.get("/shop/bean?name=Counter&method=create")
    leasing = domain.send("/shop/sql?source=Db&label=lease")
    domain.run("queue", "send", "In", input="first\nsecond\n")
    assert sorted(domain.latch.wait_held(2)) == ["first", "lease"]

    os.kill(process_of(domain), signal.SIGKILL)
    assert leasing.reply().status == 502
    domain.latch.open()
    assert domain.get("/shop/sql?source=Db") == "1;" and domain.get("/shop/session", headers=cookie) == "kept"
    domain.wait_for("queues", "In", acknowledged=2, redelivered=1)
    assert [label for label in domain.latch.labels() if label != "lease"] == ["first", "first", "second"]
    until(lambda: "lost its state" in domain.get(f"/shop/bean?name=Counter&method=add&id={counter}"))


def test_a_bean_that_a_crash_took_is_not_found_even_while_the_crashed_version_lingers(domain):
    domain.serve().deploy("shop", ISOLATED, libraries=("probe", "components"))
    domain.deploy("blog", libraries=("probe", "components"))
    counter = domain.get("/shop/bean?name=Counter&method=create")
    lingering = domain.send("/shop/bean?name=blog/Service&method=hold")
    domain.latch.wait_held(1)
    os.kill(process_of(domain), signal.SIGKILL)
    domain.wait_for("applications", "shop", state="running", crashes=1)
    assert "lost its state" in domain.get(f"/shop/bean?name=Counter&method=add&id={counter}")
    domain.latch.open()
    assert lingering.reply().status == 502


def test_a_restart_that_fails_turns_the_waiting_away_and_backs_off(domain):
    domain.expected_errors.append("cannot be restarted")
    deploy = domain.serve().spawn("deploy", domain.application("shop", ISOLATED, hooks="hold"))
    domain.latch.release("start")
    assert deploy.wait() == 0
    assert domain.request("/shop/crash?how=abort").status == 502
    waiting = domain.send("/shop/wm")
    domain.wait_for("applications", "shop", waiting_for_restart=1)
    domain.latch.release("start", "abort")
    assert waiting.reply().status == 503
    domain.latch.release("start", "throw")
    domain.latch.open()
    domain.wait_for("applications", "shop", state="running")
    until(lambda: domain.log().count("again in") == 2)
    first, second = (
        float(line.split("again in ")[1].split()[0]) for line in domain.log().splitlines() if "again in" in line
    )
    assert second > first


def test_a_crash_while_deploying_is_the_commands_error(domain):
    output = domain.serve().run("deploy", domain.application("shop", hooks="null"), "--isolate", code=1)
    assert "its process crashed with SIGSEGV in 'a start hook'" in output
    until(lambda: not children_of(domain.pid))
    assert domain.json("list")["applications"] == []


@pytest.mark.parametrize("words", [["stop", "shop", "--force"], ["undeploy", "shop", "--timeout", 0]])
def test_a_stuck_thread_really_ends(domain, words):
    domain.serve().deploy("shop", ISOLATED)
    stuck = domain.send("/shop/hold")
    domain.latch.wait_held(1)
    process = process_of(domain)
    assert "stays loaded" not in domain.run(*words)
    assert stuck.reply().status == 502 and not is_alive(process) and domain.status()["pool"]["busy"] == 0


def test_a_stuck_trigger_replaces_the_process(domain):
    domain.expected_errors.append("is stuck")
    domain.configure(server(stuck_thread_max_time=1, stuck_thread_timer_interval=1)).serve()
    domain.deploy(
        "shop", ISOLATED + policy("w") + manager("w", tag("work-manager-shutdown-trigger", stuck_thread_count=1))
    )
    assert domain.request("/shop/hold").status == 502
    assert domain.get("/shop/wm") == "w"
    domain.wait_for_log("its stuck threads tripped a trigger")


@pytest.mark.skipif(SANITIZED, reason="a sanitizer's shadow memory is past any limit")
def test_the_memory_limit_bounds_allocations_but_not_threads(domain):
    domain.expected_errors.append("bad_alloc")
    domain.serve().deploy("shop", tag("isolation", memory_limit="64m"))
    clients = domain.send_many(40, "/shop/hold")
    domain.latch.wait_held(40)
    domain.latch.open()
    assert statuses(clients) == {200: 40}
    assert [domain.request(f"/shop/allocate?mib={size}").status for size in [20, 200, 20]] == [200, 500, 200]


def test_isolation_stays_with_an_application_until_it_is_undone(domain):
    source = domain.serve().application("shop")
    domain.run("deploy", source, "--isolate")
    first = process_of(domain)
    domain.run("redeploy", source)
    assert process_of(domain) not in (None, first) and not is_alive(first) and not domain.mapped_libraries()
    domain.shut_down()
    assert "running, isolated" in domain.serve().run("list")
    domain.run("redeploy", source, "--no-isolate")
    assert process_of(domain) is None and not children_of(domain.pid)


def test_the_server_survives_whatever_is_written_to_the_channel(domain):
    domain.serve().deploy("shop", ISOLATED)
    for seed in range(6):
        assert int(domain.get(f"/shop/nonsense?seed={seed}")) > 2000
        assert domain.request(f"/shop/scribble?seed={seed}&from={3 + seed % 2}").status == 502
    domain.wait_for_log("it wrote nonsense to its channel")
    assert domain.get("/shop/wm") == "default" and domain.status()["server"]["pid"] == domain.pid


def test_100_crashes_under_load_cost_the_neighbour_nothing_and_leak_nothing(domain):
    domain.configure(server(idle_thread_timeout_secs=1), tuning(limited("shared", 3))).serve()
    domain.deploy("blog", policy("shared"))
    descriptors = domain.descriptors()
    domain.deploy("shop", ISOLATED + policy("shared"))
    with Load(domain.port, "/blog/wm") as beside, Load(domain.port, "/shop/wm") as own:
        for _ in range(100):
            assert domain.get("/shop/wm") == "shared"
            assert domain.request("/shop/crash?how=null").status == 502
    assert not beside.failures and {reply.status for reply in own.failures} <= {502}
    domain.wait_for("applications", "shop", state="running", crashes=100)
    until(lambda: children_of(domain.pid) == [process_of(domain)])
    assert domain.row("constraints", "shared-max")["in_use"] == 0
    domain.run("undeploy", "shop")
    until(
        lambda: domain.descriptors() <= descriptors
        and not children_of(domain.pid)
        and "isolation" not in domain.threads()
    )


def test_a_restart_that_hangs_gives_way_to_a_stop(domain):
    domain.expected_errors.append("cannot be restarted")
    deploy = domain.serve().spawn("deploy", domain.application("shop", ISOLATED, hooks="hold"))
    domain.latch.release("start")
    assert deploy.wait() == 0
    assert domain.request("/shop/crash?how=abort").status == 502
    domain.latch.wait_for("start", 2)
    assert "is stopped" in domain.run("stop", "shop", "--force")


def test_a_shutdown_ends_a_stuck_process_and_answers_its_client(domain):
    domain.serve().deploy("shop", ISOLATED)
    stuck = domain.send("/shop/hold")
    domain.latch.wait_held(1)
    assert "Abandoned" in domain.run("shutdown", "--force")
    assert stuck.reply().status == 502 and domain.wait_for_exit() == 1
