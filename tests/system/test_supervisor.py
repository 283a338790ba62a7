"""Deaths that leave no crash record, slow starts, and what the supervisor and a shutdown must survive."""

import contextlib
import os
import resource
import signal
import socket
import time

import pytest
from harness.domain import children_of, is_alive
from harness.waiting import until
from harness.xml import server, tag


@pytest.fixture(autouse=True)
def deaths_are_expected(domain):
    domain.expected_errors.append(r"the (server|process of version \d+) (crashed|exited|was ended)")


def crash_log(domain):
    path = domain.root / "logs/crashes.log"
    return path.read_text() if path.exists() else ""


def wait_for_next_server(domain):
    until(lambda: not is_alive(domain.pid))
    until(lambda: domain.status()["server"]["state"] == "running")
    domain.pid = domain.status()["server"]["pid"]


def let_the_timer_end_the_server(domain, times):
    for _ in range(times):
        domain.latch.release("timer")
        wait_for_next_server(domain)


def test_an_exit_in_a_timer_is_blamed_on_its_application(domain):
    domain.serve().deploy("good")
    domain.deploy("bad", libraries=["fatal"], in_timer="_exit")
    let_the_timer_end_the_server(domain, 3)
    assert crash_log(domain).count("exited with status 3, in application 'bad' version 1") == 3
    assert "third time" in domain.row("applications", "bad")["reason"]
    assert domain.get("/good/wm") == "default"
    assert domain.status()["server"]["crashes"] == 3
    assert [domain.row("applications", name)["stopped_by_crashes"] for name in ("good", "bad")] == [0, 1]


@pytest.mark.parametrize("how", ["_exit", "kill"])
def test_suspects_are_isolated_and_the_guilty_one_then_dies_alone(domain, how):
    domain.serve().deploy("idle")
    domain.deploy("busy")
    domain.deploy("bad", libraries=["fatal"], in_timer=how)
    for _ in range(3):
        client = domain.send("/busy/hold")
        domain.latch.wait_held(2)
        let_the_timer_end_the_server(domain, 1)
        client.close()
        with contextlib.suppress(BrokenPipeError):  # the request has died with the server
            domain.latch.release("")
    assert "while code of 'bad', 'busy' was running" in crash_log(domain)
    isolated = {each["name"]: each["isolated"] for each in domain.api("/applications")["applications"]}
    assert isolated == {"idle": False, "busy": True, "bad": True}

    domain.latch.release("timer")
    domain.wait_for("applications", "bad", state="running", crashes=1)
    assert domain.status()["server"]["pid"] == domain.pid and domain.get("/busy/wm") == "default"
    domain.redeploy("busy")
    assert not domain.row("applications", "busy")["isolated"]
    domain.run("stop", "bad", "--force")


@pytest.mark.parametrize("how, state", [("_exit", "stopped"), ("kill", "failed")])
def test_a_start_hook_that_ends_the_process_keeps_only_its_own_application_down(domain, how, state):
    domain.expected_errors.append("bad failed")
    domain.environment["HOW"] = "not"
    domain.serve().deploy("bad", libraries=["fatal"], in_start="${HOW}")
    domain.deploy("good")
    domain.shut_down()
    domain.environment["HOW"] = how
    assert domain.serve().get("/good/wm") == "default"
    domain.wait_for("applications", "bad", state=state)
    assert "while it was starting" in domain.row("applications", "bad")["reason"]


def test_restarts_slow_down_and_a_signal_ends_the_pause(domain):
    domain.serve()
    began = time.monotonic()
    for _ in range(4):
        os.kill(domain.pid, signal.SIGKILL)
        wait_for_next_server(domain)
    assert time.monotonic() - began >= 0.25 + 0.5 + 1
    os.kill(domain.pid, signal.SIGKILL)
    until(lambda: crash_log(domain).count("SIGKILL") == 5)
    domain.process.terminate()
    assert domain.wait_for_exit() == 0


def test_the_supervisor_outlives_a_third_crash_on_a_full_disk(domain):
    domain.expected_errors.append("good failed|cannot|disk")
    domain.serve().deploy("good")
    domain.deploy("bad", libraries=["fatal"], in_timer="abort")
    let_the_timer_end_the_server(domain, 2)
    supervisor = domain.process.pid
    usual = resource.prlimit(supervisor, resource.RLIMIT_FSIZE)
    resource.prlimit(supervisor, resource.RLIMIT_FSIZE, (0, usual[1]))
    domain.latch.release("timer")
    until(lambda: not is_alive(domain.pid))
    until(lambda: set(children_of(supervisor)) - {domain.pid})

    resource.prlimit(supervisor, resource.RLIMIT_FSIZE, usual)
    for child in children_of(supervisor):
        with contextlib.suppress(ProcessLookupError):
            resource.prlimit(child, resource.RLIMIT_FSIZE, usual)
    wait_for_next_server(domain)
    domain.wait_for("applications", "good", state="running")
    assert "third time" in domain.row("applications", "bad")["reason"]


def test_a_stop_hook_that_crashes_loses_no_session_or_bean(domain):
    domain.serve().deploy("good", libraries=["probe", "components"])
    domain.deploy("bad", libraries=["fatal"], in_stop="abort")
    cookie = domain.request("/good/session?set=kept").headers["Set-Cookie"].split(";")[0]
    instance = domain.api("/beans/call", bean="good/Counter", method="add", argument="")["instance"]
    domain.process.terminate()
    assert domain.wait_for_exit() == 1 and "in 'a stop hook'" in crash_log(domain)

    assert "kept" in domain.serve().get("/good/session", headers={"Cookie": cookie})
    assert domain.api("/beans/call", bean="good/Counter", method="add", argument="", instance=instance)["result"] == "2"
    domain.kill()


def deploy_with_held_starts(domain, *names):
    for name in names:
        command = domain.spawn("deploy", domain.application(name, hooks="hold"))
        domain.latch.release("start")
        assert command.wait() == 0


def test_slow_starts_keep_no_other_application_waiting(domain):
    domain.serve().deploy("first")
    deploy_with_held_starts(domain, "slow1", "slow2", "slow3")
    domain.deploy("last")
    os.kill(domain.pid, signal.SIGKILL)
    until(lambda: not is_alive(domain.pid))
    assert domain.get("/first/wm") == "default"
    assert "is still starting" not in domain.log()  # that comes only after five seconds
    domain.wait_for("applications", "last", state="running")
    assert domain.request("/slow2/wm").status == 503 and "starting" in domain.run("why", "/slow2/wm")

    assert "slow2 version 1 is stopped" in domain.run("stop", "slow2", "--force")
    wait_for_next_server(domain)
    domain.latch.open()
    for name in ("slow1", "slow3"):
        domain.wait_for("applications", name, state="running")


def test_a_start_that_overtook_a_slow_one_and_failed_is_tried_again_after_it(domain):
    domain.expected_errors.append("second failed")
    deploy_with_held_starts(domain.serve(), "first", "second")
    domain.shut_down()
    serving = domain.spawn("serve", "--detach", "--port", 0)
    domain.latch.wait_held(2)
    domain.latch.release("start", "throw")  # `first` overtook nobody, so its next attempt comes only later
    domain.expected_errors.append("first failed")
    domain.latch.release("start", "throw")
    domain.latch.release("start")
    assert serving.wait() == 0
    try:
        domain.wait_for("applications", "second", state="running")
        assert domain.row("applications", "first")["state"] == "failed"
    finally:
        domain.latch.open()
        domain.run("shutdown")


def test_every_verb_works_while_twelve_applications_hang(domain):
    domain.configure(server(ceiling=12)).serve()
    clients = []
    for number in range(12):
        domain.deploy(f"bad{number}")
        clients += domain.send_many(12, f"/bad{number}/hold")
    domain.deploy("good")
    domain.redeploy("good")
    for verb in ("rollback", "stop", "start", "undeploy"):
        domain.run(verb, "good")
    domain.run("config", "create", "work-manager", "w")
    domain.run("stop", "bad0", "--force")
    domain.latch.open()
    for client in clients:
        client.reply()


@pytest.mark.parametrize("verb", [["stop", "--force"], ["undeploy"]])
def test_a_redeployment_whose_start_hangs_can_be_ended(domain, either_process, verb):
    domain.expected_errors.append("an operator's command came first")
    domain.serve().deploy("shop")
    redeploy = domain.spawn("redeploy", domain.application("shop", hooks="hold"))
    domain.latch.wait_held(1)
    domain.run(*verb, "shop")
    assert "an operator's command came first" in redeploy.communicate()[1] and redeploy.returncode == 1
    assert domain.request("/shop/wm").status == (404 if verb == ["undeploy"] else 503)


@pytest.mark.parametrize("cause, code", [("operator", 0), ("trigger", 1)])
def test_a_service_manager_is_asked_for_a_restart_only_after_a_failure(domain, cause, code):
    domain.expected_errors.append("stuck")
    if cause == "trigger":
        trigger = tag("server-failure-trigger", max_stuck_thread_time=1, stuck_thread_count=1)
        overload = tag("overload-protection", trigger, failure_action="force-shutdown")
        domain.configure(server(overload, stuck_thread_timer_interval=1))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(domain.folder / "notify"))
        domain.environment["NOTIFY_SOCKET"] = manager.getsockname()
        domain.serve().deploy("shop")
        client = domain.send("/shop/hold")
        domain.latch.wait_held(1)
        if cause == "operator":
            assert "Abandoned" in domain.run("shutdown", "--force")
        assert domain.wait_for_exit() == code
    client.close()


def test_sigquit_logs_the_stacks_and_ends_nothing(domain):
    domain.serve().deploy("shop")
    client = domain.send("/shop/hold")
    domain.latch.wait_held(1)
    domain.process.send_signal(signal.SIGQUIT)
    domain.wait_for_log("has run GET /shop/hold of shop under 'default'")
    assert "hold_at_latch" in domain.log()
    domain.latch.open()
    assert client.reply().status == 200 and domain.status()["server"]["pid"] == domain.pid
    os.kill(domain.pid, signal.SIGKILL)
    wait_for_next_server(domain)
