"""Sessions in a database that several servers share, and changing a session's id."""

import json
import re
import sqlite3
import struct
import time
from contextlib import closing
from urllib.parse import urlencode

import pytest
from harness.admin import MONITOR, AdminPort, add_user, administration
from harness.client import Client, statuses
from harness.domain import domain_for_test, write
from harness.nginx import nginx_between
from harness.streams import EventReader, Socket
from harness.waiting import until
from harness.xml import manager, policy, server, tag
from test_data_sources import PASSWORD, USER, postgres  # noqa: F401


class Database:
    def __init__(self, url, file=None):
        self.url, self.file = url, file

    def add_to(self, member, **pool):
        login = [] if self.file else [USER, tag("password", PASSWORD)]
        return member.with_data_source("Db", self.url, *login, **pool).configure()

    def query(self, sql, *parameters):
        with closing(sqlite3.connect(self.file, isolation_level=None)) as connection:
            return connection.execute(sql, parameters).fetchall()


@pytest.fixture
def sqlite(domain):
    file = domain.folder / "sessions.db"
    made = Database(f"jdbc:sqlite:{file}?synchronous=OFF", file)
    made.query("PRAGMA journal_mode = WAL")
    return made


@pytest.fixture
def postgresql(postgres):  # noqa: F811
    return Database(postgres.url)


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def second(domain, request):
    """Another server, with the same latch."""
    (domain.folder / "second").mkdir()
    with domain_for_test(domain.folder / "second", request) as member:
        member.environment["REEVE_TEST_LATCH"] = domain.latch.path
        yield member


def store(pool="jdbc/db", **settings):
    return tag("session-descriptor", persistent_store_type="jdbc", persistent_store_pool=pool, **settings)


def start(member, database, /, weblogic=store(), pool={}, **settings):
    database.add_to(member, **pool).serve()
    member.run("deploy", member.application("shop", weblogic, libraries=["sessions"], **settings), "--strict")
    return member


def path(*steps, after=()):
    return "/shop/steps?" + urlencode({"do": steps, "after": after}, doseq=True)


def cookie_of(reply):
    return {"Cookie": reply.headers["Set-Cookie"].partition(";")[0]}


def new_session(member, value="1"):
    return cookie_of(member.request(path(f"set:a:{value}")))


def read(member, cookie, names="a"):
    return member.get(path(*[f"get:{name}" for name in names]), headers=cookie)


def statement_count(member):
    return int(re.search(r'statement_seconds_count\{data_source="Db"\} (\d+)', AdminPort(member).metrics())[1])


def test_a_counter_has_no_gap_while_each_member_in_turn_is_killed(domain, second, postgresql):
    members = [start(domain, postgresql, member="a"), start(second, postgresql, member="b")]
    counts, served_by, cookie = [], [], {}
    with nginx_between(*members) as port:
        for turn in range(10):
            victim = members[turn % 2]
            for number in range(20):
                if number == 10:
                    victim.kill()
                reply = Client(port).send("/shop/visits", headers=cookie).reply()
                cookie = cookie or cookie_of(reply)
                counts.append(reply.text)
                served_by.append(reply.headers["X-Member"])
            assert set(served_by[-20:-10]) == {"a", "b"} and set(served_by[-10:]) == {"ba"[turn % 2]}
            victim.serve(port=victim.port)
    assert counts == [str(number) for number in range(1, 201)]


def test_requests_that_overlap_on_two_members_keep_each_others_names(domain, second, database):
    start(domain, database), start(second, database)
    cookie = cookie_of(domain.request(path("set:a:1", "set:b:1", "set:c:1")))
    slow = domain.send(path("set:a:2", "remove:c", "hold:slow"), headers=cookie)
    domain.latch.wait_held(1)
    second.get(path("set:b:3", "set:d:4"), headers=cookie)
    domain.latch.release("slow")
    assert slow.reply().status == 200 and read(second, cookie, "abcd") == "23-4"

    names = [f"n{number}" for number in range(20)]
    clients = [
        [domain, second][number % 2].send(path(f"set:{name}:x", "hold:all"), headers=cookie)
        for number, name in enumerate(names)
    ]
    domain.latch.wait_held(20)
    domain.latch.release_all()
    assert statuses(clients) == {200: 20} and read(domain, cookie, names) == "x" * 20

    for ending in "change_id", "invalidate":
        cookie = new_session(domain)
        slow = domain.send(path("set:a:late", "hold:slow"), headers=cookie)
        domain.latch.wait_held(1)
        second.get(path(ending), headers=cookie)
        domain.latch.release("slow")
        late = slow.reply()
        assert late.status == 503 and "Set-Cookie" not in late.headers and read(second, cookie) == "-"


@pytest.mark.usefixtures("either_process")
def test_every_kind_of_reply_waits_for_its_change(domain, sqlite):
    start(domain, sqlite, authenticates="yes")
    cookie = new_session(domain)
    file = write(domain.folder / "large", "x" * 300_000)
    for name, steps in [("plain", []), ("file", [f"file:{file}"]), ("deferred", ["defer"])]:
        assert domain.request(path(f"set:a:{name}", *steps, after=[f"set:b:{name}"]), headers=cookie).status == 200
        assert read(domain, cookie, "ab") == name * 2

    for opening, sending in [(["flush"], ["get:a", "flush"]), (["stream", "event:one"], ["event:two"])]:
        steps = path("set:a:first", *opening, "hold:1", "set:a:second", *sending, "hold:2")
        reader = EventReader(domain, steps, cookie)
        assert read(domain, cookie) == "first"
        domain.latch.release("1")
        until(lambda: domain.latch.held() == ["2"])
        assert read(domain, cookie) == "second"
        domain.latch.release("2")
        reader.response.read()

    socket = Socket(domain.port, "/shop/socket", extra_headers=cookie)
    assert read(domain, cookie) == "socket" and socket.receive() == "welcome"
    socket.close()

    domain.get(path("set:user:ann"), headers=cookie)
    assert read(domain, cookie, ["seen"]) == "ann"

    # If a reply went out before its change was stored, it would be a 200.
    domain.get(path("remove:user"), headers=cookie)
    sqlite.query("CREATE TRIGGER refuse BEFORE UPDATE ON reeve_sessions BEGIN SELECT RAISE(FAIL, 'full'); END")
    for steps in [], [f"file:{file}"], ["defer"], ["flush"], ["stream", "event:one"], ["change_id"]:
        reply = domain.request(path("set:a:lost", *steps), headers=cookie)
        assert reply.status == 503 and "Set-Cookie" not in reply.headers, steps
    with pytest.raises(Exception, match="503"):
        Socket(domain.port, "/shop/socket", extra_headers=cookie)
    assert read(domain, cookie) == "socket"
    sqlite.query("DROP TRIGGER refuse")


@pytest.mark.usefixtures("either_process")
def test_a_handler_that_holds_the_last_connection_can_use_its_session(domain, database):
    one_thread = manager("one", maximum=1) + policy("one")
    start(domain, database, store() + one_thread, pool={"max_capacity": 1})
    cookie = cookie_of(domain.request(path("lease", "set:a:1", "flush")))
    assert domain.get(path("lease", "get:a", "set:a:2", "flush", "set:a:3"), headers=cookie) == "1"
    assert domain.get(path("lease", "begin", "get:a", "set:a:4"), headers=cookie) == "3"  # and it is rolled back
    assert domain.get(path("lease", "begin", "get:a", "set:a:5", "commit", "flush"), headers=cookie) == "4"
    assert domain.get(path("lease", "set:a:6", "hand_over"), headers=cookie) == "by work"
    assert read(domain, cookie) == "6" and domain.row("data_sources", "Db")["timeouts"] == 0

    database.add_to(domain, max_capacity=2).run("reload")
    assert domain.get(path("lease", "begin", "bad_sql", "get:a"), headers=cookie) == "caught 6"
    domain.expected_errors.append("end that transaction first")
    in_transaction = domain.request(path("lease", "begin", "set:a:7", "flush"), headers=cookie)
    assert in_transaction.status == (500 if database.file else 200) and read(domain, cookie) == "7"


def test_a_handler_may_change_the_search_path(domain, postgresql):
    start(domain, postgresql, pool={"max_capacity": 1})
    cookie = new_session(domain)
    assert domain.get(path("lease", "begin", "other_schema", "get:a", "commit", "set:a:2"), headers=cookie) == "1"
    assert read(domain, cookie) == "2"


def test_a_session_that_could_not_be_read_again_is_not_stored(domain, sqlite):
    domain.expected_errors.append("too much for its data source's max-result-size")
    start(domain, sqlite, pool={"max_result_size": "64k"})
    cookie = cookie_of(domain.request(path("fill:a:65000")))
    assert domain.request(path("fill:a:66000"), headers=cookie).status == 500
    assert domain.get(path("size:a"), headers=cookie) == "65000"


def test_a_session_that_is_only_read_learns_that_it_no_longer_times_out(domain, sqlite):
    cookie = new_session(start(domain, sqlite))
    domain.run("redeploy", domain.application("shop", store(timeout_secs=-1), libraries=["sessions"]))
    assert read(domain, cookie) == "1"
    domain.run("stop", "shop")
    next_year = (time.time() + 365 * 86400) * 1000
    until(lambda: sqlite.query("SELECT expires_at FROM reeve_sessions")[0][0] > next_year)


def test_a_crash_of_the_applications_process_loses_only_the_unanswered_change(domain, sqlite):
    domain.isolate = True
    domain.expected_errors.append("shop")
    cookie = new_session(start(domain, sqlite))
    crashing = domain.send(path("lease", "begin", "set:a:2", "hold:x"), headers=cookie)
    domain.latch.release("x", "abort")
    assert crashing.reply().status == 502 and read(domain, cookie) == "1"


def test_a_request_runs_only_the_statements_that_it_needs(domain, sqlite):
    add_user(sqlite.add_to(domain).configure(server(administration())), MONITOR, "Monitors")
    domain.serve().deploy("shop", store(), libraries=["sessions"])
    domain.wait_for("data_sources", "Db", leases=1, in_use=0)  # the first sweep
    cookie = new_session(domain)
    began, before = time.monotonic(), statement_count(domain)
    for _ in range(50):
        domain.get(path(), headers=cookie)
    assert read(domain, {}) == read(domain, {"Cookie": "JSESSIONID=\xff'--"}) == "-"
    assert read(domain, cookie, "aaa") == "111"
    domain.get(path("set:a:2", "set:b:2", "get:a"), headers=cookie)
    refreshes = (time.monotonic() - began) // 10
    assert 3 <= statement_count(domain) - before <= 3 + refreshes

    sqlite.query("UPDATE reeve_sessions SET expires_at = expires_at - 1000000")
    domain.get(path(), headers=cookie)
    domain.run("stop", "shop")
    assert sqlite.query("SELECT expires_at FROM reeve_sessions")[0][0] > (time.time() + 3500) * 1000


def test_a_session_expires_unless_some_member_sees_its_cookie(domain, second, database):
    weblogic = store(timeout_secs=2, invalidation_interval_secs=1, max_in_memory_sessions=2)
    start(domain, database, weblogic), start(second, database, weblogic)
    used, idle = new_session(domain, "used"), new_session(domain, "idle")
    began = time.monotonic()
    assert domain.request(path("set:a:third")).status == 503
    while time.monotonic() < began + 2.8:
        second.get(path(), headers=used)
        time.sleep(0.1)
    assert (read(domain, used), read(domain, idle), read(second, idle)) == ("used", "-", "-")
    until(lambda: domain.request(path("set:a:third")).status == 200)

    second.kill()
    domain.deploy("probe")
    count = "/probe/sql?" + urlencode({"source": "Db", "sql": "SELECT count(*) FROM reeve_sessions"})
    until(lambda: domain.get(count) == "0;")


def test_one_sweep_deletes_a_backlog_of_any_application(domain, sqlite):
    cookie = new_session(start(domain, sqlite))
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1700)"
    sqlite.query(f"{numbers} INSERT INTO reeve_sessions SELECT i, 'gone', 'gone', 0, i, x'' FROM n")
    domain.redeploy("shop", store(invalidation_interval_secs=3600), libraries=["sessions"])
    until(lambda: sqlite.query("SELECT count(*) FROM reeve_sessions") == [(1,)])
    assert read(domain, cookie) == "1"


def test_with_the_database_down_a_request_that_needs_its_session_gets_503(domain, postgres, postgresql):  # noqa: F811
    start(domain, postgresql)
    cookie = new_session(domain)
    postgres.run("stop")
    domain.redeploy("shop", store(), libraries=["sessions"])
    for steps, headers in [("get:a", cookie), ("set:a:2", cookie), ("invalidate", cookie), ("set:a:2", {})]:
        reply = domain.request(path(steps), headers=headers)
        assert reply.status == 503 and "Set-Cookie" not in reply.headers
    assert domain.request(path(), headers=cookie).status == 200
    assert "down" in [answer["limit"] for answer in domain.json("why", "/shop/steps")["answers"]]
    domain.wait_for_log("the sessions in jdbc/db are unavailable")
    postgres.run("start")
    assert read(domain, cookie) == "1"


@pytest.mark.usefixtures("either_process")
@pytest.mark.parametrize("weblogic", ["", store()], ids=["memory", "jdbc"])
def test_a_new_id_keeps_the_attributes_and_ends_the_old_one(domain, sqlite, weblogic):
    start(domain, sqlite, weblogic)
    old = new_session(domain)
    reply = domain.request(path("change_id", "set:b:2"), headers=old)
    new = cookie_of(reply)
    assert new != old and new == {"Cookie": f"JSESSIONID={reply.text}"}
    assert (read(domain, old, "ab"), read(domain, new, "ab")) == ("--", "12")
    assert cookie_of(domain.request(path("change_id"), headers=old)) not in (old, new)

    domain.expected_errors += ["told to throw", "id cannot be changed after flush"]
    failing = domain.send(path("change_id", "hold:x"), headers=new)
    domain.latch.release("x", "throw")
    reply = failing.reply()
    newer = cookie_of(reply)
    assert reply.status == 500 and (read(domain, new), read(domain, newer)) == ("-", "1")
    EventReader(domain, path("flush", "change_id"), newer).close()
    domain.wait_for_log("id cannot be changed")

    domain.shut_down()
    assert read(domain.serve(), newer, "ab") == "12"
    fresh = cookie_of(domain.request(path("invalidate", "set:b:3"), headers=newer))
    assert (read(domain, newer, "ab"), read(domain, fresh, "ab")) == ("--", "-3")


def test_sessions_belong_to_one_application_and_have_a_size_limit(domain, database):
    start(domain, database, store(persistent_store_table="User", timeout_secs=-1))
    domain.deploy("blog", store(persistent_store_table="user"), libraries=["sessions"])
    cookie = cookie_of(domain.request(path("fill:a:100000")))
    assert domain.get("/blog/steps?do=get:a&do=invalidate", headers=cookie) == "-"
    domain.expected_errors.append("the limit is 16777216")
    assert domain.request(path(f"fill:a:{16 << 20}"), headers=cookie).status == 500
    domain.run("undeploy", "shop")
    domain.deploy("shop", store(persistent_store_table="user"), libraries=["sessions"])
    assert domain.get(path("size:a"), headers={"Cookie": f"JSESSIONID={'0' * 32}; {cookie['Cookie']}"}) == "100000"


def test_format_1_is_read_and_a_newer_one_is_left_alone(domain, sqlite):
    sqlite.query("CREATE TABLE reeve_sessions_format AS SELECT 1 AS format")
    sqlite.query("CREATE TABLE reeve_sessions (id PRIMARY KEY, application, module, version, expires_at, attributes)")
    attributes = struct.pack("<QQ1sQ3s", 20, 1, b"a", 3, b"hat")
    add = "INSERT INTO reeve_sessions VALUES (?, 'shop', 'shop', 7, ?, ?)"
    sqlite.query(add, "a" * 32, int(time.time() + 600) * 1000, attributes)
    cookie = {"Cookie": "JSESSIONID=" + "a" * 32}
    assert read(start(domain, sqlite), cookie) == "hat"

    domain.shut_down()
    sqlite.query("UPDATE reeve_sessions_format SET format = 99")
    sqlite.query(add, "b" * 32, 0, attributes)
    before = sqlite.query("SELECT * FROM reeve_sessions")
    domain.serve().wait_for_log("the table reeve_sessions has format 99, written by a newer Reeve")
    assert domain.request(path("get:a"), headers=cookie).status == domain.request(path("set:a:1")).status == 503
    domain.shut_down()
    assert sqlite.query("SELECT * FROM reeve_sessions") == before


def test_check_deploy_and_reload_refuse_a_data_source_that_is_missing(domain, sqlite):
    start(domain, sqlite)
    for pool, error in [("jdbc/dv", "there is no data source 'jdbc/dv'"), (None, "no data source is named")]:
        source = domain.application("blog", store(pool), libraries=["sessions"])
        for words in ["check", source, "--domain", domain.root], ["deploy", source]:
            assert re.search(rf"weblogic.xml:2:\d+: error: .*{error}", domain.run(*words, code=1))
    kept = domain.config.read_text()
    write(domain.config, tag("domain"))
    assert "there is no data source 'jdbc/db'" in domain.run("reload", code=1)
    write(domain.config, kept)


def test_a_version_of_the_first_release_keeps_its_sessions_in_memory(domain):
    domain.serve().deploy("shop", libraries=["sessions"])
    cookie = new_session(domain)
    domain.shut_down()
    stored = domain.root / "state/applications/shop"
    write(stored / "1/application/WEB-INF/weblogic.xml", tag("weblogic-web-app", store("Elsewhere")))
    manifest = json.loads((stored / "manifest.json").read_text())
    del manifest["format"], manifest["current"]["process_need"]
    write(stored / "manifest.json", json.dumps(manifest))
    assert "redeploy it to keep them in the database" in domain.run("check")
    assert read(domain.serve(), cookie) == "1"
