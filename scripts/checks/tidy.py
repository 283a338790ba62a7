"""Runs clang-tidy: tidy.py BUILD_FOLDER [FOLDER...], from the top of the tree.

Most of clang-tidy's time goes into library headers, so a target's files are checked together as one unit. A unit
that passes is remembered by the content of all that it includes, wherever the checkout lies.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIDY = "clang-tidy-19"
COMPILER = "clang++-19"
ROOT = Path.cwd()
SDK = ROOT / "modules/sdk/include"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "reeve/tidy"
ANALYZER_BUDGET = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=4000"]


@dataclass
class Unit:
    name: str
    flags: tuple[str, ...]
    files: list[Path]


def find_units(build: Path, folders: list[Path]) -> list[Unit]:
    groups: dict[tuple[str, tuple[str, ...]], list[Path]] = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        if file.suffix == ".cpp" and not file.is_relative_to(build):
            words = shlex.split(entry["command"])
            output = words.index("-o")
            target = next(part for part in Path(words[output + 1]).parts if part.endswith(".dir"))
            groups[target.removesuffix(".dir"), tuple(words[1:output])].append(file)
    groups["reeve_sdk", ("-std=c++20", f"-I{SDK}")] = [SDK / "reeve/reeve.hpp"]

    units = []
    seen: set[Path] = set()  # a file that several targets build is checked once
    for (target, flags), files in sorted(groups.items()):
        chosen = [file for file in sorted(files) if file not in seen and any(map(file.is_relative_to, folders))]
        seen.update(chosen)
        if chosen:
            units.append(Unit(target, flags, chosen))
    return sorted(units, key=lambda unit: -sum(file.stat().st_size for file in unit.files))


def fingerprint(unit: Unit, source: Path, command: list[str], setup: bytes) -> str:
    listing = subprocess.run([COMPILER, *unit.flags, "-M", "-MT", "unit", source], capture_output=True, text=True)
    words = shlex.split(listing.stdout.replace("\\\n", " "))[2:]
    digest = hashlib.sha256(setup)
    for text in [*command, *words]:
        digest.update(text.replace(str(ROOT), "").encode() + b"\0")
    for included in words:
        digest.update(hashlib.sha256(Path(included).read_bytes()).digest())
    return digest.hexdigest() if listing.returncode == 0 else "unreadable"


def check(unit: Unit, source: Path, header_filter: str, setup: bytes) -> bool:
    source.write_text("".join(f'#include "{file}"\n' for file in unit.files))
    is_test = unit.files[0].is_relative_to(ROOT / "tests")
    command = [TIDY, "--quiet", "--config-file=.clang-tidy", str(source)]
    command += ["--checks=-clang-analyzer-*", "--"] if is_test else ["--", *ANALYZER_BUDGET]
    command += unit.flags

    key = fingerprint(unit, source, command, setup)
    if (CACHE / key).exists():
        return True
    command.insert(1, f"--header-filter={header_filter}")
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        print(result.stdout, flush=True)
        return False
    (CACHE / key).touch()
    return True


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    names = [os.path.relpath(name) for name in sys.argv[2:]] or ["."]
    folders = [ROOT / name for name in names]
    header_filter = ".*" if "." in names else "|".join(re.escape(f"/{name}") for name in names)
    version = subprocess.run([TIDY, "--version"], capture_output=True, text=True, check=True).stdout.splitlines()[0]
    setup = (version + header_filter).encode() + (ROOT / ".clang-tidy").read_bytes()
    CACHE.mkdir(parents=True, exist_ok=True)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        # The analyzer follows an included .cpp file only from a file whose name holds "UnifiedSource".
        results = [
            pool.submit(
                check, unit, build / f"UnifiedSource-{unit.name}-{unit.files[0].stem}.cpp", header_filter, setup
            )
            for unit in find_units(build, folders)
        ]
    return 0 if all(result.result() for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
