"""A short soak, and proof that each rule of its books can fail."""

import subprocess
import sys

import pytest
from harness.domain import BUILD, ROOT

sys.path.append(str(ROOT / "tests/soak"))

import flatness  # noqa: E402
from books import CAPACITY, NO_REPLY, Books, Entry, Fault, Request, Upset  # noqa: E402


def test_a_short_soak_passes():
    command = [ROOT / "scripts/soak", "--built", BUILD, "--minutes", "0.05", "--seed", "1"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    for deed in ["kill of a process", "kill of the server", "rehearsal", "reload", "rollback", "stop", "undeploy"]:
        assert deed in result.stdout


class Story:
    """Books with a clock that moves at every look."""

    def __init__(self):
        self.time = 0
        self.books = Books(self.now)
        self.books.propose_limit("pages", 2)

    def now(self):
        self.time += 1
        return self.time

    def upset(self, upset, application="shop"):
        self.books.close(self.books.open(application, upset))

    def run(self, event="request", id="1", seat=1, since=None):
        self.books.read(Entry(event, id, "shop", "pages", seat, since or self.now(), self.now()))

    def request(self, kind="page", status=200, text=None, id="1", runs=None, during=None, sent=None):
        sent = sent or self.now()
        for _ in range(status == 200 if runs is None else runs):
            self.run(id=id)
        if during:
            self.upset(during)
        self.books.record(Request(id, kind, "shop", 0, "shop", sent, sent, status=status, text=text or id))

    def fails(self, words):
        with pytest.raises(Fault, match=words):
            self.books.settle()


@pytest.fixture
def story():
    return Story()


@pytest.mark.parametrize(
    "status, excuse, no_excuse",
    [
        (NO_REPLY, Upset.SERVER_KILLED, Upset.PROCESS_KILLED),
        (502, Upset.PROCESS_KILLED, Upset.STOPPED),
        (503, Upset.STOPPED, Upset.PROCESS_KILLED),
        (404, Upset.UNDEPLOYED, Upset.STOPPED),
        (424, Upset.STOPPED, Upset.TIMERS_AT_RISK),
    ],
)
def test_a_failure_needs_the_right_upset_of_its_application_at_its_time(story, status, excuse, no_excuse):
    story.request(status=status, during=excuse)
    story.books.settle()
    story.books.open("blog", excuse)
    story.request(status=status, during=no_excuse)
    story.fails("nothing excuses")


@pytest.mark.parametrize(
    "what, words",
    [
        ({"runs": 0}, "never ran"),
        ({"runs": 2}, "ran 2 times"),
        ({"text": "2"}, "not its own"),
        ({"status": 500, "during": Upset.SERVER_KILLED}, "nothing excuses"),
        ({"status": 503, "runs": 1, "during": Upset.STOPPED}, "nothing excuses"),
        ({"kind": "message", "during": Upset.WORK_AT_RISK}, "left to do never ran"),
        ({"kind": "work", "during": Upset.TIMERS_AT_RISK}, "left to do never ran"),
        ({"kind": "timer"}, "left to do never ran"),
    ],
)
def test_what_is_lost_doubled_or_mixed_up_is_a_fault(story, what, words):
    story.request(**what)
    story.fails(words)


def test_a_handler_that_nobody_asked_for_is_a_fault(story):
    story.run("sequel")
    story.fails("nobody asked")


@pytest.mark.parametrize("kind, killed", [("message", True), ("message", False), ("work", True)])
def test_only_a_message_comes_again_and_only_after_a_kill(story, kind, killed):
    story.request(kind)
    story.run("sequel")
    story.upset(Upset.PROCESS_KILLED if killed else Upset.STOPPED)
    story.run("sequel")
    story.books.settle() if kind == "message" and killed else story.fails("ran twice")


@pytest.mark.parametrize("rivals", [CAPACITY - 1, CAPACITY])
def test_a_refusal_for_capacity_needs_enough_rivals(story, rivals):
    sent = story.now()
    for rival in range(rivals):
        story.request("narrow", id=f"rival{rival}")
    story.request("narrow", 503, "the capacity is in use", sent=sent)
    story.books.settle() if rivals == CAPACITY else story.fails("nothing excuses")


def test_a_session_outlives_its_process_but_not_the_server(story):
    story.request("session", text="5", id="a")
    story.request("session", text="6", id="b")
    story.request("session", text="1", id="c", during=Upset.SERVER_KILLED)
    story.request("session", text="2", id="d")
    story.books.settle()
    story.request("session", text="1", id="e", during=Upset.PROCESS_KILLED)
    story.fails("count was 2")


def test_a_lowered_maximum_binds_only_what_comes_after_it(story):
    with pytest.raises(Fault, match="3 ran at once under a maximum of 2"):
        story.run(seat=3)
    story.books.propose_limit("pages", 1)
    earlier = story.now()
    story.books.confirm_limits()
    story.run(seat=2, since=earlier)
    with pytest.raises(Fault, match="2 ran at once under a maximum of 1"):
        story.run(seat=2)


def test_only_the_handlers_of_a_forced_stop_do_not_count_against_a_maximum(story):
    story.run(seat=1)
    story.books.open("blog", Upset.FORCED)
    with pytest.raises(Fault, match="3 ran at once"):
        story.run(seat=3)
    story.books.open("shop", Upset.FORCED)
    story.run(seat=3)


def test_timers_must_go_on_and_an_old_versions_must_not(story):
    story.run("tick", id="1.5")
    moment = story.now()
    assert not story.books.has_ticked("shop", moment)
    story.run("tick", id="2.5")
    assert story.books.has_ticked("shop", moment)
    with pytest.raises(Fault, match="old version's timer"):
        story.run("tick", id="1.5")


@pytest.mark.parametrize("measure", flatness.PLAIN)
def test_a_leak_is_growth_and_warming_up_or_a_spike_is_not(measure):
    def growth(*values):
        return flatness.growth([dict.fromkeys(flatness.PLAIN, 50) | {measure: each} for each in values], flatness.PLAIN)

    assert growth(10, 100, 100, 101, 500) == []
    (found,) = growth(100, 140, 180, 220, 260)
    assert found.startswith(f"{measure} grew from 140 to 220")
