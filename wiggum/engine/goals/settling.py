"""The verdict on a plan whose tasks are done, and the repair of what that finds."""

from __future__ import annotations

from collections import Counter

from wiggum.engine import briefing
from wiggum.engine.checkout.aside import TaskName
from wiggum.engine.ending import PUT_RIGHT, Incomplete, Stalled
from wiggum.engine.gate import Attempt, Labels, Terms
from wiggum.engine.goals import in_use, regression, stages
from wiggum.engine.goals.chores import REPAIR
from wiggum.engine.goals.tasks import Tasks
from wiggum.engine.goals.write_up import WriteUp
from wiggum.engine.proof import verdict as verdicts
from wiggum.engine.proof.change import Claim
from wiggum.engine.proof.findings import Finding, Kind
from wiggum.engine.proof.judge import Scope
from wiggum.engine.proof.policy import Leniency
from wiggum.engine.proof.verdict import Verdict
from wiggum.engine.rejection import Rejection
from wiggum.engine.result import Result
from wiggum.engine.workspace import Focus, Workspace
from wiggum.plan import follow_ups, lint
from wiggum.plan.task import Task
from wiggum.system.output import one_line

MAX_REOPENINGS = 2
FIX_IT = "Fix it, or run wiggum check; then run the same command."
LAST_REPAIR = REPAIR._replace(
    subject="Mend what the verdict found",
    purpose="Make the old tests pass, and the checks in a fresh checkout, without undoing the plan's work.",
    has_the_plan=False,
)


class Settling:
    def __init__(self, workspace: Workspace, tasks: Tasks, write_up: WriteUp) -> None:
        self._workspace = workspace
        self._run = workspace.run
        self._checkout = workspace.checkout
        self._plan_file = workspace.plan_files[0]
        self._tasks = tasks
        self._write_up = write_up
        self._reopenings: Counter[str] = Counter()
        self._left_to_a_person: list[str] = []  # the stamps of tasks whose red `Check:` is a concern
        self._repair: Result | None = None
        self._has_mended_a_slow_step = False
        self._failed_in_use: in_use.Report | None = None  # This has had the run's one fix.
        self.remark_on_use: str | None = None  # It is None until the work has been tried.

    def _tasks_to_judge(self) -> list[Task]:
        return verdicts.tasks_to_judge(
            self._plan_file.plan, [*self._run.recorder.state.settled, *self._left_to_a_person]
        )

    def _task_checks(self) -> list[str]:
        return verdicts.checks_of(self._tasks_to_judge())

    def give_verdict(self) -> Verdict:
        verdict = stages.give_verdict(self._workspace, self._tasks.attempts_made, self._task_checks())
        plan = self._plan_file.plan
        broken = verdicts.broken(self._tasks_to_judge(), verdict)
        if broken and self._run.settings.waits_for_concerns and any(map(follow_ups.is_one, plan.pick(plan.done))):
            self._leave_to_a_person(broken)
            return self.give_verdict()
        return verdict

    def _leave_to_a_person(self, broken: dict[Task, Rejection]) -> None:
        """A follow-up may have overruled these tasks. To do one again could undo what the user asked for last."""
        for task, rejection in broken.items():
            what = f"Its Check: `{rejection.what}` is red now. A follow-up may have meant that."
            owner = Claim(task.unit.key, one_line(task.unit.label))
            self._workspace.findings_log.add([Finding(Kind.OLD_TEST, "", what, rejection.output)], owner)
            self._left_to_a_person.append(verdicts.stamp(task))

    def settle(self) -> bool:
        """Returns whether the work is finished. A task whose `Check:` has gone red is done again."""
        verdict = self.give_verdict()
        broken = self._reopen_broken_tasks(verdict)
        for task, rejection in broken.items():
            self._do_again(task, rejection)
        if broken:
            return False
        if verdict or self._checkout.unproven:
            self._repair_once(verdict)
            return False
        if self._workspace.is_judged:
            self._judge_the_whole()
        if not self._tasks.to_do and not self._tasks.is_partial and self._try_in_use():
            return False
        return not self._tasks.to_do

    def _repair_once(self, verdict: Verdict) -> None:
        """A slow step gets a repair of its own."""
        workspace = self._workspace
        slow_red = [rejection for command, rejection in verdict.items() if command in workspace.checks.final]
        all_excused = bool(verdict) and workspace.baseline.excused.issuperset(verdict)
        had_its_repair = self._has_mended_a_slow_step if slow_red else self._repair is not None
        if had_its_repair or all_excused:
            refusal = self._repair.rejection if self._repair else None
            raise self._still_red(verdicts.first_red(verdict) if verdict else refusal)
        self._write_up.something_happened()
        if slow_red:
            self._has_mended_a_slow_step = True
            result = regression.mend(workspace, self._tasks, slow_red[0], self._briefing(), self._task_checks())
            if not result.accepted:
                raise self._still_red(result.rejection or slow_red[0])
        else:
            commit = REPAIR if verdict else REPAIR._replace(subject="Save what was left uncommitted", kind="chore")
            self._repair = self._attempt_at_the_verdict().land(commit, Terms(leniency=Leniency.NEVER))

    def _judge_the_whole(self) -> None:
        """Every check is green. Last of all, the work of all the tasks is judged as a whole."""
        terms = Terms(Scope.PLAN, self._task_checks(), Leniency.NEVER)
        result = self._attempt_at_the_verdict().land(LAST_REPAIR, terms)
        if result.replies:
            self._write_up.something_happened()
        if result.rejection:
            raise self._still_red(result.rejection)

    def _try_in_use(self) -> bool:
        """Returns whether a fix has landed, so that the verdict must be given again."""
        workspace = self._workspace
        last_end = self._run.recorder.previous.end
        fingerprint, remark = last_end.get("tried_in_use", ["", ""]) if last_end else ["", ""]
        if fingerprint == verdicts.fingerprint(self._checkout, self._plan_file.plan):
            self.remark_on_use = remark
            return False
        if not self._run.settings.review:
            return False
        self._write_up.something_happened()
        report = in_use.try_it(workspace, self._failed_in_use)
        self.remark_on_use = report.remark
        if report.verdict != "fail" or self._failed_in_use or not self._run.settings.max_review_rounds:
            return False
        self._failed_in_use = report
        return in_use.mend(workspace, report, Focus(self._tasks.attempts_made), self._briefing(), self._task_checks())

    def _attempt_at_the_verdict(self) -> Attempt:
        self._workspace.session.forget()
        return Attempt(self._workspace, Labels.after("verdict"), Focus(self._tasks.attempts_made), self._briefing())

    def _briefing(self) -> str:
        origin = self._run.recorder.state.origin
        name = self._checkout.for_agent(self._plan_file.path)
        return briefing.finished_work(self._plan_file.plan, name, origin["head"] if origin else "")

    def _still_red(self, rejection: Rejection | None) -> Incomplete:
        done = "the task is done" if self._tasks.is_partial else "no task is open"
        red = f"{rejection.description} is red{rejection.complaint}" if rejection else "the git commit hook is red"
        return Incomplete(f"{done}, but {red}", FIX_IT)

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
        self._tasks.teach(TaskName.of(task.unit), why, f"It was done, and has since broken. {rejection.lesson}")
        if self._tasks.wanted:
            self._tasks.wanted.add(task.unit.key)

    def hold_to(self, verdict: Verdict) -> None:
        """It is too late for a repair, so whatever is left ends the run."""
        self._reopen_broken_tasks(verdict)
        if verdict:
            raise Incomplete(f"{verdicts.first_red(verdict).description} is red on the final tree")
        if self._tasks.to_do:
            raise Incomplete("a task was added or reopened after the last step")
        plan = self._plan_file.plan
        for finding in lint.unreadable(plan):  # It was written during the run.
            raise Incomplete(finding.at(plan.name), PUT_RIGHT)
