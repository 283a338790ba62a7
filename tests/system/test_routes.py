"""Routes: which one answers, their parameters and errors, and their dispatch policies."""

import pytest
from harness.domain import write
from harness.xml import manager, policy, servlet, tag

SERVICE = {"libraries": ("service",)}
READS = manager("reads", maximum=1)


@pytest.mark.usefixtures("either_process")
@pytest.mark.usefixtures("either_protocol")
def test_the_method_and_the_path_choose_the_route(domain):
    domain.serve().deploy("shop", READS, **SERVICE)
    for method, path, wanted in [
        ("GET", "/documents/a%20b", "GET /documents/{id} id=a b"),
        ("GET", "/documents/new", "GET /documents/new"),
        ("PUT", "/documents/new", "PUT /documents/{id} id=new"),
        ("DELETE", "/documents/7", "DELETE /documents/{id} id=7"),
        ("PATCH", "/documents/7/pages/2", "PATCH /documents/{id}/pages/{page} id=7 page=2"),
        ("POST", "/documents", "POST /documents"),
        ("GET", "/tree/a/b/", "GET /tree/* *=a/b/"),
        ("GET", "/tree", "GET /tree/* *="),
    ]:
        assert domain.request("/shop" + path, method).text == wanted
    for path in ("/documents/", "/documents/7/", "/documents/7/pages", "/treetop"):
        assert domain.request("/shop" + path).status == 404

    wrong = domain.request("/shop/documents/7", "POST")
    assert (wrong.status, wrong.headers["Allow"]) == (405, "DELETE, GET, HEAD, OPTIONS, PUT")
    options = domain.request("/shop/documents", "OPTIONS")
    assert (options.status, options.headers["Allow"]) == (204, "OPTIONS, POST")
    head = domain.request("/shop/documents/new", "HEAD")
    assert (head.status, head.headers["Content-Length"], head.text) == (200, "18", "")


@pytest.mark.usefixtures("either_process")
def test_a_bad_parameter_is_a_400_that_names_it_and_an_error_carries_its_status(domain):
    domain.serve().deploy("shop", READS, tag("error-page", error_code=418, location="/tea.html"), **SERVICE)
    assert domain.get("/shop/typed/1?plus=2&more=3") == "6"
    for path, wanted in [
        ("/typed/1", "'plus' is missing"),
        ("/typed/one?plus=2", "'number' must be a whole number"),
        ("/typed/1?plus=2x", "'plus' must be a whole number"),
        ("/typed/1?plus=2&more=99999999999", "'more' must be a whole number from -2147483648 to 2147483647"),
    ]:
        reply = domain.request("/shop" + path)
        assert reply.status == 400 and wanted in reply.text
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert domain.request("/shop/form", "POST", "a&" * 10_001, form).status == 413
    error = domain.request("/shop/teapot?text={}")
    assert (error.status, error.text, error.headers["X-Kept"]) == (418, "{}", "yes")
    assert error.headers["Content-Type"] == "application/problem+json"


def test_what_has_exactly_the_path_comes_before_a_parameter_and_a_route_before_a_pattern(domain):
    web = servlet("exact", "/documents/exact") + servlet("rest", "/api/*")
    folder = domain.application("shop", READS, web, libraries=("service", "probe"), route="/api/{name}")
    write(folder / "tree/leaf.txt", "a file")
    write(folder / "documents/new", "hidden by the route")
    domain.serve().run("deploy", folder)
    assert domain.get("/shop/tree/leaf.txt") == "a file"
    assert domain.get("/shop/documents/new") == "GET /documents/new"
    assert domain.get("/shop/api/wm") == "GET /api/{name}"
    assert domain.request("/shop/api/wm", "POST").status == 405
    assert domain.get("/shop/api/more/wm") == "default"
    assert "documents/{id}" not in domain.request("/shop/documents/exact").text


@pytest.mark.parametrize(
    "route, web, wanted",
    [
        ("/documents/{name}", "", "answers the same requests as 'GET /documents/{id}'"),
        ("/documents/{id}", "", "already registered"),
        ("/a/{id}.json", "", "a parameter is a whole segment"),
        ("/a/:id", "", "a parameter is written {id}"),
        ("/a/*/b", "", "the wildcard * is a whole segment, and the last"),
        ("a", "", "starts with '/'"),
        ("/a", servlet("other", "/a"), "has the path of servlet 'other'"),
        ("/a", tag("servlet-mapping", servlet_name="GET /a", url_pattern="/b"), "has a servlet-mapping"),
    ],
)
def test_a_route_that_conflicts_or_is_malformed_fails_check_and_deploy(domain, route, web, wanted):
    folder = domain.application("shop", READS, web, libraries=("service", "probe"), route=route)
    assert wanted in domain.run("check", folder, code=1)
    assert wanted in domain.serve().run("deploy", folder, code=1)


def test_a_descriptor_or_a_plan_overrides_the_policy_from_code(domain):
    managers = READS + manager("other") + manager("module")
    domain.serve().deploy("code", managers + policy("module"), **SERVICE)
    assert domain.get("/code/manager") == "reads"

    override = tag("servlet-descriptor", servlet_name="GET /manager", dispatch_policy="other")
    domain.deploy("descriptor", managers + override, **SERVICE)
    assert domain.get("/descriptor/manager") == "other"

    path = '/weblogic-web-app/servlet-descriptor[servlet-name="GET /manager"]/dispatch-policy'
    assignment = tag("variable-assignment", name="Policy", xpath=path)
    descriptor = tag("module-descriptor", assignment, root_element="weblogic-web-app", uri="WEB-INF/weblogic.xml")
    plan = tag(
        "deployment-plan",
        tag("variable-definition", tag("variable", name="Policy", value="other")),
        tag("module-override", descriptor, module_name="planned", module_type="war"),
    )
    folder = domain.application("planned", managers, **SERVICE)
    domain.run("deploy", folder, "--plan", write(domain.folder / "plan.xml", plan))
    assert domain.get("/planned/manager") == "other"
