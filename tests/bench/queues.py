"""The marks of the embedded message store, which queue_bench measures."""

import json
from collections.abc import Iterator
from pathlib import Path

from figures import Figure, at_least, under
from programs import output_of


def embedded_store(build: Path) -> Iterator[Figure]:
    """16 senders against one commit for each message, and a backlog of a million"""
    result = json.loads(output_of(build / "tests/queue_bench", build))
    yield Figure("one commit each, messages a second", result["one_commit_each_per_s"])
    yield Figure(f"{result['senders']} senders, messages a second", result["sends_per_s"])
    yield Figure("their ratio", result["ratio"], at_least(4))
    yield Figure(f"memory added by a backlog of {result['backlog']:,}, MiB", result["rss_growth_mib"], under(50))
    yield Figure("one consumer, messages a second", result["one_consumer_per_s"])


ROWS = [embedded_store]
