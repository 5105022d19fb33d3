"""Listing, stopping and tidying named loops. A loop's state is changed only once its owner is gone."""

from __future__ import annotations

import argparse
import contextlib
import os
import shutil
import sys
from collections.abc import Callable, Collection

from wiggum.control import stop
from wiggum.control.run_lock import RunLock
from wiggum.errors import UserError
from wiggum.runs import named_loops, older_tools, place, registry, run_status
from wiggum.runs.loop_files import Json
from wiggum.system import files
from wiggum.views import loops, style

MAX_NAME = 100
_RALPHS_OWN_NAMES = ("ralph", place.RALPH, "ralph-tasks", "ralph-context")


def valid_name(word: str) -> str:
    name = place.loop_name(word)
    if not name.strip("_-") or len(name) > MAX_NAME or name in _RALPHS_OWN_NAMES:
        rule = f"Use up to {MAX_NAME} letters and digits, and not ralph's own names."
        raise UserError(f"'{word[:120]}' cannot name a loop. {rule}")
    return name


def chosen(folder: str, word: str | None, statuses: Collection[str] = ()) -> tuple[str, Json]:
    """The loop that is named. With no name, the only one that has one of these statuses."""
    if word:
        return _named(folder, word)
    eligible = {name: state for name, state in _readable(folder).items() if state["status"] in statuses}
    if len(eligible) != 1:
        choices = ", ".join(eligible) or "see wiggum loop list"
        raise UserError(f"name the loop: {choices}.")
    return eligible.popitem()


def _named(folder: str, word: str) -> tuple[str, Json]:
    name = place.loop_name(word)
    if name != place.RALPH and len(name) <= MAX_NAME:
        state = named_loops.read(folder, name)
        if state:
            return name, state
    raise UserError(f"there is no loop '{word[:120]}'. See: wiggum loop list")


def _named_or_all(folder: str, word: str | None) -> dict[str, Json]:
    if not word:
        return _readable(folder)
    name, state = _named(folder, word)
    return {name: state}


def _readable(folder: str) -> dict[str, Json]:
    found = {}
    for name in named_loops.names(folder):
        try:
            state = named_loops.read(folder, name)
        except UserError as error:
            style.warn(str(error))
            continue
        if state:
            found[name] = state
    return found


def _place_of(name: str) -> place.Place:
    return place.find(place.loop_subject(name))


def _seize(name: str) -> RunLock:
    """Stop the loop's owner, if it has one, and keep any other from starting."""
    where = _place_of(name)
    stop.stop(where)
    return RunLock(where)


def _forget(folder: str, name: str) -> None:
    files.remove(named_loops.path(folder, name))
    for suffix in place.SIDECARS:
        files.remove(os.path.join(folder, name + suffix))


def _own_task_file(folder: str, state: Json) -> str:
    """The loop's task file, if it lies in `.ralph/`. One that lies elsewhere is never moved or deleted."""
    path = os.path.abspath(state["taskFile"])
    if os.path.dirname(path) == folder and os.path.isfile(path):
        return str(path)
    return ""


def _list(folder: str, word: str | None, args: argparse.Namespace) -> None:
    prefix = ""
    if args.archived:
        folder = os.path.join(folder, named_loops.ARCHIVE)
        prefix = "archive/"  # This keeps an archived loop from being taken for a live one of the same name.
    states = _named_or_all(folder, word)
    rows = [(name, state, run_status.look(_place_of(prefix + name))) for name, state in states.items()]
    style.tell(loops.named(rows))


def _stop(folder: str, word: str | None, args: argparse.Namespace) -> None:
    name, _ = chosen(folder, word, statuses=("active",))
    with _seize(name):
        _, state = _named(folder, name)  # Its owner may have written the state on the way out.
        if state["status"] == "active":
            state["status"] = "paused"
            named_loops.write(folder, name, state)
    message = f"The loop '{name}' is stopped."
    if state["status"] != "completed":
        message += f" Carry on with: wiggum loop resume {name}"
    style.tell(message)


def _cancel(folder: str, word: str | None, args: argparse.Namespace) -> None:
    name, state = chosen(folder, word)
    with _seize(name):
        _forget(folder, name)
    style.tell(f"The loop '{name}' is cancelled. Its task file stays: {state['taskFile']}")


def _archive(folder: str, word: str | None, args: argparse.Namespace) -> None:
    name, state = chosen(folder, word)
    archive = os.path.join(folder, named_loops.ARCHIVE)
    new_name = _free_name(archive, name)
    with RunLock(_place_of(name)):
        os.makedirs(archive, exist_ok=True)
        task_file = _own_task_file(folder, state)
        if task_file:
            state["taskFile"] = os.path.relpath(os.path.join(archive, new_name + ".md"))
            os.replace(task_file, state["taskFile"])
        if state["status"] == "active":
            state["status"] = "paused"
        named_loops.write(archive, new_name, state)
        _forget(folder, name)
    if new_name == name:
        style.tell(f"The loop '{name}' is archived.")
    else:
        style.tell(f"The loop '{name}' is archived as '{new_name}'.")


def _free_name(archive: str, name: str) -> str:
    taken = set(files.names(archive))
    candidates = files.numbered(name)
    return next(free for free in candidates if taken.isdisjoint([free + ".md", free + named_loops.SUFFIX]))


def _clean(folder: str, word: str | None, args: argparse.Namespace) -> None:
    completed = {name: state for name, state in _named_or_all(folder, word).items() if state["status"] == "completed"}
    for name, state in completed.items():
        with RunLock(_place_of(name)):
            _forget(folder, name)
            task_file = _own_task_file(folder, state)
            if args.all and task_file:
                files.remove(task_file)
    message = f"Cleaned {len(completed)} completed loop(s)"
    if completed:
        message += ": " + ", ".join(completed)
    style.tell(message)


def _nuke(folder: str, word: str | None, args: argparse.Namespace) -> None:
    if word:
        raise UserError(f"nuke deletes every loop, so it takes no name. For one, use: wiggum loop cancel {word}")
    if not args.yes and not _user_confirms("Stop every loop here, and delete .ralph/?"):
        raise UserError("nothing was deleted. To stop every loop and delete .ralph/, pass --yes.")
    older_tools.refuse_if_a_loop_is_live()
    names = {place.RALPH, *named_loops.names(folder)}
    for live in registry.live().runs.values():  # A loop may be running even though its state file is gone.
        if os.path.dirname(live.subject) == folder:
            names.add(os.path.basename(live.subject))
    with contextlib.ExitStack() as locks:
        for name in names:
            locks.enter_context(_seize(name))
        if os.path.islink(folder):
            files.remove(folder)
        elif os.path.exists(folder):
            shutil.rmtree(folder)
    style.tell("Deleted .ralph/")


def _user_confirms(question: str) -> bool:
    if not os.isatty(0):
        return False
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


ACTIONS: dict[str, Callable[[str, str | None, argparse.Namespace], None]] = {
    "stop": _stop,
    "status": _list,
    "list": _list,
    "archive": _archive,
    "clean": _clean,
    "cancel": _cancel,
    "nuke": _nuke,
}
