"""The cookie that carries a session's id, and the requests that keep a session alive."""

import re
import time

import pytest
from harness.domain import write
from harness.waiting import until
from harness.xml import servlet, tag


def new_session(domain, value):
    return domain.request(f"/shop/session?set={value}").headers["Set-Cookie"].partition(";")[0]


def value_in(domain, *cookies):
    return domain.get("/shop/session", headers={"Cookie": "; ".join(cookies)})


@pytest.mark.usefixtures("either_protocol")
def test_the_cookie_has_the_attributes_that_the_descriptors_give(domain):
    attributes = [
        tag("attribute", attribute_name=name, attribute_value=value)
        for name, value in [("SameSite", "Strict"), ("Priority", "High")]
    ]
    web = tag("session-config", tag("cookie-config", *attributes, name="ID", max_age=60, http_only="false"))
    weblogic = tag("session-descriptor", cookie_path="/", cookie_domain="example.com", cookie_secure="true")
    domain.serve().run("deploy", domain.application("shop", weblogic, web), "--strict")
    rest = "Path=/; Domain=example.com; SameSite=Strict; Priority=High; Secure"
    cookie = domain.request("/shop/session?set=a").headers["Set-Cookie"]
    assert re.fullmatch(f"ID=[0-9a-f]{{32}}; Max-Age=60; {rest}", cookie)
    assert domain.request("/shop/session?end=1").headers["Set-Cookie"] == f"ID=; Max-Age=0; {rest}"


@pytest.mark.usefixtures("either_protocol")
def test_every_id_that_the_client_sends_is_tried_up_to_a_limit(domain):
    domain.serve().deploy("shop")
    first, second = new_session(domain, "first"), new_session(domain, "second")
    stale = "JSESSIONID=" + "0" * 32
    assert value_in(domain, "JSESSIONID=java!-1", "JSESSIONID=", "other=1", stale, first, second) == "first"
    assert value_in(domain, *[stale] * 15, second) == "second"
    assert value_in(domain, *[stale] * 16, second) == "-"
    domain.get("/shop/session?end=1", headers={"Cookie": f"{stale}; {first}; {second}"})
    assert value_in(domain, first) == value_in(domain, second) == "-"


def test_any_request_keeps_its_session_alive(domain):
    web = servlet("Session", "/session") + servlet("Plain", "/wm")
    source = domain.application("shop", tag("session-descriptor", timeout_secs=4), web)
    write(source / "a.txt", "text")
    domain.serve().run("deploy", source)
    used = {path: new_session(domain, path) for path in ("wm", "a.txt", "missing")}
    idle = new_session(domain, "idle")
    end = time.monotonic() + 4.1
    while time.monotonic() < end:
        for path, cookie in used.items():
            domain.request("/shop/" + path, headers={"Cookie": cookie})
        time.sleep(0.1)
    assert value_in(domain, idle) == "-"
    assert [value_in(domain, cookie) for cookie in used.values()] == list(used)


def test_a_request_that_does_not_use_its_session_brings_it_back_from_disk(domain):
    def counters():
        (cache,) = domain.row("applications", "shop")["caches"]
        return cache

    domain.serve().deploy("shop", tag("session-descriptor", idle_timeout_secs=1))
    cookie = new_session(domain, "kept")
    until(lambda: counters()["on_disk"] == 1)
    domain.get("/shop/wm")
    assert counters()["activated"] == 0
    domain.get("/shop/wm", headers={"Cookie": cookie})
    assert counters()["activated"] == 1
