"""curl, against a TLS port on this machine."""

import subprocess

from .waiting import PATIENCE


def curl(certificate, port, path, *options, code=0):
    """Returns all that it printed."""
    command = ["curl", "-q", "-sS", "--noproxy", "*", "--cacert", certificate, *options]
    result = subprocess.run(
        [*command, f"https://127.0.0.1:{port}{path}"], capture_output=True, text=True, timeout=PATIENCE
    )
    assert result.returncode == code, result.stderr
    return result.stdout + result.stderr
