"""WebSocket routes. The framing itself is tested with the HTTP layer."""

import os

import pytest
import websockets
from harness.streams import Socket
from harness.waiting import until
from harness.xml import manager, tag


def deploy(domain, weblogic=manager("api"), web="", **settings):
    domain.serve().deploy("shop", weblogic, web, libraries=("live", "service"), routes="none", **settings)


def refusal(domain, path, **options):
    with pytest.raises(websockets.InvalidStatusCode) as refused:
        Socket(domain.port, path, **options)
    return refused.value.status_code


@pytest.mark.usefixtures("either_process")
def test_messages_groups_and_close_codes(domain):
    domain.expected_errors.append("in route 'WEBSOCKET /echo': out of sockets")
    deploy(domain)
    socket = Socket(domain.port, "/shop/echo")
    assert [socket.ask(message) for message in ("zäh", b"\x00\xff", "", ["in ", "parts"])] == [
        "zäh",
        b"\x00\xff",
        "",
        "in parts",
    ]
    assert socket.ask("who") == "  anonymous api"
    socket.ask("join")
    domain.get("/shop/tell?data=news&name=unused")
    assert socket.receive() == "news"
    socket.ask("leave")
    domain.get("/shop/tell?data=news")
    assert socket.send("close").wait_for_close() == [4001] and socket.client.close_reason == "as asked"
    assert Socket(domain.port, "/shop/echo").send("throw").wait_for_close() == [1011]
    assert Socket(domain.port, "/shop/echo").send("x" * 100_001).wait_for_close() == [1009]
    until(lambda: domain.account("connections", "shop")["used"] == domain.account("handles", "shop")["used"] == 0)


@pytest.mark.usefixtures("either_process")
def test_the_handshake_passes_constraints_filters_and_the_origin_check(domain):
    collection = tag("web-resource-collection", url_pattern="/rooms/*")
    guard = tag("security-constraint", collection, tag("auth-constraint", role_name="staff"))
    deploy(domain, web=guard, filter="/*", authenticator="yes")
    ann = {"extra_headers": {"X-Key": "ann"}}
    socket = Socket(domain.port, "/shop/rooms/blue", subprotocols=["chat.v1", "chat.v2"], **ann)
    assert socket.client.response_headers["X-Trail"] == "<Code"
    assert [socket.receive(), socket.ask("who")] == ["welcome", "blue chat.v2 ann default"]
    socket.close(4000, "bye")
    domain.latch.wait_for("closed 4000 bye")

    assert refusal(domain, "/shop/rooms/blue") == 401
    assert refusal(domain, "/shop/rooms/locked", **ann) == 403
    assert refusal(domain, "/shop/echo", extra_headers={"X-Do": "Code refuse"}) == 403
    assert refusal(domain, "/shop/echo", extra_headers={"X-Do": "Code rewrite"}) == 200
    for origin in ("https://friend.example", "null", "http://127.0.0.1"):
        assert refusal(domain, "/shop/echo", origin=origin) == 403
    assert Socket(domain.port, "/shop/echo", origin=f"http://127.0.0.1:{domain.port}").ask("own") == "own"
    assert Socket(domain.port, "/shop/rooms/red", origin="https://friend.example", **ann).receive() == "welcome"
    assert domain.request("/shop/echo").status == 426


@pytest.mark.usefixtures("either_process")
def test_messages_run_one_at_a_time_and_wait_while_the_work_manager_is_full(domain):
    deploy(domain, manager("api", capacity=1))
    first, second = Socket(domain.port, "/shop/echo"), Socket(domain.port, "/shop/echo")
    first.send("hold 1", "hold 2")
    assert domain.latch.wait_held(1) == ["hold 1"]
    second.send(*map(str, range(20)))
    until(lambda: domain.row("work_managers", "api")["rejected"] > 0)
    assert domain.row("work_managers", "api")["pending"] == 0 and domain.latch.labels() == ["hold 1"]
    domain.latch.open()
    assert [first.receive(), first.receive()] == ["hold 1", "hold 2"]
    assert [second.receive() for _ in range(20)] == list(map(str, range(20)))


@pytest.mark.usefixtures("either_process")
def test_a_redeploy_closes_with_1012_after_the_running_message_and_a_stop_with_1001(domain):
    deploy(domain)
    busy, idle = Socket(domain.port, "/shop/echo").send("hold"), Socket(domain.port, "/shop/rooms/blue")
    domain.latch.wait_held(1)
    redeploying = domain.spawn("redeploy", domain.application("shop", manager("api"), libraries=("live",)))
    assert idle.wait_for_close() == ["welcome", 1012]
    domain.latch.wait_for("closed 1012")
    domain.latch.release()
    assert busy.wait_for_close() == ["hold", 1012] and redeploying.wait() == 0

    socket = Socket(domain.port, "/shop/echo")
    domain.run("stop", "shop")
    assert socket.wait_for_close() == [1001]


def test_a_crash_closes_with_1011(domain):
    domain.isolate = True
    domain.expected_errors.append("crashed with SIGABRT")
    deploy(domain)
    idle, guilty = Socket(domain.port, "/shop/echo"), Socket(domain.port, "/shop/echo").send("abort")
    assert idle.wait_for_close() == guilty.wait_for_close() == [1011]
    assert Socket(domain.port, "/shop/echo").ask("again") == "again"


def test_a_closed_socket_that_its_module_keeps_holds_no_file_descriptor(domain):
    deploy(domain)
    before = len(os.listdir(f"/proc/{domain.process.pid}/fd"))
    for _ in range(30):
        socket = Socket(domain.port, "/shop/echo")
        assert socket.ask("keep") == "keep"
        socket.close()
    until(lambda: len(os.listdir(f"/proc/{domain.process.pid}/fd")) < before + 10)
