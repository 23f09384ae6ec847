"""Dependencies point one way, in Python and in C++."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

from support import run_python

ROOT = Path(__file__).parents[2]

# Each may use its own, and those before it.
PACKAGES = [
    "_core",
    "_support",
    "optimizers",
    "schedules",
    "stopping",
    "losses",
    "_files",
    "_models",
    "_training",
    "diagnostics",
    "datasets",
    "_tables",
    "_workflow",
    "reference",
    "bounds",
    "_design",
    "_studies",
    "_old_modules",
    "__init__",
    "estimators",
    "_app",
    "cli",
    "__main__",
]
FOLDERS = ["base", "data", "model", "train", "io", "cpu", "cuda", "devices", "capi"]


def imports():
    """Of each module of the package, wherever in the module they stand."""
    paths = {
        ".".join(path.relative_to(ROOT / "python").with_suffix("").parts): path
        for path in (ROOT / "python/rsgcore").rglob("*.py*")
        if path.suffix in (".py", ".pyi")
    }
    known = {name.removesuffix(".__init__") for name in paths}
    graph = {}
    for name, path in paths.items():
        used = graph[name.removesuffix(".__init__")] = set()
        for node in ast.walk(ast.parse(path.read_text("utf-8") if path.suffix == ".py" else "")):
            if isinstance(node, ast.ImportFrom):
                parts = name.split(".")[: -node.level] if node.level else []
                source = ".".join([*parts, *filter(None, [node.module])])
                members = (f"{source}.{alias.name}" for alias in node.names)
                used |= {member if member in known else source for member in members} & known
            elif isinstance(node, ast.Import):
                used |= {alias.name for alias in node.names} & known
    return graph


def test_no_modules_import_each_other_in_a_circle():
    graph = imports()
    assert "rsgcore._models._model" in graph["rsgcore._models._network"]
    graphlib.TopologicalSorter(graph).prepare()


def test_a_package_imports_only_those_before_it():
    graph = imports()
    package = {name: f"{name}.__init__".split(".")[1] for name in graph}
    pairs = {(package[user], package[used]) for user in graph for used in graph[user]}
    assert [pair for pair in pairs if PACKAGES.index(pair[0]) < PACKAGES.index(pair[1])] == []
    assert {user for user, used in pairs if used == "estimators"} == {"estimators"}


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_cpp_folder_includes_only_those_before_it(folder):
    files = (ROOT / ("cuda" if folder == "cuda" else f"cpp/{folder}")).rglob("*.[ch][pu]*")
    text = "".join(path.read_text("utf-8") for path in files)
    included = set(re.findall(r'#include "(\w+)/', text)) & set(FOLDERS)
    assert folder in included
    assert included <= set(FOLDERS[: FOLDERS.index(folder) + 1])


def test_importing_the_package_loads_nothing_heavier_than_numpy():
    loaded = run_python("import sys; print(*{name.split('.')[0] for name in sys.modules})").split()
    heavy = {"pandas", "pyarrow", "scipy", "sklearn", "matplotlib", "torch", "onnx", "shiny"}
    assert "numpy" in loaded
    assert not heavy & set(loaded)
