"""What weblogic.xml alone gives a module: CORS, gzip, cache headers and a fallback page."""

import gzip

import pytest
from harness.client import Client
from harness.domain import write
from harness.xml import manager, tag

FRIEND = {"Origin": "https://friend.example"}
CORS = tag("cors", allowed_origin="https://Friend.example/", exposed_header="X-Kept", allow_credentials="true")
GZIP = tag("container-descriptor", tag("gzip-compression", enabled="true"))


def application(domain, weblogic, web="", **files):
    folder = domain.application("shop", manager("reads", maximum=1, capacity=1) + weblogic, web, libraries=("service",))
    for name, content in files.items():
        write(folder / name, "").write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def preflight(domain, path, method="PUT", **headers):
    asked = {"Access-Control-Request-Method": method, "Access-Control-Request-Headers": "authorization, x-own"}
    return domain.request(path, "OPTIONS", headers={**FRIEND, **asked, **headers})


@pytest.mark.usefixtures("either_protocol")
def test_cors_headers_are_on_every_reply_to_an_allowed_origin(domain):
    domain.expected_errors.append("out of tea")
    collection = tag("web-resource-collection", url_pattern="/documents/*")
    guard = tag("security-constraint", collection, tag("auth-constraint", role_name="staff"))
    domain.serve().run("deploy", application(domain, CORS, guard), "--strict")
    allowed = preflight(domain, "/shop/documents/1")
    assert allowed.status == 204 and allowed.headers["Access-Control-Allow-Methods"] == "PUT"
    assert allowed.headers["Access-Control-Allow-Headers"] == "authorization, x-own"
    refused = preflight(domain, "/shop/documents/1", Origin="https://friend.example.org")
    assert refused.status == 403 and "Access-Control-Allow-Origin" not in refused.headers
    other = domain.request("/shop/tree", headers={"Origin": "null"})
    assert other.headers["Vary"] == "Origin" and "Access-Control-Allow-Origin" not in other.headers

    def assert_allowed(status, path, *arguments):
        reply = domain.request("/shop" + path, *arguments, headers=FRIEND)
        assert (reply.status, reply.headers.get_all("Access-Control-Allow-Origin")) == (status, [FRIEND["Origin"]])
        assert reply.headers["Access-Control-Allow-Credentials"] == "true"
        assert "X-Kept" in reply.headers["Access-Control-Expose-Headers"]

    for status, path in [(200, "/tree"), (200, "/flush"), (401, "/documents/1"), (404, "/no"), (500, "/throw")]:
        assert_allowed(status, path)
    assert_allowed(413, "/small", "PUT", "a" * 11)
    holder = domain.send("/shop/hold")
    domain.latch.wait_held(1)
    assert_allowed(503, "/manager")
    domain.latch.open()
    holder.reply()
    domain.run("stop", "shop")
    assert_allowed(503, "/tree")
    assert preflight(domain, "/shop/tree").status == 204


def test_cors_can_limit_methods_and_headers(domain):
    cors = tag("cors", allowed_origin="*", allowed_method="GET, PUT", allowed_header="Authorization\n X-Own")
    domain.serve().run("deploy", application(domain, cors))
    assert preflight(domain, "/shop/tree").headers["Access-Control-Allow-Origin"] == "*"
    assert preflight(domain, "/shop/tree", "DELETE").status == 403
    assert preflight(domain, "/shop/tree", **{"Access-Control-Request-Headers": "x-other"}).status == 403


@pytest.mark.parametrize(
    "weblogic, wanted",
    [
        (tag("cors", allowed_origin="*", allow_credentials="true"), "every site could then act"),
        (tag("cors", allowed_origin="friend.example"), "an origin is a scheme and a host"),
        (tag("cors", allowed_origin="https://*.example"), "without a path or a wildcard"),
        (tag("cors", allowed_origins="*"), "allowed-origins"),
        (tag("cache-control", url_pattern="/*", value="zäh"), "one line of ASCII"),
        (tag("fallback", location="/absent.html"), "serves no file"),
    ],
)
def test_a_doubtful_setting_is_an_error(domain, weblogic, wanted):
    output = domain.run("check", application(domain, weblogic), code=1)
    assert wanted in output and "weblogic.xml:" in output


def fetch(domain, path, accepts="gzip", **headers):
    client = Client(domain.port).send("/shop" + path, headers={"Accept-Encoding": accepts, **headers})
    response = client.connection.getresponse()
    body = response.read()
    client.close()
    return response, body


def test_text_is_compressed_for_clients_that_take_it(domain):
    script = b"let a = 1;\n" * 100_000
    copies = {"ready.js": "plain", "ready.js.gz": gzip.compress(b"ready"), "ready.js.br": "brotli"}
    domain.serve().run("deploy", application(domain, GZIP, **{"app.js": script}, **copies), "--strict")
    for path, wanted in [("/text?size=5000", b"x" * 5000), ("/app.js", script), ("/ready.js", b"ready")]:
        response, body = fetch(domain, path, "deflate, GZIP;q=0.5")
        assert response.headers["Content-Encoding"] == "gzip" and gzip.decompress(body) == wanted
        for refusal in ("identity", "gzip;q=0.0", "gzip; q=0, deflate"):
            response, _ = fetch(domain, path, refusal)
            assert "Content-Encoding" not in response.headers
            assert response.headers.get_all("Vary") == ["Accept-Encoding"]
    for path in ("/text?size=100", "/text?size=5000&type=image/png"):
        assert "Content-Encoding" not in fetch(domain, path)[0].headers

    assert fetch(domain, "/ready.js.gz")[0].status == 404
    response, body = fetch(domain, "/ready.js", "gzip, br")
    assert (body, response.headers["Content-Type"]) == (b"brotli", "text/javascript; charset=utf-8")
    tag_of_copy = fetch(domain, "/app.js")[0].headers["ETag"]
    assert tag_of_copy.startswith("W/") and fetch(domain, "/app.js", **{"If-None-Match": tag_of_copy})[0].status == 304
    assert fetch(domain, "/app.js", Range="bytes=0-2999")[1] == script[:3000]


@pytest.mark.usefixtures("either_protocol")
def test_a_single_page_application_falls_back_to_its_index_and_caches_its_assets(domain):
    weblogic = tag("fallback", location="/index.html", exclude="/api/*")
    weblogic += tag("cache-control", tag("url-pattern", "/tree/*"), url_pattern="/assets/*", value="max-age=99")
    domain.serve().run(
        "deploy", application(domain, weblogic, **{"index.html": "index", "assets/a.js": "a"}), "--strict"
    )
    page = {"Accept": "text/html,*/*"}
    for path, headers in [("/", {}), ("/orders/7", {}), ("/users/ann.lee", page), ("/assets/gone", {})]:
        reply = domain.request("/shop" + path, headers=headers)
        assert (reply.status, reply.text, reply.headers["Cache-Control"]) == (200, "index", "no-cache")
    for path, headers in [("/assets/gone.js", {}), ("/api/nothing", page), ("/WEB-INF/web.xml", page)]:
        reply = domain.request("/shop" + path, headers=headers)
        assert reply.status == 404 and "Cache-Control" not in reply.headers
    assert domain.request("/shop/orders/7", "POST").status == 404
    for path in ("/assets/a.js", "/tree/a"):
        assert domain.request("/shop" + path).headers.get_all("Cache-Control") == ["max-age=99"]
