"""The marks of the embedded message store, which queue_bench measures."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

from figures import BenchError, Figure, at_least, under


def embedded_store(build: Path) -> Iterator[Figure]:
    """16 senders against one commit for each message, and a backlog of a million"""
    run = subprocess.run([build / "tests/queue_bench", build], capture_output=True, text=True, timeout=600)
    if run.returncode != 0:
        raise BenchError(f"queue_bench exited {run.returncode}: {run.stderr.strip()}")
    result = json.loads(run.stdout)
    yield Figure("one commit each, messages a second", result["one_commit_each_per_s"])
    yield Figure(f"{result['senders']} senders, messages a second", result["sends_per_s"])
    yield Figure("their ratio", result["ratio"], at_least(4))
    yield Figure(f"memory added by a backlog of {result['backlog']:,}, MiB", result["rss_growth_mib"], under(50))
    yield Figure("one consumer, messages a second", result["one_consumer_per_s"])


ROWS = [embedded_store]
