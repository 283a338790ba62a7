"""Load from wrk and h2load, on loopback."""

import json
import math
import re
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from figures import BenchError

SCRIPT = Path(__file__).with_name("wrk.lua")
LONGEST_SECONDS = 30


@dataclass(frozen=True)
class Work:
    """What the workload sample does for each request, in milliseconds."""

    sleep: int = 0
    burn: int = 0

    def path(self, application: str) -> str:
        query = f"?sleep={self.sleep}&burn={self.burn}" if self.sleep or self.burn else ""
        return f"/{application}/work{query}"


@dataclass(frozen=True)
class Load:
    """Connections that each send a request, wait for the reply, pause, and send the next."""

    application: str
    connections: int
    work: Work = Work()
    pause_ms: int = 0
    switch: tuple[int, Work] | None = None  # from this second since the epoch, that work
    tenant: str | None = None  # sent as X-Tenant
    file: str | None = None  # of the application, to ask for instead of the work
    pipeline: int = 1  # how many requests a connection sends before it waits
    tls_port: int | None = None


@dataclass(frozen=True)
class Replies:
    count: int
    per_second: float
    median_ms: float
    p99_ms: float


class Wrk:
    """One running wrk, with one thread."""

    def __init__(self, port: int, load: Load, seconds: int = LONGEST_SECONDS) -> None:
        origin = f"https://127.0.0.1:{load.tls_port}" if load.tls_port else f"http://127.0.0.1:{port}"
        self._url = origin + (f"/{load.application}/{load.file}" if load.file else load.work.path(load.application))
        self._seconds = seconds
        # wrk leaves replies that come after its time-out out of the percentiles, so none may.
        command = ["wrk", "-t1", f"-c{load.connections}", f"-d{seconds}s", f"--timeout={2 * LONGEST_SECONDS}s"]
        if load.tenant:
            command += ["-H", f"X-Tenant: {load.tenant}"]
        command += ["-s", str(SCRIPT), self._url, "--", str(load.pause_ms), str(load.pipeline)]
        if load.switch:
            command += [str(load.switch[0]), load.switch[1].path(load.application)]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def wait(self) -> Replies:
        output = self._process.communicate(timeout=self._seconds + LONGEST_SECONDS)[0].strip()
        last_line = output.rpartition("\n")[2]
        if self._process.returncode != 0 or not last_line.startswith("{"):
            raise BenchError(f"wrk failed on {self._url}: {output}")
        result = json.loads(last_line)
        if errors := [f"{count} {kind}" for kind, count in result["errors"].items() if count]:
            raise BenchError(f"wrk counted errors on {self._url}: {', '.join(errors)}")
        if not (count := result["requests"]):
            return Replies(0, 0, math.inf, math.inf)
        return Replies(count, count / result["seconds"], result["median_ms"], result["p99_ms"])

    def stop(self) -> Replies:
        self._process.send_signal(signal.SIGINT)
        return self.wait()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()


def http2_rate(port: int, application: str, connections: int, streams: int, seconds: int) -> float:
    """Requests a second from one thread of h2load, which keeps so many streams open on each connection."""
    url = f"http://127.0.0.1:{port}{Work().path(application)}"
    command = ["h2load", "--threads=1", f"--clients={connections}", f"-m{streams}", f"--duration={seconds}", url]
    run = subprocess.run(command, capture_output=True, text=True, timeout=seconds + LONGEST_SECONDS)
    answered = re.search(r"([1-9]\d*) succeeded, 0 failed, 0 errored, 0 timeout", run.stdout)
    if run.returncode != 0 or not answered or " 0 3xx, 0 4xx, 0 5xx" not in run.stdout:
        raise BenchError(f"h2load counted errors on {url}: {run.stdout[-1000:]}{run.stderr}")
    return int(answered[1]) / seconds
