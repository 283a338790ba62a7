"""Loading and unloading: the file that was deployed, and the code after it has gone."""

import shutil
import subprocess

import pytest
from harness.client import Load, statuses
from harness.domain import LIBRARIES, ROOT, library
from harness.waiting import until
from harness.xml import server


def test_changing_the_deployed_file_has_no_effect(domain):
    source = domain.serve().application("shop", version="1")
    domain.run("deploy", source)
    files = [source / "WEB-INF/lib/probe.so", *domain.root.glob("state/applications/shop/*/**/probe.so")]
    with Load(domain.port, "/shop/version") as load:
        for content in library("components").read_bytes(), library("probe").read_bytes()[:20_000]:
            for file in files:
                file.write_bytes(content)
            answered = load.replies["1"]
            until(lambda: load.replies["1"] > answered + 20)
        assert "probe.so" in domain.run("redeploy", source, code=1)
    assert len(files) == 2 and not load.failures and set(load.replies) == {"1"}


ENTRY = "#include <reeve/abi.h>\nconst reeve_module* reeve_module_entry(void) {{ {} }}"


@pytest.mark.parametrize(
    "code, message",
    [
        ("int unrelated;", "REEVE_MODULE"),
        (ENTRY.format("extern const reeve_module* absent(void); return absent();"), "absent"),
        (ENTRY.format("static reeve_module module = {99}; return &module;"), "99"),
        (
            "__attribute__((constructor)) void fall(void) { *(volatile int*)0 = 1; }\n" + ENTRY.format("return 0;"),
            "trial",
        ),
    ],
)
def test_an_unfit_library_is_refused_with_the_cause(domain, code, message):
    compile = ["gcc", "-shared", "-fPIC", "-I", ROOT / "modules/sdk/include", "-xc", "-", "-o", "unfit.so"]
    subprocess.run(compile, input=code, text=True, cwd=domain.folder, check=True)
    for verb in "check", "deploy":
        output = (domain.serve() if verb == "deploy" else domain).run(verb, "unfit.so", code=1)
        assert "unfit.so" in output and message in output


def test_applications_with_the_same_symbols_share_nothing(domain):
    domain.serve()
    for name, version in ("a", 1), ("b", 1), ("c", 2):
        domain.run("deploy", LIBRARIES / f"plain{version}.so", "--name", name)
    assert [domain.get(f"/{name}") for name in "aabc"] == [
        "version 1 call 1",
        "version 1 call 2",
        "version 1 call 1",
        "version 2 call 1",
    ]


def test_200_redeployments_under_load_bring_new_code_and_leave_nothing(domain):
    source = domain.folder / "shop.so"
    shutil.copy(LIBRARIES / "plain1.so", source)
    domain.configure(server(idle_thread_timeout_secs=1)).serve().run("deploy", source)

    def redeploy(version):
        shutil.copy(LIBRARIES / f"plain{version}.so", source)
        domain.api("/applications/redeploy", path=str(source))

    def footprint():
        return domain.descriptors(), len(domain.threads()), len(domain.mapped_libraries())

    redeploy(2)
    assert domain.get("/shop") == "version 2 call 1"
    before = footprint()
    with Load(domain.port, "/shop") as load:
        for round in range(200):
            redeploy(1 + round % 2)
            assert domain.get("/shop").startswith(f"version {1 + round % 2} ")
    assert not load.failures
    redeploy(1)
    assert domain.get("/shop") == "version 1 call 1"
    until(lambda: all(now <= then for now, then in zip(footprint(), before)) and footprint()[2] == 1)
    assert len(list(domain.root.glob("state/applications/shop/*/application"))) == 2


def test_per_thread_destructors_do_not_outlive_their_library(domain):
    domain.configure(server(idle_thread_timeout_secs=1)).serve().deploy("shop")
    domain.deploy("blog")
    clients = domain.send_many(50, "/shop/thread-destructor")
    domain.latch.wait_held(50)
    domain.latch.open()
    assert statuses(clients) == {200: 50}
    domain.run("undeploy", "shop")
    until(lambda: len(domain.mapped_libraries()) == 1 and domain.status()["pool"]["threads"] < 5)
    assert domain.get("/blog/wm") == "default"
