"""Choosing a project's steps from the tables, so that each duty is done once and by the best step."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from typing import NamedTuple

from wiggum.detection import evidence, runners
from wiggum.detection.evidence import folders_above
from wiggum.detection.model import Duty, Project, Purpose, Runner, Stack, Step, Target
from wiggum.detection.recipes import Recipes
from wiggum.detection.stacks import STACKS
from wiggum.detection.words import spell_out
from wiggum.errors import UserError
from wiggum.system.programs import missing_program

_HOOKS = Duty("", Purpose.HOOKS)
_FORMATTING = (Purpose.FORMAT, Purpose.IMPORTS, Purpose.HOOKS)


def _duties_shown_by(text: str) -> set[Duty]:
    duties = set()
    for stack in STACKS.values():
        for purpose, pattern in stack.signs.items():
            if re.search(pattern, text, re.MULTILINE):
                duties.add(Duty(stack.language, purpose))
    return duties


def _obstacle_in(text: str) -> str:
    for obstacle, pattern in runners.OBSTACLES.items():
        if re.search(pattern, text):
            return obstacle
    return ""


def _hook_duties(folder: str) -> set[Duty]:
    text = evidence.read(os.path.join(folder, runners.HOOKS_FILE))
    hooks = "\n".join(re.findall(r"\b(?:id|entry):.*", text))
    duties = _duties_shown_by(hooks)
    duties |= {Duty(duty.language, Purpose.REFORMAT) for duty in duties if duty.purpose is Purpose.FORMAT}
    # A hook that runs tests is mostly kept for a push, and `pre-commit run` passes it over.
    return {_HOOKS} | {duty for duty in duties if duty.purpose is not Purpose.TEST}


def _hook_steps(folder: str) -> Iterator[Step]:
    text = evidence.read(os.path.join(folder, runners.HOOKS_FILE))
    if not text:
        return
    command = spell_out(runners.HOOKS_COMMAND, folder)
    obstacle = ""
    missing = missing_program(command, folder)
    if re.search(r"language: docker|id: \S+-docker\b", text):
        obstacle = "it needs Docker"
    elif missing:
        obstacle = f"{missing} is not on PATH"
    yield Step(folder, command, Purpose.HOOKS, frozenset(_hook_duties(folder)), autofix=True, obstacle=obstacle)


def _presumed_language(project: Project, runner: Runner) -> str:
    """The language that a target serves when its recipe does not tell."""
    if runner.language:
        return runner.language
    if len(project.stacks) == 1 and project.stacks[0].yields_to_any_test:
        return project.stacks[0].language
    return ""


def _target_duties(project: Project, runner: Runner, purpose: Purpose, text: str) -> set[Duty]:
    duties = _duties_shown_by(text)
    if re.search(runners.RUNS_HOOKS, text):
        duties |= _hook_duties(project.folder)
        if purpose is not Purpose.TEST:
            return duties
    if purpose is Purpose.FORMAT:  # It may call a linter, but only to tidy up.
        duties = {duty for duty in duties if duty.purpose in _FORMATTING}
    elif purpose not in (Purpose.TEST, Purpose.OTHER):  # A linter's environment often installs the test runner.
        duties = {duty for duty in duties if duty.purpose is not Purpose.TEST}

    shows_its_purpose = any(purpose in (duty.purpose, Purpose.OTHER) for duty in duties)
    if not shows_its_purpose:
        duties.add(Duty(_presumed_language(project, runner), purpose))
    if purpose is Purpose.FORMAT:
        duties |= {Duty(duty.language, Purpose.REFORMAT) for duty in duties}
    return duties


def _target_command(runner: Runner, name: str, folder: str) -> str:
    command = runner.command.replace("{target}", name)
    return spell_out(runners.SHORT_FORMS.get(command, command), folder)


def _target_step(project: Project, runner: Runner, recipes: Recipes, name: str, purpose: Purpose) -> Step:
    folder = project.folder
    text = recipes.whole_text(name)
    command = call = _target_command(runner, name, folder)
    autofix = purpose is Purpose.FORMAT or "fix" in name
    if purpose not in (Purpose.TEST, Purpose.BUILD) and re.search(runners.CHANGES_FILES, text):
        autofix = True
    for variant in runner.variants:
        if re.search(variant.pattern, recipes.bodies[name]):
            command = spell_out(variant.command.replace("{command}", command), folder)
            autofix = autofix or variant.autofix
    if purpose in (Purpose.TEST, Purpose.OTHER):
        variables = [variable for variable, pattern in runners.VARIABLES.items() if re.search(pattern, text)]
        command = " ".join([*variables, command])

    includes = {_target_command(runner, other, folder) for other in recipes.reached_from(name) - {name}}
    if re.search(runners.RUNS_HOOKS, text):
        includes.add(spell_out(runners.HOOKS_COMMAND, folder))
    duties = _target_duties(project, runner, purpose, text)
    return Step(
        folder, command, purpose, frozenset(duties), autofix, _obstacle_in(text), text, call, frozenset(includes)
    )


def _absent_target(folder: str, runner: Runner, target: Target) -> Step:
    name = "lint" if target.purpose is Purpose.LINT else target.names.split()[0]
    command = _target_command(runner, name, folder)
    return Step(folder, command, target.purpose, frozenset(), obstacle=f"{runner.files} has no {name} script")


def _names(target: Target, recipes: Recipes, runner: Runner, folder: str) -> list[str]:
    """Those that the project has, the best first."""
    program = r"(?:npm|pnpm|yarn|bun)(?: run)?" if runner.language == "javascript" else runner.command.split()[0]
    further = [name for name in recipes.bodies if target.if_in_ci and re.fullmatch(target.if_in_ci, name)]
    calls = {name: rf"\b{program} (?:[\w=:.-]+ )*{re.escape(name)}(?![\w:.-])" for name in further}
    of_ci = [name for name, call in calls.items() if name == shlex.quote(name) and evidence.in_ci(call).find(folder)]
    return [name for name in dict.fromkeys([*target.names.split(), *of_ci]) if recipes.bodies.get(name, "").strip()]


def _runner_steps(project: Project, runner: Runner) -> Iterator[Step]:
    recipes = Recipes(runner, project.folder)
    unmet = set(runner.expected)
    for target in runner.targets:
        names = _names(target, recipes, runner, project.folder)
        if not names and target.purpose in unmet and not project.folder:
            yield _absent_target(project.folder, runner, target)
        unmet.discard(target.purpose)
        for name in names:
            step = _target_step(project, runner, recipes, name, target.purpose)
            yield step
            if not step.obstacle:
                break


def _tool_steps(project: Project, may_guess: bool) -> Iterator[Step]:
    for stack in project.stacks:
        for rule in stack.rules:
            if rule.is_guess and not may_guess:
                continue
            if not rule.evidence.find(project.folder):
                continue
            command = spell_out(rule.command, project.folder)
            obstacle = ""
            if rule.needs and not _is_at_hand(rule.needs, project.folder):
                obstacle = f"{rule.needs} is not on PATH"
            duties = frozenset({Duty(stack.language, rule.purpose)})
            yield Step(project.folder, command, rule.purpose, duties, rule.autofix, obstacle)


def _is_at_hand(program: str, folder: str) -> bool:
    in_a_virtualenv = evidence.File(f".venv/bin/{program} venv/bin/{program}").find(folder)
    return bool(shutil.which(program) or in_a_virtualenv)


def _candidates(project: Project, may_guess: bool) -> list[Step]:
    """Every step that the tables allow, the best first: the hooks, the targets, and then the tools."""
    languages = {"", *(stack.language for stack in project.stacks)}
    steps = list(_hook_steps(project.folder))
    for runner in runners.RUNNERS:
        if runner.language in languages:
            steps += _runner_steps(project, runner)
    steps += _tool_steps(project, may_guess)
    return steps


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
        callers = [other for other in kept if (step.call or step.command) in other.includes]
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
            steps = _candidates(project, may_guess=stack_count == 1 and not project.folder)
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
