"""Several members on real nats-server processes: shared queues, remote work and faults."""

import signal

from harness.cluster import BROKER_TROUBLE, ask, make_certificate, wait_for_queue
from harness.domain import write
from harness.waiting import until
from harness.xml import manager, policy, queue, tag


def test_ten_thousand_messages_are_handled_while_a_member_and_a_node_are_killed(cluster):
    nodes = [node.start() for node in cluster.add_nodes(3)]
    a, b, c = cluster.start("abc", "Orders", {"maximum": 4}, acknowledgement_wait_millis=3000)
    for member in (a, b, c):
        member.expected_errors.append(BROKER_TROUBLE)
        wait_for_queue(member)
    # Twelve in a row that wait at the latch fill all three members: at the start, and again for the kills.
    bodies = [f"hold{number}" if number < 12 or 4000 <= number < 4012 else str(number) for number in range(10000)]
    a.run("queue", "send", "Orders", input="\n".join(bodies))
    assert sorted(cluster.latch.wait_held(12)) == list("aaaabbbbcccc")
    cluster.latch.release_all()
    assert sorted(cluster.latch.wait_held(12)) == list("aaaabbbbcccc")

    stream = nodes[0].request("$JS.API.STREAM.INFO.reeve~shop~queue~Orders")
    assert stream["config"]["num_replicas"] == 3 and stream["state"]["messages"] > 5000
    c.kill()
    next(node for node in nodes if node.name == stream["cluster"]["leader"]).kill()
    cluster.latch.open()

    until(lambda: {body for _, body in cluster.handled()} == set(bodies))
    assert {member for member, _ in cluster.handled()} == set("abc")
    until(lambda: ask(b, "send", to="Orders", body="afterwards") == "sent")
    until(lambda: "afterwards" in {body for _, body in cluster.handled()})


def test_a_busy_member_leaves_messages_to_the_others_and_any_client_can_send(cluster):
    node = cluster.add_nodes(1)[0].start()
    a, b = cluster.start("ab", "Orders", {"maximum": 1})
    ask(a, "send", to="Orders", body="hold")
    (busy,) = cluster.latch.wait_held(1)
    subject = a.row("queues", "Orders")["subject"]
    assert subject == "reeve.shop.queue.Orders" and a.row("queues", "Own")["subject"] == ""
    for number in range(10):
        assert "error" not in node.request(subject, str(number), colour="red")
    free = "b" if busy == "a" else "a"
    until(lambda: len(cluster.handled()) == 10)
    assert cluster.handled() == [(free, f"{number}red") for number in range(10)]

    a.run("queue", "pause", "Orders")
    wait_for_queue(b, paused=True, in_flight=1)
    shown = b.run("status")
    assert f"Cluster shop: connected to {node.url}" in shown and "app/work" in shown


def test_each_members_listener_gets_a_copy_from_a_topic_until_it_dies(cluster):
    cluster.add_nodes(1)[0].start()
    a, b = cluster.start("ab", "News", member_timeout_millis=1000)
    until(lambda: len(a.row("queues", "News")["subscriptions"]) == 2)
    ask(a, "send", to="News", body="x")
    until(lambda: sorted(cluster.handled()) == [("a", "x"), ("b", "x")])
    b.kill()
    until(lambda: len(a.row("queues", "News")["subscriptions"]) == 1)


def test_a_member_serves_without_its_broker_and_resumes_by_itself(cluster):
    (node,) = cluster.add_nodes(1)
    (a,) = cluster.start("a", "Orders")
    a.expected_errors.append(BROKER_TROUBLE)
    for body in ("first", "second"):
        until(lambda: not a.status()["cluster"]["connected"])
        assert ask(a, "send", to="Orders", body="lost").startswith("rejected: the cluster's broker is unavailable")
        assert "were not sent: the cluster's broker" in a.run("queue", "send", "Orders", input="lost", code=1)
        assert ask(a, "send", to="Own", body="kept") == "sent"
        assert ask(a, "run", argument="x") == "x on a under jobs"
        until(lambda: "The figures of Orders are out of date: the cluster's broker" in a.run("status"))
        node.start()
        until(lambda: a.status()["cluster"]["connected"])
        assert ask(a, "send", to="Orders", body=body) == "sent"
        until(lambda: ("a", body) in cluster.handled())
        wait_for_queue(a, depth=0, in_flight=0)
        node.kill()
    assert {body for _, body in cluster.handled()} == {"first", "second"}


def test_status_answers_while_a_send_waits_for_a_frozen_broker(cluster):
    node = cluster.add_nodes(1)[0].start()
    (a,) = cluster.start("a")
    wait_for_queue(a)
    node.freeze()
    sender = a.send("/app/?do=send&to=Orders&body=x")
    until(lambda: a.row("queues", "Orders")["trouble"])
    assert not sender.has_reply()
    node.process.send_signal(signal.SIGCONT)
    assert sender.reply().text == "sent"
    wait_for_queue(a, depth=1)  # though it was published more than once


def test_credentials_and_tls(cluster):
    folder = cluster.first.folder
    pem, key = make_certificate(folder, "ours")
    make_certificate(folder, "theirs")
    cluster.add_nodes(
        1,
        "authorization { user: reeve, password: right-word }",
        f'tls {{ cert_file: "{pem}", key_file: "{key}", ca_file: "{pem}", verify: true, timeout: 30 }}',
    )[0].start()
    password = write(folder / "password", "wrong-word\n")
    a = cluster.join(
        "a",
        tag("nats-credentials", user="reeve", password_file=password),
        tag("nats-tls", ca_file=pem, certificate_file=pem, key_file=key),
    )
    b = cluster.join(
        "b",
        tag("nats-credentials", user="reeve", password="right-word"),
        tag("nats-tls", ca_file=folder / "theirs.pem", certificate_file=pem, key_file=key),
    )
    until(lambda: "authorization violation" in a.status()["cluster"]["reason"].lower())
    until(lambda: "handshake" in b.status()["cluster"]["reason"])
    for member in (a, b):
        assert "-word" not in member.log() + member.run("status", "--json") + member.run("explain", "--json")
    write(password, "right-word\n")
    wait_for_queue(a)


def test_remote_work_spreads_reports_and_is_released(cluster):
    cluster.add_nodes(1)[0].start()
    a, _, _ = cluster.start("abc", limits={"maximum": 1, "capacity": 2})
    places = {ask(a, "schedule", item=f"h{number}", argument="hold"): f"h{number}" for number in range(3)}
    assert sorted(places) == sorted(cluster.latch.wait_held(3)) == list("abc")
    until(lambda: ask(a, "status", item=places["b"]) == "started")
    assert sorted(ask(a, "schedule", item=f"q{number}", argument="x") for number in range(3)) == list("abc")
    assert ask(a, "status", item="q0") == "accepted"
    assert ask(a, "run", argument="x").startswith("rejected: no member took the work")
    cluster.latch.open()
    for place, item in places.items():
        assert ask(a, "get", item=item) == f"hold on {place} under jobs"
        assert cluster.latch.labels(item) == [f"{item} {step}" for step in ("accepted", "started", "completed")]
    for number in range(3):
        ask(a, "get", item=f"q{number}")

    on_b = places["b"]
    assert {ask(a, "run", beside=on_b, argument="x") for _ in range(6)} == {"x on b under jobs"}
    assert ask(a, "run", beside=on_b, argument="throw") == "error: told to throw"
    assert "the result cannot be sent" in ask(a, "run", beside=on_b, argument="large")
    assert "max_payload" in a.request("/app/?do=run", "POST", "x" * 2**21).text
    assert "has no kind of remote work 'other'" in ask(a, "run", kind="other")
    a.run("user", "add", "ann", input="open sesame\n")
    a.run("reload")
    assert a.get(f"/app/?do=run&beside={on_b}&argument=x", user="ann:open sesame") == "x on b under jobs for ann"

    ask(a, "schedule", item="long", beside=on_b, argument="until-released")
    cluster.latch.wait_for("waiting b")
    ask(a, "release", item="long")
    assert ask(a, "get", item="long") == "until-released on b under jobs"


def item_on(member, place):
    until(lambda: ask(member, "schedule", item=f"on-{place}", argument="x") == place)
    ask(member, "get", item=f"on-{place}")
    return f"on-{place}"


def test_a_members_death_ends_its_items_and_its_pin(cluster):
    cluster.add_nodes(1)[0].start()
    a, b, c = cluster.start("abc", limits={"maximum": 1}, member_timeout_millis=3000)
    on_b = item_on(a, "b")
    ask(a, "schedule", item="running", beside=on_b, argument="hold")
    cluster.latch.wait_held(1)
    ask(a, "schedule", item="queued", beside=on_b, argument="hold")
    ask(b, "schedule", item="orphan", beside=item_on(b, "c"), argument="until-released")
    cluster.latch.wait_for("waiting c")
    b.kill()
    assert ask(a, "run", beside=on_b, argument="x").startswith("rejected")
    assert ask(a, "get", item="running") == "error: the work was lost on member b: the member no longer answers"
    assert ask(a, "get", item="queued").startswith("rejected: the work never started on member b")
    assert cluster.latch.labels("queued") == ["queued accepted", "queued rejected"]
    cluster.latch.wait_for("released c")
    cluster.wait_for_members("a", "ac")

    b.serve("--server", "b")
    cluster.wait_for_members("a", "abc")
    assert ask(a, "run", beside=on_b, argument="x").endswith("pinned to is gone")
    item_on(a, "b")
    assert cluster.latch.held() == ["b"], "neither item ran again"


def test_a_stop_waits_for_remote_work_on_either_side(cluster):
    cluster.add_nodes(1)[0].start()
    a, b = cluster.start("ab")
    on_b = item_on(a, "b")
    ask(a, "schedule", item="held", beside=on_b, argument="hold")
    cluster.latch.wait_held(1)
    stop = b.spawn("stop", "app")
    cluster.wait_for_members("a", "a")
    assert "the application is not running" in ask(a, "run", beside=on_b, argument="x")
    assert stop.poll() is None
    cluster.latch.release("b")
    stop.communicate()
    assert stop.returncode == 0 and ask(a, "get", item="held") == "hold on b under jobs"

    b.run("start", "app")
    ask(a, "schedule", item="long", beside=on_b, argument="until-released")
    cluster.latch.wait_for("waiting b")
    a.run("stop", "app")
    assert cluster.latch.labels("released") == ["released b"] and "long completed" in cluster.latch.labels()

    a.run("start", "app")
    cluster.wait_for_members("a", "ab")
    ask(a, "schedule", item="stubborn", beside=item_on(a, "b"), argument="hold")
    cluster.latch.wait_held(1)
    a.run("stop", "app", "--force")
    cluster.latch.wait_for("stubborn completed")
    assert cluster.latch.held() == ["b"]


def test_without_a_cluster_everything_stays_in_the_process(domain):
    domain.with_queues(queue("Orders", kind="uniform-distributed-queue"))
    domain.configure(tag("cluster", name="shop"), tag("server", name="a", cluster="shop")).serve()
    domain.deploy("app", manager("jobs", maximum=1) + policy("jobs"), libraries=["member"], member="a")
    # The servlet holds the only slot, so it has to run the work itself.
    assert ask(domain, "run", item="own", argument="x") == "x on a under jobs"
    assert domain.latch.labels("own") == ["own accepted", "own started", "own completed"]
    assert ask(domain, "schedule", item="first", argument="y") == ""
    assert ask(domain, "run", beside="first", argument="throw") == "error: told to throw"
    assert ask(domain, "send", to="Orders", body="x") == "sent"
    assert domain.status()["cluster"] is None
    assert not [name for name in domain.threads() if name.startswith("nats")]
