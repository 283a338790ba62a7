"""Finding a work manager, and the constraints that it brings."""

import os
import shutil
from pathlib import Path

import pytest
from harness.client import statuses
from harness.domain import library, write
from harness.waiting import until
from harness.xml import limited, manager, policy, server, servlet, tag, tuning

REAL = Path(os.environ.get("REEVE_REAL_DESCRIPTORS", ""))
needs_real_files = pytest.mark.skipif(not REAL.parts, reason="REEVE_REAL_DESCRIPTORS is not set")


def assert_five_run_two_wait_and_thirteen_are_refused(domain, path, name):
    clients = domain.send_many(20, path)
    domain.latch.wait_held(5)
    domain.wait_for("work_managers", name, executing=5, pending=2, rejected=13)
    domain.latch.open()
    assert statuses(clients) == {200: 7, 503: 13}
    assert domain.latch.most_held == 5


def test_a_maximum_and_a_capacity_are_exact(domain):
    domain.serve().deploy("shop", policy("w") + manager("w", maximum=5, capacity=7))
    assert_five_run_two_wait_and_thirteen_are_refused(domain, "/shop/hold", "w")


@needs_real_files
def test_real_descriptors_deploy_unchanged(domain):
    source = shutil.copytree(REAL / "wins-web", domain.folder / "wins-web", copy_function=shutil.copyfile)
    (source / "WEB-INF/lib").mkdir()
    shutil.copy(library("probe"), source / "WEB-INF/lib")
    domain.environment["REEVE_TEST_SERVLET"] = "VerySlowJSP"
    domain.serve().run("deploy", source)
    assert_five_run_two_wait_and_thirteen_are_refused(domain, "/WorkManagerWeb/hold", "myCustomWorkManager")


@needs_real_files
def test_a_real_module_finds_its_work_manager_in_a_real_domain(domain):
    found = domain.json("explain", REAL / "parcel-web", "--domain", REAL / "domain-parcel", "--server", "ops-ms-1")
    (component,) = found["components"]
    assert (component["work_manager"], component["found_in"]) == ("wm/ops/ops-webui", "domain")
    (declared,) = [each for each in found["work_managers"] if each["name"] == "wm/ops/ops-webui"]
    assert declared["max_threads"]["count"] > 0


def test_applications_share_one_maximum(domain):
    managers = [tag("work-manager", name=name, max_threads_constraint="Four") for name in "ABC"]
    domain.configure(tuning(tag("max-threads-constraint", name="Four", count=4), *managers)).serve()
    for name in "ABC":
        domain.deploy(name, policy(name))
    running = domain.send_many(3, "/A/hold?label=A") + [domain.send("/B/hold?label=B")]
    domain.latch.wait_held(4)
    waiting = domain.send("/C/hold?label=C")
    domain.wait_for("work_managers", "C", pending=1, executing=0)
    assert domain.row("constraints", "Four").items() >= {"in_use": 4, "count": 4, "waiting": 1}.items()

    domain.latch.release("A")
    domain.latch.wait_for("C")
    domain.latch.open()
    assert statuses([*running, waiting]) == {200: 5}
    assert domain.latch.most_held == 4


def test_the_lookup_goes_from_module_to_application_to_domain_to_default(domain):
    domain.configure(tuning(*(limited(name, 30) for name in ["near", "middle", "far"]))).serve()
    names = ["near", "middle", "far", "nowhere"]
    servlets = "".join(servlet(name, f"/{name}/*", wl_dispatch_policy=name) for name in names)
    shop = domain.application("shop/store", manager("near", maximum=10), servlets).parent
    write(
        shop / "META-INF/weblogic-application.xml",
        tag("weblogic-application", manager("near", maximum=20), manager("middle", maximum=20)),
    )
    domain.run("deploy", shop)

    assert [domain.get(f"/store/{name}/wm") for name in names] == ["near", "middle", "far", "default"]
    reached = {row["name"]: row for row in domain.status()["work_managers"] if row["application"] and row["completed"]}
    assert [reached[name]["scope"] for name in names[:3]] == ["module", "application", "domain"]
    assert all(f"at most {count} " in reached[name]["settings"] for name, count in zip(names, [10, 20, 30]))
    found = {each["name"]: each["found_in"] for each in domain.json("explain", shop)["components"]}
    assert found == {"near": "module", "middle": "application", "far": "domain", "nowhere": "default"}


def test_a_servlet_gets_its_policy_in_three_ways(domain):
    managers = "".join(manager(name) for name in ["descriptor", "parameter", "module"])
    own = tag("servlet-descriptor", servlet_name="first", dispatch_policy="descriptor")
    servlets = (
        servlet("first", "/first/*", wl_dispatch_policy="parameter")
        + servlet("second", "/second/*", wl_dispatch_policy="parameter")
        + servlet("third", "/third/*")
    )
    domain.serve().deploy("shop", policy("module") + own + managers, servlets)
    found = [domain.get(f"/shop/{name}/wm") for name in ["first", "second", "third"]]
    assert found == ["descriptor", "parameter", "module"]


def test_a_domain_work_manager_named_default_replaces_the_built_in_one(domain):
    domain.configure(tuning(limited("default", 1))).serve().deploy("shop")
    clients = domain.send_many(3, "/shop/hold")
    domain.wait_for("work_managers", "default", "shop", executing=1, pending=2, scope="domain")
    domain.latch.open()
    assert statuses(clients) == {200: 3}


def test_targets_decide_what_a_server_has(domain):
    servers = tag("server", name="one") + tag("server", name="two")
    domain.configure(servers, tuning(tag("work-manager", name="reports", target="two")))
    assert "--server" in domain.run("serve", code=1)
    assert "there is no work manager 'reports'" in domain.serve("--server", "one").deploy("shop", policy("reports"))
    assert domain.get("/shop/wm") == "default"
    domain.shut_down()
    assert domain.serve("--server", "two").get("/shop/wm") == "reports"


def test_a_misspelt_policy_is_a_warning_with_its_place_and_the_nearest_name(domain):
    domain.configure(tuning(tag("work-manager", name="reports"))).serve()
    source = domain.application("shop", policy("reprots"))
    assert "shop/WEB-INF/weblogic.xml:2:21: error:" in domain.run("deploy", source, "--strict", code=1)
    assert "error:" in domain.run("check", source, "--strict", code=1)
    for output in domain.run("check", source), domain.run("deploy", source):
        assert "WEB-INF/weblogic.xml:2:21: warning:" in output and "did you mean reports" in output
    assert domain.get("/shop/wm") == "default"


def test_overload_is_a_quick_503_and_one_line_in_the_log(domain):
    domain.serve().deploy("shop", policy("w") + manager("w", maximum=2, capacity=5))
    admitted = domain.send_many(5, "/shop/hold")
    domain.wait_for("work_managers", "w", executing=2, pending=3)
    for reply in [client.reply() for client in domain.send_many(15, "/shop/hold")]:
        assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
        assert "capacity" in reply.text and "shop" not in reply.text
    assert domain.row("work_managers", "w")["rejected"] == 15
    domain.latch.open()
    assert statuses(admitted) == {200: 5}
    domain.wait_for_log("refused 15 requests")
    assert domain.log().count("refused") == 1


def test_a_minimum_runs_past_the_ceiling(domain):
    domain.configure(server(ceiling=4)).serve()
    domain.deploy("greedy")
    domain.deploy("urgent", policy("w") + manager("w", minimum=6))
    clients = domain.send_many(10, "/greedy/hold?label=greedy")
    domain.latch.wait_for("greedy", 3)
    clients += domain.send_many(6, "/urgent/hold?label=urgent")
    domain.latch.wait_for("urgent", 6)
    domain.latch.open()
    assert statuses(clients) == {200: 16}


def test_stopping_drains_one_application_and_leaves_its_neighbour_alone(domain):
    domain.configure(tuning(limited("shared", 2))).serve()
    domain.deploy("shop", policy("shared"))
    domain.deploy("blog", policy("shared"))
    accepted = [domain.send("/shop/hold?label=shop"), domain.send("/blog/hold?label=blog")]
    domain.latch.wait_held(2)
    accepted.append(domain.send("/shop/hold?label=shop"))
    domain.wait_for("work_managers", "shared", "shop", pending=1)

    stop = domain.spawn("stop", "shop")
    until(lambda: domain.row("applications", "shop")["state"] != "running")
    refused = domain.request("/shop/wm")
    assert (refused.status, refused.headers["Retry-After"]) == (503, "1") and stop.poll() is None
    domain.latch.release("shop")
    domain.latch.release("shop")
    assert stop.wait() == 0
    assert domain.get("/blog/wm") == "shared" and domain.latch.held() == ["blog"]
    domain.latch.open()
    assert statuses(accepted) == {200: 3}
    domain.run("start", "shop")
    assert domain.get("/shop/wm") == "shared"
