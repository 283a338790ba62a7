"""Session beans, HTTP sessions, and their passivation."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.client import statuses
from harness.domain import write
from harness.waiting import until
from harness.xml import manager, tag

pytestmark = pytest.mark.usefixtures("either_process")

BOTH = ("probe", "components")


def bean(name, *content, **children):
    return tag("weblogic-enterprise-bean", *content, ejb_name=name, **children)


def counter(**cache):
    return {
        "beans": tag("session", ejb_name="Counter", session_type="Stateful"),
        "weblogic_beans": bean("Counter", tag("stateful-session-descriptor", tag("stateful-session-cache", **cache))),
        "libraries": BOTH,
    }


def cache(domain, prefix):
    (found,) = [each for each in domain.row("applications", "shop")["caches"] if each["name"].startswith(prefix)]
    return found


def new_session(domain, value):
    return {"Cookie": domain.request(f"/shop/session?set={value}").headers["Set-Cookie"].split(";")[0]}


def test_a_bean_runs_under_its_policy_whoever_calls_it(domain):
    declared = bean("Service", dispatch_policy="beans", jndi_name="ejb/service") + manager("beans")
    domain.serve().deploy("shop", weblogic_beans=declared, libraries=BOTH)
    domain.deploy("blog")
    assert domain.get("/shop/bean?name=Service&method=wm") == "beans"
    assert domain.get("/blog/bean?name=ejb/service&method=wm") == "beans"
    assert domain.run("call", "shop/Service", "wm") == "beans"
    assert domain.run("call", "ejb/service", "echo", "-", input="two\nlines\0") == "two\nlines\0"
    assert "the bean's own failure" in domain.run("call", "ejb/service", "throw", code=1)
    assert "absent" in domain.get("/blog/bean?name=ejb/service&method=absent")

    domain.run("stop", "shop")
    assert "application 'shop', which is stopped" in domain.get("/blog/bean?name=ejb/service&method=wm")
    assert "which is stopped" in domain.run("call", "ejb/service", "wm", code=1)


def test_a_bean_without_a_policy_stays_on_its_callers_thread(domain):
    domain.serve().deploy("shop", tag("wl-dispatch-policy", "pages") + manager("pages"), libraries=BOTH)
    assert domain.get("/shop/bean?name=Service&method=wm") == "pages"
    domain.run("stop", "shop")
    assert "which is stopped" in domain.run("call", "shop/Service", "wm", code=1)


def test_the_free_pool_bounds_a_stateless_bean(domain):
    pool = tag("stateless-session-descriptor", tag("pool", max_beans_in_free_pool=2))
    domain.serve().deploy("shop", weblogic_beans=bean("Service", pool), libraries=BOTH)
    clients = domain.send_many(5, "/shop/bean?name=Service&method=hold")
    domain.wait_for("work_managers", "default", "shop", executing=5)
    domain.latch.wait_held(2)
    for _ in clients:
        domain.latch.release()
    assert statuses(clients) == {200: 5} and domain.latch.most_held == 2


def test_entries_are_injected_and_references_are_checked_at_deploy(domain):
    def entry(name, value):
        return tag("env-entry", env_entry_name=name, env_entry_type="java.lang.String", env_entry_value=value)

    greeter = tag("session", entry("greeting", "Bonjour"), ejb_name="Greeter", session_type="Stateless")
    domain.serve().deploy("shop", web=entry("greeting", "Hello"), beans=greeter, libraries=BOTH, greeter="yes")
    assert domain.get("/shop/bean?name=Greeter&method=greet&argument=Reeve") == "Bonjour, Reeve"
    assert domain.get("/shop/entry?name=java:comp/env/greeting") == "Hello"
    assert "no env-entry 'absent'" in domain.get("/shop/entry?name=absent")

    for reference in (
        tag("resource-ref", res_ref_name="absent", res_type="javax.sql.DataSource"),
        tag("ejb-ref", ejb_ref_name="absent"),
    ):
        assert re.search(
            r"web.xml:2:.*'absent'", domain.run("deploy", domain.application("blog", web=reference), code=1)
        )


def test_a_bean_module_serves_a_web_module_of_its_application(domain):
    shop = domain.application("shop/store").parent
    billing = domain.application("shop/billing", libraries=["components"])
    (billing / "WEB-INF/lib").rename(billing / "lib")
    for descriptor in list((billing / "WEB-INF").iterdir()):
        descriptor.unlink()
    (billing / "WEB-INF").rename(billing / "META-INF")
    declared = tag("weblogic-ejb-jar", bean("Service", dispatch_policy="w"), manager("w"))
    write(billing / "META-INF/weblogic-ejb-jar.xml", declared)
    domain.serve().run("deploy", shop)
    assert domain.get("/store/bean?name=Service&method=wm") == "w"


def test_calls_that_race_with_passivation_see_the_right_state(domain):
    domain.serve().deploy("shop", **counter(max_beans_in_cache=1))
    clients = [domain.get("/shop/bean?name=Counter&method=create") for _ in range(4)]
    with ThreadPoolExecutor(6) as threads:
        counts = threads.map(
            lambda id: (id, int(domain.get(f"/shop/bean?name=Counter&method=add&id={id}"))), clients * 60
        )
        assert sorted(counts) == sorted((id, count) for id in clients for count in range(1, 61))
    assert cache(domain, "bean")["activated"] > 0
    until(lambda: cache(domain, "bean")["in_memory"] <= 1)


def test_an_instance_that_has_no_room_to_come_back_is_rejected(domain):
    domain.expected_errors.append("loses its state")
    domain.serve().deploy("shop", **counter(max_beans_in_cache=1))
    stored = domain.get("/shop/bean?name=Counter&method=create")
    for _ in range(2):
        domain.run("call", "shop/Counter", "spoil", "throw")
        until(lambda: cache(domain, "bean")["on_disk"] == 1)
    until(lambda: cache(domain, "bean")["failed"] == 2)
    assert domain.request(f"/shop/bean-uncaught?name=Counter&method=add&id={stored}").status == 503
    assert cache(domain, "bean")["refused"] == 1


def test_idle_state_goes_to_disk_comes_back_and_expires(domain):
    sessions = tag("session-descriptor", idle_timeout_secs=1)
    domain.serve().deploy("shop", sessions, **counter(idle_timeout_seconds=1, session_timeout_seconds=2))
    cookie = new_session(domain, "kept")
    instance = domain.json("call", "shop/Counter", "add")["instance"]
    until(lambda: cache(domain, "sessions").items() >= {"in_memory": 0, "on_disk": 1}.items())
    assert domain.get("/shop/session", headers=cookie) == "kept"
    until(lambda: cache(domain, "bean")["expired"] == 1)
    assert "expired" in domain.run("call", "shop/Counter", "add", "--instance", instance, code=1)


def test_a_session_has_an_unguessable_cookie_that_no_client_chooses(domain):
    domain.serve().deploy("shop")
    assert "Set-Cookie" not in domain.request("/shop/session").headers
    planted = {"Cookie": "JSESSIONID=" + "a" * 32}
    cookie = domain.request("/shop/session?set=x", headers=planted).headers["Set-Cookie"]
    assert re.fullmatch("JSESSIONID=[0-9a-f]{32}; Path=/shop; HttpOnly; SameSite=Lax", cookie)
    assert domain.get("/shop/session", headers=planted) == "-"
    mine = {"Cookie": cookie.split(";")[0]}
    assert [domain.get(f"/shop/session?{query}", headers=mine) for query in ["", "end=1", ""]] == ["x", "-", "-"]


def test_the_cache_size_bounds_the_sessions_in_memory(domain):
    domain.serve().deploy("shop", tag("session-descriptor", cache_size=8))
    cookies = [new_session(domain, number) for number in range(60)]
    until(lambda: cache(domain, "sessions")["in_memory"] <= 8)
    assert [domain.get("/shop/session", headers=cookie) for cookie in cookies] == [str(number) for number in range(60)]


def test_state_survives_a_redeployment_and_a_restart_but_not_an_undeployment(domain):
    domain.serve().deploy("shop", **counter())
    cookie = new_session(domain, "kept")
    add = "/shop/bean?name=Counter&method=add&id=" + domain.get("/shop/bean?name=Counter&method=create")
    assert domain.get(add) == "1"
    domain.redeploy("shop", **counter())
    assert (domain.get("/shop/session", headers=cookie), domain.get(add)) == ("kept", "2")
    domain.shut_down()
    assert (domain.serve().get("/shop/session", headers=cookie), domain.get(add)) == ("kept", "3")
    domain.run("undeploy", "shop")
    domain.deploy("shop", **counter())
    assert domain.get("/shop/session", headers=cookie) == "-" and "no such instance" in domain.get(add)
