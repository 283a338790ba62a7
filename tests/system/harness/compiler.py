"""Builds modules as a user might: with the plain compiler, so that nothing is hidden and symbols are GNU unique."""

import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

from .domain import ROOT

SOURCES = ROOT / "tests/system/modules/libraries"
_objects = tempfile.TemporaryDirectory(prefix="reeve-objects-")


def link(output, *words, compiler="g++"):
    output.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run([compiler, "-std=c++20", "-shared", "-fPIC", "-o", output, *words], check=True, cwd=output.parent)
    return output


@functools.cache
def servlet_object():
    """Answers with what use_library() returns, and the context parameter `version`."""
    output = Path(_objects.name) / "servlet.o"
    return link(output, "-c", "-I", ROOT / "modules/sdk/include", SOURCES / "servlet.cpp")


def link_module(output, *words, compiler="g++"):
    return link(output, servlet_object(), *words, compiler=compiler)


def application_with(domain, name, *libraries, **keywords):
    folder = domain.application(name, libraries=(), **keywords)
    for each in libraries:
        shutil.copy(each, folder / "WEB-INF/lib")
    return folder
