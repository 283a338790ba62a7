"""What a member does about other NATS clients, about operators' settings, and about brokers that stall."""

import json
import signal
import socket
import ssl
import threading
import time

import pytest
from harness.cluster import BROKER_TROUBLE, ask, make_certificate, wait_for_queue
from harness.waiting import until
from harness.xml import tag

STREAM = "reeve~shop~queue~Orders"


def test_a_pause_keeps_the_streams_settings(cluster):
    node = cluster.add_nodes(1)[0].start()
    a = cluster.join("a")
    wait_for_queue(a)

    def config():
        return node.request(f"$JS.API.STREAM.INFO.{STREAM}")["config"]

    hour = 3600 * 10**9
    wanted = config() | dict(
        max_bytes=10**8, max_age=24 * hour, discard="new", duplicate_window=hour, description="ours"
    )
    assert "error" not in node.request(f"$JS.API.STREAM.UPDATE.{STREAM}", json.dumps(wanted))
    a.run("queue", "pause", "Orders")
    assert config() == wanted | {"description": "paused: ours"}
    a.shut_down()
    wait_for_queue(a.serve("--server", "a"), paused=True)
    a.run("queue", "resume", "Orders")
    assert config() == wanted


def test_headers_from_other_programs_arrive_whole(cluster):
    node = cluster.add_nodes(1)[0].start()
    (a,) = cluster.start("a", "Orders", {"maximum": 1})
    wait_for_queue(a)
    sent = {"m1": dict(a="", b=2, c=3), "m2": dict(a=1, b=2, c=""), "m3": dict(Status=503)}
    for name, headers in sent.items():
        assert "error" not in node.request("reeve.shop.queue.Orders", **{"Nats-Msg-Id": name}, report="y", **headers)
    wait_for_queue(a, acknowledged=3)
    assert cluster.latch.labels() == ["m1 a= b=2 c=3 report=y", "m2 a=1 b=2 c= report=y", "m3 Status=503 report=y"]


def test_an_idle_destination_costs_one_request_a_second(cluster):
    node = cluster.add_nodes(1)[0].start()
    (a,) = cluster.start("a", "Orders")
    wait_for_queue(a)

    def requests():
        return node.request("$JS.API.INFO")["api"]["total"]

    def rate_for_each_destination():
        start, before = time.monotonic(), requests()
        time.sleep(2)
        return (requests() - before - 1) / (time.monotonic() - start) / 2

    until(lambda: rate_for_each_destination() <= 1.25)
    node.request("reeve.shop.queue.Orders", "from outside")
    until(lambda: cluster.handled() == [("a", "from outside")])


def tls_node(cluster):
    pem, key = make_certificate(cluster.first.folder, "broker")
    return cluster.add_nodes(1, f'tls {{ cert_file: "{pem}", key_file: "{key}", timeout: 30 }}')[0].start(), pem


def test_ca_file_replaces_the_systems_authorities(cluster):
    _, pem = tls_node(cluster)
    unrelated, _ = make_certificate(cluster.first.folder, "unrelated")
    cluster.first.environment["SSL_CERT_FILE"] = str(pem)
    a = cluster.join("a", tag("nats-tls", ca_file=unrelated))
    until(lambda: "handshake" in a.status()["cluster"]["reason"])
    a.shut_down()
    wait_for_queue(cluster.join("a", tag("nats-tls")))


def test_a_tls_connection_carries_load_and_is_given_up_when_the_broker_freezes(cluster):
    node, pem = tls_node(cluster)
    a = cluster.join("a", tag("nats-tls", ca_file=pem))
    a.expected_errors.append(BROKER_TROUBLE)
    cluster.deploy("a", "Orders")
    wait_for_queue(a)
    bodies = [f"{number}" + "x" * (900_000 if number % 50 == 0 else 0) for number in range(500)]
    a.run("queue", "send", "Orders", input="\n".join(bodies))
    wait_for_queue(a, acknowledged=500, redelivered=0)
    assert "nats-tls" in a.threads()
    descriptors = a.descriptors()

    node.freeze()
    until(lambda: not a.status()["cluster"]["connected"])
    node.process.send_signal(signal.SIGCONT)
    until(lambda: ask(a, "send", to="Orders", body="again") == "sent")
    wait_for_queue(a, acknowledged=501)
    until(lambda: a.descriptors() <= descriptors)


class StallingBroker:
    """Sends its INFO line to each client, completes the TLS handshake if it has a certificate, and says no more."""

    def __init__(self, wants_tls, certificate):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"{'tls' if wants_tls else 'nats'}://127.0.0.1:{self.listener.getsockname()[1]}"
        self.clients = []
        info = {"server_id": "stalls", "proto": 1, "headers": True, "max_payload": 1 << 20, "tls_required": wants_tls}
        threading.Thread(target=self._accept, args=(json.dumps(info), certificate), daemon=True).start()

    def _accept(self, info, certificate):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        if certificate:
            context.load_cert_chain(*certificate)
        try:
            while True:
                client, _ = self.listener.accept()
                client.sendall(f"INFO {info}\r\n".encode())
                self.clients.append(context.wrap_socket(client, server_side=True) if certificate else client)
        except OSError:
            pass  # the test has ended

    def kill(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        for each in self.listener, *self.clients:
            each.close()


@pytest.mark.parametrize("stalls", ["without TLS", "in the handshake", "after the handshake"])
def test_a_broker_that_stalls_while_connecting_is_given_up(cluster, stalls):
    certificate = make_certificate(cluster.first.folder, "broker")
    broker = StallingBroker(stalls != "without TLS", certificate if stalls == "after the handshake" else None)
    cluster.nodes = [broker]
    a = cluster.join("a", tag("nats-tls", ca_file=certificate[0]) if stalls != "without TLS" else "")
    until(lambda: len(broker.clients) >= 2)
    assert f"{broker.url} stopped answering" in a.status()["cluster"]["reason"]
    a.wait_for_log("stopped answering")


def test_another_url_is_tried_after_one_that_stalls(cluster):
    (node,) = cluster.add_nodes(1)
    broker = StallingBroker(False, None)
    cluster.nodes.append(broker)
    a = cluster.join("a")
    until(lambda: broker.clients)
    node.start()
    wait_for_queue(a)
    assert a.status()["cluster"]["url"] == node.url
