"""The user's notes on their way to the agent.

A plain note goes to one call, even when workers run side by side. A task's note goes to every call for that task.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

from wiggum.engine import prompts
from wiggum.engine.recorder import Recorder
from wiggum.plan.lookup import Finder
from wiggum.plan.model import Plan
from wiggum.runs.inbox import Inbox, TaskNote


def for_the_agent(note: TaskNote) -> str:
    if not note.question:
        return f"This is about your task, and outranks the plan: {note.text}"
    question = f"An earlier attempt at this task asked:\n\n{prompts.quoted(note.question)}"
    return f"{question}\n\nThe user answers, and this outranks the plan:\n\n{note.text}"


class Notes:
    def __init__(self, inbox: Inbox, recorder: Recorder) -> None:
        self._recorder = recorder
        self._inbox = inbox
        self._lock = threading.Lock()
        self._lent: set[str] = set()
        self._given: set[str] = set()

    @contextlib.contextmanager
    def borrowed(self) -> Iterator[dict[str, str]]:
        """The notes that no other call has, by name. They wait for another call unless they are `delivered`."""
        with self._lock:
            notes = {name: text for name, text in self._inbox.notes().items() if name not in self._lent}
            self._lent.update(notes)
        try:
            yield notes
        finally:
            with self._lock:
                self._lent.difference_update(notes)

    def delivered(self, notes: dict[str, str]) -> None:
        with self._lock:
            self._inbox.discard(notes)

    def of_task(self, plan: Plan, key: str) -> dict[str, TaskNote]:
        finder = Finder(plan, self._recorder.state.lifetimes)
        return {name: note for name, note in self._inbox.task_notes().items() if finder.key(note.key, note.task) == key}

    def give(self, plan: Plan, key: str) -> list[TaskNote]:
        notes = self.of_task(plan, key)
        self._given.update(notes)
        return list(notes.values())

    def has_news(self, plan: Plan, key: str) -> bool:
        return not self._given.issuperset(self.of_task(plan, key))

    def finish(self, plan: Plan, key: str) -> None:
        """The task is finished. A note that came too late for it stays, and the ending says so."""
        self._inbox.discard(self._given.intersection(self.of_task(plan, key)))

    def waiting(self) -> set[str]:
        """The tasks that have a note which no call of this run has had."""
        return {note.task for name, note in self._inbox.task_notes().items() if name not in self._given}
