"""Several members on real nats-server processes."""

import subprocess
from urllib.parse import urlencode

import pytest

from .domain import Domain, write
from .nats import Node
from .waiting import until
from .xml import manager, queue, tag

BROKER_TROUBLE = "cannot consume from .*(JetStream|broker is unavailable)"


class Cluster:
    def __init__(self, first):
        self.first = first
        self.latch = first.latch
        self.ledger = write(first.folder / "ledger", "")
        self.nodes = []
        self.members = {}

    def add_nodes(self, count, *settings):
        self.nodes = [Node(self.first.folder, f"n{number}") for number in range(count)]
        return [node.configure(*settings, peers=self.nodes if count > 1 else ()) for node in self.nodes]

    def join(self, name, *content, **settings):
        """Starts a member from a copy of the domain that is its own."""
        member = self.first
        if name != "a":
            (self.first.folder / name).mkdir()
            member = Domain(self.first.folder / name)
            member.environment["REEVE_TEST_LATCH"] = self.latch.path
        self.members[name] = member
        shared = queue("Orders", kind="uniform-distributed-queue"), queue("News", kind="uniform-distributed-topic")
        member.with_queues(*shared, queue("Own"))
        member.configure(
            tag("cluster", *(tag("nats-url", node.url) for node in self.nodes), *content, name="shop", **settings),
            *(tag("server", name=each, cluster="shop") for each in "abc"),
        )
        return member.serve("--server", name)

    def deploy(self, name, listen="", **limits):
        settings = {"member": name, "ledger": self.ledger, "listen": listen}
        self.members[name].deploy("app", manager("jobs", **limits), libraries=["member"], **settings)

    def start(self, names, listen="", limits=None, **settings):
        for name in names:
            self.join(name, **settings)
            self.deploy(name, listen, **(limits or {}))
        for name in names:
            self.wait_for_members(name, names)
        return self.members.values()

    def wait_for_members(self, asked, names):
        """Until `asked` sees exactly these with the application."""

        def seen():
            return [row["name"] for row in self.members[asked].status()["cluster"]["members"] if row["remote_work"]]

        until(lambda: seen() == list(names))

    def handled(self):
        return [tuple(line.split(" ", 1)) for line in self.ledger.read_text().split("\n")[:-1]]


@pytest.fixture
def cluster(domain, request):
    made = Cluster(domain)
    failures = request.session.testsfailed
    try:
        yield made
        if request.session.testsfailed == failures:
            made.latch.open()
            for member in made.members.values():
                member.audit()
    finally:
        for member in made.members.values():
            print(member.log()[-4000:])
            if member is not domain:
                member.close()
        for node in made.nodes:
            node.kill()


def ask(member, do, **parameters):
    return member.get("/app/?" + urlencode({"do": do, **parameters}))


def wait_for_queue(member, **wanted):
    member.wait_for("queues", "Orders", trouble="", **wanted)


def make_certificate(folder, name):
    """A self-signed one for 127.0.0.1. Returns its file and that of its key."""
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj".split() + [f"/CN={name}"]
    options += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
    subprocess.run(["openssl", *options], cwd=folder, check=True, capture_output=True)
    return folder / f"{name}.pem", folder / f"{name}.key"


@pytest.fixture(params=["embedded", "jetstream"])
def either_store(request, domain):
    """Runs a test twice. Gives the content of config.xml that puts distributed queues in one store or the other."""
    if request.param == "embedded":
        yield []
        return
    node = Node(domain.folder, "nats").configure().start()
    try:
        yield [
            tag("cluster", name="c", nats_url=node.url, acknowledgement_wait_millis=3000),
            tag("server", name="a", cluster="c"),
        ]
        domain.expected_errors.append(BROKER_TROUBLE)  # the broker goes before the server
    finally:
        node.kill()
