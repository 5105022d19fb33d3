"""The files that the `ralph` command keeps in `.ralph/`."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from wiggum.errors import UserError
from wiggum.runs.place import LOOPS, RALPH
from wiggum.system import files

Json = dict[str, Any]
CONTEXT_HEADER = "# Ralph Loop Context\n"
TASKS_HEADER = "# Ralph Tasks\n\n"
_STATE_SHAPE = {
    **dict.fromkeys(("iteration", "minIterations", "maxIterations", "rotationIndex"), int),
    **dict.fromkeys(("prompt", "completionPromise", "taskPromise", "abortPromise", "promptTemplate"), str),
    **{
        "active": bool,
        "tasksMode": bool,
        "model": str,
        "agent": str,
        "startedAt": str,
        "rotation": list,
        "alsoAccepted": list,
    },
}


def _fits(value: object, kind: type) -> bool:
    unusable = (isinstance(value, int) and value < 0) or (isinstance(value, str) and "\0" in value)
    return type(value) is kind and not unusable


def read_json(path: str, shape: Mapping[str, type], required: tuple[str, ...]) -> Json | None:
    """A state file, or None if there is none. A damaged one is named and left as it is."""
    if not os.path.lexists(path):
        return None
    remedy = "It was left untouched; mend or delete it."
    try:
        found = json.loads(files.read(path))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{files.shown(path)} is not valid JSON ({error}). {remedy}") from None
    if not isinstance(found, dict):
        raise UserError(f"{files.shown(path)} does not hold a JSON object. {remedy}")
    for key, kind in shape.items():
        value = found.get(key)
        if key in required if value is None else not _fits(value, kind):
            raise UserError(f"{files.shown(path)} has a missing or wrong '{key}'. {remedy}")
    return {key: value for key, value in found.items() if value is not None or key not in shape}


def write_json(path: str, value: Json) -> None:
    files.replace(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def _snake(record: Json) -> Json:
    return {re.sub(r"[A-Z]", lambda upper: "_" + upper[0].lower(), key): value for key, value in record.items()}


class RalphFiles:
    def __init__(self, cwd: str) -> None:
        self.folder = os.path.join(cwd, LOOPS)
        self.subject = os.path.join(self.folder, RALPH)
        self.state = self.subject + ".state.json"
        self.history = os.path.join(self.folder, "ralph-history.json")
        self.context = os.path.join(self.folder, "ralph-context.md")
        self.tasks = os.path.join(self.folder, "ralph-tasks.md")
        self.questions = os.path.join(self.folder, "ralph-questions.json")

    def read_state(self) -> Json | None:
        return read_json(self.state, _STATE_SHAPE, ("active", "iteration", "prompt"))

    def read_history(self, fresh: bool = False) -> Json:
        """In the manual's snake case, whichever way it was stored. A fresh loop starts with none."""
        stored = read_json(self.history, {"iterations": list}, ("iterations",))
        history = _snake(stored if stored and not fresh else {"iterations": []})
        try:
            history["iterations"] = [_snake(entry) for entry in history["iterations"]]
            history["total_duration_ms"] = int(history.get("total_duration_ms", 0))
            calm = {"repeated_errors": {}, "no_progress_iterations": 0, "short_iterations": 0}
            struggle = history["struggle_indicators"] = {**calm, **_snake(history.get("struggle_indicators", {}))}
            for entry in history["iterations"]:
                int(sum([entry["iteration"], entry["duration_ms"], *entry.setdefault("tools_used", {}).values()]))
            sum(
                [
                    struggle["no_progress_iterations"],
                    struggle["short_iterations"],
                    *struggle["repeated_errors"].values(),
                ]
            )
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
            raise UserError(f"{files.shown(self.history)} is not a loop's history. Mend or delete it.") from None
        return history

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        os.makedirs(self.folder, exist_ok=True)
        fd = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(fd, fcntl.LOCK_EX)
            yield
        finally:
            os.close(fd)

    def hints(self) -> str:
        return files.read_if_present(self.context).removeprefix(CONTEXT_HEADER)

    def add_hint(self, text: str) -> None:
        with self.locked():
            earlier = self.hints().rstrip("\n")
            files.replace(self.context, CONTEXT_HEADER + earlier + "\n" * bool(earlier) + text + "\n")

    def use_hints(self, used: str) -> None:
        """Take out the hints that a prompt carried, and keep any that arrived during the call."""
        with self.locked():
            rest = self.hints().removeprefix(used.rstrip("\n")).lstrip("\n")
            if rest.strip():
                files.replace(self.context, CONTEXT_HEADER + rest)
            else:
                files.remove(self.context)
