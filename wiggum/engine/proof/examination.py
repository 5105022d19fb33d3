"""Judging one piece of work: reading its change, and asking what the checks say without parts of it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.swap import CannotSwap
from wiggum.engine.proof.checks import Checks
from wiggum.engine.proof.findings import Finding, Kind
from wiggum.engine.proof.grading import Grading
from wiggum.engine.proof.old_tests import OldTests
from wiggum.engine.proof.reading import hazards, lesser, switched_off
from wiggum.engine.proof.reading.declared import Declared
from wiggum.engine.proof.reading.split import Split
from wiggum.engine.proof.subject import Subject
from wiggum.engine.proof.trials import Trials
from wiggum.runs.events import Grade


class Examination:
    """The checks have just passed on the work. Each method asks one question, and adds what it finds."""

    def __init__(self, checkout: Checkout, checks: Checks, trials: Trials, subject: Subject) -> None:
        self._checkout = checkout
        self._checks = checks
        self._trials = trials
        self.subject = subject
        self._steps = [*checks.commands, *checks.final]
        self.split = Split(checkout, subject.changes, self._steps)
        self._declared = Declared(subject.breaks, checkout.from_cwd)
        self.findings: list[Finding] = []
        self.grades: dict[str, Grade] = {}
        self.ran_old_tests = False

    def read(self) -> None:
        subject = self.subject
        undeclared = self.split
        if subject.breaks:
            undeclared = Split(self._checkout, self._declared.rest_of(subject.changes), self._steps)
        self.findings += switched_off.find(undeclared)
        self.findings += self._declared.findings(self.split)
        self.findings += hazards.find(subject.changes)
        self.findings += lesser.find(self.split)
        if subject.claims:
            names = [self._checkout.from_cwd(change.path) for change in self.split.code]
            self.findings += lesser.outside(names, [entry for claim in subject.claims for entry in claim.files])

    def grade(self) -> None:
        """The scripts that a claim's own checks run count as tests here, though no step may run them."""
        own_checks = [command for claim in self.subject.claims for command in claim.checks]
        split = Split(self._checkout, self.subject.changes, [*self._steps, *own_checks])
        grading = Grading(self._checkout, self._checks, self._trials, self.subject, split)
        self.grades = grading.grades()
        self.findings += grading.findings

    @cached_property
    def let_be(self) -> set[str]:
        """The tests whose change was declared, and with them those that were only added, which they may need."""
        declared = {change.path for change in self.split.altered if self._declared.covers(change)}
        added = {change.path for change in self.split.tests if self.split.only_adds(change)}
        return declared | added if declared else set()

    def run_old_tests(self, accepted: Collection[str] = ()) -> None:
        """The `accepted` tests stay as they are now."""
        kept = self.let_be.union(accepted)
        sources = {change.path: self.subject.before for change in self.split.tests if change.path not in kept}
        self.run_tests_from(sources)

    def run_tests_from(self, sources: Mapping[str, str]) -> None:
        before = self.subject.exit_codes_before
        green = [step for step in self._checks.commands if step in self._checks.passed and not before.get(step)]
        steps = self._checks.repeatable([*green, *self._checks.passed_final])
        changed_code = self.split.code or self.subject.out_of_reach
        if not changed_code or not sources or not steps:
            return
        old_tests = OldTests(self._trials, self.split, sources)
        try:
            failure = old_tests.first_failure(steps)
            if failure and failure.command not in before:
                failure = old_tests.first_failure(self._green_before(steps))
        except CannotSwap as why:
            self.findings.append(Finding(Kind.NOT_TRIED, "", f"The old tests were not run: {why}."))
            return
        self.ran_old_tests = True
        if failure:
            self.findings.append(old_tests.finding(failure))

    def _green_before(self, steps: Sequence[str]) -> list[str]:
        """With no baseline, this takes a run without any of the work."""
        sources = {change.path: self.subject.before for change in self.subject.changes}
        with self._trials.swapped(sources, "before") as trial:
            return [step for step in steps if trial.run(step).code == 0]
