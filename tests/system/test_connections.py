"""Connections, request bodies and unsent replies, when one application wants them all."""

import socket

import pytest
from harness.client import slow_reader, start_upload, statuses
from harness.waiting import until
from harness.xml import manager, policy, server, tag

pytestmark = pytest.mark.usefixtures("either_protocol")

MIB = 1 << 20


def web_server(*content, **settings):
    return server(tag("web-server", *content, **settings))


# Only under HTTP/1.1 does a closed connection leave it open whether the client still waits.
@pytest.mark.parametrize("either_protocol", ["http1"], indirect=True)
def test_clients_that_gave_up_on_a_hung_application_leave_room_for_its_neighbour(domain):
    domain.configure(web_server(max_connections=100)).serve().deploy("bad", policy("w") + manager("w", maximum=1))
    domain.deploy("good")
    for _ in range(150):
        domain.send("/bad/hold", headers={"Connection": "close"}).close()
    domain.wait_for("work_managers", "w", executing=1, pending=89)
    assert domain.request("/bad/wm").status == 503

    # More than the room that is left, so some of what waits for the hung application must give way.
    clients = domain.send_many(30, "/good/hold")
    domain.latch.wait_held(31)
    domain.wait_for("work_managers", "w", pending=59)
    domain.latch.open()
    assert statuses(clients) == {200: 30}


def test_a_waiting_request_that_gives_way_gets_a_503_and_never_runs(domain):
    domain.configure(web_server(max_connections=40)).serve().deploy("bad", policy("w") + manager("w", maximum=1))
    domain.deploy("good")
    bad = domain.send_many(36, "/bad/hold?label=bad")
    domain.wait_for("work_managers", "w", executing=1, pending=35)
    good = []
    for count in range(1, 11):
        good.append(domain.send("/good/hold"))
        domain.latch.wait_held(1 + count)
    domain.wait_for("work_managers", "w", pending=25)
    domain.latch.open()
    assert statuses(good) == {200: 10} and statuses(bad) == {200: 26, 503: 10}
    assert len(domain.latch.labels("bad")) == 26


def test_idle_connections_are_closed_first(domain):
    domain.configure(web_server(max_connections=20)).serve().deploy("shop")
    held = domain.send("/shop/hold")
    domain.latch.wait_held(1)
    idle = [socket.create_connection(("127.0.0.1", domain.port)) for _ in range(100)]
    assert domain.get("/shop/wm") == "default"
    assert idle[0].recv(1) == b""
    domain.latch.open()
    assert held.reply().status == 200
    for each in idle:
        each.close()


def test_from_a_trusted_proxy_the_end_of_input_means_that_the_client_has_gone(domain):
    domain.configure(web_server(tag("trusted-proxy", address="127.0.0.1"))).serve()
    domain.deploy("shop", policy("w") + manager("w", maximum=1))
    as_nginx = {"Connection": "close"}
    running = domain.send("/shop/cancellation", headers=as_nginx)
    domain.latch.wait_for("watching")
    waiting = domain.send_many(20, "/shop/hold?label=gone", headers=as_nginx)
    domain.wait_for("work_managers", "w", pending=20)
    for client in waiting:
        client.close()
    domain.wait_for("work_managers", "w", pending=0, abandoned=20)
    running.close()
    domain.latch.wait_for("cancelled")
    assert not domain.latch.labels("gone")


def test_refusals_come_before_the_body(domain):
    secret = tag("web-resource-collection", url_pattern="/secret/*"), tag("auth-constraint", role_name="**")
    domain.serve().deploy("shop", policy("w") + manager("w", capacity=1), tag("security-constraint", *secret))
    held = domain.send("/shop/hold")
    domain.latch.wait_held(1)
    for path, size, status in [
        ("/shop/secret/a", MIB, 401),
        ("/nobody/a", MIB, 404),
        ("/shop/wm", 17 * MIB, 413),
        ("/shop/wm", MIB, 503),
    ]:
        assert start_upload(domain, path, size).reply().status == status
    assert domain.row("work_managers", "w")["rejected"] == 1
    domain.latch.open()
    assert held.reply().status == 200


@pytest.mark.usefixtures("either_process")
def test_stalled_uploads_hold_no_capacity_and_give_way(domain):
    domain.configure(web_server(max_post_memory="16m")).serve().deploy("bad", policy("w") + manager("w", capacity=2))
    domain.deploy("good")
    stalled = [start_upload(domain, "/bad/body-size", 2 * MIB + 1, 2 * MIB) for _ in range(7)]
    until(lambda: domain.account("request-bodies", "bad")["used"] > 13 * MIB)
    assert domain.get("/bad/wm") == "w"
    assert start_upload(domain, "/bad/wm", 2 * MIB).reply().status == 503

    assert domain.get("/good/body-size", method="POST", body=b"a" * 5 * MIB) == str(5 * MIB)
    gave_way = until(lambda: [client for client in stalled if client.has_reply()])
    assert set(statuses(gave_way)) == {503}
    for client in stalled:
        client.close()
    until(lambda: domain.account("request-bodies", "bad")["used"] == 0)


def test_an_upload_holds_no_version_and_reaches_the_newest(domain):
    domain.serve().deploy("shop", version=1)
    upload = start_upload(domain, "/shop/version", 10, 5)
    until(lambda: domain.account("connections", "shop")["used"] == 1)
    domain.redeploy("shop", version=2)
    upload.connection.send(b"a" * 5)
    assert upload.reply().text == "2"


@pytest.mark.usefixtures("either_process")
def test_replies_that_nobody_reads_are_bounded_and_give_way(domain):
    domain.configure(web_server(max_reply_memory="64m")).serve().deploy("bad")
    domain.deploy("good")
    clients = []
    for _ in range(20):
        clients.append(slow_reader(domain, f"/bad/big?size={10 * MIB}"))
        until(clients[-1].has_reply)
    assert 40 * MIB < domain.account("unsent-replies", "bad")["used"] <= 58 * MIB
    refusal = clients.pop().reply()
    assert refusal.status == 503 and "large replies" in refusal.text
    assert domain.json("why", "/bad/big")["answers"][0]["limit"] == "unsent-replies"

    assert len(domain.get(f"/good/big?size={20 * MIB}")) == 20 * MIB
    with pytest.raises(ConnectionResetError):
        clients[0].reply()
    for client in clients[1:]:
        client.reset()
    until(lambda: domain.account("unsent-replies", "bad")["used"] == 0)


def test_slow_readers_of_a_file_hold_no_worker(domain):
    folder = domain.application("shop", policy("w") + manager("w", maximum=1), libraries=())
    content = "".join(f"{line:09}\n" for line in range(MIB))
    (folder / "large.txt").write_text(content)
    domain.serve().run("deploy", folder)
    clients = [slow_reader(domain, "/shop/large.txt") for _ in range(20)]
    until(lambda: all(client.has_reply() for client in clients))
    until(lambda: domain.status()["pool"]["busy"] == 0)
    assert domain.account("connections", "shop")["used"] == 20
    assert domain.get("/shop/large.txt") == content
    assert clients.pop().reply().text == content
    for client in clients:
        client.reset()


@pytest.mark.usefixtures("either_process")
def test_a_head_request_for_an_endless_stream_ends(domain):
    domain.serve().deploy("shop")
    client = domain.send("/shop/endless", "HEAD")
    assert client.read().status == 200
    assert client.send("/shop/wm").reply().text == "default"


def test_the_limits_hold_while_requests_wait_for_a_restart(domain):
    domain.isolate = True
    domain.expected_errors = ["crashed with SIGABRT"]
    limits = policy("w") + manager("w", capacity=5, max_queue_wait_millis=60000)
    domain.serve()
    deploying = domain.spawn("deploy", domain.application("shop", limits, hooks="hold"))
    domain.latch.release("start")
    assert deploying.wait() == 0
    assert domain.request("/shop/crash?how=abort").status == 502
    domain.latch.wait_held(1)

    def waiting():
        return domain.row("applications", "shop")["waiting_for_restart"]

    clients = domain.send_many(5, "/shop/wm")
    until(lambda: waiting() == 5)
    refusal = domain.request("/shop/wm")
    assert refusal.status == 503 and "capacity" in refusal.text
    clients.pop().close()
    clients.pop().reset()
    until(lambda: waiting() == 3)
    domain.latch.open()
    assert statuses(clients) == {200: 3}


def test_a_request_waits_for_a_restart_no_longer_than_its_work_manager_allows(domain):
    domain.isolate = True
    domain.expected_errors = ["crashed with SIGABRT"]
    domain.serve()
    limits = policy("w") + manager("w", max_queue_wait_millis=500)
    deploying = domain.spawn("deploy", domain.application("shop", limits, hooks="hold"))
    domain.latch.release("start")
    assert deploying.wait() == 0
    until(lambda: domain.request("/shop/crash?how=abort").status == 502)
    late = domain.request("/shop/wm")
    assert late.status == 503 and "waited longer" in late.text


def test_a_request_does_not_run_again_when_its_error_page_is_lost_with_the_process(domain):
    domain.isolate = True
    domain.expected_errors = ["the process of version 1"]
    domain.serve().deploy("shop", web=tag("error-page", location="/echo"))
    assert domain.request("/shop/fail-and-stop-listening", "POST").status == 500
    assert domain.latch.labels("ran") == ["ran"]
    until(lambda: domain.request("/shop/wm").status == 200)
