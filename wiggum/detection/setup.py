"""The `setup` commands that give a fresh checkout its dependencies."""

from __future__ import annotations

import os
from collections.abc import Iterator

from wiggum.detection.evidence import folders_above
from wiggum.detection.model import Project, Stack, Step, in_folder
from wiggum.detection.stacks import STACKS
from wiggum.detection.words import those_that_apply
from wiggum.engine.checkout import kinds

_LENDERS_OF_TOOLS = (STACKS["python"], STACKS["node"])  # A project in any language may have their folders.


def _dependency_folders(stack: Stack, folder: str) -> Iterator[str]:
    for option in stack.dependencies:
        path = os.path.join(folder, option.text)
        if not os.path.isdir(path) or not option.evidence.find(folder):
            continue
        is_virtualenv = os.path.exists(os.path.join(path, "pyvenv.cfg"))
        if is_virtualenv or not os.path.islink(path):  # The copy of a link would lead back to the project.
            yield path


def _is_member(stack: Stack, folder: str) -> bool:
    return any(stack.workspace.find(above) for above in folders_above(folder))


def _has_steps(folder: str, steps: list[Step]) -> bool:
    for step in steps:
        runs_inside = folder in (step.folder, *folders_above(step.folder))
        if runs_inside or folder in step.recipe:
            return True
    return False


def _installs(project: Project) -> Iterator[str]:
    for stack in project.stacks:
        if any(_dependency_folders(stack, project.folder)) or _is_member(stack, project.folder):
            continue
        commands = those_that_apply(stack.install, project.folder)
        if commands:
            yield in_folder(project.folder, commands[0])


def commands(projects: list[Project], steps: list[Step]) -> list[str]:
    """A folder that is there is copied or linked, since that works offline. Otherwise, it is installed."""
    found = []
    for project in projects:
        paths: list[str] = []
        for stack in (*_LENDERS_OF_TOOLS, *project.stacks):
            paths += _dependency_folders(stack, project.folder)
        if paths:
            found.append(kinds.setup_command(".", dict.fromkeys(paths)))
        if _has_steps(project.folder, steps):
            found += _installs(project)
    return found
