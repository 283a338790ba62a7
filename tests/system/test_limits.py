"""Past each limit of the manual comes a clear refusal, within a cap on memory and on CPU time."""

import itertools
import socket
import struct
import subprocess
import tarfile
import zipfile

import pytest
from harness.client import statuses
from harness.domain import REEVE, SANITIZED, write
from harness.waiting import PATIENCE, until
from harness.xml import limited, policy, queue, server, tag, tuning

MIB = 1 << 20
# Sanitizers reserve terabytes of address space, and malloc 64 MiB for each arena.
CAPPED = (
    ["prlimit", "--cpu=60"] if SANITIZED else ["env", "MALLOC_ARENA_MAX=1", "prlimit", "--cpu=10", f"--as={1 << 30}"]
)


def check(domain, *words):
    command = [*CAPPED, REEVE, "check", *words]
    done = subprocess.run(command, cwd=domain.folder, capture_output=True, text=True, timeout=3 * PATIENCE)
    assert done.returncode == 1, done.stderr[-2000:]
    return done.stdout + done.stderr


def many(count, make):
    return "".join(map(make, range(count)))


def one_class_for_all(count):
    cases = many(count, lambda i: tag("context-case", user_name=f"u{i}", request_class_name="Low"))
    classes = tag("fair-share-request-class", name="Low", fair_share=1) + tag("context-request-class", cases, name="C")
    return classes + many(count, lambda i: tag("work-manager", name=f"w{i}", request_class_name="C"))


def long_names_that_are_missed():
    known = many(2000, lambda i: tag("work-manager", name=f"{i:a<100}"))
    return (
        known + many(10, lambda i: tag("servlet-descriptor", servlet_name=i, dispatch_policy="z" * 100)) + "<capacity/>"
    )


DESCRIPTORS = {
    "size": (lambda: " " * 8 * MIB, "a descriptor may have 8 MiB"),
    "depth": (lambda: "<a>" * 200_000 + "</a>" * 200_000, "nested more than 64 deep"),
    "name": (lambda: policy("w" * 1025), "it may have at most 1024 bytes"),
    "errors on one line": (lambda: "<!--" + "x" * MIB + "-->" + "<work-manager/>" * 300, "more than these 200"),
    "context cases": (lambda: one_class_for_all(2000), "more than 100000 context cases"),
    "suggestions": (long_names_that_are_missed, "there is no work manager 'zzz"),
}


@pytest.mark.parametrize("kind", DESCRIPTORS)
def test_a_descriptor(domain, kind):
    content, message = DESCRIPTORS[kind]
    assert message in check(domain, write(domain.folder / "weblogic.xml", tag("weblogic-web-app", content())))


@pytest.mark.parametrize(
    "size, assignments, elements, message",
    [
        (65537, 1, 1, "at most 64 KiB"),
        (1, 2001, 1, "at most 2000 assignments"),
        (60_000, 1, 20_000, "may add at most 8 MiB"),
    ],
)
def test_a_plan(domain, size, assignments, elements, message):
    write(domain.folder / "shop/WEB-INF/web.xml", tag("web-app", "<listener/>" * elements))
    assignment = tag("variable-assignment", name="v", xpath="/web-app/listener/description")
    override = tag(
        "module-override",
        tag("module-descriptor", assignment * assignments, root_element="web-app"),
        module_name="shop",
    )
    variables = tag("variable-definition", tag("variable", name="v", value="x" * size))
    write(domain.folder / "plan.xml", tag("deployment-plan", variables, override))
    assert message in check(domain, "shop", "--plan", "plan.xml")


def test_an_archive(domain):
    huge = tarfile.TarInfo("zeros")
    huge.size = 2048 * MIB + 1
    (domain.folder / "large.tar").write_bytes(huge.tobuf() + bytes(1024))
    (domain.folder / "many.tar").write_bytes(tarfile.TarInfo("empty").tobuf() * 100_001)
    with zipfile.ZipFile(domain.folder / "deep.war", "w") as archive:
        archive.writestr("a/" * 64 + "file", "")
    assert "at most 2048 MiB in 100000 files" in check(domain, "large.tar")
    assert "at most 2048 MiB in 100000 files" in check(domain, "many.tar")
    assert "more than 64 levels deep" in check(domain, "deep.war")


def connect(domain):
    return socket.create_connection(("127.0.0.1", domain.port), PATIENCE)


def reply_to(domain, start, filler):
    """Goes on sending 32 MiB of filler, as a client that does not listen would."""
    with connect(domain) as connection:
        connection.sendall(start)
        for piece in itertools.repeat(filler * (MIB // len(filler)), 32):
            connection.sendall(piece)
        return connection.makefile().read()


def test_headers_and_bodies(domain):
    domain.serve(prefix=CAPPED).deploy("shop")
    post = b"POST /shop/wm HTTP/1.1\r\nHost: h\r\n"
    chunked = post + b"Transfer-Encoding: chunked\r\n\r\n"
    for start, filler, status, reason in [
        (b"GET /", b"a", 414, "larger than 32768 bytes"),
        (post, b"A: b\r\n", 431, "larger than 32768 bytes"),
        (post + b"Content-Length: 1000000000000\r\n\r\n", b"a", 413, "larger than 16777216 bytes"),
        (chunked, b"10000\r\n" + b"a" * 0x10000 + b"\r\n", 413, "larger than 16777216 bytes"),
        (chunked, b"1;" + b"a" * 1000 + b"\r\na\r\n", 431, "far larger than the body"),
        (chunked + b"0\r\n", b"A: b\r\n", 431, "the trailer is larger"),
    ]:
        reply = reply_to(domain, start, filler)
        assert reply.startswith(f"HTTP/1.1 {status}") and reason in reply
    assert domain.get("/shop/wm", method="POST", body=b"a" * 16 * MIB) == "default"


@pytest.mark.usefixtures("either_protocol")
def test_all_bodies_together(domain):
    domain.configure(server(tag("web-server", max_post_memory="4m"))).serve(prefix=CAPPED).deploy("shop")
    upload = {"method": "POST", "body": b"a" * 3 * MIB}
    held = domain.send("/shop/hold", **upload)
    domain.wait_for("work_managers", "default", "shop", executing=1)
    refusal = domain.request("/shop/wm", **upload)
    assert refusal.status == 503 and "large request bodies" in refusal.text and refusal.headers["Retry-After"]
    domain.wait_for_log("limit of 4194304 bytes")
    assert domain.get("/shop/wm", method="POST", body=b"small") == "default"
    domain.latch.open()
    assert held.reply().status == 200
    until(lambda: domain.request("/shop/wm", **upload).status == 200)


@pytest.mark.usefixtures("either_protocol")
def test_connections(domain):
    domain.configure(server(tag("web-server", max_connections=20))).serve(prefix=CAPPED).deploy("shop")
    held = domain.send_many(18, "/shop/hold")
    domain.latch.wait_held(18)
    refusal = domain.request("/shop/wm")
    assert refusal.status == 503 and "too many requests open" in refusal.text and refusal.headers["Retry-After"]
    domain.latch.open()
    assert statuses(held) == {200: 18}
    until(lambda: domain.request("/shop/wm").status == 200)


@pytest.mark.usefixtures("either_protocol")
def test_the_warning_of_one_limit_does_not_hide_that_of_another(domain):
    domain.configure(server(tag("web-server", max_post_memory="4m", max_connections=20))).serve().deploy("shop")
    upload = {"method": "POST", "body": b"a" * 3 * MIB}
    held = domain.send("/shop/hold", **upload)
    domain.wait_for("work_managers", "default", "shop", executing=1)
    assert domain.request("/shop/wm", **upload).status == 503
    kept = domain.send_many(17, "/shop/hold")
    domain.latch.wait_held(18)
    assert domain.request("/shop/wm").status == 503
    domain.wait_for_log("refusing large request bodies")
    domain.wait_for_log("refusing connections")
    domain.latch.open()
    assert held.reply().status == 200 and statuses(kept)[200] > 0


def test_sessions(domain):
    domain.serve(prefix=CAPPED).deploy("shop", tag("session-descriptor", max_in_memory_sessions=3))
    replies = [domain.request(f"/shop/session?set={i}") for i in range(5)]
    assert [reply.status for reply in replies] == [200, 200, 200, 503, 503]
    first = {"Cookie": replies[0].headers["Set-Cookie"].split(";")[0]}
    assert domain.get("/shop/session", headers=first) == "0"
    domain.get("/shop/session?end=1", headers=first)
    assert domain.get("/shop/session?set=5") == "5"


@pytest.mark.usefixtures("either_protocol")
def test_queued_work(domain):
    overload = tag("overload-protection", shared_capacity_for_work_managers=10)
    domain.configure(server(overload), tuning(limited("one", 1))).serve(prefix=CAPPED).deploy("shop", policy("one"))
    admitted = domain.send_many(10, "/shop/hold")
    domain.wait_for("work_managers", "one", "shop", pending=9, executing=1)
    refusal = domain.request("/shop/wm")
    assert refusal.status == 503 and "capacity" in refusal.text
    domain.latch.open()
    assert statuses(admitted) == {200: 10}


def test_a_message(domain):
    domain.with_queues(queue("In")).configure().serve(prefix=CAPPED)
    assert "16777216" in domain.run("queue", "send", "In", input="a" * (16 * MIB + 1), code=1)
    assert "Sent 1" in domain.run("queue", "send", "In", input="small")


def test_a_reset_at_any_stage_leaves_nothing_behind(domain):
    domain.configure(tuning(limited("one", 1))).serve().deploy("shop", policy("one"))
    domain.get("/shop/wm")
    before = domain.descriptors()
    whole = b"PUT /shop/wm HTTP/1.1\r\nHost: h\r\nExpect: 100-continue\r\n"
    whole += b"Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n"
    for size in range(len(whole) + 1):
        with connect(domain) as connection:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            connection.sendall(whole[:size])
    running = domain.send("/shop/stream")
    domain.latch.wait_held(1)
    queued = domain.send("/shop/wm")
    domain.wait_for("work_managers", "one", "shop", pending=1)
    queued.reset()
    running.reset()
    domain.latch.open()
    sending = domain.send(f"/shop/big?size={16 * MIB}")
    until(sending.has_reply)
    sending.reset()
    assert domain.get("/shop/wm") == "one"
    until(lambda: domain.descriptors() <= before)
