"""Who gets in at the admin port, and what is logged of it."""

import base64
import re

import pytest
from harness.admin import ADMIN, MONITOR, AdminPort, add_user, administration
from harness.domain import ROOT, library
from harness.xml import server, tag

# Read from the source, so that a new route cannot be left out.
ROUTES = dict(re.findall(r'ApiRoute\{"([^"]+)", CallKind::(\w+)', (ROOT / "server/admin/api/routes.cpp").read_text()))
NEW_CAPACITY = {"action": "create", "kind": "capacity", "name": "Room", "settings": ["count=3"]}


@pytest.fixture
def port(domain):
    domain.configure(server(administration(host_name="Admin.Example")))
    add_user(domain, ADMIN, "Administrators")
    return AdminPort(domain.serve())


def test_every_route_refuses_a_caller_without_credentials(domain, port):
    assert {"/status", "/shutdown", "/applications/deploy", "/config/edit"} <= ROUTES.keys()
    add_user(domain, "clerk:secret", "Clerks")
    strangers = [{}, {"user": "ann:wrong"}, {"user": "nobody:secret"}]
    strangers += [{"headers": {"Authorization": value}} for value in ("Bearer ", "Bearer " + "0" * 48, "Ticket 00")]
    for route in [*ROUTES, "/sign-in", "/sign-out", "/session", "/unknown"]:
        for stranger in strangers:
            assert port.post(route, NEW_CAPACITY, **stranger).status == 401, (route, stranger)
            assert port.get("/api" + route, **stranger).status == 401, (route, stranger)
        assert port.post(route, NEW_CAPACITY, user="clerk:secret").status == 403, route
        assert port.get(route).status == 401, route
    assert [port.get("/metrics", **stranger).status for stranger in strangers] == [401] * len(strangers)
    assert "Room" not in domain.config.read_text()
    assert port.call("/status", user=ADMIN)["server"]["state"] == "running"


def test_a_monitor_may_only_look(domain, port):
    add_user(domain, MONITOR, "Monitors")
    for route, kind in ROUTES.items():
        fields = {"target": "default"} if route == "/why" else {}
        assert port.post(route, fields, user=MONITOR).status == (200 if kind == "reading" else 403), route
    assert port.post("/console", user=ADMIN).status == 403


def test_other_sites_and_foreign_hosts_are_refused_even_with_credentials(domain, port):
    for headers, status in [
        ({"Host": "elsewhere.example"}, 403),
        ({"Host": "127.0.0.1.elsewhere.example"}, 403),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": f"http://127.0.0.1:{domain.port}"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Content-Type": "text/plain"}, 415),
    ]:
        assert port.post("/config/edit", NEW_CAPACITY, headers, user=ADMIN).status == status, headers
    assert port.get("/api/config/edit", user=ADMIN).status == 405
    assert port.get("/", headers={"Host": "elsewhere.example"}).status == 403
    assert "Room" not in domain.config.read_text()
    own = {"Host": "admin.example:1", "Origin": "https://admin.example:1", "Sec-Fetch-Site": "same-origin"}
    port.call("/config/edit", NEW_CAPACITY, headers=own, user=ADMIN)
    assert "Room" in domain.config.read_text()


def test_each_change_is_logged_with_who_made_it(domain, port):
    port.call("/config/edit", {**NEW_CAPACITY, "name": "Rehearsed", "dry_run": True}, user=ADMIN)
    assert "/shutdown has no field 'dry_run'" in port.post("/shutdown", {"dry_run": True}, user=ADMIN).text
    misspelt = {"action": "create", "kind": "capacity", "name": "Typo", "settings": ["count=1"], "dryrun": True}
    assert "has no field 'dryrun'" in port.post("/config/edit", misspelt, user=ADMIN).text
    assert "not in the query" in port.post("/reload?dry_run=true", user=ADMIN).text
    assert "Typo" not in domain.run("config", "show")
    port.call("/config/edit", NEW_CAPACITY, user=ADMIN)
    domain.run("config", "delete", "capacity", "Room")
    domain.wait_for_log('at the control socket calls /config/edit {"action":"delete"')
    assert 'user ann at 127.0.0.1 calls /config/edit {"action":"create","kind":"capacity","name":"Room"' in domain.log()
    assert "Rehearsed" not in domain.log() and "secret" not in domain.log()


def test_a_session_ends_with_signing_out_a_new_password_or_the_user(domain, port):
    first, second = port.sign_in(user=ADMIN), port.sign_in(user=ADMIN)
    port.call("/sign-out", headers=first)
    assert [port.post("/status", headers=each).status for each in (first, second)] == [401, 200]
    add_user(domain, "ann:another")
    assert port.post("/status", headers=second).status == port.post("/status", user=ADMIN).status == 401
    third = port.sign_in(user="ann:another")
    domain.run("user", "remove", "ann")
    assert port.post("/status", headers=third).status == 401


def test_the_console_verb_opens_a_port_with_a_link_that_works_once(domain):
    assert domain.serve().status()["server"]["admin_port"] is None
    number, ticket = re.search(r"http://127\.0\.0\.1:(\d+)/#ticket=(\w+)", domain.run("console")).groups()
    port, headers = AdminPort(domain, int(number)), {"Authorization": "Ticket " + ticket}
    assert "frame-ancestors 'none'" in port.get("/").headers["Content-Security-Policy"]
    assert port.post("/status", headers=headers).status == 401
    session = port.sign_in(headers=headers)
    assert port.post("/sign-in", headers=headers).status == 401
    port.call("/config/edit", NEW_CAPACITY, headers=session)

    assert "already open" in domain.run("console", "--port", domain.port, code=1)
    domain.run("console", "--close")
    reopened = AdminPort(domain, int(re.search(r":(\d+)/", domain.json("console")["url"])[1]))
    assert reopened.post("/status", headers=session).status == 401


def test_an_upload_deploys_and_leaves_nothing_behind(domain, port):
    content, size = library("probe").read_bytes(), 700_001
    upload = port.call("/applications/upload", {"file": "shop.so", "data": ""}, user=ADMIN)
    for start in range(0, len(content), size):
        piece = base64.b64encode(content[start : start + size]).decode()
        port.call("/applications/upload", {**upload, "data": piece}, user=ADMIN)
    for request, words in [
        ({"file": "../shop.so", "data": ""}, "plain name"),
        ({"upload": "../../config/.../", "data": ""}, "no upload"),
        ({**upload, "data": "?"}, "base64"),
        ({**upload, "data": "QQ==QQ=="}, "base64"),
    ]:
        assert words in port.post("/applications/upload", request, user=ADMIN).text
    assert port.call("/applications/deploy", upload, user=ADMIN)["state"] == "running"
    assert domain.get("/shop/wm") == "default"
    assert (domain.root / "state/applications/shop/1/application/WEB-INF/lib/shop.so").read_bytes() == content
    assert not list((domain.root / "state/uploads").iterdir())


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"listen_address": "0.0.0.0"}, "needs TLS"),
        ({"listen_address": "192.0.2.1", "ssl_enabled": "false"}, "needs TLS"),
        ({"administrators_group": "users"}, "takes in every user"),
    ],
)
def test_an_unsafe_admin_port_is_an_error(domain, settings, words):
    assert words in domain.configure(server(tag("administration", **settings))).run("check", code=1)
