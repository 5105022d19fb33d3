"""The ways that a run ends."""

from __future__ import annotations

import errno
import os
import signal

from wiggum.errors import UserError
from wiggum.runs.events import Status
from wiggum.system import signals

RUN_AGAIN = "Run the same command to carry on."
PUT_RIGHT = "Put that right, then run the same command."


class Ending(Exception):
    """Any part of the engine raises one of the subclasses to stop the run. The loop catches it."""

    status: Status = "failed"
    code = 4

    def __init__(self, reason: str = "", advice: str = RUN_AGAIN) -> None:
        super().__init__(reason)
        self.reason = reason
        self.advice = advice

    def code_or(self, failure: int) -> int:
        """The exit code of a command that has its own code for failing. A signal's code still stands."""
        if self.code == Ending.code:
            return failure
        return self.code


class Finished(Ending):
    """All the work has landed, and every check is green."""


class Held(Finished):
    """Concerns are open. Accepting the last of them makes the work complete."""

    status = "incomplete"


class Complete(Finished):
    status = "complete"
    code = 0

    def __init__(self) -> None:
        super().__init__(advice="")


class Stalled(Ending):
    status = "stalled"


class Incomplete(Ending):
    status = "incomplete"


class OverBudget(Incomplete):
    """No further call may be made, not even for the summary."""


class NeedsAPerson(Incomplete):
    """All the work has landed, and no agent can do what is left."""

    def __init__(self, reason: str, remedy: str) -> None:
        super().__init__(reason, f"{remedy} Then run the same command.")
        self.remedy = remedy


class Failed(Ending):
    status = "failed"


class Killed(Ending):
    status = "killed"

    def __init__(self, signal_number: int) -> None:
        if signal_number == signal.SIGINT:
            reason = "interrupted (Ctrl-C)"
        elif signal_number == signal.SIGHUP:
            reason = "its terminal closed"
        else:
            reason = "terminated"
        super().__init__(reason)
        self.code = 128 + signal_number


class DiskFull(Failed):
    def __init__(self) -> None:
        super().__init__("the disk is full", "Free some space, then run the same command.")


STOPS_A_CHAIN = (Killed, OverBudget, DiskFull)  # even one of independent plans

# All that may stop a run. Any other exception is a bug in wiggum.
STOPS = (Ending, signals.Interrupted, UserError, OSError)


def as_ending(error: BaseException) -> Ending:
    if isinstance(error, Ending):
        return error
    if isinstance(error, signals.Interrupted):
        return Killed(error.number)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DiskFull()
    if os.strerror(errno.ENOSPC) in str(error):  # Git reports a full disk only in words.
        return DiskFull()
    return Failed(str(error), PUT_RIGHT)


def blame_full_disk(ending: Ending, folder: str) -> Ending:
    """On a full disk, checks and agents fail in many ways. The ending names the real cause."""
    if isinstance(ending, (Finished, Killed)):
        return ending
    try:
        disk = os.statvfs(folder)
    except OSError:
        return ending
    if disk.f_blocks > 0 and disk.f_bavail == 0:
        return DiskFull()
    return ending
