"""Filters and the authenticator."""

import http.client
import shutil

import pytest
from harness.client import start_upload
from harness.domain import ROOT, library, write
from harness.waiting import until
from harness.xml import manager, policy, server, servlet, tag

READS = manager("reads", maximum=1)


def declared(name, *mapping, **children):
    return tag("filter", filter_name=name, filter_class="Trace") + tag(
        "filter-mapping", *mapping, filter_name=name, **children
    )


OUTER_AND_INNER = declared("Outer", url_pattern="/*") + declared("Inner", url_pattern="/*")


def deploy(domain, web=OUTER_AND_INNER, weblogic="", **settings):
    folder = domain.application("shop", READS + weblogic, web, libraries=("service", "probe"), **settings)
    write(folder / "small.txt", "small")
    write(folder / "large.txt", "l" * 1_000_000)
    domain.serve().run("deploy", folder)


def told(domain, order, path="/shop/trail", *arguments):
    return domain.request(path, *arguments, headers={"X-Do": order})


@pytest.mark.usefixtures("either_process")
def test_filters_run_in_the_specifications_order_and_each_once(domain):
    web = declared("Named", servlet_name="GET /trail") + declared("Second", url_pattern="/trail")
    web += declared("Third", tag("url-pattern", "/trail"), url_pattern="/*", servlet_name="*")
    web += declared("Elsewhere", url_pattern="/trailer/*") + declared("Errors", dispatcher="ERROR", url_pattern="/*")
    deploy(domain, web, traces="yes", filter="/*")
    reply = domain.request("/shop/trail")
    assert (reply.text, reply.headers["X-Trail"]) == ("Second>Third>Code>Named>", "<Named<Code<Third<Second")
    assert reply.headers.get_all("X-Before-Third") == ["yes"]


@pytest.mark.usefixtures("either_process")
def test_a_filter_stands_before_files_other_libraries_and_paths_that_nothing_serves(domain):
    deploy(domain, OUTER_AND_INNER + servlet("probe", "/probe/*"), traces="yes")
    for path, status, size in [
        ("/small.txt", 200, 5),
        ("/large.txt", 200, 10**6),
        ("/probe/wm", 200, 7),
        ("/no", 404, 14),
    ]:
        reply = domain.request("/shop" + path)
        assert (reply.status, len(reply.text), reply.headers["X-Trail"]) == (status, size, "<Inner<Outer")
        assert told(domain, "Inner answer", "/shop" + path).text == "from Inner"
        assert told(domain, "Inner refuse", "/shop" + path).status == 403
    assert told(domain, "Outer rewrite", "/shop/small.txt").text == "[small]200"
    assert told(domain, "Outer rewrite", "/shop/large.txt").text == "[]200"
    rewritten_range = domain.request("/shop/small.txt", headers={"X-Do": "Outer rewrite", "Range": "bytes=0-2"})
    assert (rewritten_range.status, rewritten_range.text) == (200, "[sma]206")
    assert len(domain.request("/shop/probe/session?set=1").headers.get_all("Set-Cookie")) == 1

    streamed = domain.request("/shop/flush")
    assert (streamed.text, streamed.headers["X-Before-Outer"]) == ("first second", "yes")
    for size in (10, 100_000, 1_000_000):
        body = "a" * size + "end"
        reply = told(domain, "Outer read", "/shop/whole", "PUT", body)
        assert (reply.headers["X-Body"], reply.text) == ("end", body)


@pytest.mark.usefixtures("either_process")
def test_a_filters_headers_survive_an_exception_and_it_can_catch_one(domain):
    domain.expected_errors += [
        "in route 'GET /throw': out of tea",
        "in filter 'Inner': (out of filters|.*at most once)",
    ]
    deploy(domain, traces="yes")
    for reply in domain.request("/shop/throw"), told(domain, "Inner throw"), told(domain, "Inner repeat"):
        assert (reply.status, reply.headers["X-Before-Outer"], reply.headers["X-Before-Inner"]) == (500, "yes", "yes")
    caught = told(domain, "Outer catch", "/shop/throw")
    assert (caught.status, caught.text, caught.headers["X-Before-Inner"]) == (502, "caught out of tea", "yes")
    with pytest.raises((http.client.HTTPException, OSError)):
        told(domain, "Outer catch", "/shop/flush?throw")
    domain.shut_down()
    assert domain.log().count("out of tea") == 1


def test_a_filter_that_is_declared_but_not_mapped_keeps_its_place(domain):
    word = tag("init-param", param_name="word", param_value="given")
    deploy(domain, tag("filter", word, filter_name="Later"), filter="/*", later="/*")
    reply = domain.request("/shop/trail")
    assert (reply.text, reply.headers["X-Before-Later"]) == ("Code>Later>", "given")


def test_an_error_page_runs_inside_the_filters_that_are_mapped_for_errors(domain):
    domain.expected_errors.append("out of tea")
    web = declared("Requests", url_pattern="/*") + declared("Errors", dispatcher="ERROR", url_pattern="/probe/*")
    deploy(domain, web + servlet("probe", "/probe/*") + tag("error-page", location="/probe/wm"), traces="yes")
    reply = domain.request("/shop/throw")
    assert (reply.status, reply.text, reply.headers["X-Trail"]) == (500, "default", "<Errors")
    assert reply.headers["X-Before-Requests"] == "yes"


def test_a_crash_behind_a_filter_is_a_502(domain):
    domain.isolate = True
    domain.expected_errors.append("crashed with SIGABRT")
    deploy(domain, traces="yes")
    assert told(domain, "Outer catch", "/shop/abort").status == 502
    assert domain.get("/shop/trail") == "Outer>Inner>"


@pytest.mark.parametrize(
    "web, settings, wanted",
    [
        (declared("A", url_pattern="/*"), {}, "no library registers a filter 'Trace'"),
        (declared("A", servlet_name="GET /trial"), {"traces": 1}, "'GET /trial', which is no servlet or route"),
        (declared("A", url_pattern="/admin*"), {"traces": 1}, "is no wildcard"),
        (declared("A", url_pattern="/documents/{id}"), {"traces": 1}, "did you mean '/documents/*'"),
        (declared("A", url_patern="/admin/*"), {"traces": 1}, "url-patern"),
        ("", {"filter": "/documents/{id}"}, "a filter's pattern is /exact/path"),
        ("", {"filter": "/my%20files/*"}, "a filter's pattern is /exact/path"),
        ("", {"filter": "/admin//*"}, "a filter's pattern is /exact/path"),
        ("", {"traces": 1}, "filter 'Trace' never runs"),
    ],
)
def test_a_filter_that_would_guard_nothing_is_reported(domain, web, settings, wanted):
    folder = domain.application("shop", READS, web, libraries=("service",), **settings)
    assert wanted in domain.run("check", "--strict", folder, code=1)


def test_a_filter_runs_before_a_servlet_of_the_first_release(domain):
    kept = ROOT / "tests/compatibility/sources"
    shutil.copytree(kept / "config", domain.config.parent, dirs_exist_ok=True)
    shop = shutil.copytree(kept / "application", domain.folder / "shop")
    shutil.copytree(library("frozen").parent, shop / "WEB-INF/lib")
    shutil.copy(library("service"), shop / "WEB-INF/lib")
    settings = [
        tag("context-param", param_name=name, param_value=value)
        for name, value in [("routes", "none"), ("filter", "/*")]
    ]
    web = shop / "WEB-INF/web.xml"
    web.write_text(web.read_text().replace("</web-app>", "".join(settings) + "</web-app>"))
    domain.serve().run("deploy", shop)
    reply = told(domain, "Code rewrite", "/shop/")
    assert (reply.text, reply.headers["X-Trail"]) == ("[Hello from version 1]200", "<Code")


def with_key(domain, key, path="/shop/caller"):
    return domain.request(path, headers={"X-Key": key})


def guarded(role):
    collection = tag("web-resource-collection", url_pattern="/*")
    return tag("security-constraint", collection, tag("auth-constraint", role_name=role))


@pytest.mark.usefixtures("either_process")
def test_the_authenticators_caller_is_seen_by_constraints_work_and_the_access_log(domain):
    domain.expected_errors.append("in the authenticator: out of keys")
    domain.configure(server(tag("web-server", tag("web-server-log", logging_enabled="true"))))
    deploy(domain, guarded("staff"), authenticator="yes")
    assert with_key(domain, "ann").text == "ann/staff/acme ann/staff/acme"
    for key, status, text in [("", 401, "401"), ("wrong", 401, "that key is wrong"), ("throw", 500, "500")]:
        reply = with_key(domain, key)
        assert reply.status == status and reply.text.startswith(text)
        assert status == 500 or reply.headers["WWW-Authenticate"] == 'Bearer realm="shop"'
    domain.shut_down()
    assert " ann [" in (domain.root / "logs/access.log").read_text()


@pytest.mark.usefixtures("either_process")
def test_the_authenticator_runs_before_the_body_and_the_queue(domain):
    deploy(domain, "", policy("reads"), authenticator="yes")
    holder = domain.send("/shop/hold")
    domain.latch.wait_held(1)
    assert with_key(domain, "wrong").status == 401
    assert start_upload(domain, "/shop/form", 10_000_000, **{"X-Key": "wrong"}).reply().status == 401

    slow = domain.send("/shop/caller", headers={"X-Key": "hold"})
    domain.latch.wait_held(2)
    assert domain.latch.events[-1].work_manager == "sign-in"
    domain.latch.open()
    assert holder.reply().status == 200 and slow.reply().text.startswith("hold/")


def test_a_version_that_arrives_during_an_upload_checks_the_caller_itself(domain):
    domain.serve().deploy("shop", READS, libraries=("service",))
    upload = start_upload(domain, "/shop/form", 2, 1, **{"X-Key": "wrong"})
    until(lambda: domain.account("connections", "shop")["used"] == 1)
    domain.redeploy("shop", READS, libraries=("service",), authenticator="yes")
    upload.connection.send(b"a")
    assert upload.reply().status == 401


def test_a_crash_in_the_authenticator_lets_nobody_in(domain):
    domain.isolate = True
    domain.expected_errors.append("crashed with SIGABRT")
    deploy(domain, "", authenticator="yes")
    assert with_key(domain, "abort").status == 502
    assert with_key(domain, "wrong").status == 401
    assert with_key(domain, "ann").text.startswith("ann/")
