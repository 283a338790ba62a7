"""A domain in a scratch folder, and the server that runs it."""

import http.client
import json
import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from .client import Client
from .latch import Latch
from .waiting import PATIENCE, until
from .xml import tag

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("REEVE_BUILD", ROOT / "build"))
REEVE = BUILD / "bin/reeve"
SAMPLES = BUILD / "plugins"
TOOLS = ROOT / "build/tools/usr"  # what scripts/setup unpacks
LIBRARIES = BUILD / "tests/libraries"
SANITIZED = BUILD.name in ("thread", "address")


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except OSError:
        return False


def children_of(pid):
    """Those that have ended but are not reaped count too."""
    return [int(child) for child in subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()]


def library(name):
    return LIBRARIES / name / "WEB-INF/lib" / f"{name}.so"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


class Domain:
    def __init__(self, folder):
        self.folder = folder
        self.root = folder / "domain"
        self.config = self.root / "config/config.xml"
        self.latch = Latch(folder / "latch")
        self.environment = {**os.environ, "REEVE_DOMAIN": str(self.root), "REEVE_TEST_LATCH": self.latch.path}
        # The server ends without joining its threads, since one may be stuck.
        # By default the sanitizer sleeps for a second at exit, which a stop would take for a process that hangs.
        self.environment["TSAN_OPTIONS"] = "report_thread_leaks=0:atexit_sleep_ms=0:" + os.environ.get(
            "TSAN_OPTIONS", ""
        )
        self.expected_errors = []  # patterns of the ERROR lines that the log may hold
        self.process = None
        self.pid = self.port = None
        self.isolate = False  # deploy each application in a process of its own
        self._resources = {}
        self.configure()

    # Files

    def configure(self, *content):
        write(self.config, tag("domain", "\n", *self._resources.values(), *content, "\n"))
        return self

    def _add_resource(self, kind, name, text):
        """Holds from the next configure()."""
        write(self.root / f"config/{kind}/{name}.xml", text)
        self._resources[name] = tag(f"{kind}-system-resource", name=name, descriptor_file_name=f"{kind}/{name}.xml")
        return self

    def with_queues(self, *content):
        return self._add_resource("jms", "Messaging", tag("weblogic-jms", *content))

    def with_data_source(self, name, url, *driver, **pool):
        parts = tag("jdbc-driver-params", *driver, url=url), tag("jdbc-connection-pool-params", **pool)
        names = tag("jdbc-data-source-params", jndi_name=f"jdbc/{name.lower()}")
        return self._add_resource("jdbc", name, tag("jdbc-data-source", *parts, names, name=name))

    def application(self, name, weblogic="", web="", beans="", weblogic_beans="", libraries=("probe",), **settings):
        """Writes a web module. `settings` are its context parameters."""
        folder = self.folder / "sources" / name
        shutil.rmtree(folder, ignore_errors=True)
        parameters = [tag("context-param", param_name=key, param_value=value) for key, value in settings.items()]
        write(folder / "WEB-INF/web.xml", tag("web-app", "\n", *parameters, web, "\n"))
        write(folder / "WEB-INF/weblogic.xml", tag("weblogic-web-app", "\n", weblogic, "\n"))
        if beans or weblogic_beans:
            write(folder / "WEB-INF/ejb-jar.xml", tag("ejb-jar", tag("enterprise-beans", beans)))
            write(folder / "WEB-INF/weblogic-ejb-jar.xml", tag("weblogic-ejb-jar", weblogic_beans))
        (folder / "WEB-INF/lib").mkdir()
        for each in libraries:
            shutil.copy(library(each), folder / "WEB-INF/lib")
        return folder

    def log(self):
        return "".join(file.read_text(errors="replace") for file in sorted(self.root.glob("logs/server.log*")))

    def wait_for_log(self, text):
        until(lambda: text in self.log())

    # The command line

    def spawn(self, *words):
        if self.isolate and words[0] == "deploy":
            words = [*words, "--isolate"]
        pipes = {stream: subprocess.PIPE for stream in ("stdin", "stdout", "stderr")}
        return subprocess.Popen([REEVE, *map(str, words)], env=self.environment, cwd=self.folder, text=True, **pipes)

    def run(self, *words, code=0, input=""):
        """Returns all that the command printed."""
        process = self.spawn(*words)
        output = "".join(process.communicate(input, timeout=3 * PATIENCE))
        assert process.returncode == code, output
        return output

    def json(self, *words, code=0):
        return json.loads(self.run(*words, "--json", code=code))

    def deploy(self, name, *arguments, **keywords):
        return self.run("deploy", self.application(name, *arguments, **keywords))

    def redeploy(self, name, *arguments, **keywords):
        return self.run("redeploy", self.application(name, *arguments, **keywords))

    # The server

    def serve(self, *options, prefix=(), port=0):
        command = [*prefix, REEVE, "serve", "--json", "--port", str(port), *options]
        output = self.folder / "server.out"
        with output.open("w") as stdout, (self.folder / "server.err").open("a") as stderr:
            self.process = subprocess.Popen(command, env=self.environment, stdout=stdout, stderr=stderr)

        def announced():
            return re.search(r"^\{.*\}\n", output.read_text(), re.MULTILINE)

        until(lambda: announced() or self.process.poll() is not None)
        started = json.loads(announced()[0])
        self.pid, self.port = started["pid"], started["port"]
        return self

    def wait_for_exit(self):
        process, self.process = self.process, None
        return process.wait(PATIENCE)

    def shut_down(self):
        self.run("shutdown")
        assert self.wait_for_exit() == 0

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.wait_for_exit()
        until(lambda: not is_alive(self.pid))

    def api(self, route, **request):
        """Calls the control socket as the command line does, without starting a process."""
        connection = http.client.HTTPConnection("reeve")
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.settimeout(PATIENCE)
        connection.sock.connect(str(self.root / "state/control.sock"))
        try:
            connection.request("POST", route, json.dumps(request))
            reply = json.load(connection.getresponse())
        finally:
            connection.close()
        assert "error" not in reply, reply
        return reply

    def status(self):
        return self.api("/status")

    def row(self, section, name, application=None):
        """The one row of a section of `status` that has this name."""
        rows = [row for row in self.status()[section] if row["name"] == name]
        (row,) = [row for row in rows if application in (None, row.get("application"))]
        return row

    def account(self, resource, application):
        """What the newest version of an application holds of a shared resource."""
        return [
            each for each in self.row("shared_resources", resource)["accounts"] if each["application"] == application
        ][-1]

    def wait_for(self, section, name, application=None, **wanted):
        until(lambda: wanted.items() <= self.row(section, name, application).items())

    def send(self, path, *arguments, **keywords):
        return Client(self.port).send(path, *arguments, **keywords)

    def send_many(self, count, path, **keywords):
        return [self.send(path, **keywords) for _ in range(count)]

    def request(self, path, *arguments, **keywords):
        return self.send(path, *arguments, **keywords).reply()

    def get(self, path, **keywords):
        reply = self.request(path, **keywords)
        assert reply.status == 200, reply
        return reply.text

    # What the kernel says

    def threads(self):
        """Each thread's id, by name."""
        names = {}
        for task in Path(f"/proc/{self.pid}/task").iterdir():
            try:
                names[(task / "comm").read_text().strip()] = int(task.name)
            except OSError:
                pass  # it has just ended
        return names

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.pid}/fd"))

    def mapped_libraries(self):
        return set(re.findall(r"/state/loaded/\S+", Path(f"/proc/{self.pid}/maps").read_text()))

    def audit(self):
        """Every test ends so: all work ends, every library leaves, and the server exits cleanly and quietly."""
        self.latch.open()
        if self.process:
            for application in reversed(self.api("/applications")["applications"]):
                if application["version"] is not None:
                    self.api("/applications/stop", name=application["name"])
            until(lambda: not self.status()["libraries"] and not self.mapped_libraries() and not children_of(self.pid))
            assert all(constraint["in_use"] == 0 for constraint in self.status()["constraints"])
            self.api("/shutdown")
            assert self.wait_for_exit() == 0
        errors = self.folder / "server.err"
        assert not errors.exists() or not re.search("Sanitizer|runtime error", errors.read_text())
        for line in re.findall(r"^.* (?:ERROR|FATAL) .*$", self.log(), re.MULTILINE):
            assert any(re.search(pattern, line) for pattern in self.expected_errors), line

    def close(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        self.latch.close()
        for file in self.folder.glob("server.*"):
            print(file.read_text(errors="replace")[:60000])  # shown only when the test has failed


@contextmanager
def domain_for_test(folder, request):
    """A domain that is audited if the test has passed, and closed in any case."""
    failures = request.session.testsfailed
    made = Domain(folder)
    try:
        yield made
        if request.session.testsfailed == failures:
            made.audit()
    finally:
        made.close()
