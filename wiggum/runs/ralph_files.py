"""The files that the `ralph` command keeps in `.ralph/`."""

from __future__ import annotations

import contextlib
import fcntl
import math
import os
import re
from collections.abc import Iterator

from wiggum.errors import UserError
from wiggum.runs import loop_files
from wiggum.runs.loop_files import Json
from wiggum.runs.place import LOOPS, RALPH
from wiggum.system import files

CONTEXT_HEADER = "# Ralph Loop Context\n"
TASKS_HEADER = "# Ralph Tasks\n\n"
_STATE_SHAPE = {
    "iteration": int,
    "minIterations": int,
    "maxIterations": int,
    "rotationIndex": int,
    "prompt": str,
    "completionPromise": str,
    "taskPromise": str,
    "abortPromise": str,
    "promptTemplate": str,
    "active": bool,
    "tasksMode": bool,
    "questions": bool,
    "model": str,
    "agent": str,
    "startedAt": str,
    "rotation": list,
    "alsoAccepted": list,
}


class RalphFiles:
    def __init__(self, cwd: str) -> None:
        self.folder = os.path.join(cwd, LOOPS)
        self.subject = os.path.join(self.folder, RALPH)
        self.state = self.subject + loop_files.SUFFIX
        self.history = os.path.join(self.folder, "ralph-history.json")
        self.context = os.path.join(self.folder, "ralph-context.md")
        self.tasks = os.path.join(self.folder, "ralph-tasks.md")
        self.questions = os.path.join(self.folder, "ralph-questions.json")

    def clear_away(self) -> None:
        """The loop is over. Its hints and its task list stay, for the next."""
        for path in (self.state, self.history, self.questions):
            files.remove(path)

    def read_state(self) -> Json | None:
        return loop_files.read_json(self.state, _STATE_SHAPE, required=("active", "iteration", "prompt"))

    def read_history(self, fresh: bool = False) -> Json:
        """Return it in the manual's snake case, whichever way it was stored. A fresh loop starts with none."""
        stored = loop_files.read_json(self.history, {"iterations": list}, required=("iterations",))
        if fresh or stored is None:
            stored = {"iterations": []}
        try:
            history = _normalised_history(stored)
            _check_figures(history)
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
            if earlier:
                earlier += "\n"
            files.replace(self.context, f"{CONTEXT_HEADER}{earlier}{text}\n")

    def use_hints(self, used: str) -> None:
        """Take out the hints that a prompt carried, and keep any that arrived during the call."""
        with self.locked():
            rest = self.hints().removeprefix(used.rstrip("\n"))
            if rest.strip():
                files.replace(self.context, CONTEXT_HEADER + rest.lstrip("\n"))
            else:
                files.remove(self.context)


def _snake_case(name: str) -> str:
    return re.sub(r"[A-Z]", lambda capital: "_" + capital[0].lower(), name)


def _with_snake_case_keys(record: Json) -> Json:
    return {_snake_case(key): value for key, value in record.items()}


def _normalised_history(stored: Json) -> Json:
    """Put the keys in snake case, and fill in the fields that may be left out."""
    history = _with_snake_case_keys(stored)
    history["iterations"] = [_with_snake_case_keys(entry) for entry in history["iterations"]]
    for entry in history["iterations"]:
        entry.setdefault("tools_used", {})
    history["total_duration_ms"] = int(history.get("total_duration_ms", 0))
    struggle: Json = {"repeated_errors": {}, "no_progress_iterations": 0, "short_iterations": 0}
    struggle.update(_with_snake_case_keys(history.get("struggle_indicators", {})))
    history["struggle_indicators"] = struggle
    return history


def _check_figures(history: Json) -> None:
    """Raise unless every figure is a number. Those of an iteration must be finite too."""
    for entry in history["iterations"]:
        for figure in (entry["iteration"], entry["duration_ms"], *entry["tools_used"].values()):
            _check_number(figure)
            if not math.isfinite(figure):
                raise ValueError(figure)
    struggle = history["struggle_indicators"]
    _check_number(struggle["no_progress_iterations"])
    _check_number(struggle["short_iterations"])
    for count in struggle["repeated_errors"].values():
        _check_number(count)


def _check_number(figure: object) -> None:
    if not isinstance(figure, (int, float)):
        raise TypeError(figure)
