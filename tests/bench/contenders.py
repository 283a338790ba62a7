"""Reeve and its peers, set up to serve the same two applications: `quick` is empty, and `flood` sleeps and burns."""

import os
import string
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from daemon import Daemon
from load import Load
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

    def cold(self, name: str, instance: str = "cold") -> AbstractContextManager[tuple[Server, float]]:
        """Starts one, and gives it with the seconds to its first answer. An instance keeps its files between starts."""
        folder = self._folder / f"{name}-{instance}"
        if not folder.exists():
            folder.mkdir()
            if name == REEVE:
                self._deploy(folder)
        port = free_port()
        return launched(self._command(name, folder, port), port, "quick", folder / f"{name}.log")

    def _deploy(self, folder: Path) -> None:
        daemon = Daemon(self.options.build, folder)
        try:
            daemon.serve({})
            for application, sample in ("quick", "hello"), ("flood", "workload"):
                daemon.verb("deploy", str(self.options.build / "plugins" / sample), "--name", application)
        finally:
            daemon.stop()

    def _command(self, name: str, folder: Path, port: int) -> list[str | Path]:
        if name == REEVE:
            return Daemon(self.options.build, folder).foreground_command(port)
        if name in JAVA_SERVERS:
            return [*self._java[name], str(port)]
        template = string.Template((LAUNCHERS / "nginx.conf").read_text())
        (folder / "nginx.conf").write_text(template.substitute(port=port, workers=len(os.sched_getaffinity(0))))
        return [NGINX, "-p", folder, "-e", "stderr", "-c", "nginx.conf"]
