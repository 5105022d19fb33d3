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
from typing import NamedTuple

from wiggum import agents, config
from wiggum.commands.loop import chores
from wiggum.control import launch, preflight
from wiggum.control.run_lock import RunLock
from wiggum.engine.checkout import plan_file
from wiggum.engine.goals import named
from wiggum.errors import UserError
from wiggum.plan import gate, model
from wiggum.runs import named_loops, older_tools, place
from wiggum.runs.loop_files import Json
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


class _Loop(NamedTuple):
    """A loop that is about to run."""

    name: str
    state: Json
    fresh: bool = False
    new_task: str = ""  # This text is still to be written to its task file.
    has_the_users_task: bool = False  # Otherwise the task file is as the agent of an unfinished loop left it.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(rest=[])  # the words after `--`
    parser.add_argument("action", choices=ACTIONS, metavar="ACTION", help="see above")
    parser.add_argument("name", nargs="?", metavar="NAME", help="the loop's name; for start, also a task file")
    for key, (flag, about) in _COUNTS.items():
        parser.add_argument(flag, dest=key, type=config.argument(config.count), metavar="N", help=about)
    parser.add_argument(
        "--reflect-instructions", dest="reflectInstructions", metavar="TEXT", help="what to ask when it takes stock"
    )
    parser.add_argument("--archived", action="store_true", help="with list: the archived loops")
    parser.add_argument("--all", action="store_true", help="with clean: their task files in .ralph/ too")
    parser.add_argument("-y", "--yes", action="store_true", help="with nuke: do not ask")
    launch.add_flags(parser)
    config.add_flags(parser, config.LOOP_FLAGS)


def run(args: argparse.Namespace) -> int:
    folder = os.path.abspath(place.LOOPS)
    word = args.name
    if not word and args.rest:  # A name that starts with a dash comes after `--`.
        word = args.rest[0]
    if args.action in chores.ACTIONS:
        chores.ACTIONS[args.action](folder, word, args)
        return 0
    loop = _starting(folder, word) if args.action == "start" else _resuming(folder, word)
    return _drive(args, folder, loop)


def _drive(args: argparse.Namespace, folder: str, loop: _Loop) -> int:
    subject = place.loop_subject(loop.name)
    loop.state.pop(older_tools.PI_OWNER, None)  # Otherwise that Pi session would take the loop back.
    for key in (*_COUNTS, "reflectInstructions"):
        if getattr(args, key) is not None:
            loop.state[key] = getattr(args, key)
    if args.reflectInstructions and not loop.state["reflectEvery"]:
        style.warn("--reflect-instructions has no effect without --reflect-every.")
    if not loop.fresh:
        preflight.restore_flags(args, subject)
    settings = preflight.settings(args)
    settings = config.without_tasks(settings, settings.worktree)
    preferred = agents.DEFAULT if "startedWith" in loop.state else "pi"  # The Pi extension stores no such field.
    with launch.Launcher(args, settings, Console(verbose=settings.verbose), preferred) as launcher:
        launcher.preflight()
        lock = RunLock(place.of(subject, os.getcwd()))
        task = _write_task_file(loop)
        if gate.fault(task.text):
            style.warn(gate.fault(task.text))
        if loop.has_the_users_task:
            is_unprovable = gate.says_there_is_none(task.text)
            named_loops.keep_unprovable_task(lock.place, task.unticked().text if is_unprovable else "")
        if named_loops.unprovable_task(lock.place):
            style.mention("The task file says that no command can prove this work, so it will be graded unchecked.")
        named_loops.write(folder, loop.name, loop.state)
        branch = f"loop-{loop.name}" if settings.worktree else ""
        assignment = named.assignment(folder, loop.name, loop.state, loop.fresh, branch)
        return launcher.drive(lock, assignment).code


def _write_task_file(loop: _Loop) -> model.Plan:
    path = loop.state["taskFile"]
    if loop.new_task:
        where_kept = files.back_up(path, place.kept(os.getcwd()))
        if where_kept:
            style.mention(where_kept)
        files.replace(path, loop.new_task)
    return plan_file.load(path)  # A file that cannot be read is refused before the loop gets a state.


def _resuming(folder: str, word: str | None) -> _Loop:
    name, state = chores.chosen(folder, word, statuses=("active", "paused"))
    if state["status"] == "completed":
        raise UserError(f"the loop '{name}' is completed. Run it anew with: wiggum loop start {name}")
    return _Loop(name, state)


def _starting(folder: str, word: str | None) -> _Loop:
    """Starting an unfinished loop with the task that it already has is the same as resuming it."""
    if not word:
        raise UserError("start needs a name or a task file: wiggum loop start NAME")
    name, named_file = _name_and_file(folder, word)
    text = preflight.optional_stdin()
    if not text.strip():
        text = ""
    old = named_loops.read(folder, name)
    if text and named_file:
        raise UserError(f"there is a task file, {word}, and also text on stdin. Give one of them.")

    path = named_file or os.path.join(place.LOOPS, name + ".md")
    if old and os.path.isfile(old["taskFile"]):
        same_task = _has_same_task(old, named_file, text)
        if old["status"] != "completed":
            if not same_task:
                remedy = "Resume it, cancel it, or choose a new name."
                raise UserError(f"the loop '{name}' has another task, and is not finished. {remedy}")
            past_its_limit = 0 < old["maxIterations"] < old["iteration"]
            if not past_its_limit:
                return _Loop(name, old)
        if same_task and not text:
            path = old["taskFile"]
    state = _new_state(name, path, text)
    if not text and not os.path.exists(path):
        style.warn(f"no task came on stdin, so {path} is a blank form. Fill it in, or the agent has nothing to go by.")
        text = files.packaged("templates/task.md")
    is_unfinished = old is not None and old["status"] != "completed"
    return _Loop(name, state, fresh=True, new_task=text, has_the_users_task=bool(text) or not is_unfinished)


def _name_and_file(folder: str, word: str) -> tuple[str, str]:
    """Returns the loop's name, and its task file if the word is the path of one that exists."""
    stem, _ = os.path.splitext(os.path.basename(word))
    if os.path.isfile(word) and ("/" in word or "." in word):
        return chores.valid_name(stem), word
    looks_like_a_path = "/" in word or word.endswith(".md")
    if looks_like_a_path and not files.inside(os.path.realpath(word), folder):
        raise UserError(f"file not found: {word}. Name a task file that exists, or give a plain name.")
    return chores.valid_name(stem if word.endswith(".md") else word), ""


def _has_same_task(state: Json, named_file: str, text: str) -> bool:
    if text:
        return model.digest(text) == state.get("startedWith")
    if named_file:
        return os.path.samefile(named_file, state["taskFile"])
    return True


def _new_state(name: str, path: str, piped: str) -> Json:
    return {
        "name": name,
        "taskFile": path,
        "iteration": 1,
        "maxIterations": named_loops.DEFAULT_LIMIT,
        "itemsPerIteration": 0,
        "reflectEvery": 0,
        "reflectInstructions": "",
        "status": "active",
        "startedAt": clock.iso(time.time()),
        "lastReflectionAt": 0,
        "startedWith": model.digest(piped) if piped else "",
    }
