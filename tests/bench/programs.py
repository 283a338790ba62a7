"""Runs the programs that measure by themselves, and compiles those in Java."""

import subprocess
from pathlib import Path

from figures import BenchError

LAUNCHERS = Path(__file__).with_name("launchers")

JETTY = [
    "servlet-api",
    *(f"jetty9-{part}" for part in ("server", "servlet", "security", "http", "io", "util", "util-ajax")),
]
JARS = {
    "JettyPeer": [*JETTY, *(f"jetty9-http2-{part}" for part in ("server", "common", "hpack"))],
    "JettyDatabasePeer": [*JETTY, "HikariCP", "postgresql", "slf4j-api", "slf4j-nop"],
    "TomcatPeer": ["tomcat10-embed-core", "tomcat10-annotations-api"],
    "ExecutorPeer": ["jboss-threads", "jboss-logging", "wildfly-common"],
}


def output_of(*command: str | Path) -> str:
    run = subprocess.run(command, capture_output=True, text=True, timeout=600)
    if run.returncode != 0:
        raise BenchError(f"{Path(command[0]).name} exited {run.returncode}: {run.stderr.strip()}")
    return run.stdout


def java_command(launcher: str, folder: Path) -> list[str | Path]:
    """Compiles a launcher into the folder, and returns the command that runs it."""
    class_path = ":".join([*(f"/usr/share/java/{jar}.jar" for jar in JARS[launcher]), str(folder)])
    options = ["-Xlint:all", "-Werror", "-proc:none", "-cp", class_path]
    output_of("javac", *options, "-d", folder, "-sourcepath", LAUNCHERS, LAUNCHERS / f"{launcher}.java")
    return ["java", "-cp", class_path, launcher]
