"""The state files of named loops, in the Pi extension's format. Fields that we do not know are kept."""

from __future__ import annotations

import os

from wiggum.errors import UserError
from wiggum.runs.place import RALPH
from wiggum.runs.ralph_files import Json, read_json, write_json
from wiggum.system import files

SUFFIX = ".state.json"
ARCHIVE = "archive"
DEFAULT_LIMIT = 50
_COUNTS = ("iteration", "maxIterations", "itemsPerIteration", "reflectEvery", "lastReflectionAt", "commitEvery")
_SHAPE = {
    **dict.fromkeys((*_COUNTS, "reflectEveryItems", "lastReflectionAtItems"), int),
    **dict.fromkeys(("name", "taskFile", "status", "reflectInstructions"), str),
}


def path(folder: str, name: str) -> str:
    return os.path.join(folder, name + SUFFIX)


def names(folder: str) -> list[str]:
    return [
        name.removesuffix(SUFFIX) for name in files.names(folder) if name.endswith(SUFFIX) and name != RALPH + SUFFIX
    ]


def read(folder: str, name: str) -> Json | None:
    state = read_json(path(folder, name), _SHAPE, ("name", "taskFile", "iteration"))
    if state is None:
        return None
    defaults = {
        "status": "active" if state.get("active") else "paused",
        "maxIterations": DEFAULT_LIMIT,
        "itemsPerIteration": 0,
        "reflectEvery": state.get("reflectEveryItems", 0),
        "lastReflectionAt": state.get("lastReflectionAtItems", 0),
    }
    state.update({key: value for key, value in defaults.items() if key not in state})
    if state["status"] not in ("active", "paused", "completed"):
        raise UserError(
            f"{files.shown(path(folder, name))} has a wrong 'status'. It was left untouched; mend or delete it."
        )
    return state


def write(folder: str, name: str, state: Json) -> None:
    write_json(path(folder, name), {**state, "active": state["status"] == "active"})
