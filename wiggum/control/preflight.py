"""What must hold before any money is spent."""

from __future__ import annotations

import argparse
import os
import re
import select
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator

from wiggum import config
from wiggum.config import Settings
from wiggum.detection import defaults
from wiggum.errors import UserError
from wiggum.plan import foreign, lint
from wiggum.plan.model import Plan
from wiggum.plan.order import Order
from wiggum.plan.task import commands
from wiggum.runs import journal, place
from wiggum.system import family, files, git_state, repo
from wiggum.system.git import Git
from wiggum.system.output import one_line
from wiggum.system.programs import missing_program, missing_programs
from wiggum.views import style

MAX_NESTING = 3
MAX_FAULTS_SHOWN = 20
STDIN_PATIENCE = 3  # seconds
PYTHON_MARKERS = ("pyproject.toml", "setup.py", "requirements.txt")
_ACTIVATE_SCRIPTS = (".venv/bin/activate", "venv/bin/activate")
_FINDS_ITS_OWN_PYTHON = re.compile(r"venv/bin/|\b(?:uv|poetry|pdm|hatch|pipenv) run\b|\b(?:tox|nox)\b")
_NEVER_RESTORED = ("adopt", "skip_verify", "verbose")


def settings(args: argparse.Namespace, model_key: str = "model", plan: str = "") -> Settings:
    loaded = settings_as_written(args, model_key, plan=plan)
    return with_found_checks(loaded)


def settings_as_written(
    args: argparse.Namespace, model_key: str = "model", stored: config.Stored | None = None, plan: str = ""
) -> Settings:
    loaded = config.load(args, model_key, stored, plan)
    if stored or loaded.path:
        style.mention(f"Loading config from {stored.name if stored else files.shown(loaded.path)}")
    elif loaded.personal_path:
        style.mention(f"Loading config from {files.shown(loaded.personal_path)}")
    for warning in loaded.warnings:
        style.warn(warning)
    return loaded


def with_found_checks(loaded: Settings, twin: str = "") -> Settings:
    if not defaults.are_needed(loaded):
        return loaded
    result = defaults.added_to(loaded, twin)
    if result.steps:
        steps = ", ".join(f"`{step}`" for step in result.steps)
        style.mention(f"The project has no {config.NAME}, so its checks are those that init would find: {steps}")
    return result


def restore_flags(args: argparse.Namespace, subject: str) -> None:
    """A resumed loop keeps the settings that were typed for it, unless they are typed again."""
    state, _ = journal.load(place.of(subject, os.getcwd()).journal)
    earlier = state.launch.get("flags", {}) if state.launch else {}
    if hasattr(args, "agent") and args.agent != earlier.get("agent"):
        earlier.pop("model", None)  # It was another agent's.
    restored = []
    for name, value in earlier.items():
        if not hasattr(args, name) and name not in _NEVER_RESTORED:
            setattr(args, name, value)
            restored.append(f"{name} = {value}")
    if restored:
        style.mention("As it was started: " + ", ".join(restored))


def optional_stdin() -> str:
    """Text that may be piped in. Some callers leave a silent pipe open, so it has only so long to begin."""
    if not sys.stdin.isatty():
        readable, _, _ = select.select([sys.stdin], [], [], STDIN_PATIENCE)
        if not readable:
            style.warn(f"stdin was silent for {STDIN_PATIENCE} seconds, so it is ignored.")
            return ""
    return files.read_stdin()


def refuse(problems: Iterable[str]) -> None:
    """Stop at the first problem, if there is one."""
    for problem in problems:
        raise UserError(problem)


def inputs(paths: Iterable[str]) -> None:
    for path in paths:
        if not os.path.exists(path):
            raise UserError(f"file not found: {path}. Check the path.")


def read_plan(path: str, skip_optional: bool = False) -> Plan:
    text = files.read_exact(path)
    refuse_other_formats(text, files.shown(path))
    return Plan(text, files.shown(path), skip_optional)


def refuse_other_formats(text: str, name: str) -> None:
    form = foreign.format_of(text, name)
    if form:
        command = "wiggum plan" if name == "stdin" else f"wiggum plan {shlex.quote(name)}"
        raise UserError(f"{name} is {form}, which wiggum does not read. Convert it with: {command}")


def refuse_errors(loaded: Plan, faults: Iterable[lint.Fault]) -> None:
    errors = sorted(fault for fault in faults if fault.error)
    if errors:
        more = f" For {len(errors) - 1} more, see: wiggum lint" if len(errors) > 1 else ""
        raise UserError(f"{errors[0].at(loaded.name)}.{more}")


def plan(path: str, chosen: Settings) -> Plan:
    return examined(read_plan(path, chosen.skip_optional), chosen)


def examined(loaded: Plan, chosen: Settings) -> Plan:
    """The plan as it will run. This warns of its lesser faults, and refuses any other."""
    defects = sorted([*lint.defects(loaded, Order(loaded)), *_about_commands(loaded, chosen)])
    refuse_errors(loaded, defects)
    for fault in defects[:MAX_FAULTS_SHOWN]:
        style.warn(fault.at(loaded.name))
    if len(defects) > MAX_FAULTS_SHOWN:
        style.warn(f"there are {len(defects) - MAX_FAULTS_SHOWN} more. See: wiggum lint")
    for fault in lint.too_long(loaded):
        style.warn(fault.message)
    return loaded.with_a_box_for_each_section()


def _about_commands(loaded: Plan, chosen: Settings) -> list[lint.Fault]:
    return [*_missing_programs(loaded, chosen), *lint.commands_not_run(loaded, chosen.steps)]


def _missing_programs(loaded: Plan, chosen: Settings) -> Iterator[lint.Fault]:
    """A program that is named by a path may be one that a task writes. What a sandbox has cannot be seen from here."""
    if chosen.sandbox or chosen.skip_verify:
        return
    reported = set()
    for task in filter(loaded.is_open, loaded.tasks):
        for field in task.named("check"):
            for program in missing_programs(" && ".join(commands(field.value))):
                if "/" not in program and program not in reported:
                    reported.add(program)
                    yield lint.Fault(field.lines[0], f"this Check: runs '{program}', which is not on PATH")


def faults(loaded: Plan, chosen: Settings) -> list[lint.Fault]:
    """All that `lint` has to say."""
    return sorted([*lint.everything(loaded, Order(loaded)), *_about_commands(loaded, chosen)])


def nesting() -> Iterator[str]:
    if len(family.inherited()) >= MAX_NESTING:
        yield f"runs are already nested {MAX_NESTING} deep, which is the limit. Do this work directly."


def git(chosen: Settings, identity: bool = True) -> Iterator[str]:
    """What keeps git from serving a run with these settings."""
    flag = _flag_that_needs_commits(chosen)
    if flag and chosen.skip_commit:
        yield f"{flag} works through commits, so it cannot go with --no-commit. Drop one of them."
    if chosen.in_place and (chosen.worktree or chosen.jobs > 1):
        yield f"{flag} needs a copy of the project, so it cannot go with --in-place. Drop one of them."
    found = repo.find(chosen.folder)
    if not found:
        if flag:
            yield f"{flag} needs a git repository. Run git init, or drop the flag."
        return
    if not shutil.which("git"):
        yield "this is a git repository, but git is not on PATH. Install it."
        return
    client = Git(found)
    refusal = client.attempt("rev-parse", "--git-dir")
    if refusal.code:  # Such as for a repository of another user, which safe.directory does not name.
        yield f"git will not work here: {one_line(os.fsdecode(refusal.err), 400)}"
        return
    if chosen.skip_commit:
        return
    operation = git_state.unfinished(client)
    if operation:
        yield f"a git {operation.name} is in progress. Finish it, or run: {operation.way_out}"
    if identity and not client.has_identity():
        yield 'git has no identity. Run: git config user.name "Your Name"; git config user.email you@example.com'
    elif identity:
        trouble = client.signing_trouble(chosen.verify_timeout)
        if trouble:
            yield f"{trouble}. Unlock the key, or turn commit.gpgSign off."
    if chosen.worktree and not client.resolve("HEAD"):
        yield "--worktree needs a commit to start from. Make a first commit."


def _flag_that_needs_commits(chosen: Settings) -> str:
    if chosen.worktree:
        return "--worktree"
    if chosen.jobs > 1:
        return "--jobs"
    if chosen.keep_going:
        return "--keep-going"
    return ""


def virtualenv(chosen: Settings) -> Iterator[str]:
    """Steps that can start without one need none, unless they pass over the project's own."""
    folder = chosen.folder
    in_conda = os.environ.get("CONDA_DEFAULT_ENV", "base") != "base"
    is_python = any(os.path.exists(os.path.join(folder, marker)) for marker in PYTHON_MARKERS)
    if os.environ.get("VIRTUAL_ENV") or in_conda or not is_python:
        return
    scripts = [path for name in _ACTIVATE_SCRIPTS if os.path.exists(path := os.path.join(folder, name))]
    can_start = bool(chosen.steps) and not any(missing_program(step, folder) for step in chosen.steps)
    if can_start and (not scripts or any(_FINDS_ITS_OWN_PYTHON.search(step) for step in chosen.steps)):
        return
    remedy = f"Run: source {files.shown(scripts[0])}" if scripts else "Activate one, if the checks need it."
    yield f"this is a Python project, and no virtualenv or conda environment is active. {remedy}"
