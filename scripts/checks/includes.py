"""Checks that includes point one way: includes.py FILE..., with paths from the top of the tree."""

import re
import sys
from pathlib import Path

# Each layer of the server may include those on later lines.
SERVER_LAYERS = [
    ["server/cli"],
    ["server/daemon"],
    ["server/admin"],
    ["server/domain", "server/rehearsal"],
    ["server/deployment"],
    ["server/containers"],
    ["server/resources/cluster"],
    [f"server/resources/{name}" for name in ("data", "messaging", "passivation", "timers", "tokens", "users")],
    ["server/threads", "server/http", "server/metrics"],
    ["server/scheduler", "server/io", "server/logging", "server/sqlite", "server/tracing"],
    ["server/accounts"],
    ["server/support"],
    ["modules/base"],
]
# These lie outside the server. The layers from server/resources up may include them.
LEAVES = ["descriptors", "modules/host", "modules/loader", "modules/sdk"]
LOWEST_WITH_LEAVES = next(rank for rank, peers in enumerate(SERVER_LAYERS) if "server/resources/data" in peers)

ALLOWED: dict[str, list[str]] = {
    "descriptors": [],
    "modules/sdk": [],
    "modules/loader": ["modules/base", "modules/sdk"],
    "modules/host": ["modules/base", "modules/loader", "modules/sdk"],
    "modules/host_program": ["modules/base", "modules/host", "modules/loader", "modules/sdk"],
    "plugins": ["modules/sdk"],
}
for rank, peers in enumerate(SERVER_LAYERS):
    below = [lower for line in SERVER_LAYERS[rank + 1 :] for lower in line]
    ALLOWED.update((peer, below if rank > LOWEST_WITH_LEAVES else below + LEAVES) for peer in peers)


def layer_of(path: str) -> str | None:
    if path.startswith("reeve/"):
        return "modules/sdk"
    return next((layer for layer in [*ALLOWED, "tests"] if path.startswith(layer + "/")), None)


def problem_with(layer: str, included: str) -> str | None:
    other = layer_of(included)
    if ".." in Path(included).parts:
        return "an include is written from the top of the tree"
    if other is None or other == layer:
        return None
    if other not in ALLOWED[layer]:
        return f"{layer} must not include {other}"
    if "/internal/" in included:
        return f"{included} is internal to {other}"
    return None


def problems_in(file: str) -> list[str]:
    layer = layer_of(file)
    if layer is None:
        return [f"{file}: error: its folder is not one of the layers in scripts/checks/includes.py"]
    if layer == "tests":
        return []
    return [
        f"{file}:{number}: error: {problem}"
        for number, line in enumerate(Path(file).read_text().splitlines(), start=1)
        if (match := re.match(r'\s*#\s*include\s*["<]([^">]+)', line)) and (problem := problem_with(layer, match[1]))
    ]


if __name__ == "__main__":
    sys.exit("\n".join(problem for file in sys.argv[1:] for problem in problems_in(file)) or 0)
