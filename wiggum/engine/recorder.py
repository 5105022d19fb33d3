"""While a run lives, this is the only writer of its journal. It also passes each event to the views."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import cast

from wiggum.runs import events
from wiggum.runs.journal import Journal
from wiggum.runs.state import State
from wiggum.system import secrets

MAX_REMARKS = 200
Sink = Callable[[events.Event], object]


def _masked(value: object) -> object:
    if isinstance(value, list):
        return [_masked(item) for item in value]
    if isinstance(value, dict):
        return {key: _masked(item) for key, item in value.items()}
    return secrets.mask(value) if isinstance(value, str) else value


class Recorder:
    def __init__(self, journal_path: str, sinks: Sequence[Sink]) -> None:
        self._journal = Journal(journal_path)
        self._sinks = sinks
        self._lock = threading.RLock()
        self._thread = threading.local()
        self._remarks: list[str] = []
        self._standing: dict[str, str] = {}
        self._forgives_write_errors = False
        self.previous = self._journal.state.copy()  # This is how the last run left things.
        self.started = time.time()

    @property
    def state(self) -> State:
        """What all the events so far add up to."""
        return self._journal.state

    def snapshot(self) -> State:
        """A copy of the state, which other workers' events leave alone."""
        with self._lock:
            return self.state.copy()

    @property
    def remarks(self) -> list[str]:
        return [*self._remarks, *(text for text in self._standing.values() if text)]

    def start(self, event: events.Start) -> None:
        self.started = time.time()
        self._journal.prune()
        self.emit(event)

    def emit(self, event: events.StoredEvent) -> None:
        """Store the event, and show it. No secret in it gets any further."""
        self._prepare(event)
        with self._lock:
            with self._writing():
                self._journal.append(event)
            self._tell_views(event)

    def show(self, event: events.PassingEvent) -> None:
        """Show the event without storing it."""
        self._prepare(event)
        with self._lock:
            self._tell_views(event)

    def say(self, text: str) -> None:
        self.emit(events.Notice(type="notice", level="info", text=text))

    def warn(self, text: str) -> None:
        self.emit(events.Notice(type="notice", level="warning", text=text))

    def remark(self, text: str) -> None:
        """Keep this for the ending, the summary and the report."""
        with self._lock:
            if text in self._remarks:
                return
            if len(self._remarks) < MAX_REMARKS:
                self._remarks.append(text)
            else:
                self._standing["more"] = "There are more remarks in the run's journal."
            self.emit(events.Remark(type="remark", text=text))

    def state_of_affairs(self, topic: str, text: str) -> None:
        """A remark on how things stand, which replaces the last on its topic. An empty one withdraws it."""
        self._standing[topic] = text

    @contextlib.contextmanager
    def as_worker(self, name: str) -> Iterator[None]:
        """Mark the events of this thread as those of a parallel worker."""
        self._thread.worker = name
        try:
            yield
        finally:
            del self._thread.worker

    def forgive_write_errors(self) -> None:
        """From here on, a full disk must not keep the ending from being told."""
        self._forgives_write_errors = True

    def _prepare(self, event: events.Event) -> None:
        fields = cast("dict[str, object]", event)
        fields.update({name: _masked(fields[name]) for name in events.WORDS if name in fields})
        event["t"] = round(time.time(), 3)
        if hasattr(self._thread, "worker"):
            event["worker"] = self._thread.worker

    def _tell_views(self, event: events.Event) -> None:
        for sink in self._sinks:
            with self._writing():
                sink(event)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError:
            if not self._forgives_write_errors:
                raise
