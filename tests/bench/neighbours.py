"""What an ordinary application notices when another misbehaves. The misbehaviours are those of the system tests."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from figures import BenchError, Figure, Result, at_most
from options import ROOT

MARK_MS = 50


def misbehaviours(build: Path) -> Iterator[Result]:
    """A neighbour's p99 beside each misbehaviour, with every default"""
    command = [sys.executable, "-B", str(ROOT / "tests/system/measure_neighbours.py")]
    environment = os.environ | {"REEVE_BUILD": str(build)}
    quiet_query_ms = 0.0
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as measuring:
        for line in measuring.stdout or ():
            row = json.loads(line)
            name = row["name"]
            if row["failures"]:
                raise BenchError(f"{name}: the neighbour saw {row['failures']}")
            quiet_query_ms = quiet_query_ms or row["query_p99_ms"]
            query_mark = round(quiet_query_ms + row["lease_ms"], 1) if row["lease_ms"] else MARK_MS
            yield Figure(f"{name}: p99, ms", row["p99_ms"], at_most(MARK_MS))
            yield Figure("  of its queries", row["query_p99_ms"], at_most(query_mark))
            yield Figure("  the server's peak memory, MiB", row["peak_mib"], at_most(row["limits_mib"]))
    if measuring.returncode != 0:
        raise BenchError(f"measure_neighbours.py exited {measuring.returncode}")


ROWS = [misbehaviours]
