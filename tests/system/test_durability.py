"""A kill before each step that counts on disk leaves the old state or the new one, whole."""

import itertools

import pytest
from harness.domain import LIBRARIES
from harness.xml import limited, tuning


@pytest.fixture
def outcomes(domain):
    """Gives a function that runs a command, killing the server at its first step, then at its second, and so on."""
    fuse = domain.folder / "fuse"
    domain.environment["REEVE_TEST_KILL_SWITCH"] = str(fuse)

    def serve():
        domain.serve("--no-supervisor", prefix=["env", f"LD_PRELOAD={LIBRARIES / 'kill_switch.so'}"])

    def run(words, prepare, observe):
        seen = []
        serve()
        for step in range(1, 40):
            prepare()
            fuse.write_bytes(b"x" * step)
            command = domain.spawn(*words)
            command.communicate()
            fuse.unlink()
            domain.kill()
            serve()
            seen.append(observe())
            if command.returncode == 0:
                assert step > 3
                return [outcome for outcome, _ in itertools.groupby(seen)]
        pytest.fail("the command never succeeds")

    return run


def served_version(domain):
    stored = list(domain.root.glob("state/applications/shop/*/application"))
    listed = [version for each in domain.api("/applications")["applications"] for version in each["versions"]]
    assert len(stored) == len(listed)
    reply = domain.request("/shop")
    return reply.text.split(" call")[0] if reply.status == 200 else reply.status


def reset(domain, version=None):
    if domain.api("/applications")["applications"]:
        domain.api("/applications/undeploy", name="shop")
    for verb in ["deploy", "redeploy"] if version else []:
        domain.api(f"/applications/{verb}", name="shop", path=str(LIBRARIES / f"plain{version}.so"))


@pytest.mark.parametrize(
    "words, before, expected",
    [
        (["deploy", LIBRARIES / "plain1.so", "--name", "shop"], None, [404, "version 1"]),
        (["redeploy", LIBRARIES / "plain2.so", "--name", "shop"], 1, ["version 1", "version 2"]),
        (["stop", "shop"], 1, ["version 1", 503]),
    ],
)
def test_a_deployment_is_old_or_new(domain, outcomes, words, before, expected):
    assert outcomes(words, lambda: reset(domain, before), lambda: served_version(domain)) == expected


def test_a_written_configuration_is_old_or_new(domain, outcomes):
    def prepare():
        domain.configure(tuning(limited("w", 1))).api("/reload")

    words = ["config", "set", "max-threads-constraint", "w-max", "count=2"]
    assert outcomes(words, prepare, lambda: domain.row("constraints", "w-max")["count"]) == [1, 2]
