"""An application asks for ever more sessions, log lines, daemon work, timers or handles. Only it is held back."""

import pytest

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
