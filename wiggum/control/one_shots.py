"""Running `plan`, `explain` or `run`, each with a record of its own."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from wiggum import config
from wiggum.agents.base import READ_ONLY
from wiggum.config import Settings
from wiggum.control import launch, preflight
from wiggum.control.run_lock import RunLock
from wiggum.engine import prompts
from wiggum.engine.calls.one_shot import OneShot
from wiggum.engine.ending import Complete, Ending
from wiggum.errors import UserError
from wiggum.plan.model import digest
from wiggum.runs import events, place
from wiggum.system import files, secrets
from wiggum.system.output import one_line
from wiggum.views import style
from wiggum.views.console import Console

RECORDS_KEPT = 20


class Input(NamedTuple):
    """An issue, or a plan that is to be explained."""

    prompt: str  # as a part of a prompt
    source: str  # as a plan records it
    texts: list[str]


def request(paths: Sequence[str], settings: Settings) -> Input:
    """It comes from the files, or else from stdin."""
    preflight.inputs(paths)
    if paths:
        texts = {config.from_project(settings, path): _text_of(path) for path in paths}
        parts = [
            f"From `{name}`:\n\n{prompts.quoted(text)}" if text else f"Read `{name}`." for name, text in texts.items()
        ]
        return Input(
            prompts.joined(parts), ", ".join(f"`{one_line(name, 300)}`" for name in texts), list(texts.values())
        )
    text = files.read_stdin().strip()
    if not text:
        raise UserError("there is no input. Name a file, or pipe the text in.")
    return request_in_words(text)


def request_in_words(text: str) -> Input:
    """The source tells this request from any other, even if it quotes only the start."""
    start = one_line(text.split("\n")[0].lstrip("# "))
    rest = "" if start == text else f" ({digest(text)[:8]})"
    return Input(prompts.quoted(text), secrets.mask(f'the request "{start}"{rest}'), [text])


def _text_of(path: str) -> str:
    """The agent opens for itself any file that is not Markdown or text."""
    return files.read(path).strip() if path.lower().endswith((".md", ".txt")) else ""


def carry_out(
    kind: events.RunKind,
    args: argparse.Namespace,
    settings: Settings,
    log: str,
    work: Callable[[OneShot], None],
    is_a_prelude: bool = False,
) -> Ending:
    """A run follows a prelude, so that one's success is no news."""
    settings = config.without_tasks(settings)
    read_only = _is_read_only(kind, settings)
    mode = READ_ONLY if read_only else settings.permission_mode
    sidecars = set()
    if log:
        log = os.path.abspath(log)
        sidecars.add(log)
    with launch.Launcher(
        args, settings, Console(verbose=settings.verbose, text=settings.verbose and kind != "run")
    ) as launcher:
        preflight.refuse(preflight.nesting())
        preflight.refuse(launcher.pool.problems(mode))
        for caveat in launcher.pool.caveats(mode):
            style.warn_once(caveat)
        launcher.tells_of_success = not is_a_prelude
        launch.hide(sidecars)
        run = launcher.open(RunLock(_new_place(kind)), log)

        def attempt() -> tuple[Ending, events.Closing]:
            work(OneShot(run, launcher.pool, read_only, sidecars))
            return Complete(), {}

        return launcher.record(run, kind, log, attempt, launch={})


def _is_read_only(kind: events.RunKind, settings: Settings) -> bool:
    """A planner gets more tools only from a mode that was typed. The one in `.wiggumrc` is meant for the work."""
    is_typed = config.FLAG in settings.sources.get("permission_mode", ())
    if kind == "explain" and is_typed:
        style.warn("explain always runs read-only, so --permission-mode has no effect.")
    if kind == "plan":
        return not is_typed
    return kind != "run"


def _new_place(kind: str) -> place.Place:
    folder = os.path.join(place.store(os.getcwd()), "errands")
    files.prune(folder, RECORDS_KEPT)
    home = os.path.join(folder, place.new_run_id())
    return place.Place(os.path.join(home, kind), home)
