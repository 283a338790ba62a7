"""Data sources on SQLite and on a real PostgreSQL, and the constraints that they bound."""

import os
import signal
import socket
import subprocess
from urllib.parse import quote, urlencode, urlsplit

import pytest
from harness.client import Load, statuses
from harness.domain import ROOT, SAMPLES, write
from harness.nats import free_port
from harness.waiting import until
from harness.xml import policy, tag, tuning

pytestmark = pytest.mark.usefixtures("either_process")

SQLITE = "jdbc:sqlite:data/test.db"
PASSWORD = "reeve-test-password"
USER = tag("properties", tag("property", name="user", value="reeve"))


class Postgres:
    def __init__(self, folder):
        self.folder = folder
        self.url = self.run("start")

    def run(self, verb):
        return subprocess.check_output([ROOT / "tests/support/postgres", verb, self.folder], text=True).strip()


@pytest.fixture
def postgres(domain):
    running = Postgres(domain.folder / "postgres")
    yield running
    running.run("stop")


def sql(statement="", **more):
    return "/shop/sql?source=jdbc/db" + "".join(
        f"&{key}={quote(value)}" for key, value in {"sql": statement, **more}.items()
    )


def test_a_dot_and_a_slash_are_alike_in_a_jndi_name(domain):
    domain.with_data_source("Db", SQLITE).configure().serve().deploy("shop")
    assert "42" in domain.get(f"/shop/sql?source=jdbc.db&sql={quote('select 6 * 7')}")


def test_a_data_source_bounds_a_shared_constraint_and_resizes_it_live(domain):
    bounded = tuning(
        tag("max-threads-constraint", name="Connections", connection_pool_name="jdbc/db"),
        tag("work-manager", name="w", max_threads_constraint="Connections"),
    )
    domain.with_data_source("Db", SQLITE, max_capacity=5).configure(bounded).serve()
    for name in "shop", "blog":
        domain.deploy(name, policy("w"))
    clients = [client for name in ["shop", "blog"] for client in domain.send_many(8, f"/{name}/sql?source=Db&label=x")]
    domain.latch.wait_held(5)
    domain.wait_for("constraints", "Connections", in_use=5, waiting=11)
    assert domain.status()["pool"]["busy"] == 5 and domain.row("data_sources", "Db")["waiting"] == 0
    assert "max-capacity of data source Db" in domain.run("why", "/shop/sql")
    assert "max-capacity of data source Db" in domain.run("why", "Connections")

    report = domain.with_data_source("Db", SQLITE, max_capacity=10, initial_capacity=2).run("reload")
    assert "max-capacity 5 -> max-capacity 10" in report and "Db initial-capacity: 1 -> 2" in report
    domain.latch.wait_held(10)
    domain.wait_for("constraints", "Connections", in_use=10, waiting=6)
    domain.latch.open()
    assert {client.reply().text for client in clients} == {"1;"} and domain.latch.most_held == 10


def test_a_second_lease_ends_in_a_timeout_that_lists_the_holders(domain):
    domain.with_data_source("Db", SQLITE, max_capacity=1, connection_reserve_timeout_seconds=1).configure().serve()
    domain.deploy("shop")
    client = domain.send(sql(label="first", again="yes"))
    domain.latch.wait_held(1)
    assert "by shop under 'default'" in domain.run("why", "jdbc/db")
    domain.latch.open()
    assert "shop under 'default' on thread" in client.reply().text
    assert domain.row("data_sources", "Db").items() >= {"timeouts": 1, "in_use": 0}.items()


def assert_statements_work(domain):
    domain.deploy("shop")
    assert domain.get(sql("CREATE TABLE notes (text TEXT PRIMARY KEY)")) == ""
    domain.get(sql("INSERT INTO notes VALUES (?)", value="'); DROP TABLE notes; --"))
    domain.get(sql("INSERT INTO notes VALUES (?)", value="never committed", leave_open="yes"))
    assert domain.get(sql("SELECT text FROM notes")) == "'); DROP TABLE notes; --;"


def test_parameters_stay_text_and_an_open_transaction_is_rolled_back_on_sqlite(domain):
    assert_statements_work(domain.with_data_source("Db", SQLITE, max_capacity=1).configure().serve())


def test_a_missing_driver_makes_only_its_own_source_unavailable(domain):
    domain.expected_errors.append("Old")
    domain.with_data_source("Db", SQLITE).with_data_source("Old", "jdbc:oracle:thin:scott/tiger@host:1521:orcl")
    assert "no driver" in domain.configure().run("check")
    domain.serve().deploy("shop")
    assert domain.get(sql()) == "1;"
    shown = [domain.get("/shop/sql?source=Old"), domain.run("status"), domain.run("why", "Old")]
    assert all("no driver" in text and "tiger" not in text for text in shown) and "tiger" not in domain.log()


def test_postgresql_serves_statements_and_comes_back_from_a_restart_under_load(domain, postgres):
    domain.environment["DB_PASSWORD"] = PASSWORD
    domain.with_data_source("Db", postgres.url, USER, tag("password", "${DB_PASSWORD}"), max_capacity=3)
    assert_statements_work(domain.configure().serve())
    assert domain.get(sql("INSERT INTO notes SELECT text FROM notes")).startswith("error [23505]")

    with Load(domain.port, sql(), clients=4) as load:
        postgres.run("restart")
        answered = load.replies["1;"]
        until(lambda: load.replies["1;"] > answered + 50)
    assert not load.failures and domain.row("data_sources", "Db")["state"] == "running"
    assert statuses(domain.send_many(9, sql())) == {200: 9} and domain.row("data_sources", "Db")["connects"] > 3
    for text in *load.replies, domain.log(), domain.run("status", "--json"), domain.run("explain", "--json"):
        assert PASSWORD not in text


def test_the_orders_sample_runs_on_postgresql_by_changing_the_url(domain, postgres):
    domain.config.unlink()
    domain.run("init", domain.root)
    file = domain.root / "config/jdbc/orders-jdbc.xml"
    url = f"{postgres.url}?user=reeve&amp;password={PASSWORD}"
    write(file, file.read_text().replace("jdbc:sqlite:data/orders.db", url))
    domain.serve().run("deploy", SAMPLES / "orders")
    order = domain.request("/orders", "POST", "a teapot").headers["Location"]
    until(lambda: domain.request(order).text == "a teapot\n")
    assert not (domain.root / "data").exists()


def test_a_neighbour_gets_the_next_free_connection_whatever_the_backlog(domain):
    domain.with_data_source("Db", SQLITE, max_capacity=5, connection_reserve_timeout_seconds=0).configure().serve()
    domain.deploy("shop")
    domain.deploy("blog")
    backlog = domain.send_many(25, sql(label="shop"))
    domain.latch.wait_held(5)
    domain.wait_for("data_sources", "Db", in_use=5, waiting=20)
    neighbour = domain.send("/blog/sql?source=Db")
    domain.wait_for("data_sources", "Db", waiting=21)
    assert "5 by shop" in domain.run("why", "/blog/sql")
    assert domain.account("data-source/Db", "shop")["used"] == 5
    domain.latch.release()
    assert neighbour.reply().text == "1;"
    domain.latch.open()
    assert statuses(backlog) == {200: 25}


ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_forced_or_dead_application_loses_its_statements_its_waits_and_its_leases(domain, database, request):
    domain.expected_errors.append("the process of version")
    url = SQLITE if database == "sqlite" else request.getfixturevalue("postgres").url
    slow = ENDLESS if database == "sqlite" else "SELECT pg_sleep(600)"
    domain.with_data_source(
        "Db", url, USER, tag("password", PASSWORD), max_capacity=2, connection_reserve_timeout_seconds=0
    )
    domain.configure().serve().deploy("blog")
    domain.deploy("shop")
    clients = [domain.send(sql(label="hung"))]
    domain.latch.wait_held(1)
    clients += domain.send_many(2, sql(slow))
    domain.wait_for("data_sources", "Db", in_use=2, waiting=1)

    if domain.isolate:
        os.kill(domain.row("applications", "shop")["pid"], signal.SIGKILL)
        assert statuses(clients) == {502: 3}
    else:
        domain.run("stop", "shop", "--force")
        assert all("[57014]: cancelled" in client.reply().text for client in clients[1:])
    domain.wait_for("data_sources", "Db", in_use=0, waiting=0)
    if database == "postgresql":
        sleepers = quote("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
        until(lambda: domain.get(f"/blog/sql?source=Db&sql={sleepers}") == "0;")


def test_the_stop_hook_of_a_forced_application_can_use_the_database(domain):
    domain.with_data_source("Db", SQLITE).configure().serve()
    domain.deploy("shop", stop_sql="CREATE TABLE stopped AS SELECT 'yes'")
    domain.get(sql())
    domain.run("stop", "shop", "--force")
    domain.deploy("blog")
    until(lambda: domain.get(f"/blog/sql?source=Db&sql={quote('SELECT * FROM stopped')}") == "yes;")


def test_a_database_that_never_answers_holds_up_neither_another_source_nor_shutdown(domain):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"jdbc:postgresql://127.0.0.1:{silent.getsockname()[1]}/db?connectTimeout=0"
        domain.with_data_source("Frozen", url).with_data_source("Db", SQLITE, initial_capacity=3).configure().serve()
        domain.wait_for("data_sources", "Frozen", in_use=1)
        domain.wait_for("data_sources", "Db", idle=3)
        until(lambda: domain.status()["pool"]["busy"] == 0)
        domain.shut_down()


def test_init_sql_and_the_limits_of_statements_apply_and_follow_a_reload(domain, postgres):
    def configured(**limits):
        password = tag("password", PASSWORD)
        return domain.with_data_source(
            "Db", postgres.url, USER, password, init_sql="SQL SET ROLE pg_read_all_data", **limits
        )

    assert "unused" not in configured(statement_timeout=1, max_result_size="1k").configure().run("check", "--strict")
    domain.serve().deploy("shop")
    assert domain.get(sql("SELECT current_user")) == "pg_read_all_data;"
    assert domain.get(sql("SELECT pg_sleep(600)")).startswith("error [57014]")
    assert domain.get(sql("SELECT repeat('x', 2000)")).startswith("error [54000]")
    assert "Db statement-timeout: 1 s -> none" in configured().run("reload")
    assert domain.get(sql("SELECT repeat('x', 2000)")) == "x" * 2000 + ";"


def execute(statement, value, **more):
    return "/shop/execute?" + urlencode({"source": "Db", "sql": statement, "value": value, **more}, quote_via=quote)


def test_statements_and_batches_need_no_lease(domain, postgres):
    domain.with_data_source("Db", postgres.url, USER, tag("password", PASSWORD), max_capacity=1).configure().serve()
    domain.deploy("shop")
    domain.get(sql("CREATE TABLE notes (text TEXT)"))
    insert = "INSERT INTO notes VALUES (?)"
    assert domain.get(execute(insert, "');--", then="SELECT * FROM notes")) == "[][');--;]"
    assert domain.get(execute(insert, "lost", then="SELECT 1 / 0")).startswith(
        "error [22012]: statement 2 of the batch"
    )
    count = execute("SELECT count(*) FROM notes WHERE text <> ?", "")
    with Load(domain.port, count, clients=8) as load:
        until(lambda: domain.row("data_sources", "Db")["shared_statements"] > 10)
        domain.redeploy("shop")
        postgres.run("restart")
        answered = load.replies["1;"]
        until(lambda: load.replies["1;"] > answered + 50)
    assert not load.failures and all(text == "1;" or text.startswith("error [") for text in load.replies)


def test_statements_go_on_behind_a_pooler_that_keeps_none_prepared(domain, postgres):
    port, folder = free_port(), domain.folder / "postgres"
    target = f"host=127.0.0.1 port={urlsplit(postgres.url[5:]).port} user=reeve password={PASSWORD}"
    settings = f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
    settings += "pool_mode = transaction\nserver_round_robin = 1\n" + ("user = nobody\n" if os.getuid() == 0 else "")
    write(folder / "pooler.ini", f"[databases]\npostgres = {target}\n[pgbouncer]\n{settings}")
    with subprocess.Popen([ROOT / "build/tools/usr/sbin/pgbouncer", "--quiet", folder / "pooler.ini"]) as pooler:
        try:
            domain.with_data_source("Db", f"jdbc:postgresql://127.0.0.1:{port}/postgres", USER).configure().serve()
            domain.deploy("shop")
            until(lambda: domain.get(sql()) == "1;")
            with Load(domain.port, execute("SELECT ?", "a", then="SELECT 2"), clients=6) as load:
                domain.wait_for("data_sources", "Db", statement_cache_size=0)
                until(lambda: sum(load.replies.values()) > 200)
            assert not load.failures and set(load.replies) == {"[a;][2;]"}
            assert domain.log().count("prepares no more statements") == 1
        finally:
            pooler.terminate()


def test_requests_that_a_data_source_bounds_wait_in_the_queue(domain):
    domain.with_data_source("Db", SQLITE, max_capacity=2, connection_reserve_timeout_seconds=0).configure().serve()
    domain.deploy("shop")
    slow = sql("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 50000) SELECT count(*) FROM n")
    for _ in range(60):
        domain.get(slow)
    clients = domain.send_many(40, sql(label="held"))
    domain.latch.wait_held(2)
    until(lambda: "it needs data source Db" in domain.run("why", "/shop/sql"))
    until(lambda: domain.row("work_managers", "default", "shop")["pending"] >= 20)
    domain.deploy("blog")
    neighbour = domain.send("/blog/sql?source=Db")
    until(lambda: "of its callers wait" in domain.run("why", "/blog/sql"))
    domain.latch.release()
    assert neighbour.reply().text == "1;"
    domain.with_data_source("Db", SQLITE, max_capacity=60, connection_reserve_timeout_seconds=0).run("reload")
    domain.latch.wait_held(39)
    domain.latch.open()
    assert statuses(clients) == {200: 40}
