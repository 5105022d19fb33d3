"""What `ralph` and named loops share: iterate until the agent gives a promise that holds."""

from __future__ import annotations

import abc
from typing import NamedTuple

from wiggum.agents import tags
from wiggum.engine import briefing, commit_message, pausing, prompts
from wiggum.engine.assignment import Goal
from wiggum.engine.calls.pool import AgentChoice
from wiggum.engine.ending import Ending, Finished, Incomplete, Stalled
from wiggum.engine.gate import Attempt, Commit, Labels, Terms
from wiggum.engine.goals import stages
from wiggum.engine.proof import drops
from wiggum.engine.proof import verdict as verdicts
from wiggum.engine.proof.bisection import Bisection
from wiggum.engine.proof.change import NO_TASK, Claim
from wiggum.engine.proof.judge import Scope
from wiggum.engine.rejection import Rejection
from wiggum.engine.result import Result, tagged
from wiggum.engine.workspace import Focus, Workspace
from wiggum.errors import UserError
from wiggum.plan import lint
from wiggum.plan.model import Plan
from wiggum.runs import events
from wiggum.runs.state import LOOP_KEY
from wiggum.system.output import one_line

FIX_REMINDER = "If you gave a promise and it still holds after the fix, give it again."
NO_ANSWER = "Nobody will answer that. Decide for yourself, go on, and give what you assumed as a caveat."


class LoopRules(NamedTuple):
    name: str  # Other commands know the loop by this.
    title: str
    subject: str  # for a commit
    first_iteration: int
    max_iterations: int  # With 0, there is no limit.
    stops_when_idle: bool
    default_session: str
    min_iterations: int = 1
    commit_every: int = 1  # With 0, the work is committed only at the end.
    promises: tuple[str, ...] = ("COMPLETE",)
    stops_for_questions: bool = True


class Iteration(NamedTuple):
    """One iteration, once its attempt is over."""

    number: int
    result: Result
    changed_something: bool
    promise: str  # The agent gave this one. It is empty if the agent gave none.


class Loop(Goal):
    def __init__(self, workspace: Workspace, rules: LoopRules) -> None:
        self._workspace = workspace
        self._run = workspace.run
        self._rules = rules
        self._number = rules.first_iteration  # of the iteration in hand, or of the next
        setback = self._run.recorder.state.setbacks.get(LOOP_KEY)
        self._feedback = setback["lesson"] if setback else ""
        self._last_prompt = ""
        self._traced: set[str] = set()  # These slow steps have been tried on the starting commit.
        self._recent_subjects = workspace.checkout.commit_style.recent_subjects
        self._idle_iterations = 0
        self._met = False

    # Each kind of loop fills these in.

    @abc.abstractmethod
    def _prompt(self, handover: str) -> str: ...

    @abc.abstractmethod
    def _save_progress(self, finished: Iteration) -> None:
        """An iteration is over. Unless the goal is met, `_number` is already that of the next."""

    @abc.abstractmethod
    def _what_is_missing(self) -> str:
        """Why no promise can hold yet, whatever the checks say."""

    def _final_commands(self) -> list[str]:
        return []

    def _other_plans(self) -> list[Plan]:
        """Task lists that have appeared since the loop began."""
        return []

    def _what_counts_of(self, plan: Plan) -> Plan:
        """The open tasks of this plan hold a promise back."""
        return plan

    def _has_checks(self) -> bool:
        return self._workspace.checks.any_step_counts or bool(self._final_commands())

    def _claim(self) -> Claim:
        """What the loop's work is judged as."""
        return NO_TASK._replace(checks=self._workspace.checks.runnable(self._own_checks()))

    def _agent(self) -> AgentChoice | None:
        return None

    def _on_reaching_the_limit(self) -> None:
        return

    # The goal.

    def pursue(self) -> Finished:
        workspace = self._workspace
        try:
            stages.begin_graded_work(workspace)
            while not self._iterate():
                workspace.benchmark()
        except Ending:
            workspace.reject()
            self._land_what_waits()
            raise
        stages.finish(workspace)
        for plan_file in workspace.plan_files:
            drops.withdraw_revived(self._run, plan_file.plan)
        return workspace.findings_log.ending(self._rules.name)

    def _iterate(self) -> bool:
        """Returns whether the agent has given a promise that holds."""
        pausing.between_tasks(self._workspace)
        self._begin_iteration()
        plans_before = self._workspace.plan_texts
        result = self._make_an_attempt()
        changed_something = bool(result.changed) or self._workspace.plan_texts != plans_before
        iteration = Iteration(self._number, result, changed_something, self._promise_among(result.said("promise")))
        refusal = ""
        if iteration.promise:
            refusal = self._objection(iteration) or self._red_at_the_verdict() or self._land_the_whole()
            self._met = not refusal
        self._finish(iteration, refusal)
        return self._met

    def _make_an_attempt(self) -> Result:
        workspace = self._workspace
        handover = [
            briefing.checks(workspace.checks.commands, workspace.checks.final, self._run.steps.let_off),
            briefing.subjects(self._recent_subjects),
            prompts.section("The last iteration", self._feedback),
            self._run.benchmarks.section,
        ]
        self._last_prompt = self._prompt(prompts.joined(handover))
        if not self._keeps_its_session:
            workspace.session.forget()
        focus = Focus(self._number, self._first_open_title())
        attempt = Attempt(workspace, _labels(self._number), focus, agent=self._agent(), may_go_unanswered=True)
        attempt.ask("loop", self._last_prompt, retries_crashes=False)  # The next iteration is the retry.
        terms = Terms(Scope.ITERATION, reminder=FIX_REMINDER)
        every = self._rules.commit_every
        if every > 0 and self._number % every == 0:
            return attempt.land(self._commit(), terms)
        return attempt.prove(terms)

    def _commit(self) -> Commit:
        """If the agent proposes no subject, it is named after the one item that it ticks, or else after the loop."""
        ticked = {task.unit for task in self._workspace.claims}
        title = ticked.pop().wording if len(ticked) == 1 else self._rules.subject
        return Commit(one_line(title, commit_message.WIDTH), kind="feat")

    @property
    def _is_past_the_limit(self) -> bool:
        return 0 < self._rules.max_iterations < self._number

    @property
    def _keeps_its_session(self) -> bool:
        return (self._run.settings.session or self._rules.default_session) == "continue"

    def _begin_iteration(self) -> None:
        recorder = self._run.recorder
        plan_files = self._workspace.plan_files
        limit = self._rules.max_iterations
        if self._is_past_the_limit:
            recorder.emit(events.Loop(type="loop", what="limit", number=limit))
            self._on_reaching_the_limit()
            advice = "Start it again, with a higher --max-iterations."
            raise Incomplete(f"reached the limit of {limit} iterations", advice)
        self._run.budget.check()
        self._workspace.refresh_plans()
        recorder.emit(
            events.Iteration(
                type="iteration",
                number=self._number,
                limit=limit,
                task=self._rules.title,
                key=str(self._number),
                counts=plan_files[0].plan.counts if plan_files else None,
                loop=True,
            )
        )

    def _first_open_title(self) -> str:
        for plan_file in self._workspace.plan_files:
            open_units = self._what_counts_of(plan_file.plan).open_units
            if open_units:
                return open_units[0].title
        return ""

    def _promise_among(self, said: list[str]) -> str:
        for promise in self._rules.promises:
            if any(tags.same(text, promise) for text in said):
                return promise
        return ""

    def _objection(self, iteration: Iteration) -> str:
        result = iteration.result
        least = self._rules.min_iterations
        if iteration.number < least:
            return f"The promise is not accepted before iteration {least}. Look for what can be better."
        repeated = any(tags.same(text, iteration.promise) for text in tagged(result.replies[-1], "promise"))
        if result.blocked or not (repeated or result.rejection):
            return "The promise was refused: your last message was blocked, or did not repeat it."
        unfinished = self._open_task() or self._what_is_missing()
        if unfinished:
            return f"The promise was refused: {unfinished}"
        if result.rejection:
            return _refusal_for(result.rejection)
        return ""

    def _open_task(self) -> str:
        plans = [plan_file.plan for plan_file in self._workspace.plan_files]
        try:
            plans += self._other_plans()
        except UserError as error:
            return str(error)
        for plan in map(self._what_counts_of, plans):
            if plan.open_units:
                return f'{plan.name} has open tasks, starting with "{one_line(plan.open_units[0].label)}".'
            for finding in lint.unreadable(plan):
                return f"{finding.at(plan.name)}."
        return ""

    def _own_checks(self) -> list[str]:
        commands = self._final_commands()
        for plan_file in self._workspace.plan_files:
            commands += verdicts.checks_of(plan_file.plan.pick(plan_file.plan.done))
        return commands

    def _red_at_the_verdict(self) -> str:
        workspace = self._workspace
        verdict = stages.give_verdict(workspace, self._number, self._own_checks())
        slow_and_red = verdict.keys() & set(workspace.checks.final)
        for command in slow_and_red - self._traced:  # This is for the ending's remark, and excuses nothing.
            self._traced.add(command)
            Bisection(workspace.checkout, workspace.checks, command).failed_so_at_the_start(verdict[command].output)
        return _refusal_for(verdicts.first_red(verdict)) if verdict else ""

    def _land_the_whole(self) -> str:
        """The loop's work is judged once, as a whole, and what is left of it lands. Returns any refusal."""
        workspace = self._workspace
        if not workspace.is_judged and not self._has_something_to_commit():
            return ""
        attempt = Attempt(workspace, _labels(self._number), Focus(self._number), self._last_prompt, self._agent())
        terms = Terms(Scope.LOOP, self._own_checks(), may_fix=workspace.is_judged, claim=self._claim())
        result = attempt.land(self._commit(), terms)
        if result.rejection:
            return _refusal_for(result.rejection)
        unfinished = self._open_task() or result.blocked
        return f"The promise was refused: {unfinished}" if unfinished else ""

    def _land_what_waits(self) -> None:
        """The loop has stopped. Work that was waiting for its turn to be committed lands now."""
        if self._rules.commit_every != 1 and self._has_something_to_commit():
            last = self._number - 1
            attempt = Attempt(self._workspace, _labels(last), Focus(last))
            attempt.land(self._commit(), Terms(Scope.ITERATION, may_fix=False))

    def _has_something_to_commit(self) -> bool:
        checkout = self._workspace.checkout
        return checkout.makes_commits and bool(checkout.to_commit)

    def _finish(self, iteration: Iteration, refusal: str) -> None:
        result = iteration.result
        self._feedback = prompts.joined([result.lesson, refusal or self._hint(result), self._last_words(result)])
        if result.blocked and not self._rules.stops_for_questions:
            self._feedback = prompts.joined([self._feedback, NO_ANSWER])
            self._run.recorder.remark(f"The agent got no answer to this: {one_line(result.blocked, 300)}")
        self._record(iteration, refusal)
        if not self._met:
            self._number += 1
        self._idle_iterations = 0 if iteration.changed_something else self._idle_iterations + 1
        self._save_progress(iteration)
        if not self._met:
            self._stop_if_stuck(iteration)

    def _last_words(self, result: Result) -> str:
        """A session that goes on remembers them. A question is repeated anyway, beside its answer."""
        return "" if self._keeps_its_session and not result.blocked else result.last_words

    def _hint(self, result: Result) -> str:
        mentioned = [text for reply in result.replies for text in tags.promises_in(reply.text)]
        promise = self._promise_among(mentioned)
        if promise:
            return f"You only mentioned the promise. {tags.hint('promise', promise)}"
        text = result.replies[-1].text if result.replies else ""
        promise = self._rules.promises[0]
        if tags.resembles_promise(text, promise):
            return f"That was not the promise, which is only for work that is done. {tags.hint('promise', promise)}"
        return ""

    def _record(self, iteration: Iteration, refusal: str) -> None:
        recorder = self._run.recorder
        if iteration.promise:
            recorder.emit(
                events.Loop(
                    type="loop",
                    what="refused" if refusal else "promise",
                    promise=iteration.promise,
                    number=iteration.number,
                    why=one_line(refusal),
                )
            )
        how = self._how_it_went(iteration)
        recorder.emit(events.Attempt(type="attempt", result=how, progress=how in ("done", "progress")))
        if not self._met:
            rejection = iteration.result.rejection
            why = rejection.why if rejection else ""
            recorder.emit(
                events.Lesson(type="lesson", key=LOOP_KEY, task=self._rules.title, why=why, text=self._feedback)
            )

    def _how_it_went(self, iteration: Iteration) -> events.AttemptResult:
        if self._met:
            return "done"
        if iteration.result.rejection:
            return "failed"
        if iteration.changed_something:
            return "progress"
        return "no progress"

    def _stop_if_stuck(self, iteration: Iteration) -> None:
        rules = self._rules
        result = iteration.result
        if result.blocked and rules.stops_for_questions:
            self._run.recorder.emit(events.Blocked(type="blocked", task=rules.title, reason=result.blocked[:2000]))
            raise Stalled(f"blocked: {one_line(result.blocked, 600)}", "Answer it with wiggum note, then resume.")
        idle_too_long = 0 < self._run.settings.stall_iterations <= self._idle_iterations
        if rules.stops_when_idle and idle_too_long and iteration.number >= rules.min_iterations:
            reason = f"{self._idle_iterations} iterations in a row changed nothing"
            if result.last_failure:
                reason += f"; the agent {one_line(result.last_failure.message)}"
            raise Stalled(reason, "Add a hint, then resume.")

    def close(self, ending: Ending) -> events.Closing:
        for plan_file in self._workspace.plan_files:
            drops.remark_on(self._run, plan_file.plan)
        finished = isinstance(ending, Finished)
        verified = finished and self._has_checks() and not self._run.settings.skip_verify
        if finished and not verified:
            self._run.recorder.remark("The result is unverified: nothing but the agent's promise says that it is done.")
        return events.Closing(verified=verified)


def _labels(number: int) -> Labels:
    return Labels(f"loop-{number}", f"loop-{number}-validate", f"loop-{number}-commit")


def _refusal_for(rejection: Rejection) -> str:
    return f"The promise was refused: {rejection.description} is red.\n\n{prompts.quoted(rejection.output)}"
