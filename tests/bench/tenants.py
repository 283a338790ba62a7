"""Rows on how share-by divides one work manager between tenants. Each is named after its function."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

from daemon import Daemon, serving
from domain import Domain, Share
from figures import BenchError, Figure, at_most, under
from load import Load, Work

WARM_UP_SECONDS = 1
MEASURED_SECONDS = 8
NOISY = Load("api", 1000, Work(sleep=100), tenant="noisy")
QUIET = Load("api", 1, Work(sleep=100), pause_ms=30, tenant="quiet")


def _refusals_of(daemon: Daemon, key: str) -> int:
    for manager in json.loads(daemon.verb("status", "--json"))["work_managers"]:
        for row in manager["heaviest_keys"]:
            if row["key"] == key:
                return int(row["rejected"])
    raise BenchError(f"status does not show the key {key}")


def quiet_tenant(build: Path) -> Iterator[Figure]:
    """a quiet tenant beside one with 1,000 connections, behind a maximum of 4, sleeping 100 ms"""
    for case, capacity in {"no capacity": -1, "a capacity of 100": 100}.items():
        with serving(build, Domain({"api": Share(50)}, maximum=4)) as daemon:
            daemon.verb("config", "create", "capacity", "room", f"count={capacity}")
            daemon.verb("config", "set", "work-manager", "api", "capacity=room", "share-by.key=header:X-Tenant")
            with daemon.flooded(NOISY):
                time.sleep(WARM_UP_SECONDS)
                replies = daemon.measure(QUIET, MEASURED_SECONDS)
                refused = _refusals_of(daemon, "quiet")
        yield Figure(f"{case}: its refused requests", refused, at_most(0))
        yield Figure(f"{case}: its p99, ms", replies.p99_ms, under(250))


ROWS = [quiet_tenant]
