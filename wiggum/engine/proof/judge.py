"""Judging a workspace's work: something must fail without it and pass with it, and what passed must still pass."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from wiggum.engine.checkout import changes
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.throw_away import ThrowAway
from wiggum.engine.proof import trials
from wiggum.engine.proof.baseline import Baseline
from wiggum.engine.proof.checks import Checks
from wiggum.engine.proof.examination import Examination
from wiggum.engine.proof.findings import Finding, Kind
from wiggum.engine.proof.fresh import FreshCheckout, Start
from wiggum.engine.proof.judgement import Judgement, Scope
from wiggum.engine.proof.ledger import Ledger
from wiggum.engine.proof.precheck import Precheck
from wiggum.engine.proof.reading import hazards
from wiggum.engine.proof.reading.split import Split
from wiggum.engine.proof.subject import Claim, Subject
from wiggum.engine.proof.trials import Trials
from wiggum.engine.proof.work import Work
from wiggum.plan.model import digest
from wiggum.runs import events


class Judge:
    def __init__(self, checkout: Checkout, checks: Checks, baseline: Baseline) -> None:
        self.ledger = Ledger(checkout.run)
        self.precheck = Precheck(checkout, checks, baseline)
        self.is_open = False  # Until then, any origin on record may be one that no longer holds.
        self.is_past_proving = False  # The user has said that no command can prove a loop's work.
        self.plan_holds_the_work = False  # A loop's result may be only what it wrote in its task file.
        self._checkout = checkout
        self._checks = checks
        self._baseline = baseline
        self._recorder = checkout.run.recorder
        self._work = Work(checkout)
        self._old_tests_ran: object = None

    @property
    def is_on(self) -> bool:
        return self._checkout.run.settings.proof != "off" and self._recorder.state.origin is not None

    def open(self) -> None:
        """The baseline has been taken, and the work may begin."""
        if self._checkout.git:
            ThrowAway(self._checkout).remove()  # A run may have died with one.
        self._work.begin(self._baseline.failing)
        self.is_open = True

    def move_on(self) -> None:
        """Work has landed, and is the base of what follows."""
        self.precheck.forget()
        if self.is_on:
            self._work.move_on()

    def examine(
        self,
        scope: Scope,
        claims: Sequence[Claim],
        breaks: Sequence[str],
        own_checks: Sequence[str],
        env: Mapping[str, str],
    ) -> Judgement:
        """The checks have just passed on the tree as it is. When this returns, they have run on it last."""
        if scope is Scope.NOTHING or not self.is_on:
            return Judgement()
        subject = self._subject(scope, claims)._replace(breaks=breaks)
        if scope is Scope.HAZARDS:
            self._work.note_touched()
            return Judgement(scope, self._checkout.ownership.version, findings=list(hazards.find(subject.changes)))
        with trials.trying(self._checkout, self._checks, env) as swaps:
            examination = Examination(self._checkout, self._checks, swaps, subject)
            examination.read()
            examination.grade()
            if scope is Scope.PLAN:
                examination.findings += self._old_tests_of_the_plan(swaps, examination)
            elif scope is Scope.LOOP or examination.split.altered:  # If tests were only added, the verdict does this.
                examination.run_old_tests()
        in_a_fresh_checkout = self._try_a_fresh_checkout(subject, own_checks, env) if scope.is_final else None
        version = self._checkout.ownership.version
        if examination.ran_old_tests:
            self._old_tests_ran = self._old_tests_trial(
                {change.path: subject.before for change in examination.split.tests}
            )

        findings = [*examination.findings, *self._if_nothing_changed(scope, subject), *(in_a_fresh_checkout or ())]
        if scope is Scope.WORK and claims and examination.grades[claims[0].key] != "proven":
            findings += self.precheck.weaknesses(claims[0].checks)
        return Judgement(
            scope=scope,
            version=version,
            claims=claims,
            grades={key: "unchecked" if self.is_past_proving else grade for key, grade in examination.grades.items()},
            findings=findings,
            before=subject.before,
            tests=_changed_tests(examination.split),
            let_be=examination.let_be,
            tried_a_fresh_checkout=in_a_fresh_checkout is not None,
        )

    def _old_tests_trial(self, sources: dict[str, str]) -> object:
        """All that its result depends on."""
        return sources, self._checkout.ownership.version, self._checks.passed_final

    def _subject(self, scope: Scope, claims: Sequence[Claim]) -> Subject:
        work = self._work
        ownership = self._checkout.ownership
        out_of_reach = sorted(ownership.edited | ownership.repositories.difference(ownership.start.files))
        if scope is Scope.LOOP:
            changed = work.changes_since_origin()
            return Subject(work.origin["tree"], changed, claims, self._exit_codes_at_origin(), out_of_reach)
        changed = work.changes_in_hand()
        return Subject(work.base, changed, claims, self.precheck.exit_codes, out_of_reach)

    def _exit_codes_at_origin(self) -> dict[str, int]:
        return {step: int(step in self._work.origin["red"]) for step in self._checks.commands}

    def _if_nothing_changed(self, scope: Scope, subject: Subject) -> list[Finding]:
        """The sync is there to tick what is done already, and a task's own `Check:` can bear that out."""
        has_work = bool(subject.changes or subject.out_of_reach or self.plan_holds_the_work)
        if has_work and scope is not Scope.SYNC:
            return []
        if scope is Scope.LOOP:
            return [Finding(Kind.NO_CHANGE, "", "The promise came with no change to any file.")]
        claims = subject.claims[1:] if has_work else subject.claims  # Any work counts for the first.
        unbacked = [claim for claim in claims if claim.needs_work or not self.ledger.has_landed_in_part(claim)]
        what = "It was ticked with no change to any file."
        if scope is Scope.SYNC:
            unbacked = [claim for claim in unbacked if not claim.checks]
            what = "It was ticked as done already, with no change of its own, and has no Check: to show that."
        return [Finding(Kind.NO_CHANGE, "", what, task=claim.key) for claim in unbacked]

    def _old_tests_of_the_plan(self, swaps: Trials, in_hand: Examination) -> list[Finding]:
        """Each test goes back to before a task first altered it. One that has had its concern stays as it was then."""
        sources = {change.path: in_hand.subject.before for change in in_hand.split.tests}
        red: set[str] = set()
        for path, old in self._recorder.state.changed_tests.items():
            full = self._checkout.full(path)
            is_as_a_task_left_it = _mark(changes.text_on_disk(full), os.path.lexists(full)) == old["left_as"]
            if path not in self._checkout.ownership.lent and (is_as_a_task_left_it or path in sources):
                sources[path] = old["source"]
                red.update(old["red"])
        tests = []
        for commit in sorted(set(sources.values())):
            tests += changes.since(self._checkout, commit, {path for path in sources if sources[path] == commit})
        sources = {change.path: sources[change.path] for change in tests}
        if not tests or self._old_tests_ran == self._old_tests_trial(sources):
            return []

        origin = self._work.origin["tree"]
        others = [change for change in self._work.changes_since(origin) if change.path not in sources]
        exit_codes = {step: int(step in red) for step in self._checks.commands}
        subject = Subject(origin, [*tests, *others], (), exit_codes)
        examination = Examination(self._checkout, self._checks, swaps, subject)
        examination.run_tests_from(sources)
        return examination.findings

    def record(self, judgement: Judgement, reason: str) -> None:
        """The work is committed. `reason` is what the agent said when the findings were put to it."""
        if judgement.scope is not Scope.NOTHING:
            self.ledger.enter(judgement, reason)
        if judgement.tests and self._checkout.git and not judgement.scope.is_final:
            self.ledger.note_changed_tests(judgement, self._baseline.failing, self._work.latest())

    def _try_a_fresh_checkout(
        self, subject: Subject, own_checks: Sequence[str], env: Mapping[str, str]
    ) -> list[Finding] | None:
        """With None, nothing was learnt."""
        checkout = self._checkout
        if not checkout.git or not (subject.changes or self._recorder.state.graded_since_origin):
            return None
        origin = self._work.origin
        start = Start(origin["head"], origin["red"], origin["t"])
        uncommitted = checkout.ownership.run_files | checkout.bookkeeping.intersection(checkout.ownership.scan.files)
        return FreshCheckout(checkout, self._checks, env, start).examine(self._checks.runnable(own_checks), uncommitted)


def _changed_tests(split: Split) -> list[events.ChangedTest]:
    found = []
    for change in split.tests:
        old = _mark(change.old_text, change.existed)
        new = _mark(change.new_text, change.exists)
        found.append(events.ChangedTest(path=change.path, old=old, new=new, altered=not split.only_adds(change)))
    return found


def _mark(text: str, exists: bool) -> str:
    return digest(text) if exists else ""
