"""Stuck threads: one alarm each, and what the triggers do."""

import pytest
from harness.domain import write
from harness.waiting import until
from harness.xml import manager, policy, server, tag


@pytest.fixture
def watchful(domain):
    """Gives a function that starts a server for which a second is stuck."""
    domain.expected_errors.append("is stuck")
    quickly = {"stuck_thread_max_time": 1, "stuck_thread_timer_interval": 1}
    return lambda *content: domain.configure(server(*content, **quickly)).serve()


def test_one_alarm_names_the_request_and_its_stack_and_clears_itself(domain, watchful):
    watchful().deploy("shop")
    domain.deploy("patient", policy("w") + manager("w", ignore_stuck_threads="true"))
    domain.get("/shop/work?daemon=1&label=daemon")
    ignored = domain.send("/patient/hold?label=ignored")
    domain.latch.wait_held(2)
    stuck = domain.send("/shop/hold?label=stuck&secret=1")
    domain.wait_for_log("is stuck")

    (thread,) = domain.json("threads", "--stuck")["threads"]
    assert (thread["application"], thread["work_manager"], thread["request"]) == ("shop", "default", "GET /shop/hold")
    assert thread["age_ms"] >= 1000 and any("hold_at_latch" in frame for frame in thread["stack"])
    assert "hold_at_latch" in domain.log() and domain.status()["pool"]["stuck"] == 1

    domain.latch.release("stuck")
    assert stuck.reply().status == 200
    domain.wait_for_log("no longer stuck")
    assert domain.json("threads", "--stuck")["threads"] == [] and domain.log().count("is stuck") == 1
    domain.latch.open()
    assert ignored.reply().status == 200


def test_a_shutdown_trigger_refuses_new_work_until_the_threads_return(domain, watchful):
    trigger = tag("work-manager-shutdown-trigger", stuck_thread_count=1)
    watchful().deploy("shop", policy("w") + manager("w", trigger))
    stuck = domain.send("/shop/hold")
    domain.wait_for("work_managers", "w", state="shut-down")
    refused = domain.request("/shop/wm")
    assert refused.status == 503 and "stuck threads" in refused.text
    assert "work-manager-shutdown-trigger" in domain.run("why", "/shop/wm")
    domain.latch.open()
    assert stuck.reply().status == 200
    domain.wait_for("work_managers", "w", state="running")
    assert domain.get("/shop/wm") == "w"


def test_an_admin_mode_trigger_takes_one_version_out_of_service(domain, watchful):
    source = domain.application("shop")
    trigger = tag("application-admin-mode-trigger", stuck_thread_count=1)
    write(source / "META-INF/weblogic-application.xml", tag("weblogic-application", trigger))
    watchful().run("deploy", source)
    domain.deploy("blog")
    for remedy in domain.latch.release, lambda: domain.run("redeploy", source, "--timeout", 0):
        stuck = domain.send("/shop/hold")
        domain.wait_for("applications", "shop", state="admin")
        assert (domain.request("/shop/wm").status, domain.request("/blog/wm").status) == (503, 200)
        remedy()
        domain.wait_for("applications", "shop", state="running")
        assert domain.get("/shop/wm") == "default"
        stuck.close()

    # The old version's stuck thread has outlasted a scan, and does not count against the new version.
    another = domain.send("/blog/hold")
    until(lambda: domain.status()["pool"]["stuck"] == 2)
    assert domain.get("/shop/wm") == "default"
    another.close()


@pytest.mark.parametrize("action, state, status", [("no-action", "failed", 200), ("admin-state", "admin", 503)])
def test_a_failure_trigger_takes_its_action_and_recovers(domain, watchful, action, state, status):
    domain.expected_errors.append("the server has failed")
    trigger = tag("server-failure-trigger", stuck_thread_count=1)
    watchful(tag("overload-protection", trigger, failure_action=action)).deploy("shop")
    stuck = domain.send("/shop/hold")
    until(lambda: domain.status()["server"]["state"] == state)
    assert domain.request("/shop/wm").status == status
    domain.latch.open()
    assert stuck.reply().status == 200
    until(lambda: domain.status()["server"]["state"] == "running")
    assert domain.get("/shop/wm") == "default"


def test_a_failure_trigger_can_shut_the_server_down(domain, watchful):
    domain.expected_errors.append("the server has failed")
    trigger = tag("server-failure-trigger", stuck_thread_count=1)
    watchful(tag("overload-protection", trigger, failure_action="force-shutdown")).deploy("shop")
    stuck = domain.send("/shop/hold")
    assert domain.wait_for_exit() == 1
    stuck.close()
