"""Traces, as a collector receives them."""

import importlib
import os
import re
import signal
import sys
import time

import pytest
from harness.admin import certify
from harness.client import Client
from harness.domain import ROOT
from harness.telemetry import PARENT, SAMPLED, TRACE, Collector, json_lines, json_log, serve_shop
from harness.waiting import PATIENCE, until
from harness.xml import manager, policy, pool, server, subsystem, tag

REQUEST = "GET /shop/steps/*"


@pytest.fixture
def collector():
    """Name it before `domain`, so that it outlives the server."""
    schema = ROOT / "build/tools/otlp"
    if not (schema / "opentelemetry").exists():
        pytest.skip("`scripts/setup test` fetches OTLP's schema")
    if str(schema) not in sys.path:
        sys.path.append(str(schema))
    service = importlib.import_module("opentelemetry.proto.collector.trace.v1.trace_service_pb2")
    with Collector(service.ExportTraceServiceRequest) as made:
        yield made
        made.answers.set()
        made.shutdown()


def tracing(domain):
    return domain.status()["tracing"]


def outline(spans, parent, depth=0):
    """The tree below `parent`, with each span's children in the order in which they ended."""
    return [
        line
        for span in sorted((span for span in spans if span.parent == parent), key=lambda span: span.end)
        for line in [f"{'  ' * depth}{span.name} ({span.resource['service.name']}, {span.kind})"]
        + outline(spans, span.id, depth + 1)
    ]


@pytest.mark.parametrize("isolate, protocol", [(False, "http/protobuf"), (True, "http/json")])
def test_one_request_across_two_applications_is_one_trace_whose_id_finds_its_lines(
    collector, domain, isolate, protocol
):
    domain.isolate = isolate
    domain.environment |= collector.variables(EXPORTER_OTLP_PROTOCOL=protocol)
    serve_shop(domain, json_log(), server(tag("web-server", tag("web-server-log", logging_enabled="true"))))
    began = time.time()
    domain.get("/shop/steps/1?do=order&token=secret", headers=SAMPLED | {"tracestate": "a=1", "User-Agent": "\xff"})
    collector.named("process Orders")
    (request,) = collector.named(REQUEST)
    assert outline(collector.spans, PARENT) == [
        "GET /shop/steps/* (shop, SERVER)",
        "  queue pages (shop, INTERNAL)",
        "  Stock.reserve (stock, INTERNAL)",
        "  queue jobs (shop, INTERNAL)",
        "  work jobs (shop, INTERNAL)",
        "    CREATE (shop, CLIENT)",
        "    INSERT orders (shop, CLIENT)",
        "    send Orders (shop, PRODUCER)",
        "      queue Orders (stock, INTERNAL)",
        "      process Orders (stock, CONSUMER)",
    ]
    assert len(collector.spans) == 10 and {(span.trace, span.state) for span in collector.spans} == {(TRACE, "a=1")}
    assert all(began <= span.start <= span.end <= time.time() and span.error is None for span in collector.spans)
    assert "secret" not in str(collector.spans)
    assert collector.requests[0][0] == "/v1/traces"
    wanted = {"http.request.method": "GET", "url.path": "/shop/steps/1", "http.response.status_code": 200}
    assert (wanted | {"user_agent.original": "\ufffd"}).items() <= request.attributes.items()
    statement = collector.named("INSERT orders")[0].attributes
    assert (statement["db.system.name"], statement["db.query.text"].strip()) == (
        "sqlite",
        "insert into orders VALUES (?, ?)",
    )

    names = {span.id: span.name for span in collector.spans}
    until(lambda: sum(line["message"].startswith("step") for line in json_lines(domain)) == 5)
    lines = [*json_lines(domain), *until(lambda: json_lines(domain, "access.log"))]
    assert {line["message"]: names[line["span_id"]] for line in lines if line.get("trace_id") == TRACE} == {
        "step request": REQUEST,
        "step bean": "Stock.reserve",
        "step work": "work jobs",
        "step message with 1 properties": "process Orders",
        "step done": REQUEST,
        "GET /shop/steps/1 200": REQUEST,
    }


def test_each_queue_s_span_names_the_limit_that_held_it(collector, domain):
    domain.environment |= collector.variables()
    serve_shop(domain, pages=2, max_capacity=1)

    def limit_of(name):
        (span,) = collector.named(name)
        assert span.start < released < span.end
        return span.attributes["reeve.queue.limit"], span.attributes.get("reeve.queue.constraint")

    domain.get("/shop/steps?do=send&body=hold")
    first = domain.send("/shop/steps?do=lease&sql=SELECT+1")
    domain.latch.wait_held(2)
    domain.get("/shop/steps?do=send&body=second", headers=SAMPLED)
    second = domain.send("/shop/steps?do=lease&sql=SELECT+1", headers=SAMPLED)
    domain.wait_for("data_sources", "Store", waiting=1)
    # These two found room under the maximum. The CPUs may have held one while the other requests were starting.
    assert {span.attributes["reeve.queue.limit"] for span in collector.named("queue pages", count=2)} <= {
        "none",
        "cpus",
    }
    collector.spans.clear()
    third = domain.send("/shop/steps", headers=SAMPLED)
    domain.wait_for("work_managers", "pages", pending=1)
    released = time.time()
    domain.latch.open()
    assert [client.reply().status for client in (first, second, third)] == [200] * 3
    assert limit_of("queue pages") == ("max-threads", "pages-max")
    assert limit_of("queue Store") == ("max-capacity", None)
    assert limit_of("queue Orders") == ("max-threads-constraint", None)


def test_a_named_pool_s_queue_and_a_paused_destination_are_named_too(collector, domain):
    domain.environment |= collector.variables()
    serve_shop(domain, subsystem("threads", pool("bounded-queue", "One", max_threads=1, queue_length=2)))
    domain.deploy("pooled", policy("One"), libraries=["traced"])
    domain.run("queue", "pause", "Orders")
    first = domain.send("/pooled/steps?do=hold")
    domain.latch.wait_held(1)
    second = domain.send("/pooled/steps?do=send&body=x", headers=SAMPLED)
    domain.wait_for("work_managers", "One", "pooled", pending=1)
    domain.latch.open()
    assert first.reply().status == second.reply().status == 200
    domain.run("queue", "resume", "Orders")
    assert collector.named("queue One")[0].attributes["reeve.queue.limit"] == "max-threads"
    assert collector.named("queue Orders")[0].attributes["reeve.queue.limit"] == "paused"


def test_a_call_from_the_command_line_starts_a_trace_that_shows_the_wait_for_an_instance(collector, domain):
    domain.environment |= collector.variables()
    one = tag("stateless-session-descriptor", tag("pool", max_beans_in_free_pool=1))
    domain.serve().deploy(
        "stock", weblogic_beans=tag("weblogic-enterprise-bean", one, ejb_name="Stock"), libraries=["traced"]
    )
    held = domain.send("/stock/steps?do=bean&item=hold")
    domain.latch.wait_held(1)
    call = domain.spawn("call", "stock/Stock", "reserve", "pen")
    until(lambda: "an instance of" in domain.run("threads", "--json"))
    domain.latch.open()
    trace = call.communicate(timeout=PATIENCE)[0].split("-")[1]
    assert held.reply().status == 200
    collector.named("call Stock", trace)
    assert outline([span for span in collector.spans if span.trace == trace], "") == [
        "call Stock (stock, SERVER)",
        "  queue default (stock, INTERNAL)",
        "  Stock.reserve (stock, INTERNAL)",
        "    queue Stock (stock, INTERNAL)",
    ]
    assert collector.named("queue Stock", trace)[0].attributes["reeve.queue.limit"] == "max-beans-in-free-pool"


def test_a_request_and_work_that_wait_too_long_have_their_queue_s_span(collector, domain):
    domain.environment |= collector.variables()
    domain.configure(json_log(), server(tag("web-server", tag("web-server-log", logging_enabled="true")))).serve()
    limits = "".join(manager(name, maximum=1, max_queue_wait_millis=100) for name in ("pages", "jobs"))
    domain.deploy("shop", policy("pages") + limits, libraries=["traced"])
    domain.get("/shop/steps?do=work")
    domain.latch.wait_held(1)
    domain.get("/shop/steps?do=work", headers=SAMPLED)
    (work,) = collector.named("queue jobs")
    held = domain.send("/shop/steps?do=hold")
    domain.latch.wait_held(2)
    collector.spans.clear()
    assert domain.request("/shop/steps", headers=SAMPLED).status == 503
    (request,), (wait,) = collector.named(REQUEST), collector.named("queue pages")
    assert (wait.parent, request.attributes["reeve.refused"]) == (request.id, "expired")
    for span, constraint in (work, "jobs-max"), (wait, "pages-max"):
        assert span.end - span.start > 0.099 and span.attributes["reeve.queue.constraint"] == constraint
    (line,) = until(lambda: [line for line in json_lines(domain, "access.log") if line["status"] == 503])
    assert line["wait_ms"] >= 100
    domain.latch.open()
    assert held.reply().status == 200


@pytest.mark.parametrize("executor", ["pages", "One"])
def test_a_request_whose_client_leaves_has_its_queue_s_span(collector, domain, executor):
    domain.environment |= collector.variables()
    domain.configure(subsystem("threads", pool("bounded-queue", "One", max_threads=1, queue_length=2))).serve()
    domain.deploy("shop", policy(executor) + manager("pages", maximum=1), libraries=["traced"])
    held = domain.send("/shop/steps?do=hold")
    domain.latch.wait_held(1)
    leaving = domain.send("/shop/steps", headers=SAMPLED)
    domain.wait_for("work_managers", executor, "shop", pending=1)
    left = time.time()
    leaving.close()
    (request,), (wait,) = collector.named(REQUEST), collector.named(f"queue {executor}")
    assert request.attributes["http.response.status_code"] == 499
    assert wait.start < left < wait.end and wait.attributes["reeve.queue.limit"] == "max-threads"
    domain.latch.open()
    assert held.reply().status == 200


def test_the_wait_for_a_crashed_application_is_a_span(collector, domain):
    domain.expected_errors.append("SIGKILL")
    domain.environment |= collector.variables()
    domain.isolate = True
    domain.serve().deploy("shop", policy("pages") + manager("pages", maximum=1), libraries=["traced"])
    running = domain.send("/shop/steps?do=hold")
    domain.latch.wait_held(1)
    waiting = domain.send("/shop/steps", headers=SAMPLED)
    domain.wait_for("work_managers", "pages", pending=1)
    os.kill(domain.row("applications", "shop")["pid"], signal.SIGKILL)
    assert (running.reply().status, waiting.reply().status) == (502, 200)
    (request,), (wait,) = collector.named(REQUEST), collector.named("queue shop")
    assert (wait.parent, wait.attributes["reeve.queue.limit"]) == (request.id, "restart")


def test_failures_mark_their_spans(collector, domain):
    domain.expected_errors.append("sold out|no such table|late")
    domain.environment |= collector.variables()
    serve_shop(domain)
    domain.latch.open()
    assert domain.request("/shop/steps?do=bean&item=none", headers=SAMPLED).status == 500
    assert "sold out" in collector.named("Stock.reserve")[0].error
    assert collector.named(REQUEST)[0].attributes["error.type"] == "500"
    domain.request("/shop/steps?do=lease&sql=SELECT+1+FROM+absent", headers=SAMPLED)
    (statement,) = collector.named("SELECT absent")
    assert statement.error == "" and re.fullmatch(r"\w{5}", statement.attributes["error.type"])
    domain.get("/shop/steps?do=send&body=throw", headers=SAMPLED)
    assert collector.named("process Orders")[0].error == "told to throw"

    domain.get("/shop/steps?do=timer", headers=SAMPLED)
    (timer,) = collector.named("timer", trace=None)
    assert (timer.parent, timer.error) == ("", "late") and timer.trace != TRACE
    domain.wait_for_log(f"trace_id={timer.trace}")

    assert domain.request("/nowhere", method="BREW", headers=SAMPLED).status == 404
    (unknown,) = collector.named("HTTP")
    assert (unknown.error, unknown.attributes["http.request.method"]) == (None, "_OTHER")


def test_config_xml_turns_it_on_and_off_while_the_server_runs(collector, domain):
    def configure(*content, **settings):
        return domain.configure(server(tag("tracing", *content, **settings))).run("reload")

    domain.environment["OTEL_BSP_SCHEDULE_DELAY"] = "10"
    domain.configure(server()).serve().deploy("shop", libraries=["traced"])
    domain.get("/shop/steps", headers=SAMPLED)
    assert tracing(domain)["state"] == "off" and "span-exporter" not in domain.threads()

    key, team = tag("header", name="X-Key", value="k"), tag("resource-attribute", name="team", value="a")
    assert "tracing: changed" in configure(
        key, team, endpoint=collector.url + "/otlp/", sample_ratio=0, service_name="s"
    )
    assert domain.get("/shop/steps").split()[1].endswith("-00")
    assert domain.get("/shop/steps", headers=SAMPLED).split()[1].endswith("-01")
    (span,) = collector.named(REQUEST)
    assert span.resource == {"service.name": "s", "reeve.application": "shop", "reeve.server": "test", "team": "a"}
    assert [(path, headers["X-Key"]) for path, headers in collector.requests[:1]] == [("/otlp/v1/traces", "k")]
    until(lambda: tracing(domain)["exported_spans"] == 2)

    configure(endpoint=collector.url, sample_ratio=0, follow_caller="false")
    assert domain.get("/shop/steps", headers=SAMPLED).split()[1].endswith("-00")
    configure()
    domain.get("/shop/steps", headers=SAMPLED)
    assert {"state": "off", "queued_spans": 0, "exported_spans": 2}.items() <= tracing(domain).items()

    text = domain.configure(server(tag("tracing", endpoint="collector:4318", sample_ratio=2, protocol="grpc"))).run(
        "check", code=1
    )
    assert all(words in text for words in ("http:// or https://", "from 0 to 1", "http/protobuf"))


def test_spans_go_over_tls_only_to_a_collector_that_is_trusted(collector, domain):
    certificate = certify(domain, "collector")
    collector.use_tls(certificate, certificate.with_suffix(".key"))
    domain.environment["OTEL_BSP_SCHEDULE_DELAY"] = "10"
    domain.configure(server(tag("tracing", endpoint=collector.url))).serve().deploy("shop", libraries=["traced"])
    domain.get("/shop/steps", headers=SAMPLED)
    until(lambda: "certificate" in tracing(domain)["reason"])
    assert not collector.requests
    domain.configure(server(tag("tracing", endpoint=collector.url, ca_file="config/tls.crt"))).run("reload")
    collector.named(REQUEST)


def test_what_is_queued_is_sent_at_shutdown(collector, domain):
    domain.environment |= collector.variables(
        BSP_SCHEDULE_DELAY=600000, EXPORTER_OTLP_COMPRESSION="gzip", EXPORTER_OTLP_HEADERS="Authorization=Bearer%20x"
    )
    domain.serve().deploy("shop", libraries=["traced"])
    trace = domain.get("/shop/steps").split()[0]
    domain.shut_down()
    assert [(span.trace, span.parent) for span in collector.spans if span.name == REQUEST] == [(trace, "")]
    assert collector.named("queue default", trace)[0].attributes["reeve.queue.limit"] == "none"
    ((_, headers),) = collector.requests
    assert (headers["Authorization"], headers["Content-Encoding"]) == ("Bearer x", "gzip")


def test_a_collector_that_hangs_costs_a_bounded_queue_and_a_flood_loses_only_its_own_spans(collector, domain):
    domain.environment |= collector.variables(BSP_MAX_QUEUE_SIZE=100, EXPORTER_OTLP_TIMEOUT=600000)
    collector.answers.clear()
    serve_shop(domain)
    client = Client(domain.port)
    assert {client.send("/shop/steps").read().status for _ in range(200)} == {200}
    client.close()
    domain.get("/stock/steps", headers=SAMPLED)
    status = tracing(domain)
    assert status["queued_spans"] <= 100 + 50 and status["queued_spans"] + status["dropped_spans"] == 402
    assert domain.account("span-queue", "stock")["refused"] == 0
    assert "span-queue" in domain.run("why", "shop")
    collector.answers.set()
    collector.named("GET /stock/steps/*")


def test_a_passing_failure_is_tried_again_and_a_refusal_is_not(collector, domain):
    domain.environment |= collector.variables()
    collector.status = 503
    domain.serve().deploy("shop", libraries=["traced"])
    domain.get("/shop/steps", headers=SAMPLED)
    domain.wait_for_log("spans cannot be sent to the collector: it answers 503")
    assert tracing(domain)["state"] == "failing"
    collector.status = 200
    collector.named(REQUEST)
    domain.wait_for_log("the collector takes spans again")
    until(lambda: tracing(domain)["exported_spans"] == 2)
    collector.status = 400
    domain.get("/shop/steps")
    until(lambda: tracing(domain)["dropped_spans"] == 2)


def test_a_trace_goes_to_another_member_with_remote_work_and_messages(collector, cluster):
    cluster.add_nodes(1)[0].start()
    members = {name: cluster.join(name) for name in "ab"}
    for name, member in members.items():
        text = member.config.read_text()
        added = tag("tracing", endpoint=collector.url)
        member.config.write_text(text.replace("</server>", added + "</server>"))
        member.run("reload")
        member.deploy("shop", manager("jobs") + manager("mail"), libraries=["traced"], listen="yes" * (name == "b"))
    cluster.wait_for_members("a", "ab")
    for _ in members:
        assert members["a"].get("/shop/steps?do=remote&name=order&value=17", headers=SAMPLED) == TRACE
    members["a"].get("/shop/steps?do=send&body=x&name=order&value=18", headers=SAMPLED)
    assert {span.resource["reeve.server"] for span in collector.named("remote work far", count=2)} == {"a", "b"}
    (processed,) = collector.named("process Orders")
    assert (processed.resource["reeve.server"], processed.parent) == ("b", collector.named("send Orders")[0].id)
    members["b"].wait_for_log(f"step remote work {{trace_id={TRACE}, order=17}}")
    members["b"].wait_for_log(f"step message with 0 properties {{trace_id={TRACE}, order=18}}")
