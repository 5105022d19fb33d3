"""Start and manage named loops. Each works from a task file, in one session, until its final command passes.

start NAME|PATH   begin; text on stdin becomes the task file, .ralph/NAME.md
resume [NAME]     carry on with a loop that is not running
stop [NAME]       stop it now; it can be resumed
status, list      show the loops
archive NAME      move it to .ralph/archive/
cancel NAME       stop it, and delete its state
clean             delete the state of completed loops
nuke              stop every loop, and delete .ralph/"""

from __future__ import annotations

import argparse
import os
import time

from wiggum import config
from wiggum.commands.loop import chores
from wiggum.control import launch, preflight
from wiggum.control.run_lock import RunLock
from wiggum.engine.checkout import plan_file
from wiggum.engine.goals import named
from wiggum.errors import UserError
from wiggum.plan import model
from wiggum.runs import named_loops, place
from wiggum.runs.ralph_files import Json
from wiggum.system import clock, files
from wiggum.views import style
from wiggum.views.console import Console

USAGE = "ACTION [NAME] [options]"
EXAMPLE = "wiggum loop start refactor-auth --reflect-every 10 --background < task.md"
ACTIONS = ("start", "resume", *chores.ACTIONS)
_COUNTS = {
    "maxIterations": ("--max-iterations", "stop after N; default: 50, and 0 for no limit"),
    "itemsPerIteration": ("--items-per-iteration", "ask for about N items at a time"),
    "reflectEvery": ("--reflect-every", "have the agent take stock every N iterations"),
    "commitEvery": ("--commit-every", "commit every N iterations; default: 1, and 0 for only at the end"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=ACTIONS, metavar="ACTION", help="see above")
    parser.add_argument("name", nargs="?", metavar="NAME", help="the loop's name; for start, also a task file")
    for key, (flag, about) in _COUNTS.items():
        parser.add_argument(flag, dest=key, type=config.argument(config.count), metavar="N", help=about)
    parser.add_argument("--archived", action="store_true", help="with list: the archived loops")
    parser.add_argument("--all", action="store_true", help="with clean: their task files in .ralph/ too")
    parser.add_argument("-y", "--yes", action="store_true", help="with nuke: do not ask")
    launch.add_flags(parser)
    config.add_flags(parser, config.LOOP_FLAGS)


def _starting(folder: str, word: str | None) -> tuple[str, Json, str, bool]:
    """The name, the state, any text for the task file, and whether the loop is a new one."""
    if not word:
        raise UserError("start needs a name or a task file: wiggum loop start NAME")
    is_path = os.path.isfile(word) and ("/" in word or "." in word)
    if not is_path and ("/" in word or word.endswith(".md")) and not files.inside(os.path.realpath(word), folder):
        raise UserError(f"file not found: {word}. Name a task file that exists, or give a plain name.")
    name = chores.valid_name(os.path.splitext(os.path.basename(word))[0] if is_path or word.endswith(".md") else word)
    path = word if is_path else os.path.join(place.LOOPS, name + ".md")
    text, old = preflight.optional_stdin(), named_loops.read(folder, name)
    text = text if text.strip() else ""
    if text and is_path:
        raise UserError(f"there is a task file, {word}, and also text on stdin. Give one of them.")
    mark = model.digest(text) if text else ""
    if old and os.path.isfile(old["taskFile"]):
        same = mark in ("", old.get("startedWith")) and (not is_path or os.path.samefile(word, old["taskFile"]))
        if old["status"] != "completed" and not same:
            remedy = "Resume it, cancel it, or choose a new name."
            raise UserError(f"the loop '{name}' has another task, and is not finished. {remedy}")
        if old["status"] != "completed" and not 0 < old["maxIterations"] < old["iteration"]:
            return name, old, "", False
        path = old["taskFile"] if same and not text else path
    if not text and not os.path.exists(path):
        style.warn(f"no task came on stdin, so {path} is a blank form. Fill it in, or the agent has nothing to go by.")
        text = files.packaged("templates/task.md")
    state = {
        **{"name": name, "taskFile": path, "iteration": 1, "maxIterations": named_loops.DEFAULT_LIMIT},
        **{"itemsPerIteration": 0, "reflectEvery": 0, "reflectInstructions": "", "status": "active"},
        **{"startedAt": clock.iso(time.time()), "lastReflectionAt": 0, "startedWith": mark},
    }
    return name, state, text, True


def _resuming(folder: str, word: str | None) -> tuple[str, Json, str, bool]:
    name, state = chores.chosen(folder, word, lambda state: state["status"] != "completed")
    if state["status"] == "completed":
        raise UserError(f"the loop '{name}' is completed. Run it anew with: wiggum loop start {name}")
    return name, state, "", False


def run(args: argparse.Namespace) -> int:
    folder, word = os.path.abspath(place.LOOPS), args.name or next(iter(args.rest), None)
    if args.action in chores.ACTIONS:
        return chores.ACTIONS[args.action](folder, word, args)
    name, state, text, fresh = (_starting if args.action == "start" else _resuming)(folder, word)
    state.update({key: getattr(args, key) for key in _COUNTS if getattr(args, key) is not None})
    if not fresh:
        preflight.restore_flags(args, place.loop_subject(name))
    settings, path = preflight.settings(args), state["taskFile"]
    settings = config.in_place(settings, settings.worktree)
    with launch.Launcher(args, settings, Console(text=settings.verbose)) as launcher:
        launcher.preflight()
        claim = RunLock(place.of(place.loop_subject(name), os.getcwd()))
        if text:
            if kept := files.set_aside(path, place.kept(os.getcwd())):
                style.mention(kept)
            files.replace(path, text)
        plan_file.load(path)
        named_loops.write(folder, name, state)
        branch = f"loop-{name}" if settings.worktree else ""
        return launcher.drive(claim, named.assignment(folder, name, state, fresh, branch)).code
