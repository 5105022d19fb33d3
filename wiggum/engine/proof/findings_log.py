"""Putting grades and findings on record. The journal keeps them from one run of a plan to the next."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterable, Iterator

from wiggum.engine.ending import Complete, Finished, Held
from wiggum.engine.proof.change import NO_TASK, Claim
from wiggum.engine.proof.findings import Finding, Kind, capped
from wiggum.engine.proof.judge import Judgement, Scope
from wiggum.engine.run import Run
from wiggum.plan.model import Plan, digest
from wiggum.runs import events, proof
from wiggum.system.output import in_quotes, listed, one_line

MAX_FINDINGS = 50  # of each kind, for one change
MAX_EVIDENCE_CHARACTERS = 50_000
MAX_REMARKS = 10


def mark(text: str, exists: bool) -> str:
    """What the journal knows a version of a test file by."""
    return digest(text) if exists else ""


class FindingsLog:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._recorder = run.recorder

    @property
    def _origin_run(self) -> str:
        origin = self._recorder.state.origin
        return origin["run"] if origin else self._run.id

    def _id(self, finding: Finding, claim: Claim) -> str:
        """It is the same when the same work is judged again, so that an acceptance lasts."""
        return digest(repr((self._origin_run, claim.key, finding.kind.value, finding.file, finding.what, finding.mark)))

    def knows(self, finding: Finding, claim: Claim) -> bool:
        return self._id(finding, claim) in self._recorder.state.concerns

    def enter(self, judgement: Judgement, reason: str) -> None:
        if judgement.scope is Scope.LOOP:
            self.withdraw_all_but(judgement.findings, set(Kind) - {Kind.FRESH_CHECKOUT})
        elif judgement.scope is Scope.PLAN:
            self.withdraw_all_but(judgement.findings, {Kind.OLD_TEST, Kind.CHANGED_CHECK})
        if judgement.tried_a_fresh_checkout:
            self.withdraw_all_but(judgement.findings, {Kind.FRESH_CHECKOUT})
        claims = {claim.key: claim for claim in judgement.claims}
        for key, each in judgement.marks.items():
            self._grade(claims[key], *each)
        self._emit(self._events_of(judgement, reason))
        self.remark_on([finding for finding in judgement.findings if not finding.task], judgement.owner.title)

    def concerns_with(self, judgement: Judgement, reason: str, keys: Collection[str]) -> list[events.Found]:
        """Those that these tasks will have open, once the judgement is entered."""
        state, home = self._recorder.snapshot(), self._run.place.home
        earlier = [concern for concern in proof.open_concerns(state, home) if concern["key"] in keys]
        return [*earlier, *(event for event in self._events_of(judgement, reason) if event["concern"])]

    def _events_of(self, judgement: Judgement, reason: str) -> Iterator[events.Found]:
        claims = {claim.key: claim for claim in judgement.claims}
        for finding in judgement.findings:
            if finding.task:
                yield from self._events([finding], claims[finding.task])
        general = [finding for finding in judgement.findings if not finding.task]
        yield from self._events(general, judgement.owner, reason, provisional=judgement.scope.is_final)

    def note_changed_tests(self, judgement: Judgement, red_before: Iterable[str], commit: str) -> None:
        """The verdict needs these, to run the old tests once more and yet report no change twice."""
        change = judgement.change
        assert change
        reported = any(finding.is_concern for finding in judgement.questions)
        let_be = change.let_be
        by_commit: dict[str, list[events.ChangedTest]] = {}
        for file in change.split.tests:
            old, new = mark(file.old_text, file.existed), mark(file.new_text, file.exists)
            test = events.ChangedTest(path=file.path, old=old, new=new, altered=not change.split.only_adds(file))
            by_commit.setdefault(commit if reported or file.path in let_be else "", []).append(test)
        for at, tests in sorted(by_commit.items()):
            self._recorder.emit(
                events.TestsChanged(
                    type="tests-changed", tests=tests, before=change.before, red=sorted(red_before), reported_at=at
                )
            )

    def add(self, findings: Iterable[Finding], claim: Claim) -> None:
        self._emit(self._events(findings, claim))

    def _emit(self, found: Iterable[events.Found]) -> None:
        for event in found:
            self._recorder.emit(event)

    def _events(
        self, findings: Iterable[Finding], claim: Claim, reason: str = "", provisional: bool = False
    ) -> Iterator[events.Found]:
        """A `provisional` concern is withdrawn if a later verdict on the same work does not find it again."""
        for finding in capped(findings, MAX_FINDINGS):
            if not self.knows(finding, claim):
                yield events.Found(
                    type="found",
                    id=self._id(finding, claim),
                    kind=finding.kind.value,
                    concern=finding.is_concern,
                    key=claim.key,
                    task=claim.title,
                    file=finding.file,
                    what=finding.what,
                    evidence=finding.evidence[-MAX_EVIDENCE_CHARACTERS:],
                    reason=reason if finding.is_put_to_the_agent else "",
                    origin=self._origin_run if provisional else "",
                )

    def withdraw_all_but(self, findings: Iterable[Finding], kinds: Collection[Kind]) -> None:
        standing = {self._id(finding, NO_TASK) for finding in capped(findings, MAX_FINDINGS)}
        asked_again = {kind.value for kind in kinds}
        ids = []
        for concern in self._recorder.state.concerns.values():
            is_of_this_work = concern["origin"] == self._origin_run or concern["kind"] == Kind.FRESH_CHECKOUT.value
            if is_of_this_work and concern["kind"] in asked_again and concern["id"] not in standing:
                ids.append(concern["id"])
        if ids:
            self._recorder.emit(events.Withdrawn(type="withdrawn", ids=ids))

    def remark_on(self, findings: Iterable[Finding], title: str) -> None:
        """The ending tells why a task could not be proven. Past a point, it leaves that to the report."""
        for finding in findings:
            if finding.kind is Kind.NOT_TRIED:
                self._recorder.remark(finding.what)
            elif finding.kind in (Kind.WEAK_CHECK, Kind.WEAK_TEST):
                if len(self._recorder.remarks) < MAX_REMARKS:
                    subject = in_quotes(title) if title else "The work"
                    self._recorder.remark(f"{subject} is not proven. {one_line(finding.line, 400)}")
                else:
                    self._recorder.remark("Further tasks are not proven. wiggum report says why.")

    def has_landed_in_part(self, claim: Claim) -> bool:
        earlier = self._recorder.state.grades.get(claim.key)
        return earlier is not None and not earlier["finished"]

    def _grade(self, claim: Claim, grade: events.Grade, why: str) -> None:
        """A task that lands in parts is proven if any part was."""
        earlier = self._recorder.state.grades.get(claim.key)
        if earlier and self.has_landed_in_part(claim) and earlier["grade"] == "proven":
            grade, why = "proven", earlier.get("why", "")
        self._recorder.emit(
            events.Graded(type="graded", key=claim.key, task=claim.title, grade=grade, why=why, finished=claim.finished)
        )

    def forget_grades_outside(self, plan: Plan) -> None:
        """A task that is open again, or gone, has no grade. One that was reworded has another key in the next run."""
        finished = [unit for unit in plan.units if not plan.is_open(unit)]
        known = {unit.key for unit in finished} | {one_line(unit.label) for unit in finished}
        keys = []
        for graded in self._recorder.state.grades.values():
            if graded["finished"] and known.isdisjoint([graded["key"], graded["task"]]):
                keys.append(graded["key"])
        if keys:
            self._recorder.emit(events.Ungraded(type="ungraded", keys=keys))

    def ending(self, name: str) -> Finished:
        """For work that is finished. `wiggum accept` knows the plan or loop by this name."""
        concerns = proof.open_concerns(self._recorder.state, self._run.place.home)
        if not concerns or not self._run.settings.waits_for_concerns:
            return Complete()
        waiting = "1 concern waits" if len(concerns) == 1 else f"{len(concerns)} concerns wait"
        reason = f"all the work has landed, and {waiting} for you ({listed({found['kind'] for found in concerns})})"
        command = shlex.join(["wiggum", "accept", name, "--all"])
        return Held(reason, f"Accept each concern that is fine. The last completes the work. For all: {command}")
