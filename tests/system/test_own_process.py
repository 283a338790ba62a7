"""What an application may do in a process of its own, and what it can make the server hold from there."""

import json
import re
import subprocess
from pathlib import Path
from urllib.parse import quote

import pytest
from harness.client import statuses
from harness.domain import SANITIZED
from harness.manual import examples, needs_plain_build
from harness.waiting import PATIENCE, until
from harness.xml import queue, server, tag

OWN = {"libraries": ("own_process",)}


def process_of(domain, name="shop"):
    return domain.row("applications", name)["pid"]


def test_the_rule_decides_at_each_deployment_unless_a_flag_overrides_it(domain):
    def redeploy(*flags, **keywords):
        output = domain.run("redeploy", domain.application("shop", **keywords), *flags)
        return re.search("^shop runs in (.*)$", output, re.MULTILINE)[1]

    assert "runs in the server's process, because it needs only" in domain.serve().deploy("shop")
    assert redeploy(**OWN) == "a process of its own, because WEB-INF/lib/own_process.so starts threads"
    assert process_of(domain) and redeploy().startswith("the server's process") and not process_of(domain)
    domain.run("rollback", "shop")
    assert process_of(domain)
    assert redeploy("--isolate") == redeploy() == "a process of its own, because it was deployed with --isolate"
    assert redeploy("--no-isolate").startswith("the server's process") and redeploy(**OWN).startswith("a process")
    assert redeploy("--no-isolate", weblogic=tag("isolation")).endswith("its descriptors ask for isolation")


def test_a_version_that_an_earlier_release_deployed_stays_where_it_is(domain):
    domain.serve().deploy("shop", **OWN)
    domain.shut_down()
    file = domain.root / "state/applications/shop/manifest.json"
    manifest = json.loads(file.read_text())
    current = {key: manifest["current"][key] for key in ("number", "source", "plan", "fingerprint", "isolated")}
    file.write_text(json.dumps({**manifest, "format": 1, "current": current}))
    for verb in "stop", "start":
        (domain.serve() if verb == "stop" else domain).run(verb, "shop")
    assert not process_of(domain) and "an earlier release deployed this version there" in domain.run("list")
    domain.redeploy("shop", **OWN)
    assert process_of(domain)
    domain.shut_down()  # the first version started threads, so it stays mapped


@needs_plain_build
def test_the_process_has_only_the_runtime_and_starts_programs_with_default_signals(domain):
    domain.serve().deploy("shop", **OWN)
    loaded = set(re.findall(r"/(lib[^/.]*)\.so", Path(f"/proc/{process_of(domain)}/maps").read_text()))
    assert loaded <= {"libc", "libm", "libstdc++", "libgcc_s"}
    report = domain.get(
        "/shop/run?command=" + quote("grep -E 'Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd; exit 3")
    )
    blocked, ignored, *rest = (word for word in report.split() if not word.startswith("Sig"))
    standard_signals = (1 << 31) - 1
    assert int(blocked, 16) == int(ignored, 16) & standard_signals == 0 and rest == [*"0123", "status", str(3 << 8)]


def test_select_works_however_many_connections_and_calls_there_are(domain):
    domain.serve().deploy("shop", **OWN)
    clients = domain.send_many(1100, "/shop/hold")
    domain.latch.wait_held(150)
    channels = [fd for fd in Path(f"/proc/{process_of(domain)}/fd").iterdir() if int(fd.name) >= 1024]
    domain.latch.open()
    ready, descriptor = map(int, domain.get("/shop/select").split())
    assert ready == 1 and descriptor < 1024 and channels and statuses(clients) == {200: 1100}


def test_what_the_process_prints_is_logged_under_its_name(domain):
    domain.serve().deploy("shop", **OWN)
    domain.get("/shop/print")
    for level, text in ("INFO", "to standard output"), ("WARN", "to standard error"):
        until(lambda: re.search(rf"{level} .*\[app.shop\].*{text}$", domain.log(), re.MULTILINE))


@pytest.mark.parametrize("how, cause", [("exit", "exited with status 3"), ("throw", "a start hook threw: no licence")])
def test_a_failed_start_quotes_the_last_lines(domain, how, cause):
    domain.expected_errors.append("the process of version")
    output = domain.serve().run("deploy", domain.application("shop", start=how, **OWN), code=1)
    assert cause in output and "cannot find the licence" in output


def test_stacks_show_the_handler(domain):
    domain.expected_errors.append("is stuck")
    domain.configure(server(stuck_thread_max_time=1, stuck_thread_timer_interval=1)).serve().deploy("shop", **OWN)
    stuck = domain.send("/shop/hold")
    domain.latch.wait_held(1)
    assert re.search(
        r"wait_in_the_handler\(\) in own_process.*reeve-host", domain.run("threads", "--stacks"), re.DOTALL
    )
    domain.wait_for_log("wait_in_the_handler()")
    domain.latch.open()
    assert stuck.reply().status == 200


def test_its_own_threads_may_use_the_sdk(domain):
    domain.with_queues(queue("Out")).with_data_source("Db", "jdbc:sqlite:data/test.db").configure()
    domain.serve().deploy("shop", **OWN)
    assert domain.get("/shop/sdk") == "shop work bean row"
    domain.latch.wait_for("timer")
    domain.wait_for("queues", "Out", depth=1)
    domain.wait_for_log("from its own thread")


def test_its_own_threads_hold_a_bounded_number_of_the_servers(domain):
    domain.serve(prefix=["prlimit", "--nofile=800"]).deploy("shop", **OWN)
    domain.deploy("blog", **OWN)
    greedy = domain.send("/shop/threads?count=300")
    until(lambda: "callback-threads" in domain.run("why", "shop"))
    held = len(domain.latch.wait_held(80))
    modest = domain.send("/blog/threads?count=1")
    domain.latch.wait_held(held + 1)
    assert len(domain.latch.held()) <= 100
    domain.latch.open()
    assert (greedy.reply().text, modest.reply().text) == ("300", "1")
    until(lambda: domain.descriptors() < 80)


@pytest.mark.skipif(SANITIZED, reason="a sanitizer's shadow memory is past any limit")
def test_many_sleeping_requests_fit_under_a_small_memory_limit(domain):
    domain.expected_errors.append("bad_alloc")
    domain.serve().deploy("shop", tag("isolation", memory_limit="32m"))
    clients = domain.send_many(350, "/shop/hold")
    domain.latch.wait_held(350)
    assert [domain.request(f"/shop/allocate?mib={size}").status for size in (16, 48)] == [200, 500]
    domain.latch.open()
    assert statuses(clients) == {200: 350} and domain.row("applications", "shop")["crashes"] == 0


@needs_plain_build
def test_the_manuals_gdb_recipe_stops_in_a_handler(domain):
    domain.serve().deploy("shop", **OWN)
    (recipe,) = [text for text in examples("libraries.md", "sh") if "gdb" in text]
    commands = [word for command in re.findall("-ex '(.*?)'", recipe) for word in ("-ex", command)]
    commands = [word.replace("shop.cpp:42", "select_on_new_file") for word in commands]
    gdb = ["gdb", "-nx", "-batch", "-p", str(process_of(domain)), *commands, "-ex", "backtrace", "-ex", "detach"]
    with (domain.folder / "gdb.out").open("w") as output, subprocess.Popen(
        gdb, stdout=output, stderr=output
    ) as debugger:
        until(lambda: domain.get("/shop/select") and debugger.poll() is not None)
        assert debugger.wait(PATIENCE) == 0
    printed = (domain.folder / "gdb.out").read_text()
    if "Operation not permitted" in printed:
        pytest.skip("this user may not attach to a process")
    assert re.search(r"#0 .*select_on_new_file", printed) and domain.row("applications", "shop")["crashes"] == 0


def test_check_gives_the_error_that_deploy_gives_for_a_class_that_no_library_registers(domain):
    servlet = tag("servlet", servlet_name="Shop", servlet_class="Absent")
    source = domain.application("shop", web=servlet, beans=tag("session", ejb_name="Gone", ejb_class="Gone"))

    def errors(verb):
        return [
            re.sub(r"^\S*WEB-INF", "", line)
            for line in domain.run(verb, source, code=1).splitlines()
            if "registers" in line
        ]

    checked = errors("check")
    domain.serve()
    assert len(checked) == 2 and checked == errors("deploy")


def test_a_stop_that_interrupts_a_restart_is_no_error(domain):
    domain.isolate = True
    domain.expected_errors.append("crashed with SIGABRT")
    deploying = domain.serve().spawn("deploy", domain.application("shop", hooks="hold"))
    domain.latch.release("start")
    assert deploying.wait() == 0
    assert domain.request("/shop/crash?how=abort").status == 502
    domain.latch.wait_for("start", 2)
    domain.run("stop", "shop")
    assert domain.row("applications", "shop")["state"] == "stopped" and "cannot be restarted" not in domain.log()
