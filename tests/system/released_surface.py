"""Lists what a build offers to scripts, by using it. Run as a program, it writes the lists of a release."""

import base64
import http.client
import json
import re
import socket
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from harness.admin import ADMIN, MONITOR, AdminPort, add_user, administration, certify, ssl
from harness.client import Load
from harness.domain import ROOT, Domain, library, write
from harness.nats import Node
from harness.waiting import PATIENCE, until
from harness.xml import consumer, limited, manager, policy, pool, queue, server, servlet, subsystem, tag, tuning

KEPT = ROOT / "tests/compatibility"
LISTS = ["verbs", "verb-json", "routes", "route-json", "metrics", "access-log", "words"]
TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}
# The keys whose values are enumerated words.
WORD_KEYS = {"state", "kind", "limit", "limited_by", "scope", "found_in", "severity", "owner", "outcome", "scheme"}
# A worker passes from one of these to the next with time alone.
PASSING_STATES = {"idle", "busy", "running", "hogging"}
READING = ["/status", "/applications", "/queues", "/threads", "/config", "/routing"]


def leaves(value, path=""):
    """Each value of a JSON document, with its key path."""
    yield path, value
    if isinstance(value, dict):
        for key, each in value.items():
            yield from leaves(each, f"{path}.{key}")
    elif isinstance(value, list):
        for each in value:
            yield from leaves(each, path + "[]")


class Surface:
    """Calls the server of a domain, and notes what each answer shows."""

    def __init__(self, domain):
        self.domain = domain
        self.lists = {name: set() for name in LISTS}
        self.verbs = []
        self.routes = set()

    def add(self, name, *words):
        self.lists[name].add(" ".join(map(str, words)))

    def note(self, name, source, reply):
        for path, value in leaves(reply):
            if path and ".first_trouble" not in path:  # whether there is one depends on timing
                self.add(name, source, path, TYPES.get(type(value), "null"))
            if isinstance(value, str) and value and path.rpartition(".")[2] in WORD_KEYS:
                is_passing = path == ".threads[].state" and value in PASSING_STATES
                if not is_passing and "rehearse" not in source:  # the limit that bound most depends on timing
                    self.add("words", source, path, value)
        return reply

    def read_help(self):
        for row in re.findall(r"^  (\S.*?)  +\S", self.domain.run("--help"), re.MULTILINE):
            verb = re.match(r"[a-z-]+( [a-z-]+)*", row)[0]
            self.verbs.append(verb)
            self.add("verbs", verb)
            for position, operand in enumerate(row[len(verb) :].split(), 1):
                self.add("verbs", verb, "operand", position, operand)
            text = self.domain.run(*verb.split(), "--help")
            for flag, value in re.findall(r"^  (--\S+)( \S+)?", text, re.MULTILINE):
                self.add("verbs", verb, flag + (" VALUE" if value else ""))
                if value.endswith("..."):
                    self.add("verbs", verb, flag, "repeats")
        for flag in "--version", "--help", "-h", "help":
            self.domain.run(flag)
            self.add("verbs", flag)

    def verb(self, *words, code=0, input=""):
        verb = words[0] if words[0] in self.verbs else " ".join(words[:2])
        process = self.domain.spawn(*words, "--json")
        output, errors = process.communicate(input, timeout=PATIENCE)
        assert process.returncode == code, output + errors
        return self.note("verb-json", f"{verb} (exit {code})" if code else verb, json.loads(output))

    def control(self, method, route, request):
        with closing(http.client.HTTPConnection("reeve")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(PATIENCE)
            connection.sock.connect(str(self.domain.root / "state/control.sock"))
            connection.request(method, route, json.dumps(request, default=str))
            response = connection.getresponse()
            return response.status, [json.loads(line) for line in response.read().splitlines()]

    def route(self, route, status=200, **request):
        self.routes.add(route)
        answered, lines = self.control("POST", route, request)
        assert answered == status, lines
        for line in lines:
            self.note("route-json", route if status == 200 else f"{route} ({status})", line)
        return lines[-1]

    def read_routes(self, port):
        """A route that is given an unknown field does nothing, and names the fields that it takes."""
        unknown = {"no_such_field": True}
        sessions = {"administrator": port.sign_in(user=ADMIN), "monitor": port.sign_in(user=MONITOR)}
        for route in self.routes | {"/shutdown"}:
            for method in "GET", "POST":
                status, (reply,) = self.control(method, route, unknown)
                if status == 422:
                    self.add("routes", "control", method, route)
                    for field in set(re.findall(r"\w+", reply["error"].partition("it takes")[2])) - {"none", "and"}:
                        self.add("routes", "control", method, route, "field", field)
                for role, session in sessions.items():
                    headers = {"Content-Type": "application/json", **session}
                    if port.get("/api" + route, method=method, body=json.dumps(unknown), headers=headers).status == 422:
                        self.add("routes", "admin-port", method, "/api" + route, "as", role)
        for path in "/", "/health/live", "/health/ready", "/metrics":
            for method in "GET", "HEAD":
                for role, headers in {"anyone": {}, **sessions}.items():
                    reply = port.get(path, method=method, headers=headers)
                    if reply.status == 200:
                        self.add("routes", "admin-port", method, path, "as", role)
                        self.add("routes", "admin-port", method, path, "gives", reply.headers["Content-Type"])
                    if method == "GET" and path.startswith("/health"):
                        self.add("words", path, reply.text.strip())
        for role, session in sessions.items():
            for route in "/sign-in", "/sign-out":
                self.note("route-json", "/api" + route, port.call(route, headers=session))
                self.add("routes", "admin-port POST", "/api" + route, "as", role)
        refused = port.post("/status")
        self.note("route-json", f"/api/status ({refused.status})", json.loads(refused.text))

    def read_metrics(self, port):
        for line in port.metrics().splitlines():
            if line.startswith("# TYPE "):
                self.add("metrics", line.split()[2], "type", line.split()[3])
            elif line and not line.startswith("#"):
                name = re.match(r"\w+", line)[0]
                self.add("metrics", name)
                for label, value in re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', line):
                    self.add("metrics", name, "label", label)
                    if label in ("state", "kind", "le"):
                        self.add("words", name, label, value)

    def read_access_log(self):
        """Keeps each line with its time and figures masked. Fields may be appended after `refused`."""
        for line in (self.domain.root / "logs/access.log").read_text().splitlines():
            line = re.sub(r"\[\d\d/[A-Z][a-z]{2}/\d{4}:\d\d:\d\d:\d\d [+-]\d{4}\]", "[TIME]", line)
            line = re.sub(r'(" \d{3}) \d+ ', r"\1 BYTES ", line)
            line = re.sub(r"=\d+\.\d{3}\b", "=MS", line)
            if "?logged" in line:
                self.add("access-log", re.sub(r"( refused=\S+) .*", r"\1", line))
            for name in re.findall(r" refused=([a-z]\S*)", line):
                self.add("words", "access-log refused", name)

    def look(self, port):
        """Asks every question that changes nothing."""
        for route in READING:
            self.route(route)
        for words in "status", "list", "queue list", "threads", "config show", "top --interval 0.05":
            self.verb(*words.split())
        self.read_metrics(port)

    def why(self, *targets):
        for target in targets:
            self.route("/why", target=target)
            self.verb("why", target)


def configure(domain, node, *content, **settings):
    redelivery = tag("delivery-failure-params", redelivery_limit=3, error_destination="Idle")
    domain.with_queues(
        queue("In", redelivery, tag("delivery-params-overrides", redelivery_delay=10), jndi_name="jms/in"),
        queue("Idle"),
        queue("News", kind="topic"),
        queue("Shared", kind="uniform-distributed-queue"),
    )
    domain.with_data_source("Db", "jdbc:sqlite:data/test.db", max_capacity=1)
    cases = [
        tag("context-case", request_class_name="Share", user_name="ann"),
        tag("context-case", request_class_name="Quick", group_name="Monitors"),
    ]
    trigger = tag("work-manager-shutdown-trigger", max_stuck_thread_time=600, stuck_thread_count=9)
    parts = {"min_threads_constraint": "Few", "max_threads_constraint": "Connections", "capacity": "Room"}
    handoff = '<handoff-executor name="plain"/><thread-factory name="made"/><keepalive-time time="9" unit="seconds"/>'
    domain.configure(
        tag("cluster", name="shops", nats_url=node.url),
        server(
            administration(),
            ssl(),
            tag("web-server", tag("web-server-log", logging_enabled="true")),
            cluster="shops",
            stuck_thread_max_time=1,
            stuck_thread_timer_interval=1,
            **settings,
        ),
        tuning(
            tag("fair-share-request-class", name="Share", fair_share=80),
            tag("response-time-request-class", name="Quick", goal_ms=500),
            tag("context-request-class", *cases, name="ByCaller"),
            tag("min-threads-constraint", name="Few", count=1),
            tag("max-threads-constraint", name="Connections", connection_pool_name="jdbc/db", queue_size=5),
            tag("capacity", name="Room", count=9),
            tag("work-manager", trigger, name="full", fair_share_request_class="Share", target="test", **parts),
            tag("work-manager", name="twin", fair_share_request_class="Share", max_queue_wait_millis=60000, **parts),
            tag("work-manager", name="quick", response_time_request_class="Quick", ignore_stuck_threads="true"),
            tag("work-manager", name="callers", context_request_class="ByCaller"),
            limited("one", 1),
            *content,
        ),
        subsystem(
            "threads",
            '<thread-factory name="made"/>',
            pool("bounded-queue", "batch", core_threads=1, max_threads=2, queue_length=2),
            pool("blocking-bounded-queue", "patient", core_threads=1, max_threads=2, queue_length=1),
            pool("queueless", "spilling", handoff, max_threads=1),
            pool("unbounded-queue", "plain", max_threads=1),
            pool("scheduled", "timed", max_threads=1),
        ),
        tag("app-deployment", name="notices", source_path="notices", target="test"),
    )


def shop(domain):
    """Has a servlet at /NAME/* under each work manager and pool, and a bean of each kind."""
    names = "full twin quick callers one batch plain small short fragile nesting later".split()
    servlets = [servlet(name, f"/{name}/*", wl_dispatch_policy=name) for name in names]
    managers = [
        manager("small", capacity=1),
        manager("short", tag("max-threads-constraint", name="short-max", count=1, queue_size=1)),
        manager("fragile", tag("work-manager-shutdown-trigger", stuck_thread_count=1)),
        manager("nesting", maximum=1),
        manager("messages", share=20, maximum=1),
        manager("quick", tag("response-time-request-class", name="own", goal_ms=100)),
    ]
    parts = consumer("messages")
    parts["beans"] += tag("session", ejb_name="Counter", session_type="Stateful")
    listener = {"listen": "News", "listen_on": "default", "subscription": "audit"}
    return domain.application("shop", "".join(managers), "".join(servlets) + servlet("rest", "/*"), **parts, **listener)


def plan(domain):
    assignment = tag("variable-assignment", name="policy", xpath="/weblogic-web-app/wl-dispatch-policy")
    override = tag("module-descriptor", assignment, root_element="weblogic-web-app")
    variables = tag("variable-definition", tag("variable", name="policy", value="quick"))
    text = tag("deployment-plan", variables, tag("module-override", override, module_name="blog"))
    return write(domain.folder / "plan.xml", text)


def use_without_a_server(surface):
    domain = surface.domain
    surface.read_help()
    surface.verb("init", "fresh")
    surface.verb("new", "project")
    surface.verb("status", code=3)
    surface.verb("why", code=2)
    for _ in range(2):
        surface.verb("user", "add", "guest", "--group", "guests", input="secret\n")
    surface.verb("user", "list")
    surface.verb("user", "remove", "guest")
    broken = domain.application("broken", manager("w", maximum="many"))
    for verb in "check", "explain":
        surface.verb(verb)
        surface.verb(verb, shop(domain))
        surface.verb(verb, domain.application("blog", policy("one")), "--plan", plan(domain))
        surface.verb(verb, broken, code=1)


def manage_applications(surface, port):
    domain = surface.domain
    blog = domain.application("blog", policy("absent"))
    broken = domain.application("broken", manager("w", maximum="many"))
    surface.verb("deploy", broken, code=1)
    surface.route("/applications/deploy", 422, path=broken)
    # Only an isolated application has a pid, and only one with a session has a row under `caches`.
    for isolate in False, True:
        surface.verb("deploy", blog, *["--isolate"] * isolate)
        domain.get("/blog/session?set=hat")
        for words in ("redeploy", blog), ("rollback", "blog"), ("stop", "blog"), ("start", "blog"):
            surface.verb(*words)
        surface.verb("undeploy", "blog")
        surface.route("/applications/deploy", path=blog, isolate=isolate, progress=True)
        domain.get("/blog/session?set=hat")
        surface.route("/applications/redeploy", path=blog, progress=True)
        for action in "rollback", "stop", "start", "undeploy":
            surface.route(f"/applications/{action}", name="blog")
    data = base64.b64encode(library("probe").read_bytes()).decode()
    upload = surface.route("/applications/upload", file="idle.so", data=data)["upload"]
    surface.route("/applications/deploy", upload=upload, no_start=True)
    surface.why("idle")

    surface.verb("deploy", shop(domain))
    domain.run("deploy", domain.application("apart"), "--isolate")
    domain.run("redeploy", domain.application("apart"))
    ledger = write(domain.folder / "ledger", "")
    domain.deploy("member", manager("jobs"), libraries=["member"], member="test", ledger=ledger, listen="")
    until(lambda: any(member["remote_work"] for member in domain.status()["cluster"]["members"]))
    surface.verb("call", "shop/Counter", "add")
    surface.route("/beans/call", bean="shop/Counter", method="add", argument="")
    domain.get("/shop/session?set=hat")
    domain.get("/shop/timer?on=default&ms=3600000&count=1&label=timer")
    domain.get("/shop/callers/wm?logged", user=ADMIN)
    domain.request("/idle/?logged")
    domain.request("/nowhere?logged")
    with Load(domain.port, "/shop/wm", clients=1):  # a frame has means only if work ends during it
        until(lambda: any(row["mean_thread_ms"] for row in surface.verb("top", "--interval", 0.05)["work_managers"]))
    surface.look(port)


def rehearse(surface):
    surface.route("/record", **{"from": 0})
    surface.route("/rehearse", kind="capacity", name="Room", settings=["count=2"])
    surface.verb("record", "busy.rec")
    surface.verb("rehearse", "busy.rec", "--load", 2)
    surface.verb("rehearse", "--vary", "capacity Room count=1..2")


def manage_configuration(surface, node):
    configure(surface.domain, node, tag("work-manager", name="later"), accept_backlog=77)
    surface.verb("config", "diff")
    surface.verb("reload", "--dry-run")
    surface.route("/reload", dry_run=True)
    configure(surface.domain, node)
    surface.verb("reload")
    # A servlet names `later`, so it moves when that comes and goes.
    surface.route("/config/edit", action="create", kind="work-manager", name="later", dry_run=True)
    surface.verb("config", "create", "work-manager", "later")
    surface.verb("config", "rollback")
    surface.verb("config", "create", "work-manager", "spare")
    surface.verb("config", "set", "work-manager", "spare", "capacity=Room")
    surface.verb("config", "delete", "work-manager", "spare")
    surface.route("/users/reload")
    surface.verb("console")
    surface.route("/console")
    surface.verb("console", "--close")


def manage_queues(surface):
    surface.verb("queue", "pause", "In")
    surface.route("/queues/pause", name="In")
    surface.verb("queue", "send", "In", input="first\n")
    surface.route("/queues/send", name="In", messages=["second"], properties=["colour=red"])
    surface.why("In", "Idle", "News", "Db", "/shop/wm", "timed")
    surface.verb("queue", "resume", "In")
    surface.route("/queues/resume", name="In")
    surface.domain.latch.wait_for("first")
    surface.why("In")


def reach_limits(surface, port):
    """Returns the clients, which still wait."""
    domain, clients = surface.domain, []

    def hold(path):
        label = f"held{len(clients)}-"
        clients.append(domain.send(f"{path}{'&' if '?' in path else '?'}label={label}"))
        domain.latch.wait_for(label)

    def enqueue(name, section="work_managers", key="pending", count=1):
        clients.append(domain.send(f"/shop/{name}/wm"))
        domain.wait_for(section, name, "shop" if section == "work_managers" else None, **{key: count})

    guarded = domain.application("guarded")
    trigger = tag("application-admin-mode-trigger", stuck_thread_count=1)
    write(guarded / "META-INF/weblogic-application.xml", tag("weblogic-application", trigger))
    domain.run("deploy", guarded)
    domain.deploy("leaving")
    domain.deploy("gone", policy("plain"))
    domain.get("/gone/wm")
    for path in (
        "/guarded/hold",
        "/leaving/hold",
        "/shop/sql?source=jdbc/db",
        "/shop/nesting/fan-out?on=nesting&count=1",
    ):
        hold(path)
    for name in "fragile", "small", "one", "short", "batch", "plain":
        hold(f"/shop/{name}/hold")
    domain.get("/shop/work?daemon=1&until=release&label=daemon")
    for name in "one", "short":
        enqueue(name)
    for name in "batch", "plain":
        enqueue(name, "thread_pools", "queue_size")
    surface.why("batch")
    enqueue("batch", "thread_pools", "queue_size", 2)
    clients.append(domain.send("/shop/batch/hold"))
    domain.wait_for("thread_pools", "batch", active_count=2, queue_size=2)
    domain.wait_for("work_managers", "fragile", state="shut-down")
    domain.wait_for("applications", "guarded", state="admin")
    for path in "/guarded", "/shop/fragile", "/shop/small", "/shop/short", "/shop/batch":
        assert domain.request(f"{path}/wm?logged").status == 503
        surface.why(f"{path}/wm")
    surface.why("/shop/one/wm", "plain", "Db")
    # The pool's one thread has entered this library and is now held, so the library cannot leave yet.
    domain.run("undeploy", "gone")
    until(lambda: domain.status()["libraries"])
    # The version that holds a request stays loaded beside the new one.
    surface.verb("redeploy", domain.application("leaving"), "--timeout", 0)
    surface.route("/applications/redeploy", path=domain.application("leaving"), timeout=0)
    surface.route("/threads", stacks=True)
    surface.verb("threads", "--stacks")
    surface.look(port)
    return clients


def end(surface, port, clients):
    domain = surface.domain
    domain.latch.open()
    for client in clients:
        client.reply()
    domain.run("stop", "shop")
    surface.verb("queue", "unsubscribe", "News", "shop/audit")
    domain.run("start", "shop")
    domain.run("stop", "shop")
    surface.route("/queues/unsubscribe", name="News", subscription="shop/audit")
    surface.read_routes(port)
    until(lambda: (domain.root / "logs/access.log").read_text().count("?logged") == 8)
    surface.read_access_log()
    for shut_down in lambda: surface.route("/shutdown", force=True), lambda: surface.verb("shutdown", "--force"):
        if not domain.process:
            domain.serve()
        domain.latch.shut()
        with closing(domain.send("/leaving/hold")):
            domain.latch.wait_held(1)
            shut_down()
            domain.wait_for_exit()
        domain.latch.open()


def offered(domain):
    """The items of each list, as the present binary offers them."""
    surface = Surface(domain)
    domain.expected_errors.append("is stuck")
    node = Node(domain.folder, "nats").configure()
    try:
        node.start()
        write(domain.root / "notices/WEB-INF/web.xml", "<web-app/>")
        certify(domain, "localhost")
        configure(domain, node)
        add_user(domain, ADMIN, "Administrators")
        add_user(domain, MONITOR, "Monitors")
        use_without_a_server(surface)
        port = AdminPort(domain.serve())
        announcement = re.search(r"^\{.*\}$", (domain.folder / "server.out").read_text(), re.MULTILINE)[0]
        surface.note("verb-json", "serve", json.loads(announcement))
        manage_applications(surface, port)
        rehearse(surface)
        manage_configuration(surface, node)
        manage_queues(surface)
        end(surface, port, reach_limits(surface, port))
    finally:
        node.kill()
    return surface.lists


def missing(kept, lists):
    """The items of a release's folder that `lists` lacks."""
    return [
        f"{name}.txt: {item}"
        for name in LISTS
        for item in (kept / f"{name}.txt").read_text().splitlines()
        if item not in lists[name]
    ]


def write_release(kept, rounds=5):
    """Keeps what every round shows, and names the rest."""
    runs = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory(prefix="reeve-test-") as folder, closing(Domain(Path(folder))) as domain:
            runs.append(offered(domain))
            for file in domain.folder.glob("server.*"):
                file.unlink()  # close() prints them, which only a failure calls for
    for name in LISTS:
        always = set.intersection(*(run[name] for run in runs))
        write(kept / f"{name}.txt", "".join(f"{item}\n" for item in sorted(always)))
        for item in sorted(set.union(*(run[name] for run in runs)) - always):
            print(f"not in every round, so left out of {name}.txt: {item}")


if __name__ == "__main__":
    write_release(Path(sys.argv[1]))
