"""Builds, runs a suite's rows, and prints each figure beside its mark. Exits 1 if any is missed."""

import argparse
import os
import resource
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cluster
import isolation
import queues
import sharing
import sizing
from figures import BenchError, Figure

ROOT = Path(__file__).resolve().parents[2]

Row = Callable[[Path], Iterator[Figure]]


class Suite:
    def __init__(self, targets: list[str], rows: Sequence[Row]) -> None:
        self.targets = targets
        self.rows = {row.__name__.replace("_", "-"): row for row in rows}


SUITES = {
    "scheduler": Suite(["reeve", "samples"], [*sharing.ROWS, *sizing.ROWS]),
    "isolation": Suite(["reeve", "samples"], isolation.ROWS),
    "queues": Suite(["queue_bench"], queues.ROWS),
    "cluster": Suite(["reeve", "sleeper"], cluster.ROWS),
}


def parse_arguments() -> argparse.Namespace:
    listing = []
    for name, suite in SUITES.items():
        listing += [f"\nrows of {name}:", *(f"  {title:<24}{row.__doc__}" for title, row in suite.rows.items())]
    parser = argparse.ArgumentParser(
        "scripts/bench", description=__doc__, epilog="\n".join(listing), formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("rows", nargs="*", default=[], metavar="ROW", help="without any, all of the suite")
    parser.add_argument("--built", type=Path, metavar="DIR", help="measure this build as it is; build nothing")
    arguments = parser.parse_intermixed_args()
    known = SUITES[arguments.suite].rows
    for row in arguments.rows:
        if row not in known:
            parser.error(f"{arguments.suite} has no row '{row}'; it has {', '.join(known)}")
    if arguments.built and not arguments.built.is_dir():
        parser.error(f"--built: there is no folder {arguments.built}")
    return arguments


def build_optimised(targets: list[str]) -> Path:
    build = ROOT / "build"
    options = ["-G", "Ninja", "--log-level=WARNING", "-DCMAKE_BUILD_TYPE=RelWithDebInfo", "-DREEVE_BUILD_TESTS=ON"]
    for command in (
        ["cmake", "-S", str(ROOT), "-B", str(build), *options],
        ["cmake", "--build", str(build), "--parallel", str(len(os.sched_getaffinity(0))), "--target", *targets],
    ):
        if subprocess.run(command).returncode != 0:
            sys.exit("scripts/bench: the build failed")
    return build


def meets_marks(row: Row, build: Path) -> bool:
    met = True
    try:
        for figure in row(build):
            print(f"  {figure}", flush=True)
            met = met and not figure.misses
    except (BenchError, OSError, subprocess.TimeoutExpired) as error:
        print(f"  FAILED: {error}", flush=True)
        return False
    return met


def main() -> int:
    arguments = parse_arguments()
    suite = SUITES[arguments.suite]
    build = arguments.built.resolve() if arguments.built else build_optimised(suite.targets)

    # A thousand connections do not fit in the usual soft limit.
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a detached daemon is still shut down

    missed = []
    for name in arguments.rows or suite.rows:
        print(f"{name}: {suite.rows[name].__doc__}", flush=True)
        if not meets_marks(suite.rows[name], build):
            missed.append(name)
    print(f"Missed: {' '.join(missed)}" if missed else "Every mark is met.")
    return 1 if missed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
