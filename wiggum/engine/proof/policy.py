"""What to do about rejected work: ask for a fix, excuse the check, or give up. This module only decides."""

from __future__ import annotations

import enum
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from wiggum.config import Settings
from wiggum.engine.rejection import Cause, Rejection

MAX_IDLE_FIXES = 2  # One fix call that changes nothing may be a slip. A second in a row is the answer.


class Leniency(enum.Enum):
    """When work may land under a check that was red at the baseline."""

    NEVER = enum.auto()
    AFTER_FIXES = enum.auto()
    AT_ONCE = enum.auto()


class Action(enum.Enum):
    FIX = enum.auto()
    EXCUSE = enum.auto()
    GIVE_UP = enum.auto()


class PassNumber(NamedTuple):
    """Which pass of the checks this is within an attempt, and the most that there can be."""

    number: int
    of: int


def excusable(leniency: Leniency, red_at_baseline: Collection[str], own_checks: Collection[str]) -> set[str]:
    """The checks that the work may not have to answer for. A task's own `Check:` is never among them."""
    if leniency is Leniency.NEVER:
        return set()
    return set(red_at_baseline).difference(own_checks)


def fix_limit(cause: Cause, settings: Settings) -> int:
    if cause is Cause.REVIEW:
        return settings.max_review_rounds
    if cause in (Cause.SILENT_REVIEW, Cause.STUCK, Cause.OVERTAKEN):  # No fix call can help with these.
        return 0
    return settings.max_validation_retries


class FixPolicy:
    """Counts the fix calls of one attempt."""

    def __init__(self, settings: Settings, may_fix: bool) -> None:
        self._settings = settings
        self._may_fix = may_fix
        self._fixes: Counter[Cause] = Counter()
        self._idle_fixes = 0
        self._last_fixed = ""
        self.calls = 0

    def decide(self, rejection: Rejection, excusable_checks: Collection[str], blocked: bool) -> Action:
        if blocked or not self._may_fix:
            return Action.GIVE_UP
        within_limit = self.fixes_for(rejection.cause) < fix_limit(rejection.cause, self._settings)
        going_nowhere = rejection.what == self._last_fixed and self._idle_fixes >= MAX_IDLE_FIXES
        if within_limit and not going_nowhere:
            return Action.FIX
        if rejection.cause is Cause.CHECK and rejection.what in excusable_checks:
            return Action.EXCUSE
        return Action.GIVE_UP

    def count_fix(self, rejection: Rejection, changed_something: bool) -> None:
        self.calls += 1
        self._fixes[_counted_as(rejection.cause)] += 1
        if changed_something or rejection.what != self._last_fixed:
            self._idle_fixes = 0
        if not changed_something:
            self._idle_fixes += 1
        self._last_fixed = rejection.what

    def count_excuse(self) -> None:
        """The calls that were spent on an excused check are not held against the next one."""
        self._fixes[Cause.CHECK] = 0

    def fixes_for(self, cause: Cause) -> int:
        return self._fixes[_counted_as(cause)]

    @property
    def next_pass(self) -> PassNumber:
        most_fixes = self._settings.max_validation_retries if self._may_fix else 0
        return PassNumber(self.fixes_for(Cause.CHECK) + 1, of=most_fixes + 1)


def _counted_as(cause: Cause) -> Cause:
    """A commit hook is one more check, and so is the search for secrets. So they share a count."""
    if cause in (Cause.HOOK, Cause.SECRET):
        return Cause.CHECK
    return cause
