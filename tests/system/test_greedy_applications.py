"""An application asks for ever more sessions, log lines, daemon work, timers or handles. Only it is held back."""

import os
from contextlib import suppress
from itertools import takewhile

import pytest
from harness.client import start_upload
from harness.waiting import until
from harness.xml import server, subsystem, tag

MIB = 1 << 20


def deploy(domain, *names):
    for name in names:
        domain.deploy(name, libraries=("greedy",))


def new_session(domain, application, size):
    """Returns the headers that name the session."""
    reply = domain.request(f"/{application}/session?bytes={size}")
    assert reply.status == 200, reply
    return {"Cookie": reply.headers["set-cookie"].split(";")[0]}


def session_cache(domain, application):
    (cache,) = domain.row("applications", application)["caches"]
    return cache


def test_large_sessions_are_passivated_and_a_neighbours_stay_in_memory(domain):
    deploy(domain.serve(), "bad", "good")
    neighbours = new_session(domain, "good", 1000)
    sessions = [new_session(domain, "bad", 8 * MIB) for _ in range(20)]
    assert session_cache(domain, "bad")["in_memory"] * 8 < 128
    assert domain.get("/bad/session", headers=sessions[0]) == str(8 * MIB)
    assert domain.get("/good/session", headers=neighbours) == "1000"
    assert session_cache(domain, "good")["passivated"] == 0
    domain.run("undeploy", "bad")


@pytest.mark.usefixtures("either_process")
def test_a_session_cannot_grow_past_its_limit_and_keeps_what_it_had(domain):
    domain.expected_errors.append("the limit is 16777216")
    deploy(domain.serve(), "bad")
    session = new_session(domain, "bad", 5)
    assert domain.request(f"/bad/session?bytes={16 * MIB}", headers=session).status == 500
    domain.wait_for_log("the limit is 16777216")
    assert domain.get("/bad/session", headers=session) == "5"


@pytest.mark.usefixtures("either_process")
def test_work_that_throws_gives_one_log_line_unless_its_result_is_asked_for(domain):
    deploy(domain.serve(), "shop")
    asking = domain.send("/shop/asked")
    domain.latch.release("out of paper")
    assert asking.reply().text == "1"
    domain.get("/shop/unasked")
    domain.latch.release("out of ink")
    domain.wait_for_log("nobody has asked for its result: out of ink")
    domain.shut_down()
    assert (domain.log().count("out of ink"), domain.log().count("out of paper")) == (1, 0)


def test_a_shutdown_saves_every_one_of_many_sessions(domain):
    deploy(domain.serve(), "shop")
    for _ in range(400):
        new_session(domain, "shop", 100)
    domain.shut_down()
    assert session_cache(domain.serve(), "shop")["on_disk"] == 400


def taken(domain, path):
    """How many the module got, and why it got no more."""
    count, _, refusal = domain.get(path).partition(" ")
    return int(count), refusal


@pytest.mark.usefixtures("either_process")
def test_leaked_daemon_work_is_rejected_before_the_descriptors_run_out(domain):
    deploy(domain.serve(prefix=("prlimit", "--nofile=1024")), "bad", "good")
    count, refusal = taken(domain, "/bad/daemons?count=1500")
    assert count == 231 and "daemon-work" in refusal
    assert taken(domain, "/good/daemons?count=5") == (5, "")
    assert "daemon-work" in domain.run("why", "bad")
    domain.run("stop", "--force", "bad")
    until(lambda: domain.row("shared_resources", "daemon-work")["used"] == 5)


@pytest.mark.usefixtures("either_process")
@pytest.mark.parametrize("resource", ["timers", "handles"])
def test_timers_and_handles_count_until_they_are_given_back(domain, resource):
    deploy(domain.serve(), "shop")
    domain.get(f"/shop/{resource}?count=100")
    assert domain.account(resource, "shop")["used"] == 100
    domain.get("/shop/give-back")
    until(lambda: domain.account(resource, "shop")["used"] == 0)


def test_handles_are_rejected_beyond_an_applications_share(domain):
    deploy(domain.serve(), "bad", "good")
    count, refusal = taken(domain, "/bad/handles?count=500000")
    assert count == 450_000 and "handles" in refusal
    assert domain.request("/bad/unasked").text.startswith("0 ") and not domain.latch.labels()
    assert taken(domain, "/good/handles?count=1000") == (1000, "")


@pytest.mark.usefixtures("either_process")
@pytest.mark.parametrize("resource", ["timers", "handles"])
def test_a_reload_raises_the_total_that_why_names(domain, resource):
    def with_total(total):
        return domain.configure(server(tag("overload-protection", tag(f"max-{resource}", total))))

    deploy(with_total(1000).serve(), "shop")
    assert taken(domain, f"/shop/{resource}?count=5000")[0] == 900
    assert f"raise max-{resource}" in domain.run("why", "shop")
    assert f"max-{resource}" in with_total(2000).run("reload")
    assert taken(domain, f"/shop/{resource}?count=5000")[0] == 900


def test_the_memory_for_sessions_is_set_at_the_start(domain):
    assert domain.serve().row("shared_resources", "state-memory")["total"] == 128 * MIB
    reloaded = domain.configure(server(tag("overload-protection", max_state_memory="4m"))).run("reload")
    assert "max-state-memory" in reloaded and "restart" in reloaded
    domain.shut_down()
    assert domain.serve().row("shared_resources", "state-memory")["total"] == 4 * MIB


def test_why_names_the_memory_for_which_an_upload_was_refused_halfway(domain):
    deploy(domain.configure(server(tag("web-server", max_post_memory="10m"))).serve(), "one", "two", "shop")
    stalled = [start_upload(domain, f"/{name}/heap", 3 * MIB, 3 * MIB - 1) for name in ("one", "two")]
    until(lambda: domain.row("shared_resources", "request-bodies")["used"] > 5.8 * MIB)
    with suppress(ConnectionError):
        start_upload(domain, "/shop/heap", 8 * MIB, 8 * MIB).close()
    until(lambda: (account := domain.account("request-bodies", "shop"))["refused"] and not account["used"])
    assert "raise max-post-memory" in domain.run("why", "shop")
    for client in stalled:
        client.reset()


def test_new_names_are_not_kept(domain):
    deploy(domain.serve(), "bad")
    domain.get("/bad/names?count=1000")
    before = int(domain.get("/bad/heap"))
    domain.get("/bad/names?count=10000")
    assert int(domain.get("/bad/heap")) - before < 10000 * 20
    domain.wait_for_log("are not reported")
    assert domain.log().count("there is no work manager") == 100


def test_on_a_stalled_log_only_the_flooder_loses_lines(domain):
    pipe = domain.folder / "pipe"
    os.mkfifo(pipe)
    handler = f'<file-handler name="F"><file path="{pipe}"/></file-handler>'
    route = '<logger category="app" use-parent-handlers="false"><handlers><handler name="F"/></handlers></logger>'
    deploy(domain.configure(subsystem("logging", handler, route)).serve(), "bad", "good")
    domain.get("/bad/flood?count=4000")
    domain.get("/good/errors?count=500")
    assert domain.account("log-queues", "good")["refused"] == 0 < domain.account("log-queues", "bad")["refused"]
    with open(pipe) as reader:
        lines = list(takewhile(lambda line: "lines were lost" not in line, reader))
        assert sum("important" in line for line in lines) == 500
        domain.shut_down()


def test_wrong_passwords_count_against_the_application_that_they_are_sent_to(domain):
    domain.run("user", "add", "ann", input="secret\n")
    deploy(domain.serve(), "bad", "good")
    flood = [domain.send("/bad/heap", user=f"guess{number}:wrong") for number in range(300)]
    until(lambda: domain.account("sign-ins", "bad")["refused"] > 0)
    domain.get("/good/heap", user="ann:secret")
    assert domain.account("sign-ins", "good")["refused"] == 0
    assert domain.account("sign-ins", "bad")["used"] > 0  # it went ahead of the flood
    for client in flood:
        client.reset()
