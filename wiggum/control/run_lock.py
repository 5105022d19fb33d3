"""The sole right to run a plan or loop, or to change its state."""

from __future__ import annotations

import time

from wiggum.errors import UserError
from wiggum.runs import older_tools, place, run_status
from wiggum.runs.place import Place
from wiggum.system import files, signals

_RETRY_EVERY = 0.01  # seconds
_PID_PATIENCE = 1  # seconds


class RunLock:
    """Making one takes the lock, or raises if a run is live."""

    def __init__(self, where: Place) -> None:
        self.place = where
        self.id = place.new_run_id()
        self._lock = where.lock()
        last_place = place.find(where.subject)  # The plan may be running from another directory.
        _refuse_if_live(last_place)
        older_tools.refuse_if_live(last_place)
        # A reader, or a run that has just ended, holds the lock for a moment.
        while not self._lock.take(self.id):
            _refuse_if_live(where)
            time.sleep(_RETRY_EVERY)

    def release(self) -> None:
        self._lock.release()

    def __enter__(self) -> RunLock:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def _refuse_if_live(where: Place) -> None:
    if not run_status.look(where).live:
        return
    # It may be too young to have said who it is.
    signals.wait_briefly(lambda: run_status.look(where).pid, _PID_PATIENCE)
    found = run_status.look(where)
    word = "scheduled" if found.kind == "scheduled" else "active"
    message = f"A wiggum run is already {word} for {files.shown(where.subject)}"
    if found.pid:
        message += f" (pid {found.pid})"
    raise UserError(f"{message}.", label="")
