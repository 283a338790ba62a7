"""Reeve and its peers, set up to serve the same two applications: `quick` is empty, and `flood` sleeps and burns.

Reeve and nginx also have a TLS port, and the application `files`.
"""

import getpass
import os
import string
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from daemon import Daemon
from load import Load, http2_rate
from options import BARE, JAVA_SERVERS, REEVE, ROOT, SERVERS, Options
from programs import LAUNCHERS, java_command, output_of
from server import Server, free_port, launched

NGINX = ROOT / "build/tools/usr/sbin/nginx"
FILES = {"small.bin": 100 << 10, "large.bin": 10_000_000}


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
        self.tls_ports: dict[str, int] = {}  # of the warm instances
        (folder / "files/WEB-INF").mkdir(parents=True)
        (folder / "files/WEB-INF/web.xml").write_text("<web-app/>")
        for name, size in FILES.items():
            (folder / "files" / name).write_bytes(os.urandom(size))
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=bench".split()
        output_of(*command, "-keyout", folder / "tls.key", "-out", folder / "tls.crt")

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
                self._deploy(folder, instance == "warm")
        port = free_port()
        tls_port = free_port()
        if instance == "warm":
            self.tls_ports.setdefault(name, tls_port)
        # nginx 1.22 speaks only one protocol on a plain port.
        self._http2_ports[name] = free_port() if name == "nginx" else port
        command = self._command(name, folder, port, tls_port, instance == "http2")
        return launched(command, port, "quick", folder / f"{name}.log")

    def _deploy(self, folder: Path, with_files_and_tls: bool) -> None:
        daemon = Daemon(self.options.build, folder)
        try:
            daemon.serve(self._tls_config() if with_files_and_tls else {})
            if with_files_and_tls:
                daemon.verb("deploy", str(self._folder / "files"))
            for application, sample in ("quick", "hello"), ("flood", "workload"):
                daemon.verb("deploy", str(self.options.build / "plugins" / sample), "--name", application)
        finally:
            daemon.stop()

    def _tls_config(self) -> dict[str, str]:
        self.tls_ports[REEVE] = free_port()
        ssl = (
            f"<enabled>true</enabled><listen-port>{self.tls_ports[REEVE]}</listen-port>"
            f"<certificate-file>{self._folder}/tls.crt</certificate-file>"
            f"<private-key-file>{self._folder}/tls.key</private-key-file>"
        )
        server = f"<name>bench</name><listen-address>127.0.0.1</listen-address><ssl>{ssl}</ssl>"
        return {"config.xml": f"<domain><server>{server}</server></domain>"}

    def _command(self, name: str, folder: Path, port: int, tls_port: int, with_http2: bool) -> list[str | Path]:
        if name == BARE:
            return [self.options.build / "tests/bare_server", str(port)]
        if name == REEVE:
            return Daemon(self.options.build, folder).foreground_command(port)
        if name in JAVA_SERVERS:
            return [*self._java[name], str(port), *(["http2"] if with_http2 else [])]
        template = string.Template((LAUNCHERS / "nginx.conf").read_text())
        ports = {"port": port, "http2_port": self._http2_ports[name], "tls_port": tls_port}
        workers = len(os.sched_getaffinity(0))
        text = template.substitute(ports, workers=workers, folder=self._folder, user=getpass.getuser())
        (folder / "nginx.conf").write_text(text)
        return [NGINX, "-p", folder, "-e", "stderr", "-c", "nginx.conf"]
