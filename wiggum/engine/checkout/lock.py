"""The user's folder serves one run at a time: to be copied, to take a delivery, or for a whole run in place."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from wiggum.engine.run import Run
from wiggum.runs import place
from wiggum.system import family


class FolderLock:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._turn = place.turn(place.store(run.cwd))

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        try:
            self._take()
            yield
        finally:
            self._turn.release()

    @contextlib.contextmanager
    def given_up(self) -> Iterator[None]:
        """Let other runs have the folder, then wait for it again. A run that is ending does not wait."""
        self._turn.release()
        yield
        self._take()

    def _take(self) -> None:
        if not self._try_to_take():
            self._run.wait("turn", "another run is at work in this folder", self._try_to_take)

    def _try_to_take(self) -> bool:
        if self._turn.take(self._run.id):
            return True
        holder = self._turn.holder()  # If it is waiting for this run, they share the turn.
        return any(family.run_of(mark) == holder for mark in family.inherited())
