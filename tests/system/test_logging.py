"""The logging subsystem and the access log, as config.xml sets them."""

import re
import signal
from datetime import datetime

import pytest
from harness.telemetry import PARENT, SAMPLED, TRACE, json_lines, json_log, serve_shop
from harness.waiting import until
from harness.xml import manager, policy, server, subsystem, tag

PATTERN = "%p [%c] %X{application}/%X{work-manager} (%t) %s%n"


def logging(level, path="shop.log", pattern=PATTERN):
    return subsystem(
        "logging",
        f'<file-handler name="F"><formatter><pattern-formatter pattern="{pattern}"/></formatter>',
        f'<file relative-to="jboss.server.log.dir" path="{path}"/></file-handler>',
        f'<logger category="app.shop"><level name="{level}"/><handlers><handler name="F"/></handlers></logger>',
    )


def lines_of(file, count):
    until(lambda: file.exists() and file.read_text().count("\n") >= count)
    return file.read_text().splitlines()


def test_an_application_logs_under_its_category_and_levels_change_live(domain):
    domain.configure(logging("INFO")).serve().deploy("shop", policy("w") + manager("w"))
    domain.get("/shop/log?text=one&category=cart")
    assert "logging: changed" in domain.configure(logging("DEBUG")).run("reload")
    domain.get("/shop/log?text=two")
    lines = [re.sub(r"\d+", "N", line) for line in lines_of(domain.root / "logs/shop.log", 3)]
    assert lines == [
        "INFO [app.shop.cart] shop/w (worker-N) one",
        "DEBUG [app.shop] shop/w (worker-N) quiet two",
        "INFO [app.shop] shop/w (worker-N) two",
    ]
    domain.wait_for_log("the configuration is applied")  # with no root-logger, the default handlers stay


def test_a_bad_pattern_is_an_error_with_its_line(domain):
    assert re.search(
        r"config.xml:2:\d+: error: .*%q", domain.configure(logging("INFO", pattern="%q")).run("check", code=1)
    )


def test_a_client_cannot_forge_a_line(domain):
    domain.serve().deploy("shop")
    domain.get("/shop/log?text=x%0a2030-01-01+00:00:00,000+WARN+forged%1b[2J")
    domain.wait_for_log("forged")
    assert not re.search("^2030", domain.log(), re.MULTILINE) and "\x1b" not in domain.log()


def test_the_access_log_is_off_until_asked_for_and_gives_times_and_refusals(domain):
    domain.serve().deploy("shop", policy("w") + manager("w", capacity=1))
    domain.get("/shop/wm")
    assert not (domain.root / "logs/access.log").exists()
    domain.configure(server(tag("web-server", tag("web-server-log", logging_enabled="true")))).run("reload")
    held = domain.send("/shop/hold")
    domain.latch.wait_held(1)
    assert domain.request('/shop/wm?q="x').status == 503
    domain.latch.open()
    held.reply()
    refused, served = lines_of(domain.root / "logs/access.log", 2)
    assert re.search(r'"GET /shop/wm\?q=\\x22x HTTP/1.1" 503 .* refused=capacity trace_id=[0-9a-f]{32}$', refused)
    assert re.search(r'"GET /shop/hold HTTP/1.1" 200 1 app=shop wm=w wait=[\d.]+ thread=[\d.]+ refused=- ', served)


def test_a_full_disk_does_not_stop_requests(domain):
    (domain.root / "logs").mkdir()
    (domain.root / "logs/full.log").symlink_to("/dev/full")
    domain.configure(logging("DEBUG", "full.log")).serve().deploy("shop")
    assert {domain.get("/shop/log?text=lost") for _ in range(100)} == {"logged"}
    until(lambda: "full.log" in (domain.folder / "server.err").read_text())


def test_sighup_reopens_the_logs_even_while_config_xml_is_invalid(domain):
    domain.expected_errors.append("the reload was refused")
    domain.serve().deploy("shop")
    log = domain.root / "logs/server.log"
    domain.wait_for_log("shop version 1 is running")
    rotated = log.rename(domain.root / "logs/rotated")
    domain.config.write_text("<domain>")
    domain.process.send_signal(signal.SIGHUP)
    until(log.exists)
    domain.get("/shop/log?text=after+the+rotation")
    domain.wait_for_log("after the rotation")
    assert "after the rotation" not in rotated.read_text()


def access_log(**settings):
    return server(tag("web-server", tag("web-server-log", logging_enabled="true", **settings)))


def test_json_lines_are_valid_whatever_bytes_a_client_sends(domain):
    domain.configure(json_log(), access_log()).serve().deploy("shop", libraries=["traced"])
    odd = "".join(f"%{byte:02x}" for byte in range(256)) + "%e2%80%a8%c2%85%ed%a0%80%c3%a9"
    domain.get(f'/shop/steps/%ff%22?do=say&text={odd}&name=level&value=%ff%22%0a&raw="\\', headers=SAMPLED)
    (line,) = until(lambda: [line for line in json_lines(domain) if line["message"].startswith("\0")])
    assert line["message"] == "".join(map(chr, range(128))) + "\ufffd" * 128 + "\u2028\x85" + "\ufffd" * 3 + "\xe9"
    assert datetime.fromisoformat(line["timestamp"]).tzinfo is not None
    wanted = {"level": "INFO", "application": "shop", "trace_id": TRACE, "context.level": '\ufffd"\n'}
    assert wanted.items() <= line.items() and line["logger"] == "app.shop"

    (access,) = until(lambda: json_lines(domain, "access.log"))
    assert (wanted | {"status": 200, "component": "Steps", "span_id": line["span_id"]}).items() <= access.items()
    assert access["target"].endswith('raw="\\') and access["message"] == 'GET /shop/steps/\ufffd" 200'
    assert not any("trace_id" in each for each in json_lines(domain) if "is running" in each["message"])


def test_a_json_formatter_takes_jboss_s_settings_and_warns_of_the_rest(domain):
    keys = '<key-overrides timestamp="@t" logger-name="category" sequence="n"/>'
    extra = '<meta-data><property name="@version" value="1"/></meta-data><exception-output-type value="formatted"/>'
    domain.configure(json_log(f'<json-formatter date-format="yyyy">{keys}{extra}</json-formatter>')).serve()
    line = until(lambda: json_lines(domain))[0]
    assert line.keys() == {"@t", "level", "category", "message", "thread", "@version"} and len(line["@t"]) == 4
    text = domain.configure(json_log('<json-formatter date-format="Q" pretty-print="true" zone-id="UTC"/>')).run(
        "check"
    )
    assert len(re.findall(r"config.xml:2:\d+: warning: .*(letter 'Q'|pretty-print|zone-id)", text)) == 3


def test_the_access_log_s_format_can_be_chosen_and_it_can_share_the_console(domain):
    domain.configure(access_log(log_file_format="json", file_name="/dev/stdout")).serve()
    domain.request("/absent")
    until(lambda: '"message":"GET /absent 404"' in (domain.folder / "server.out").read_text())
    domain.configure(json_log(), access_log(log_file_format="common")).run("reload")
    domain.deploy("shop", libraries=["traced"])
    domain.get("/shop/steps?name=order&value=a+b", headers=SAMPLED)
    assert lines_of(domain.root / "logs/access.log", 1)[0].endswith(
        f" refused=- trace_id={TRACE} context.order=a\\x20b"
    )


def test_a_request_s_trace_id_is_the_client_s_if_that_is_valid(domain):
    domain.serve().deploy("shop", libraries=["traced"])
    trace, header, state = domain.get("/shop/steps", headers=SAMPLED | {"tracestate": "a=1,b=2"}).split(" ")
    assert header == f"00-{TRACE}-{PARENT}-01"  # tracing is off, so no span of this server's will be exported
    assert (trace, state) == (TRACE, "a=1,b=2")
    made = [
        domain.get("/shop/steps", headers={"tracestate": "a=1", **headers}).split(" ")
        for headers in (
            {},
            {"traceparent": SAMPLED["traceparent"].upper()},
            SAMPLED | {"Traceparent": SAMPLED["traceparent"]},
        )
    ]
    assert all(re.fullmatch(f"00-{trace}-[0-9a-f]{{16}}-00", header) and not state for trace, header, state in made)
    assert len({TRACE, *(trace for trace, _, _ in made)}) == 4


@pytest.mark.usefixtures("either_process")
def test_the_trace_id_and_log_context_follow_a_request_with_tracing_off(domain):
    domain.expected_errors.append("told to throw|log_context")
    serve_shop(domain)
    trace = domain.get("/shop/steps?do=order").split()[0]
    domain.wait_for_log("step message")
    domain.wait_for_log("step done")
    assert sorted(
        re.findall(rf"\[(\S+)\] \(.*\) step (.*) \{{trace_id={trace}(.*)\}}$", domain.log(), re.MULTILINE)
    ) == [
        ("app.shop", "done", ", order=17"),
        ("app.shop", "request", ""),
        ("app.shop", "work", ", order=17"),
        ("app.stock", "bean", ", order=17, item=pen"),
        ("app.stock", "message with 1 properties", ", order=17"),
    ]

    # The server's own lines about a request and about its message.
    domain.request("/shop/steps?do=throw&name=order&value=1,+x=}", headers=SAMPLED)
    domain.wait_for_log(f"told to throw {{trace_id={TRACE}, order=1\\x2c x=\\x7d}}")
    domain.get("/shop/steps?do=send&body=throw&name=order&value=2", headers=SAMPLED)
    domain.wait_for_log(f"from Orders: told to throw {{application=stock, trace_id={TRACE}, order=2}}")
    domain.wait_for_log(f"was dropped: told to throw {{trace_id={TRACE}, order=2}}")

    assert domain.request("/shop/steps?name=a+b&value=1").status == 500
    domain.wait_for_log("log_context cannot take the name 'a b'")


@pytest.mark.usefixtures("either_process")
def test_the_line_about_a_deferred_reply_has_its_own_request_s_trace_id(domain):
    domain.serve().deploy("shop", policy("w") + manager("w"), libraries=["traced"])
    deferred = domain.send("/shop/later?order=17", headers=SAMPLED)
    domain.wait_for("work_managers", "w", executing=0, deferred=1)
    domain.get("/shop/later")
    assert deferred.reply().status == 500
    domain.wait_for_log(f"was dropped without end() {{trace_id={TRACE}, order=17}}")


def test_a_stored_message_keeps_its_context_through_a_restart(domain):
    serve_shop(domain)
    domain.run("stop", "stock")
    domain.get("/shop/steps?do=send&body=12345&name=order&value=17", headers=SAMPLED)
    assert domain.row("queues", "Orders")["bytes"] == 5
    domain.kill()
    domain.serve().run("start", "stock")
    domain.wait_for_log(f"step message with 0 properties {{trace_id={TRACE}, order=17}}")


def test_the_lines_about_a_stuck_thread_have_its_request_s_trace_id(domain):
    domain.expected_errors.append("is stuck")
    domain.configure(json_log(), server(stuck_thread_max_time=1, stuck_thread_timer_interval=1)).serve()
    domain.deploy("shop", libraries=["traced"])
    client = domain.send("/shop/steps?do=hold", headers=SAMPLED)
    (line,) = until(lambda: [line for line in json_lines(domain) if "is stuck" in line["message"]])
    domain.process.send_signal(signal.SIGQUIT)
    (dump,) = until(
        lambda: [line for line in json_lines(domain) if "has run GET /shop/steps of shop" in line["message"]]
    )
    assert {(each["application"], each["trace_id"]) for each in (line, dump)} == {("shop", TRACE)}
    domain.latch.open()
    assert client.reply().status == 200
