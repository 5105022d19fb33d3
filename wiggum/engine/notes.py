"""The user's notes on their way to the agent. Each goes to one call, even when workers run side by side."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

from wiggum.runs.inbox import Inbox


class Notes:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._lock = threading.Lock()
        self._lent: set[str] = set()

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
