"""Metrics, health checks and `reeve top`."""

import os
import pty
import re
import signal
import subprocess
import termios

import pytest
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


def series_of(port, prefix):
    return {series: value for series, value in samples(port.metrics()).items() if series.startswith(prefix)}


def test_replies_are_counted_by_names_that_no_client_chooses(domain):
    domain.expected_errors.append("told to throw")
    port = serve(domain)
    tuned = policy("w") + manager("w", capacity=1)
    domain.deploy("shop", tuned, libraries=["traced"])
    held = domain.send("/shop/steps/a?do=hold")
    domain.latch.wait_held(1)
    assert domain.request("/shop/steps/b").status == 503
    domain.latch.open()
    held.reply()
    domain.redeploy("shop", tuned, libraries=["traced"])
    for path in "/shop/steps/c", "/shop/steps/d?do=throw", "/shop/absent", "/absent", "/missing":
        domain.request(path)
    domain.run("stop", "shop")
    domain.request("/shop/steps")
    steps = 'application="shop",component="Steps"'
    assert series_of(port, "reeve_http_replies_total") == {
        f'reeve_http_replies_total{{{steps},status="200"}}': 2,
        f'reeve_http_replies_total{{{steps},status="500"}}': 1,
        f'reeve_http_replies_total{{{steps},status="503"}}': 1,
        'reeve_http_replies_total{application="shop",status="404"}': 1,
        'reeve_http_replies_total{application="shop",status="503"}': 1,
        'reeve_http_replies_total{status="404"}': 2,
    }
    durations = series_of(port, "reeve_http_reply_duration_seconds")
    assert durations[f"reeve_http_reply_duration_seconds_count{{{steps}}}"] == 4
    assert durations[f"reeve_http_reply_duration_seconds_sum{{{steps}}}"] > 0
    domain.run("undeploy", "shop")
    assert list(series_of(port, "reeve_http_replies_total")) == ['reeve_http_replies_total{status="404"}']


def test_a_data_source_times_its_statements_and_leases(domain):
    domain.expected_errors.append("no such table")
    port = serve(domain.with_data_source("Store", "jdbc:sqlite:store.db", max_capacity=1, initial_capacity=0))
    domain.deploy("shop", libraries=["traced"])
    clients = [domain.send(f"/shop/steps?do=lease&sql=SELECT+1{rest}") for rest in ("", "+FROM+absent")]
    domain.latch.wait_held(1)
    domain.wait_for("data_sources", "Store", waiting=1)
    held_for = domain.row("data_sources", "Store")["holders"][0]["age_ms"] / 1000
    domain.latch.open()
    assert statuses(clients) == {200: 1, 500: 1}
    values = {series.split("{")[0][18:]: value for series, value in series_of(port, "reeve_data_source_").items()}
    assert [values[f"{name}_seconds_count"] for name in ("statement", "lease_wait", "lease")] == [2, 2, 2]
    assert values["failed_statements_total"] == 1
    assert (
        values["lease_seconds_sum"] >= held_for + values["statement_seconds_sum"]
        and values["lease_wait_seconds_sum"] > 0
    )


def update(domain, kind, name, by, application="shop"):
    return domain.request(f"/{application}/steps?do=metric&kind={kind}&metric={name}&by={by}").status


@pytest.mark.usefixtures("either_process")
def test_an_application_has_counters_gauges_and_histograms_of_its_own(domain):
    domain.expected_errors.append("cannot go down|already a counter|the server's")
    port = serve(domain)
    domain.deploy("shop", libraries=["traced"])
    for change in [
        ("counter", "saved", 2),
        ("set", "open", 5),
        ("add", "open", -1.5),
        ("histogram", "pay_seconds", 0.3),
    ]:
        assert update(domain, *change) == 200
    assert [update(domain, "sizes", "size_bytes", size) for size in (10, 11, 5000)] == [200] * 3
    assert [update(domain, *bad) for bad in [("counter", "saved", -1), ("set", "saved", 1), ("set", "reeve_x", 1)]] == [
        500
    ] * 3
    check_with_promtool(port.metrics())
    assert {
        'saved_total{application="shop"}': 2,
        'open{application="shop"}': 3.5,
        'pay_seconds_bucket{application="shop",le="0.25"}': 0,
        'pay_seconds_bucket{application="shop",le="0.5"}': 1,
        'size_bytes_bucket{application="shop",le="10"}': 1,
        'size_bytes_bucket{application="shop",le="1000"}': 2,
        'size_bytes_bucket{application="shop",le="+Inf"}': 3,
        'size_bytes_sum{application="shop"}': 5021,
    }.items() <= samples(port.metrics()).items()

    domain.redeploy("shop", libraries=["traced"])
    update(domain, "counter", "saved", 1)
    assert series_of(port, "saved") == {'saved_total{application="shop"}': 3}
    until(lambda: not series_of(port, "open"))


def test_own_metrics_are_limited_survive_a_crash_and_cannot_spoil_a_neighbour_s(domain):
    domain.expected_errors.append("SIGABRT")
    port = serve(domain)
    domain.deploy("blog", libraries=["traced"])
    domain.isolate = True
    domain.deploy("shop", libraries=["traced"])
    assert update(domain, "set", "load", 1) == update(domain, "histogram", "load", 1, "blog") == 200
    domain.get("/shop/steps?do=metrics")
    assert {"own_metrics": 1000, "dropped_metric_updates": 3}.items() <= domain.row("applications", "shop").items()
    domain.wait_for_log("the metric 'many999' and any further ones are dropped")
    assert update(domain, "counter", "many0", 7, "blog") == 200
    parsed = subprocess.run(
        [TOOLS / "bin/promtool", "check", "metrics"], input=port.metrics(), text=True, capture_output=True
    )
    assert all(line.startswith("load_") for line in parsed.stderr.splitlines())  # advice on style, and no error
    assert {'load{application="shop"}', 'load_count{application="blog"}'} <= series_of(port, "load").keys()
    assert port.metrics().count("# TYPE load ") == 1

    assert domain.request("/shop/steps?do=abort").status == 502
    assert update(domain, "counter", "many0", 1) == 200
    assert series_of(port, "many0_") == {'many0_total{application="blog"}': 7, 'many0_total{application="shop"}': 2}


def test_the_alert_rules_pass_their_tests_and_name_metrics_that_exist(domain):
    rules = ROOT / "config/prometheus/reeve-alerts.yml"
    tests = ROOT / "tests/system/alerts_test.yml"
    for words in ["check", "rules", rules], ["test", "rules", tests]:
        result = subprocess.run([TOOLS / "bin/promtool", *words], text=True, capture_output=True)
        assert result.returncode == 0, result.stdout + result.stderr
    assert set(re.findall(r"alert: (\w+)", rules.read_text())) == set(
        re.findall(r"alertname: (\w+)", tests.read_text())
    )

    port = serve(domain.with_queues(queue("Orders")).with_data_source("Store", "jdbc:sqlite:store.db"))
    domain.deploy("shop")
    domain.get("/shop/wm")
    assert set(re.findall(r"reeve_\w+", rules.read_text())) <= set(re.findall(r"^\w+", port.metrics(), re.MULTILINE))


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
