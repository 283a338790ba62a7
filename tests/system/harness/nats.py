"""Real nats-server processes on loopback, and the least of a client."""

import json
import os
import random
import signal
import socket
import subprocess

from .domain import TOOLS, write
from .waiting import PATIENCE, until

_chosen = set()


def free_port():
    """Below the ports that the kernel hands out, so that a restart finds it free."""
    while True:
        port = random.randrange(20000, 32000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        if port not in _chosen:
            _chosen.add(port)
            return port


class Node:
    def __init__(self, folder, name):
        self.name = name
        self.folder = folder / name
        self.port, self.route_port = free_port(), free_port()
        self.url = f"nats://127.0.0.1:{self.port}"
        self.process = None

    def configure(self, *lines, peers=()):
        lines = [f"server_name: {self.name}", f'listen: "127.0.0.1:{self.port}"', *lines]
        lines.append(f'jetstream {{ store_dir: "{self.folder}" }}')
        if peers:
            routes = json.dumps([f"nats://127.0.0.1:{peer.route_port}" for peer in peers if peer is not self])
            lines.append(f'cluster {{ name: test, listen: "127.0.0.1:{self.route_port}", routes: {routes} }}')
        write(self.folder / "nats.conf", "\n".join(lines) + "\n")
        return self

    def start(self):
        command = [TOOLS / "sbin/nats-server", "-c", self.folder / "nats.conf", "-l", self.folder / "nats.log"]
        self.process = subprocess.Popen(command)
        until(self._listens)
        return self

    def _listens(self):
        assert self.process.poll() is None, "nats-server has ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def freeze(self):
        """The signal alone would leave its threads running for a while."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        self.process = None

    def request(self, subject, body="", **headers):
        """Publishes as any client would, and returns JetStream's answer."""
        head = "".join(["NATS/1.0\r\n", *(f"{name}: {value}\r\n" for name, value in headers.items()), "\r\n"])
        inbox = f"_INBOX.{random.getrandbits(64)}"
        with socket.create_connection(("127.0.0.1", self.port), PATIENCE) as link, link.makefile("rb") as lines:
            lines.readline()
            link.sendall(
                f'CONNECT {{"verbose":false,"headers":true}}\r\nSUB {inbox} 1\r\n'
                f"HPUB {subject} {inbox} {len(head)} {len(head) + len(body)}\r\n{head}{body}\r\n".encode()
            )
            return next(json.loads(lines.read(int(line.split()[-1]))) for line in lines if line.startswith(b"MSG"))
