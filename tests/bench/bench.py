"""Builds, runs a suite's rows, and prints each figure beside its mark. Exits 1 if any is missed."""

import argparse
import os
import resource
import signal
import subprocess
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import backlog
import baseline
import chart
import cluster
import database
import executors
import isolation
import neighbours
import peers
import queues
import rehearse
import scale
import service
import sharing
import sizing
import telemetry
import tenants
from figures import BenchError, Comparison, Result
from options import JVM_WARM_UP_SECONDS, PEERS, ROOT, Options

FAILURES = (BenchError, OSError, subprocess.TimeoutExpired)

Row = Callable[[Any], Iterator[Result]]


class Suite:
    """Its rows are given what `prepare` makes, which lasts through all of them: by default the build's folder."""

    def __init__(
        self,
        targets: list[str],
        rows: Sequence[Row],
        prepare: Callable[[Options], AbstractContextManager[Any]] = lambda options: nullcontext(options.build),
    ) -> None:
        self.targets = targets
        self.rows = {row.__name__.replace("_", "-"): row for row in rows}
        self.prepare = prepare


SUITES = {
    "peers": Suite(["reeve", "samples", "bare_server"], peers.ROWS, peers.prepare),
    "database": Suite(["reeve", "bench_queries"], database.ROWS, database.prepare),
    "executors": Suite(["executor_bench", "dispatch_bench"], executors.ROWS, nullcontext),
    "scale": Suite(["reeve", "samples"], scale.ROWS, scale.prepare),
    "scheduler": Suite(["reeve", "samples"], [*sharing.ROWS, *sizing.ROWS, *tenants.ROWS]),
    "isolation": Suite(["reeve", "samples"], isolation.ROWS),
    "service": Suite(["reeve", "bench_service"], service.ROWS),
    "neighbours": Suite(["system_tests"], neighbours.ROWS),
    "baseline": Suite(["reeve", "samples", "lock_meter"], baseline.ROWS, baseline.prepare),
    "telemetry": Suite(["reeve", "samples", "telemetry_bench"], telemetry.ROWS),
    "rehearse": Suite(["reeve", "samples", "bench_queries", "dispatch_bench"], rehearse.ROWS),
    "queues": Suite(["queue_bench"], queues.ROWS),
    "backlog": Suite(["reeve"], backlog.ROWS),
    "cluster": Suite(["reeve", "sleeper"], cluster.ROWS),
}
SUITES_WITH_PEERS = ["peers", "database", "executors"]
SPEED_SUITES = [*SUITES_WITH_PEERS, "scale"]
SUITES_OF_OPTION = {
    "peers": SUITES_WITH_PEERS,
    "warm_up": SUITES_WITH_PEERS,
    "rounds": [*SPEED_SUITES, "baseline"],
    "baseline": ["baseline"],
    "chart": SPEED_SUITES,
}


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 1")
    return int(text)


def peer_names(text: str) -> list[str]:
    chosen = [] if text == "none" else text.lower().split(",")
    for name in chosen:
        if name not in map(str.lower, PEERS):
            raise argparse.ArgumentTypeError(f"there is no peer '{name}'; there are {', '.join(PEERS).lower()}")
    return [peer for peer in PEERS if peer.lower() in chosen]


def parse_arguments() -> argparse.Namespace:
    listing = []
    for name, suite in SUITES.items():
        listing += [f"\nrows of {name}:", *(f"  {title:<24}{row.__doc__}" for title, row in suite.rows.items())]
    parser = argparse.ArgumentParser(
        "scripts/bench", description=__doc__, epilog="\n".join(listing), formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("suite", nargs="?", choices=SUITES, help=f"without one: {', '.join(SPEED_SUITES)}")
    parser.add_argument("rows", nargs="*", default=[], metavar="ROW", help="without any, all of the suite")
    parser.add_argument("--built", type=Path, metavar="DIR", help="measure this build as it is; build nothing")
    parser.add_argument("--baseline", type=Path, metavar="DIR", help="the build that the suite baseline compares with")
    parser.add_argument("--peers", type=peer_names, metavar="A,B", help=f"of {', '.join(PEERS).lower()}; or none")
    parser.add_argument("--rounds", type=positive, metavar="N", help="runs of each contender, instead of the row's")
    parser.add_argument("--warm-up", type=positive, metavar="S", help=f"for each JVM, instead of {JVM_WARM_UP_SECONDS}")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the comparisons in this SVG file")
    arguments = parser.parse_intermixed_args()
    arguments.suites = [arguments.suite] if arguments.suite else SPEED_SUITES
    for row in arguments.rows:
        if row not in (known := SUITES[arguments.suite].rows):
            parser.error(f"{arguments.suite} has no row '{row}'; it has {', '.join(known)}")
    for option, suites in SUITES_OF_OPTION.items():
        if getattr(arguments, option) is not None and arguments.suite not in (None, *suites):
            parser.error(f"--{option.replace('_', '-')} is only for {', '.join(suites)}")
    if arguments.built and not arguments.built.is_dir():
        parser.error(f"--built: there is no folder {arguments.built}")
    if arguments.baseline and arguments.suite is None:
        parser.error("--baseline is only for baseline")
    if arguments.chart and (arguments.chart.is_dir() or not arguments.chart.parent.is_dir()):
        parser.error(f"--chart: {arguments.chart} is not a file in a folder that exists")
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


def meets_marks(results: Iterator[Result], comparisons: list[Comparison]) -> bool:
    met = True
    try:
        for result in results:
            print(textwrap.indent(str(result), "  "), flush=True)
            if isinstance(result, Comparison):
                comparisons.append(result)
            elif result.misses:
                met = False
    except FAILURES as error:
        print(f"  FAILED: {error}", flush=True)
        return False
    return met


def run_suite(name: str, rows: list[str], options: Options, comparisons: dict[str, list[Comparison]]) -> list[str]:
    """Returns the rows that missed, and adds to `comparisons` under each row's description."""
    suite = SUITES[name]
    missed = []
    try:
        with suite.prepare(options) as subject:
            for title in rows or suite.rows:
                row = suite.rows[title]
                print(f"{title}: {row.__doc__}", flush=True)
                if not meets_marks(row(subject), comparisons.setdefault(str(row.__doc__), [])):
                    missed.append(title)
    except FAILURES as error:
        print(f"{name} FAILED: {error}", flush=True)
        missed.append(name)
    return missed


def main() -> int:
    arguments = parse_arguments()
    targets = sorted({target for name in arguments.suites for target in SUITES[name].targets})
    options = Options(
        build=arguments.built.resolve() if arguments.built else build_optimised(targets),
        peers=PEERS if arguments.peers is None else arguments.peers,
        rounds=arguments.rounds,
        warm_up_seconds=arguments.warm_up or JVM_WARM_UP_SECONDS,
        baseline=arguments.baseline.resolve() if arguments.baseline else None,
    )

    # A thousand connections do not fit in the usual soft limit.
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a detached daemon is still shut down

    comparisons: dict[str, list[Comparison]] = {}
    missed = [row for name in arguments.suites for row in run_suite(name, arguments.rows, options, comparisons)]
    if arguments.chart:
        chart.draw(comparisons, arguments.chart)
    if arguments.peers is not None:
        print("Marks that need a peer which --peers left out were not judged.")
    print(f"Missed: {' '.join(missed)}" if missed else "Every mark is met.")
    return 1 if missed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
