"""What the command line chooses for a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

REEVE = "Reeve"
BARE = "bare C"
PGBENCH = "pgbench"
JAVA_SERVERS = ("Jetty", "Tomcat")
SERVERS = ("nginx", *JAVA_SERVERS)
JAVA_EXECUTORS = ("JDK", "JBoss")
PEERS = (*SERVERS, *JAVA_EXECUTORS)

JVM_WARM_UP_SECONDS = 30


@dataclass(frozen=True)
class Options:
    build: Path
    peers: Sequence[str]
    rounds: int | None  # None leaves it to the row
    warm_up_seconds: int
    baseline: Path | None
