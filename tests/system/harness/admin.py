"""The admin port, as a script or a scraper uses it, and certificates for it."""

import json
import re
import subprocess

from .client import Client
from .xml import tag

ADMIN = "ann:secret"
MONITOR = "scraper:secret"


def administration(*content, **children):
    return tag("administration", *content, listen_port=0, **children)


def add_user(domain, credentials, *groups):
    name, password = credentials.split(":")
    domain.run("user", "add", name, *[word for group in groups for word in ("--group", group)], input=password + "\n")


def certify(domain, name):
    """Writes a new self-signed certificate and its key where ssl() looks, and returns the certificate's path."""
    certificate, key = domain.root / "config/tls.crt", domain.root / "config/tls.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2".split()
    names = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command, *names, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return certificate


def ssl(enabled="true"):
    return tag(
        "ssl", enabled=enabled, listen_port=0, certificate_file="config/tls.crt", private_key_file="config/tls.key"
    )


class AdminPort:
    def __init__(self, domain, port=None):
        self.port = port or domain.status()["server"]["admin_port"]

    def get(self, path, **keywords):
        return Client(self.port).send(path, **keywords).reply()

    def post(self, route, request=None, headers=None, **keywords):
        headers = {"Content-Type": "application/json", **(headers or {})}
        return self.get("/api" + route, method="POST", body=json.dumps(request or {}), headers=headers, **keywords)

    def call(self, route, request=None, **keywords):
        reply = self.post(route, request, **keywords)
        assert reply.status == 200, reply
        return json.loads(reply.text)

    def sign_in(self, **keywords):
        """Returns the headers of the session."""
        return {"Authorization": "Bearer " + self.call("/sign-in", **keywords)["token"]}

    def metrics(self):
        reply = self.get("/metrics", user=MONITOR)
        assert reply.status == 200, reply
        return reply.text


def samples(metrics):
    """Each series' value, by its name with its labels."""
    pairs = re.findall(r"^([^#].*) (\S+)$", metrics, re.MULTILINE)
    assert len(dict(pairs)) == len(pairs), "a series is given twice"
    return {series: float(value) for series, value in pairs}
