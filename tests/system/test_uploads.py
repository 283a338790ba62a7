"""Large bodies, multipart forms, and files that a handler sends."""

import io
import os
import subprocess

import pytest
import requests
from harness.client import slow_reader, start_upload
from harness.domain import write
from harness.waiting import PATIENCE, until
from harness.xml import manager, policy, server, tag

MIB = 1 << 20
READS = manager("reads", maximum=1)


def deploy(domain, weblogic="", web="", name="shop", **settings):
    domain.deploy(name, READS + weblogic, web, libraries=("service",), **settings)


def summed(body):
    """What the route that reads in pieces answers."""
    pieces = (body[at : at + 100_000] for at in range(0, len(body), 100_000))
    return f"{len(body)} {sum(sum(piece[::997]) for piece in pieces)}"


def upload_files(domain):
    links = (os.path.realpath(entry) for entry in os.scandir(f"/proc/{domain.pid}/fd"))
    return [link for link in links if "/state/uploads/" in link]


def wait_until_nothing_is_left(domain):
    until(lambda: not upload_files(domain) and domain.row("shared_resources", "upload-disk")["used"] == 0)
    assert not list(domain.root.glob("state/uploads/*"))


@pytest.mark.usefixtures("either_process")
@pytest.mark.usefixtures("either_protocol")
def test_a_route_has_its_own_limit_and_a_large_body_is_on_disk_when_it_starts(domain):
    domain.configure(server(tag("web-server", max_post_size="1m", max_post_memory="2m"))).serve()
    deploy(domain)
    body = os.urandom(20 * MIB + 5)
    upload = domain.send("/shop/files/1", "PUT", body, {"X-Hold": "yes"})
    domain.latch.wait_held(1)
    assert len(upload_files(domain)) == 1 and domain.account("upload-disk", "shop")["used"] >= len(body)
    domain.latch.release()
    assert upload.reply().text == summed(body)
    assert domain.request("/shop/files/1", "PUT", iter([body[:MIB], body[MIB:]])).text == summed(body)

    assert domain.request("/shop/small", "PUT", b"a" * 10).text == summed(b"a" * 10)
    assert domain.request("/shop/small", "PUT", b"a" * 11).status == 413
    assert domain.request("/shop/whole", "PUT", "w" * MIB).text == "w" * MIB
    assert domain.send("/shop/whole", "PUT", headers={"Content-Length": MIB + 1}).reply().status == 413
    wait_until_nothing_is_left(domain)


def test_a_descriptor_overrides_the_limit(domain):
    limits = tag("multipart-config", max_request_size=5000, max_file_size=100)
    raised = tag("servlet-descriptor", servlet_name="PUT /small", max_post_size="1k")
    deploy(domain.serve(), raised, tag("servlet", limits, servlet_name="POST /form"))
    assert [domain.request("/shop/small", "PUT", b"a" * size).status for size in (1024, 1025)] == [200, 413]
    statuses = [post_form(domain, files={"f": ("a", b"a" * size)}).status_code for size in (100, 101)]
    assert statuses == [200, 413] and post_form(domain, data={"a": "a" * 5000}).status_code == 413


@pytest.mark.usefixtures("either_protocol")
def test_an_upload_needs_no_worker_and_is_removed_whatever_happens(domain):
    domain.isolate = True
    domain.expected_errors.append("crashed with SIGABRT")
    deploy(domain.serve(), policy("reads"))
    holder = domain.send("/shop/hold")
    domain.latch.wait_held(1)
    gone, queued = start_upload(domain, "/shop/form", 9 * MIB, 8 * MIB), start_upload(domain, "/shop/form", MIB, MIB)
    domain.wait_for("work_managers", "reads", pending=1)
    until(lambda: len(upload_files(domain)) == 2)
    gone.reset()
    queued.reset()
    wait_until_nothing_is_left(domain)
    domain.latch.release()
    holder.reply()

    crashing = domain.send("/shop/files/1", "PUT", b"a" * MIB, {"X-Hold": "yes"})
    domain.latch.release(order="abort")
    assert crashing.reply().status == 502
    wait_until_nothing_is_left(domain)

    across = start_upload(domain, "/shop/form", 2 * MIB, MIB)
    until(lambda: upload_files(domain))
    domain.redeploy("shop", READS, libraries=("service",))
    across.connection.send(b"a" * MIB)
    assert across.reply().status == 200
    wait_until_nothing_is_left(domain)


def test_one_application_cannot_take_all_the_disk(domain):
    domain.configure(server(tag("web-server", max_post_disk="20m"))).serve()
    for name in ("bad", "good"):
        deploy(domain, name=name)
    only_a_head = start_upload(domain, "/bad/form", 18 * MIB)
    stalled = start_upload(domain, "/bad/form", 18 * MIB, 17 * MIB)
    until(lambda: domain.account("upload-disk", "bad")["used"] > 16 * MIB)
    refused = start_upload(domain, "/bad/form", 3 * MIB).reply()
    assert refused.status == 503 and "no room on the disk" in refused.text
    assert "max-post-disk" in domain.run("why", "bad")
    assert domain.request("/good/files/1", "PUT", b"a" * MIB).status == 200
    stalled.reset()
    only_a_head.reset()
    wait_until_nothing_is_left(domain)


def post_form(domain, **keywords):
    with requests.Session() as session:
        session.trust_env = False
        return session.post(f"http://127.0.0.1:{domain.port}/shop/form?q=1", timeout=PATIENCE, **keywords)


@pytest.mark.usefixtures("either_process")
def test_a_form_gives_fields_as_parameters_and_files_as_parts(domain):
    deploy(domain.serve(), folder=domain.folder)
    photo = b"\r\n--\r\n" + os.urandom(3 * MIB)
    name = '../../a "b";\\ü.jpg'
    files = [("photo", (name, io.BytesIO(photo), "image/jpeg")), ("empty", ("e.txt", b"")), ("none", ("", b""))]
    lines = post_form(domain, data={"title": "two\r\nlines"}, files=files).content.decode().replace("\\\\", "\\")
    assert (
        lines
        == f"field q=1\nfield title=two\r\nlines\nfile photo|{name}|image/jpeg|{len(photo)}\nfile empty|e.txt||0\n"
    )
    assert (domain.folder / "photo").read_bytes() == photo

    source = write(domain.folder / 'my "notes".txt', "notes")
    command = [
        "curl",
        "-sS",
        "--noproxy",
        "*",
        "-F",
        "a=1",
        "-F",
        f"copy=@{source}",
        f"127.0.0.1:{domain.port}/shop/form",
    ]
    sent = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert sent == 'field a=1\nfile copy|my "notes".txt|text/plain|5\n'

    part = '--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n1\r\n'
    for body, boundary, status, wanted in [
        ("preamble\r\n" + part + "--b--", '"b"', 200, "field a=1"),
        (part, "b", 400, "ends before its last boundary"),
        (part + "--b--", "", 400, "has no boundary"),
        ("--b\r\nX: y\r\n\r\n\r\n--b--", "b", 400, "without a name"),
        (part * 1001 + "--b--", "b", 413, "more than 1,000 parts"),
    ]:
        reply = domain.request(
            "/shop/form", "POST", body, {"Content-Type": f"multipart/form-data; boundary={boundary}"}
        )
        assert reply.status == status and wanted in reply.text


@pytest.mark.usefixtures("either_process")
@pytest.mark.usefixtures("either_protocol")
def test_send_file_has_ranges_and_validators_and_holds_no_worker(domain):
    deploy(domain.serve(), policy("reads"))
    path = f"/shop/send?path={write(domain.folder / 'a.json', '0123456789')}"
    whole = domain.request(path)
    assert (whole.text, whole.headers["Content-Type"]) == ("0123456789", "application/json")
    part = domain.request(path + "&type=text/csv", headers={"Range": "bytes=2-4"})
    assert (part.status, part.text, part.headers["Content-Range"]) == (206, "234", "bytes 2-4/10")
    assert part.headers.get_all("Content-Type") == ["text/csv"]
    assert domain.request(path, headers={"If-None-Match": whole.headers["ETag"]}).status == 304
    assert domain.request(path, headers={"Range": "bytes=10-"}).status == 416
    assert domain.request(path, "HEAD").headers["Content-Length"] == "10"
    refused = domain.request(path + "&fail")
    assert (refused.status, refused.text) == (403, "")
    os.mkfifo(domain.folder / "pipe")
    for missing in ("nothing", "pipe", "", "a.json%00"):
        assert domain.request(f"/shop/send?path={domain.folder}/{missing}").status == 404

    large = write(domain.folder / "large.txt", "l" * 8 * MIB)
    reader = slow_reader(domain, f"/shop/send?path={large}&remove")
    until(reader.has_reply)
    assert domain.get("/shop/manager") == "reads" and not large.exists()
    assert reader.reply().text == "l" * 8 * MIB
