"""The sole right to run a plan or loop, or to change its state."""

from __future__ import annotations

import time

from wiggum.errors import UserError
from wiggum.runs import place, standing
from wiggum.runs.place import Place
from wiggum.system import files, signals


def _already_active(where: Place) -> UserError:
    signals.linger(lambda: standing.look(where).pid, 1)  # It may be too young to have said who it is.
    found = standing.look(where)
    word = "scheduled" if found.kind == "scheduled" else "active"
    pid = f" (pid {found.pid})" * bool(found.pid)
    return UserError(f"A wiggum run is already {word} for {files.shown(where.subject)}{pid}.", label="")


class RunLock:
    def __init__(self, where: Place) -> None:
        self.place, self.id, self._lock = where, place.new_run_id(), where.lock()
        last = place.find(where.subject)  # It may be running from another directory, or under the bash tool.
        if standing.look(last).live:
            raise _already_active(last)
        while not self._lock.take(self.id):  # A reader, or a run that has just ended, holds it for a moment.
            if standing.look(where).live:
                raise _already_active(where)
            time.sleep(0.01)

    def release(self) -> None:
        self._lock.release()

    def __enter__(self) -> RunLock:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
