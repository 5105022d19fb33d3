"""Sharing a machine: turns in one work tree, and slots for verification."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from wiggum.engine.run import Run
from wiggum.runs import registry
from wiggum.system import family
from wiggum.system.locks import Lock


class CheckoutLock:
    """Whoever waits holds the gate, so a run that gives up its turn cannot take it straight back."""

    def __init__(self, run: Run, store: str) -> None:
        self._run = run
        self._turn, self._gate = Lock(os.path.join(store, "turn")), Lock(os.path.join(store, "gate"))

    def _try(self) -> bool:
        shared = any(family.run_of(mark) == self._turn.holder() for mark in family.inherited())
        return shared or (self._gate.take() and self._turn.take(self._run.id))

    def take(self) -> None:
        try:
            if not self._turn.mine and not self._try():
                self._run.wait("turn", "another run is at work in this checkout", self._try)
        finally:
            self._gate.release()

    def give(self) -> None:
        self._turn.release()

    def wanted(self) -> bool:
        return not self._turn.mine or self._gate.held()


@contextlib.contextmanager
def verification_slot(run: Run) -> Iterator[None]:
    """One of the machine's `max_verify_jobs` slots. A run inside a check already has its parent's."""
    most = 0 if os.environ.get("WIGGUM_PHASE") == "verify" else min(run.settings.max_verify_jobs, 256)
    slots = [Lock(os.path.join(registry.folder(), ".verify", str(number))) for number in range(most)]

    def taken() -> bool:
        return not slots or any(slot.take() for slot in slots)

    try:
        if not taken():
            run.wait("slot", f"max_verify_jobs = {most}", taken)
        yield
    finally:
        for slot in slots:
            slot.release()
