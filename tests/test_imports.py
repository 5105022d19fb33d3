"""Imports point one way, and never leave the standard library."""

import ast
import importlib.util
import sysconfig

from rig.project import ROOT

LAYERS = [
    {"__main__"},
    {"cli"},
    {"commands"},
    {"control"},
    {"engine", "views"},
    {"config", "plan", "agents", "runs"},
    {"system"},
]
RANK = {name: rank for rank, layer in enumerate([*LAYERS, {"errors", "__init__", "__version__"}]) for name in layer}


def imports():
    """The part of the package that imports, and the dotted name that it imports."""
    for path in (ROOT / "wiggum").rglob("*.py"):
        part = path.relative_to(ROOT / "wiggum").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                stem = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
                yield from ((part, stem + alias.name.split(".")) for alias in node.names)


def test_imports_point_down():
    ours = [(part, name[1]) for part, name in imports() if name[0] == "wiggum"]
    assert ours and [(part, other) for part, other in ours if other != part and RANK[other] <= RANK[part]] == []


def test_only_the_standard_library_is_imported():
    for name in {name[0] for _, name in imports()} - {"wiggum"}:
        origin = importlib.util.find_spec(name).origin
        assert "site-packages" not in origin
        assert origin in ("built-in", "frozen") or origin.startswith(sysconfig.get_path("stdlib"))


def test_the_engine_never_prints_and_never_names_an_agent():
    for path in (ROOT / "wiggum/engine").rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        assert not any(isinstance(node, ast.Name) and node.id == "print" for node in nodes), path
        assert not {"claude", "codex", "opencode", "pi"} & {it.value for it in nodes if isinstance(it, ast.Constant)}, (
            path
        )
