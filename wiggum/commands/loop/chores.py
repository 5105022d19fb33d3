"""Listing, stopping and tidying named loops. A loop's state is changed only once its owner is gone."""

from __future__ import annotations

import argparse
import contextlib
import os
import shutil
from collections.abc import Callable

from wiggum.control import stop
from wiggum.control.run_lock import RunLock
from wiggum.errors import UserError
from wiggum.runs import named_loops, place, registry, standing
from wiggum.runs.ralph_files import Json
from wiggum.runs.standing import Standing
from wiggum.system import files
from wiggum.views import loops, style

MAX_NAME = 100


def valid_name(word: str) -> str:
    name = place.loop_name(word)
    if not name.strip("_-") or len(name) > MAX_NAME or name in ("ralph", place.RALPH, "ralph-tasks", "ralph-context"):
        raise UserError(
            f"'{word[:120]}' cannot name a loop. Use up to {MAX_NAME} letters and digits, and not ralph's own names."
        )
    return name


def _standing(name: str) -> Standing:
    return standing.look(place.find(place.loop_subject(name)))


def _readable(folder: str) -> dict[str, Json]:
    found = {}
    for name in named_loops.names(folder):
        try:
            found.update({name: state} if (state := named_loops.read(folder, name)) else {})
        except UserError as error:
            style.warn(str(error))
    return found


def chosen(folder: str, word: str | None, eligible: Callable[[Json], object] | None = None) -> tuple[str, Json]:
    """The loop that is named. With no name, the only one that is eligible."""
    if word:
        name = place.loop_name(word)
        if state := named_loops.read(folder, name) if name != place.RALPH and len(name) <= MAX_NAME else None:
            return name, state
        raise UserError(f"there is no loop '{word[:120]}'. See: wiggum loop list")
    found = [(name, state) for name, state in _readable(folder).items() if eligible and eligible(state)]
    if len(found) != 1:
        raise UserError(f"name the loop: {', '.join(name for name, _ in found) or 'see wiggum loop list'}.")
    return found[0]


def _seize(name: str) -> RunLock:
    """Stop the loop's owner, if it has one, and keep any other from starting."""
    found = _standing(name)
    stop.stop(found)
    return RunLock(found.place)


def _forget(folder: str, name: str) -> None:
    for path in (named_loops.path(folder, name), *(os.path.join(folder, name + it) for it in place.SIDECARS)):
        files.remove(path)


def _own_task_file(folder: str, state: Json) -> str:
    path = os.path.abspath(state["taskFile"])
    return path if os.path.dirname(path) == folder and os.path.isfile(path) else ""


def _list(folder: str, word: str | None, args: argparse.Namespace) -> int:
    folder = os.path.join(folder, named_loops.ARCHIVE) if args.archived else folder
    found = dict([chosen(folder, word)]) if word else _readable(folder)
    style.tell(
        loops.named([(name, state, _standing("archive/" * args.archived + name)) for name, state in found.items()])
    )
    return 0


def _stop(folder: str, word: str | None, _: argparse.Namespace) -> int:
    name = chosen(folder, word, lambda state: state["status"] == "active")[0]
    with _seize(name):
        state = chosen(folder, name)[1]
        if state["status"] == "active":
            named_loops.write(folder, name, {**state, "status": "paused"})
    style.tell(
        f"The loop '{name}' is stopped."
        + f" Carry on with: wiggum loop resume {name}" * (state["status"] != "completed")
    )
    return 0


def _cancel(folder: str, word: str | None, _: argparse.Namespace) -> int:
    name, state = chosen(folder, word)
    with _seize(name):
        _forget(folder, name)
    style.tell(f"The loop '{name}' is cancelled. Its task file stays: {state['taskFile']}")
    return 0


def _archive(folder: str, word: str | None, _: argparse.Namespace) -> int:
    name, state = chosen(folder, word)
    archive = os.path.join(folder, named_loops.ARCHIVE)
    names = files.numbered(name)
    free = next(it for it in names if not {it + ".md", it + named_loops.SUFFIX}.intersection(files.names(archive)))
    with RunLock(_standing(name).place):
        os.makedirs(archive, exist_ok=True)
        if task_file := _own_task_file(folder, state):
            state["taskFile"] = os.path.relpath(os.path.join(archive, free + ".md"))
            os.replace(task_file, state["taskFile"])
        named_loops.write(archive, free, {**state, "status": state["status"].replace("active", "paused")})
        _forget(folder, name)
    style.tell(f"The loop '{name}' is archived" + f" as '{free}'" * (free != name) + ".")
    return 0


def _clean(folder: str, word: str | None, args: argparse.Namespace) -> int:
    found = dict([chosen(folder, word)]) if word else _readable(folder)
    completed = {name: state for name, state in found.items() if state["status"] == "completed"}
    for name, state in completed.items():
        with RunLock(_standing(name).place):
            _forget(folder, name)
            if args.all and (task_file := _own_task_file(folder, state)):
                files.remove(task_file)
    style.tell(f"Cleaned {len(completed)} completed loop(s)" + f": {', '.join(completed)}" * bool(completed))
    return 0


def _nuke(folder: str, word: str | None, args: argparse.Namespace) -> int:
    if word:
        raise UserError(f"nuke deletes every loop, so it takes no name. For one, use: wiggum loop cancel {word}")
    if not args.yes and not (
        os.isatty(0) and input("Stop every loop here, and delete .ralph/? [y/N] ").lower() in ("y", "yes")
    ):
        raise UserError("nothing was deleted. To stop every loop and delete .ralph/, pass --yes.")
    live = [os.path.basename(it.subject) for it in registry.live()[0].values() if os.path.dirname(it.subject) == folder]
    with contextlib.ExitStack() as held:
        for name in {*named_loops.names(folder), *live, place.RALPH}:
            held.enter_context(_seize(name))
        if os.path.islink(folder):
            files.remove(folder)
        elif os.path.exists(folder):
            shutil.rmtree(folder)
    style.tell("Deleted .ralph/")
    return 0


ACTIONS: dict[str, Callable[[str, str | None, argparse.Namespace], int]] = {
    **{"stop": _stop, "status": _list, "list": _list, "archive": _archive},
    **{"clean": _clean, "cancel": _cancel, "nuke": _nuke},
}
