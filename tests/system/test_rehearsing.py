"""`record` and `rehearse`. Requests are held at the latch, so the order of events is known, but not their times."""

import json
import re
import shutil
import signal

import pytest
from harness.admin import ADMIN, MONITOR, AdminPort, add_user, administration
from harness.client import statuses
from harness.domain import write
from harness.waiting import PATIENCE, until
from harness.xml import limited, manager, policy, pool, server, servlet, subsystem, tag, tuning


def hold_together(domain, count, path="/shop/hold", **keywords):
    """All of them have arrived before the first ends. Returns their statuses."""

    def arrived():
        rows = [row for row in domain.status()["work_managers"] if row["application"] == "shop"]
        return sum(row[key] for row in rows for key in ("pending", "executing", "completed", "rejected"))

    wanted = arrived() + count
    domain.latch.shut()
    clients = domain.send_many(count, path, **keywords)
    until(lambda: arrived() >= wanted)
    domain.latch.open()
    return statuses(clients)


def rehearsed(domain, *options, name="api"):
    (row,) = [row for row in domain.json("rehearse", *options)["work_managers"] if row["name"] == name]
    return row


def outcomes(figures):
    return figures["completed"], figures["refused"]


def test_a_file_is_rehearsed_without_the_server_or_its_domain(domain, either_process):
    domain.serve().deploy("shop", policy("api") + manager("api", maximum=1, capacity=4))
    assert hold_together(domain, 6) == {200: 4, 503: 2}
    assert "busy.rec has 6 tasks" in domain.run("record", "busy.rec")
    from_the_ring = rehearsed(domain, "--set", "capacity api-capacity count=6")
    domain.shut_down()
    domain.environment["REEVE_DOMAIN"] = str(domain.folder / "nowhere")
    shutil.rmtree(domain.folder / "sources")

    row = rehearsed(domain, "busy.rec", "--set", "capacity api-capacity count=6")
    assert row == from_the_ring and row["application"] == "shop"
    assert (outcomes(row["recorded"]), outcomes(row["rehearsed"])) == ((4, 2), (6, 0))
    assert [each["name"] for each in row["components"]] == ["Probe"]
    text = domain.run("rehearse", "busy.rec")
    assert re.search(r"^shop/api: Probe +recorded +4 +2 ", text, re.MULTILINE)
    assert "With nothing changed" in text and "slower under more load" in text and "wait for one reply" in text

    answer = domain.json("rehearse", "busy.rec", "--vary", "capacity api-capacity count=5..7")
    assert [each["value"] for each in answer["variations"]] == [5, 6, 7]
    assert answer["variations"][-1]["work_managers"][0]["rehearsed"]["refused"] == 0
    assert sum(outcomes(rehearsed(domain, "busy.rec", "--load", 3, "--cpus", 8)["rehearsed"])) == 18


def test_a_recording_holds_nothing_that_a_client_has_sent(domain):
    add_user(domain, "zanzibar:open sesame", "buyers")
    domain.with_data_source("Db", "jdbc:sqlite:data/zanzibar.db").configure()
    domain.serve().deploy("shop", policy("api") + manager("api", tag("share-by", key="header:X-Tenant")))
    for tenant in "zanzibar", "madagascar", "zanzibar":
        headers = {"X-Tenant": tenant}
        domain.request("/shop/zanzibar?q=zanzibar", "POST", "zanzibar", headers, "zanzibar:open sesame")
    domain.run("record", "busy.rec")
    text = (domain.folder / "busy.rec").read_text()
    assert not re.search("zanzibar|madagascar|sesame|127.0.0.1", text)
    keys = [line.split()[16:] for line in text.splitlines()[2:-1] if line.split()[4] == "1"]
    assert keys[-3] == keys[-1] != keys[-2] and all(int(key) < 9 for each in keys for key in each)


def test_awaited_work_and_leases_are_recorded(domain, either_process):
    domain.with_data_source("Db", "jdbc:sqlite:data/test.db", max_capacity=3).configure()
    domain.serve().deploy("shop", policy("api") + manager("api") + manager("jobs"))
    client = domain.send("/shop/fan-out?on=jobs&count=2&label=item")
    domain.latch.wait_held(2)
    domain.latch.open()
    assert client.reply().status == 200
    assert domain.get("/shop/sql?source=Db") == "1;"
    until(lambda: domain.row("work_managers", "jobs")["completed"] == 2)
    domain.run("record", "busy.rec")

    _, header, *lines, _ = (domain.folder / "busy.rec").read_text().splitlines()
    tasks = sorted((line.split() for line in lines), key=lambda words: int(words[5]))
    request, first_item, second_item, query = tasks[-4:]
    assert first_item[6] == second_item[6] == request[5] and int(request[12]) > 0
    assert json.loads(header)["data_sources"][int(query[7]) - 1] == "Db" and int(query[15]) > 0
    assert outcomes(rehearsed(domain, "busy.rec", name="jobs")["rehearsed"]) == (2, 0)


def test_the_next_seconds_are_recorded_through_a_redeploy(domain):
    domain.configure(tuning(limited("api", 2))).serve().deploy("shop", policy("api"), servlet("Early", "/early"))
    domain.get("/shop/early")
    domain.redeploy("shop", policy("api"), version="2")
    recorder = domain.spawn("record", "next.rec", "--seconds", 0.6, "--json")
    while recorder.poll() is None:
        domain.get("/shop/wm")
    assert json.loads(recorder.communicate()[0])["lost"] == 0
    assert [each["name"] for each in rehearsed(domain, "next.rec")["components"]] == ["Probe"]
    assert [each["name"] for each in rehearsed(domain)["components"]] == ["Early", "Probe"]


@pytest.mark.parametrize("ending", ["interrupt", "kill"])
def test_a_recording_that_ends_early_is_kept(domain, ending):
    domain.serve()
    recorder = domain.spawn("record", "early.rec", "--seconds", 3600)
    assert "Recording for 3600 s" in recorder.stderr.readline()
    recorder.send_signal(signal.SIGINT) if ending == "interrupt" else domain.kill()
    output, errors = recorder.communicate(timeout=PATIENCE)
    assert recorder.returncode == 0 and "early.rec has" in output
    assert ("ended early" in errors) == ("ended early" in domain.run("rehearse", "early.rec")) == (ending == "kill")


def test_another_config_is_tried_and_the_server_keeps_its_own(domain):
    domain.configure(tuning(limited("api", 1))).serve().deploy("shop", policy("api"))
    hold_together(domain, 3)
    before = domain.config.read_text()
    other = write(domain.folder / "next.xml", before.replace("<count>1<", "<count>3<"))
    row = rehearsed(domain, "--config", other)
    assert row["rehearsed"]["limit"] != "max-threads" and row["rehearsed"]["completed"] == 3
    write(other, before.replace("<count>1<", "<count>few<"))
    assert re.search(r"next.xml:2.*'few'", domain.run("rehearse", "--config", other, code=1))
    assert domain.config.read_text() == before and domain.row("constraints", "api-max")["count"] == 1


def test_the_work_that_is_left_out_is_named(domain):
    domain.configure(subsystem("threads", pool("unbounded-queue", "batch", max_threads=1)))
    domain.serve().deploy(
        "shop", web=servlet("Pooled", "/pooled/*", wl_dispatch_policy="batch") + servlet("Rest", "/*")
    )
    assert "no task to rehearse" in domain.run("rehearse")
    domain.deploy("gone")
    for path in "/shop/wm", "/gone/wm", "/shop/pooled/wm":
        domain.get(path)
    domain.run("undeploy", "gone")
    client = domain.send("/shop/hold")
    domain.latch.wait_held(1)
    left_out = domain.run("rehearse").partition("Left out:")[2]
    assert "named pool batch" in left_out and "default of gone" in left_out and "had not ended" in left_out
    domain.latch.open()
    assert client.reply().status == 200


@pytest.mark.parametrize(
    "words, code, message",
    [
        ("rehearse cut.rec", 1, "cut.rec:3: the file ends here, so it has been cut short"),
        ("rehearse absent.rec", 1, "cannot read absent.rec"),
        ("rehearse sources", 1, "sources is a folder"),
        ("rehearse --load 0", 2, "--load"),
        ("rehearse --vary count", 2, "KIND NAME KEY=VALUE"),
        ("rehearse --server one", 2, "only for --config"),
        ("record absent/busy.rec --seconds 3600", 1, "there is no folder"),
        ("record domain/config/config.xml", 1, "is not a recording, so it is not replaced"),
        ("rehearse --config absent.xml", 1, "there is no file absent.xml"),
    ],
)
def test_a_mistake_is_named(domain, words, code, message):
    domain.serve().deploy("shop")
    domain.get("/shop/wm")
    text = domain.api("/record")["recording"]
    write(domain.folder / "cut.rec", text[: text.rindex(" completed ")])
    assert message in domain.run(*words.split(), code=code)


def test_only_administrators_may_record_and_rehearse(domain):
    domain.configure(server(administration()), tuning(limited("api", 1)))
    add_user(domain, ADMIN, "Administrators")
    add_user(domain, MONITOR, "Monitors")
    domain.serve().deploy("shop", policy("api"))
    domain.get("/shop/wm")
    port = AdminPort(domain)
    edit = {"kind": "max-threads-constraint", "name": "api-max", "settings": ["count=2"]}
    assert [port.post(route, user=MONITOR).status for route in ("/record", "/rehearse")] == [403, 403]
    assert port.call("/rehearse", edit, user=ADMIN)["work_managers"][0]["rehearsed"]["completed"] == 1
    assert "many" in port.post("/rehearse", edit | {"settings": ["count=many"]}, user=ADMIN).text
