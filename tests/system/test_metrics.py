"""Metrics, health checks and `reeve top`."""

import os
import pty
import re
import signal
import subprocess
import termios

from harness.admin import MONITOR, AdminPort, add_user, administration, samples
from harness.client import statuses
from harness.domain import REEVE, ROOT, TOOLS
from harness.waiting import PATIENCE, until
from harness.xml import manager, policy, pool, queue, server, subsystem

# Numbers that identify something or tell of one event, and so are not metrics.
NOT_COUNTERS = re.compile(
    r"server\.(pid|\w*port)|(work_managers|shared_resources\.accounts)\.version|"
    r"applications\.(pid|isolated)|.*\.(decisions|versions|configured)\b"
)


def serve(domain, *content, ceiling=None, **settings):
    domain.configure(server(administration(**settings), ceiling=ceiling, graceful_shutdown_timeout=0), *content)
    add_user(domain, MONITOR, "Monitors")
    return AdminPort(domain.serve())


def numbers_in(value, path=""):
    if isinstance(value, dict):
        return {found for key, item in value.items() for found in numbers_in(item, f"{path}.{key}")}
    if isinstance(value, list):
        return {found for item in value for found in numbers_in(item, path)}
    return {path[1:]} if isinstance(value, (int, float)) else set()


def check_with_promtool(metrics):
    result = subprocess.run([TOOLS / "bin/promtool", "check", "metrics"], input=metrics, text=True, capture_output=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_every_counter_of_status_is_a_documented_metric_that_promtool_accepts(domain):
    domain.with_queues(queue("Orders")).with_data_source("Store", "jdbc:sqlite:store.db")
    port = serve(domain, subsystem("threads", pool("bounded-queue", "Batch", max_threads=2, queue_length=2)))
    odd = 'a "b" \\ c'
    domain.deploy("shop", policy(odd) + manager(odd, share=70, maximum=2, capacity=9))
    domain.get("/shop/session?set=1")
    metrics = port.metrics()
    check_with_promtool(metrics)
    assert 'work_manager="a \\"b\\" \\\\ c"' in metrics
    counted = {path for path in numbers_in(domain.status()) if not NOT_COUNTERS.match(path)}
    assert {"queues.depth", "data_sources.leases", "thread_pools.task_count", "applications.caches.created"} <= counted
    assert counted - set(re.findall(r"\(status: (\S+)\)", metrics)) == set()

    manual = (ROOT / "docs/metrics.md").read_text()
    documented = {
        prefix + name
        for prefix, names in re.findall(r"^\| `(reeve_\w+_)` \|.*\|(.*)\|$", manual, re.MULTILINE)
        for name in re.findall(r"`(\w+)`", names)
    }
    assert set(re.findall(r"^# TYPE (\S+)", metrics, re.MULTILINE)) <= documented
    assert set(re.findall(r"`(reeve_\w*[a-z])`", manual)) <= documented


def test_metrics_and_health_answer_while_every_worker_is_blocked(domain):
    port = serve(domain, ceiling=2)
    domain.deploy("shop", policy("w") + manager("w", minimum=2, capacity=5))
    clients = domain.send_many(6, "/shop/hold")
    domain.latch.wait_held(2)
    domain.wait_for("work_managers", "w", executing=2, pending=3, rejected=1)

    # The scraper's first call, so its password has yet to be hashed.
    values = samples(port.metrics())
    labels = 'application="shop",module="shop",work_manager="w",version="1"'
    assert values["reeve_pool_busy_threads"] == values["reeve_pool_max_threads"] == 2
    assert values[f"reeve_work_manager_pending{{{labels}}}"] == 3
    assert values[f"reeve_work_manager_rejected_total{{{labels}}}"] == 1
    assert values[f"reeve_work_manager_queue_wait_seconds_count{{{labels}}}"] == 2
    assert values[f"reeve_work_manager_thread_time_seconds_count{{{labels}}}"] == 0
    assert port.get("/health/live").status == port.get("/health/ready").status == 200

    domain.latch.open()
    assert statuses(clients) == {200: 5, 503: 1}
    values, row = samples(port.metrics()), domain.row("work_managers", "w")
    for name, key in [("queue_wait", "wait_ms"), ("thread_time", "thread_ms")]:
        assert values[f'reeve_work_manager_{name}_seconds_bucket{{{labels},le="+Inf"}}'] == 5
        assert abs(1000 * values[f"reeve_work_manager_{name}_seconds_sum{{{labels}}}"] - row[key]) < 0.001
    # The longest wait lies in the first bucket that holds all five.
    buckets = [
        (float(re.search(',le="(.*)"', series)[1]), value)
        for series, value in values.items()
        if series.startswith(f"reeve_work_manager_queue_wait_seconds_bucket{{{labels}")
    ]
    assert all((count == 5) == (row["longest_wait_ms"] <= 1000 * bound) for bound, count in buckets)


def test_two_versions_side_by_side_give_no_series_twice(domain):
    port = serve(domain)
    tuned = policy("w") + manager("w", share=70, maximum=2)
    domain.deploy("shop", tuned)
    held = domain.send("/shop/hold")
    domain.latch.wait_held(1)
    redeployment = domain.spawn("redeploy", domain.application("shop", tuned))
    until(lambda: domain.row("applications", "shop")["version"] == 2)
    values = samples(port.metrics())
    assert [
        value
        for series, value in values.items()
        if series.startswith('reeve_work_manager_executing{application="shop"')
    ] == [1, 0]
    assert values['reeve_request_class_share{application="shop",request_class="w-share",kind="fair-share"}'] == 70
    domain.latch.open()
    assert held.reply().status == 200
    redeployment.communicate(timeout=PATIENCE)


def test_readiness_fails_first_on_sigterm(domain):
    port = serve(domain, shutdown_delay_secs=3600)
    domain.deploy("shop")
    assert port.get("/health/ready").text == "running\n"
    domain.process.send_signal(signal.SIGTERM)
    until(lambda: port.get("/health/ready").status == 503)
    assert domain.get("/shop/wm") == "default"
    assert port.get("/health/live").status == 200
    assert samples(port.metrics())['reeve_server_state{state="shutting-down"}'] == 1
    domain.process.send_signal(signal.SIGTERM)
    assert domain.wait_for_exit() == 0


def test_top_puts_the_busiest_first(domain):
    domain.serve().deploy("idle")
    domain.deploy("shop", policy("w") + manager("w", maximum=2))
    clients = domain.send_many(3, "/shop/hold")
    domain.wait_for("work_managers", "w", executing=2, pending=1)
    text = domain.run("top", "--interval", 0.05, "--frames", 2)
    assert len(re.findall(r"MEAN RUN\nshop +w +2 +1 ", text)) == 2
    assert re.search(r"w-max +shop +max-threads +2 +2 +1", text)
    assert domain.json("top", "--interval", 0.05)["work_managers"][0]["completed_per_second"] == 0
    domain.run("top", "--interval", 0, code=2)
    domain.latch.open()
    assert statuses(clients) == {200: 3}


def test_top_leaves_the_terminal_as_it_found_it(domain):
    domain.serve()
    for leave in (lambda: os.write(outside, b"q"), lambda: top.send_signal(signal.SIGINT)):
        outside, inside = pty.openpty()
        before = termios.tcgetattr(inside)
        top = subprocess.Popen([REEVE, "top"], env=domain.environment, stdin=inside, stdout=inside)
        shown = b""
        while b"Pool:" not in shown:
            shown += os.read(outside, 4096)
        leave()
        assert top.wait(PATIENCE) == 0
        while not shown.endswith(b"\x1b[?1049l"):
            shown += os.read(outside, 4096)
        assert termios.tcgetattr(inside) == before
        os.close(outside)
        os.close(inside)
