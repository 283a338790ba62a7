"""Times the neighbour beside each misbehaviour, with every default. `scripts/bench neighbours` runs and judges this.

usage: measure_neighbours.py [MISBEHAVIOUR...]    prints one JSON object for each, after one for a quiet server
"""

import json
import multiprocessing
import re
import sys
import tempfile
import time
from pathlib import Path

from harness.domain import Domain
from harness.waiting import until
from neighbours import DEFAULTS, MISBEHAVIOURS, Neighbour, Offender, serve

SECONDS_AT_WORST = 4
ON_DISK = {"upload-disk", "state-storage"}


def p99_ms(seconds):
    return 1000 * sorted(seconds)[int(0.99 * len(seconds))]


def time_neighbour(domain, pipe):
    """Runs in a process of its own, so that the offender's clients cannot hold it up."""
    with Neighbour(domain) as neighbour:
        pipe.send("started")
        pipe.recv()
    until(lambda: not neighbour.lost_messages())
    queries = neighbour.seconds.pop("query")
    others = [each for seconds in neighbour.seconds.values() for each in seconds]
    figures = {"p99_ms": p99_ms(others), "query_p99_ms": p99_ms(queries), "rounds": neighbour.rounds}
    pipe.send(figures | {"failures": list(map(str, neighbour.failures))})


def measure(domain, name):
    serve(domain, DEFAULTS)
    pipe, other_end = multiprocessing.Pipe()
    multiprocessing.Process(target=time_neighbour, args=(domain, other_end)).start()
    other_end.close()
    pipe.recv()

    bad = Offender(domain, "bad", DEFAULTS)
    if name in MISBEHAVIOURS:
        start, limit, path = MISBEHAVIOURS[name]
        start(bad)
        bad.wait_for_limit(limit, path)
    time.sleep(SECONDS_AT_WORST)
    pipe.send("end")
    figures = pipe.recv()

    peak_kib = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{domain.pid}/status").read_text())[1])
    resources = domain.status()["shared_resources"]
    limits = sum(each["total"] for each in resources if each["unit"] == "bytes" and each["name"] not in ON_DISK)
    lease_ms = DEFAULTS.hold_ms if name == "holds-database-connections" else 0
    return figures | {"name": name, "lease_ms": lease_ms, "peak_mib": peak_kib >> 10, "limits_mib": limits >> 20}


if __name__ == "__main__":
    for name in ["quiet", *(sys.argv[1:] or MISBEHAVIOURS)]:
        with tempfile.TemporaryDirectory(prefix="reeve-bench-") as folder:
            domain = Domain(Path(folder))
            try:
                print(json.dumps(measure(domain, name)), flush=True)
            finally:
                domain.kill()
                domain.latch.close()
