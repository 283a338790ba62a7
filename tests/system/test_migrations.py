"""reeve::migrate, and the Conduit sample, on SQLite and on a real PostgreSQL."""

import json
import os
import subprocess
from urllib.parse import quote, urlencode

import pytest
from harness.client import statuses
from harness.domain import BUILD, SAMPLES, write
from test_data_sources import PASSWORD, SQLITE, postgres  # noqa: F401


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request):
    if request.param == "sqlite":
        return SQLITE
    return f"{request.getfixturevalue('postgres').url}?user=reeve&amp;password={PASSWORD}"


def test_each_migration_is_applied_once_and_whole(domain, url):
    def path(migrations, schema="shop", application="shop"):
        return f"/{application}/migrate/{schema}?{urlencode(migrations)}"

    def query(sql):
        return domain.get(f"/shop/sql?source=Db&sql={quote(sql)}")

    domain.with_data_source("Db", url).configure().serve()
    domain.deploy("shop", libraries=("probe", "identity"))
    domain.run("deploy", domain.application("twin", libraries=("identity",)), "--isolate")
    steps = {1: "CREATE TABLE runs (id KEY, step INTEGER)"}
    steps |= {n: f"INSERT INTO runs (step) VALUES ({n}); INSERT INTO runs (step) VALUES (-{n});" for n in (2, 3, 5)}
    rivals = [domain.send(path(steps, application=name)) for name in ("shop", "twin") * 6]
    assert {client.reply().text for client in rivals} == {url.split(":")[1]}
    assert query("SELECT step FROM runs ORDER BY id") == "2;-2;3;-3;5;-5;"

    failure = domain.request(path({**steps, 6: "DELETE FROM runs WHERE step < 0", 7: "DELETE FROM runs; NONSENSE"}))
    assert failure.text.startswith("migration 7 of shop failed: ")
    assert query("SELECT step FROM runs ORDER BY id") == "2;3;5;"
    assert query("SELECT max(number) FROM reeve_migrations") == "6;"

    domain.get(path({1: "DROP TABLE runs"}))
    domain.wait_for_log("migration 1 of shop has changed since it was applied")
    domain.get(path({1: "DELETE FROM runs WHERE step = 2"}, schema="other"))
    assert query("SELECT step FROM runs ORDER BY id") == "3;5;"
    assert "but 8 follows 9" in domain.request(path({9: "SELECT 1", 8: "SELECT 1"})).text


def test_conduit_runs_on_a_new_domain_and_keeps_its_users_signed_in(domain, url):
    headers = {}

    def send(method, path, **body):
        return domain.send("/conduit/api" + path, method, json.dumps(body) if body else None, headers)

    def call(method, path, status=200, **body):
        reply = send(method, path, **body).reply()
        assert reply.status == status, reply
        return json.loads(reply.text or "null")

    domain.config.unlink()
    domain.run("init", domain.root)
    file = domain.root / "config/jdbc/orders-jdbc.xml"
    if url != SQLITE:
        write(file, file.read_text().replace("jdbc:sqlite:data/orders.db", url))
    assert "runs in the server's process" in domain.serve().run("deploy", SAMPLES / "conduit", "--strict")

    ann = {"username": "ann", "email": "ann@example.com", "password": "open sesame"}
    assert statuses([send("POST", "/users", user=ann) for _ in range(4)]) == {201: 1, 422: 3}
    headers["Authorization"] = "Token " + call("POST", "/users/login", user=ann)["user"]["token"]
    article = {"title": "Tea", "description": "On tea", "body": "Boil it.", "tagList": ["drink"]}
    assert statuses([send("POST", "/articles", article=article) for _ in range(12)]) == {201: 12}

    domain.run("redeploy", SAMPLES / "conduit")
    domain.shut_down()
    domain.serve()
    assert call("GET", "/user")["user"]["username"] == "ann"
    listed = call("GET", "/articles?tag=drink")
    assert len({each["slug"] for each in listed["articles"]}) == listed["articlesCount"] == 12
    assert domain.log().count("applied migration") == 3


def test_conduits_own_tests_pass_on_postgresql(postgres):  # noqa: F811
    environment = {**os.environ, "CONDUIT_TEST_DATABASE": f"{postgres.url}?user=reeve&password={PASSWORD}"}
    subprocess.run([BUILD / "tests/conduit_test", "--gtest_brief=1"], env=environment, check=True)
