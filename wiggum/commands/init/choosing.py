"""Choosing among the candidates, so that each duty is done once and by the best step."""

from __future__ import annotations

import re
from typing import NamedTuple

from wiggum.commands.init import candidates
from wiggum.commands.init.evidence import folders_above
from wiggum.commands.init.model import Duty, Project, Purpose, Stack, Step
from wiggum.errors import UserError
from wiggum.system.programs import missing_program


class Choice(NamedTuple):
    steps: list[Step]  # in the order of the file
    notes: list[str]  # what was left out, and why


def _is_tested_from_above(stack: Stack, folder: str, chosen: list[Step]) -> bool:
    tests = Duty(stack.language, Purpose.TEST)
    for step in chosen:
        if tests in step.duties and step.folder in folders_above(folder) and stack.workspace.find(step.folder):
            return True
    return False


def _reaches_into(step: Step, folder: str) -> bool:
    if step.folder not in folders_above(folder):
        return False
    if Duty("", Purpose.HOOKS) in step.duties:
        return True
    relative = folder.removeprefix(f"{step.folder}/")
    return bool(re.search(rf"(?<![\w-]){re.escape(relative)}(?![\w-])", step.recipe))


def _duties_done_from_above(project: Project, chosen: list[Step]) -> set[Duty]:
    duties: set[Duty] = set()
    for step in chosen:
        if _reaches_into(step, project.folder):
            duties |= step.duties
            if Duty("", step.purpose) in step.duties:  # Such as `make -C backend test`, which names no tool.
                duties |= {Duty(stack.language, step.purpose) for stack in project.stacks}
        elif step.folder in folders_above(project.folder) and step.command.endswith(" ."):
            duties |= step.duties  # A tool that is given "." goes through every folder below.
    return duties


def _best(steps: list[Step], done: set[Duty]) -> list[Step]:
    """A step whose program is not installed is taken only where no other does any of its work."""
    usable = [step for step in steps if not step.obstacle]
    installed = [step for step in usable if not missing_program(step.command, step.folder)]
    best = []
    for step in installed:
        if not step.duties <= done:
            best.append(step)
            done = done | step.duties
    done_by_installed = done
    for step in usable:
        if step.duties.isdisjoint(done_by_installed) and not step.duties <= done:
            best.append(step)
            done = done | step.duties
    return best


def _without_included(steps: list[Step]) -> list[Step]:
    """Leave out a target that another one calls. An autofix stays, unless its caller is one too."""
    kept = list(steps)
    for step in steps:
        callers = [other for other in kept if step.command in other.includes]
        if any(caller.autofix or not step.autofix for caller in callers):
            kept.remove(step)
    return kept


def choose(projects: list[Project]) -> Choice:
    stack_count = sum(len(project.stacks) for project in projects)
    chosen: list[Step] = []
    notes = []
    for found in projects:
        stacks = tuple(stack for stack in found.stacks if not _is_tested_from_above(stack, found.folder, chosen))
        if found.folder and not stacks:
            continue
        project = Project(found.folder, stacks)
        try:
            steps = candidates.of(project, may_guess=stack_count == 1 and not project.folder)
        except UserError as error:
            if not project.folder:
                raise
            notes.append(f"Left out {project.folder}: {error}")
            continue
        notes += [f"Left out '{step.line}': {step.obstacle}." for step in steps if step.obstacle]
        best = _best(steps, _duties_done_from_above(project, chosen))
        chosen += sorted(_without_included(best), key=lambda step: step.purpose.value)

    autofixes = [step for step in chosen if step.autofix]
    checks = [step for step in chosen if not step.autofix]
    return Choice(autofixes + checks, list(dict.fromkeys(notes)))
