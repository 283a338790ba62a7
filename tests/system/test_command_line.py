"""The verbs' contract: exit codes, errors, and what survives a restart."""

import os
import re
import signal
import socket
import stat
import subprocess

import pytest
from harness.domain import REEVE, SAMPLES, write
from harness.waiting import until
from harness.xml import manager, policy, server, servlet, tag


def test_every_verb_has_help_and_the_common_options(domain):
    verbs = re.findall(r"^  ([a-z]+(?: [a-z]+)?) ", domain.run("--help"), re.MULTILINE)
    assert {"init", "serve", "config set", "queue send", "user add", "why"} <= set(verbs)
    for verb in verbs:
        text = domain.run(*verb.split(), "--help")
        assert f"usage: reeve {verb}" in text and "--domain" in text and "--json" in text


@pytest.mark.parametrize(
    "words, code, message",
    [
        (["stauts"], 2, "did you mean status"),
        (["stop"], 2, "APP is missing"),
        (["list", "extra"], 2, "one operand too many"),
        (["stop", "shop", "--timeout", "soon"], 2, "--timeout takes a number"),
        (["serve", "--port", "70000"], 2, "--port takes a number"),
        (["list", "--verbose"], 2, "--verbose"),
        (["config", "set", "thing", "a", "b=1"], 2, "max-threads-constraint"),
        (["status"], 3, "no server is running"),
        (["status", "--domain", "/"], 1, "is not a domain"),
        (["check", "missing"], 1, "there is no missing"),
        (["init", "domain"], 1, "exists already"),
        (["init", "/dev/null/domain"], 1, "cannot use /dev/null/domain"),
        (["console", "--port", "1.5"], 2, "--port takes a whole number"),
    ],
)
def test_a_mistake_has_its_exit_code_and_its_cause(domain, words, code, message):
    assert message in domain.run(*words, code=code)
    assert message in domain.json(*words, code=code)["error"]


def test_a_result_that_cannot_be_written_is_a_failure(domain):
    with open("/dev/full", "w") as full:
        ended = subprocess.run([REEVE, "explain", "--json", domain.root], stdout=full, stderr=subprocess.PIPE)
    assert ended.returncode == 1 and b"could not be written" in ended.stderr


def test_what_follows_two_dashes_is_never_an_option(domain):
    domain.serve().deploy("shop", libraries=["components"])
    for text in ("-h", "--json"):
        assert domain.run("call", "shop/Service", "echo", "--", text) == text


def test_a_store_that_cannot_be_listed_does_not_end_the_server(domain):
    domain.serve().deploy("shop")
    (domain.root / "state/applications/blog").symlink_to("blog")
    assert "Too many levels of symbolic links" in domain.run("deploy", domain.application("blog"), code=1)
    assert domain.status()["server"]["pid"] == domain.pid and domain.get("/shop/wm") == "default"


def test_state_that_a_shutdown_cannot_save_in_time_is_reported(domain):
    domain.serve().deploy("shop", libraries=["components"])
    domain.run("call", "shop/Counter", "spoil", "hang")
    domain.expected_errors.append("the state of shop is not saved")
    domain.run("shutdown", "--force")
    assert domain.wait_for_exit() == 1 and "the state of shop is not saved" in domain.log()


def test_check_reports_every_problem_in_one_pass(domain):
    broken = manager("w", "\n<capacty/>\n", maximum="1O") + "\n" + manager("v", max_threads_constraint_name="Gone")
    source = domain.application("shop", broken)
    (source / "WEB-INF/lib/probe.so").write_bytes(b"not a library")
    output = domain.run("check", source, code=1)
    assert re.search(r"weblogic.xml:3:1: error: .*capacty.*\n.*<capacty/>\n.*\^\n.*did you mean capacity", output)
    assert "'1O'" in output and "'Gone'" in output and "WEB-INF/lib/probe.so" in output and "4 errors" in output
    assert [each["name"] for each in domain.json("explain", source, code=1)["work_managers"]] == ["w", "v"]


def test_a_refused_deployment_says_why(domain):
    domain.serve().deploy("shop")
    assert "redeploy" in domain.run("deploy", domain.application("shop"), code=1)
    assert "belongs to shop" in domain.run("deploy", domain.application("twin", tag("context-root", "shop")), code=1)
    unknown = domain.application("blog", web=servlet("Feed", "/feed").replace("Probe", "com.example.Feed"))
    assert "registered are 'Probe'" in domain.run("deploy", unknown, code=1)
    assert "cannot be an application's name" in domain.run("deploy", unknown, "--name", "../out", code=1)
    assert "contains the domain" in domain.run("deploy", domain.folder, code=1)
    assert "did you mean shop" in domain.run("stop", "shpo", code=1)
    assert [each["name"] for each in domain.json("list")["applications"]] == ["shop"]


def test_a_new_project_builds_and_deploys_as_generated(domain):
    name = domain.json("new", "my shop")["name"]
    for step in ["-S", "my shop", "-B", "out"], ["--build", "out"]:
        subprocess.run(["cmake", *step], cwd=domain.folder, check=True, capture_output=True)
    subprocess.run([f"out/{name}_test"], cwd=domain.folder, check=True, capture_output=True)
    domain.serve().run("deploy", f"out/{name}", "--strict")
    assert domain.get(f"/{name}") == "Hello, World, from my-shop under pages\n"


def test_a_second_server_and_a_busy_port_are_clear_errors(domain):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        output = domain.run("serve", "--port", port, code=1)
        assert str(port) in output and "in use" in output
    assert "already running" in domain.serve().run("serve", "--port", 0, code=1)
    assert domain.json("status")["server"]["pid"] == domain.pid


def test_a_detached_server_is_private_and_works_under_a_long_path(domain):
    root = domain.folder / ("deep" * 40) / "domain"
    domain.run("init", root)
    started = domain.json("serve", "--detach", "--port", 0, "--domain", root)
    try:
        assert stat.S_IMODE((root / "state/control.sock").stat().st_mode) == 0o600
        domain.run("deploy", SAMPLES / "hello", "--domain", root)
        domain.port = started["port"]
        assert domain.get("/hello") == "Hello, World!\n"
    finally:
        domain.run("shutdown", "--domain", root)
    domain.run("list", "--domain", root, code=3)


@pytest.mark.parametrize("end", ["shut_down", "kill"])
def test_deployments_and_their_states_survive(domain, end):
    domain.serve()
    for name in "running", "stopped", "gone":
        domain.deploy(name, policy("w") + manager("w"))
    domain.run("deploy", domain.application("prepared"), "--no-start")
    domain.run("stop", "stopped")
    domain.run("undeploy", "gone")
    getattr(domain, end)()
    subprocess.run(["rm", "-r", domain.folder / "sources"], check=True)

    states = {each["name"]: each["state"] for each in domain.serve().json("list")["applications"]}
    assert states == {"running": "running", "stopped": "stopped", "prepared": "stopped"}
    assert [domain.request(f"/{name}/wm").status for name in ["running", "stopped", "gone"]] == [200, 503, 404]


def test_an_application_that_fails_at_start_keeps_no_other_down(domain):
    domain.expected_errors.append("first failed")
    domain.environment["MODE"] = "tell"
    domain.serve().deploy("first", hooks="${MODE}")
    domain.deploy("second")
    domain.shut_down()
    domain.environment["MODE"] = "throw"
    assert domain.serve().get("/second/wm") == "default"
    first = domain.row("applications", "first")
    assert first["state"] == "failed" and "no licence" in first["reason"] and "no licence" in domain.run("list")


def test_a_start_that_hangs_is_given_up(domain):
    source = domain.serve().application("shop", hooks="hold")
    assert "has not ended after 1 s" in domain.run("deploy", source, "--start-timeout", 1, code=1)
    domain.latch.wait_held(1)
    assert "hold_at_latch" in domain.run("threads", "--stacks")
    domain.latch.open()
    until(lambda: domain.json("list")["applications"] == [])


def test_a_stop_that_cannot_drain_names_what_holds_it(domain):
    domain.serve().deploy("shop", policy("w") + manager("w", maximum=1))
    running = domain.send("/shop/hold")
    domain.latch.wait_held(1)
    queued = domain.send("/shop/hold")
    domain.wait_for("work_managers", "w", pending=1)
    assert "GET /shop/hold under 'w'" in domain.run("stop", "shop", "--timeout", 0.1, code=1)
    assert queued.reply().status == 503
    assert "GET /shop/hold" in domain.run("stop", "shop", "--force")
    assert "draining" in domain.run("list")
    domain.latch.open()
    assert running.reply().status == 200


def test_state_of_a_newer_format_is_refused_untouched(domain):
    write(domain.root / "state/format", "2\n")
    assert "newer release" in domain.run("serve", code=1)
    assert os.listdir(domain.root / "state") == ["format"]


def test_the_domain_may_be_the_current_folder(domain):
    domain.configure(server(ceiling=0))
    environment = {key: value for key, value in domain.environment.items() if key != "REEVE_DOMAIN"}
    checked = subprocess.run([REEVE, "check"], cwd=domain.root, env=environment, capture_output=True, text=True)
    assert checked.returncode == 1 and "config/config.xml:2:" in checked.stderr


def test_a_graceful_shutdown_finishes_accepted_work(domain):
    domain.serve().deploy("shop")
    kept_alive = domain.send_many(50, "/shop/wm")
    assert {client.read().status for client in kept_alive} == {200}
    slow = domain.send("/shop/hold")
    domain.latch.wait_held(1)
    for client in kept_alive:
        client.send("/shop/hold")
    domain.process.send_signal(signal.SIGTERM)
    until(lambda: domain.status()["server"]["state"] == "shutting-down")
    domain.latch.wait_held(51)
    assert domain.process.poll() is None

    domain.latch.open()
    replies = [client.reply() for client in [slow, *kept_alive]]
    assert {(reply.status, reply.headers["Connection"]) for reply in replies} == {(200, "close")}
    assert domain.wait_for_exit() == 0


def test_a_second_signal_forces_the_shutdown(domain):
    domain.configure(server(graceful_shutdown_timeout=0)).serve().deploy("shop")
    client = domain.send("/shop/hold")
    domain.latch.wait_held(1)
    domain.process.send_signal(signal.SIGTERM)
    until(lambda: domain.status()["server"]["state"] == "shutting-down")
    domain.process.send_signal(signal.SIGTERM)
    assert domain.wait_for_exit() == 1
    assert "abandoned: shop: GET /shop/hold" in domain.log()
    client.close()


def test_shutdown_names_what_it_abandons_at_its_deadline(domain):
    domain.serve().deploy("shop")
    client = domain.send("/shop/hold")
    domain.latch.wait_held(1)
    assert "Abandoned: shop: GET /shop/hold" in domain.run("shutdown", "--timeout", 0.1)
    assert domain.wait_for_exit() == 1
    client.close()
