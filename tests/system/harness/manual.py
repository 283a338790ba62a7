"""The examples in docs/."""

import re

import pytest

from .domain import BUILD, ROOT

DOCS = ROOT / "docs"

needs_plain_build = pytest.mark.skipif(
    BUILD.name in ("thread", "address"), reason="what a user compiles is not built for this sanitizer"
)


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (DOCS / page).read_text(), re.MULTILINE | re.DOTALL)
