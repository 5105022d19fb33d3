"""The ways that a run ends."""

from __future__ import annotations

AGAIN = "Run the same command to carry on."


class Ending(Exception):
    """Raised to stop a run, and caught in one place."""

    status = "complete"
    code = 4

    def __init__(self, reason: str = "", advice: str = AGAIN) -> None:
        super().__init__(reason)
        self.reason, self.advice = reason, advice

    def code_or(self, failure: int) -> int:
        """The exit code of a command that has its own code for failing. A signal's still stands."""
        return failure if self.code == Ending.code else self.code

    @property
    def fields(self) -> dict[str, str]:
        return {"status": self.status, "reason": self.reason, "advice": self.advice if self.code else ""}


class Complete(Ending):
    code = 0


class Stalled(Ending):
    status = "stalled"


class Incomplete(Ending):
    status = "incomplete"


class OverBudget(Incomplete):
    """No further call may be made, not even for the summary."""


class Failed(Ending):
    status = "failed"


class Killed(Ending):
    status = "killed"

    def __init__(self, signal: int) -> None:
        super().__init__({2: "interrupted (Ctrl-C)", 1: "its terminal closed"}.get(signal, "terminated"))
        self.code = 128 + signal
