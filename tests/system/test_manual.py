"""The manual's examples compile, and do what it says."""

import http.client
import json
import os
import re
import signal
import ssl
import subprocess
import textwrap
from urllib.parse import quote

from harness.admin import MONITOR, certify
from harness.client import Client
from harness.domain import BUILD, REEVE, ROOT, SAMPLES, write
from harness.manual import DOCS, examples, needs_plain_build
from harness.waiting import PATIENCE, until

pytestmark = needs_plain_build

INCLUDE = re.compile(r"^#include .*$", re.MULTILINE)


def all_examples_as_one_module():
    """An example is a whole library, or what stands inside REEVE_MODULE. Those of sdk.md are also registered."""
    includes = {f"#include <{name}>" for name in ("reeve/reeve.hpp", "condition_variable")}
    parts, calls = [], []
    for page in sorted(DOCS.glob("*.md")):
        for text in examples(page.name, "cpp"):
            if "<reeve/testing.hpp>" in text:
                continue  # a test, which test_package.py builds
            line = page.read_text().partition(text)[0].count("\n") + 1
            includes.update(INCLUDE.findall(text))
            text = f'\n#line {line} "{page}"\n' + INCLUDE.sub("", text)
            if "REEVE_MODULE(" not in text:
                text = f"REEVE_MODULE(registry) {{{text}}}"
            name = f"example{len(parts)}"
            text = text.replace("REEVE_MODULE(registry)", "void enrol([[maybe_unused]] reeve::Registry& registry)")
            parts.append(f"namespace {name} {{{text}}}")
            if page.name == "sdk.md":
                calls.append(f"{name}::enrol(registry);")
    return "\n".join([*sorted(includes), *parts, "REEVE_MODULE(registry) {", *calls, "}"])


def use_default_domain(domain):
    domain.config.unlink()
    domain.run("init", domain.root)
    return domain.serve()


def test_the_cpp_examples_compile_and_run(domain):
    shop = domain.folder / "shop"
    files = {"web-app": "web.xml", "weblogic-web-app": "weblogic.xml", "weblogic-ejb-jar": "weblogic-ejb-jar.xml"}
    for text in examples("sdk.md", "xml"):
        write(shop / "WEB-INF" / files[re.match(r"<(.*?)>", text)[1]], text)
    (shop / "WEB-INF/lib").mkdir()
    source = write(domain.folder / "examples.cpp", all_examples_as_one_module())
    flags = "-std=c++20 -shared -fPIC -Wall -Wextra -Werror".split()
    output = shop / "WEB-INF/lib/shop.so"
    subprocess.run(["g++", *flags, "-I", ROOT / "modules/sdk/include", source, "-o", output], check=True)
    assert "warning" not in use_default_domain(domain).run("deploy", shop, "--strict")

    assert domain.get("/shop/items/hat?size=L") == "/hat in L"
    assert domain.get("/shop/price") == "10 EUR"
    assert domain.get("/shop/squares") == "1 4 9 16 "
    assert domain.get("/shop/note?text=milk") == "milk"
    assert domain.run("call", "shop/Rates", "of", "USD").strip() == "0.92"

    cookie = {"Cookie": domain.request("/shop/visits").headers["Set-Cookie"].partition(";")[0]}
    assert domain.get("/shop/add?item=hat", headers=cookie) == "hat;"
    domain.run("redeploy", shop)
    domain.shut_down()
    domain.serve()
    assert domain.get("/shop/visits", headers=cookie) == "2"
    assert domain.get("/shop/add?item=cap", headers=cookie) == "hat;cap;"

    assert domain.request("/shop/order", "POST", "a scarf").status == 202
    domain.run("queue", "send", "FailedOrders", input="a glove\n")
    for line in ("got a scarf", "gave up on a glove", "heard a beat", "[app.shop.timers]"):
        domain.wait_for_log(line)


def test_the_work_manager_recipes_apply(domain):
    use_default_domain(domain)
    environment = {**domain.environment, "PATH": f"{REEVE.parent}:{os.environ['PATH']}"}
    subprocess.run(["bash", "-ec", "".join(examples("work-managers.md", "sh"))], env=environment, check=True)
    domain.run("check", "--strict")
    managers = {each["name"]: each for each in domain.json("explain")["work_managers"]}
    assert managers["reports"]["request_class"]["value"] == 20
    assert managers["reports"]["capacity"]["count"] == 100
    assert domain.row("constraints", "Database")["count"] == 10


def test_the_first_example_takes_two_commands(domain):
    write(domain.folder / "hello.cpp", examples("../README.md", "cpp")[0])
    (domain.folder / "modules").symlink_to(ROOT / "modules")
    (domain.folder / "build").symlink_to(BUILD)
    compile_it, run_it = examples("../README.md", "sh")[1].splitlines()
    subprocess.run(compile_it.split(), cwd=domain.folder, check=True)
    command = [*run_it.split(), "--port", "0"]
    with subprocess.Popen(command, cwd=domain.folder, stdout=subprocess.PIPE, text=True) as running:
        try:
            domain.port = int(next(filter(None, (re.search(r":(\d+)/hello/", line) for line in running.stdout)))[1])
            assert domain.get("/hello") == "Hello\n"
        finally:
            running.send_signal(signal.SIGINT)
        assert "has shut down" in running.stdout.read()
    assert running.returncode == 0


def test_the_containers_entry_point_runs_with_its_config_map(domain):
    (manifest,) = examples("containers.md", "yaml")
    secret = write(domain.folder / "password", "a secret\n")
    for name, text in re.findall(r"^  (\S+\.xml): \|\n((?:    .*\n)+)", manifest, re.MULTILINE):
        write(domain.folder / "etc" / name, textwrap.dedent(text).replace("/etc/secrets/password", str(secret)))
    words = json.loads(re.search(r"^ENTRYPOINT (.*)$", examples("containers.md", "dockerfile")[0], re.MULTILINE)[1])
    here = {"/opt/shop": SAMPLES / "hello", "/state": domain.folder / "state", "0.0.0.0": "127.0.0.1", "7002": 0}
    domain.environment["DATABASE_HOST"] = quote(
        str(domain.folder), safe=""
    )  # a socket's folder; hello needs no database
    options = ["--config", "etc/config.xml", "--port", 0, "--json"]
    running = domain.spawn(*[here.get(word, word) for word in words[1:]], *options)
    try:
        started = next(line for line in map(json.loads, running.stdout) if "health_port" in line)
        running.terminate()
        until(lambda: Client(started["health_port"]).send("/health/ready").reply().status == 503)
        assert Client(started["port"]).send("/hello").reply().status == 200
    finally:
        running.terminate()  # the second signal cuts the delay short
        rest, errors = running.communicate(timeout=PATIENCE)
    assert running.returncode == 0 and errors == ""
    assert json.loads(rest.splitlines()[-1])["message"] == "the server has shut down"


def test_the_container_s_metrics_can_be_scraped(domain):
    (settings,) = examples("containers.md", "xml")
    certificate = certify(domain, "shop")
    settings = settings.replace("/etc/tls", str(certificate.parent)).replace(">5<", ">0<")
    settings = settings.replace("0.0.0.0</listen-address>", "127.0.0.1</listen-address><listen-port>0</listen-port>")
    config = write(domain.folder / "etc/config.xml", f"<domain>{settings}</domain>")
    environment = {**domain.environment, "PATH": f"{REEVE.parent}:{os.environ['PATH']}"}
    command = ["bash", "-ec", examples("containers.md", "sh")[0]]
    subprocess.run(command, input=MONITOR.split(":")[1], text=True, env=environment, cwd=domain.folder, check=True)
    for name in "users", "groups":
        config.with_name(name).symlink_to(domain.folder / "scratch/config" / name)  # as a ConfigMap is mounted

    running = domain.spawn("run", SAMPLES / "hello", "--config", config, "--port", 0, "--log", "json", "--json")
    try:
        started = next(line for line in map(json.loads, running.stdout) if "domain" in line)
        assert Client(started["port"]).send("/hello").reply().status == 200
        scraper = Client(domain.json("status", "--domain", started["domain"])["server"]["admin_port"])
        trust = ssl.create_default_context(cafile=certificate)
        scraper.connection = http.client.HTTPSConnection("127.0.0.1", scraper.connection.port, context=trust)
        assert 'reeve_http_replies_total{application="hello"' in scraper.send("/metrics", user=MONITOR).reply().text
    finally:
        running.terminate()
        errors = running.communicate(timeout=PATIENCE)[1]
    assert running.returncode == 0 and errors == ""
