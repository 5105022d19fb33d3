"""The goal of `execute`: a plan with no open task, on a tree where every check is green."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence

from wiggum.agents.base import FailureKind
from wiggum.engine import briefing, commit_message, prompts
from wiggum.engine.assignment import AfterStep, Assignment, Goal, Steps
from wiggum.engine.checkout.aside import TaskName
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.ending import PUT_RIGHT, Complete, Ending, Failed, Finished, Incomplete, Killed, OverBudget, Stalled
from wiggum.engine.gate import Labels, Lands, Step
from wiggum.engine.goals import regression
from wiggum.engine.goals.chores import repair_step
from wiggum.engine.goals.tasks import Attempts, subject
from wiggum.engine.goals.write_up import LABELS, WriteUp
from wiggum.engine.proof import drops
from wiggum.engine.proof import verdict as verdicts
from wiggum.engine.proof.judgement import Scope
from wiggum.engine.proof.verdict import Verdict
from wiggum.engine.rejection import Rejection
from wiggum.engine.result import Result
from wiggum.engine.workspace import Focus, Workspace
from wiggum.errors import UserError
from wiggum.plan import lint, lookup
from wiggum.plan.model import Plan
from wiggum.plan.order import Order
from wiggum.plan.task import Task
from wiggum.reporting import trailers
from wiggum.runs import events
from wiggum.system import files
from wiggum.system.output import in_quotes, listed, one_line

MAX_REOPENINGS = 2
MAX_DROPS_LISTED = 50
FIX_IT = "Fix it, or run wiggum check; then run the same command."
SYNC_SUBJECT = "Sync the plan with the repository"
MAX_WARNING_CHARACTERS = 2000

_ALL_CLEAR = re.compile(r"(?i)\W*(?:ok|done|none|nothing to report)?\W*")


def assignment(
    path: str, summary: str, context: Sequence[str], docs: Sequence[str], branch: str, only: str = ""
) -> Assignment:
    """The agent is told to read the `context` files, and at the end to update the `docs`. `only` names one task."""
    background = prompts.section("Background to read", prompts.bullets(context))

    def make_goal(workspace: Workspace) -> Goal:
        write_up = WriteUp(workspace, background, docs)
        write_up.keep_foreign_summary()
        task = single_task(workspace.plan_files[0].plan, only) if only else None
        return PlanGoal(workspace, background, write_up, task)

    return Assignment("execute", make_goal, plans=(path,), summary=summary, branch=branch)


def single_task(plan: Plan, name: str) -> Task:
    task = lookup.task_named(plan, name).unit
    for need in Order(plan).needs[task]:
        if plan.is_open(need):
            raise UserError(f"{in_quotes(task.label)} depends on {in_quotes(need.label)}. Do that first.")
    return task


def remark_on_drops(workspace: Workspace) -> None:
    for plan_file in workspace.plan_files:
        plan = plan_file.plan
        for task in plan.pick(plan.dropped)[:MAX_DROPS_LISTED]:
            workspace.run.recorder.state_of_affairs(task.key, f"Dropped: {one_line(task.label)}")


class PlanGoal(Goal):
    def __init__(self, workspace: Workspace, background: str, write_up: WriteUp, only: Task | None) -> None:
        self._wanted = {only.key} if only else None  # A finished task that this one breaks is wanted too.
        self._workspace = workspace
        self._run = workspace.run
        self._checkout = workspace.checkout
        self._plan_file = workspace.plan_files[0]
        self._background = background
        self._write_up = write_up
        self._attempts = Attempts(workspace, background)
        last_end = self._run.recorder.previous.end
        self._needs_sync = last_end is None or last_end.get("fingerprint") != self._fingerprint()
        self._reopenings: Counter[str] = Counter()
        self._repair: Result | None = None
        self._regression: Result | None = None  # A slow step gets a repair of its own.
        self._met = False

    @property
    def tasks(self) -> Attempts | None:
        return None if self._wanted else self._attempts

    @property
    def _to_do(self) -> list[Task]:
        open_units = self._plan_file.plan.open_units
        if self._wanted is None:
            return open_units
        return [unit for unit in open_units if unit.key in self._wanted]

    @property
    def _is_partial(self) -> bool:
        """One task was asked for, and it is not the last."""
        return self._wanted is not None and bool(self._plan_file.plan.open_units)

    @property
    def met(self) -> bool:
        return self._met

    @property
    def iteration(self) -> int:
        return self._attempts.attempts_made

    def _fingerprint(self) -> str:
        return verdicts.fingerprint(self._checkout, self._plan_file.plan)

    def first_steps(self) -> Steps:
        """Prove any ticks that a dead run left. Then have the agent compare the plan with the repository."""
        recorder = self._run.recorder
        self._give_each_section_a_box()
        outline = self._workspace.record().outline()
        if outline:
            recorder.emit(outline)
        self._forget_what_is_open_again()
        self._unsettle_open_tasks()
        if self._plan_file.claims:
            yield Step(phase="sync", labels=Labels.after("recover"), lands=Lands.NOTHING)
        yield from self._land_ticks("recover")
        recorder.emit(events.Phase(type="phase", phase="sync", counts=self._plan_file.plan.counts))
        if not self._needs_sync:
            recorder.say("Nothing has changed since the last run, so the plan needs no sync.")
        elif self._wanted is None:
            yield from self._sync()
            self._needs_sync = False
        if not self._plan_file.plan.open_units:
            recorder.emit(events.Phase(type="phase", phase="skip"))

    def _give_each_section_a_box(self) -> None:
        plan = self._plan_file.plan
        if plan.sections_with_no_box:
            self._workspace.add_to_the_plan(plan.with_a_box_for_each_section())

    def _unsettle_open_tasks(self) -> None:
        """A task that is done again must pass its `Check:` at the verdict, though the plan was once complete."""
        recorder = self._run.recorder
        if recorder.state.settled:
            reopened = set(recorder.state.settled).difference(verdicts.settled(self._plan_file.plan))
            if reopened:
                recorder.emit(events.Unsettled(type="unsettled", stamps=sorted(reopened)))

    def _sync(self) -> Steps:
        path = self._plan_file.path
        self._write_up.something_happened()
        undone = [task for task, setback in self._workspace.record().setbacks.items() if setback["result"] == "undone"]
        prompt = self._run.prompts.render(
            "sync",
            plan=self._checkout.for_agent(path),
            undone=prompts.section("Undone by the user, so leave these open and as they are", briefing.titles(undone)),
            context=self._background,
        )
        labels = Labels.after("phase1-diagnostic")
        result = yield Step("sync", labels, prompt=prompt, may_go_unanswered=True, lands=Lands.NOTHING)
        if result.last_failure and result.last_failure.kind is FailureKind.CRASH:  # It has not worked once yet.
            raise Failed(result.unanswered, PUT_RIGHT)
        if result.unanswered:
            self._run.recorder.remark(f"The plan was not compared with the repository: {result.unanswered}")
        warnings = one_line(prompts.joined([result.account, result.blocked]), MAX_WARNING_CHARACTERS)
        if not _ALL_CLEAR.fullmatch(warnings):
            text = f"the agent, comparing the plan with the repository, says: {warnings}"
            self._run.recorder.warn(text)
            self._run.recorder.remark(f"Before any task, {text}")
        yield from self._land_ticks("phase1")
        self._workspace.commit_bookkeeping(SYNC_SUBJECT, "phase1-commit")

    def _land_ticks(self, label: str) -> Steps:
        claims = self._plan_file.claims
        if not claims:
            self._plan_file.accept()
            return
        message = subject(claims[0].unit) if self._checkout.ownership.run_files else SYNC_SUBJECT
        yield Step(phase="sync", labels=Labels.after(label), subject=message, may_fix=False, scope=Scope.SYNC)

    def next_step(self) -> Step | None:
        self._plan_file.accept()  # Between steps, any new tick is the user's.
        self._give_each_section_a_box()
        self._unsettle_open_tasks()
        plan = self._plan_file.plan
        skipped = self._attempts.skipped
        if self._wanted:
            skipped |= {unit.key for unit in plan.units} - self._wanted
        task = self._attempts.order(plan).next(plan, skipped)
        if task:
            return self._attempts.step_for(self._workspace, task)
        if self._to_do:
            reasons = self._attempts.reasons_for_skipping or ["the open tasks wait for each other (see wiggum lint)"]
            raise Stalled("; ".join(reasons[:5]), "Mend what stopped them, then run the same command.")
        if not plan.counts.total:
            raise Incomplete("the plan has no tasks", "Write each task as a line that starts with '- [ ]'.")
        return None

    def learn(self, step: Step, result: Result) -> AfterStep:
        return self._attempts.learn(self._workspace, step, result)

    def final_checks(self) -> list[str]:
        return verdicts.checks_of(self._tasks_to_judge())

    def _tasks_to_judge(self) -> list[Task]:
        return verdicts.tasks_to_judge(self._plan_file.plan, self._run.recorder.state.settled)

    def answer(self, verdict: Verdict) -> Steps:
        """A finished task whose `Check:` has gone red is done again. Anything else that is red gets one repair."""
        broken = self._reopen_broken_tasks(verdict)
        for task, rejection in broken.items():
            self._do_again(task, rejection)
        if broken:
            return
        if not verdict and not self._checkout.unproven:
            yield from self._conclude()
            return
        all_excused = bool(verdict) and self._workspace.baseline.excused.issuperset(verdict)
        slow_red = [rejection for command, rejection in verdict.items() if command in self._workspace.checks.final]
        had_its_repair = self._regression if slow_red else self._repair
        if had_its_repair is not None or all_excused:
            raise Incomplete(f"{self._no_task_left}, but {self._obstacle(verdict)}", FIX_IT)
        self._write_up.something_happened()
        if slow_red:
            step = self._step_at_the_verdict()._replace(runs_final=True, own_checks=self.final_checks())
            self._regression = yield from regression.mend(self._workspace, self._attempts, step, slow_red[0])
            if not self._regression.accepted:
                red = self._regression.rejection or slow_red[0]
                raise Incomplete(f"{self._no_task_left}, but {red.description} is red{red.complaint}", FIX_IT)
        else:
            self._repair = yield self._step_at_the_verdict()

    @property
    def _no_task_left(self) -> str:
        return "the task is done" if self._is_partial else "no task is open"

    def _step_at_the_verdict(self) -> Step:
        origin = self._run.recorder.state.origin
        name = self._checkout.for_agent(self._plan_file.path)
        work = briefing.finished_work(self._plan_file.plan, name, origin["head"] if origin else "")
        return repair_step("verdict")._replace(briefing=work, focus=Focus(self.iteration), fresh_session=True)

    def _conclude(self) -> Steps:
        """Every check is green. Last of all, the work of all the tasks is judged as a whole."""
        if self._workspace.judge.is_on:
            step = self._step_at_the_verdict()._replace(
                subject="Mend what the verdict found",
                purpose="Make the old tests pass, and the checks in a fresh checkout, without undoing the plan's work.",
                lands=Lands.CODE_ONLY,
                scope=Scope.PLAN,
                own_checks=self.final_checks(),
                runs_final=True,
            )
            result = yield step
            if result.replies:
                self._write_up.something_happened()
            if result.rejection:
                raise Incomplete(f"{self._no_task_left}, but {result.rejection.description} is red", FIX_IT)
        self._met = not self._to_do

    def ending(self) -> Finished:
        self._forget_what_is_open_again()
        return self._workspace.judge.ledger.ending(files.shown(self._run.place.subject))

    def _forget_what_is_open_again(self) -> None:
        self._workspace.judge.ledger.forget_grades_outside(self._plan_file.plan)
        drops.withdraw_revived(self._run, self._plan_file.plan)

    def _reopen_broken_tasks(self, verdict: Verdict) -> dict[Task, Rejection]:
        broken = verdicts.broken(self._tasks_to_judge(), verdict)
        self._workspace.reopen(self._plan_file, list(broken))
        self._plan_file.accept()
        return broken

    def _do_again(self, task: Task, rejection: Rejection) -> None:
        self._write_up.something_happened()
        self._reopenings[task.key] += 1
        if self._reopenings[task.key] > MAX_REOPENINGS:
            raise Stalled(f'the Check: of "{one_line(task.label)}" keeps going red: {rejection.description}')
        why = f"it was done, and now fails {rejection.description}"
        self._attempts.teach(TaskName.of(task.unit), why, f"It was done, and has since broken. {rejection.lesson}")
        if self._wanted:
            self._wanted.add(task.unit.key)

    def _obstacle(self, verdict: Verdict) -> str:
        rejection = self._repair.rejection if self._repair else None
        if verdict:
            rejection = verdicts.first_red(verdict)
        return f"{rejection.description} is red{rejection.complaint}" if rejection else "the git commit hook is red"

    def last_steps(self, ending: Ending) -> Steps:
        if self.iteration:
            self._run.recorder.emit(events.Stop(type="stop", status=ending.status, number=self.iteration))
            self._write_up.something_happened()
        if not isinstance(ending, (Failed, OverBudget)) and not self._is_partial:
            yield from self._write_up.steps(ending, self.iteration)

    def confirm(self, give_verdict: Callable[[], Verdict]) -> Steps:
        """The last run of the checks has the summary in place, since a linter may read it."""
        self._remark_on_the_result(finished=True)
        ending = self.ending()
        self._write_up.finish(ending)
        verdict = give_verdict()
        if verdict and self._write_up.take_summary_out_of_the_tree():
            red_with_the_summary = verdicts.first_red(verdict)
            verdict = give_verdict()
            if not verdict:
                self._write_up.blame_the_summary(red_with_the_summary)
        self._hold_to(verdict)
        self._finish_moving_the_plan()
        if self._checkout.unproven:  # A step has written a file again.
            subject = commit_message.conventional(self._closing_subject(ending))
            result = yield Step("summary", LABELS, subject, may_fix=False, scope=Scope.NOTHING)
            if result.rejection:
                raise Incomplete(f"{result.rejection.description} is red on the final tree")
        self._commit_plan_and_summary(ending)
        self._hold_to(give_verdict())  # Nothing runs here, unless a hook has changed the tree.

    def _finish_moving_the_plan(self) -> None:
        """A task has moved it, as into an archive. Until now, the same command had to find it in its old place."""
        moved_to = self._run.recorder.state.plan_moved_to
        if moved_to and not self._is_partial and os.path.isfile(self._checkout.full(moved_to)):
            self._plan_file.move_to(self._checkout.full(moved_to))
            self._checkout.rescan(Author.TOOL)
            self._run.recorder.emit(events.Moved(type="moved", path=""))
            self._run.recorder.remark(f"The plan has moved to {self._checkout.from_cwd(moved_to)}.")

    def _hold_to(self, verdict: Verdict) -> None:
        self._reopen_broken_tasks(verdict)
        if verdict:
            raise Incomplete(f"{verdicts.first_red(verdict).description} is red on the final tree")
        if self._to_do:
            raise Incomplete("a task was added or reopened after the last step")
        plan = self._plan_file.plan
        for finding in lint.unreadable(plan):  # It was written during the run.
            raise Incomplete(finding.at(plan.name), PUT_RIGHT)

    def _remark_on_the_result(self, finished: bool) -> None:
        self._run.recorder.state_of_affairs("doubt", self._doubt() if finished else "")
        if finished and self._is_partial:
            left = len(self._plan_file.plan.open_units)
            self._run.recorder.state_of_affairs("partial", f"One task was asked for. The plan still has {left} open.")
        remark_on_drops(self._workspace)
        plan = self._plan_file.plan
        unread = [f"line {line + 1}: {message}" for line, message in sorted(plan.warnings)]
        if finished and unread:
            text = f"Parts of the plan were passed over: {listed(unread, 1)}. See: wiggum lint"
            self._run.recorder.state_of_affairs("unread", text)
        self._forget_what_is_open_again()

    def close(self, ending: Ending) -> events.Closing:
        finished = isinstance(ending, Finished)
        checked = not self._run.settings.skip_verify
        doubt = self._doubt() if finished else ""
        plan = self._plan_file.plan
        if not finished and self._checkout.is_the_runs:
            self._remark_on_the_result(finished)
            self._write_up.finish(ending)
            if not isinstance(ending, (Killed, Failed)):
                self._commit_plan_and_summary(ending)
        summary = self._write_up.path
        closing = events.Closing(
            verified=finished and not doubt,
            checked=checked,
            counts=plan.counts,
            summary=summary,
            summary_digest=self._checkout.scanner.digest(summary),
            fingerprint="" if self._needs_sync else self._fingerprint(),
        )
        if self._is_partial:
            closing["partial"] = True
        else:
            closing["plan_digest"] = plan.digest
            if finished and checked:
                closing["settled"] = verdicts.settled(plan)
        return closing

    def _doubt(self) -> str:
        """What a complete ending cannot vouch for."""
        if self._run.settings.skip_verify:
            return "The result is unverified: checks were turned off (--no-verify)."
        return verdicts.unverified(self._plan_file.plan, self._workspace.checks)

    def _closing_subject(self, ending: Ending) -> str:
        status = "one task done" if isinstance(ending, Complete) and self._is_partial else ending.status
        return f"Record the run of {os.path.basename(self._plan_file.path)}: {status}"

    def _commit_plan_and_summary(self, ending: Ending) -> None:
        lines = []
        if isinstance(ending, Finished) and not self._is_partial:
            lines.append(trailers.plan_line(self._run.place.subject, self._run.cwd))
            lines.append(trailers.line(trailers.STATUS, "complete" if isinstance(ending, Complete) else "landed"))
        refusal = self._workspace.commit_bookkeeping(self._closing_subject(ending), "phase3-commit", lines)
        if refusal:
            self._run.recorder.remark(
                f"The plan and summary stay uncommitted, since {refusal.what} refused them: {one_line(refusal.output)}"
            )
