"""How other commands steer a live run. Each message is a file of its own, so none is lost to a race."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterable
from typing import NamedTuple

from wiggum.system import files

# A flag is a message that says all by its name.
PAUSE = "pause"
WAKE = "wake"
CANCEL = "cancel"
EDITED = "edited"  # The user changed the task list during a call, so the guard must let it stand.

_NOTE_PREFIX = "note-"
_TASK_NOTE_PREFIX = "for-task-"


class TaskNote(NamedTuple):
    """It reaches every call for its task, until that is finished."""

    key: str
    task: str
    text: str
    written: float
    question: str = ""  # the agent's message that it answers


class Inbox:
    def __init__(self, home: str) -> None:
        self._folder = os.path.join(home, "inbox")

    def _path(self, name: str) -> str:
        return os.path.join(self._folder, name)

    def add_note(self, text: str) -> None:
        self._add(_NOTE_PREFIX, text)

    def add_task_note(self, note: TaskNote) -> None:
        self._add(_TASK_NOTE_PREFIX, json.dumps(note))

    def _add(self, prefix: str, text: str) -> None:
        files.replace(self._path(f"{prefix}{time.time_ns():020d}-{os.getpid()}"), text)

    def _names(self, prefix: str) -> list[str]:
        return [name for name in files.names(self._folder) if name.startswith(prefix)]

    def notes(self) -> dict[str, str]:
        """The text of each note by its name, oldest first."""
        return {name: files.read(self._path(name)) for name in self._names(_NOTE_PREFIX)}

    def task_notes(self) -> dict[str, TaskNote]:
        stored = {name: files.read_note(self._path(name)) for name in self._names(_TASK_NOTE_PREFIX)}
        return {name: TaskNote(*fields) for name, fields in stored.items() if fields}

    def post(self, flag: str) -> None:
        files.replace(self._path(flag), str(time.time()), durable=False)

    def has(self, flag: str) -> bool:
        return os.path.exists(self._path(flag))

    def posted_since(self, flag: str, moment: float) -> bool:
        if not self.has(flag):
            return False
        posted_at = float(files.read(self._path(flag)) or 0)
        return posted_at >= moment

    def forward(self, other: Inbox) -> None:
        """Pass a pause and any notes on to the next plan of a chain."""
        names = list(self.notes())
        if self.has(PAUSE):
            names.append(PAUSE)
        for name in names:
            os.makedirs(other._folder, exist_ok=True)
            os.replace(self._path(name), other._path(name))

    def discard(self, names: Iterable[str]) -> None:
        for name in names:
            files.remove(self._path(name))
