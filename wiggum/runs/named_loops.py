"""The state files of named loops, in the Pi extension's format. Fields that we do not know are kept."""

from __future__ import annotations

import os
import time

from wiggum.runs import loop_files
from wiggum.runs.loop_files import Json
from wiggum.runs.place import RALPH, Place
from wiggum.system import clock, files

SUFFIX = loop_files.SUFFIX
ARCHIVE = "archive"
DEFAULT_LIMIT = 50
_STATUSES = ("active", "paused", "completed")
_REQUIRED = ("name", "taskFile", "iteration")
_SHAPE = {
    "iteration": int,
    "maxIterations": int,
    "itemsPerIteration": int,
    "reflectEvery": int,
    "lastReflectionAt": int,
    "commitEvery": int,
    "reflectEveryItems": int,
    "lastReflectionAtItems": int,
    "name": str,
    "taskFile": str,
    "status": str,
    "reflectInstructions": str,
}


def path(folder: str, name: str) -> str:
    return os.path.join(folder, name + SUFFIX)


def names(folder: str) -> list[str]:
    """The `ralph` command keeps its state in the same folder, but its loop is not a named one."""
    loops = [name.removesuffix(SUFFIX) for name in files.names(folder) if name.endswith(SUFFIX)]
    return [name for name in loops if name != RALPH]


def read(folder: str, name: str) -> Json | None:
    state = loop_files.read_json(path(folder, name), _SHAPE, _REQUIRED)
    if state is None:
        return None
    # An older file lacks some fields, and has others under another name.
    state.setdefault("status", "active" if state.get("active") else "paused")
    state.setdefault("maxIterations", DEFAULT_LIMIT)
    state.setdefault("itemsPerIteration", 0)
    state.setdefault("reflectEvery", state.get("reflectEveryItems", 0))
    state.setdefault("lastReflectionAt", state.get("lastReflectionAtItems", 0))
    if state["status"] not in _STATUSES:
        raise loop_files.damaged(path(folder, name), "has a wrong 'status'")
    return state


def write(folder: str, name: str, state: Json) -> None:
    stored = dict(state)
    stored["active"] = state["status"] == "active"
    loop_files.write_json(path(folder, name), stored)


def complete(folder: str, name: str, state: Json) -> None:
    write(folder, name, {**state, "status": "completed", "completedAt": clock.iso(time.time())})


def _unprovable_path(where: Place) -> str:
    """It is in the run's record, since the agent may edit what lies in `.ralph/`."""
    return os.path.join(where.home, "unprovable-task.md")


def unprovable_task(where: Place) -> str:
    """The task as the loop began with it, if it said then that no command can prove it."""
    return files.read_if_present(_unprovable_path(where))


def keep_unprovable_task(where: Place, text: str) -> None:
    """With no text, the loop needs a final command."""
    if text:
        files.replace(_unprovable_path(where), text)
    else:
        files.remove(_unprovable_path(where))
