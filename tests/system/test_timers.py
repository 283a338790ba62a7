"""Calendar timers: on one server, and on one member of a cluster."""

import base64
import json
import time
from collections import namedtuple
from datetime import datetime
from urllib.parse import urlencode

import pytest
from harness.domain import LIBRARIES, SANITIZED
from harness.waiting import until
from harness.xml import manager

Run = namedtuple("Run", "due label")
YEARLY = {"cron": "@yearly", "zone": "UTC"}


def application(domain, **settings):
    return domain.application("app", manager("jobs"), libraries=["calendar"], **settings)


def schedule(domain, **parameters):
    return domain.get("/app/schedule?" + urlencode(parameters))


def runs(latch, name="job"):
    return [Run(int(due), label) for _, due, label in (each.split(" ") for each in latch.labels(name + " "))]


def wait_for_more_runs(latch, count=1):
    latch.wait_for("job ", len(runs(latch)) + count)


def listed(domain):
    (timer,) = domain.api("/timers")["timers"]
    return timer


def milliseconds(text):
    return round(datetime.fromisoformat(text).timestamp() * 1000)


def test_a_bad_timer_is_refused_with_its_cause(domain, either_process):
    domain.expected_errors.append("hour field")
    bad = application(domain, timer="job", cron="0 24 * * *", zone="UTC")
    assert "its hour field has '24', which is not a number from 0 to 23" in domain.serve().run("deploy", bad, code=1)
    domain.run("deploy", application(domain))
    assert "no time zone 'Europe/Atlantis'" in schedule(domain, cron="@daily", zone="Europe/Atlantis")
    assert "from 100 ms to 366 days" in schedule(domain, every=10)
    assert "cannot be a timer's name" in schedule(domain, timer="../job", **YEARLY)
    assert "needs a name" in schedule(domain, one_member=1, **YEARLY)
    assert schedule(domain, timer="job", cancel=1, **YEARLY) == "scheduled"
    assert schedule(domain, timer="job", **YEARLY) == "scheduled"
    assert "already has a timer named 'job'" in schedule(domain, timer="job", **YEARLY)
    assert listed(domain)["name"] == "job"


def test_names_and_the_list_are_bounded(domain):
    domain.serve().run("deploy", application(domain))
    assert "may use 1000 names" in schedule(domain, timer="job", count=1001, cancel=1, **YEARLY)
    assert schedule(domain, count=103, **YEARLY) == schedule(domain, timer="job7", **YEARLY) == "scheduled"
    until(lambda: "3 more timers without a name" in domain.run("timers"))
    assert [each["name"] for each in domain.json("timers")["timers"]] == ["job7"] + [""] * 100


def test_each_kind_of_timer_is_listed_with_its_last_failure(domain, either_process):
    domain.expected_errors.append("timer.* failed: told to throw")
    assert domain.serve().run("timers") == "None.\n"
    domain.run("deploy", application(domain, timer="job", every=100, one_member=1))
    domain.latch.release(order="throw")
    domain.latch.wait_for("job ", 2)
    assert {event.work_manager for event in domain.latch.events} == {"jobs"}
    timer = listed(domain)
    assert (timer["state"], timer["last_failure"], timer["one_member"]) == ("running", "told to throw", False)
    assert milliseconds(timer["next_run"]) == runs(domain.latch)[1].due + 100
    assert domain.json("why", "app/job")["answers"][0]["limit"] == "still-running"

    schedule(domain, timer="plain", rate=3600)
    domain.latch.release(domain.latch.wait_held(2)[1], order="throw")
    until(
        lambda: domain.api("/timers")["timers"][1]["next_run"] and "3600 s of app last failed" in domain.run("timers")
    )
    plain = domain.api("/timers")["timers"][1]
    assert round((milliseconds(plain["next_run"]) - milliseconds(plain["last_run"])) / 60_000) == 60


def test_a_redeploy_waits_for_the_run_and_the_new_version_goes_on_from_it(domain, either_process):
    domain.serve().run("deploy", application(domain, timer="job", every=100, label="old"))
    domain.latch.wait_held(1)
    redeploy = domain.spawn("redeploy", application(domain, timer="job", every=100, label="new"))
    until(lambda: listed(domain)["state"] == "suspended")
    domain.wait_for_log("version 1 has left service")
    domain.latch.open()
    redeploy.communicate()
    wait_for_more_runs(domain.latch, 2)
    first, *rest = runs(domain.latch)
    assert first.label == "old" and {run.label for run in rest} == {"new"} and first.due < rest[0].due
    assert listed(domain)["last_failure"] == ""


def test_a_run_that_hangs_in_a_forced_version_does_not_hold_back_the_next(domain):
    domain.serve().run("deploy", application(domain, timer="job", every=100, label="old"))
    domain.latch.wait_held(1)
    domain.run("redeploy", application(domain, timer="job", every=100, label="new"), "--timeout", 0)
    assert domain.latch.wait_held(2)[1].endswith("new")
    assert "was interrupted" in listed(domain)["last_failure"]


def test_a_run_that_crashes_its_process_is_a_failure_and_is_not_repeated(domain):
    domain.expected_errors += ["SIGABRT", "process has ended"]
    domain.serve().run("deploy", application(domain, timer="job", every=100), "--isolate")
    domain.latch.release(order="abort")
    domain.latch.wait_for("job ", 2)
    first, second = runs(domain.latch)
    assert first.due < second.due and listed(domain)["last_failed"]


def test_a_record_that_cannot_be_read_stops_only_its_timer(domain):
    domain.latch.open()
    record = domain.root / "state/timers/app/job.json"
    domain.serve().run("deploy", application(domain, timer="job", every=100))
    domain.latch.wait_for("job ")
    domain.shut_down()
    stored = json.loads(record.read_text())
    assert stored["format"] == 1
    record.write_text(json.dumps({**stored, "format": 2}))
    assert "job.json is a timer's record of format 2" in domain.run("serve", "--port", 0, code=1)

    record.write_text("{")
    domain.serve()
    until(lambda: "job.json is damaged" in domain.run("timers"))
    assert domain.json("why", "job")["answers"][0]["limit"] == "timer-record"
    record.unlink()
    wait_for_more_runs(domain.latch)
    domain.run("undeploy", "app")
    assert not record.parent.exists()


@pytest.mark.skipif(SANITIZED, reason="a sanitizer's library must be loaded before any other")
def test_a_nightly_timer_through_summer_time_a_kill_and_an_outage(domain):
    def serve_at(moment):
        shift = milliseconds(moment) // 1000 - int(time.time())
        domain.serve(prefix=["env", f"LD_PRELOAD={LIBRARIES / 'shifted_clock.so'}", f"REEVE_TEST_CLOCK_SHIFT={shift}"])

    def due_times():
        return [run.due for run in runs(domain.latch)]

    # On 28 March, Berlin's clocks skip 02:30.
    nightly = application(domain, timer="job", cron="30 2 * * *", zone="Europe/Berlin")
    serve_at("2027-03-27T12:00:00Z")
    domain.run("deploy", nightly)
    until((domain.root / "state/timers/app/job.json").exists)
    assert listed(domain)["next_run"] == "2027-03-28T01:00:00Z"
    domain.shut_down()

    serve_at("2027-03-28T00:59:58Z")
    domain.latch.wait_held(1)
    assert listed(domain)["last_run"] >= "2027-03-28T01:00:00"
    domain.kill()
    domain.latch.open()

    serve_at("2027-03-28T00:30:00Z")  # and the clock has been set back
    until(lambda: "was interrupted" in listed(domain)["last_failure"])
    assert listed(domain)["next_run"] == "2027-03-29T00:30:00Z"
    domain.shut_down()

    serve_at("2027-04-02T12:00:00Z")
    domain.latch.wait_for("job ", 2)
    domain.run("redeploy", nightly)
    until(lambda: listed(domain)["last_run"])
    domain.shut_down()
    assert due_times() == [milliseconds("2027-03-28T01:00:00Z"), milliseconds("2027-04-02T00:30:00Z")]


def start_members(cluster, names, **settings):
    for name in names:
        cluster.join(name, member_timeout_millis=2000)
    for name, member in cluster.members.items():
        member.run("deploy", application(member, timer="job", label=name, **settings))
    return dict(cluster.members)


def stored_record(cluster):
    query = json.dumps({"last_by_subj": "reeve.shop.timer.app.job"})
    reply = cluster.nodes[0].request("$JS.API.STREAM.MSG.GET.reeve~shop~timers", query)
    return json.loads(base64.b64decode(reply["message"]["data"]))


def test_one_of_three_members_runs_each_due_time_through_redeploys_and_deaths(cluster):
    period = 3000 if SANITIZED else 1000
    latch = cluster.latch
    latch.open()
    for node in cluster.add_nodes(3):
        node.start()
    members = start_members(cluster, "abc", every=period, one_member=1)
    until(lambda: runs(latch) and all(listed(member)["state"] != "trouble" for member in members.values()))
    settled = len(runs(latch))

    for name, member in members.items():
        member.run("redeploy", application(member, timer="job", label=name, every=period, one_member=1))
        wait_for_more_runs(latch)

    # The member that ran last dies between two runs. Up to here no due time is lost.
    wait_for_more_runs(latch)
    last = members.pop(runs(latch)[-1].label)
    until(lambda: listed(last)["state"] == "waiting" and not stored_record(cluster)["run"])
    last.kill()
    wait_for_more_runs(latch, 2)
    unbroken = [run.due for run in runs(latch)[settled:]]
    assert unbroken == list(range(unbroken[0], unbroken[-1] + 1, period))

    # The next dies in the middle of a run, which the last member has been waiting for.
    latch.shut()
    latch.wait_held(1)
    interrupted = runs(latch)[-1]
    dying = members.pop(interrupted.label)
    ((name, survivor),) = members.items()
    until(lambda: time.time() * 1000 > interrupted.due + 2.5 * period)
    assert listed(survivor)["state"] == "running-elsewhere" and runs(latch)[-1] == interrupted
    dying.kill()
    latch.open()
    wait_for_more_runs(latch, 2)
    timer = listed(survivor)
    assert f"on {interrupted.label} was interrupted" in timer["last_failure"] and timer["last_server"] == name
    due_times = [run.due for run in runs(latch)]
    assert due_times == sorted(set(due_times))


def test_members_that_race_on_a_replicated_stream_never_share_a_due_time(cluster):
    latch = cluster.latch
    latch.open()
    nodes = [node.start() for node in cluster.add_nodes(3)]
    members = start_members(cluster, "abc", every=100, one_member=1, count=4)
    latch.wait_for("job", 80)
    leader = nodes[0].request("$JS.API.STREAM.INFO.reeve~shop~timers")["cluster"]["leader"]
    next(node for node in nodes if node.name == leader).kill()
    latch.wait_for("job", len(latch.labels()) + 40)
    for member in members.values():
        member.run("stop", "app")
    started = [label.rpartition(" ")[0] for label in latch.labels()]
    assert len(started) == len(set(started))


def test_without_its_broker_only_a_timer_for_one_member_waits(cluster):
    latch = cluster.latch
    latch.open()
    node = cluster.add_nodes(1)[0].start()
    a = start_members(cluster, "a", every=100, one_member=1)["a"]
    latch.wait_for("job ")
    node.kill()
    until(lambda: "broker is unavailable" in listed(a)["trouble"])
    before = runs(latch)
    schedule(a, timer="own", every=100)
    latch.wait_for("own ", 3)
    assert runs(latch) == before
    node.start()
    wait_for_more_runs(latch, 2)
    due_times = [run.due for run in runs(latch)]
    assert due_times == sorted(set(due_times))
