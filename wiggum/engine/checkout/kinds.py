"""What an uncommitted or ignored path is, going by its name."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable

from wiggum.system.patterns import any_of

_DEPENDENCIES = any_of(
    "node_modules bower_components .venv* venv* .direnv *.egg-info .eggs vendor .bundle .yarn .pnp.* deps _build Pods"
)
_THROW_AWAY = any_of(
    """
    .wiggumrc .wiggum .ralph *.wiggum-tmp
    __pycache__ *.py[co] .*cache .tox .nox .hypothesis .coverage* coverage coverage.xml htmlcov .nyc_output *.log
    .gradle .next .turbo .dart_tool target *.tsbuildinfo *.o *.class .DS_Store *.swp *~ *.pid
    """
)
_TOOL_SETTINGS = any_of(".idea .vscode .claude .codex .opencode .pi .husky")
_BUILD_FOLDERS = ("dist", "build", "out", "obj", ".build")
_MANIFESTS = (".git", ".wiggumrc", "package.json", "pyproject.toml", "build.gradle", "build.gradle.kts", "Makefile")


def holds_dependencies(root: str, path: str) -> bool:
    return bool(_DEPENDENCIES.fullmatch(path)) or _is_a_virtualenv(root, path)


def _is_a_virtualenv(root: str, path: str) -> bool:
    return os.path.exists(os.path.join(root, path, "pyvenv.cfg"))


def is_harmless(path: str) -> bool:
    """No check leans on wiggum's own files, on caches, or on what editors and agents keep."""
    return bool(_THROW_AWAY.fullmatch(path) or _TOOL_SETTINGS.fullmatch(path))


def needs_no_copy(root: str, path: str) -> bool:
    """A tool can make it again."""
    return bool(_THROW_AWAY.fullmatch(path)) or holds_dependencies(root, path) or _is_built(root, path)


def _is_built(root: str, path: str) -> bool:
    """A folder such as src/build may well hold source, so it must lie at the top of a project."""
    folder = root
    for name in path.rstrip("/").split("/"):
        if name in _BUILD_FOLDERS and any(os.path.exists(os.path.join(folder, marker)) for marker in _MANIFESTS):
            return True
        folder = os.path.join(folder, name)
    return False


def setup_line(folder: str, paths: Iterable[str]) -> str:
    """The line of .wiggumrc that gives a worktree these paths. A virtualenv does not survive being copied."""
    commands = []
    for path in paths:
        program = "ln -s" if _is_a_virtualenv(folder, path) else "cp -a"
        name = path.rstrip("/")
        commands.append(f'{program} "$WIGGUM_PROJECT"/{shlex.quote(name)} {shlex.quote("./" + name)}')
    return "setup = " + " && ".join(commands)
