"""Running `plan`, `explain` or `run`, each with a record of its own."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable, Sequence

from wiggum import config
from wiggum.agents.base import READ_ONLY
from wiggum.config import Settings
from wiggum.control import launch, preflight
from wiggum.control.run_lock import RunLock
from wiggum.engine import prompts
from wiggum.engine.calls.one_shot import OneShot
from wiggum.engine.ending import Complete, Ending
from wiggum.errors import UserError
from wiggum.runs import events, place
from wiggum.system import files
from wiggum.views import style
from wiggum.views.console import Console

RECORDS_KEPT = 20


def request(paths: Sequence[str], settings: Settings) -> str:
    """The issue, from files or stdin, as a part of a prompt."""
    preflight.inputs(paths)
    if paths:
        return prompts.joined(_request_in(path, config.from_project(settings, path)) for path in dict.fromkeys(paths))
    text = files.read_stdin().strip()
    if not text:
        raise UserError("there is no input. Name a file, or pipe the text in.")
    return prompts.quoted(text)


def _request_in(path: str, name: str) -> str:
    """The agent opens for itself any file that is not Markdown or text."""
    if path.lower().endswith((".md", ".txt")):
        text = files.read(path).strip()
        if text:
            return f"From `{name}`:\n\n{prompts.quoted(text)}"
    return f"Read `{name}`."


def carry_out(
    kind: events.RunKind, args: argparse.Namespace, settings: Settings, log: str, work: Callable[[OneShot], None]
) -> Ending:
    read_only = kind != "run"
    mode = READ_ONLY if read_only else settings.permission_mode
    sidecars = set()
    if log:
        log = os.path.abspath(log)
        sidecars.add(log)
    with launch.Launcher(args, settings, Console(text=settings.verbose and read_only)) as launcher:
        preflight.refuse(preflight.nesting())
        preflight.refuse(launcher.pool.problems(mode))
        for caveat in launcher.pool.caveats(mode):
            style.warn(caveat)
        launch.hide(sidecars)
        run = launcher.open(RunLock(_new_place(kind)), log)

        def attempt() -> tuple[Ending, events.Closing]:
            work(OneShot(run, launcher.pool, read_only, sidecars))
            return Complete(), {}

        return launcher.record(run, kind, log, attempt, launch={})


def _new_place(kind: str) -> place.Place:
    folder = os.path.join(place.store(os.getcwd()), "errands")
    files.prune(folder, RECORDS_KEPT)
    home = os.path.join(folder, place.new_run_id())
    return place.Place(os.path.join(home, kind), home)
