"""Threads whose work may overlap, except while one of them wants to be alone."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator

from wiggum.system import signals


class Company:
    def __init__(self) -> None:
        self._door = threading.Lock()  # Whoever is alone holds it.
        self._present: set[int] = set()
        self._visits = 0

    @contextlib.contextmanager
    def joined(self) -> Iterator[Callable[[], bool]]:
        """Yields a function that tells whether this thread has had company so far."""
        with signals.holding(self._door):
            met_someone = bool(self._present)
            self._visits += 1
            visit = self._visits
            self._present.add(visit)
        try:
            yield lambda: met_someone or self._visits > visit
        finally:
            self._present.remove(visit)

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        with signals.holding(self._door):
            signals.wait(lambda: not self._present)
            yield
