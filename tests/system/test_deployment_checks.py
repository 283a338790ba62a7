"""What a deployment refuses, and what a second attempt gets."""

import gzip
import io
import subprocess
import tarfile
import zipfile

import pytest
from harness.client import Client
from harness.domain import REEVE, ROOT
from harness.waiting import until
from harness.xml import tag

FILES = {"WEB-INF/weblogic.xml": b"<weblogic-web-app/>", "p.txt": b"price=100\n", "WEB-INF/web.xml": b"<web-app/>"}
ENTRY = 1024  # a header and one block of data


def tar():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name, content in FILES.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def zipped(files=FILES):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def repriced(archive):
    return archive.replace(b"price=100", b"price=900")


DAMAGED = {
    "changed.tar.gz": repriced(gzip.compress(tar(), 0)),
    "no-trailer.tar.gz": gzip.compress(tar())[:-8],
    "cut-between-entries.tar": tar()[: 2 * ENTRY],
    "cut-between-entries.tar.gz": gzip.compress(tar()[: 2 * ENTRY]),
    "no-end-mark.tar": tar()[: 3 * ENTRY],
    "zeroed-header.tar": tar()[: 2 * ENTRY] + bytes(512) + tar()[2 * ENTRY + 512 :],
    "changed.war": repriced(zipped()),
    "cut.war": zipped()[:-30],
    "cut-after-inner-zip.war": zipped({"inner.jar": zipped(), "other": bytes(1000)})[:-600],
    "changed-module.ear": zipped({"shop.war": repriced(zipped())}),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_archive_is_refused(domain, name):
    (domain.folder / name).write_bytes(DAMAGED[name])
    assert "cannot unpack" in domain.run("check", name, code=1)


def test_only_the_whole_archive_deploys(domain):
    domain.serve()
    (domain.folder / "shop.tar.gz").write_bytes(DAMAGED["changed.tar.gz"])
    assert "cannot unpack shop.tar.gz: it is damaged" in domain.run("deploy", "shop.tar.gz", code=1)
    assert not list(domain.root.glob("state/applications/*"))

    in_two_members = gzip.compress(tar()[:ENTRY]) + gzip.compress(tar()[ENTRY:])
    for name, content in {"a.tar": tar(), "b.tar.gz": in_two_members, "c.tar": tar()[: 3 * ENTRY + 512]}.items():
        (domain.folder / name).write_bytes(content)
        domain.run("deploy", name)
        assert domain.get(f"/{name[0]}/p.txt") == "price=100\n"


def test_unusual_zips_are_not_taken_for_damaged_ones(domain, monkeypatch):
    comment = b"built by hand"
    whole = {
        "comment": zipped()[:-2] + len(comment).to_bytes(2, "little") + comment,
        "script": b"#!/bin/sh\n" + zipped(),
    }
    whole["inner"] = zipped({**FILES, "inner.zip": zipped()})
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 0)
    whole["zip64"] = zipped()
    for name, content in whole.items():
        (domain.folder / f"{name}.war").write_bytes(content)
        domain.run("check", f"{name}.war")


def test_start_makes_a_new_attempt_at_an_app_deployment_that_failed(domain):
    domain.expected_errors.append("shop failed")
    source = domain.folder / "sources/shop"
    domain.configure(tag("app-deployment", name="shop", source_path=source)).serve()
    assert "there is no" in domain.row("applications", "shop")["reason"]
    domain.application("shop", hooks="throw")
    assert "no licence" in domain.run("start", "shop", code=1)
    assert "no licence" in domain.row("applications", "shop")["reason"]
    domain.application("shop", version="mended")
    domain.run("start", "shop")
    assert domain.get("/shop/version") == "mended" and domain.json("reload")["changed"] == []


def test_a_command_can_name_the_version_that_it_expects(domain):
    source = domain.serve().application("shop")
    domain.run("deploy", source)
    domain.run("redeploy", source, "--expect-version", 1)
    for verb, target in [("redeploy", source), *((verb, "shop") for verb in ("rollback", "stop", "start", "undeploy"))]:
        assert "shop is at version 2, not the expected 1" in domain.run(verb, target, "--expect-version", 1, code=1)
    assert "a whole number from 1" in domain.run("stop", "shop", "--expect-version", 1.5, code=1)
    assert domain.api("/applications/rollback", name="shop", expect_version=2)["version"] == 1


def test_deleting_the_default_work_manager_moves_applications_to_the_built_in_one(domain):
    domain.run("config", "create", "work-manager", "default")
    domain.serve().deploy("shop")
    assert "from default (domain) to the built-in default" in domain.run("config", "delete", "work-manager", "default")
    assert domain.get("/shop/wm") == "default"


def test_list_sums_up_what_holds_a_draining_version(domain):
    domain.serve().deploy("shop")
    clients = domain.send_many(40, "/shop/hold")
    domain.latch.wait_held(40)
    redeploy = domain.spawn("redeploy", domain.application("shop"))
    until(lambda: "GET /shop/hold under 'default', 40 times" in domain.run("list"))
    assert len(domain.run("list")) < 1000
    domain.latch.open()
    assert redeploy.wait() == 0 and {client.reply().status for client in clients} == {200}


def test_a_stored_name_that_is_not_utf8_still_runs_and_can_be_undeployed(domain):
    domain.serve().deploy("shop", tag("context-root", "shop"))
    domain.shut_down()
    stored = domain.root / "state/applications"
    name = b"caf\xe9".decode(errors="surrogateescape")
    (stored / "shop").rename(stored / name)
    port = domain.json("serve", "--detach", "--port", 0)["port"]
    try:
        assert Client(port).send("/shop/wm").reply().text == "default"
        subprocess.run([REEVE, "undeploy", name], env=domain.environment, capture_output=True, check=True)
    finally:
        domain.run("shutdown")
    assert not list(stored.iterdir())


def test_the_benchmarks_help_installs_nothing(tmp_path):
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/bench").symlink_to(ROOT / "scripts/bench")  # there is no scripts/setup beside it
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    assert "usage: scripts/bench" in subprocess.check_output([tmp_path / "scripts/bench", "--help"], text=True)
