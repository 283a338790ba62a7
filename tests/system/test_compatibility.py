"""What earlier releases have built and written still works, and what later ones write is left alone."""

import json
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from harness.domain import ROOT, children_of, library
from harness.manual import DOCS
from harness.streams import EventReader, Socket
from harness.waiting import until

KEPT = ROOT / "tests/compatibility"
DOMAINS = sorted(KEPT.glob("domain-*"))
DATABASES = ["messages.db", "passivated.db"]


def restore(domain, kept=DOMAINS[-1]):
    shutil.copytree(kept, domain.root, dirs_exist_ok=True)
    for placeholder in domain.root.rglob("*.so"):
        shutil.copy(library("frozen"), placeholder)
    return domain.root / "state"


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def deploy_frozen(domain, *names):
    shutil.copytree(KEPT / "sources/config", domain.config.parent, dirs_exist_ok=True)
    shop = shutil.copytree(KEPT / "sources/application", domain.folder / "shop")
    for name in names:
        shutil.copytree(library(name).parent, shop / "WEB-INF/lib", dirs_exist_ok=True)
    domain.serve().run("deploy", shop, "--strict")
    return shop


@pytest.mark.parametrize("name", ["frozen", "frozen_2"])
def test_a_module_of_the_frozen_sdk_works(domain, either_process, name):
    shop = deploy_frozen(domain, name)
    assert domain.get("/shop/") == "Hello from version 1"
    echo = domain.request("/shop/echo/hat?size=L", "PUT", "felt", {"X-Word": "back"})
    assert (echo.status, echo.headers["X-Echo"], echo.text) == (201, "back", "PUT /hat L felt")
    assert domain.get("/shop/work") == "work on sums"
    assert domain.get("/shop/timer") == "timer on sums"
    assert domain.get("/shop/rate?currency=USD") == "0.92"
    assert domain.get("/shop/note?text=milk") == "milk 42"
    assert domain.get("/shop/absent") == "not found"
    for path in ["subscribe", "send?to=Prices&body=cheaper", "send?to=Orders&body=scarf"]:
        domain.get(f"/shop/{path}")
    for line in ["the start hook ran", "got cheaper by web", "got scarf by web"]:
        domain.wait_for_log(line)

    cookie = {"Cookie": domain.request("/shop/add?item=hat").headers["Set-Cookie"].partition(";")[0]}
    domain.run("redeploy", shop)
    assert domain.get("/shop/add?item=cap", headers=cookie) == "hat;cap;"
    domain.wait_for_log("the stop hook ran")


def test_what_the_second_sdk_added_works_beside_a_library_of_the_first(domain, either_process):
    deploy_frozen(domain, "frozen", "additions_2")
    assert domain.get("/shop/work") == "work on sums"
    upload = domain.request("/shop/files/7", "PUT", bytes(17 << 20))
    assert (upload.text, upload.headers["X-Marked"]) == (f"7 has {17 << 20}", "yes")
    assert domain.get("/shop/batch") == "42"
    assert domain.get("/shop/later") == "later"
    assert domain.get("/shop/tenant", headers={"X-Tenant": "acme"}) == "acme"
    with closing(EventReader(domain, "/shop/watch")) as events, closing(Socket(domain.port, "/shop/socket")) as socket:
        assert socket.ask("hello") == "hello"
        assert events.next() == "data: hello"
    assert "leap-day" in domain.run("timers")


def test_a_kept_recording_is_rehearsed(domain):
    answer = domain.json("rehearse", KEPT / "recording-0.2.0", "--set", "max-threads-constraint Few count=50")
    (row,) = answer["work_managers"]
    assert answer["fidelity"]["trustworthy"] and row["rehearsed"]["p99_wait_ms"] < 2
    assert (row["recorded"]["completed"], row["recorded"]["mean_wait_ms"]) == (141, 11.333)


@pytest.mark.parametrize("kept", DOMAINS, ids=lambda kept: kept.name)
def test_the_state_of_a_release_opens_whole(domain, kept):
    restore(domain, kept)
    domain.run("check", "--strict")
    domain.serve()
    assert domain.get("/notices/index.html") == "Closed on Sundays\n"
    assert domain.get("/shop/") == "Welcome from version 2"
    assert domain.get("/shop/caller", user="tester:open sesame") == "tester buys"
    assert domain.get("/shop/add?item=cap", headers={"Cookie": (kept / "cookie").read_text().strip()}) == "hat;cap;"

    queues = {each["name"]: each for each in domain.json("queue", "list")["queues"]}
    assert [(queues[name]["paused"], queues[name]["depth"]) for name in ("Orders", "Prices")] == [(True, 2), (True, 1)]
    stored = domain.json("queue", "browse", "Orders")["messages"]
    assert [(each["body"], each["expires_in_ms"]) for each in stored] == [("first", None), ("second", None)]
    domain.get("/shop/subscribe")
    for name in ("Orders", "Prices"):
        domain.run("queue", "resume", name)
    for line in ["got first by web", "got second by hand", "got cheaper by web"]:
        domain.wait_for_log(line)

    domain.run("rollback", "shop")
    assert domain.get("/shop/") == "Hello from version 1"
    assert domain.request("/outlet/").status == 503
    domain.run("start", "outlet")
    assert domain.get("/outlet/") == "Hello from version 1"
    assert len(children_of(domain.pid)) == 1  # it is still isolated

    assert domain.row("constraints", "Sums")["count"] == 3
    domain.run("config", "rollback")
    assert domain.row("constraints", "Sums")["count"] == 2


def raise_folder(file):
    file.write_text("99\n")


def raise_manifest(file):
    file.write_text(json.dumps({"format": 99, "layout": "unknown"}))


def raise_database(file):
    with closing(sqlite3.connect(file)) as database:
        database.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA user_version = 99")


def raise_database_in_its_log(file):
    """As a server leaves it that ends without closing the file."""
    script = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA user_version = 99"
    code = f"import os, sqlite3; kept = sqlite3.connect({str(file)!r}); kept.executescript({script!r}); os._exit(0)"
    before = file.read_bytes()
    subprocess.run([sys.executable, "-c", code], check=True)
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    "name, make_newer",
    [
        ("format", raise_folder),
        ("applications/shop/manifest.json", raise_manifest),
        *[(name, how) for name in DATABASES for how in (raise_database, raise_database_in_its_log)],
    ],
)
def test_a_newer_format_is_refused_untouched(domain, name, make_newer):
    state = restore(domain)
    make_newer(state / name)
    before = contents(domain.root)
    for words in [
        ["serve", "--port", "0"],
        ["serve", "--port", "0", "--detach"],
        ["config", "set", "max-threads-constraint", "Sums", "count=4"],
    ]:
        refusal = domain.run(*words, code=1)
        assert re.search(rf"{'state' if name == 'format' else name} .*format '?99.*newer", refusal), refusal
        assert contents(domain.root) == before


def test_the_manual_lists_the_formats_that_are_written(domain):
    state = domain.root / "state"
    domain.serve().deploy("shop", libraries=["calendar"], timer="job", cron="@yearly", zone="UTC")
    timer = state / "timers/shop/job.json"
    until(timer.exists)
    domain.shut_down()
    written = {
        "format": int((state / "format").read_text()),
        "applications/NAME/manifest.json": json.loads((state / "applications/shop/manifest.json").read_text())[
            "format"
        ],
        "timers/APPLICATION/NAME.json": json.loads(timer.read_text())["format"],
    }
    for file in state.glob("*.db"):
        with closing(sqlite3.connect(file)) as database:
            (written[file.name],) = database.execute("PRAGMA user_version").fetchone()
    listed = re.findall(r"^\| `state/(\S+)` \| (\d+) \|", (DOCS / "operating.md").read_text(), re.MULTILINE)
    assert {name: int(version) for name, version in listed} == written
