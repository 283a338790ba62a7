"""Follows docs/rest-service.md from top to bottom."""

import os
import re
import subprocess

from harness.domain import REEVE
from harness.manual import DOCS, needs_plain_build

# A block of code, and the file that the sentence before it names.
BLOCK = re.compile(r"(?:`(notes/\S+)`:\n\n)?^```\S+\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@needs_plain_build
def test_the_recipe_gives_a_working_service(domain):
    domain.config.unlink()
    domain.run("init", domain.root)
    domain.serve()
    page = (DOCS / "rest-service.md").read_text().replace("localhost:7001", f"127.0.0.1:{domain.port}")
    script = "".join(f"cat > {file} <<'END'\n{text}END\n" if file else text for file, text in BLOCK.findall(page))
    environment = {**domain.environment, "PATH": f"{REEVE.parent}:{os.environ['PATH']}", "no_proxy": "*"}
    result = subprocess.run(["bash", "-ec", script], cwd=domain.folder, env=environment, text=True, capture_output=True)

    assert result.returncode == 0, result.stdout + result.stderr
    assert "100% tests passed" in result.stdout and result.stdout.count('{"body":"buy milk"}') == 2
    domain.wait_for_log("applied migration 3 of notes")
    domain.run("check", "notes/build/notes", "--strict")
