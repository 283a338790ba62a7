"""A crash in the shared process: the record, the parent that brings the server back, and who is left stopped."""

import http.client
import os
import signal
import socket

import pytest
from harness.domain import SANITIZED, is_alive
from harness.waiting import until
from harness.xml import limited, queue, server, tag, tuning


@pytest.fixture(autouse=True)
def crashes_are_expected(domain):
    domain.expected_errors.append("the server (crashed|called exit|was ended)")


def wait_for_successor(domain):
    """The control socket stays open, so a call waits for the next server."""
    until(lambda: not is_alive(domain.pid))
    until(lambda: domain.status()["server"]["state"] == "running")
    domain.pid = domain.status()["server"]["pid"]


def crash(domain, how="null"):
    with pytest.raises((http.client.HTTPException, ConnectionError)):
        domain.request(f"/faulty/crash?how={how}")
    # This connection is made while no server runs, or just after.
    assert domain.get("/sound/wm") == "default"
    wait_for_successor(domain)


@pytest.mark.parametrize(
    "how, said, frame",
    [
        ("null", "crashed with SIGSEGV", "write_through_null"),
        ("abort", "crashed with SIGABRT", "abort"),
        ("exit", "called exit()", "crash("),
        ("stack", "crashed with SIGSEGV", "overflow_the_stack"),
    ],
)
def test_the_record_names_the_culprit_and_the_server_comes_back(domain, how, said, frame):
    if how == "stack" and SANITIZED:
        pytest.skip("a sanitizer's own runtime is what runs out of stack")
    domain.serve().deploy("faulty")
    domain.deploy("sound")
    domain.redeploy("faulty")
    crash(domain, how)
    record = (domain.root / "logs/crashes.log").read_text()
    assert f"{said} in 'GET /faulty/crash' of 'Probe', in application 'faulty' version 2" in record
    assert frame in record and "on_fatal_signal" not in record
    domain.wait_for_log(said)
    assert domain.get("/faulty/wm") == "default"


def test_the_third_crash_leaves_the_application_stopped_and_list_says_why(domain):
    domain.serve().deploy("faulty")
    domain.deploy("sound")
    for _ in range(3):
        crash(domain)
    assert "for the third time in ten minutes, the server crashed with SIGSEGV" in domain.run("list")
    domain.shut_down()
    assert domain.serve().request("/faulty/wm").status == 503
    domain.run("start", "faulty")
    assert domain.get("/faulty/wm") == "default" and domain.row("applications", "faulty")["reason"] == ""


def test_a_crash_while_starting_keeps_nobody_else_down(domain):
    domain.environment["MODE"] = "tell"
    domain.serve().deploy("faulty", hooks="${MODE}")
    domain.deploy("sound")
    domain.shut_down()
    domain.environment["MODE"] = "null"
    assert domain.serve().get("/sound/wm") == "default"
    faulty = domain.row("applications", "faulty")
    assert (
        faulty["state"] == "stopped"
        and "while it was starting" in faulty["reason"]
        and "start hook" in faulty["reason"]
    )


def test_a_new_version_that_crashes_while_starting_leaves_the_old_one(domain):
    domain.serve().deploy("shop", version="1")
    assert "crashes.log" in domain.run("redeploy", domain.application("shop", hooks="abort"), code=1)
    wait_for_successor(domain)
    assert domain.get("/shop/version") == "1"


def test_an_app_deployment_that_crashes_the_server_is_not_tried_again(domain):
    domain.expected_errors.append("faulty failed")
    domain.configure(tag("app-deployment", name="faulty", source_path=domain.application("faulty", hooks="abort")))
    assert "SIGABRT" in domain.serve().row("applications", "faulty")["reason"]


def test_a_killed_server_comes_back_with_the_configuration_that_was_applied(domain):
    domain.serve().with_queues(queue("Applied")).configure(tuning(limited("w", 2)), server(listen_address="::1")).run(
        "reload"
    )
    domain.with_queues("<half an edit").configure(tuning(limited("w", "half an edit")))
    os.kill(domain.pid, signal.SIGKILL)
    wait_for_successor(domain)
    assert domain.row("constraints", "w-max")["count"] == 2 and domain.row("queues", "Applied")["configured"]
    assert domain.status()["server"]["address"] == "127.0.0.1"
    assert "was ended by SIGKILL" in (domain.root / "logs/crashes.log").read_text()


def test_killing_the_parent_leaves_no_orphan(domain):
    domain.serve().run("deploy", domain.application("shop"), "--isolate")
    processes = domain.pid, domain.row("applications", "shop")["pid"]
    assert domain.process.pid not in processes and all(map(is_alive, processes))
    domain.kill()
    until(lambda: not any(map(is_alive, processes)))


def test_without_the_parent_there_is_one_process(domain):
    assert domain.serve("--no-supervisor").pid == domain.process.pid


def test_one_signal_to_both_processes_drains_and_the_service_manager_hears(domain):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(domain.folder / "notify"))
        domain.environment["NOTIFY_SOCKET"] = manager.getsockname()
        domain.serve().deploy("shop")
        assert manager.recv(100) == b"READY=1"
        client = domain.send("/shop/hold")
        domain.latch.wait_held(1)
        os.kill(domain.pid, signal.SIGINT)
        assert manager.recv(100) == b"STOPPING=1"
    domain.process.send_signal(signal.SIGINT)

    def is_refused():
        with socket.socket() as late:
            return late.connect_ex(("127.0.0.1", domain.port)) != 0

    until(is_refused)
    domain.latch.open()
    assert client.reply().status == 200 and domain.wait_for_exit() == 0


def test_a_start_that_fails_after_a_crash_is_tried_again(domain):
    domain.expected_errors.append("shop failed")
    deploy = domain.serve().spawn("deploy", domain.application("shop", hooks="hold"))
    domain.latch.release("start")
    assert deploy.wait() == 0
    os.kill(domain.pid, signal.SIGKILL)
    domain.latch.release("start", "throw")
    domain.latch.release("start")
    wait_for_successor(domain)
    domain.wait_for("applications", "shop", state="running")


def test_a_rollback_revives_an_application_that_crashes_have_stopped(domain):
    domain.serve().deploy("faulty")
    domain.redeploy("faulty")
    domain.deploy("sound")
    for _ in range(3):
        crash(domain)
    assert "version 1 is running" in domain.run("rollback", "faulty")
