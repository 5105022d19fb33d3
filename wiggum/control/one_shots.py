"""Running `plan`, `explain` or `run`, each with a record of its own."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable, Sequence
from typing import Any

from wiggum.agents.base import READ_ONLY
from wiggum.config import Settings
from wiggum.control import launch, preflight
from wiggum.control.run_lock import RunLock
from wiggum.engine import prompts
from wiggum.engine.calls.one_shot import OneShot
from wiggum.engine.ending import Complete, Ending
from wiggum.errors import UserError
from wiggum.runs import place
from wiggum.system import files
from wiggum.views import style
from wiggum.views.console import Console

KEPT = 20


def request(paths: Sequence[str]) -> str:
    """The issue, from files or stdin. The agent opens for itself any file that is not Markdown or text."""
    preflight.inputs(paths)
    if not paths:
        if not (text := files.read_stdin()).strip():
            raise UserError("there is no input. Name a file, or pipe the text in.")
        return prompts.quoted(text.strip())
    texts = {path: files.read(path).strip() if path.lower().endswith((".md", ".txt")) else "" for path in paths}
    return "\n\n".join(
        f"From `{path}`:\n\n{prompts.quoted(text)}" if text else f"Read `{path}`." for path, text in texts.items()
    )


def carry_out(
    kind: str, args: argparse.Namespace, settings: Settings, log: str, work: Callable[[OneShot], object]
) -> Ending:
    read_only, log = kind != "run", log and os.path.abspath(log)
    mode = READ_ONLY if read_only else settings.permission_mode
    with launch.Launcher(args, settings, Console(text=settings.verbose and read_only)) as launcher:
        preflight.refuse([*preflight.nesting(), *launcher.pool.problems(mode)])
        for caveat in launcher.pool.caveats(mode):
            style.warn(caveat)
        folder = os.path.join(place.store(os.getcwd()), "errands")
        files.prune(folder, KEPT)
        home = os.path.join(folder, place.new_run_id())
        launch.hide([log] * bool(log))
        run = launcher.open(RunLock(place.Place(os.path.join(home, kind), home)), log)

        def attempt() -> tuple[Ending, dict[str, Any]]:
            work(OneShot(run, launcher.pool, read_only, {log} - {""}))
            return Complete(), {}

        return launcher.record(run, kind, log, attempt)
