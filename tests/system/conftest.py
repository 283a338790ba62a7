import resource
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness.client import Client  # noqa: E402
from harness.cluster import cluster, either_store  # noqa: E402, F401
from harness.domain import domain_for_test  # noqa: E402

most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@pytest.fixture
def domain(request):
    """A domain whose server the test starts. The folder's path is short, to leave room for a socket's."""
    folder = Path(tempfile.mkdtemp(prefix="reeve-test-"))
    folder.chmod(0o755)
    try:
        with domain_for_test(folder, request) as made:
            yield made
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(params=["shared", "isolated"])
def either_process(request, domain):
    """Runs a test of the SDK twice: in the server's process, and with each application in one of its own."""
    domain.isolate = request.param == "isolated"


@pytest.fixture(params=["http1", "http2"])
def either_protocol(request, monkeypatch):
    """Runs a test twice: with the harness's clients speaking HTTP/1.1, and with them speaking HTTP/2."""
    monkeypatch.setattr(Client, "speaks_http2", request.param == "http2")
    return request.param


def pytest_collection_modifyitems(items):
    """An application's process knows nothing of the protocol, so one of the four combinations is left out."""

    def is_redundant(item):
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        return parameters.get("either_process") == "isolated" and parameters.get("either_protocol") == "http2"

    items[:] = [item for item in items if not is_redundant(item)]
