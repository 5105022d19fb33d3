"""What must hold before any money is spent."""

from __future__ import annotations

import argparse
import os
import select
import shutil
import sys
from collections.abc import Iterable, Iterator

from wiggum import config
from wiggum.config import Settings
from wiggum.engine.checkout import plan_file
from wiggum.errors import UserError
from wiggum.plan import lint
from wiggum.plan.model import Plan
from wiggum.plan.order import Order
from wiggum.runs import journal, place
from wiggum.system import family, files, repo
from wiggum.system.git import Git
from wiggum.views import style

MAX_NESTING = 3
STDIN_PATIENCE = 3
_NEVER_RESTORED = ("adopt", "skip_verify", "verbose")
PYTHON_MARKERS = ("pyproject.toml", "setup.py", "requirements.txt")


def settings(args: argparse.Namespace, model_key: str = "model") -> Settings:
    loaded = config.load(args, model_key)
    if loaded.path:
        style.mention(f"Loading config from {files.shown(loaded.path)}")
    for warning in loaded.warnings:
        style.warn(warning)
    return loaded


def restore_flags(args: argparse.Namespace, subject: str) -> None:
    """A resumed loop keeps the settings that were typed for it, unless they are typed again."""
    state = journal.load(place.of(subject, os.getcwd()).journal)[0]
    earlier = state.launch.get("flags", {}) if state.launch else {}
    if getattr(args, "agent", earlier.get("agent")) != earlier.get("agent"):
        earlier.pop("model", None)  # It was another agent's.
    kept = {name: value for name, value in earlier.items() if name not in (*vars(args), *_NEVER_RESTORED)}
    vars(args).update(kept)
    if kept:
        style.mention("As it was started: " + ", ".join(f"{name} = {value}" for name, value in kept.items()))


def optional_stdin() -> str:
    """Text that may be piped in. Some callers leave a silent pipe open, so it has only so long to begin."""
    if not sys.stdin.isatty() and not select.select([sys.stdin], [], [], STDIN_PATIENCE)[0]:
        style.warn(f"stdin was silent for {STDIN_PATIENCE} seconds, so it is ignored.")
        return ""
    return files.read_stdin()


def refuse(problems: Iterable[str]) -> None:
    for problem in problems:
        raise UserError(problem)


def inputs(paths: Iterable[str]) -> None:
    refuse(f"file not found: {path}. Check the path." for path in paths if not os.path.exists(path))


def plan(path: str, skip_optional: bool) -> Plan:
    loaded = plan_file.load(path, skip_optional)
    defects = list(lint.defects(loaded, Order(loaded)))
    refuse(f"{finding.at(loaded.name)}. Remove one of those dependencies." for finding in defects if finding.error)
    for finding in defects[:20]:
        style.warn(finding.at(loaded.name))
    for finding in lint.too_long(loaded):
        style.warn(finding.message)
    return loaded


def nesting() -> Iterator[str]:
    if len(family.inherited()) >= MAX_NESTING:
        yield f"runs are already nested {MAX_NESTING} deep, which is the limit. Do this work directly."


def git(chosen: Settings, identity: bool = True) -> Iterator[str]:
    found = repo.find(os.getcwd())
    flag = "--worktree" if chosen.worktree else "--jobs" if chosen.jobs > 1 else "--keep-going" * chosen.keep_going
    if flag and chosen.skip_commit:
        yield f"{flag} works through commits, so it cannot go with --no-commit. Drop one of them."
    if not found:
        yield from [f"{flag} needs a git repository. Run git init, or drop the flag."] * bool(flag)
        return
    if not shutil.which("git"):
        yield "this is a git repository, but git is not on PATH. Install it."
        return
    client = Git(found)
    if chosen.skip_commit:
        return
    if verb := client.unfinished():
        yield f"a git {verb} is in progress. Finish it, or run: git {verb} --abort"
    if identity and not client.has_identity():
        yield 'git has no identity. Run: git config user.name "Your Name"; git config user.email you@example.com'
    if chosen.worktree and not client.resolve("HEAD"):
        yield "--worktree needs a commit to start from. Make a first commit."


def virtualenv() -> Iterator[str]:
    active = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_DEFAULT_ENV", "base") != "base"
    if not active and any(map(os.path.exists, PYTHON_MARKERS)):
        script = next(filter(os.path.exists, (".venv/bin/activate", "venv/bin/activate")), "")
        remedy = f"Run: source {script}" if script else "Activate one, if the checks need it."
        yield f"this is a Python project, and no virtualenv or conda environment is active. {remedy}"
