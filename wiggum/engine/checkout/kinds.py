"""What an uncommitted or ignored path is, going by its name."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable

from wiggum import agents
from wiggum.runs.place import LOOPS
from wiggum.system.patterns import any_of

_DEPENDENCIES = any_of("node_modules bower_components .venv* venv* .direnv *.egg-info .eggs .bundle .yarn .pnp.* Pods")
_CACHES = any_of(
    """
    .wiggumrc .wiggum .ralph *.wiggum-tmp
    __pycache__ *.py[co] .*cache .tox .nox .hypothesis .coverage* coverage.xml htmlcov .nyc_output
    .gradle .next .turbo .dart_tool *.tsbuildinfo *.o *.class .DS_Store *.swp *~ *.pid
    """
)
_AGENTS_FOLDERS = " ".join(f".{name}" for name in agents.AGENTS)
_TOOL_SETTINGS = any_of(f".idea .vscode .husky {_AGENTS_FOLDERS}")


# A folder of such a name may well hold source, unless it lies at the top of a project.
_FETCHED = ("vendor", "deps", "_build")
_CACHED = ("target", "coverage")
_BUILT = ("dist", "build", "out", "obj", ".build")
_MANIFESTS = """
    .git .wiggumrc package.json pyproject.toml Makefile Cargo.toml pom.xml build.gradle build.gradle.kts go.mod
    composer.json mix.exs Gemfile
"""


def holds_dependencies(root: str, path: str) -> bool:
    return bool(_DEPENDENCIES.fullmatch(path)) or is_a_virtualenv(root, path) or _is_at_a_top(root, path, _FETCHED)


def is_a_virtualenv(root: str, path: str) -> bool:
    return os.path.exists(os.path.join(root, path, "pyvenv.cfg"))


def is_harmless(root: str, path: str) -> bool:
    """No check leans on wiggum's own files, on caches and logs, or on what editors and agents keep."""
    return _is_a_cache(root, path) or bool(_TOOL_SETTINGS.fullmatch(path)) or path.endswith(".log")


def _is_a_cache(root: str, path: str) -> bool:
    return bool(_CACHES.fullmatch(path)) or _is_at_a_top(root, path, _CACHED)


def is_a_tools_own(root: str, path: str) -> bool:
    """True for dependencies and caches."""
    return _is_a_cache(root, path) or holds_dependencies(root, path)


def is_built(root: str, path: str) -> bool:
    """True for build folders and caches."""
    return _is_a_cache(root, path) or _is_at_a_top(root, path, _BUILT)


def is_a_loops(path: str) -> bool:
    return LOOPS in path.split("/")


def _is_at_a_top(root: str, path: str, names: tuple[str, ...]) -> bool:
    folder = root
    for name in path.rstrip("/").split("/"):
        if name in names and any(os.path.exists(os.path.join(folder, marker)) for marker in _MANIFESTS.split()):
            return True
        folder = os.path.join(folder, name)
    return False


def setup_command(folder: str, paths: Iterable[str]) -> str:
    """The command that gives a fresh checkout these paths. A virtualenv does not survive being copied."""
    commands = []
    for path in paths:
        program = "ln -s" if is_a_virtualenv(folder, path) else "cp -a"
        name = path.rstrip("/")
        commands.append(f'{program} "$WIGGUM_PROJECT"/{shlex.quote(name)} {shlex.quote("./" + name)}')
    return " && ".join(commands)
