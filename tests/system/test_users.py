"""Who is calling: users, roles, a trusted proxy, and the request class that a caller earns."""

import itertools

import pytest
from harness.client import Client, statuses
from harness.xml import manager, policy, server, tag

ANN, BOB = "ann:sécret", "bob:hunter2"


@pytest.fixture
def users(domain):
    domain.run("user", "add", "ann", "--group", "staff", "--group", "finance", input="sécret\n")
    domain.run("user", "add", "bob", input="hunter2\r\n")


def context_class():
    def case(name, share, **who):
        return tag("context-case", tag("fair-share-request-class", name=name, fair_share=share), **who)

    cases = [
        case("Staff", 60, group_name="staff"),
        case("Known", 30, group_name="users"),
        case("Boss", 90, user_name="boss"),
        case("Stranger", 10, user_name="anonymous"),
    ]
    return policy("w") + manager("w", tag("context-request-class", *cases, name="ByCaller"))


def classes_used(domain):
    return {row["name"]: row["completed"] for row in domain.status()["request_classes"] if row["completed"]}


def test_a_proven_caller_earns_a_class_and_a_claimed_one_does_not(domain, users):
    domain.serve().deploy("shop", context_class())
    domain.run("user", "add", "boss", "--group", "staff", input="top\n")
    callers = [ANN, BOB, "boss:top", "boss:guess", "nobody:x", None]
    seen = [domain.request("/shop/echo", user=user, headers={"X-User": "boss"}).fields()["user"] for user in callers]
    assert seen == ["ann", "bob", "boss", "-", "-", "-"]
    assert classes_used(domain) == {"Staff": 1, "Known": 1, "Boss": 1, "Stranger": 3}


def test_work_inherits_its_caller(domain, users):
    domain.serve().deploy("shop", context_class())
    assert domain.get("/shop/fan-out?on=w&count=2", user=ANN) == "w w:ann w:ann"
    assert classes_used(domain) == {"Staff": 3}


@pytest.mark.parametrize("address, user, used", [("127.0.0.0/8", "carol", "Staff"), ("192.0.2.1", "-", "Stranger")])
def test_only_the_trusted_proxy_is_believed(domain, address, user, used):
    proxy = tag("trusted-proxy", address=address, user_header="X-User", groups_header="X-Groups")
    domain.configure(server(tag("web-server", proxy))).serve().deploy("shop", context_class())
    assert domain.request("/shop/echo", headers={"X-User": "carol", "X-Groups": "a, staff"}).fields()["user"] == user
    assert classes_used(domain) == {used: 1}


def deploy_guarded(domain):
    collection = tag("web-resource-collection", web_resource_name="books", url_pattern="/books/*")
    web = tag("security-constraint", collection, tag("auth-constraint", role_name="clerk"))
    web += tag("security-role", role_name="clerk") + tag("login-config", auth_method="BASIC", realm_name="Books")
    domain.serve().deploy("shop", tag("security-role-assignment", role_name="clerk", principal_name="finance"), web)


def test_a_security_constraint_holds_for_every_spelling_of_its_path(domain, users):
    deploy_guarded(domain)
    assert domain.request("/shop/books/echo", user=ANN).fields()["is_clerk"] == "yes"
    assert domain.request("/shop/books/echo", user=BOB).status == 403
    assert domain.request("/shop/open/echo", user=BOB).fields()["is_clerk"] == "no"
    for path in "/books", "//books/x", "/open/../books/x", "/%62ooks/x", "/books;a=1/x", "/open/..;/books", "/./books/":
        reply = domain.request("/shop" + path, user="ann:wrong")
        assert reply.status == 401 and 'realm="Books"' in reply.headers["WWW-Authenticate"], path


def test_no_mix_of_odd_segments_reaches_a_closed_path(domain):
    closed = tag("security-constraint", tag("web-resource-collection", url_pattern="/a b/*"), "<auth-constraint/>")
    client = Client(domain.serve().port)
    domain.deploy("shop", web=closed)
    odd = ["", ".", "..", "%2e.", "..;x", ";x", "x", "shop"]
    hidden = ["a%20b", "%61%20b;x", "WEB-INF", "web-inf;x", "%4dETA-INF"]
    seen = set()
    for first, second, name in itertools.product(odd, odd, hidden):
        reply = client.send(f"/shop/{first}/{second}/{name}/echo").read()
        seen.add(reply.status)
        if reply.status == 200:
            assert reply.fields()["path_info"].split("/")[1] in ("x", "shop"), (first, second, name)
    assert seen == {200, 400, 403, 404}


def test_a_password_is_hashed_once_and_a_removed_user_is_out_at_once(domain, users):
    deploy_guarded(domain)
    assert statuses(domain.send_many(20, "/shop/books/echo", user=ANN)) == {200: 20}
    assert domain.status()["sign_ins"]["hashed"] == 1
    assert "sécret" not in (domain.root / "config/users").read_text()
    assert domain.json("user", "list")["users"][0] == {"name": "ann", "groups": ["finance", "staff"]}
    domain.run("user", "remove", "ann")
    assert domain.request("/shop/books/echo", user=ANN).status == 401
    assert "comma" in domain.run("user", "add", "cy", "--group", "a,b", input="x\n", code=1)
    assert "no user 'ann'" in domain.run("user", "remove", "ann", code=1)


def test_a_flood_of_wrong_passwords_takes_one_thread(domain, users):
    deploy_guarded(domain)
    domain.get("/shop/books/echo", user=ANN)
    flood = [domain.send("/shop/books/echo", user=f"bob:guess{attempt}") for attempt in range(200)]
    assert domain.get("/shop/books/wm", user=ANN) == domain.get("/shop/wm") == "default"
    assert sum(thread.get("work_manager") == "sign-in" for thread in domain.api("/threads")["threads"]) <= 1
    assert set(statuses(flood)) == {401, 503}
    assert domain.status()["sign_ins"]["too_busy"] > 0
