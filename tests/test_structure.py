"""No circle of imports, and nothing reaches inside a Model."""

import ast
from functools import cache
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

from posewords.models import Model

ROOT = Path(__file__).parents[1]
SOURCES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts): file.read_text(encoding="utf-8")
    for folder in ("device", "models", "stream", "app") for file in sorted((ROOT / folder).rglob("*.py"))
}  # fmt: skip


@cache
def nodes(source):
    """Those that the checks look at."""
    return [
        node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom | ast.Attribute | ast.alias)
    ]


def imports(sources):
    """For each module, those that it imports anywhere: in functions and for type checking too."""
    graph = {}
    for module, source in sources.items():
        graph[module], package = set(), "posewords." + module.rpartition(".")[0]
        for node in nodes(source):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = (
                    resolve_name("." * node.level + (node.module or ""), package).removeprefix("posewords").strip(".")
                )
                for alias in node.names:
                    targets = f"{base}.{alias.name}", base, f"{base}.__init__"
                    graph[module] |= {next((each for each in targets if each in sources), module)} - {module}
    return graph


def circle(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]


def intrusions(module, source):
    """Only model.py knows where a Model keeps its state, and only `models` is handed that."""
    for node in nodes(source):
        name = node.attr if isinstance(node, ast.Attribute) else node.name if isinstance(node, ast.alias) else None
        owner = ast.unparse(node.value) if isinstance(node, ast.Attribute) and name in ("_state", "state") else ""
        if name == "_state" and owner != "self" and module != "models.model":
            yield name
        if not module.startswith("models.") and (name == "state_of" or (name == "state" and owner.endswith("runner"))):
            yield name


def test_no_modules_import_each_other():
    assert circle(imports(SOURCES)) is None


def test_no_folders_of_models_import_each_other():
    folders = {}
    for module, targets in imports(SOURCES).items():
        if module.startswith("models.") and module != "models.__init__":
            own = module.split(".")[1]
            folders.setdefault(own, set()).update({t.split(".")[1] for t in targets if t.startswith("models.")} - {own})
    assert circle(folders) is None
    assert not folders["catalog"]


def test_a_circle_would_be_noticed():
    sources = {"app.a": "def late():\n    from .b import x", "app.b": "if TYPE_CHECKING:\n    from . import a"}
    assert set(circle(imports(sources))) == set(sources)


def test_a_model_has_only_its_documented_face_and_nothing_reaches_inside():
    face = {"clusters", "classify", "clip", "save", "close", "granularity", "save_error"}
    assert {name for name in dir(Model()) if not name.startswith("__")} == face | {"_state"}
    assert not [(module, name) for module, source in SOURCES.items() for name in intrusions(module, source)]


@pytest.mark.parametrize("line", ["model._state.catalog", "from ..models.model import state_of", "self.runner.state"])
def test_reaching_inside_would_be_noticed(line):
    assert list(intrusions("stream.service", line))
