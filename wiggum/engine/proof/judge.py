"""The judge. Something must fail without the work and pass with it, and what passed before must still pass."""

from __future__ import annotations

import enum
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from wiggum.engine.proof import grading, old_tests
from wiggum.engine.proof.change import NO_TASK, Change, Claim
from wiggum.engine.proof.findings import Finding
from wiggum.engine.proof.reading import lesser, switched_off
from wiggum.engine.proof.trials import Trials


class Scope(enum.Enum):
    """What is judged."""

    NOTHING = enum.auto()
    ITERATION = enum.auto()  # Only whether the work in hand would commit a huge file.
    WORK = enum.auto()  # The work in hand.
    SYNC = enum.auto()  # The same, but its ticks are for work that is said to be there already.
    CHORE = enum.auto()  # The work in hand, which claims no task. Any step may have been red before it.
    PLAN = enum.auto()  # The work in hand, and the old tests against all that the plan's tasks have done.
    LOOP = enum.auto()  # All that was done since the loop began, as one piece of work.

    @property
    def is_final(self) -> bool:
        """Final work must pass the slow steps too, and a fresh checkout."""
        return self in (Scope.PLAN, Scope.LOOP)


class Judgement(NamedTuple):
    change: Change | None = None
    marks: Mapping[str, grading.Mark] = {}  # by the claim's key
    findings: Sequence[Finding] = ()
    scope: Scope = Scope.NOTHING
    version: int = -1  # It holds for this version of the tree.
    tried_a_fresh_checkout: bool = False

    @property
    def claims(self) -> Sequence[Claim]:
        return self.change.claims if self.change else []

    @property
    def owner(self) -> Claim:
        """The task that the findings belong to."""
        if self.scope.is_final or not self.claims:
            return NO_TASK
        return self.claims[0]

    def grade(self, key: str) -> str:
        return self.marks[key].grade if key in self.marks else ""

    @property
    def questions(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_put_to_the_agent]


def judge(change: Change, trials: Trials, tests_as_they_were: Mapping[str, str]) -> Judgement:
    """Read the change, and ask what the checks say without its code, and with these old tests."""
    findings = list(_read(change))
    marks, doubts = grading.grade(change, trials)
    broken = old_tests.run(change, trials, tests_as_they_were)
    return Judgement(change, marks, [*findings, *doubts, *broken])


def _read(change: Change) -> Iterator[Finding]:
    rest = change.declared.rest_of(change.files)
    yield from switched_off.find(change.split if rest == list(change.files) else change.split_of(rest))
    yield from change.declared.findings(change.split)
    git = change.checkout.git
    yield from (huge for huge in lesser.huge_files(change.files) if not (git and git.keeps_in_lfs(huge.file)))
    yield from lesser.find(change.split)
    names = [change.checkout.from_cwd(file.path) for file in change.split.code]
    yield from lesser.outside(names, [entry for claim in change.claims for entry in claim.files])
