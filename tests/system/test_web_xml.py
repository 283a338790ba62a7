"""A web.xml as people write it for a Java server."""

from harness.domain import write
from harness.xml import manager, servlet, tag


def mapping(name, pattern):
    return tag("servlet-mapping", servlet_name=name, url_pattern=pattern)


def constraint(pattern, *methods, role="clerk"):
    collection = tag("web-resource-collection", *methods, url_pattern=pattern)
    return tag("security-constraint", collection, tag("auth-constraint", role_name=role))


def with_files(folder, files):
    for name, text in files.items():
        write(folder / name, text)
    return folder


def test_no_made_up_method_passes_a_constraint_that_lists_methods(domain):
    listed = constraint("/admin/*", tag("http-method", "GET"), tag("http-method", "POST"))
    open_but_for_delete = constraint("/files/*", tag("http-method", "DELETE"), role=None) + tag(
        "security-constraint", tag("web-resource-collection", url_pattern="/files/*")
    )
    source = domain.application("shop", web=listed + open_but_for_delete)
    domain.serve()
    for verb in "check", "deploy":
        assert "at '/admin/*' the security constraints cover only GET, POST" in domain.run(
            verb, source, "--strict", code=1
        )
    domain.run("deploy", source)

    def answers(path, methods):
        return {method: domain.request(path, method).status for method in methods}

    expected = {"GET": 401, "HEAD": 401, "POST": 401, "PUT": 200, "FOO": 403, "get": 403, "Put": 403}
    assert answers("/shop/admin/echo", expected) == expected
    expected = {"GET": 200, "PROPFIND": 200, "DELETE": 403, "delete": 403}
    assert answers("/shop/files/echo", expected) == expected
    assert answers("/shop/echo", ["FOO", "get"]) == {"FOO": 200, "get": 200}

    domain.run("redeploy", domain.application("shop", web=listed + "<deny-uncovered-http-methods/>"), "--strict")
    assert answers("/shop/admin/echo", ["GET", "PUT"]) == {"GET": 401, "PUT": 403}


def test_a_servlet_knows_a_role_by_the_name_that_it_links_to_it(domain):
    for user, group in ("ann", "manager"), ("bob", "clerk"):
        domain.run("user", "add", user, "--group", group, input="secret\n")

    def linked(name, role):
        return servlet(name, f"/{name}/*", tag("security-role-ref", role_name="clerk", role_link=role))

    roles = tag("security-role", role_name="manager") + tag("security-role", role_name="clerk")
    web = linked("managers", "manager") + linked("users", "**") + servlet("plain", "/plain/*") + roles
    domain.serve().run("deploy", domain.application("shop", web=web), "--strict")
    for name, expected in ("managers", "yes no no"), ("plain", "no yes no"), ("users", "yes yes no"):
        replies = [domain.request(f"/shop/{name}/echo", user=user) for user in ("ann:secret", "bob:secret", None)]
        assert [reply.fields()["is_clerk"] for reply in replies] == expected.split(), name
    assert [domain.get("/shop/plain/role?name=**", user=user) for user in ("bob:secret", None)] == ["yes", "no"]


def test_the_default_servlet_serves_files_beside_a_servlet_at_the_root(domain):
    web = servlet("App", "/") + mapping("default", "/css/*") + mapping("default", "*.js")
    files = {"css/a.css": "style", "css/index.html": "index", "lib.js": "script", "other.txt": "", "WEB-INF/own.js": ""}
    domain.serve().run("deploy", with_files(domain.application("shop", web=web), files), "--strict")
    assert [domain.get("/shop/" + path) for path in ("css/a.css", "css/", "lib.js")] == ["style", "index", "script"]
    assert [domain.request("/shop/" + path).status for path in ("css/echo", "WEB-INF/own.js")] == [404, 404]
    assert domain.request("/shop/css/a.css", "POST").status == 405
    assert domain.request("/shop/echo").fields()["servlet"] == "App"


def test_a_declared_file_servlet_has_its_own_dispatch_policy(domain):
    web = servlet("App", "/") + tag("servlet", servlet_name="Files", servlet_class="weblogic.servlet.FileServlet")
    weblogic = manager("files") + tag("servlet-descriptor", servlet_name="Files", dispatch_policy="files")
    source = domain.application("shop", weblogic, web + mapping("Files", "*.txt"))
    domain.serve().run("deploy", with_files(source, {"a.txt": "text"}), "--strict")
    assert domain.get("/shop/a.txt") == "text"
    domain.wait_for("work_managers", "files", completed=1)


def test_an_error_page_may_be_in_web_inf_and_must_exist(domain):
    page = tag("error-page", error_code=404, location="/WEB-INF/404.html")
    source = domain.application("shop", web=servlet("Api", "/api/*") + page)
    domain.serve()
    for verb in "check", "deploy":
        assert "error: the error page '/WEB-INF/404.html' is unused" in domain.run(verb, source, "--strict", code=1)
    assert not domain.json("list")["applications"]

    domain.run("deploy", with_files(source, {"WEB-INF/404.html": "not here"}), "--strict")
    for path in "/shop/nothing", "/shop/WEB-INF/404.html":
        reply = domain.request(path)
        assert (reply.status, reply.text, reply.headers["Content-Type"]) == (
            404,
            "not here",
            "text/html; charset=utf-8",
        )
