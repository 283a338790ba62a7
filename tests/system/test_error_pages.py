"""What an error page keeps of the reply that it replaces, and replies that need no application."""

import pytest
from harness.xml import tag

pytestmark = pytest.mark.usefixtures("either_protocol")


@pytest.mark.usefixtures("either_process")
def test_an_error_page_keeps_the_handlers_headers_and_cookies(domain):
    domain.serve().deploy("shop", web=tag("error-page", location="/echo"))
    reply = domain.request("/shop/challenge")
    assert reply.status == 401 and "requested_path=/shop/challenge" in reply.text
    assert reply.headers["WWW-Authenticate"] == "Bearer"
    assert reply.headers.get_all("Content-Type") == ["text/plain; charset=utf-8"]
    assert sorted(cookie.split("=")[0] for cookie in reply.headers.get_all("Set-Cookie")) == ["JSESSIONID", "token"]


def test_an_error_page_keeps_a_files_content_range(domain):
    mapping = tag("servlet-mapping", servlet_name="Probe", url_pattern="/oops")
    folder = domain.application("shop", web=mapping + tag("error-page", location="/oops"))
    (folder / "a.txt").write_text("abc")
    domain.serve().run("deploy", folder)
    reply = domain.request("/shop/a.txt", headers={"Range": "bytes=9-"})
    assert (reply.status, reply.headers["Content-Range"]) == (416, "bytes */3") and "path=/shop/oops" in reply.text


def test_the_server_answers_options_about_itself(domain):
    assert domain.serve().request("*", "OPTIONS").status == 200
