"""The console, in Chromium."""

import contextlib
import os
import shutil
import signal
import subprocess

import pytest
from harness.admin import ADMIN, MONITOR, AdminPort, add_user, administration, certify, ssl
from harness.browser import chromium
from harness.client import Load, statuses
from harness.console import Console
from harness.domain import BUILD, REEVE, SAMPLES
from harness.nats import Node
from harness.waiting import until
from harness.xml import consumer, limited, manager, policy, pool, queue, server, subsystem, tag, tuning
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from test_data_sources import PASSWORD, USER, Postgres

pytestmark = pytest.mark.skipif(BUILD.name in ("thread", "address"), reason="a browser adds nothing under a sanitizer")


@pytest.fixture(scope="module")
def driver():
    with chromium("admin.example") as started:
        yield started


@pytest.fixture
def console(driver, domain):
    """Fails the test for a script's error, or for anything that the page's policy had to block."""
    yield Console(driver)
    driver.get("about:blank")
    assert [entry for entry in driver.get_log("browser") if entry["source"] != "network"] == []


def sign_in(domain, console):
    console.driver.get(domain.json("console")["url"])
    console.wait_for("running", "#identity")
    assert "ticket" not in console.driver.current_url


def archive(domain, version, weblogic=""):
    source = domain.application("shop", weblogic, version=version)
    return shutil.make_archive(domain.folder / "shop", "tar", source)


@contextlib.contextmanager
def frozen(domain):
    os.kill(domain.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(domain.pid, signal.SIGCONT)


def test_a_timer_is_listed_with_its_runs_and_its_last_failure(domain, console):
    domain.expected_errors.append("told to throw")
    domain.serve().deploy("shop", manager("jobs"), libraries=["calendar"], timer="sweep", every=100)
    domain.latch.release(order="throw")
    domain.latch.wait_for("sweep", 2)
    (timer,) = domain.api("/timers")["timers"]
    sign_in(domain, console)
    console.go("Timers")
    console.wait_for("shop|sweep|every 0.1 s|jobs|running", "td")
    assert "told to throw" in console.text("td")
    shown = [each.get_attribute("datetime") for each in console.driver.find_elements(By.TAG_NAME, "time")]
    assert shown == [timer["last_run"], timer["next_run"], timer["last_failed"]]
    console.go("sweep")
    console.wait_for("Its next run waits for the one that began at")


def test_a_work_manager_made_in_the_browser_limits_real_requests(domain, console):
    domain.serve().deploy("shop", policy("reports"))
    sign_in(domain, console)
    console.go("Work managers")
    console.press("New max-threads")
    console.type("Two", Keys.TAB, "many", Keys.ENTER)
    console.wait_for("'many'", "dialog [role=alert]")
    console.fill(count=2)
    console.press("Preview")
    console.wait_for("max-threads-constraint Two: added (count 2)", "dialog")
    assert "Two" not in domain.config.read_text()
    console.confirm("Apply")
    console.wait_for("count 2", "td")

    console.press("New work-manager")
    console.fill(name="reports", max_threads_constraint="Two")
    console.press("Preview")
    console.wait_for("moves from the built-in default to reports", "dialog")
    console.confirm("Apply")
    assert "<max-threads-constraint>Two</max-threads-constraint>" in domain.config.read_text()
    clients = domain.send_many(5, "/shop/hold")
    domain.wait_for("work_managers", "reports", executing=2, pending=3)

    console.press("Edit Two")
    console.fill(count=3)
    console.press("Preview")
    console.wait_for("count 2 -> count 3", "dialog")
    console.confirm("Apply")
    domain.wait_for("work_managers", "reports", executing=3, pending=2)
    console.press("Delete reports")
    console.wait_for("in use by shop", "#notice")
    console.type("6")
    console.fill(target="/shop/hold" + Keys.ENTER)
    console.wait_for("max-threads-constraint Two has 3 of 3 threads in use")
    domain.latch.open()
    assert statuses(clients) == {200: 5}

    domain.run("undeploy", "shop")
    console.go("Work managers")
    console.press("Delete reports")
    console.confirm("Apply")
    assert "reports" not in domain.config.read_text()


def test_a_preview_charts_what_the_edit_would_have_done(domain, console):
    room = tag("capacity", name="Room", count=2)
    domain.configure(tuning(room, limited("api", 1, capacity="Room"))).serve().deploy("shop", policy("api"))
    clients = domain.send_many(5, "/shop/hold")
    domain.wait_for("work_managers", "api", rejected=3)
    domain.latch.open()
    assert statuses(clients) == {200: 2, 503: 3}
    sign_in(domain, console)
    console.go("Work managers")
    console.press("Edit Room")
    console.fill(count=5)
    console.press("Preview")
    console.wait_for("3 → 0", "dialog .rehearsal td")
    assert "shop/api" in console.text("dialog svg.bars") and console.find("dialog rect.rehearsed")
    assert domain.row("constraints", "Room")["count"] == 2


def test_applications_are_uploaded_drawn_stopped_and_rolled_back(domain, console):
    domain.configure(tuning(limited("w", 4, "Database"))).serve().deploy("other", policy("w"))
    sign_in(domain, console)
    console.go("Applications")
    console.press("Deploy")
    console.fill(file=archive(domain, 1, policy("w")))
    console.confirm("Deploy")
    console.wait_for("shared by 2: at most 4 threads", "svg g.shared")
    console.press("Redeploy shop")
    console.fill(file=archive(domain, 2, policy("w")))
    console.confirm("Redeploy")
    assert domain.get("/shop/version") == "2"
    for verb, expected in [("Roll back", 200), ("Stop", 503), ("Start", 200)]:
        console.press(f"{verb} shop")
        console.confirm(verb)
        assert domain.request("/shop/version").status == expected
    assert domain.get("/shop/version") == "1"


def test_the_live_pages_show_the_server_and_keep_its_names_as_text(domain, console):
    markup = "&lt;img src=x&gt;"
    domain.expected_errors.append("stuck")
    domain.with_queues(queue("Orders")).with_data_source("Store", "jdbc:sqlite:store.db")
    domain.configure(server(stuck_thread_max_time=1, stuck_thread_timer_interval=1)).serve()
    domain.deploy("shop", policy(markup) + manager(markup, share=70))
    held = domain.send("/shop/%3Cimg%20src=y%3E/hold")
    sign_in(domain, console)
    with Load(domain.port, "/shop/wm", clients=1):
        console.wait_for("<img src=x>-share|shop|share 70|100%|100%", "td")
        plotted = (
            "return Chart.getChart(document.querySelectorAll('canvas')[1]).data.datasets[0].data.some(p => p.y > 0)"
        )
        assert console.driver.execute_script(plotted)

    console.go("Threads")
    console.wait_for("hold_at_latch", "pre")
    assert "GET /shop/<img src=y>/hold" in console.text()
    assert not console.driver.find_elements(By.CSS_SELECTOR, "main img")
    console.go("Resources")
    console.wait_for("Store", "td")
    console.press("Pause Orders")
    console.confirm("Pause")
    assert domain.row("queues", "Orders")["paused"]
    domain.latch.open()
    assert held.reply().status == 200


def test_a_monitor_signs_in_with_a_password_and_gets_no_buttons(domain, console):
    domain.configure(server(administration()), tuning(limited("w", 4)))
    add_user(domain, MONITOR, "Monitors")
    console.driver.get(f"http://127.0.0.1:{AdminPort(domain.serve()).port}/#work-managers")
    console.fill(user="scraper", password="wrong" + Keys.ENTER)
    console.wait_for("the name or the password is wrong")
    console.fill(password="secret" + Keys.ENTER)
    console.wait_for("count 4", "td")
    assert console.text("button") == "Sign out scraper"
    assert "Read only" in console.text("#identity")
    add_user(domain, ADMIN, "Administrators")
    groups = domain.root / "config/groups"
    groups.write_text(groups.read_text().replace("ann", "ann scraper"))
    domain.run("reload")
    console.wait_for("you may now make changes", "#notice")
    console.button("Edit w-max")
    domain.run("user", "remove", "scraper")
    console.wait_for("the session has ended", "form")


def test_a_redeployment_can_be_cancelled_and_says_what_it_did(domain, console):
    domain.serve().deploy("shop", version=1)
    sign_in(domain, console)
    console.go("Applications")
    for cancel in lambda: console.press("Cancel"), lambda: console.type(Keys.ESCAPE):
        console.press("Redeploy shop")
        console.fill(file=archive(domain, 2))
        with frozen(domain):
            console.press("Redeploy")
            console.find("[name=strict]").click()
            cancel()
            until(lambda: not console.has_dialog())
            console.driver.execute_script("document.getElementById('notice').replaceChildren()")
        console.wait_for("was cancelled. Nothing has changed", "#notice")
        assert domain.get("/shop/version") == "1" and not list((domain.root / "state/uploads").iterdir())

    console.press("Redeploy shop")
    console.fill(file=archive(domain, 2, tag("wl-dispach-policy", "w")))
    console.press("Redeploy")
    console.wait_for("shop version 2 (shop.tar) is running", "dialog")
    assert "wl-dispach-policy" in console.text("dialog") and console.text("dialog button") == "Close"
    console.confirm("Close")
    domain.wait_for_log("shop is now at version 2, from shop.tar")

    console.press("Deploy")
    console.fill(file=archive(domain, 3))
    console.press("Deploy")
    console.wait_for("use its Redeploy button", "dialog")
    (domain.folder / "broken.tar").write_text("not an archive")
    console.fill(file=domain.folder / "broken.tar")
    console.press("Deploy")
    console.wait_for("broken.tar", "dialog [role=alert]")
    assert "uploads" not in console.text("dialog")


def test_a_rollback_is_refused_once_a_colleague_has_made_it(domain, console):
    domain.serve().deploy("shop", version=1)
    domain.redeploy("shop", version=2)
    sign_in(domain, console)
    console.go("Applications")
    console.press("Roll back shop")
    assert "replaces version 2 (shop) with version 1 (shop)" in console.text("dialog")
    domain.run("rollback", "shop")
    console.press("Roll back")
    console.wait_for("is at version 1, not the expected 2", "dialog [role=alert]")
    assert domain.get("/shop/version") == "1"


def test_nothing_is_confirmed_unread(domain, console):
    domain.configure(tuning(limited("w", 4))).serve().deploy("blog")
    domain.deploy("shop")
    sign_in(domain, console)
    console.go("Work managers")
    console.press("Edit w-max")
    console.press("Preview")
    console.wait_for("no field has been changed", "dialog")
    console.fill(count=9)
    console.type(Keys.ENTER)
    console.wait_for("count 4 -> count 9", "dialog")
    apply = console.button("Apply")
    console.type(Keys.ENTER)
    place = console.driver.execute_script("return arguments[0].getBoundingClientRect().toJSON()", apply)
    second_click = {"x": place["x"] + 5, "y": place["y"] + 5, "button": "left", "clickCount": 2}
    for event in "mousePressed", "mouseReleased":
        console.driver.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": event, **second_click})
    console.wait_for_refreshes(1)
    assert console.has_dialog() and "<count>4</count>" in domain.config.read_text()
    console.driver.back()
    until(lambda: not console.has_dialog())

    console.go("Applications")
    console.button("Undeploy blog").send_keys(Keys.ENTER)
    console.button("Undeploy")
    assert console.focused() == "Cancel"
    ActionChains(console.driver).send_keys(Keys.TAB).perform()
    held_enter = {"type": "keyDown", "key": "Enter", "text": "\r", "windowsVirtualKeyCode": 13, "autoRepeat": True}
    console.driver.execute_cdp_cmd("Input.dispatchKeyEvent", held_enter)
    console.wait_for_refreshes(1)
    assert console.focused() == "Undeploy" and domain.row("applications", "blog")["state"] == "running"
    console.confirm("Undeploy")
    until(lambda: "blog" not in console.text("td"))
    assert "shop" not in console.focused()


def test_cases_keep_their_order_and_the_command_runs_as_shown(domain, console):
    domain.serve().run("config", "create", "fair-share-request-class", "High", "fair-share=80")
    domain.run("config", "create", "context-request-class", "By caller", "group:staff=High")
    sign_in(domain, console)
    console.go("Work managers")
    console.press("Edit By caller")
    console.fill(cases="user:ann=High\ngroup:staff=High", notes="it's A & B; $HOME")
    console.press("Preview")
    console.button("Apply")
    command = console.text("dialog .command")
    console.confirm("Apply")
    applied = domain.config.read_text()
    assert applied.index("ann") < applied.index("staff")

    domain.run("config", "rollback")
    environment = {**domain.environment, "PATH": f"{REEVE.parent}:{os.environ['PATH']}"}
    subprocess.run(command, shell=True, check=True, env=environment)
    assert domain.config.read_text() == applied


def test_the_page_says_when_it_has_lost_the_server(domain, console):
    link = domain.serve().json("console")["url"]
    console.driver.get(link)
    console.wait_for("running", "#identity")
    console.driver.get(link)
    console.wait_for("You are still signed in as before", "#notice")
    console.driver.execute_script("location.hash = 'why/100%'")
    console.wait_for("'100%' is not a path", "main")

    console.driver.set_network_conditions(offline=True, latency=0, throughput=0)
    try:
        console.press("Sign out")
        console.wait_for("Signing out failed", "#notice")
    finally:
        console.driver.delete_network_conditions()
    until(lambda: console.text("#trouble") == "")

    console.go("Overview")
    with frozen(domain):
        console.wait_for("out of date", "#trouble")
        assert "unknown" in console.text("#identity") and "running" not in console.text("#identity")
        scrolled = """
            document.body.style.height = '5000px';
            scrollTo(0, 3000);
            return [scrollY, document.getElementById('trouble').getBoundingClientRect().top]"""
        assert console.driver.execute_script(scrolled) == [3000, 0]
    console.wait_for("running", "#identity")
    domain.shut_down()
    console.wait_for("Run 'reeve console' again", "#trouble")
    assert "running" not in console.text("#identity")


def test_waiting_refused_and_stuck_work_is_shown(domain, console):
    domain.expected_errors += ["stuck", "poison"]
    delay = tag("delivery-params-overrides", redelivery_delay=600_000)
    batch = subsystem("threads", pool("bounded-queue", "Batch", max_threads=2, queue_length=2))
    quickly = server(stuck_thread_max_time=1, stuck_thread_timer_interval=1)
    domain.with_queues(queue("In", delay)).configure(quickly, tuning(limited("w", 2)), batch).serve()
    domain.deploy("shop", policy("w"))
    domain.deploy("pooled", policy("Batch"), **consumer())
    trigger = tag("work-manager-shutdown-trigger", stuck_thread_count=1)
    domain.deploy("strict", policy("s") + manager("s", trigger, maximum=1, max_queue_wait_millis=500))
    clients = domain.send_many(8, "/shop/hold") + [domain.send("/pooled/hold"), domain.send("/strict/hold")]
    domain.latch.wait_held(4)
    assert domain.request("/strict/wm").status == 503
    domain.run("queue", "send", "In", input="poison\n" * 5)
    domain.wait_for("thread_pools", "Batch", stuck=1)
    until(lambda: domain.status()["pool"]["stuck"] == 3)

    sign_in(domain, console)
    console.wait_for("for the oldest of 6 waiting", ".figure")
    assert "0 ms for the oldest" not in console.text(".figure")
    console.wait_for("w (no class)|shop|share 50|50%", "td")
    console.wait_for("s|strict|1|shut-downstuck", "td")
    refused = domain.row("work_managers", "s")
    assert f"0 ms|0|{refused['rejected']}|{refused['expired']}|0" in console.text("td")
    assert "w of shop has 2 stuck threads" in console.text("#alerts")
    console.go("Resources")
    console.wait_for("In|queue|running|0|0|5|", "td")

    console.go("Threads")
    console.wait_for("hold_at_latch", "pre")
    first_reading = console.text("p.quiet")
    console.wait_for_refreshes(2)
    assert console.text("p.quiet") == first_reading
    assert not any("stack" in thread for thread in domain.api("/threads", stacks_of=[])["threads"])
    console.press("Read again")
    until(lambda: console.text("p.quiet") != first_reading)

    console.go("w of shop has 2 stuck threads.")
    console.press("Edit w-max")
    console.fill(count=8)
    console.press("Preview")
    console.confirm("Apply")
    domain.latch.wait_held(10)
    domain.run("queue", "pause", "In")
    console.fill(target="In" + Keys.ENTER)
    console.press("Resume In")
    console.confirm("Resume")
    assert not domain.row("queues", "In")["paused"]
    domain.latch.open()
    assert statuses(clients) == {200: 10}


def test_a_stop_shows_what_drains_and_can_be_forced(domain, console):
    domain.serve().deploy("shop")
    sign_in(domain, console)
    console.go("Applications")
    for verb in "Stop", "Undeploy":
        watching = domain.send("/shop/cancellation")
        domain.wait_for("work_managers", "default", "shop", executing=1)
        console.press(f"{verb} shop")
        console.press(verb)
        console.wait_for("GET /shop/cancellation", "dialog")
        console.press("Force")
        assert watching.reply().text == "cancelled"
        console.wait_for("is stopped" if verb == "Stop" else "is undeployed", "#notice, dialog")
        console.type(Keys.ESCAPE)
        if verb == "Stop":
            domain.run("start", "shop")


def test_links_the_diagram_and_long_names(domain, console):
    name = "n" * 64
    domain.with_data_source("Orders", "jdbc:sqlite:orders.db").configure().serve().run("deploy", SAMPLES / "reports")
    domain.deploy(name, policy("w") + manager("w"))
    sign_in(domain, console)
    console.wait_for_refreshes(2)
    domain.redeploy(name, policy("w") + manager("w"))
    console.wait_for_refreshes(2)
    assert console.text("td").count(f"w (no class)|{name}") == 1
    assert domain.json("why", "housekeeping")["answers"][0]["limit"] == "none"

    console.go("Applications")
    console.wait_for("shared by 2: at most 4 threads", "svg g.shared")
    assert "wm/reports" in console.text("svg text") and name in console.text("svg text").replace("|", "")
    link = console.find("a[href*='/reports/']").get_attribute("href")
    assert domain.request(link.removeprefix(f"http://127.0.0.1:{domain.port}")).status != 404
    assert console.driver.execute_script(
        "const c = document.querySelector('.card'); return c.scrollWidth <= c.clientWidth"
    )

    phone = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    console.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        console.press("Deploy")
        assert console.find("dialog [name=name]").size["width"] > 280
    finally:
        console.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_tls_a_host_name_and_the_failures_of_other_processes(domain, console):
    domain.expected_errors += ["cannot consume", "SIGABRT", "cannot connect"]
    certify(domain, "admin.example")
    node, postgres = Node(domain.folder, "nats").configure().start(), Postgres(domain.folder / "postgres")
    try:
        domain.with_queues(queue("Orders", kind="uniform-distributed-queue"))
        domain.with_data_source("Db", postgres.url, USER, tag("password", PASSWORD))
        port = administration(ssl_enabled="true", host_name="admin.example")
        domain.configure(tag("cluster", name="shops", nats_url=node.url), server(port, ssl("false"), cluster="shops"))
        add_user(domain, ADMIN, "Administrators")
        domain.serve().run("deploy", domain.application("shop"), "--isolate")
        console.driver.get(f"https://admin.example:{AdminPort(domain).port}/#resources")
        console.fill(user="ann", password="secret" + Keys.ENTER)
        assert domain.get("/shop/sql?source=Db") == "1;"
        console.wait_for("Db|running", "td")
    finally:
        node.kill()
        postgres.run("stop")
    until(lambda: domain.get("/shop/sql?source=Db") and domain.row("data_sources", "Db")["state"] == "down")
    console.wait_for("Data source Db is down", "#alerts")
    console.wait_for("Orders|queue|troubleThese figures are out of date", "td")
    assert domain.request("/shop/crash?how=abort").status == 502
    console.go("Applications")
    console.wait_for("its process has crashed once", "td")

    # A token that the server no longer knows is what the page has after a restart, or after twelve hours.
    console.driver.execute_script("sessionStorage.setItem('reeve-session', JSON.stringify({token: '0', user: 'ann'}))")
    console.wait_for("the server has restarted, or it was signed out or unused for 12 hours", "form")


def test_a_dead_letter_is_read_as_text_and_replayed_and_a_monitor_cannot_read_it(domain, console):
    failure = tag("delivery-failure-params", redelivery_limit=1, error_destination="Failed")
    add_user(domain, MONITOR, "Monitors")
    domain.with_queues(queue("In", failure), queue("Failed")).configure(server(administration())).serve()
    domain.deploy("shop", **consumer())
    domain.run("queue", "send", "In", input="poison\n")
    domain.wait_for("queues", "Failed", depth=1)
    markup = "<img src=x onerror=alert(1)>"
    domain.run("queue", "send", "Failed", "--property", f"note={markup}", input=markup)
    dead, other = (each["id"] for each in domain.json("queue", "browse", "Failed")["messages"])

    sign_in(domain, console)
    console.go("Resources")
    console.press("Browse Failed")
    console.wait_for("this is poison", "td")
    assert console.text("td pre") == f"poison|{markup}" and not console.driver.find_elements(By.CSS_SELECTOR, "td img")
    domain.redeploy("shop", **consumer(mode="mended"))
    console.press(f"Move {dead}")
    console.confirm("Move")
    assert domain.latch.wait_held(1) == ["poison"]
    until(lambda: console.text("td pre") == markup)
    console.press("Move all")
    console.press("Move")
    console.wait_for("say where to move it", "dialog [role=alert]")
    console.press("Cancel")
    until(lambda: not console.has_dialog())
    console.press(f"Purge {other}")
    console.confirm("Purge")
    console.wait_for("It has none.")

    domain.run("queue", "send", "Failed", input="private")
    console.press("Sign out")
    console.fill(user="scraper", password="secret" + Keys.ENTER)
    console.wait_for("Only administrators can read messages")
    assert "private" not in console.text()
