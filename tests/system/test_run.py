"""`reeve run`: applications without a domain, on a laptop and in a container."""

import contextlib
import http.client
import json
import os
import re
import shutil
import signal
import subprocess
import threading
from collections import Counter
from pathlib import Path

import pytest
from harness.client import Client
from harness.domain import LIBRARIES, REEVE, SAMPLES, SANITIZED, children_of, library, write
from harness.waiting import PATIENCE, until
from harness.xml import limited, manager, policy, tag, tuning


class Run:
    """One `reeve run`, whose temporary folders are made in the test's."""

    def __init__(self, domain):
        self.domain = domain
        self.temporary = domain.folder / "tmp"
        self.temporary.mkdir()
        domain.environment["TMPDIR"] = str(self.temporary)
        self.process = None

    def begin(self, *words, prefix=(), program=REEVE):
        command = [*prefix, program, "run", "--json", "--port", 0, "--health-port", 0, *words]
        with (self.domain.folder / "server.out").open("w") as stdout:
            with (self.domain.folder / "server.err").open("a") as stderr:
                self.process = subprocess.Popen(
                    list(map(str, command)), env=self.domain.environment, stdout=stdout, stderr=stderr
                )
        return self

    def start(self, *words, **keywords):
        self.begin(*words, **keywords)
        until(lambda: '{"domain"' in self.output() or self.process.poll() is not None)
        self.started = json.loads(re.search(r'^\{"domain".*\}$', self.output(), re.MULTILINE)[0])
        self.domain.port = self.started["port"]
        self.domain.root = Path(self.started["domain"])
        self.domain.environment["REEVE_DOMAIN"] = self.started["domain"]
        return self

    def output(self):
        return (self.domain.folder / "server.out").read_text()

    def health(self, check):
        reply = Client(self.started["health_port"]).send("/health/" + check).reply()
        return reply.status, reply.text.strip()

    def end(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0
        assert not list(self.temporary.iterdir())


@pytest.fixture
def run(domain):
    made = Run(domain)
    yield made
    if made.process:
        made.process.kill()
        made.process.wait()


@pytest.mark.parametrize("options", [[], ["--no-supervisor"]])
def test_it_serves_several_applications_with_the_default_resources_and_leaves_nothing(domain, run, options):
    run.start(SAMPLES / "hello/WEB-INF/lib/hello.so", f"{SAMPLES}/orders/", *options)
    assert domain.get("/hello") == "Hello, World!\n"
    order = domain.request("/orders/", "POST", "a hat").headers["Location"]
    until(lambda: domain.request(order).text == "a hat\n")
    assert "orders" in domain.run("list")
    assert "standard output" in domain.run("logs", code=1)
    run.end()
    assert f"hello answers at http://127.0.0.1:{domain.port}/hello/" in run.output()


def test_named_state_is_kept_and_runs_only_what_is_given(domain, run):
    state = "--state", domain.folder / "new/state"
    run.start(SAMPLES / "orders", SAMPLES / "hello", *state)
    order = domain.request("/orders/", "POST", "a hat").headers["Location"]
    until(lambda: domain.request(order).status == 200)
    assert "already running" in domain.run("run", SAMPLES / "hello", *state, "--config", domain.config, code=1)
    assert domain.json("reload")["changed"] == []
    domain.run("stop", "orders")
    run.end()

    run.start(SAMPLES / "orders", *state)
    assert domain.get(order) == "a hat\n" and domain.request("/hello").status == 404
    run.end()


def test_a_configuration_is_read_in_place_and_gets_the_default_resources_that_it_lacks(domain, run):
    config = write(domain.folder / "etc/shop.xml", tag("domain", tuning(limited("reports", 2))))
    run.start(domain.application("shop", policy("reports")), SAMPLES / "orders", "--config", config)
    assert domain.get("/shop/wm") == "reports" and domain.get("/orders/") == "0 orders\n"
    write(config, tag("domain", tuning(limited("reports", 3))))
    reloaded = domain.json("reload")
    assert reloaded["changed"] == ["max-threads-constraint reports-max: count 2 -> count 3"]
    assert reloaded["need_restart"] == [] and "count=3" in domain.run("config", "show")
    run.end()

    # A data source whose file is missing must not be replaced by an empty database.
    missing = tag("jdbc-system-resource", name="OrdersDatabase", descriptor_file_name="missing.xml")
    assert "jdbc/orders" in domain.run(
        "run", SAMPLES / "orders", "--port", 0, "--config", write(config, tag("domain", missing)), code=1
    )


def test_after_a_crash_a_broken_configuration_does_not_bring_the_default_database(domain, run):
    domain.with_data_source("Orders", f"jdbc:sqlite:{domain.folder}/own.db").configure()
    run.start(SAMPLES / "hello", "--config", domain.config)
    write(domain.config, "<domain")
    os.kill(run.started["pid"], signal.SIGKILL)
    until(lambda: run.output().count("hello version 1 is running") == 2)
    assert domain.row("data_sources", "Orders")["url"].endswith("/own.db")
    run.end()


@pytest.mark.parametrize(
    "words, code, message",
    [
        ([], 2, "PATH... is missing"),
        (["missing.so"], 1, "there is no 'missing.so'"),
        ([SAMPLES / "hello", SAMPLES / "hello/WEB-INF/lib/hello.so"], 1, "two applications would be called 'hello'"),
        ([SAMPLES / "hello", "--config", "missing.xml"], 1, "there is no file"),
        ([SAMPLES / "hello", "--state", "/dev/null/state"], 1, "/dev/null/state"),
        ([SAMPLES / "hello", "--health-port", "1.5"], 2, "--health-port takes a whole number"),
        ([SAMPLES / "hello", "--log", "xml"], 2, "--log takes text or json"),
        ([SAMPLES / "hello", "--domain", "domain"], 2, "--state"),
    ],
)
def test_a_mistake_has_its_cause_and_leaves_nothing(domain, run, words, code, message):
    assert message in domain.run("run", "--port", 0, *words, code=code)
    assert not list(run.temporary.iterdir())


@pytest.mark.parametrize("hooks, cause", [("throw", "no licence"), ("abort", "SIGABRT")])
def test_it_exits_with_1_if_an_application_cannot_start(domain, run, hooks, cause):
    good, bad = domain.application("good"), domain.application("bad", hooks=hooks)
    assert re.search(f"reeve: bad cannot start: .*{cause}", domain.run("run", good, bad, "--port", 0, code=1))
    assert not list(run.temporary.iterdir())


def test_the_stored_version_does_not_stand_in_for_a_broken_one(domain, run):
    state = "--state", domain.folder / "state"
    run.start(domain.application("shop"), *state).end()
    output = domain.run("run", domain.application("shop", hooks="throw"), *state, "--port", 0, code=1)
    assert "no licence" in output and "is running" not in output


def test_in_json_every_line_of_standard_output_is_an_object(domain, run):
    running = domain.spawn("run", domain.application("shop", hooks="throw"), "--port", 0, "--log", "json")
    lines = [json.loads(line) for line in running.communicate(timeout=PATIENCE)[0].splitlines()]
    (error,) = [line for line in lines if line["level"] == "ERROR"]
    assert running.returncode == 1 and error["application"] == "shop" and "no licence" in error["message"]


def test_a_signal_ends_a_start_that_hangs(domain, run):
    config = write(domain.folder / "config.xml", tag("domain", tag("server", name="a", graceful_shutdown_timeout=1)))
    run.begin(domain.application("shop", hooks="hold"), "--config", config)
    domain.latch.wait_held(1)
    run.process.terminate()
    assert run.process.wait(PATIENCE) == 1 and "abandoned: shop" in run.output()
    assert not list(run.temporary.iterdir())


def test_the_next_run_removes_the_folder_of_one_that_was_killed(domain, run):
    run.start(SAMPLES / "hello")
    first = Path(run.started["domain"])
    other = domain.spawn("run", SAMPLES / "hello", "--port", 0)
    assert any("hello answers at" in line for line in other.stdout)
    other.kill()
    other.communicate()
    assert first.exists() and len(list(run.temporary.iterdir())) == 2
    run.process.terminate()
    run.process.wait(PATIENCE)
    run.start(SAMPLES / "hello").end()


def test_it_is_ready_only_while_every_application_runs(domain, run):
    run.start(domain.application("shop", tag("isolation")), SAMPLES / "hello")
    assert run.health("ready") == run.health("live") == run.health("ready/shop") == (200, "running")
    domain.run("stop", "hello")
    assert run.health("ready") == run.health("ready/hello") == (503, "stopped")
    assert run.health("live") == run.health("ready/shop") == (200, "running")
    domain.run("start", "hello")
    assert run.health("ready") == (200, "running") and run.health("ready/blog") == (404, "undeployed")
    for path in "/", "/metrics", "/api/status":
        assert Client(run.started["health_port"]).send(path).reply().status == 404

    os.kill(run.started["pid"], signal.SIGKILL)
    until(lambda: "SIGKILL" in run.output())
    until(lambda: run.health("ready") == (200, "running"))
    run.end()


def test_watch_deploys_a_library_only_when_it_is_whole(domain, run):
    source = Path(shutil.copy(LIBRARIES / "plain1.so", domain.folder / "plain.so"))
    marker = domain.application("marker", version=1)
    run.start(source, marker, "--watch")
    built = (LIBRARIES / "plain2.so").read_bytes()
    with source.open("wb") as linker:
        linker.write(built[: len(built) // 2])
        linker.flush()
        # The watcher deploys a change that was made later, so it has seen this one too.
        domain.application("marker", version=2)
        until(lambda: domain.get("/marker/version") == "2")
        assert domain.get("/plain").startswith("version 1")
        linker.write(built[len(built) // 2 :])
    until(lambda: domain.get("/plain").startswith("version 2"))
    assert "ERROR" not in run.output()
    run.end()


def test_watch_keeps_the_old_version_if_the_new_one_fails(domain, run):
    shop = domain.application("shop", version=1)
    run.start(shop, "--watch")
    write(shop / "WEB-INF/weblogic.xml", "<weblogic-web-app>")
    until(lambda: "shop failed" in run.output())
    assert domain.get("/shop/version") == "1" and run.health("ready") == (200, "running")

    domain.application("shop", version=2, hooks="abort")
    until(lambda: run.output().count("shop version 1 is running") == 2)
    assert domain.get("/shop/version") == "1"

    domain.application("shop", policy("w") + manager("w", maximum=2), version=3)
    until(lambda: domain.get("/shop/version") == "3")
    domain.run("config", "set", "max-threads-constraint", "w-max", "count=5")
    domain.application("shop", policy("w") + manager("w", maximum=2), version=4)
    until(lambda: domain.get("/shop/version") == "4")
    assert domain.row("constraints", "w-max")["count"] == 5
    run.end()


UNKNOWN_USER = 54321

# Makes every file system read-only but the state, and then becomes the program, as a container's runtime does.
CONTAINER = """
state=$1; shift
mount --bind "$state" "$state"
findmnt --raw --noheadings --output TARGET | while read -r point; do
  case $point in "$state" | /proc | /proc/*) ;; *) mount -o remount,bind,ro "$point" 2>/dev/null || true ;; esac
done
if touch /tmp/writable 2>/dev/null || touch /var/tmp/writable 2>/dev/null; then exit 99; fi
exec "$@"
"""


def container(state):
    """The words that start a program as process 1 of new namespaces, as a user who is not in /etc/passwd."""
    namespaces = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if os.geteuid() == 0:
        os.chown(state, UNKNOWN_USER, UNKNOWN_USER)
        user = ["setpriv", f"--reuid={UNKNOWN_USER}", f"--regid={UNKNOWN_USER}", "--clear-groups", "--pdeathsig=keep"]
    else:
        namespaces.append("--map-root-user")
        user = ["unshare", f"--map-user={UNKNOWN_USER}", f"--map-group={UNKNOWN_USER}"]
    if subprocess.run([*namespaces, "true"], capture_output=True).returncode != 0:
        pytest.skip("this machine does not allow new namespaces")
    return [*namespaces, "sh", "-ec", CONTAINER, "sh", state, *user]


def ask_until_refused(port, outcomes):
    """A client with a keep-alive connection, which connects again whenever the server has closed that."""
    with contextlib.closing(Client(port)) as client:
        while True:
            try:
                outcomes.append(client.send("/orders/", "POST", "a hat").read().status)
            except ConnectionRefusedError:
                return
            except (OSError, http.client.HTTPException) as error:
                outcomes.append(repr(error))
                return


@pytest.mark.skipif(SANITIZED, reason="the sanitizers cannot inspect a process that has changed its user")
def test_as_process_1_of_a_read_only_container_it_reaps_orphans_and_loses_no_request(domain, run):
    # The unknown user may be unable to reach the build folder.
    image = domain.folder / "image"
    shutil.copytree(SAMPLES / "orders", image / "orders")
    for program in REEVE, REEVE.with_name("reeve-host"):
        shutil.copy(program, image)
    shutil.copy(library("own_process"), image)
    state = domain.folder / "state"
    state.mkdir()
    del domain.environment["TMPDIR"]
    arguments = image / "orders", image / "own_process.so", "--state", state
    run.start(*arguments, prefix=container(state), program=image / "reeve")
    (first,) = children_of(run.process.pid)
    assert run.started["supervisor_pid"] == 1 and run.health("ready") == (200, "running")

    # When the server is killed, the isolated application's process becomes a child of process 1, and then ends.
    (server,) = children_of(first)
    (orphan,) = children_of(server)
    os.kill(server, signal.SIGKILL)
    until(lambda: not Path(f"/proc/{orphan}").exists())
    until(lambda: run.health("ready") == (200, "running"))

    outcomes = []
    clients = [threading.Thread(target=ask_until_refused, args=(domain.port, outcomes)) for _ in range(8)]
    for client in clients:
        client.start()
    until(lambda: len(outcomes) > 100)
    os.kill(first, signal.SIGTERM)
    for client in clients:
        client.join()
    assert run.process.wait(PATIENCE) == 0
    assert Counter(outcomes) == {202: len(outcomes)}

    # Every order that was accepted is in the database or still in its queue.
    run.start(*arguments, prefix=container(state), program=image / "reeve")
    until(lambda: domain.get("/orders/") == f"{len(outcomes)} orders\n")
