"""The `setup` lines that give a fresh checkout the dependencies of each project."""

from __future__ import annotations

import os
from collections.abc import Iterator

from wiggum.commands.init.evidence import folders_above
from wiggum.commands.init.model import Project, Stack, Step, in_folder
from wiggum.commands.init.stacks import STACKS
from wiggum.commands.init.words import first_that_applies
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


def _install_lines(project: Project) -> Iterator[str]:
    for stack in project.stacks:
        if any(_dependency_folders(stack, project.folder)) or _is_member(stack, project.folder):
            continue
        command = first_that_applies(stack.install, project.folder)
        if command:
            yield f"setup = {in_folder(project.folder, command)}"


def of(projects: list[Project], steps: list[Step]) -> list[str]:
    """A folder that is there is copied or linked, since that works offline. Otherwise, it is installed."""
    lines = []
    for project in projects:
        paths: list[str] = []
        for stack in (*_LENDERS_OF_TOOLS, *project.stacks):
            paths += _dependency_folders(stack, project.folder)
        if paths:
            lines.append(kinds.setup_line(".", dict.fromkeys(paths)))
        if _has_steps(project.folder, steps):
            lines += _install_lines(project)
    return lines
