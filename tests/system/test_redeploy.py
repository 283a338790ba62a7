"""New versions beside old ones, plans and archives."""

import io
import os
import pty
import shutil
import subprocess
import tarfile
import zipfile
from collections import Counter

import pytest
from harness.client import Load, statuses
from harness.domain import REEVE, library, write
from harness.waiting import until
from harness.xml import consumer, manager, policy, queue, tag


def versions(domain):
    return [(each["version"], each["state"]) for each in domain.row("applications", "shop")["versions"]]


def test_new_work_switches_at_once_and_a_constraint_holds_across_both_versions(domain):
    limit = policy("w") + manager("w", maximum=2)
    domain.serve().deploy("shop", limit, version="1")
    old = domain.send_many(2, "/shop/hold")
    domain.latch.wait_held(2)
    redeploy = domain.spawn("redeploy", domain.application("shop", limit, version="2"))
    until(lambda: versions(domain) == [(2, "running"), (1, "previous"), (1, "draining")])

    new = domain.send("/shop/version")
    domain.wait_for("constraints", "w-max", in_use=2, waiting=1)
    domain.latch.release()
    assert new.reply().text == "2" and redeploy.poll() is None
    domain.latch.release()
    assert statuses(old) == {200: 2} and redeploy.wait() == 0
    assert versions(domain) == [(2, "running"), (1, "previous")]


def test_a_version_that_fails_leaves_the_old_one_serving_as_it_was(domain):
    domain.serve().deploy("shop", policy("w") + manager("w", maximum=2), version="1")
    assert "no previous version" in domain.run("rollback", "shop", code=1)
    with Load(domain.port, "/shop/version") as load:
        source = domain.application("shop", policy("w") + manager("w", maximum=9), version="2", hooks="throw")
        assert "no licence" in domain.run("redeploy", source, code=1)
    assert not load.failures and set(load.replies) == {"1"}
    assert domain.row("constraints", "w-max")["count"] == 2 and versions(domain) == [(1, "running")]


def test_rollback_returns_to_the_previous_version_also_after_a_restart(domain):
    domain.serve().deploy("shop", manager("w", maximum=1), version="1")
    domain.redeploy("shop", manager("w", maximum=2), version="2")
    assert domain.row("constraints", "w-max")["count"] == 2
    domain.shut_down()
    assert "version 1 is running" in domain.serve().run("rollback", "shop")
    assert domain.get("/shop/version") == "1" and domain.row("constraints", "w-max")["count"] == 1
    domain.redeploy("shop", version="3")
    assert versions(domain) == [(3, "running"), (1, "previous")]


def test_a_request_that_never_returns_holds_only_its_own_version(domain):
    domain.serve().deploy("shop", version="1")
    endless = domain.send("/shop/hold")
    domain.latch.wait_held(1)
    with Load(domain.port, "/shop/version") as load:
        output = domain.run("redeploy", domain.application("shop", version="2"), "--timeout", 0.5)
        assert "version 1 of shop" in output and "GET /shop/hold" in output
        assert "warning" not in domain.redeploy("shop", version="3")
        until(lambda: load.replies["3"])
    assert not load.failures and "GET /shop/hold" in domain.run("list")
    domain.latch.open()
    assert endless.reply().status == 200
    until(lambda: versions(domain) == [(3, "running"), (2, "previous")])


def test_timers_and_consumers_do_not_multiply(domain):
    journal = domain.folder / "journal"

    def source(version):
        return domain.application("shop", **consumer(mode="journal"), journal=journal, tick="5", version=version)

    domain.with_queues(queue("In")).configure().serve().run("deploy", source(0))
    for version in range(1, 21):
        domain.api("/queues/send", name="In", messages=[f"{version}-{number}" for number in range(20)])
        domain.api("/applications/redeploy", path=str(source(version)))
        domain.latch.wait_for(f"tock {version}")
    assert len(domain.row("queues", "In")["consumers"]) == domain.row("applications", "shop")["timers"] == 1
    domain.wait_for("queues", "In", acknowledged=400)
    domain.run("undeploy", "shop")
    at_undeploy = domain.latch.labels()

    ticking = [int(label.split()[1]) for label in at_undeploy]
    assert ticking == sorted(ticking) and ticking[::2] == ticking[1::2]
    assert set(Counter(journal.read_text().split()).values()) == {1}
    until(lambda: not domain.status()["libraries"])
    assert domain.latch.labels() == at_undeploy


def test_a_plan_sets_limits_and_stays_with_its_application(domain):
    path = '/weblogic-web-app/work-manager/[name="w"]/max-threads-constraint/count'
    descriptor = tag(
        "module-descriptor", tag("variable-assignment", name="n", xpath=path), root_element="weblogic-web-app"
    )
    variables = tag("variable-definition", tag("variable", name="n", value=40))
    plan = write(
        domain.folder / "production.xml",
        tag("deployment-plan", variables, tag("module-override", descriptor, module_name="shop")),
    )
    source = domain.application("shop", policy("w") + manager("w", maximum=2))
    assert "from the plan" in domain.run("explain", source, "--plan", plan)

    domain.serve().run("deploy", source, "--plan", plan)
    plan.unlink()
    assert "still applies" in domain.run("redeploy", source)
    domain.shut_down()
    assert domain.serve().row("constraints", "w-max")["count"] == 40 and "from the plan" in domain.run("explain")
    domain.run("redeploy", source, "--no-plan")
    assert domain.row("constraints", "w-max")["count"] == 2


@pytest.mark.parametrize(
    "suffix, format, inside", [(".war", "zip", "."), (".zip", "zip", "café"), (".tar.gz", "gztar", "café")]
)
def test_an_archive_deploys_under_its_name(domain, suffix, format, inside):
    source = domain.application("café", policy("w") + manager("w"))
    packed = shutil.make_archive(domain.folder / "packed", format, source if inside == "." else source.parent, inside)
    archive = shutil.move(packed, domain.folder / f"shop{suffix}")
    assert domain.json("explain", archive)["components"][0]["work_manager"] == "w"
    domain.serve().run("deploy", archive)
    assert domain.get("/shop/wm") == "w"


def test_an_ear_unpacks_its_modules(domain):
    war = shutil.make_archive(domain.folder / "store", "zip", domain.application("store", policy("w")))
    module = tag("module", tag("web", web_uri="store.war", context_root="/front"))
    with zipfile.ZipFile(domain.folder / "shop.ear", "w") as ear:
        ear.write(war, "store.war")
        ear.writestr("META-INF/application.xml", tag("application", module))
        ear.writestr("META-INF/weblogic-application.xml", tag("weblogic-application", manager("w")))
    domain.serve().run("deploy", "shop.ear")
    assert domain.get("/front/wm") == "w"


def test_an_archive_cannot_write_outside_its_folder(domain):
    domain.serve()
    outside = domain.folder / "outside"
    for name, kind, message in [
        ("../../../../../../outside", tarfile.REGTYPE, "outside the application's folder"),
        (str(outside), tarfile.REGTYPE, "outside the application's folder"),
        ("WEB-INF", tarfile.SYMTYPE, "is a link"),
        ("WEB-INF/web.xml", tarfile.LNKTYPE, "is a link"),
    ]:
        entry = tarfile.TarInfo(name)
        entry.type, entry.linkname = kind, "" if kind == tarfile.REGTYPE else str(outside)
        with tarfile.open(domain.folder / "shop.tar.gz", "w:gz") as archive:
            archive.addfile(entry, io.BytesIO())
        assert message in domain.run("deploy", "shop.tar.gz", code=1)
    write(domain.folder / "shop.war", "not an archive")
    assert "cannot unpack shop.war" in domain.run("deploy", "shop.war", code=1)
    assert not outside.exists() and not list(domain.root.glob("state/applications/*"))


def test_copying_shows_progress_on_a_terminal(domain):
    source = domain.serve().application("shop")
    terminal, device = pty.openpty()
    subprocess.run([REEVE, "deploy", source], env=domain.environment, stderr=device, stdout=device, check=True)
    shown = b""
    while b"is running" not in shown:
        shown += os.read(terminal, 4096)
    assert b"Copying: " in shown
    os.close(terminal)
    os.close(device)


def test_a_link_may_bring_a_library_from_outside_but_no_static_file(domain):
    source = domain.serve().application("shop", libraries=())
    (source / "WEB-INF/lib/probe.so").symlink_to(library("probe"))
    domain.run("deploy", source)
    (source / "settings.txt").symlink_to(domain.config)
    assert "leads out of the application" in domain.run("redeploy", source, code=1)
    assert "the folder that holds WEB-INF" in domain.run("deploy", source / "WEB-INF", code=1)
