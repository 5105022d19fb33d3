"""The one gate for code: ask, prove, land. Every goal goes through here, and so does every worker.

The agent edits files, and ticks its task's box in the plan. Those edits are the work in hand, and the tick is only
a claim until the work is proven.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from wiggum.agents import tags
from wiggum.agents.base import Outcome
from wiggum.engine import commit_message, judging, prompts, ticks
from wiggum.engine.calls.call import Ask
from wiggum.engine.calls.pool import AgentChoice
from wiggum.engine.calls.retry import Unanswered
from wiggum.engine.checkout import aside, commits, secret_gate
from wiggum.engine.checkout.aside import TaskName
from wiggum.engine.ending import Failed
from wiggum.engine.proof import review, verdict
from wiggum.engine.proof.change import NO_TASK, Claim
from wiggum.engine.proof.findings import Finding, capped, caveats_among
from wiggum.engine.proof.judge import Judgement, Scope
from wiggum.engine.proof.policy import Action, FixPolicy, Leniency, PassNumber, excusable
from wiggum.engine.rejection import MAX_TIMES_OVERTAKEN, OVERTAKEN, Cause, Rejection
from wiggum.engine.result import Result, tagged
from wiggum.engine.workspace import Focus, Workspace
from wiggum.reporting import branch_record, trailers
from wiggum.runs import events
from wiggum.system.output import listed, one_line

BASELINE_HINT = "It was red before this run began. Fix it if you can; if a later task will, leave it."
HINTS = {
    Cause.HOOK: "If it is the message that was refused, give another as <commit>subject</commit>.",
    Cause.REVIEW: "Reply with what you changed, or why a finding is wrong. The reviewer will read that.",
    Cause.SECRET: secret_gate.FOR_THE_AGENT,
}
ADOPT = "Commit or stash that, or run again with --adopt, which hands all your uncommitted files to the run"
MAX_TRAILERS_OF_A_KIND = 50
MAX_REASON_CHARACTERS = 3000
SINGLE_PASS = PassNumber(1, of=1)


class Labels(NamedTuple):
    """The log names the parts of an attempt by these."""

    call: str
    fix: str
    commit: str

    @classmethod
    def after(cls, name: str) -> Labels:
        return cls(call=name, fix=name, commit=f"{name}-commit")


class Terms(NamedTuple):
    """What work must pass, besides the project's steps and the `Check:` of each task that it ticks."""

    scope: Scope = Scope.WORK
    checks: Sequence[str] = ()
    leniency: Leniency = Leniency.AFTER_FIXES
    may_fix: bool = True
    reminder: str = ""  # Each fix call is told this.
    claim: Claim = NO_TASK  # A loop's work is judged as this.


class Commit(NamedTuple):
    subject: str  # The agent may propose another.
    kind: str = "chore"  # Where commits are conventional, this is the type of that subject.
    purpose: str = ""  # This tells a reviewer what work that ticks no task is for.
    has_the_plan: bool = True
    mends: TaskName | None = None  # The work counts as more of this finished task's.


class Attempt:
    """One piece of work, from its first call to its commit. With no call, it is whatever the tree holds."""

    def __init__(
        self,
        workspace: Workspace,
        labels: Labels,
        focus: Focus = Focus(),
        briefing: str = "",
        agent: AgentChoice | None = None,
        may_go_unanswered: bool = False,
    ) -> None:
        """With no first call, the `briefing` tells a fix call what the work is."""
        workspace.focus_on(focus)
        secret_gate.learn_the_users(workspace.checkout)
        self._workspace = workspace
        self._checkout = workspace.checkout
        self._run = workspace.run
        self._labels = labels
        self._task = focus.task
        self._context = briefing
        self._agent = agent
        self._may_go_unanswered = may_go_unanswered
        self._terms = Terms()
        self._commit = Commit("")
        self._policy = FixPolicy(self._run.settings, may_fix=True)
        self._replies: list[Outcome] = []
        self._caveats: list[Finding] = []
        self._judgement = Judgement()
        self._reason: str | None = None  # The agent gave this when the findings were put to it.
        self._unanswered = ""
        self._hook_refused = False
        self._last_review: review.Round | None = None

    def ask(self, phase: events.CallPhase, prompt: str, retries_crashes: bool = True) -> None:
        """Call the agent. After this call and every other, the guard undoes what it may not change."""
        self._context = prompt
        self._call(Ask(phase, self._labels.call, prompt, agent=self._agent, retries_crashes=retries_crashes))

    def consult(self, phase: events.CallPhase, prompt: str) -> Result:
        """Call the agent for its words. Any work stays in hand, and a later attempt faces the gate with it."""
        self.ask(phase, prompt)
        aside.undo_edits(self._checkout)  # There is no work of its own that could wait for --adopt.
        return self._result()

    def land(self, commit: Commit, terms: Terms = Terms()) -> Result:
        """Prove the work in hand, commit it and deliver it."""
        self._commit = commit
        return self._until_accepted(terms, self._land)

    def prove(self, terms: Terms) -> Result:
        """Prove the work in hand, and leave it for a later attempt to commit."""
        return self._until_accepted(terms, self._keep_in_hand)

    def _until_accepted(self, terms: Terms, accept: Callable[[], Rejection | None]) -> Result:
        workspace = self._workspace
        self._terms = terms
        self._policy = FixPolicy(self._run.settings, terms.may_fix)
        did_nothing = self._replies and not workspace.changed and not workspace.progressed
        was_cut_off = self._task and self._unanswered  # The work may be half done, whatever the box says.
        if did_nothing or was_cut_off:
            return self._reject()
        while True:
            rejection = self._prove()
            if rejection is None and self._lacks_a_tick:
                return self._reject()
            rejection = rejection or accept()  # A git hook may still refuse it, and so may a merge.
            if rejection is None:
                return self._result(accepted=True)

            if workspace.is_as_the_users_folder and workspace.checks.setup.run_once():  # There was no baseline.
                continue
            workspace.refuse_if_only_red_here([rejection])
            rejection = workspace.landing.send_back(rejection)
            action = self._policy.decide(rejection, self._excusable_checks(), blocked=self._result().is_stuck)
            if action is Action.FIX:
                self._fix(rejection)
            elif action is Action.EXCUSE:  # The check was red before this work, which need not answer for it.
                workspace.baseline.excuse(rejection.what)
                self._policy.count_excuse()
            else:
                return self._give_up(rejection)

    # Ask.

    def _call(self, ask: Ask) -> Outcome:
        reply = self._answer(ask, self._hear)
        self._replies.append(reply)
        return reply

    def _call_again(self, phase: events.CallPhase, label: str, prompt: str) -> Outcome:
        return self._call(Ask(phase, f"{self._labels.fix}-{label}", prompt, self._context, self._agent))

    def _answer(self, ask: Ask, hear: Callable[[Outcome], None] | None = None) -> Outcome:
        try:
            return self._workspace.ask(ask, hear)
        except Unanswered as unanswered:
            if not self._may_go_unanswered:
                raise
            self._unanswered = unanswered.reason
            return unanswered.outcome

    def _hear(self, reply: Outcome) -> None:
        """A caveat goes on record at once, whatever becomes of the work."""
        if self._workspace.is_judged:
            caveats = caveats_among(tagged(reply, "caveat"))
            self._caveats += caveats
            self._workspace.findings_log.add(caveats, Claim(*self._task) if self._task else NO_TASK)

    # Prove.

    @property
    def _lacks_a_tick(self) -> bool:
        return self._task is not None and not self._workspace.progressed

    def _prove(self) -> Rejection | None:
        """First the checks, then the judge, who asks whether they notice the work, and last the review."""
        if self._checkout.held_back:
            return self._needs_adopting()
        self._reopen_other_ticks(lambda claim: not claim.checks)
        red = self._check(self._policy.next_pass)
        if red and self._reopen_other_ticks(lambda claim: red.what in claim.checks):
            return self._prove()
        rejection = red
        if rejection is None and self._tick_if_forgotten():
            rejection = self._check(self._policy.next_pass)
        if rejection or self._lacks_a_tick:
            return rejection
        rejection = self._judge()
        if rejection:
            return rejection
        if self._reopen_other_ticks(lambda claim: self._judgement.grade(claim.key) != "proven") or self._challenge():
            return self._prove()
        return self._review()

    def _needs_adopting(self) -> Rejection:
        """Other tasks can go on without this one. Any other work cannot."""
        why = f"it changes {listed(self._checkout.held_back)}, which you had not committed. {ADOPT}"
        if self._task is None:
            raise Failed(f"the work cannot land: {why}", "")
        return Rejection(Cause.STUCK, "your uncommitted files", why)

    def _claims(self) -> list[Claim]:
        if self._terms.scope is Scope.LOOP:
            return [self._terms.claim]
        return ticks.claims(self._workspace, self._terms.scope, self._task)

    def _reopen_other_ticks(self, falls: Callable[[Claim], bool]) -> bool:
        """A tick on some other task stands only if that task's own `Check:` proves it. Returns whether any fell."""
        fallen = {claim.key for claim in self._claims() if claim.is_along and falls(claim)}
        ticks.reopen(self._workspace, fallen)
        return bool(fallen)

    def _tick_if_forgotten(self) -> bool:
        result = self._result()
        shows_doubt = result.last_failure or result.blocked or result.said("wait") or self._caveats
        return self._task is not None and not shows_doubt and ticks.tick_if_green(self._workspace, self._task)

    def _check(self, number: PassNumber) -> Rejection | None:
        """Run the project's checks, and those of the tasks that the work claims. A pass on the same tree is reused."""
        workspace = self._workspace
        conflicts = self._checkout.conflicts.unresolved
        if conflicts:
            return Rejection(Cause.MERGE, "the merge", f"These files are in conflict: {listed(conflicts, 50)}")
        excused = self._excusable_checks()
        if self._terms.leniency is not Leniency.AT_ONCE:
            excused &= workspace.baseline.excused
        excused |= self._spoiled_checks()
        rejection = workspace.checks.first_red(self._own_checks(), workspace.env, excused, number)
        workspace.baseline.hold_work_to(workspace.checks.passed)
        return rejection or self._search_for_secrets()  # It comes last, since a check may write a file too.

    def _check_if_changed_since(self, version: int) -> Rejection | None:
        """A proof belongs to one tree."""
        if self._checkout.ownership.version == version:
            return None
        return self._check(SINGLE_PASS)

    def _own_checks(self) -> list[str]:
        workspace = self._workspace
        commands = [*verdict.checks_of(workspace.claims), *self._terms.checks, *workspace.landing.landed_checks()]
        return [*commands, *workspace.checks.final] if self._terms.scope.is_final else commands

    def _spoiled_checks(self) -> set[str]:
        """No fix call is spent on what a swap broke. A task's own check is let off only on the tree that passed it."""
        version = self._checkout.ownership.version
        own = self._own_checks()
        spoiled = self._workspace.checks.spoiled
        return {command for command, passed_on in spoiled.items() if passed_on == version or command not in own}

    def _excusable_checks(self) -> set[str]:
        """A step that is let off rejects work only for a new failure, and that has no excuse."""
        red = self._workspace.baseline.red - self._run.steps.let_off
        return excusable(self._terms.leniency, red, self._own_checks())

    def _search_for_secrets(self) -> Rejection | None:
        rejection = secret_gate.in_the_work(self._checkout)
        if rejection:
            self._run.recorder.warn(f"the work holds a secret, so it cannot land:\n{rejection.output}")
        return rejection

    def _judge(self) -> Rejection | None:
        """Work that has been judged, and has not changed since, is not judged again."""
        version = self._checkout.ownership.version
        claims = self._claims()
        if (self._judgement.version, self._judgement.claims) != (version, claims):
            names = [name.key for name in (self._task, self._commit.mends) if name]
            self._judgement = judging.of_the_work(self._workspace, self._terms.scope, claims, names, self._terms.checks)
        return self._check_if_changed_since(version)  # A check may have written a file meanwhile.

    def _challenge(self) -> bool:
        """Put the judge's findings to the agent, once. Whatever it answers, work that is green still lands."""
        may_ask = self._terms.may_fix and self._run.settings.max_validation_retries and not self._result().is_stuck
        judgement, on_record = self._judgement, self._workspace.findings_log
        new = [finding for finding in judgement.questions if not on_record.knows(finding, judgement.owner)]
        if not may_ask or not new or self._reason is not None:
            return False
        new = capped(new, judging.MAX_FINDINGS_IN_A_PROMPT)
        self._run.recorder.emit(events.Challenged(type="challenged", findings=[finding.line for finding in new]))
        prompt = self._run.prompts.render("challenge", findings=judging.in_full(new), history=self._terms.reminder)
        reply = self._call_again("fix", "challenge", prompt)
        words = "" if reply.failure else tags.without_tags(reply.text)
        said = words or " ".join(tagged(reply, "caveat") + tagged(reply, "blocked"))
        self._reason = one_line(said, MAX_REASON_CHARACTERS)
        return True

    def _review(self) -> Rejection | None:
        """With `--review`, every tick gets one, and so does all code that is about to be committed."""
        workspace = self._workspace
        if not self._run.settings.review or not workspace.has_work_or_claims:
            return None
        version = self._checkout.ownership.version
        found = judging.for_the_reviewer(self._judgement, self._caveats, self._reason)
        brief = review.Brief(self._commit.purpose, self._result().account, found, self._last_review)
        rejection = review.review(self._checkout, workspace.plan_files, brief, self._ask_reviewer)
        return rejection or self._check_if_changed_since(version)  # Some reviewers cannot be kept from editing.

    def _ask_reviewer(self, prompt: str) -> Outcome:
        label = f"{self._labels.fix}-review"
        return self._answer(Ask("review", label, prompt, agent=self._workspace.pool.reviewer, read_only=True))

    # Land.

    def _keep_in_hand(self) -> None:
        self._workspace.accept_ticks()
        self._workspace.baseline.advance(self._workspace.checks.passed)

    def _land(self) -> Rejection | None:
        checks = self._workspace.checks
        proven = self._checkout.ownership.version
        for _ in range(MAX_TIMES_OVERTAKEN):
            rejection = self._try_to_land(proven)
            if rejection is not OVERTAKEN:  # Otherwise the user committed first.
                break
        if rejection is None and self._terms.scope.is_final:
            checks.refuse_if_spoiled(checks.spoiled)
        return rejection

    def _try_to_land(self, proven: int) -> Rejection | None:
        workspace = self._workspace
        checkout = self._checkout
        workspace.refresh_plans()
        with workspace.landing.reserved(self._task):
            pulled = checkout.pulled
            tasks = self._tasks_done()
            rejection = self._check_if_changed_since(proven) or self._make_commit(self._messages(tasks))
            if rejection is None:
                judging.record(workspace, self._judgement, self._reason or "")
                made = [checkout.head] if checkout.head != checkout.base else []
                rejection = None if workspace.deliver() else OVERTAKEN
            if rejection:
                commits.take_back(checkout, pulled)
            elif tasks:
                self._run.recorder.emit(events.Delivered(type="delivered", tasks=dict(tasks), commits=made))
        return rejection

    def _tasks_done(self) -> list[TaskName]:
        """The plan's tasks that this work ticks or drops, in whole or in part. A loop's work is judged as a whole."""
        if self._terms.scope in (Scope.ITERATION, Scope.LOOP) or not self._commit.has_the_plan:
            return []
        units = [task.unit for plan_file in self._workspace.plan_files for task in plan_file.progress]
        mended = [self._commit.mends] if self._commit.mends else []
        return list(dict.fromkeys([*mended, *map(TaskName.of, units)]))

    def _messages(self, tasks: list[TaskName]) -> list[str]:
        lines = []
        for task in tasks[:MAX_TRAILERS_OF_A_KIND]:
            lines += trailers.task_lines(trailers.TASK, task.key, task.title)
            if self._judgement.grade(task.key):
                lines.append(trailers.line(trailers.GRADE, self._judgement.grade(task.key)))
        if lines:
            lines.insert(0, trailers.plan_line(self._run.place.subject, self._run.cwd))
            keys = [task.key for task in tasks]
            concerns = self._workspace.findings_log.concerns_with(self._judgement, self._reason or "", keys)
            lines += branch_record.concern_lines(concerns)
        subjects = self._checkout.agents_subjects
        paragraphs = [f"The agent's own commits:\n{prompts.bullets(subjects)}"] if subjects else []
        paragraphs += judging.for_the_commit(self._judgement, self._reason)
        rest = (self._result().account, paragraphs, lines)
        return [message for subject in self._subjects() for message in commit_message.versions(subject, *rest)]

    def _subjects(self) -> list[str]:
        """The agent's first proposal describes the work. Later ones describe fixes, unless a hook refused the first."""
        proposed = [subject for subject in self._result().said("commit") if subject]
        if proposed:
            return [proposed[-1] if self._hook_refused else proposed[0]]
        conventional = commit_message.conventional(self._commit.subject, self._commit.kind)
        if self._checkout.commit_style.is_conventional:
            return [conventional]
        return [self._commit.subject, conventional]  # A hook may ask for what the history does not show.

    def _make_commit(self, messages: list[str]) -> Rejection | None:
        checkout = self._checkout
        version = checkout.ownership.version
        if checkout.git and not checkout.makes_commits and not self._terms.scope.is_final:
            self._run.recorder.emit(events.Uncommitted(type="uncommitted"))
        paths = checkout.ownership.run_files
        if self._commit.has_the_plan:
            paths |= checkout.bookkeeping
        refusal = commits.commit(checkout, paths, messages, self._labels.commit)
        rejection = None if refusal else self._check_if_changed_since(version)
        if rejection:
            return rejection._replace(output=f"{rejection.output}\n[This is after the commit hook changed files.]")
        return refusal

    # When the work is rejected.

    def _fix(self, rejection: Rejection) -> None:
        was_red = BASELINE_HINT if rejection.what in self._excusable_checks() else ""
        hints = prompts.joined([was_red, HINTS.get(rejection.cause, ""), self._terms.reminder], " ")
        phase: events.CallPhase = "merge" if rejection.cause is Cause.MERGE else "fix"
        output = prompts.quoted(rejection.output)
        prompt = self._run.prompts.render(phase, what=rejection.description, output=output, history=hints)
        self._hook_refused |= rejection.cause is Cause.HOOK
        before = self._snapshot()
        reply = self._call_again(phase, f"fix-{self._policy.calls + 1}", prompt)
        if rejection.cause is Cause.REVIEW:
            self._last_review = review.Round(findings=rejection.output, reply=reply.text)
        self._policy.count_fix(rejection, changed_something=self._snapshot() != before)

    def _snapshot(self) -> object:
        """All that a fix call can change."""
        return self._checkout.ownership.version, self._workspace.plan_texts, self._subjects()

    def _give_up(self, rejection: Rejection) -> Result:
        if rejection.cause is not Cause.STUCK:  # Otherwise no check has failed.
            passes = self._policy.fixes_for(rejection.cause) + 1
            event = events.GaveUp(type="gave-up", what=rejection.what, kind=rejection.cause.value, passes=passes)
            self._run.recorder.emit(event)
        return self._reject(rejection)

    def _reject(self, rejection: Rejection | None = None) -> Result:
        """The ticks are reopened and nothing is committed. The work stays in the tree, for the next attempt."""
        self._workspace.reject()
        return self._result(rejection=rejection)

    def _result(self, accepted: bool = False, rejection: Rejection | None = None) -> Result:
        return Result(tuple(self._replies), self._workspace.changed, accepted, rejection, self._unanswered)
