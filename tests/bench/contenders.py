"""Reeve and its peers, set up to serve the same two applications: `quick` is empty, and `flood` sleeps and burns."""

import os
import string
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from daemon import Daemon
from load import Load, http2_rate
from options import JAVA_SERVERS, REEVE, ROOT, SERVERS, Options
from programs import LAUNCHERS, java_command
from server import Server, free_port, launched

NGINX = ROOT / "build/tools/usr/sbin/nginx"


class Contenders:
    def __init__(self, options: Options, folder: Path, cleanup: ExitStack) -> None:
        self.options = options
        self.names = [REEVE, *(name for name in SERVERS if name in options.peers)]
        self.java_peers = [name for name in self.names if name in JAVA_SERVERS]
        self._folder = folder
        self._cleanup = cleanup
        self._java = {name: java_command(f"{name}Peer", folder) for name in self.java_peers}
        self._warm: dict[str, Server] = {}
        self._http2_ports: dict[str, int] = {}  # of the instance of each that was started last

    def warm(self, names: list[str]) -> dict[str, Server]:
        """Each is started and warmed when it is first asked for, and stays up until the suite ends."""
        for name in names:
            if name not in self._warm:
                server, _ = self._cleanup.enter_context(self.cold(name, "warm"))
                seconds = self.options.warm_up_seconds if name in JAVA_SERVERS else 1
                server.measure(Load("quick", 64), seconds)
                server.settle()
                self._warm[name] = server
        return {name: self._warm[name] for name in names}

    @contextmanager
    def speaking_http2(self, name: str) -> Iterator[tuple[Server, int]]:
        """Starts one that takes HTTP/2 with prior knowledge, warms it, and gives it with the port for that."""
        with self.cold(name, "http2") as (server, _):
            port = self._http2_ports[name]
            http2_rate(port, "quick", 8, 32, self.options.warm_up_seconds if name in JAVA_SERVERS else 1)
            server.settle()
            yield server, port

    def cold(self, name: str, instance: str = "cold") -> AbstractContextManager[tuple[Server, float]]:
        """Starts one, and gives it with the seconds to its first answer. An instance keeps its files between starts."""
        folder = self._folder / f"{name}-{instance}"
        if not folder.exists():
            folder.mkdir()
            if name == REEVE:
                self._deploy(folder)
        port = free_port()
        # nginx 1.22 speaks only one protocol on a plain port.
        self._http2_ports[name] = free_port() if name == "nginx" else port
        return launched(self._command(name, folder, port, instance == "http2"), port, "quick", folder / f"{name}.log")

    def _deploy(self, folder: Path) -> None:
        daemon = Daemon(self.options.build, folder)
        try:
            daemon.serve({})
            for application, sample in ("quick", "hello"), ("flood", "workload"):
                daemon.verb("deploy", str(self.options.build / "plugins" / sample), "--name", application)
        finally:
            daemon.stop()

    def _command(self, name: str, folder: Path, port: int, with_http2: bool) -> list[str | Path]:
        if name == REEVE:
            return Daemon(self.options.build, folder).foreground_command(port)
        if name in JAVA_SERVERS:
            return [*self._java[name], str(port), *(["http2"] if with_http2 else [])]
        template = string.Template((LAUNCHERS / "nginx.conf").read_text())
        values = {"port": port, "http2_port": self._http2_ports[name], "workers": len(os.sched_getaffinity(0))}
        (folder / "nginx.conf").write_text(template.substitute(values))
        return [NGINX, "-p", folder, "-e", "stderr", "-c", "nginx.conf"]
