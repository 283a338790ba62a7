"""Paced clients, which enter every request in the books."""

import itertools
import random
import socket
import struct
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException

from books import CAPACITY, Books, Request
from subject import PATIENCE

CLIENTS = 6
MEAN_PAUSE = 0.2  # seconds between a client's turns
BURST = CAPACITY + 3  # more than any maximum
STATELESS = "page", "narrow", "stream", "wait", "work", "timer", "message", "call", "sql", "batch", "deferred"
KINDS = *STATELESS, "message", "session", "stateful", "abandon"


class Connection:
    def __init__(self, port: int, books: Books) -> None:
        self._http = HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
        self._books = books
        self._last_sent = 0.0

    def send(self, request: Request, cookie: str = "") -> None:
        request.sent = time.monotonic()
        request.connected = self._last_sent if self._http.sock else request.sent
        self._last_sent = request.sent
        servlet = "narrow" if request.kind == "narrow" else "pages"
        query = f"kind={request.kind}&id={request.id}&since={request.sent:.6f}&callee={request.callee}"
        try:
            self._http.request("GET", f"/{request.application}/{servlet}?{query}", headers={"Cookie": cookie})
        except OSError as error:
            request.text = repr(error)
            self.close()

    def finish(self, request: Request) -> str | None:
        """Returns the cookie that the reply sets."""
        cookie = None
        if self._http.sock and request.kind == "abandon":
            self._http.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close()
        elif self._http.sock:
            try:
                reply = self._http.getresponse()
                request.text, request.status = reply.read().decode().strip(), reply.status
                cookie = reply.headers.get("Set-Cookie", "").partition(";")[0]
            except (OSError, HTTPException) as error:
                request.text = repr(error)
                self.close()
                if isinstance(error, TimeoutError):
                    request.status = -1  # no kill excuses silence
        self._books.record(request)
        return cookie

    def close(self) -> None:
        self._http.close()


class Traffic:
    def __init__(self, port: int, books: Books, applications: Sequence[str], seed: int) -> None:
        self._port = port
        self._books = books
        self._applications = applications
        self._ids = itertools.count(1)
        self._dice = [random.Random(f"{seed} {client}") for client in range(CLIENTS)]
        self._cookies: dict[tuple[int, str], str] = {}

    @contextmanager
    def flowing(self) -> Iterator[None]:
        """At its end every request has ended, and every connection is closed."""
        ended = threading.Event()
        with ThreadPoolExecutor(CLIENTS) as threads:
            clients = [threads.submit(self._run, client, ended) for client in range(CLIENTS)]
            try:
                yield
            finally:
                ended.set()
        for client in clients:
            client.result()

    def _run(self, client: int, ended: threading.Event) -> None:
        dice = self._dice[client]
        connection = Connection(self._port, self._books)
        while not ended.wait(dice.uniform(0, 2 * MEAN_PAUSE)):
            if dice.random() < 0.15:
                self._burst(client, dice.choice(STATELESS))
                continue
            request = self._request(client, dice.choice(KINDS))
            jar = client, request.application
            connection.send(request, self._cookies.get(jar, ""))
            if request.kind == "abandon":
                time.sleep(dice.uniform(0, 0.01))
            if cookie := connection.finish(request):
                self._cookies[jar] = cookie
        connection.close()

    def _burst(self, client: int, kind: str) -> None:
        """A light load would seldom reach a maximum."""
        burst = [(Connection(self._port, self._books), self._request(client, kind)) for _ in range(BURST)]
        for connection, request in burst:
            connection.send(request)
        for connection, request in burst:
            connection.finish(request)
            connection.close()

    def _request(self, client: int, kind: str) -> Request:
        application, callee = self._dice[client].choices(self._applications, k=2)
        return Request(str(next(self._ids)), kind, application, client, callee)
