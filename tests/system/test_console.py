"""The console, in Chromium."""

import shutil

import pytest
from harness.admin import MONITOR, AdminPort, add_user, administration
from harness.client import Load, statuses
from harness.domain import BUILD
from harness.waiting import until
from harness.xml import limited, manager, policy, queue, server, tuning
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

pytestmark = pytest.mark.skipif(BUILD.name in ("thread", "address"), reason="a browser adds nothing under a sanitizer")


class Console:
    def __init__(self, driver):
        self.driver = driver

    def find(self, selector, by=By.CSS_SELECTOR):
        return until(lambda: self.driver.find_elements(by, selector))[-1]

    def text(self, selector="body"):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent).join('|')", selector
        )

    def wait_for(self, text, selector="body"):
        until(lambda: text in self.text(selector))

    def go(self, title):
        self.find(title, By.LINK_TEXT).click()

    def press(self, name):
        self.find(f"//button[not(@disabled) and (@aria-label='{name}' or .='{name}')]", By.XPATH).click()

    def fill(self, **values):
        for name, value in values.items():
            control = self.find(f"[name='{name.replace('_', '-')}']")
            if control.tag_name == "select":
                Select(control).select_by_value(value)
            else:
                control.clear()
                control.send_keys(str(value))

    def confirm(self, verb):
        self.press(verb)
        until(lambda: not self.driver.find_elements(By.TAG_NAME, "dialog"))

    def type(self, *keys):
        self.driver.switch_to.active_element.send_keys(*keys)


@pytest.fixture(scope="module")
def driver():
    options = webdriver.ChromeOptions()
    for option in ("headless", "no-sandbox", "disable-gpu", "disable-dev-shm-usage", "window-size=1280,900"):
        options.add_argument("--" + option)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.add_argument("--no-proxy-server")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as started:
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


def test_applications_are_uploaded_drawn_stopped_and_rolled_back(domain, console):
    def archive(version):
        return shutil.make_archive(
            domain.folder / "shop", "tar", domain.application("shop", policy("w"), version=version)
        )

    domain.configure(tuning(limited("w", 4, "Database"))).serve().deploy("other", policy("w"))
    sign_in(domain, console)
    console.go("Applications")
    console.press("Deploy")
    console.fill(file=archive(1))
    console.confirm("Deploy")
    console.wait_for("shared by 2: at most 4 threads", "svg g.shared")
    console.press("Redeploy shop")
    console.fill(file=archive(2))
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
    domain.run("user", "remove", "scraper")
    console.wait_for("the session has ended", "form")
