"""The logging subsystem and the access log, as config.xml sets them."""

import re
import signal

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
    assert re.search(r'"GET /shop/wm\?q=\\x22x HTTP/1.1" 503 .* refused=capacity$', refused)
    assert re.search(r'"GET /shop/hold HTTP/1.1" 200 1 app=shop wm=w wait=[\d.]+ thread=[\d.]+ refused=-$', served)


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
