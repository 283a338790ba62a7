"""Runs mixed load against a real daemon while deploying, stopping, reloading and killing at random, and checks that
nothing is lost, no maximum is passed and nothing leaks. Exits 1 at the first fault. docs/soak.md has the rules."""

import argparse
import math
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from http.client import HTTPException
from pathlib import Path

import flatness
from books import Books, Fault
from figures import BenchError
from subject import Subject
from traffic import Traffic
from upsets import APPLICATIONS, Operator

ROOT = Path(__file__).resolve().parents[2]
SANITIZERS = {"thread": b"__tsan_init", "address": b"__asan_init"}  # with a symbol that gives each away


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, metavar="N", help="30 by default")
    parser.add_argument("--sanitize", choices=SANITIZERS)
    parser.add_argument("--built", type=Path, metavar="DIR", help="soak this build as it is; build nothing")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), metavar="N", help="repeats the choices")
    arguments = parser.parse_args()
    if not 0 < arguments.minutes < math.inf:
        parser.error("--minutes must be more than 0")
    if arguments.built:
        for part in ("bin/reeve", "tests/libraries/soak"):
            if not (arguments.built / part).exists():
                parser.error(f"--built: there is no {arguments.built / part}; build the targets reeve and soak")
        if arguments.sanitize not in (None, sanitizer_of(arguments.built)):
            parser.error(f"--built: {arguments.built} was not built with the {arguments.sanitize} sanitizer")
    return arguments


def sanitizer_of(build: Path) -> str | None:
    program = (build / "bin/reeve").read_bytes()
    return next((name for name, symbol in SANITIZERS.items() if symbol in program), None)


def build_with(sanitizer: str | None) -> Path:
    """In the folder and with the options of scripts/test, so that neither rebuilds what the other has built."""
    build = ROOT / "build" / (sanitizer or "")
    options = ["-G", "Ninja", "--log-level=WARNING", "-DREEVE_BUILD_TESTS=ON"]
    if sanitizer:
        options += ["-DCMAKE_C_COMPILER=clang-19", "-DCMAKE_CXX_COMPILER=clang++-19", "-DCMAKE_BUILD_TYPE=None"]
        options += ["-DREEVE_SANITIZE=" + sanitizer.replace("address", "address,undefined")]
    for command in (
        [str(ROOT / "scripts/setup"), "build", "test", *(["sanitize"] if sanitizer else [])],
        ["cmake", "-S", str(ROOT), "-B", str(build), *options],
        ["cmake", "--build", str(build), "--parallel", str(len(os.sched_getaffinity(0))), "--target", "reeve", "soak"],
    ):
        if subprocess.run(command).returncode != 0:
            sys.exit("scripts/soak: the build failed")
    return build


def come_to_rest(subject: Subject, operator: Operator, books: Books) -> dict[str, int]:
    """Settles the books once nothing runs but timers. Returns the processes that must stay flat."""
    operator.restore()
    operator.catch_up(time.monotonic(), "work", "timer", "message")

    def is_at_rest() -> bool:
        status = subject.api("/status")
        (queue,) = status["queues"]
        rows = status["applications"]
        return (
            queue["depth"] + queue["in_flight"] + queue["delayed"] == 0
            and all(version["state"] != "draining" for row in rows for version in row["versions"])
            and subject.children() == {row["pid"] for row in rows} - {None}
        )

    subject.until("the queue to empty, and old versions and their processes to end", is_at_rest)
    subject.read_journal()
    subject.check_reports()
    books.settle()
    return {"server": subject.pid, "isolated": subject.applications()["steady-apart"]["pid"]}


def soak(subject: Subject, operator: Operator, books: Books, seconds: float, seed: int, sanitized: bool) -> None:
    """Rounds of load, each ending in a quiet point. The server is killed only in the first quarter of them."""
    rounds = min(16, max(3, round(seconds / 15)))
    rounds_with_kills = math.ceil(rounds / 4)
    pause = min(1.0, seconds / rounds / 30)
    operator.begin()
    traffic = Traffic(subject.port, books, list(APPLICATIONS), seed)
    points: dict[tuple[str, int], list[flatness.Usage]] = {}
    started = time.monotonic()
    for number in range(1, rounds + 1):
        with traffic.flowing():
            while True:
                operator.play_deck(pause, kills_server=number <= rounds_with_kills)
                if time.monotonic() > started + seconds * number / rounds:
                    break
        line = f"{time.monotonic() - started:5.0f} s"
        for name, pid in come_to_rest(subject, operator, books).items():
            tasks = subject.api("/record", **{"from": 2**62})["next"] if pid == subject.pid else 0
            usage = flatness.usage_of(pid, tasks)
            if number > rounds_with_kills:
                points.setdefault((name, pid), []).append(usage)
            line += f"  {name}: " + ", ".join(f"{value:g} {measure}" for measure, value in usage.items())
        print(line, flush=True)

    if len(points) != 2:
        raise Fault(f"a process that nobody killed was replaced: {list(points)}")
    tolerances = flatness.SANITIZED if sanitized else flatness.PLAIN
    grown = [f"{name}: {each}" for (name, _), series in points.items() for each in flatness.growth(series, tolerances)]
    if grown:
        raise Fault("\n".join(grown))
    subject.end()


def main() -> int:
    arguments = parse_arguments()
    build = arguments.built.resolve() if arguments.built else build_with(arguments.sanitize)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the detached daemon is still ended

    folder = Path(tempfile.mkdtemp(prefix="soak-", dir=build))
    sanitizer = sanitizer_of(build)
    print(f"Soaking for {arguments.minutes:g} minutes in {folder}, with seed {arguments.seed}.", flush=True)
    books = Books()
    subject = Subject(build, folder, books)
    with (folder / "deeds").open("w", buffering=1) as diary:
        operator = Operator(subject, books, arguments.seed, diary)
        try:
            soak(subject, operator, books, arguments.minutes * 60, arguments.seed, sanitizer is not None)
        except (Fault, BenchError, OSError, HTTPException, subprocess.TimeoutExpired) as error:
            print(f"FAILED: {error if isinstance(error, Fault) else repr(error)}", flush=True)
            for report in folder.glob("sanitizer.*"):
                print(report.read_text(errors="replace"))
            subject.keep_evidence()
            print(f"The domain, the journal and the list of deeds are kept in {folder}.")
            return 1
        finally:
            subject.abort()
    shutil.rmtree(folder)
    for title, counts in {"Done": operator.deeds, "Counted": books.totals}.items():
        print(f"{title}: " + ", ".join(f"{count} {name}" for name, count in sorted(counts.items())))
    print("The books agree, and nothing has grown.")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
