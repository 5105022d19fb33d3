"""What the judge makes of some work."""

from __future__ import annotations

import enum
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from wiggum.engine.proof.findings import Finding
from wiggum.engine.proof.subject import NO_TASK, Claim
from wiggum.runs.events import ChangedTest, Grade


class Scope(enum.Enum):
    """What a step has judged."""

    NOTHING = enum.auto()
    HAZARDS = enum.auto()  # Only whether the work in hand would commit a huge file.
    WORK = enum.auto()  # The work in hand.
    SYNC = enum.auto()  # The same, but its ticks are for work that is said to be there already.
    PLAN = enum.auto()  # The work in hand, and the old tests against all that the plan's tasks have done.
    LOOP = enum.auto()  # All that was done since the loop began, as one piece of work.

    @property
    def is_final(self) -> bool:
        return self in (Scope.PLAN, Scope.LOOP)


class Judgement(NamedTuple):
    scope: Scope = Scope.NOTHING
    version: int = -1  # It holds for this version of the tree.
    claims: Sequence[Claim] = ()
    grades: Mapping[str, Grade] = {}
    findings: Sequence[Finding] = ()
    before: str = ""
    tests: Sequence[ChangedTest] = ()
    let_be: Collection[str] = ()  # Under a `Breaks:` line, these tests count as they are now.
    tried_a_fresh_checkout: bool = False

    @property
    def owner(self) -> Claim:
        """The task that the findings belong to."""
        if self.scope.is_final or not self.claims:
            return NO_TASK
        return self.claims[0]
