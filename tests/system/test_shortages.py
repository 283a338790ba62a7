"""The system runs out of descriptors, threads or disk: the server says so, and goes on."""

import os
import resource
import subprocess
from contextlib import contextmanager

from harness.client import statuses
from harness.waiting import PATIENCE, until
from harness.xml import queue


@contextmanager
def lowered(domain, limit, value):
    usual = resource.prlimit(domain.pid, limit)
    resource.prlimit(domain.pid, limit, (value, usual[1]))
    yield
    resource.prlimit(domain.pid, limit, usual)


def test_without_descriptors_clients_wait_their_turn(domain):
    domain.serve().deploy("shop")
    domain.get("/shop/wm")
    with lowered(domain, resource.RLIMIT_NOFILE, domain.descriptors() + 10):
        clients = domain.send_many(40, "/shop/wm")
        domain.wait_for_log("cannot accept connections for now: Too many open files")
        assert statuses(clients) == {200: 40}


def test_a_deployment_may_run_out_of_descriptors_at_any_step(domain):
    domain.serve().deploy("shop", version=1)
    source = domain.application("shop", version=2)
    failures = []
    for spare in range(1, 30):
        with lowered(domain, resource.RLIMIT_NOFILE, domain.descriptors() + spare):
            command = domain.spawn("redeploy", source)
            output = command.communicate(timeout=PATIENCE)[1]
        if command.returncode == 0:
            break
        failures.append(output)
        assert domain.get("/shop/version") == "1"
    assert failures and all("Too many open files" in output for output in failures), failures
    assert domain.get("/shop/version") == "2"


def test_a_stop_that_fails_for_want_of_descriptors_is_not_on_record(domain):
    domain.serve().deploy("shop")
    manifest = domain.root / "state/applications/shop/manifest.json"
    running = manifest.read_text()
    for spare in range(1, 30):
        with lowered(domain, resource.RLIMIT_NOFILE, domain.descriptors() + spare):
            command = domain.spawn("stop", "shop")
            command.communicate(timeout=PATIENCE)
        assert (manifest.read_text() == running) == (command.returncode != 0)
        if command.returncode == 0:
            break
    assert domain.request("/shop/wm").status == 503


def test_without_threads_the_present_ones_serve_and_why_says_so(domain):
    # Root is exempt from the limit, so the server runs as another user who may still read the build.
    user = []
    if os.getuid() == 0:
        user = ["setpriv", "--reuid=65534", "--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
        os.chown(domain.root, 65534, -1)

    def allow_threads(count):
        subprocess.run([*user, "prlimit", f"--pid={domain.pid}", f"--nproc={count}:"], check=True)

    def why():
        return "".join(domain.spawn("why", "/shop/hold").communicate(timeout=PATIENCE))

    domain.serve(prefix=user).deploy("shop")
    domain.get("/shop/wm")
    until(lambda: not any(name.startswith("deploy") for name in domain.threads()))
    allow_threads(1)
    clients = domain.send_many(20, "/shop/hold")
    domain.wait_for_log("the self-tuning pool cannot grow")
    until(lambda: "the system would not give another thread" in why())
    domain.expected_errors.append("cannot start a thread")
    assert "could not start a thread" in domain.run("deploy", domain.application("other"), code=1)
    allow_threads(str(resource.getrlimit(resource.RLIMIT_NPROC)[0]).replace("-1", "unlimited"))
    domain.latch.wait_held(20)
    domain.latch.open()
    assert statuses(clients) == {200: 20}


def test_without_disk_changes_are_refused_and_requests_are_served(domain):
    domain.with_queues(queue("In")).configure().serve().deploy("shop", version=1)
    config = domain.config.read_text()
    with lowered(domain, resource.RLIMIT_FSIZE, 0):
        assert "cannot write" in domain.run("redeploy", domain.application("shop", version=2), code=1)
        assert "cannot write" in domain.run("config", "create", "work-manager", "w", code=1)
        assert "disk" in domain.run("queue", "send", "In", input="refused", code=1)
        assert domain.get("/shop/version") == "1"
    assert domain.config.read_text() == config
    assert "Sent 1" in domain.run("queue", "send", "In", input="kept")
    domain.redeploy("shop", version=2)
    assert domain.get("/shop/version") == "2"
