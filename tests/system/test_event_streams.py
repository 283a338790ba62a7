"""Server-sent events, groups and broadcasts."""

import http.client

import pytest
from harness.client import slow_reader
from harness.streams import EventReader
from harness.waiting import until
from harness.xml import manager, tag

pytestmark = pytest.mark.usefixtures("either_protocol")

LIVE = {"libraries": ("live",)}
API = manager("api")


def open_connections(domain, application="shop"):
    return domain.account("connections", application)["used"]


@pytest.mark.usefixtures("either_process")
def test_an_event_keeps_its_lines_its_name_and_its_id(domain):
    domain.expected_errors += ["one line of at most", "must be UTF-8"]
    domain.serve().deploy("shop", API, **LIVE)
    reply = domain.request("/shop/once?data=a%0A%0Aid:%207%0D%0Ab%0Dc%0A&name=tick&id=41")
    assert (reply.headers["Content-Type"], reply.headers["Cache-Control"]) == ("text/event-stream", "no-cache")
    assert (
        reply.text == "retry: 2500\n\nevent: tick\nid: 41\ndata: a\ndata: \ndata: id: 7\ndata: b\ndata: c\ndata: \n\n"
    )
    assert EventReader(domain, "/shop/watch", {"Last-Event-ID": "41"}).next() == "data: since 41"
    assert domain.request("/shop/watch", "HEAD").status == 200
    for query in ("name=a%0Adata:%20b", "data=%FF"):
        assert domain.request(f"/shop/tell?{query}").status == 500


@pytest.mark.usefixtures("either_process")
def test_a_broadcast_reaches_its_applications_group_and_streams_hold_no_thread(domain):
    domain.serve().deploy("shop", API, **LIVE)
    domain.deploy("other", API, **LIVE)
    readers = [EventReader(domain, "/shop/watch") for _ in range(100)]
    elsewhere = [EventReader(domain, "/shop/watch?group=sport"), EventReader(domain, "/other/watch")]
    domain.wait_for("work_managers", "default", "shop", executing=0, deferred=0, completed=101)
    domain.get("/shop/tell?data=hello&id=1")
    assert {reader.next() for reader in readers} == {"id: 1\ndata: hello"}
    assert domain.row("work_managers", "default", "shop")["completed"] == 102
    domain.get("/shop/tell?data=goal&group=sport")
    domain.get("/other/tell?data=goal")
    assert {reader.next() for reader in elsewhere} == {"data: goal"}
    for reader in readers:
        reader.close()
    until(lambda: open_connections(domain) == 1)


@pytest.mark.usefixtures("either_process")
def test_a_handler_that_fails_gets_an_error_reply_unless_it_has_sent_an_event(domain):
    domain.expected_errors.append("GET /watch")
    domain.serve().deploy("shop", API, libraries=("live", "service"), routes="none", filter="/*")
    assert [domain.request(f"/shop/watch?{how}").status for how in ("fail", "throw")] == [403, 500]
    catch = {"X-Do": "Code catch"}
    assert domain.request("/shop/watch?throw", headers=catch).text == "caught out of streams"
    for how in ("fail", "throw"):
        with pytest.raises((http.client.HTTPException, OSError)):
            domain.request(f"/shop/watch?{how}", headers={"Last-Event-ID": "1", **catch})
    until(lambda: open_connections(domain) == 0)


def test_a_silent_stream_gets_heartbeats_and_its_module_sees_it_close(domain):
    domain.serve().deploy("shop", API + tag("async-descriptor", heartbeat_secs=1), **LIVE)
    reader = EventReader(domain, "/shop/own")
    assert [reader.next(), reader.next()] == ["data: hello", ":"]
    assert domain.get("/shop/own/open") == "yes"
    reader.close()
    until(lambda: domain.get("/shop/own/open") == "no")


@pytest.mark.usefixtures("either_process")
def test_a_stream_in_a_group_hears_the_new_version_and_a_stop_ends_it(domain):
    domain.serve().deploy("shop", API, version=1, **LIVE)
    grouped, alone = EventReader(domain, "/shop/watch"), EventReader(domain, "/shop/own")
    assert "stays loaded" not in domain.redeploy("shop", API, version=2, **LIVE)
    assert [alone.next(), alone.next()] == ["data: hello", None]
    until(lambda: [each["version"] for each in domain.row("shared_resources", "connections")["accounts"]] == [2])
    assert open_connections(domain) == 1
    domain.get("/shop/tell?data=v")
    assert grouped.next() == "data: v2"
    domain.run("stop", "shop")
    assert grouped.next() is None


def test_a_stream_in_a_group_outlives_a_crash_and_a_shutdown_ends_it(domain):
    domain.isolate = True
    domain.expected_errors.append("crashed with SIGABRT")
    domain.serve().deploy("shop", API, **LIVE)
    grouped, alone = EventReader(domain, "/shop/watch"), EventReader(domain, "/shop/own")
    assert domain.request("/shop/die").status == 502
    assert [alone.next(), alone.next()] == ["data: hello", None]
    domain.get("/shop/tell?data=back")
    assert grouped.next() == "data: back"
    domain.shut_down()
    assert grouped.next() is None


def test_a_client_that_falls_behind_is_dropped_and_delays_no_one(domain):
    domain.serve().deploy("shop", API, **LIVE)
    slow, quick = slow_reader(domain, "/shop/watch"), EventReader(domain, "/shop/watch")
    until(slow.has_reply)
    for _ in range(60):
        domain.get("/shop/tell?pad=200000")
        assert len(quick.next()) == 200_006
    until(lambda: open_connections(domain) == 1)
    with pytest.raises((http.client.HTTPException, OSError)):
        slow.reply()


def test_a_broadcast_reaches_every_members_streams_once_and_in_order(cluster):
    cluster.add_nodes(1)[0].start()
    members = [cluster.join(name) for name in "ab"]
    for member in members:
        until(lambda: len(member.status()["cluster"]["members"]) == 2)
        member.deploy("news", API, **LIVE)
    readers = [EventReader(member, "/news/watch") for member in members]
    for sender in members:
        for number in range(20):
            sender.get(f"/news/tell?data={number}&name=tick")
        for reader in readers:
            assert [reader.next() for _ in range(20)] == [f"event: tick\ndata: {number}" for number in range(20)]
