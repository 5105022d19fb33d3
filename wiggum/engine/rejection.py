"""Why work cannot land."""

from __future__ import annotations

import enum
from typing import NamedTuple

from wiggum.engine import prompts
from wiggum.system.output import one_line


class Cause(enum.Enum):
    """The journal stores these values."""

    CHECK = "check"
    HOOK = "hook"  # Git would not commit the work.
    SECRET = "secret"
    REVIEW = "review"
    SILENT_REVIEW = "silent"  # The reviewer gave no verdict.
    MERGE = "merge"  # The work does not go with what has landed meanwhile.
    STUCK = "stuck"  # The work changes an uncommitted file of the user's.
    OVERTAKEN = "overtaken"  # Someone else moved the branch first, so the landing is tried again.


class Rejection(NamedTuple):
    cause: Cause
    what: str  # For a check, this is its command.
    output: str

    @property
    def description(self) -> str:
        if self.cause is Cause.CHECK:
            return f"`{self.what}`"
        return self.what

    @property
    def complaint(self) -> str:
        """To follow the description. A hook's name says nothing of why it refused."""
        if self.cause is Cause.SECRET:
            return f": {one_line(self.output, 400)}"
        return f": {one_line(self.output[-400:], 400)}" if self.cause is Cause.HOOK and self.output else ""

    @property
    def why(self) -> str:
        return self.output if self.cause is Cause.STUCK else f"it fails {self.description}{self.complaint}"

    @property
    def lesson(self) -> str:
        """What a later attempt should know."""
        return f"It failed {self.description}:\n\n{prompts.quoted(self.output)}"


OVERTAKEN = Rejection(Cause.OVERTAKEN, "the landing", "Someone else kept moving the branch.")
MAX_TIMES_OVERTAKEN = 10
