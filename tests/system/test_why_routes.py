"""`why` and `explain` show routes, and where their dispatch policies came from."""

import os
import re

import pytest
from harness.client import statuses
from harness.domain import write
from harness.waiting import until
from harness.xml import manager, policy, server, servlet, tag

SERVICE = {"libraries": ("service",)}
MANAGERS = manager("reads", maximum=1) + manager("other") + manager("module")
OVERRIDE = tag("servlet-descriptor", servlet_name="GET /manager", dispatch_policy="other")


def subjects(domain, target):
    return [answer["subject"] for answer in domain.json("why", target)["answers"]]


@pytest.mark.usefixtures("either_process")
def test_why_finds_a_route_by_its_path_its_method_or_its_name(domain):
    domain.serve().deploy("shop", MANAGERS + OVERRIDE + policy("module"), **SERVICE)
    clients = domain.send_many(2, "/shop/hold")
    until(lambda: domain.row("work_managers", "reads")["pending"] == 1)
    for target in "/shop/hold", "GET /shop/hold", "GET /hold", f"GET http://localhost:{domain.port}/shop/hold?a=b":
        (answer,) = domain.json("why", target)["answers"]
        assert answer["limit"] == "max-threads"
        assert (
            "route GET /hold of shop, with dispatch policy reads (WEB-INF/lib/service.so, from the code)"
            in answer["subject"]
        )
    assert re.search(
        r"dispatch policy other \(\S*weblogic.xml:2\), under work manager other", subjects(domain, "/shop/manager")[0]
    )

    routes = [re.search("route (.*) of shop", each)[1] for each in subjects(domain, "/shop/documents/7")]
    assert routes == ["GET /documents/{id}", "PUT /documents/{id}", "DELETE /documents/{id}"]
    assert "route POST /documents of shop, with dispatch policy module" in subjects(domain, "/shop/documents")[0]
    assert len(subjects(domain, "PUT /documents/{id}")) == 1
    assert "which takes OPTIONS, POST" in domain.run("why", "PUT /shop/documents", code=1)
    assert "no file or route" in domain.run("why", "/shop/none", code=1)

    components = {each["name"]: each for each in domain.api("/routing")["components"]}
    assert (components["GET /hold"]["kind"], components["GET /hold"]["runs_under"]["name"]) == ("route", "reads")
    domain.latch.open()
    assert statuses(clients) == {200: 2}


def test_why_names_an_authenticator_that_is_held_back(domain):
    domain.configure(server(ceiling=20)).serve().deploy("shop", MANAGERS, authenticator="yes", **SERVICE)
    clients = domain.send_many(25, "/shop/manager", headers={"X-Key": "hold"})
    until(
        lambda: any("the authentication of the requests of shop" in each for each in subjects(domain, "/shop/manager"))
    )
    domain.latch.open()
    assert statuses(clients) == {200: 25}


def test_explain_shows_routes_with_the_source_of_each_policy(domain):
    source = domain.application("shop", MANAGERS + OVERRIDE, **SERVICE)
    text = domain.run("explain", source)
    assert "route GET /hold -> reads\n    dispatch policy reads (WEB-INF/lib/service.so, from the code)" in text
    assert re.search(r"route GET /manager -> other\n    dispatch policy other \(\S*weblogic.xml:2\)", text)
    assert "route POST /documents -> default" in text

    xpath = '/weblogic-web-app/servlet-descriptor/[servlet-name="GET /hold"]/dispatch-policy'
    descriptor = tag(
        "module-descriptor", tag("variable-assignment", name="To", xpath=xpath), root_element="weblogic-web-app"
    )
    variables = tag("variable-definition", tag("variable", name="To", value="other"))
    plan = write(
        domain.folder / "plan.xml",
        tag("deployment-plan", variables, tag("module-override", descriptor, module_name="shop")),
    )
    domain.serve().run("deploy", source, "--plan", plan)
    routes = {each["name"]: each for each in domain.json("explain")["components"] if each["kind"] == "route"}
    assert routes["GET /hold"]["work_manager"] == "other" and routes["GET /hold"]["from_plan"]
    assert "from the plan" in subjects(domain, "GET /hold")[0]


def test_explain_does_without_a_library_that_cannot_be_loaded(domain):
    source = domain.application("shop", MANAGERS + policy("module"), libraries=())
    write(source / "WEB-INF/lib/broken.so", "not a library")
    text = domain.run("explain", source)
    assert "servlet * -> module" in text and "the routes of module 'shop' are not shown" in text


def test_why_says_that_the_next_request_would_wait_for_the_cpus(domain):
    cpu = min(os.sched_getaffinity(0))
    web = servlet("burner", "/burner/*") + servlet("holder", "/holder/*")
    domain.serve(prefix=["taskset", "-c", str(cpu)]).deploy("shop", web=web)
    held = domain.send("/shop/holder/hold")
    domain.latch.wait_held(1)
    until(lambda: domain.api("/why", target="/shop/holder/hold")["answers"][0]["limit"] == "none")

    burning = domain.send_many(2, "/shop/burner/burn?ms=600")
    domain.wait_for("work_managers", "default", "shop", executing=3, pending=0)
    assert domain.api("/why", target="/shop/burner/burn")["answers"][0]["limit"] == "cpus"
    domain.latch.open()
    assert statuses([held, *burning]) == {200: 3}
