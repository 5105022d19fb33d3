"""Judging a workspace's work: something must fail without it and pass with it, and what passed must still pass."""

from __future__ import annotations

import enum
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from wiggum.engine.checkout import changes, user_work
from wiggum.engine.checkout.changes import FileChange
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.proof import trials
from wiggum.engine.proof.baseline import Baseline
from wiggum.engine.proof.checks import Checks
from wiggum.engine.proof.examination import Examination
from wiggum.engine.proof.findings import Finding, Kind
from wiggum.engine.proof.fresh import FreshCheckout, Start
from wiggum.engine.proof.ledger import NO_TASK, Ledger
from wiggum.engine.proof.precheck import Precheck
from wiggum.engine.proof.subject import Claim, Subject
from wiggum.engine.proof.trials import Trials
from wiggum.runs import events


class Scope(enum.Enum):
    """What a step has judged."""

    NOTHING = enum.auto()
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
    grades: Mapping[str, events.Grade] = {}
    findings: Sequence[Finding] = ()
    before: str = ""
    tests: Sequence[str] = ()  # The work changed these paths of tests,
    alters_tests: bool = False  # and did more than add some.

    @property
    def owner(self) -> Claim:
        """The task that the findings belong to."""
        return self.claims[0] if self.claims and not self.scope.is_final else NO_TASK


class Judge:
    def __init__(self, checkout: Checkout, checks: Checks, baseline: Baseline) -> None:
        self.ledger = Ledger(checkout.run)
        self.precheck = Precheck(checkout, checks, baseline)
        self._checkout = checkout
        self._checks = checks
        self._recorder = checkout.run.recorder
        self._uncommitted_base = ""
        self._old_tests_ran: tuple[str, int] | None = None  # They were those of this commit, on this version.

    @property
    def is_on(self) -> bool:
        return self._checkout.run.settings.proof != "off" and self._recorder.state.origin is not None

    def open(self, red: frozenset[str]) -> None:
        """Note where the work begins, unless an earlier run began it and has left it unfinished."""
        checkout = self._checkout
        if checkout.run.settings.proof == "off":
            return
        self.move_on()
        if checkout.git:
            FreshCheckout(checkout, self._checks, {}).remove()  # A run may have died with one.
        if not self._can_carry_on(self._recorder.state.origin):
            event = events.Origin(
                type="origin", run=checkout.run.id, head=checkout.base, tree=self._base, red=sorted(red)
            )
            self._recorder.emit(event)

    def _can_carry_on(self, origin: events.Origin | None) -> bool:
        git = self._checkout.git
        if origin is None or git is None or not origin["head"]:
            return origin is not None
        return bool(git.resolve(origin["tree"] + "^{tree}")) and git.contains("HEAD", origin["head"])

    def move_on(self) -> None:
        """Work has landed. With `--no-commit` there is no commit to show for it, so git keeps a tree."""
        self.precheck.forget()
        if self._checkout.git and not self._checkout.makes_commits and self._checkout.run.settings.proof != "off":
            self._uncommitted_base = self._tree_on_disk()

    @property
    def _base(self) -> str:
        return self._uncommitted_base or self._checkout.base

    def _tree_on_disk(self) -> str:
        checkout = self._checkout
        assert checkout.git
        return checkout.git.tree(checkout.head, checkout.ownership.run_files)

    def _changes_since(self, before: str) -> list[FileChange]:
        checkout = self._checkout
        ownership = checkout.ownership
        if not checkout.git:
            paths = checkout.scanner.changed(ownership.start, ownership.scan)
        elif checkout.makes_commits:
            paths = {*ownership.run_files, *checkout.git.changed(before, checkout.head)}
        else:
            paths = set(checkout.git.changed(before, self._tree_on_disk()))
        return changes.since(checkout, before, paths - checkout.bookkeeping - ownership.user_files)

    # Judging.

    def examine(self, scope: Scope, claims: Sequence[Claim], env: Mapping[str, str]) -> Judgement:
        """The checks have just passed on the tree as it is. When this returns, they have run on it last."""
        if scope is Scope.NOTHING or not self.is_on:
            return Judgement()
        with trials.trying(self._checkout, self._checks, env) as swaps:
            subject = self._whole_loop(claims) if scope is Scope.LOOP else self._work_in_hand(claims)
            work = Examination(self._checkout, self._checks, swaps, subject)
            work.read()
            work.grade()
            work.findings += self._if_nothing_changed(scope, subject)
            if scope is Scope.PLAN:
                work.findings += self._old_tests_of_the_plan(swaps)
            elif scope is Scope.LOOP or work.split.altered:  # Where tests were only added, this waits for the verdict.
                work.run_old_tests()
        version = self._checkout.ownership.version
        if work.ran_old_tests:
            self._old_tests_ran = (subject.before, version)
        if scope is Scope.WORK and claims and work.grades[claims[0].key] != "proven":
            work.findings += self.precheck.weaknesses(claims[0].checks)
        tests = [change.path for change in work.split.tests]
        return Judgement(
            scope, version, claims, work.grades, work.findings, subject.before, tests, bool(work.split.altered)
        )

    def _work_in_hand(self, claims: Sequence[Claim]) -> Subject:
        strays = sorted(self._checkout.ownership.fresh_strays)
        return Subject(self._base, self._changes_since(self._base), claims, self.precheck.exit_codes, strays)

    def _whole_loop(self, claims: Sequence[Claim]) -> Subject:
        """What a person committed meanwhile is not the loop's work."""
        checkout = self._checkout
        origin = self._origin
        if checkout.git:
            by_others = user_work.committed_by_others(checkout.git, origin["head"], checkout.head)
            found = [change for change in self._changes_since(origin["tree"]) if change.path not in by_others]
        else:
            found = changes.since(checkout, "", checkout.ownership.run_files)
        return Subject(origin["tree"], found, claims, self._exit_codes_at_origin(), sorted(checkout.ownership.strays))

    @property
    def _origin(self) -> events.Origin:
        origin = self._recorder.state.origin
        assert origin
        return origin

    def _exit_codes_at_origin(self) -> dict[str, int]:
        return {step: int(step in self._origin["red"]) for step in self._checks.commands}

    def _if_nothing_changed(self, scope: Scope, subject: Subject) -> list[Finding]:
        """The sync is there to tick what is done already, and a task's own `Check:` can bear that out."""
        if subject.changes or subject.out_of_reach or not subject.claims:
            return []
        if scope is Scope.LOOP:
            return [Finding(Kind.NO_CHANGE, "", "The promise came with no change to any file.")]
        unbacked = [claim for claim in subject.claims if not self.ledger.has_landed_in_part(claim)]
        what = "It was ticked with no change to any file."
        if scope is Scope.SYNC:
            unbacked = [claim for claim in unbacked if not claim.checks]
            what = "It was ticked as done already, with no change, and has no Check: to show that."
        return [Finding(Kind.NO_CHANGE, "", what, task=claim.key) for claim in unbacked]

    def _old_tests_of_the_plan(self, swaps: Trials) -> list[Finding]:
        """The tests go back to before the first was altered. One that has had its concern stays as it was then."""
        state = self._recorder.state
        before = self._origin["tree"] if state.tests_unaltered_at is None else state.tests_unaltered_at
        if not state.changed_tests or self._old_tests_ran == (before, self._checkout.ownership.version):
            return []
        subject = Subject(before, self._changes_since(before), (), self._exit_codes_at_origin())
        plan = Examination(self._checkout, self._checks, swaps, subject)
        sources = {}
        for change in plan.split.tests:
            reported_at = state.changed_tests.get(change.path)
            if reported_at is not None:
                sources[change.path] = reported_at or before
        if self._differs_from(sources):
            plan.run_tests_from(sources)
        return plan.findings

    def _differs_from(self, sources: Mapping[str, str]) -> bool:
        for commit in set(sources.values()):
            if changes.since(self._checkout, commit, {path for path in sources if sources[path] == commit}):
                return True
        return False

    def questions(self, judgement: Judgement) -> list[Finding]:
        """What to put to the agent. It has answered already for a concern that is on record."""
        asked = [finding for finding in judgement.findings if finding.is_put_to_the_agent]
        return [finding for finding in asked if not self.ledger.knows(finding, judgement.owner)]

    # Once the work is committed.

    def record(self, judgement: Judgement, reason: str) -> None:
        """`reason` is what the agent said when the findings were put to it."""
        if judgement.scope is Scope.NOTHING:
            return
        if judgement.scope.is_final:
            asked_again = set(Kind) - {Kind.FRESH_CHECKOUT} if judgement.scope is Scope.LOOP else {Kind.OLD_TEST}
            self.ledger.withdraw_all_but(judgement.findings, asked_again)
        claims = {claim.key: claim for claim in judgement.claims}
        for key, grade in judgement.grades.items():
            self.ledger.grade(claims[key], grade)
        for finding in judgement.findings:
            if finding.task:
                self.ledger.add([finding], claims[finding.task])
        general = [finding for finding in judgement.findings if not finding.task]
        self.ledger.add(general, judgement.owner, reason, provisional=judgement.scope.is_final)
        self.ledger.remark_on(general, judgement.owner.title)
        if judgement.tests and self._checkout.git and not judgement.scope.is_final:
            self._record_changed_tests(judgement)

    def _record_changed_tests(self, judgement: Judgement) -> None:
        checkout = self._checkout
        reported = any(finding.is_concern and finding.is_put_to_the_agent for finding in judgement.findings)
        reported_at = ""
        if reported:
            reported_at = checkout.head if checkout.makes_commits else self._tree_on_disk()
        event = events.TestsChanged(
            type="tests-changed",
            paths=list(judgement.tests),
            before=judgement.before,
            altered=judgement.alters_tests,
            reported_at=reported_at,
        )
        self._recorder.emit(event)

    def try_a_fresh_checkout(self, own_checks: Sequence[str], env: Mapping[str, str]) -> None:
        checkout = self._checkout
        if not self.is_on or not checkout.git or not self._recorder.state.graded_since_origin:
            return
        start = Start(self._origin["head"], self._origin["red"], self._origin["t"])
        fresh = FreshCheckout(checkout, self._checks, env)
        findings = fresh.examine(start, self._checks.runnable(own_checks), checkout.ownership.run_files)
        self.ledger.withdraw_all_but(findings, {Kind.FRESH_CHECKOUT})
        self.ledger.add(findings, NO_TASK, provisional=True)
