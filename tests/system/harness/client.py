"""HTTP clients that a test can leave waiting."""

import base64
import http.client
import socket
import struct
import threading
from collections import Counter, namedtuple

from .http2 import Http2Connection, is_readable
from .waiting import PATIENCE, until


class Reply(namedtuple("Reply", "status headers text")):
    def fields(self):
        """What the probe echoes."""
        assert self.status == 200, self
        return dict(line.split("=", 1) for line in self.text.splitlines())


class Client:
    """One connection."""

    speaks_http2 = False  # the fixture either_protocol changes it

    def __init__(self, port, http2=False):
        kind = Http2Connection if http2 or self.speaks_http2 else http.client.HTTPConnection
        self.connection = kind("127.0.0.1", port, timeout=PATIENCE)

    def send(self, path, method="GET", body=None, headers=None, user=None):
        headers = dict(headers or {})
        if user:
            headers["Authorization"] = "Basic " + base64.b64encode(user.encode()).decode()
        self.connection.request(method, path, body, headers)
        return self

    def has_reply(self):
        is_http2 = isinstance(self.connection, Http2Connection)
        return self.connection.has_reply() if is_http2 else is_readable(self.connection.sock)

    def read(self):
        response = self.connection.getresponse()
        return Reply(response.status, response.headers, response.read().decode(errors="replace"))

    def reply(self):
        """Reads, and closes."""
        try:
            return self.read()
        finally:
            self.close()

    def close(self):
        self.connection.close()

    def reset(self):
        self.connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close()


def start_upload(domain, path, size, sent=0, **headers):
    """Sends the head of a POST of `size` bytes, and the first `sent` of them."""
    client = Client(domain.port)
    client.send(path, "POST", headers={"Content-Length": size, **headers})
    client.connection.send(b"a" * sent)
    return client


def slow_reader(domain, path):
    """A client that asks, and whose socket takes little until it reads."""
    client = Client(domain.port)
    client.connection.sock = socket.socket()
    client.connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.connection.sock.connect(("127.0.0.1", domain.port))
    return client.send(path)


def statuses(clients):
    return Counter(client.reply().status for client in clients)


class Load:
    """Clients that ask for one path without a pause, for as long as the `with` block lasts."""

    def __init__(self, port, path, clients=2):
        self.replies = Counter()
        self.failures = []
        self._ended = threading.Event()
        self._threads = [threading.Thread(target=self._run, args=(Client(port), path)) for _ in range(clients)]

    def _run(self, client, path):
        try:
            while not self._ended.wait(0.001):
                reply = client.send(path).read()
                self.replies[reply.text] += 1
                if reply.status != 200:
                    self.failures.append(reply)
        except (OSError, http.client.HTTPException) as error:
            self.failures.append(error)
        client.close()

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        until(lambda: self.replies or self.failures)
        return self

    def __exit__(self, *_):
        self._ended.set()
        for thread in self._threads:
            thread.join()
