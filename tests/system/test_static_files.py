"""A web module's files, welcome files and error pages."""

import os
import shutil
import socket
from pathlib import Path

import pytest
from harness.client import statuses
from harness.domain import library, write
from harness.waiting import until
from harness.xml import manager, policy, servlet, tag

pytestmark = pytest.mark.usefixtures("either_protocol")

ONE_AT_A_TIME = policy("w") + manager("w", maximum=1, capacity=2)


def site(domain, files, web="", weblogic=""):
    folder = domain.application("shop", weblogic, servlet("Api", "/api/*") + web)
    for name, text in files.items():
        write(folder / name, text)
    return folder


def error_page(location, **cause):
    return tag("error-page", location=location, **cause)


def test_files_have_types_validators_and_ranges(domain):
    large = os.urandom(600_000).hex()
    files = {"a b.CSS": "0123456789", "own.x": "x", "other.bin": "", "large.txt": large}
    domain.serve().run("deploy", site(domain, files, tag("mime-mapping", extension="x", mime_type="text/x-own")))
    path = "/shop/a%20b.CSS"
    types = [domain.request(each).headers["Content-Type"] for each in (path, "/shop/own.x", "/shop/other.bin")]
    assert types == ["text/css; charset=utf-8", "text/x-own", "application/octet-stream"]
    assert domain.get("/shop/large.txt") == large
    assert domain.request("/shop/large.txt", headers={"Range": "bytes=5-700000"}).text == large[5:700001]
    head = domain.request(path, "HEAD")
    assert (head.text, head.headers["Content-Length"]) == ("", "10")
    etag, date = head.headers["ETag"], head.headers["Last-Modified"]
    for headers, expected in [
        ({"If-None-Match": f'"other", W/{etag}'}, (304, "")),
        ({"If-Modified-Since": date}, (304, "")),
        ({"If-None-Match": '"other"', "If-Modified-Since": date}, (200, "0123456789")),
        ({"If-Match": '"other"'}, (412, "")),
        ({"If-Unmodified-Since": date, "Range": "bytes=5-"}, (206, "56789")),
        ({"If-Unmodified-Since": "Mon, 01 Jan 2001 00:00:00 GMT", "Range": "bytes=5-"}, (412, "")),
        ({"If-Unmodified-Since": "Monday, 01-Jan-01 00:00:00 GMT"}, (412, "")),
        ({"If-Unmodified-Since": "Mon Jan  1 00:00:00 2001"}, (412, "")),
        ({"If-Unmodified-Since": "Mon, 01 Jan 2001 00:00:00 GMT", "If-Match": etag}, (200, "0123456789")),
        ({"If-Unmodified-Since": "Fri, 01 Jan 2100 00:00:00 GMT"}, (200, "0123456789")),
        ({"If-Unmodified-Since": "last year"}, (200, "0123456789")),
        ({"Range": "bytes=2-4"}, (206, "234")),
        ({"Range": "bytes=-3", "If-Range": etag}, (206, "789")),
        ({"Range": "bytes=8-99"}, (206, "89")),
        ({"Range": "bytes=10-"}, (416, "")),
        ({"Range": "bytes=4-2"}, (200, "0123456789")),
        ({"Range": "bytes=2-4", "If-Range": '"other"'}, (200, "0123456789")),
    ]:
        reply = domain.request(path, headers=headers)
        assert (reply.status, reply.text) == expected, headers
    assert domain.request(path, "POST").status == 405
    domain.run("redeploy", site(domain, {"a b.CSS": "9876543210"}))
    assert domain.get(path, headers={"If-None-Match": etag}) == "9876543210"


def test_nothing_private_is_served(domain):
    private = ["WEB-INF/a.txt", "META-INF/a.txt", "web-inf/b.txt", "sub/WEB-INF/a.txt", ".git/config", "page.jsp"]
    web = tag("welcome-file-list", welcome_file="WEB-INF/a.txt") + error_page("/page.jsp", error_code=404)
    folder = site(domain, {name: "private" for name in private} | {".well-known/a.txt": "public"}, web)
    (folder / "lib").mkdir()
    shutil.move(folder / "WEB-INF/lib/probe.so", folder / "lib")
    assert "the error page '/page.jsp' is unused" in domain.serve().run("deploy", folder)
    assert domain.get("/shop/.well-known/a.txt") == "public"
    detours = ["sub/../WEB-INF/a.txt", "%57EB-INF/a.txt", "WEB-INF;x/a.txt", "/WEB-INF/web.xml", "WEB-INF%2fa.txt"]
    outside = ["../../manifest.json", "%2e%2e/%2e%2e/manifest.json", "..%5cmanifest.json", "sub/", ""]
    for path in [*private, *detours, *outside, "lib/" + library("probe").name]:
        reply = domain.request("/shop/" + path)
        assert reply.status in (400, 404) and "private" not in reply.text, path


def test_welcome_files_stand_in_for_folders_under_their_own_constraints(domain):
    welcome = tag("welcome-file-list", tag("welcome-file", "start.do"), tag("welcome-file", "home.html"))
    closed = tag(
        "security-constraint", tag("web-resource-collection", url_pattern="/closed/home.html"), "<auth-constraint/>"
    )
    files = {"home.html": "top", "a b/home.html": "inner", "closed/home.html": "closed", "forms/a.txt": ""}
    domain.serve().run("deploy", site(domain, files, welcome + closed + servlet("Forms", "*.do")))
    assert (domain.get("/shop/"), domain.get("/shop/a%20b/")) == ("top", "inner")
    assert domain.request("/shop/forms/").fields()["servlet_path"] == "/forms/start.do"
    assert [domain.request(path).headers["Location"] for path in ("/shop?a=1", "/shop/a%20b")] == [
        "/shop/?a=1",
        "/shop/a%20b/",
    ]
    assert domain.request("/shop/closed/").status == domain.request("/shop/closed/home.html").status == 403


def test_error_pages_are_files_or_servlets(domain):
    domain.expected_errors.append("the probe's own failure")
    pages = error_page("/api/oops", error_code=404) + error_page("/any.html")
    domain.serve().run("deploy", site(domain, {"any.html": "sorry"}, pages + error_page("/failed.txt", error_code=500)))
    missing = domain.request("/shop/nothing")
    assert missing.status == 404 and "\npath=/shop/api/oops\nrequested_path=/shop/nothing\n" in missing.text
    assert "path_info=/oops\n" in domain.request("/shop/api/status?code=404").text
    for path, expected in [
        ("throw", (500, "sorry")),
        ("status?code=410", (410, "sorry")),
        ("status?code=410&text=own", (410, "own")),
    ]:
        reply = domain.request("/shop/api/" + path)
        assert (reply.status, reply.text) == expected

    domain.run("redeploy", site(domain, {}, error_page("/api/oops", exception_type="std::exception")))
    failed = domain.request("/shop/api/throw")
    assert failed.status == 500 and "requested_path=/shop/api/throw\n" in failed.text
    domain.run("redeploy", site(domain, {}, error_page("/api/throw")))
    assert domain.request("/shop/nothing").text == "500 Internal Server Error\n"


def test_files_wait_for_the_work_manager_and_a_refusal_does_not(domain):
    files = {"a.txt": "text", "busy.html": "busy"}
    domain.serve().run("deploy", site(domain, files, error_page("/busy.html", error_code=503), ONE_AT_A_TIME))
    held = domain.send("/shop/api/hold")
    domain.latch.wait_held(1)
    waiting = domain.send("/shop/a.txt")
    domain.wait_for("work_managers", "w", pending=1)
    assert "is a static file of shop, under work manager w" in domain.run("why", "/shop/a.txt")
    refused = domain.request("/shop/a.txt")
    assert (refused.status, refused.text, refused.headers["Retry-After"]) == (503, "busy", "1")
    domain.latch.open()
    assert statuses([held, waiting]) == {200: 2}


def test_a_request_whose_version_was_swept_is_told_to_try_again(domain):
    domain.serve().run("deploy", site(domain, {"a.txt": "first"}, weblogic=ONE_AT_A_TIME))
    held = domain.send("/shop/api/hold")
    domain.latch.wait_held(1)
    waiting = domain.send("/shop/a.txt")
    domain.wait_for("work_managers", "w", pending=1)
    redeployment = domain.spawn("redeploy", site(domain, {"a.txt": "second"}), "--timeout", 600)
    domain.wait_for("applications", "shop", version=2)
    third = site(domain, {"a.txt": "third"})
    # The server refuses this for the moment in which the second still holds its claim.
    until(lambda: "version 3" in domain.spawn("redeploy", third).communicate()[0])
    assert not (domain.root / "state/applications/shop/1").exists()
    domain.latch.open()
    assert (held.reply().status, waiting.reply().status) == (200, 503)
    redeployment.communicate()


def open_static_files(domain):
    links = Path(f"/proc/{domain.pid}/fd").iterdir()
    return [link for link in links if os.path.realpath(link).endswith(".dat")]


def test_the_cache_of_open_files_keeps_to_its_account_and_ends_with_the_version(domain):
    files = {f"{number}.dat": f"{number:02}" * 20_000 for number in range(80)}
    domain.serve(prefix=["prlimit", "--nofile=1024"]).run("deploy", site(domain, files))
    for name, text in 2 * list(files.items()):
        assert domain.get(f"/shop/{name}") == text
    assert domain.request("/shop/7.dat", headers={"Range": "bytes=1-30000"}).text == files["7.dat"][1:30001]
    until(lambda: len(open_static_files(domain)) == domain.account("open-files", "shop")["used"] == 58)
    assert "open-files" not in domain.run("why", "/shop/1.dat")

    domain.run("redeploy", site(domain, {"79.dat": "new"}))
    assert domain.get("/shop/79.dat") == "new"
    until(lambda: len(open_static_files(domain)) == 1)


def test_pipelined_replies_keep_their_order_and_do_not_wait_for_a_later_request(domain):
    domain.serve().run("deploy", site(domain, {"a.txt": "first", "b.txt": "b" * 50_000, "c.txt": "third"}))
    paths = ["a.txt", "b.txt", "c.txt", "api/hold?label=x"]
    with socket.create_connection(("127.0.0.1", domain.port), timeout=30) as client:
        client.sendall("".join(f"GET /shop/{path} HTTP/1.1\r\nHost: h\r\n\r\n" for path in paths).encode())
        received = b""
        while not received.endswith(b"third"):
            received += client.recv(65536)
        domain.latch.wait_held(1)
        assert received.index(b"first") < received.index(b"b" * 50_000)
        domain.latch.open()
        assert client.recv(12) == b"HTTP/1.1 200"
