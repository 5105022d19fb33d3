"""Runs that share a checkout take turns in it."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from wiggum.engine.run import Run
from wiggum.runs import place
from wiggum.system import family
from wiggum.system.locks import Lock


class CheckoutLock:
    """Whoever waits holds the gate, so a run that gives up its turn cannot take it straight back."""

    def __init__(self, run: Run, store: str) -> None:
        self._run = run
        self._turn = place.turn(store)
        self._gate = Lock(os.path.join(store, "gate"))

    @property
    def wanted(self) -> bool:
        """Whether another run is waiting, or has the turn."""
        return not self._turn.mine or self._gate.held()

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        try:
            self._take()
            yield
        finally:
            self._turn.release()

    @contextlib.contextmanager
    def given_up(self) -> Iterator[None]:
        """Let other runs have the checkout, then wait for it again. A run that is ending does not wait."""
        self._turn.release()
        yield
        self._take()

    def take_turns(self) -> None:
        """Let a run that is waiting go first."""
        self._turn.release()
        self._take()

    def _take(self) -> None:
        try:
            if not self._turn.mine and not self._try_to_take():
                self._run.wait("turn", "another run is at work in this checkout", self._try_to_take)
        finally:
            self._gate.release()

    def _try_to_take(self) -> bool:
        holder = self._turn.holder()
        nested_in_holder = any(family.run_of(mark) == holder for mark in family.inherited())
        if nested_in_holder:  # The holder is waiting for this run, so they share the turn.
            return True
        return self._gate.take() and self._turn.take(self._run.id)
