"""One step: implement, prove, land. Whatever the goal, this is the only way for code to land.

The agent edits files, and ticks its task's box in the plan. Those edits are the work in hand, and the tick is only
a claim until the work is proven. After every call, the guard undoes the edits that the agent may not make.

`perform` has the order of events, and `Attempt` has each verb.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from typing import NamedTuple

from wiggum.agents.base import Outcome
from wiggum.engine import commit_message, prompts
from wiggum.engine.calls.call import Ask
from wiggum.engine.calls.pool import AgentChoice
from wiggum.engine.calls.retry import Unanswered
from wiggum.engine.checkout import aside, commits, secret_gate
from wiggum.engine.checkout.aside import TaskName
from wiggum.engine.ending import Failed
from wiggum.engine.judging import Judging
from wiggum.engine.proof import policy, verdict
from wiggum.engine.proof.judgement import Scope
from wiggum.engine.proof.policy import Action, FixPolicy, Leniency, PassNumber
from wiggum.engine.proof.review import Brief, Round, review
from wiggum.engine.rejection import MAX_TIMES_OVERTAKEN, OVERTAKEN, Cause, Rejection
from wiggum.engine.result import Result
from wiggum.engine.workspace import Focus, Workspace
from wiggum.reporting import trailers
from wiggum.runs import events
from wiggum.system.output import listed

BASELINE_HINT = "It was red before this run began. Fix it if you can; if a later task will, leave it."
MESSAGE_HINT = "If it is the message that was refused, give another as <commit>subject</commit>."
REVIEW_HINT = "Reply with what you changed, or why a finding is wrong. The reviewer will read that."
ADOPT = "Commit or stash that, or run again with --adopt, which hands all your uncommitted files to the run"
MAX_TRAILERS_OF_A_KIND = 50
SINGLE_PASS = PassNumber(1, of=1)


class Lands(enum.Enum):
    """What a step commits."""

    WORK = enum.auto()  # The work in hand, with the plan and the summary.
    TICKED_WORK = enum.auto()  # The same, but only with a ticked or dropped task to show for it.
    CODE_ONLY = enum.auto()  # The work in hand, without the plan and the summary.
    LATER = enum.auto()  # The work is proven, and a later step commits it.
    NOTHING = enum.auto()  # The work is not even proven. It stays in hand, and a later step faces the gate with it.


class Labels(NamedTuple):
    """The log names the parts of a step by these."""

    call: str
    fix: str
    commit: str

    @classmethod
    def after(cls, name: str) -> Labels:
        return cls(call=name, fix=name, commit=f"{name}-commit")


class Step(NamedTuple):
    """What a goal wants done."""

    phase: events.CallPhase
    labels: Labels
    subject: str = ""  # This is the commit's, unless the agent proposes one.
    kind: str = "chore"  # Where commits are conventional, this is the type of that subject.
    prompt: str = ""  # With no prompt, the step only deals with what is already in the tree.
    purpose: str = ""  # This tells a reviewer what work that ticks no task is for.
    briefing: str = ""  # With no prompt, this tells a fix call what the work is.
    task: TaskName | None = None
    displaces: TaskName | None = None  # The work in hand is that task's, so it is set aside first.
    focus: Focus = Focus()
    agent: AgentChoice | None = None
    fresh_session: bool = False
    retries_crashes: bool = True
    may_go_unanswered: bool = False  # A prompt that gets no answer ends only this step, and not the run.
    lands: Lands = Lands.WORK
    leniency: Leniency = Leniency.AFTER_FIXES
    may_tick: bool = True
    may_fix: bool = True
    fix_reminder: str = ""
    scope: Scope = Scope.WORK
    own_checks: Sequence[str] = ()  # These must pass too, besides those of the tasks that it ticks.
    runs_final: bool = False  # So must the slow steps.
    mends: TaskName | None = None  # The work counts as more of this finished task's.


class Proof(NamedTuple):
    """This version of the tree has passed the checks and the review, and is graded. Only `prove` makes one."""

    version: int


def perform(workspace: Workspace, step: Step) -> Result:
    workspace.focus_on(step.focus)
    secret_gate.learn_the_users(workspace.checkout)
    attempt = Attempt(workspace, step)
    with workspace.guarding_ticks():
        findings = attempt.prepare()
        attempt.implement(findings)
        if step.lands is Lands.NOTHING:
            attempt.reopen_false_ticks()
            return attempt.result()
        if attempt.did_nothing or attempt.was_cut_off:
            return attempt.reject()

        while True:
            outcome = attempt.prove()
            if isinstance(outcome, Rejection):
                rejection: Rejection | None = outcome
            elif attempt.lacks_a_tick:  # The work is green, but the agent does not say that its task is done.
                return attempt.reject()
            else:
                rejection = attempt.land(outcome)  # A git hook may still refuse it, and so may a merge.
            if rejection is None:
                return attempt.result(accepted=True)

            if workspace.is_as_the_users_folder and workspace.checks.setup.run_once():  # There was no baseline.
                continue
            workspace.refuse_if_only_red_here([rejection])
            rejection = workspace.landing.send_back(rejection)
            action = attempt.decide(rejection)
            if action is Action.FIX:
                attempt.fix(rejection)
            elif action is Action.EXCUSE:  # The check was red before this work, which need not answer for it.
                attempt.excuse(rejection)
            else:
                return attempt.give_up(rejection)


class Attempt:
    """A step while it is being performed."""

    def __init__(self, workspace: Workspace, step: Step) -> None:
        self._workspace = workspace
        self._checkout = workspace.checkout
        self._run = workspace.run
        self._step = step
        self._landing = workspace.landing
        self._policy = FixPolicy(workspace.run.settings, step.may_fix)
        self._judging = Judging(workspace, step.scope, step.task, step.mends, step.own_checks)
        self._prompt = step.prompt or step.briefing
        self._replies: list[Outcome] = []
        self._unanswered = ""
        self._hook_refused = False
        self._last_round: Round | None = None

    # Implement.

    def prepare(self) -> list[str]:
        """Do whatever comes before a task's first call. Returns what the agent should be told of it."""
        task = self._step.task
        if task is None:
            return []
        if self._step.displaces:
            self._workspace.set_aside(self._step.displaces)

        findings = []
        taken_up = self._workspace.take_up(task)
        if taken_up:
            findings.append(taken_up)
        elif self._checkout.unproven:
            findings.append("The tree holds work that is not proven yet. Build on it.")
        weak_checks = self._judging.run_checks_first()
        if weak_checks:
            findings.append(weak_checks)
        return findings

    def implement(self, findings: list[str]) -> None:
        """Call the agent. After this call and every other, the guard undoes what it may not change."""
        step = self._step
        if step.fresh_session:
            self._workspace.session.forget()
        if not step.prompt:
            return
        if findings:
            self._prompt += "\n" + prompts.section("Before you start", "\n\n".join(findings)) + "\n"
        ask = Ask(step.phase, step.labels.call, self._prompt, agent=step.agent, retries_crashes=step.retries_crashes)
        self._ask(ask)

    def _ask(self, ask: Ask) -> Outcome:
        reply = self._answer(ask, self._judging.hear)
        self._replies.append(reply)
        if self._step.lands is Lands.NOTHING:  # It has no work that could wait for --adopt.
            aside.undo_edits(self._checkout)
        return reply

    def _answer(self, ask: Ask, hear: Callable[[Outcome], None] | None = None) -> Outcome:
        try:
            return self._workspace.ask(ask, hear)
        except Unanswered as unanswered:
            if not self._step.may_go_unanswered:
                raise
            self._unanswered = unanswered.reason
            return unanswered.outcome

    @property
    def did_nothing(self) -> bool:
        return bool(self._replies) and not self._workspace.changed and not self._workspace.progressed

    @property
    def was_cut_off(self) -> bool:
        """The call for a task got no answer, so its work may be half done, whatever the box says."""
        return bool(self._step.task and self._unanswered)

    @property
    def lacks_a_tick(self) -> bool:
        return self._step.lands is Lands.TICKED_WORK and not self._workspace.progressed

    def reopen_false_ticks(self) -> None:
        """A tick whose own `Check:` is red falls now, so that it cannot hold back the true ones at the gate."""
        workspace = self._workspace
        if not self._step.may_tick:
            for plan_file in workspace.plan_files:
                plan_file.reopen(plan_file.claims)
                plan_file.accept()
        claimed_checks = verdict.checks_of(workspace.claims)
        if not claimed_checks:
            return
        red = workspace.survey(claimed_checks)
        for plan_file in workspace.plan_files:
            workspace.reopen(plan_file, list(verdict.broken(plan_file.claims, red)))

    # Prove.

    def prove(self) -> Proof | Rejection:
        """First the checks, then the judge, who asks whether they notice the work, and last the review."""
        if self._checkout.held_back:
            return self._needs_adopting()
        self._judging.reopen_ticks_with_no_check()
        rejection = self._check(self._policy.next_pass)
        if rejection and self._judging.reopen_ticks_that_fail(rejection.what):
            return self.prove()
        if rejection is None and self._judging.tick_if_forgotten(self.result()):
            rejection = self._check(self._policy.next_pass)
        if rejection is None and not self.lacks_a_tick:
            rejection = self._judge()
            if rejection is None and (self._judging.reopen_unproven_ticks() or self._challenge()):
                return self.prove()
        if rejection is None and self._needs_review:
            rejection = self._review()
        return rejection or Proof(self._checkout.ownership.version)

    def _needs_adopting(self) -> Rejection:
        """Other tasks can go on without this one. Any other work cannot."""
        why = f"it changes {listed(self._checkout.held_back)}, which you had not committed. {ADOPT}"
        if self._step.task is None:
            raise Failed(f"the work cannot land: {why}", "")
        return Rejection(Cause.STUCK, "your uncommitted files", why)

    def _judge(self) -> Rejection | None:
        version = self._checkout.ownership.version
        self._judging.examine()
        return self._check_if_changed_since(version)  # A check may have written a file meanwhile.

    def _challenge(self) -> bool:
        """Put the judge's findings to the agent, once. Whatever it answers, work that is green still lands."""
        step = self._step
        if not step.may_fix or not self._run.settings.max_validation_retries or self.result().is_stuck:
            return False
        prompt = self._judging.challenge(step.fix_reminder)
        if not prompt:
            return False
        reply = self._ask(Ask("fix", f"{step.labels.fix}-challenge", prompt, context=self._prompt, agent=step.agent))
        self._judging.take_answer(reply)
        return True

    def _review(self) -> Rejection | None:
        version = self._checkout.ownership.version
        brief = Brief(self._step.purpose, self.result().account, self._judging.for_reviewer(), self._last_round)
        rejection = review(self._checkout, self._workspace.plan_files, brief, self._ask_reviewer)
        return rejection or self._check_if_changed_since(version)  # Some reviewers cannot be kept from editing.

    def _check(self, number: PassNumber) -> Rejection | None:
        """Run the project's checks, and those of the tasks that the work claims. A pass on the same tree is reused."""
        workspace = self._workspace
        conflicts = self._checkout.conflicts.unresolved
        if conflicts:
            return Rejection(Cause.MERGE, "the merge", f"These files are in conflict: {listed(conflicts, 50)}")
        excused = self._excusable_checks()
        if self._step.leniency is not Leniency.AT_ONCE:
            excused &= workspace.baseline.excused
        excused |= self._spoiled_checks()
        rejection = workspace.checks.first_red(self._task_checks(), workspace.env, excused, number)
        workspace.baseline.hold_work_to(workspace.checks.passed)
        return rejection or self._search_for_secrets()  # It comes last, since a check may write a file too.

    def _search_for_secrets(self) -> Rejection | None:
        rejection = secret_gate.in_the_work(self._checkout)
        if rejection:
            self._run.recorder.warn(f"the work holds a secret, so it cannot land:\n{rejection.output}")
        return rejection

    def _task_checks(self) -> list[str]:
        commands = [*verdict.checks_of(self._workspace.claims), *self._step.own_checks]
        commands += self._landing.landed_checks()
        return [*commands, *self._workspace.checks.final] if self._step.runs_final else commands

    def _spoiled_checks(self) -> set[str]:
        """No fix call is spent on what a swap broke. A task's own check is let off only on the tree that passed it."""
        version = self._checkout.ownership.version
        own = self._task_checks()
        spoiled = self._workspace.checks.spoiled
        return {command for command, passed_on in spoiled.items() if passed_on == version or command not in own}

    def _excusable_checks(self) -> set[str]:
        return policy.excusable(self._step.leniency, self._workspace.baseline.red, self._task_checks())

    @property
    def _needs_review(self) -> bool:
        """With `--review`, that goes for every tick, and for all code that is about to be committed."""
        if not self._run.settings.review or self.lacks_a_tick:
            return False
        return self._workspace.has_work_or_claims

    def _ask_reviewer(self, prompt: str) -> Outcome:
        label = f"{self._step.labels.fix}-review"
        return self._answer(Ask("review", label, prompt, agent=self._workspace.pool.reviewer, read_only=True))

    # Land.

    def land(self, proof: Proof) -> Rejection | None:
        """Commit proven work, and deliver it. A proof belongs to one tree, so any change has the checks run again."""
        workspace = self._workspace
        if self._step.lands is Lands.LATER:
            workspace.accept_ticks()
            workspace.baseline.advance(workspace.checks.passed)
            return None
        for _ in range(MAX_TIMES_OVERTAKEN):
            rejection = self._try_to_land(proof)
            if rejection is not OVERTAKEN:  # Otherwise the user committed first.
                break
        if rejection is None:
            self._judging.conclude()
        return rejection

    def _try_to_land(self, proof: Proof) -> Rejection | None:
        workspace = self._workspace
        checkout = self._checkout
        workspace.refresh_plans()
        with self._landing.reserved(self._step.task):
            pulled = checkout.pulled
            tasks = self._tasks_done()
            rejection = self._check_if_changed_since(proof.version) or self._commit(self._messages(tasks))
            if rejection is None:
                self._judging.record()
                made = [checkout.head] if checkout.head != checkout.base else []
                rejection = None if workspace.deliver() else OVERTAKEN
            if rejection:
                commits.take_back(checkout, pulled)
            elif tasks:
                self._run.recorder.emit(events.Delivered(type="delivered", tasks=dict(tasks), commits=made))
        return rejection

    def _tasks_done(self) -> list[TaskName]:
        """The plan's tasks that this work ticks or drops, in whole or in part. A loop's work is judged as a whole."""
        if self._step.scope in (Scope.HAZARDS, Scope.LOOP) or self._step.lands is Lands.CODE_ONLY:
            return []
        units = [task.unit for plan_file in self._workspace.plan_files for task in plan_file.progress]
        mended = [self._step.mends] if self._step.mends else []
        return list(dict.fromkeys([*mended, *map(TaskName.of, units)]))

    def _messages(self, tasks: list[TaskName]) -> list[str]:
        lines = []
        for task in tasks[:MAX_TRAILERS_OF_A_KIND]:
            lines += trailers.task_lines(trailers.TASK, task.key, task.title)
            if self._judging.grade(task.key):
                lines.append(trailers.line(trailers.GRADE, self._judging.grade(task.key)))
        if lines:
            lines.insert(0, trailers.plan_line(self._run.place.subject, self._run.cwd))
        subjects = self._checkout.agents_subjects
        agents_commits = [f"The agent's own commits:\n{prompts.bullets(subjects)}"] if subjects else []
        rest = (self.result().account, [*agents_commits, *self._judging.for_commit_body()], lines)
        return [message for subject in self._subjects() for message in commit_message.versions(subject, *rest)]

    def _commit(self, messages: list[str]) -> Rejection | None:
        checkout = self._checkout
        version = checkout.ownership.version
        if checkout.git and not checkout.makes_commits and not self._step.scope.is_final:
            self._run.recorder.emit(events.Uncommitted(type="uncommitted"))
        paths = checkout.ownership.run_files
        if self._step.lands is not Lands.CODE_ONLY:
            paths |= checkout.bookkeeping
        refusal = commits.commit(checkout, paths, messages, self._step.labels.commit)
        rejection = None if refusal else self._check_if_changed_since(version)
        if rejection:
            return rejection._replace(output=f"{rejection.output}\n[This is after the commit hook changed files.]")
        return refusal

    def _check_if_changed_since(self, version: int) -> Rejection | None:
        if self._checkout.ownership.version == version:
            return None
        return self._check(SINGLE_PASS)

    def _subjects(self) -> list[str]:
        """The agent's first proposal describes the work. Later ones describe fixes, unless a hook refused the first."""
        proposed = [subject for subject in self.result().said("commit") if subject]
        if proposed:
            return [proposed[-1] if self._hook_refused else proposed[0]]
        conventional = commit_message.conventional(self._step.subject, self._step.kind)
        if self._checkout.commit_style.is_conventional:
            return [conventional]
        return [self._step.subject, conventional]  # A hook may ask for what the history does not show.

    # When the work is rejected.

    def decide(self, rejection: Rejection) -> Action:
        return self._policy.decide(rejection, self._excusable_checks(), blocked=self.result().is_stuck)

    def fix(self, rejection: Rejection) -> None:
        step = self._step
        hints = []
        if rejection.what in self._excusable_checks():
            hints.append(BASELINE_HINT)
        if rejection.cause is Cause.HOOK:
            hints.append(MESSAGE_HINT)
            self._hook_refused = True
        if rejection.cause is Cause.REVIEW:
            hints.append(REVIEW_HINT)
        if rejection.cause is Cause.SECRET:
            hints.append(secret_gate.FOR_THE_AGENT)
        hints.append(step.fix_reminder)
        phase: events.CallPhase = "merge" if rejection.cause is Cause.MERGE else "fix"
        prompt = self._run.prompts.render(
            phase,
            what=rejection.description,
            output=prompts.quoted(rejection.output),
            history=prompts.joined(hints, " "),
        )
        label = f"{step.labels.fix}-fix-{self._policy.calls + 1}"
        before = self._snapshot()
        reply = self._ask(Ask(phase, label, prompt, context=self._prompt, agent=step.agent))
        if rejection.cause is Cause.REVIEW:
            self._last_round = Round(findings=rejection.output, reply=reply.text)
        self._policy.count_fix(rejection, changed_something=self._snapshot() != before)

    def _snapshot(self) -> object:
        """All that a fix call can change."""
        plans = [plan_file.plan.text for plan_file in self._workspace.plan_files]
        return self._checkout.ownership.version, plans, self._subjects()

    def excuse(self, rejection: Rejection) -> None:
        self._workspace.baseline.excuse(rejection.what)
        self._policy.count_excuse()

    def give_up(self, rejection: Rejection) -> Result:
        passes = self._policy.fixes_for(rejection.cause) + 1
        event = events.GaveUp(type="gave-up", what=rejection.what, kind=rejection.cause.value, passes=passes)
        if rejection.cause is not Cause.STUCK:  # No check has failed.
            self._run.recorder.emit(event)
        return self.reject(rejection)

    def reject(self, rejection: Rejection | None = None) -> Result:
        """The ticks are reopened and nothing is committed. The work stays in the tree, for the next attempt."""
        self._workspace.reject()
        return self.result(rejection=rejection)

    def result(self, accepted: bool = False, rejection: Rejection | None = None) -> Result:
        return Result(tuple(self._replies), self._workspace.changed, accepted, rejection, self._unanswered)
