"""Work managers that divide their threads and their capacity between keys, such as tenants."""

import re

import pytest
from harness.admin import MONITOR, AdminPort, add_user, administration
from harness.client import start_upload, statuses
from harness.domain import write
from harness.waiting import until
from harness.xml import limited, manager, policy, server, servlet, tag, tuning


def share_by(key="header:X-Tenant", **limits):
    return tag("share-by", key=key, **limits)


def hold(domain, tenant, count=1, path=None):
    """Sends requests one at a time, so that their order is known. Each waits at the latch under its tenant's name."""
    clients = []
    for _ in range(count):
        before = arrivals(domain)
        clients.append(domain.send(path or f"/shop/hold?label={tenant}", headers={"X-Tenant": tenant}))
        until(lambda before=before: arrivals(domain) > before)
    return clients


def arrivals(domain):
    rows = [row for row in domain.status()["work_managers"] if row["application"] == "shop"]
    return sum(row[count] for row in rows for count in ("pending", "executing", "completed", "rejected"))


def keys(domain, name="api"):
    rows = domain.row("work_managers", name, "shop")["heaviest_keys"]
    return {row["key"]: (row["executing"], row["pending"]) for row in rows if row["executing"] + row["pending"]}


def test_a_quiet_tenant_takes_the_place_of_the_noisy_one_and_goes_next(domain, either_process):
    add_user(domain.configure(server(administration())), MONITOR, "Monitors")
    domain.serve().deploy("shop", policy("api") + manager("api", share_by(), maximum=1, capacity=6))
    noisy = hold(domain, "noisy", 6)
    assert domain.request("/shop/wm", headers={"X-Tenant": "noisy"}).status == 503
    assert start_upload(domain, "/shop/wm", 10, **{"X-Tenant": "noisy"}).reply().status == 503

    quiet = domain.send("/shop/hold?label=quiet", "POST", b"a body", headers={"X-Tenant": "quiet"})
    displaced = noisy.pop().reply()
    assert displaced.status == 503 and "Retry-After" in displaced.headers
    assert keys(domain) == {"noisy": (1, 4), "quiet": (0, 1)}

    why = domain.run("why", "/shop/hold")
    assert "shared by header:X-Tenant" in why and "key 'noisy': 1 running, 4 waiting, 0 deferred, 3 refused" in why
    assert re.search(
        r"^noisy +shop +api +1 +4 +0 +3 ", domain.run("top", "--frames", 1, "--interval", 0.1), re.MULTILINE
    )
    metrics = AdminPort(domain).metrics()
    assert "reeve_work_manager_active_keys" in metrics and "noisy" not in metrics

    domain.latch.release("noisy")
    assert domain.latch.wait_held(1) == ["quiet"]
    domain.latch.open()
    assert statuses([*noisy, quiet]) == {200: 6}


def test_the_limits_of_each_key_hold_through_a_redeploy(domain, either_process):
    limits = policy("api") + manager("api", share_by(max_threads_each=2, capacity_each=3))
    domain.serve().deploy("shop", limits)
    clients = hold(domain, "a", 2)
    assert domain.json("why", "/shop/hold")["answers"][0]["limit"] == "max-threads-each"

    redeploy = domain.spawn("redeploy", domain.application("shop", limits, version="2"))
    until(lambda: domain.get("/shop/version", headers={"X-Tenant": "b"}) == "2")
    clients += hold(domain, "a")
    assert domain.request("/shop/wm", headers={"X-Tenant": "a"}).status == 503
    answer = domain.json("why", "/shop/hold")["answers"][0]
    assert answer["limit"] == "capacity-each" and "key 'a'" in answer["reason"]
    assert domain.latch.wait_held(2) == ["a", "a"]
    domain.latch.open()
    assert statuses(clients) == {200: 3}
    redeploy.communicate()
    assert redeploy.returncode == 0


@pytest.mark.parametrize(
    "key, headers, expected",
    [
        ("user", {"X-User": "carol"}, "carol"),
        ("user", {}, ""),
        ("tenant", {"X-User": "carol"}, ""),
        ("client-address", {}, "127.0.0.1"),
        ("client-address", {"X-Forwarded-For": "2001:db8:1:2:3:4:5:6"}, "2001:db8:1:2::/64"),
        ("header:x-tenant", {"X-Tenant": b"<b>\\\xff"}, r"<b>\x5c\xff"),
    ],
)
def test_where_a_key_comes_from(domain, key, headers, expected):
    proxy = tag("trusted-proxy", address="127.0.0.1", user_header="X-User")
    domain.configure(server(tag("web-server", proxy))).serve().deploy(
        "shop", policy("api") + manager("api", share_by(key))
    )
    client = domain.send("/shop/hold", headers=headers)
    domain.latch.wait_held(1)
    assert keys(domain) == {expected: (1, 0)}
    domain.latch.open()
    assert client.reply().status == 200


def test_work_inherits_the_key_and_may_use_its_waiters_thread(domain, either_process):
    one_each = share_by(max_threads_each=1)
    domain.serve().deploy("shop", policy("api") + manager("api", one_each) + manager("batch", one_each))
    assert domain.get("/shop/fan-out?on=api&count=3", headers={"X-Tenant": "a"}) == "api api:- api:- api:-"

    client = domain.send("/shop/fan-out?on=batch&count=3&label=item", headers={"X-Tenant": "a"})
    until(lambda: keys(domain, "batch") == {"a": (1, 2)})
    domain.latch.open()
    assert client.reply().status == 200


def test_a_deadlock_through_max_threads_each_is_broken(domain):
    one_each = share_by(max_threads_each=1)
    web = "".join(servlet(name, f"/{name}/*", wl_dispatch_policy=name) for name in "ab")
    domain.serve().deploy("shop", manager("a", one_each) + manager("b", one_each), web)
    clients = [domain.send("/shop/a/cycle?on=b"), domain.send("/shop/b/cycle?on=a")]
    domain.latch.wait_held(2)
    domain.latch.open()
    failed, ran = sorted(client.reply().text for client in clients)
    assert ran == "ran" and failed.startswith("deadlock") and "max-threads-each (1)" in failed


def test_config_set_changes_the_limits_of_waiting_requests(domain):
    domain.configure(tuning(limited("api", 10))).serve().deploy("shop", policy("api"))
    setting = ["config", "set", "work-manager", "api"]
    assert "<key>" in domain.run(*setting, "share-by.max-threads-each=1", code=1)
    changed = domain.run(*setting, "share-by.key=header:X-Tenant", "share-by.max-threads-each=1")
    assert "share-by.key: none -> header:X-Tenant" in changed
    clients = hold(domain, "a", 4)
    assert keys(domain) == {"a": (1, 3)}
    assert "reeve config set work-manager api share-by.max-threads-each=N" in domain.run("why", "api")

    domain.run(*setting, "share-by.max-threads-each=2")
    domain.latch.wait_held(2)
    domain.run(*setting, "share-by.key=", "share-by.max-threads-each=")
    domain.latch.wait_held(4)
    assert keys(domain) == {} and "share-by" not in domain.config.read_text()
    domain.latch.open()
    assert statuses(clients) == {200: 4}


def test_a_plan_adds_share_by_and_explain_shows_it(domain):
    source = domain.application("shop", policy("api") + manager("api"))
    xpath = '/weblogic-web-app/work-manager/[name="api"]/share-by/key'
    descriptor = tag(
        "module-descriptor",
        tag("variable-assignment", name="Key", xpath=xpath),
        root_element="weblogic-web-app",
        uri="WEB-INF/weblogic.xml",
    )
    variables = tag("variable-definition", tag("variable", name="Key", value="tenant"))
    plan = write(
        domain.folder / "plan.xml",
        tag(
            "deployment-plan",
            variables,
            tag("module-override", descriptor, module_name="shop"),
            application_name="shop",
        ),
    )
    assert re.search("shared by tenant, .*from the plan", domain.run("explain", source, "--plan", plan))
    (api,) = domain.json("explain", source, "--plan", plan)["work_managers"]
    assert (api["share_by"]["key"], api["share_by"]["max_threads_each"]) == ("tenant", None)


@pytest.mark.parametrize(
    "content, message",
    [
        (share_by("cookie:id"), "header:NAME, user, tenant or client-address"),
        (share_by("header:X Tenant"), "the name of a header"),
        (share_by(None, capacity_each=1), "<key>"),
        (share_by(max_threads=1), "max-threads-each"),
        (share_by(capacity_each="many"), "<capacity-each> is 'many'"),
    ],
)
def test_a_faulty_share_by_is_an_error(domain, content, message):
    assert message in domain.run("explain", domain.application("shop", manager("api", content)), code=1)


def test_a_deferred_request_counts_against_its_key(domain, either_process):
    domain.serve().deploy("shop", manager("api", share_by(capacity_each=2)), libraries=("live",))
    clients = domain.send_many(2, "/shop/later", headers={"X-Tenant": "a"})
    domain.wait_for("work_managers", "api", deferred=2)
    assert domain.request("/shop/later", headers={"X-Tenant": "a"}).status == 503
    assert "Deferred requests hold 2 of the places" in domain.run("why", "/shop/later")
    clients.append(domain.send("/shop/later", headers={"X-Tenant": "b"}))
    domain.wait_for("work_managers", "api", deferred=3)
    for _ in clients:
        domain.get("/shop/kept/end")
    assert statuses(clients) == {201: 3}
    domain.wait_for("work_managers", "api", active_keys=0)


def test_the_tenant_comes_from_the_authenticator_and_a_crash_frees_its_threads(domain):
    domain.isolate = True
    domain.expected_errors += ["shop"]
    limits = manager("reads", share_by("tenant", max_threads_each=1))
    domain.serve().deploy("shop", limits, libraries=("service",), authenticator="yes")
    running = domain.send("/shop/hold", headers={"X-Key": "ann"})
    domain.latch.wait_held(1)
    waiting = domain.send("/shop/manager", headers={"X-Key": "bob"})
    until(lambda: keys(domain, "reads") == {"acme": (1, 1)})
    assert domain.get("/shop/manager") == "reads"

    assert domain.request("/shop/abort").status == 502
    assert (running.reply().status, waiting.reply().text) == (502, "reads")
