"""What the command line chooses for a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

REEVE = "Reeve"
JAVA_PEERS = ("Jetty", "Tomcat")
PEERS = ("nginx", *JAVA_PEERS)


@dataclass(frozen=True)
class Options:
    build: Path
    peers: Sequence[str]
    rounds: int | None  # None leaves it to the row
    warm_up_seconds: int | None
