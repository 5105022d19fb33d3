"""The text of a new .wiggumrc: its steps, and the `setup` lines that give a fresh checkout its dependencies."""

from __future__ import annotations

import os
from collections.abc import Iterator

from wiggum.detection.evidence import folders_above
from wiggum.detection.model import Duty, Project, Purpose, Stack, Step, in_folder
from wiggum.detection.stacks import STACKS
from wiggum.detection.words import first_that_applies
from wiggum.engine.checkout import kinds

_EXAMPLE_STEPS = (
    "# No check was found. Name the commands that must pass after each task, such as these.",
    "# autofix = make format",
    "# verify = make test",
)
_SLOW_SUITE = (
    "# A slow suite can run once, on the plan's result, and not after each task.",
    "# verify_final = COMMAND",
)
_SETUP_HEADING = "# This gives a fresh checkout its dependencies. See: wiggum help copy"
_EXAMPLE_SETUP = '# setup = cp "$WIGGUM_PROJECT/.env" .'
_LENDERS_OF_TOOLS = (STACKS["python"], STACKS["node"])  # A project in any language may have their folders.


def _title(projects: list[Project], steps: list[Step]) -> str:
    """The title of the first stack whose tests are run, or else of the first stack."""
    stacks = [stack for project in projects for stack in project.stacks]
    duties = {duty for step in steps for duty in step.duties}
    for stack in stacks:
        if Duty(stack.language, Purpose.TEST) in duties:
            return stack.title
    return stacks[0].title if stacks else "Generic"


def compose(projects: list[Project], steps: list[Step], agent_name: str | None) -> str:
    lines = [f"# .wiggumrc - {_title(projects, steps)} project"]
    lines += [step.line for step in steps] or _EXAMPLE_STEPS
    lines += ["", *_SLOW_SUITE, "", _SETUP_HEADING]
    lines += _setup_lines(projects, steps) or [_EXAMPLE_SETUP]
    lines.append("")
    if agent_name:
        lines.append(f"agent = {agent_name}")
    lines.append("max_validation_retries = 5")
    lines.append("permission_mode = auto")
    return "\n".join(lines) + "\n"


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


def _setup_lines(projects: list[Project], steps: list[Step]) -> list[str]:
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
