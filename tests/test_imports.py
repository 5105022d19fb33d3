"""The shape of the package, as architecture.md describes it."""

import ast
import functools
import importlib.util
import sysconfig

from rig.project import ROOT
from wiggum import agents

PACKAGE = ROOT / "wiggum"
ENGINE = PACKAGE / "engine"

# A part may import only from the rows below its own.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"commands"},
    {"control"},
    {"detection"},
    {"engine"},
    {"views"},
    {"reporting"},
    {"config"},
    {"plan", "agents", "runs", "forge"},
    {"system"},
    {"errors", "__init__", "__version__"},
]
ENGINE_LAYERS = [
    {"drive", "audit", "rehearsal"},
    {"goals"},
    {"opening", "leaving"},
    {"pausing", "left_in_the_folder", "old_worktrees"},
    {"assignment"},
    {"gate"},
    {"judging", "ticks"},
    {"workspace", "result"},
    {"delivery"},
    {"proof", "calls"},
    {"checkout"},
    {"run"},
    {"budget", "steps", "notes", "rejection", "briefing", "commit_message"},
    {"recorder", "children", "prompts", "ending"},
]


@functools.cache
def nodes_in(path):
    return list(ast.walk(ast.parse(path.read_text())))


def imported_names(path):
    """Each is a list of its dotted parts."""
    for node in nodes_in(path):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield alias.name.split(".")
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield [*node.module.split("."), alias.name]


def imports_among_parts(folder):
    """Pairs of a module or package in the folder, and another one there that it imports."""
    prefix = list(folder.relative_to(ROOT).parts)
    pairs = set()
    for path in folder.rglob("*.py"):
        part = path.relative_to(folder).parts[0].removesuffix(".py")
        for name in imported_names(path):
            if name[: len(prefix)] == prefix and name[len(prefix)] != part:
                pairs.add((part, name[len(prefix)]))
    return pairs


def assert_imports_point_down(folder, layers):
    row = {name: number for number, layer in enumerate(layers) for name in layer}
    pairs = imports_among_parts(folder)
    assert pairs
    assert [(part, imported) for part, imported in pairs if row[imported] <= row[part]] == []


def test_imports_point_down():
    assert_imports_point_down(PACKAGE, LAYERS)


def test_imports_point_down_inside_the_engine():
    assert_imports_point_down(ENGINE, ENGINE_LAYERS)


def test_no_verb_imports_another():
    assert imports_among_parts(PACKAGE / "commands") == set()


def test_only_the_standard_library_is_imported():
    modules = {name[0] for path in PACKAGE.rglob("*.py") for name in imported_names(path)}
    for module in modules - {"wiggum"}:
        origin = importlib.util.find_spec(module).origin
        assert "site-packages" not in origin
        assert origin in ("built-in", "frozen") or origin.startswith(sysconfig.get_path("stdlib"))


def test_the_engine_never_prints_and_never_names_an_agent():
    for path in ENGINE.rglob("*.py"):
        nodes = nodes_in(path)
        names = {node.id for node in nodes if isinstance(node, ast.Name)}
        constants = {node.value for node in nodes if isinstance(node, ast.Constant)}
        assert "print" not in names, path
        assert constants.isdisjoint(agents.AGENTS), path


def test_the_engine_takes_from_the_views_only_the_layout_of_the_summary():
    users = {path.name for path in ENGINE.rglob("*.py") for name in imported_names(path) if name[1:2] == ["views"]}
    assert users == {"summary.py"}


def files_that_call(function):
    found = set()
    for path in PACKAGE.rglob("*.py"):
        for node in nodes_in(path):
            if isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] == function:
                found.add(str(path.relative_to(PACKAGE)))
    return found


def test_there_is_one_gate_for_code():
    assert files_that_call("commit") == {"engine/gate.py", "engine/workspace.py"}  # The latter commits no code.
