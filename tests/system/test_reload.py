"""Changing the configuration of a server that runs, by hand and from the command line."""

import signal

import pytest
from harness.client import Load, statuses
from harness.domain import write
from harness.waiting import until
from harness.xml import consumer, limited, manager, policy, pool, queue, server, subsystem, tag, tuning


def test_a_new_work_manager_is_used_without_a_redeployment(domain):
    domain.serve().deploy("shop", policy("reports"))
    domain.configure(tuning(limited("reports", 2)), server(listen_port=7999))
    expected = {
        "max-threads-constraint reports-max: added (count 2)",
        "shop, module shop: * moves from the built-in default to reports (domain)",
        "listen-port: 7001 -> 7999 (needs a restart)",
    }
    for words in ["reload", "--dry-run"], ["config", "diff"], ["reload"]:
        assert domain.get("/shop/wm") == "default"
        assert expected <= set(domain.run(*words).splitlines())
    assert domain.get("/shop/wm") == "reports"
    assert domain.json("config", "diff")["changed"] == []


def test_an_invalid_file_changes_nothing(domain):
    domain.expected_errors.append("the reload was refused")
    domain.configure(tuning(limited("w", 1, "Db"))).serve()
    domain.deploy("shop", manager("own", max_threads_constraint_name="Db"))
    assert "config.xml:2:" in domain.configure(tuning(limited("w", 5, "Db"), limited("v", "many"))).run(
        "reload", code=1
    )
    assert "shop/WEB-INF/weblogic.xml:2:" in domain.configure(tuning(limited("w", 5))).run("reload", code=1)
    domain.process.send_signal(signal.SIGHUP)
    domain.wait_for_log("the reload was refused")
    assert [(row["name"], row["count"]) for row in domain.status()["constraints"]] == [("Db", 1)]


def test_sighup_lowers_a_limit_and_running_work_finishes(domain):
    domain.configure(tuning(limited("w", 3))).serve().deploy("shop", policy("w"))
    clients = domain.send_many(5, "/shop/hold")
    domain.wait_for("work_managers", "w", executing=3, pending=2)
    domain.configure(tuning(limited("w", 1))).process.send_signal(signal.SIGHUP)
    domain.wait_for("constraints", "w-max", count=1, in_use=3)
    for _ in range(3):
        domain.latch.release()
    domain.wait_for("work_managers", "w", executing=1, pending=1, completed=3)
    domain.latch.open()
    assert statuses(clients) == {200: 5}


@pytest.mark.parametrize(
    "going", [tuning(limited("w", 1)), subsystem("threads", pool("unbounded-queue", "w", max_threads=1))]
)
def test_queued_work_outlives_its_work_manager_or_pool(domain, going):
    domain.configure(going).serve().deploy("shop", policy("w"))
    clients = domain.send_many(4, "/shop/hold")
    domain.wait_for("work_managers", "w", executing=1, pending=3)
    assert "there is no work manager 'w'" in domain.configure().run("reload")
    assert domain.get("/shop/wm") == "default" and domain.row("work_managers", "w")["state"] == "removed"
    domain.latch.open()
    assert [client.reply().text for client in clients] == ["w"] * 4


def test_classes_pools_queues_users_and_limits_change_live(domain):
    def configuration(share, goal, threads, post):
        classes = tag("fair-share-request-class", name="Share", fair_share=share)
        classes += tag("response-time-request-class", name="Goal", goal_ms=goal)
        managers = tag("work-manager", name="a", fair_share_request_class="Share")
        managers += tag("work-manager", name="b", response_time_request_class="Goal")
        pools = subsystem("threads", pool("unbounded-queue", "batch", max_threads=threads))
        return tuning(classes, managers), pools, server(tag("web-server", max_post_size=post))

    domain.configure(*configuration(10, 100, 1, 1000)).serve().deploy("shop", policy("batch"))
    clients = domain.send_many(3, "/shop/hold")
    domain.wait_for("thread_pools", "batch", active_count=1, queue_size=2)
    write(domain.root / "config/users", "ann:$2b$04$" + "a" * 21 + "e" + "a" * 30 + "e\n")
    changes = domain.with_queues(queue("New")).configure(*configuration(90, 900, 3, 10)).run("reload")

    assert "user ann: added" in changes and "fair-share 10 -> fair-share 90" in changes
    assert (domain.row("request_classes", "Share")["share"], domain.row("request_classes", "Goal")["goal_ms"]) == (
        90,
        900,
    )
    assert (
        domain.status()["sign_ins"]["users"] == 1
        and domain.run("queue", "send", "New", input="x") == "Sent 1 message.\n"
    )
    assert domain.request("/shop/echo", "POST", "x" * 11).status == 413
    domain.latch.wait_held(3)
    domain.latch.open()
    assert statuses(clients) == {200: 3}


def test_200_reloads_under_load_fail_no_request(domain):
    forms = [
        tuning(limited("w", 1)),
        subsystem("threads", pool("unbounded-queue", "w", max_threads=2)),
        "",
        tuning(limited("w", 3)),
    ]
    domain.serve().deploy("shop", policy("w"))
    with Load(domain.port, "/shop/fan-out?on=w&count=1", clients=3) as load:
        for round in range(200):
            assert domain.configure(forms[round % 4]).api("/reload")["changed"]
    assert not load.failures and "w w:-" in load.replies


HANDWRITTEN = """<?xml version="1.0"?>
<domain>
    <!-- sized for the old database -->
    <self-tuning>
        <max-threads-constraint>
            <name>Db</name>   <count>4</count>
        </max-threads-constraint>
    </self-tuning>
</domain>
"""


@pytest.mark.parametrize("up", [False, True])
def test_config_verbs_keep_the_file_as_it_was_written(domain, up):
    write(domain.config, HANDWRITTEN).chmod(0o640)
    if up:
        domain.serve()
    assert "count 4 -> count 8" in domain.run("config", "set", "max-threads-constraint", "Db", "count=8")
    assert (
        domain.config.read_text() == HANDWRITTEN.replace(">4<", ">8<") and domain.config.stat().st_mode & 0o777 == 0o640
    )

    domain.run("config", "create", "work-manager", "a<b", "max-threads-constraint=Db")
    assert domain.run("config", "show", "work-manager") == "work-manager a<b max-threads-constraint=Db\n"
    written = domain.config.read_text()
    assert "a<b" in domain.run("config", "delete", "max-threads-constraint", "Db", code=1)
    assert "many" in domain.run("config", "set", "max-threads-constraint", "Db", "count=many", code=1)
    assert "Gone" in domain.run("config", "set", "work-manager", "a<b", "capacity=Gone", code=1)
    assert "dry run" in domain.run("config", "delete", "work-manager", "a<b", "--dry-run")
    assert domain.config.read_text() == written
    if up:
        assert domain.row("constraints", "Db")["count"] == 8

    for _ in range(2):
        domain.run("config", "rollback")
    assert domain.config.read_text() == HANDWRITTEN
    assert "no earlier version" in domain.run("config", "rollback", code=1)


@pytest.mark.parametrize("up", [False, True])
def test_what_an_application_uses_cannot_be_deleted(domain, up):
    domain.configure(tuning(tag("work-manager", name="w"), tag("capacity", name="Room", count=9))).serve()
    domain.deploy("shop", policy("w") + manager("own", capacity_name="Room"))
    if not up:
        domain.shut_down()
    assert "in use by shop" in domain.run("config", "delete", "work-manager", "w", code=1)
    assert "in use by shop/WEB-INF/weblogic.xml:2" in domain.run("config", "delete", "capacity", "Room", code=1)


def test_an_edit_that_the_server_has_not_seen_is_never_overwritten(domain):
    write(domain.config, HANDWRITTEN)
    by_hand = HANDWRITTEN.replace(">4<", ">6<")
    write(domain.serve().config, by_hand)
    assert "reeve config diff" in domain.run("config", "set", "max-threads-constraint", "Db", "count=8", code=1)
    assert domain.config.read_text() == by_hand and "count 4 -> count 6" in domain.run("config", "diff")
    assert "config.xml.rejected" in domain.run("config", "rollback")
    assert (
        domain.config.read_text() == HANDWRITTEN and domain.config.with_suffix(".xml.rejected").read_text() == by_hand
    )


def element(domain, name, order=100, **settings):
    source = domain.application(name, **{"hooks": "tell", "version": name, **settings})
    return tag("app-deployment", name=name, source_path=source, deployment_order=order)


def test_app_deployments_deploy_in_order_at_start_and_at_reload(domain):
    elements = [element(domain, "late", 200), element(domain, "early", 10)]
    domain.configure(*elements).serve()
    assert domain.latch.labels() == ["start early", "start late"]
    assert domain.json("reload")["changed"] == []
    assert "config.xml" in domain.run("undeploy", "late", code=1)

    changes = domain.configure(element(domain, "early", 10, version="2"), element(domain, "added")).run("reload")
    assert "late: undeployed" in changes and "early: redeployed" in changes and "added: deployed" in changes
    assert [domain.request(f"/{name}/version").text[:5] for name in ["early", "added", "late"]] == [
        "2",
        "added",
        "404 N",
    ]

    domain.deploy("mine")
    assert "command line" in domain.configure(element(domain, "mine")).run("reload", code=1)
    domain.shut_down()
    assert "command line" in domain.run("serve", "--port", 0, code=1)
    assert [each["name"] for each in domain.configure().serve().json("list")["applications"]] == ["mine"]


def test_an_app_deployment_that_fails_undoes_the_whole_reload(domain):
    domain.configure(tuning(limited("w", 1)), element(domain, "old")).serve()
    domain.configure(tuning(limited("w", 5)), element(domain, "good", 1), element(domain, "bad", 2, hooks="throw"))
    assert "no licence" in domain.run("reload", code=1)
    until(lambda: [each["name"] for each in domain.json("list")["applications"]] == ["old"])
    assert domain.get("/old/version") == "old" and domain.row("constraints", "w-max")["count"] == 1


def test_config_verbs_leave_edits_of_other_files_for_a_reload(domain):
    domain.with_data_source("Db", "jdbc:sqlite:test.db", max_capacity=5).configure(tuning(limited("w", 1))).serve()
    domain.with_data_source("Db", "jdbc:sqlite:test.db", max_capacity=2)
    assert "count 1 -> count 8" in domain.run("config", "set", "max-threads-constraint", "w-max", "count=8")
    assert "count 8 -> count 1" in domain.run("config", "rollback")
    assert domain.row("data_sources", "Db")["max_capacity"] == 5
    assert "max-capacity 2" in domain.run("reload")


def test_a_queue_is_not_renamed_under_its_consumer(domain):
    domain.with_queues(queue("Old", jndi_name="jms/in")).configure().serve().deploy(
        "shop", **consumer(destination="jms/in")
    )
    assert "shop/Consumer consumes from Old" in domain.with_queues(queue("New", jndi_name="jms/in")).run(
        "reload", code=1
    )
    domain.run("stop", "shop")
    assert "destination New: added" in domain.run("reload")
