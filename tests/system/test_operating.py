"""A domain in operation: new attempts at a start, secrets in files, logs, and live limits."""

import json
import os
import re

import pytest
from harness.admin import AdminPort, administration
from harness.domain import SAMPLES, write
from harness.waiting import until
from harness.xml import limited, manager, policy, server, subsystem, tag, tuning


@pytest.mark.parametrize("deployed_by", ["command", "config.xml"])
def test_an_application_that_fails_at_start_answers_503_and_is_tried_again(domain, either_process, deployed_by):
    domain.expected_errors.append("shop failed")
    licence = write(domain.folder / "licence", "fine")
    source = domain.application("shop", tag("isolation") if domain.isolate else "", hooks=f"${{file:{licence}}}")
    if deployed_by == "command":
        domain.configure(server(administration())).serve().run("deploy", source)
        domain.shut_down()
    else:
        domain.configure(server(administration()), tag("app-deployment", name="shop", source_path=source))
    write(licence, "throw")
    port = AdminPort(domain.serve())
    assert domain.request("/shop/wm").status == 503 and "no licence" in domain.run("why", "/shop/wm")
    assert port.get("/health/ready").status == 200
    assert (port.get("/health/ready/shop").status, port.get("/health/ready/shop").text) == (503, "failed\n")

    write(licence, "fine")
    until(lambda: port.get("/health/ready/shop").status == 200)
    assert domain.get("/shop/wm") == "default" and domain.log().count("shop failed") == 1


def test_a_failed_app_deployment_gives_up_its_context_root_when_it_is_removed(domain):
    domain.expected_errors.append("shop failed")
    domain.configure(tag("app-deployment", name="shop", source_path=domain.application("shop", hooks="throw"))).serve()
    assert domain.request("/shop/wm").status == 503
    domain.configure().run("reload")
    assert domain.request("/shop/wm").status == 404 and domain.json("list")["applications"] == []


def test_an_app_deployment_that_has_never_started_can_be_stopped(domain):
    domain.expected_errors.append("shop failed")
    licence = write(domain.folder / "licence", "throw")
    source = domain.application("shop", hooks=f"${{file:{licence}}}")
    domain.configure(tag("app-deployment", name="shop", source_path=source)).serve()
    domain.run("stop", "shop")
    assert domain.request("/shop/wm").status == 404
    write(licence, "fine")
    domain.run("start", "shop")
    assert domain.get("/shop/wm") == "default"


def test_a_changed_secret_is_not_taken_for_an_edit_of_config_xml(domain):
    secret = write(domain.root / "secrets/url", "jdbc:sqlite:data/first.db")
    domain.with_data_source("Orders", "${file:secrets/url}").configure().serve()
    write(secret, "jdbc:sqlite:data/second.db")
    create = "config", "create", "capacity", "Backlog", "count=5"
    assert "run 'reeve reload' first" in domain.run(*create, code=1)
    domain.run("reload")
    domain.run(*create)


def test_a_secret_is_read_from_its_file_at_each_reload(domain):
    secret = write(domain.root / "secrets/url", "jdbc:sqlite:data/first.db\n")
    domain.environment["SECRETS"] = "secrets"
    domain.with_data_source("Orders", "${file:${SECRETS}/url}").with_queues('<queue name="jms/orders"/>')
    domain.configure().serve().run("deploy", SAMPLES / "orders")
    assert (domain.root / "data/first.db").exists()
    secret.write_text("jdbc:sqlite:data/second.db\r\n", encoding="utf-16")
    assert domain.json("reload")["changed"] == ["data source Orders url: changed"]
    assert domain.row("data_sources", "Orders")["url"].endswith("second.db")

    secret.unlink()
    assert re.search(r"Orders.xml:1:.*cannot read .*/secrets/url: No such file", domain.run("reload", code=1))


@pytest.mark.parametrize(
    "make, cause",
    [
        (os.mkfifo, "not a regular file"),
        (os.mkdir, "not a regular file"),
        (lambda path: path.write_bytes(b"a" * 65537), "more than 64 KiB"),
        (lambda path: path.write_bytes(b"a\0b"), "not text"),
        (lambda path: path.write_bytes(b"caf\xe9"), "not text"),
    ],
)
def test_a_file_that_can_be_no_secret_is_refused(domain, make, cause):
    make(domain.root / "secret")
    assert cause in domain.run("check", domain.application("shop", key="${file:secret}"), code=1)


@pytest.mark.parametrize("formatter", ["", "<formatter><json-formatter/></formatter>"])
def test_logs_shows_one_applications_lines_with_or_without_a_server(domain, formatter):
    domain.expected_errors.append("failed in servlet")
    handler = f'<file-handler name="FILE">{formatter}<file path="logs/server.log"/></file-handler>'
    domain.configure(
        subsystem("logging", handler, '<root-logger><handlers><handler name="FILE"/></handlers></root-logger>')
    )
    domain.serve()
    for name in "shop", "shop2":
        domain.deploy(name)
        domain.request(f"/{name}/throw")
    domain.shut_down()
    lines = domain.json("logs", "shop")["lines"]
    assert any("GET /shop/throw failed" in line for line in lines) and not any("shop2" in line for line in lines)
    assert any("shop version 1 is running" in line for line in lines)
    assert domain.run("logs") == domain.log()
    assert domain.run("logs", "--lines", 1) == domain.log().splitlines(keepends=True)[-1]
    assert "did you mean shop" in domain.run("logs", "shpo", code=1)


def test_logs_follows_an_applications_own_file_through_a_rotation(domain):
    domain.expected_errors.append("failed in servlet")
    handler = '<file-handler name="SHOP"><file relative-to="jboss.server.log.dir" path="shop.log"/></file-handler>'
    logger = '<logger category="app.shop"><handlers><handler name="SHOP"/></handlers></logger>'
    domain.configure(subsystem("logging", handler, logger)).serve().deploy("shop")
    domain.request("/shop/first/throw")
    follower = domain.spawn("logs", "shop", "--follow", "--json")
    try:
        assert any("/shop/first/throw" in json.loads(line)["line"] for line in follower.stdout)
        (domain.root / "logs/shop.log").rename(domain.root / "logs/shop.log.1")
        domain.run("reload")
        domain.request("/shop/second/throw")
        assert any("/shop/second/throw" in json.loads(line)["line"] for line in follower.stdout)
        follower.stdout.close()
        follower.wait()
    finally:
        follower.kill()


def test_logs_shows_an_applications_own_file_in_any_pattern_and_does_not_guess_in_a_shared_one(domain):
    def configure(category):
        formatter = '<formatter><pattern-formatter pattern="[%t] %s%n"/></formatter>'
        handler = f'<file-handler name="F">{formatter}<file path="logs/own.log"/></file-handler>'
        logger = f'<logger category="{category}"><handlers><handler name="F"/></handlers></logger>'
        return domain.configure(subsystem("logging", handler, logger))

    configure("app.shop").serve().deploy("shop")
    domain.get("/shop/log?text=paid")
    domain.shut_down()
    assert re.search(r"^\[.*\] paid$", domain.run("logs", "shop"), re.MULTILINE)
    assert "cannot be told from the others" in configure("app").run("logs", "shop", code=1)


def count_of(domain, constraint, application="shop"):
    return domain.row("constraints", constraint, application)["count"]


def test_a_limit_of_an_application_changes_live_and_is_kept_as_its_plan(domain, either_process):
    descriptor = policy("w") + manager("w", maximum=1)
    domain.serve().deploy("shop", descriptor)
    clients = domain.send_many(3, "/shop/hold")
    domain.latch.wait_held(1)
    change = "config", "set", "max-threads-constraint", "w-max"
    assert "count 1 -> count 3" in domain.run(*change, "count=3", "--dry-run") and count_of(domain, "w-max") == 1
    assert "the plan of shop: max-threads-constraint w-max: count 1 -> count 3" in domain.run(*change, "count=3")
    domain.latch.wait_held(3)
    assert domain.row("applications", "shop")["version"] == 1
    domain.latch.open()
    assert {client.reply().status for client in clients} == {200}

    domain.run("reload")
    assert count_of(domain, "w-max") == 3 and "from the plan" in domain.run("explain")
    assert "'reeve config set' made still applies" in domain.redeploy("shop", descriptor)
    assert count_of(domain, "w-max") == 3
    domain.shut_down()
    domain.run(*change, "count=4", "queue-size=9")
    assert count_of(domain.serve(), "w-max") == 4
    assert "count 4, queue-size 9 -> count 1" in domain.run(*change, "count=", "queue-size=")


@pytest.mark.parametrize(
    "setting, cause",
    [
        ("count=many", "'many'"),
        ("cuont=2", "did you mean count"),
        ("name=other", "not a setting"),
        ("count=", "not set"),
    ],
)
def test_a_bad_limit_changes_nothing(domain, setting, cause):
    domain.serve().deploy("shop", policy("w") + manager("w", maximum=2))
    assert cause in domain.run("config", "set", "max-threads-constraint", "w-max", setting, code=1)
    assert count_of(domain, "w-max") == 2 and not list(domain.root.glob("state/applications/shop/1/plan*"))


def test_a_limit_is_looked_for_in_config_xml_first_and_a_choice_is_asked_for(domain):
    domain.configure(tuning(limited("shared", 7, "w-max"))).serve()
    for name in "shop", "blog":
        domain.deploy(name, policy("w") + manager("w", maximum=2, capacity=10))
    domain.run("config", "set", "max-threads-constraint", "w-max", "count=8")
    assert "<count>8</count>" in domain.config.read_text() and count_of(domain, "w-max") == 2

    change = "config", "set", "capacity", "w-capacity", "count=20"
    assert "shop/shop, blog/blog: choose one with --application" in domain.run(*change, code=1)
    assert "no deployed application 'wiki'" in domain.run(*change, "--application", "wiki", code=1)
    domain.run(*change, "--application", "blog")
    assert (count_of(domain, "w-capacity", "blog"), count_of(domain, "w-capacity")) == (20, 10)


def test_a_limit_is_added_to_the_plan_that_an_application_has(domain):
    path = '/weblogic-web-app/work-manager/[name="w"]/capacity/count'
    assignment = tag(
        "module-descriptor", tag("variable-assignment", name="n", xpath=path), root_element="weblogic-web-app"
    )
    variables = tag("variable-definition", tag("variable", name="n", value=30))
    plan = tag("deployment-plan", variables, tag("module-override", assignment, module_name="any-name.war"))
    source = domain.application("shop", policy("w") + manager("w", maximum=2))
    domain.serve().run("deploy", source, "--plan", write(domain.folder / "plan.xml", plan))
    domain.run("config", "set", "work-manager", "w", "max-threads-constraint.count=6", "max-queue-wait-millis=500")
    assert (count_of(domain, "w-max"), count_of(domain, "(w)")) == (6, 30)
    domain.run("config", "set", "capacity", "(w)", "count=40")
    assert count_of(domain, "(w)") == 40 and (domain.folder / "plan.xml").read_text() == plan
    domain.run("redeploy", source, "--no-plan")
    assert count_of(domain, "w-max") == 2


def test_a_limit_of_each_scope_of_an_application_with_modules_can_be_set(domain):
    domain.serve().run("deploy", SAMPLES / "reports")
    managers = domain.json("explain", SAMPLES / "reports")["work_managers"]
    own = [(each["name"], each["scope"]) for each in managers if each["scope"] in ("module", "application")]
    assert {scope for _, scope in own} == {"module", "application"}
    for name, _ in own:
        assert "-> 750 ms" in domain.run("config", "set", "work-manager", name, "max-queue-wait-millis=750")
