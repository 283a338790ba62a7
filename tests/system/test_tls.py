"""HTTPS listeners, and the client's address and scheme behind a proxy."""

import http.client
import os
import socket
import ssl as tls

import pytest
from harness.admin import ADMIN, add_user, administration, certify, ssl
from harness.client import Reply
from harness.curl import curl
from harness.domain import write
from harness.nginx import nginx_before
from harness.waiting import PATIENCE
from harness.xml import server, tag

CONFIDENTIAL = tag(
    "security-constraint",
    tag("web-resource-collection", url_pattern="/private/*"),
    tag("user-data-constraint", transport_guarantee="CONFIDENTIAL"),
)


def fields(text):
    return Reply(200, {}, text).fields()


def connect(certificate, port):
    context = tls.create_default_context(cafile=certificate)
    connection = http.client.HTTPSConnection("127.0.0.1", port, context=context, timeout=PATIENCE)
    connection.connect()
    return connection


def serve(domain, *content):
    certificate = certify(domain, "first")
    domain.configure(server(ssl(), *content)).serve().deploy("shop", web=CONFIDENTIAL)
    return certificate, domain.status()["server"]["tls_port"]


def test_curl_speaks_tls_1_2_and_later_only(domain):
    certificate, port = serve(domain)
    for version in (["--tlsv1.2", "--tls-max", "1.2"], ["--tlsv1.3"]):
        assert fields(curl(certificate, port, "/shop/private/echo", *version))["scheme"] == "https"
    old = ["--tlsv1.1", "--tls-max", "1.1", "--ciphers", "DEFAULT:@SECLEVEL=0"]
    assert "alert protocol version" in curl(certificate, port, "/shop/echo", *old, code=35)
    assert domain.request("/shop/echo").fields()["scheme"] == "http"
    assert domain.request("/shop/private/echo").status == 302
    with socket.create_connection(("127.0.0.1", port), PATIENCE) as plain:
        plain.sendall(b"GET /shop/echo HTTP/1.0\r\n\r\n")
        assert b"HTTP" not in plain.recv(100)


@pytest.mark.usefixtures("either_protocol")
def test_a_confidential_path_is_redirected_to_the_tls_port(domain):
    proxy = tag("web-server", tag("trusted-proxy", address="127.0.0.2"))
    _, port = serve(domain, proxy)
    for method, host, status, wanted in [
        ("GET", "example.com:7001", 302, "example.com"),
        ("POST", "[::1]", 307, "[::1]"),
    ]:
        reply = domain.request("//shop/x/../private/a%20b%0d%0a?q=%26", method, headers={"Host": host})
        assert (reply.status, reply.headers["Location"]) == (
            status,
            f"https://{wanted}:{port}/shop/private/a%20b%0D%0A?q=%26",
        )
    for source, host in ("127.0.0.1", ""), ("127.0.0.2", "Host: example.com\r\n"):
        with socket.create_connection(("127.0.0.1", domain.port), PATIENCE, (source, 0)) as plain:
            plain.sendall(f"GET /shop/private/echo HTTP/1.0\r\n{host}\r\n".encode())
            assert b" 403 " in plain.recv(100)


def test_a_session_that_is_made_over_tls_has_a_secure_cookie(domain):
    certificate, port = serve(domain, tag("web-server", tag("trusted-proxy", address="127.0.0.1")))
    assert "; Path=/shop; HttpOnly; SameSite=Lax; Secure\n" in curl(certificate, port, "/shop/session?set=a", "-i")
    for scheme, is_secure in ("http", False), ("https", True):
        reply = domain.request("/shop/session?set=a", headers={"X-Forwarded-Proto": scheme})
        assert reply.headers["Set-Cookie"].endswith("; Secure") == is_secure


@pytest.mark.parametrize("protocol", ["--http1.1", "--http2"])
def test_large_streamed_and_pipelined_exchanges_arrive_whole(domain, protocol):
    certificate, port = serve(domain)
    body = os.urandom(1_500_000).hex()
    assert (
        fields(
            curl(
                certificate,
                port,
                "/shop/echo",
                protocol,
                "--data-binary",
                f"@{write(domain.folder / 'body', body)}",
                "-H",
                "Content-Type: text/plain",
            )
        )["body"]
        == body
    )
    connection = connect(certificate, port)
    connection.request("GET", "/shop/big?size=12000000")
    domain.wait_for("work_managers", "default", "shop", completed=2)  # most of it is left to the event thread
    assert connection.getresponse().read() == b"x" * 12_000_000
    connection.request("GET", "/shop/stream")
    response = connection.getresponse()
    assert response.read(5) == b"first"
    domain.latch.release("streaming")
    assert response.read() == b"last"

    connection.sock.sendall(b"GET /shop/wm HTTP/1.1\r\nHost: a\r\n\r\n" * 20 + b"GET /shop/wm HTTP/1.0\r\n\r\n")
    connection.sock.suppress_ragged_eofs = False
    assert connection.sock.makefile("rb").read().count(b"200 OK") == 21
    connection.close()


def test_a_reload_renews_the_certificate_and_refuses_a_broken_one(domain):
    add_user(domain, ADMIN, "Administrators")
    certificate, port = serve(domain, administration(ssl_enabled="true"))
    admin_port = domain.status()["server"]["admin_port"]
    opened_before = connect(certificate, port)
    key = domain.root / "config/tls.key"
    first_key = key.read_text()
    certify(domain, "second")
    curl(certificate, port, "/shop/wm", code=60)

    assert "-> CN=second" in domain.run("reload")
    assert curl(certificate, port, "/shop/wm") == "default"
    assert '"running"' in curl(certificate, admin_port, "/api/status", "--user", ADMIN)
    opened_before.request("GET", "/shop/wm")
    assert opened_before.getresponse().read() == b"default"
    opened_before.close()

    key.write_text(first_key)
    assert "tls.key must hold the unencrypted PEM key" in domain.run("reload", code=1)
    assert curl(certificate, port, "/shop/wm") == "default"
    certificate.unlink()
    assert "tls.crt: No such file" in domain.run("check", code=1)


def test_plain_http_can_be_switched_off(domain):
    certificate, beside = serve(domain, tag("listen-port-enabled", "false"))
    assert beside is None and f"https://127.0.0.1:{domain.port}" in domain.run("status")
    assert curl(certificate, domain.port, "/shop/wm") == "default"


def behind_proxy(domain):
    web = tag("web-server", tag("trusted-proxy", address="127.0.0.2"), tag("web-server-log", logging_enabled="true"))
    domain.configure(server(web)).serve().deploy("shop", web=CONFIDENTIAL)


def test_behind_nginx_a_handler_sees_the_client(domain):
    behind_proxy(domain)
    claims = ["-H", "X-Forwarded-For: 192.0.2.9", "-H", "X-Forwarded-Proto: http"]
    with nginx_before(domain) as nginx:
        seen = fields(curl(*nginx, "/shop/private/echo", "--interface", "127.0.0.3", *claims))
    assert (seen["peer"], seen["scheme"]) == ("127.0.0.3", "https")
    domain.shut_down()
    assert (domain.root / "logs/access.log").read_text().startswith("127.0.0.3 ")


def test_only_the_proxy_is_believed(domain):
    behind_proxy(domain)

    def seen(source, addresses):
        connection = http.client.HTTPConnection("127.0.0.1", domain.port, PATIENCE, (source, 0))
        connection.request("GET", "/shop/echo", headers={"X-Forwarded-For": addresses, "X-Forwarded-Proto": "https"})
        echo = fields(connection.getresponse().read().decode())
        connection.close()
        return echo["peer"], echo["scheme"]

    assert seen("127.0.0.1", "192.0.2.9") == ("127.0.0.1", "http")
    assert seen("127.0.0.2", "192.0.2.1, 192.0.2.9:4711, 127.0.0.2") == ("192.0.2.9", "https")
    assert seen("127.0.0.2", "[2001:db8::1]:4711")[0] == "2001:db8::1"
    for nonsense in ("unknown", "", "192.0.2.9/x", "192.0.2.9, <b>"):
        assert seen("127.0.0.2", nonsense)[0] == "127.0.0.2"
