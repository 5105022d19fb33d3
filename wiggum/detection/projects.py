"""Finding the projects that a repository holds."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from wiggum.detection.model import Project, Stack
from wiggum.detection.stacks import STACKS
from wiggum.system import child
from wiggum.system.files import is_folder

_MAX_DEPTH = 2
_MAX_FOLDERS = 1000  # at each depth
_GIT_TIMEOUT_SECONDS = 30
_PASSED_OVER = re.compile(
    r"""
    [._].* | (?:.*[-_.])? (?: examples? | samples? | demos? | docs? | fixtures? | templates? | bench(?:es|marks?)? )
    | documentation | doc-?site | website | site | www | book | playgrounds? | sandbox | tutorials? | starters?
    | testdata | e2e | spec | integration | fuzz(?:ing)? | scripts? | tools? | hack | ci | contrib | xtask
    | vendor(?:ed)? | (?:third|3rd)[-_]?party | extern(?:als?)? | deps | node_modules | bower_components | pods
    | carthage | venv | env | build | dist | out | target | tmp
    """,
    re.IGNORECASE | re.VERBOSE,
)
_TEST_FOLDERS = ("test", "tests")


def _stacks_in(folder: str) -> tuple[Stack, ...]:
    by_language: dict[str, Stack] = {}
    for stack in STACKS.values():
        if stack.language not in by_language and stack.marker.find(folder):
            by_language[stack.language] = stack
    return tuple(by_language.values())


def _may_hold_a_project(path: str) -> bool:
    if _PASSED_OVER.fullmatch(os.path.basename(path)) or not path.isprintable():
        return False
    if not is_folder(path):
        return False
    is_another_repository = os.path.exists(".git") and os.path.exists(os.path.join(path, ".git"))
    return not is_another_repository


def _subfolders(folder: str) -> list[str]:
    try:
        names = sorted(os.listdir(folder or "."))
    except OSError:
        return []
    paths = [os.path.join(folder, name) for name in names]
    return [path for path in paths if _may_hold_a_project(path)]


def _folders_below() -> Iterator[str]:
    level = [""]
    for _ in range(_MAX_DEPTH):
        below = [path for folder in level for path in _subfolders(folder)]
        level = below[:_MAX_FOLDERS]
        yield from level


def _is_ignored(folder: str) -> bool:
    argv = ["git", "check-ignore", "--quiet", "--", f"./{folder}"]
    return child.capture(argv, timeout=_GIT_TIMEOUT_SECONDS).code == 0


def _project_in(folder: str) -> Project:
    stacks = _stacks_in(folder)
    top = folder.split(os.sep)[0]
    if top.lower() in _TEST_FOLDERS:  # A manifest there is a fixture, except in .NET, where tests are projects.
        stacks = tuple(stack for stack in stacks if stack is STACKS["dotnet"])
    return Project(folder, stacks)


def find(preset: str | None) -> list[Project]:
    """The working directory comes first, even if nothing marks it, and a project comes before those inside it."""
    if preset:
        return [Project("", (STACKS[preset],))]
    projects = [Project("", _stacks_in(""))]
    for folder in sorted(_folders_below()):
        project = _project_in(folder)
        if project.stacks and not _is_ignored(folder):
            projects.append(project)
    return projects
