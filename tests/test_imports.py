"""Imports run one way: device <- models <- stream <- app."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "device": ["device"],
    "models": [
        "models",
        "device.skeleton",
        "device.names",
        "device.files",
        "device.process",
        "device.relinking",
        "device.clock",
        "device.dating",
    ],
    "stream": ["stream", "models", "device"],
    "app": ["app", "stream", "models", "device"],
}
TRANSPORT = {"zmq", "msgpack", "socket"}


def faults(source, package):
    """What `source`, a module of `package`, imports that it must not."""
    folder = package.split(".")[1]
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names, relative = [alias.name for alias in node.names], False
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names, relative = [f"{module}.{alias.name}" for alias in node.names], node.level > 0
        else:
            continue
        for name in names:
            top = name.split(".")[0]
            if top == "posewords":
                allowed = relative and any(f"{name}.".startswith(f"posewords.{ours}.") for ours in MAY_IMPORT[folder])
            else:
                allowed = top not in MAY_IMPORT and not (top in TRANSPORT and folder in ("device", "models"))
            if not allowed:
                yield name


def python(code, cwd):
    return subprocess.run([sys.executable, "-c", code], cwd=cwd, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_folder_imports_only_what_lies_below_it(folder):
    files = sorted((ROOT / folder).rglob("*.py"))
    assert files
    for file in files:
        package = ".".join(["posewords", *file.relative_to(ROOT).parent.parts])
        assert not list(faults(file.read_text(encoding="utf-8"), package)), file


@pytest.mark.parametrize(
    "line",
    [
        "from ..stream import Client",
        "from .. import app",
        "from ..device import Frame",
        "from posewords.device.skeleton import Frame",
        "from device.skeleton import Frame",
        "def later():\n    import zmq.asyncio",
    ],
)
def test_a_forbidden_import_would_be_noticed(line):
    assert list(faults(line, "posewords.models"))


def test_no_folder_installs_under_its_bare_name(tmp_path):
    code = f"""
import importlib.util
for name in {list(MAY_IMPORT)}:
    print(bool(importlib.util.find_spec(name)), bool(importlib.util.find_spec("posewords." + name)))
"""
    assert python(code, tmp_path).splitlines() == ["False True"] * 4


@pytest.mark.parametrize(
    ("package", "names", "unwanted"),
    [
        ("device", "*", {"numba", "scipy", "sklearn", "pandas", "zmq", "msgpack"}),
        ("models", "Model, Recognizer", {"sklearn", "zmq", "msgpack"}),
    ],
)
def test_importing_a_package_loads_nothing_that_it_can_do_without(package, names, unwanted, tmp_path):
    loaded = python(f"import sys; from posewords.{package} import {names}; print(*sys.modules)", tmp_path).split()
    assert f"posewords.{package}" in loaded
    assert not unwanted.intersection(loaded)
