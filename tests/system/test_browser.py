"""What a real browser does with forms, CORS, event streams and WebSockets, directly and behind nginx."""

from contextlib import nullcontext

import pytest
from harness.admin import certify, ssl
from harness.browser import chromium
from harness.curl import curl
from harness.domain import SAMPLES, write
from harness.nginx import PROXY_ADDRESS, nginx_before
from harness.streams import Socket
from harness.waiting import until
from harness.xml import manager, server, tag
from selenium.webdriver.common.by import By

MANAGERS = manager("reads") + manager("api")


@pytest.fixture(scope="module")
def browser():
    with chromium("friend.example", "stranger.example") as started:
        yield started


def deploy(domain, weblogic="", page="<p>Hello"):
    folder = domain.application("shop", MANAGERS + weblogic, libraries=("service", "live"))
    write(folder / "index.html", '<meta charset="utf-8"><link rel="icon" href="data:,">' + page)
    domain.run("deploy", folder)


def test_a_form_with_a_file(domain, browser):
    form = """<form method=post action=form enctype=multipart/form-data><input name=title value=zäh>
        <input type=file name=photo><input type=file name=none><button>Send</button></form>"""
    deploy(domain.serve(), page=form)
    browser.get(f"http://127.0.0.1:{domain.port}/shop/")
    browser.find_element(By.NAME, "photo").send_keys(str(write(domain.folder / 'a "b";ü.txt', "x" * 700_000)))
    browser.find_element(By.TAG_NAME, "button").click()
    until(lambda: browser.current_url.endswith("/form"))
    assert browser.find_element(By.TAG_NAME, "body").text == 'field title=zäh\nfile photo|a "b";ü.txt|text/plain|700000'


def test_another_sites_page_needs_to_be_allowed(domain, browser):
    deploy(domain.serve(), tag("cors", allowed_origin=f"http://friend.example:{domain.port}"))
    script = """const [port, done] = arguments;
        const put = (path) => fetch(`http://127.0.0.1:${port}/shop${path}`, {method: "PUT", headers: {"X-Own": "1"}})
            .then((reply) => reply.status, () => "blocked");
        const socket = new WebSocket(`ws://127.0.0.1:${port}/shop/echo`);
        const opened = new Promise((end) => {
          socket.onopen = () => end("open");
          socket.onerror = () => end("blocked");
        });
        Promise.all([put("/documents/1"), put("/nothing"), opened]).then(done);"""
    for site, wanted in [("friend", [200, 404, "open"]), ("stranger", ["blocked"] * 3)]:
        browser.get(f"http://{site}.example:{domain.port}/shop/")
        assert browser.execute_async_script(script, domain.port) == wanted


@pytest.mark.parametrize("way", ["direct", "nginx"])
def test_event_source_and_websocket_under_tls(domain, browser, way):
    certificate = certify(domain, "shop")
    domain.configure(server(ssl(), tag("web-server", tag("trusted-proxy", address=PROXY_ADDRESS))))
    deploy(domain.serve())
    direct = nullcontext((certificate, domain.status()["server"]["tls_port"]))
    with nginx_before(domain) if way == "nginx" else direct as (certificate, port):
        browser.get(f"https://127.0.0.1:{port}/shop/")
        seen = browser.execute_async_script(
            """const done = arguments[0];
            const next = (source, name) => new Promise((end) => source.addEventListener(name, end, {once: true}));
            const events = new EventSource("watch"), socket = new WebSocket(`wss://${location.host}/shop/echo`);
            Promise.all([next(events, "open"), next(socket, "open")]).then(async () => {
              socket.send("join");
              await next(socket, "message");
              const both = Promise.all([next(events, "tick"), next(socket, "message")]);
              fetch("tell?data=a%0A%0Ab&name=tick&id=7");
              const [event, message] = await both;
              socket.send("close");
              const closed = await next(socket, "close");
              events.close();
              const protocol = performance.getEntriesByType("navigation")[0].nextHopProtocol;
              done([protocol, event.data, event.lastEventId, message.data, closed.code, closed.reason]);
            });"""
        )
        assert seen == ["h2", "a\n\nb", "7", "a\n\nb", 4001, "as asked"]
        assert curl(certificate, port, "/shop/once?data=hello").endswith("data: hello\n\n")
        assert Socket(port, "/shop/echo", certificate=certificate).ask("hello") == "hello"


def test_the_sample_shows_a_jobs_progress_across_a_redeploy(domain, browser):
    domain.config.unlink()
    domain.run("init", domain.root)
    domain.serve().run("deploy", SAMPLES / "progress", "--strict")
    browser.get(f"http://127.0.0.1:{domain.port}/progress/")
    browser.find_element(By.TAG_NAME, "button").click()
    until(lambda: browser.find_element(By.TAG_NAME, "output").text.endswith("%"))
    domain.run("queue", "pause", "Jobs")
    domain.run("redeploy", SAMPLES / "progress")
    assert browser.find_element(By.TAG_NAME, "output").text != "100%"
    domain.run("queue", "resume", "Jobs")
    until(lambda: browser.find_element(By.TAG_NAME, "output").text == "100%")
    assert browser.find_element(By.ID, "lost").text == "0"
