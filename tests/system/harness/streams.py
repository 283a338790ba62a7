"""Clients of connections that stay open: event streams and WebSockets."""

import asyncio
import functools
import socket
import ssl
import threading

import websockets

from .client import Client
from .waiting import PATIENCE


class EventReader:
    """Returns once the head has arrived."""

    def __init__(self, domain, path, headers=None):
        self.connection = Client(domain.port).connection
        self.connection.request("GET", path, headers=headers or {})
        self.response = self.connection.getresponse()
        assert self.response.status == 200

    def next(self):
        """The lines of the next event or comment; None at the end of the stream."""
        lines = []
        while (line := self.response.readline().decode()) != "\n":
            if not line:
                return None
            lines.append(line.removesuffix("\n"))
        return "\n".join(lines)

    def close(self):
        self.response.close()
        self.connection.close()


@functools.cache
def _running_loop():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


class Socket:
    """Python's websockets, behind calls that block."""

    def __init__(self, port, path, certificate=None, **options):
        if certificate:
            options.update(ssl=ssl.create_default_context(cafile=certificate), server_hostname="127.0.0.1")
        url = f"{'wss' if certificate else 'ws'}://127.0.0.1:{port}{path}"

        async def connect():
            opened = socket.create_connection(("127.0.0.1", port))
            return await websockets.connect(url, sock=opened, ping_interval=None, **options)

        self.client = self._wait(connect())

    def _wait(self, action):
        return asyncio.run_coroutine_threadsafe(action, _running_loop()).result(PATIENCE)

    def send(self, *messages):
        for message in messages:
            self._wait(self.client.send(message))
        return self

    def receive(self):
        return self._wait(self.client.recv())

    def ask(self, message):
        return self.send(message).receive()

    def wait_for_close(self):
        """Returns the messages that came first, and then the code."""
        messages = []
        try:
            while True:
                messages.append(self.receive())
        except websockets.ConnectionClosed:
            return [*messages, self.client.close_code]

    def close(self, *arguments):
        self._wait(self.client.close(*arguments))
