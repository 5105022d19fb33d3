"""`max_verify_jobs`: how many runs on this machine may be running their checks at once."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from wiggum.engine.run import Run
from wiggum.runs import registry
from wiggum.system.locks import Lock

MAX_SLOTS = 256


@contextlib.contextmanager
def verification_slot(run: Run) -> Iterator[None]:
    count = min(run.settings.max_verify_jobs, MAX_SLOTS)
    inside_a_check = os.environ.get("WIGGUM_PHASE") == "verify"  # Such a run already has its parent's slot.
    if not count or inside_a_check:
        yield
        return
    slots = [Lock(os.path.join(registry.folder(), ".verify", str(number))) for number in range(count)]

    def take_one() -> bool:
        return any(slot.take() for slot in slots)

    try:
        if not take_one():
            run.wait("slot", f"max_verify_jobs = {count}", take_one)
        yield
    finally:
        for slot in slots:
            slot.release()
