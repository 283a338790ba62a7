"""What a handler sees, and what its client gets."""

import socket

import pytest
from harness.client import statuses
from harness.domain import SAMPLES, library
from harness.waiting import until
from harness.xml import manager, policy, servlet, tag

pytestmark = pytest.mark.usefixtures("either_process", "either_protocol")


def test_a_handler_sees_the_whole_request(domain):
    domain.serve().deploy("shop", web=servlet("lawn", "/lawn/*", colour="green"), version="7")
    headers = {"X-Probe": "seen", "Cookie": "a=1; probe=tasty", "Content-Type": "application/x-www-form-urlencoded"}
    seen = domain.request("/shop/lawn/a%20b?q=caf%C3%A9+noir", "POST", "form=1%2B1", headers).fields()
    assert seen == {
        "method": "POST",
        "path": "/shop/lawn/a b",
        "requested_path": "/shop/lawn/a b",
        "scheme": "http",
        "context_path": "/shop",
        "servlet_path": "/lawn",
        "path_info": "/a b",
        "servlet": "lawn",
        "work_manager": "default",
        "peer": "127.0.0.1",
        "body": "form=1%2B1",
        "header": "seen",
        "cookie": "tasty",
        "init": "green",
        "version": "7",
        "user": "-",
        "is_clerk": "no",
        "parameter q": "café noir",
        "parameter form": "1+1",
    }


def test_paths_find_their_servlets(domain):
    patterns = {"one": "/foo/bar/*", "two": "/baz/*", "three": "/catalog", "four": "*.bop", "rest": "/", "root": ""}
    domain.serve().deploy("shop", web="".join(servlet(*entry) for entry in patterns.items()))
    domain.deploy("deeper", tag("context-root", "shop/baz/deeper"))
    expected = {
        "/foo/bar/index.bop": "one",
        "/baz": "two",
        "/baz/deeperstill": "two",
        "/baz/deeper/x": "Probe",
        "/catalog;v=1": "three",
        "/catalog/index.html": "rest",
        "/Catalog": "rest",
        "/catalog/racecar.bop": "four",
        "/": "root",
    }
    assert {path: domain.request("/shop" + path).fields()["servlet"] for path in expected} == expected
    for path in "/shopping", "/", "/shop/WEB-INF/web.xml", "/shop/x/../web-inf/lib/probe.so":
        assert domain.request(path).status == 404


def test_a_bare_library_is_an_application(domain):
    domain.serve().run("deploy", library("probe"))
    assert domain.get("/probe/wm") == "default"


def test_a_throw_is_a_500_and_one_log_entry(domain):
    domain.expected_errors.append("GET /shop/throw failed in servlet 'Probe': the probe's own failure")
    reply = domain.serve().deploy("shop") and domain.request("/shop/throw")
    assert reply.status == 500 and "own failure" not in reply.text
    assert domain.get("/shop/wm") == "default"
    domain.wait_for_log("own failure")
    assert domain.log().count("own failure") == 1


def test_a_line_break_in_a_header_never_reaches_the_wire(domain):
    domain.expected_errors.append("X-Probe.*line break")
    domain.serve().deploy("shop")
    plain = domain.request("/shop/header?value=plain")
    assert (plain.status, plain.headers["X-Probe"]) == (201, "plain")
    forged = domain.request("/shop/header?value=a%0d%0aSet-Cookie:+stolen")
    assert forged.status == 500 and "Set-Cookie" not in forged.headers and "X-Probe" not in forged.headers


def test_a_reply_streams_while_its_handler_runs(domain, either_protocol):
    domain.serve().deploy("shop")
    client = domain.send("/shop/stream")
    response = client.connection.getresponse()
    assert response.headers["Transfer-Encoding"] == {"http1": "chunked", "http2": None}[either_protocol]
    assert response.read(5) == b"first"
    domain.latch.release("streaming")
    assert response.read() == b"last"
    client.close()


def test_large_and_chunked_bodies_cross_whole(domain):
    domain.serve().deploy("shop")
    assert domain.request("/shop/echo", "PUT", iter([b"y" * 700_000] * 3)).fields()["body"] == "y" * 2_100_000
    assert domain.get("/shop/big?size=3000000") == "x" * 3_000_000
    head = domain.request("/shop/big?size=5", "HEAD")
    assert (head.headers["Content-Length"], head.text) == ("5", "")


def test_idle_and_slow_clients_hold_no_worker(domain):
    domain.serve().deploy("shop", policy("w") + manager("w", maximum=4))
    sockets = [socket.create_connection(("127.0.0.1", domain.port)) for _ in range(520)]
    for sender in sockets[:20]:
        sender.sendall(b"POST /shop/echo HTTP/1.1\r\nHost: x\r\nContent-Length: 100\r\n\r\nonly this")
    readers = domain.send_many(20, "/shop/big?size=8000000")
    domain.wait_for("work_managers", "w", completed=20, executing=0, pending=0)
    assert domain.status()["http"]["open_connections"] == 540

    held = domain.send_many(4, "/shop/hold")
    domain.latch.wait_held(4)
    domain.latch.open()
    assert statuses(held) == {200: 4} and len(readers[0].reply().text) == 8_000_000
    for each in sockets + readers:
        each.close()


def test_a_running_handler_sees_that_its_client_has_gone(domain):
    domain.serve().deploy("shop")
    client = domain.send("/shop/cancellation")
    domain.latch.wait_for("watching")
    assert not domain.latch.labels("cancelled")
    client.reset()
    domain.latch.wait_for("cancelled")


def test_hooks_run_once_at_start_and_at_stop(domain):
    domain.serve().deploy("shop", hooks="tell", version="1")
    assert domain.latch.labels() == ["start 1"]
    domain.run("stop", "shop")
    assert domain.latch.labels() == ["start 1", "stop 1"]


def test_a_failed_start_leaves_nothing_behind(domain):
    domain.serve()
    assert "no licence" in domain.run("deploy", domain.application("shop", hooks="throw", tick="1"), code=1)
    assert domain.latch.labels() == ["stop "]
    assert domain.json("list")["applications"] == [] and domain.request("/shop/wm").status == 404
    assert not list(domain.root.glob("state/applications/*"))
    until(lambda: not domain.mapped_libraries() and not list(domain.root.glob("state/loaded/*/*")))


def test_the_samples_work_in_a_new_domain(domain):
    domain.config.unlink()
    domain.run("init", domain.root)
    domain.serve()
    for sample in "hello", "workload", "reports", "orders":
        assert "warning" not in domain.run("deploy", SAMPLES / sample, "--strict")
    assert domain.get("/hello?name=Reeve") == "Hello, Reeve!\n"
    assert domain.get("/workload/work?sleep=1&burn=1") == "default\n"
    assert domain.get("/reports/year").splitlines()[11] == "12: 5952 EUR"
    cookie = domain.request("/reports/basket?add=sales").headers["Set-Cookie"].split(";")[0]
    assert domain.get("/reports/basket?add=costs", headers={"Cookie": cookie}) == "sales\ncosts\n"
    order = domain.request("/orders", "POST", "a kettle").headers["Location"]
    until(lambda: domain.request(order).text == "a kettle\n")
