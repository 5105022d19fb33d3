"""A lock that many threads may share, or one may hold alone."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator

from wiggum.system import signals


class SharedLock:
    def __init__(self) -> None:
        self._entry = threading.Lock()  # The exclusive holder keeps it.
        self._present: set[int] = set()
        self._visits = 0

    @contextlib.contextmanager
    def shared(self) -> Iterator[Callable[[], bool]]:
        """Yields a function that tells whether this thread has shared the lock with another so far."""
        with signals.holding(self._entry):
            met_someone = bool(self._present)
            self._visits += 1
            visit = self._visits
            self._present.add(visit)
        try:
            yield lambda: met_someone or self._visits > visit
        finally:
            self._present.remove(visit)

    @contextlib.contextmanager
    def exclusive(self) -> Iterator[None]:
        with signals.holding(self._entry):
            signals.wait(lambda: not self._present)
            yield
