"""What a process holds at a quiet point, and whether that has grown."""

import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Tolerance:
    amount: float
    fraction: float = 0


Usage = dict[str, float]

# An isolated process keeps a thread and a socket for each call that it has had at once, and the server keeps the other
# end. The maxima bound those, so the counts may creep up to that bound.
PLAIN = {
    "MiB": Tolerance(4, 0.1),
    "threads": Tolerance(12),
    "descriptors": Tolerance(16),
    "mappings": Tolerance(64),
}
# A sanitizer keeps records of threads, stacks and freed memory, in mappings of its own.
SANITIZED = {"MiB": Tolerance(48, 0.25), "threads": PLAIN["threads"], "descriptors": PLAIN["descriptors"]}

RING_TASKS = 131072
TASK_BYTES = 88


def usage_of(pid: int, recorded_tasks: int) -> Usage:
    """Leaves out the server's ring of tasks, which has a fixed size but takes its pages only as it fills."""
    ring_kib = min(recorded_tasks, RING_TASKS) * TASK_BYTES / 1024
    process = Path(f"/proc/{pid}")
    status = dict(re.findall(r"^(\w+):\s+(\d+)", (process / "status").read_text(), re.MULTILINE))
    return {
        "MiB": round((int(status["RssAnon"]) + int(status["VmSwap"]) - ring_kib) / 1024, 1),
        "threads": int(status["Threads"]),
        "descriptors": len(list((process / "fd").iterdir())),
        "mappings": len((process / "maps").read_text().splitlines()),
    }


def growth(points: list[Usage], tolerances: dict[str, Tolerance]) -> list[str]:
    """Compares the end with the end of the first quarter, which fills the caches. A leak raises every later point, and
    a thread or buffer that is just about to go only one, so the lower of the last two counts."""
    settled = (len(points) - 1) // 4
    found = []
    for measure, tolerance in tolerances.items():
        first = points[settled][measure]
        last = min(point[measure] for point in points[settled + 1 :][-2:])
        most = first * (1 + tolerance.fraction) + tolerance.amount
        if last > most:
            found.append(f"{measure} grew from {first:g} to {last:g}, past {most:g}")
    return found
