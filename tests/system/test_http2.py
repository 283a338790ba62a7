"""HTTP/2 as curl, nghttp and Chromium speak it. The fixture either_protocol runs the other HTTP tests under it."""

import re
import subprocess

import pytest
from harness.admin import certify, ssl
from harness.browser import chromium
from harness.client import Client, Reply
from harness.curl import curl
from harness.domain import write
from harness.nginx import PROXY_ADDRESS, nginx_before
from harness.waiting import PATIENCE, until
from harness.xml import manager, policy, server, tag

VERSION = ("-o", "/dev/null", "-w", "%{http_code} over %{http_version}")


def configure(domain, **web_server):
    web = tag(
        "web-server",
        tag("trusted-proxy", address=PROXY_ADDRESS),
        tag("web-server-log", logging_enabled="true"),
        **web_server,
    )
    return domain.configure(server(ssl(), web))


def serve(domain, weblogic=""):
    certificate = certify(domain, "shop")
    configure(domain).serve().deploy("shop", weblogic)
    return certificate, domain.status()["server"]["tls_port"]


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=True).stdout


@pytest.fixture(params=["direct", "behind nginx"])
def secure(request, domain):
    """The certificate and the port at which a client reaches the server by TLS."""
    direct = serve(domain)
    if request.param == "direct":
        yield direct
    else:
        with nginx_before(domain) as proxy:
            yield proxy


def test_curl_nghttp_and_chromium_agree_on_http2(domain, secure):
    assert curl(*secure, "/shop/wm", *VERSION) == "200 over 2"
    assert curl(*secure, "/shop/wm", *VERSION, "--http1.1") == "200 over 1.1"
    origin = f"https://127.0.0.1:{secure[1]}"
    assert output_of("nghttp", f"{origin}/shop/big?size=300000") == "x" * 300_000

    with chromium() as browser:
        browser.get(f"{origin}/shop/wm")
        protocol, *texts = browser.execute_async_script(
            """const done = arguments[0];
            for (const cookie of ["a=1", "probe=tasty", "b=2"]) document.cookie = cookie;
            const ask = (number) => fetch("echo", {method: "PUT", body: "y".repeat(5000 * number)}).then(r => r.text());
            const protocol = performance.getEntriesByType("navigation")[0].nextHopProtocol;
            Promise.all([protocol, ...Array.from({length: 30}, (_, number) => ask(number))]).then(done);"""
        )
    seen = [Reply(200, {}, text).fields() for text in texts]
    assert protocol == "h2" and {(each["cookie"], each["scheme"]) for each in seen} == {("tasty", "https")}
    assert [len(each["body"]) for each in seen] == [5000 * number for number in range(30)]


def test_the_plain_port_takes_prior_knowledge_and_the_log_names_the_protocol(domain):
    serve(domain)
    assert output_of("nghttp", f"http://127.0.0.1:{domain.port}/shop/wm") == "default"
    assert domain.status()["http"].items() >= {"http2_connections": 1, "requests": 1, "reset_streams": 0}.items()
    domain.shut_down()
    assert '"GET /shop/wm HTTP/2.0" 200' in (domain.root / "logs/access.log").read_text()


def test_curl_gets_a_refusal_although_it_is_still_sending(domain):
    secure = serve(domain)
    upload = ("--data-binary", f"@{write(domain.folder / 'body', 'a' * (17 << 20))}")
    assert curl(*secure, "/shop/wm", *upload, *VERSION) == "413 over 2"
    assert curl(*secure, "/nobody", *upload, *VERSION) == "404 over 2"


def test_a_reload_turns_it_off(domain):
    secure = serve(domain)
    opened_before = Client(domain.port, http2=True)
    assert opened_before.send("/shop/wm").read().status == 200
    configure(domain, http2_enabled="false").run("reload")
    until(lambda: curl(*secure, "/shop/wm", *VERSION) == "200 over 1.1")
    assert output_of("nghttp", f"http://127.0.0.1:{domain.port}/shop/wm") == ""
    assert opened_before.send("/shop/wm").reply().status == 200


def test_each_stream_is_admitted_as_a_request_and_a_reset_gives_its_place_back(domain):
    serve(domain, policy("w") + manager("w", maximum=1, capacity=3))
    client = Client(domain.port, http2=True).send("/shop/hold")
    domain.latch.wait_held(1)
    for label in "stays", "leaves":
        client.send(f"/shop/hold?label={label}")
    domain.wait_for("work_managers", "w", executing=1, pending=2)
    assert domain.account("connections", "shop")["used"] == 3
    client.connection.cancel()
    domain.wait_for("work_managers", "w", pending=1, abandoned=1)

    client.send("/shop/hold?label=stays")
    assert client.send("/shop/wm").read().status == 503
    domain.latch.open()
    domain.wait_for("work_managers", "w", completed=3)
    assert not domain.latch.labels("leaves")
    client.close()


def test_a_shutdown_answers_every_stream_that_it_had_accepted(domain):
    serve(domain, policy("w") + manager("w", maximum=2))
    command = ["nghttp", "--verbose", "--multiply=20", f"http://127.0.0.1:{domain.port}/shop/hold"]
    client = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    domain.wait_for("work_managers", "w", executing=2, pending=18)
    shutdown = domain.spawn("shutdown")
    assert any("recv GOAWAY" in line for line in client.stdout)
    domain.latch.open()
    assert len(re.findall(":status: 200", client.stdout.read())) == 20
    client.communicate()
    shutdown.communicate()
    assert (client.returncode, shutdown.returncode, domain.wait_for_exit()) == (0, 0, 0)
