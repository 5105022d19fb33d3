"""The goal of `execute`: a plan with no open task, on a tree where every check is green."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence

from wiggum.engine import briefing, commit_message, leaving, pausing, prompts, ticks
from wiggum.engine.assignment import Assignment, Goal
from wiggum.engine.checkout.aside import TaskName
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.ending import PUT_RIGHT, Complete, Ending, Failed, Finished, Incomplete, Killed, OverBudget, Stalled
from wiggum.engine.gate import Attempt, Commit, Labels, Terms
from wiggum.engine.goals import base_merge, in_use, regression, stages, sync, workers
from wiggum.engine.goals.chores import REPAIR
from wiggum.engine.goals.tasks import Tasks, subject
from wiggum.engine.goals.write_up import LABELS, WriteUp
from wiggum.engine.proof import drops
from wiggum.engine.proof import verdict as verdicts
from wiggum.engine.proof.change import Claim
from wiggum.engine.proof.findings import Finding, Kind
from wiggum.engine.proof.judge import Scope
from wiggum.engine.proof.policy import Leniency
from wiggum.engine.proof.verdict import Verdict
from wiggum.engine.rejection import Rejection
from wiggum.engine.result import Result
from wiggum.engine.workspace import Focus, Workspace
from wiggum.errors import UserError
from wiggum.plan import follow_ups, lint, lookup
from wiggum.plan.model import Plan
from wiggum.plan.order import Order
from wiggum.plan.task import Task
from wiggum.reporting import branch_record, trailers
from wiggum.reporting.commits import TaskCommits
from wiggum.runs import events
from wiggum.system import files
from wiggum.system.output import in_quotes, listed, one_line

MAX_REOPENINGS = 2
FIX_IT = "Fix it, or run wiggum check; then run the same command."
SYNC_SUBJECT = "Sync the plan with the repository"
PLAN_SUBJECT = "Update the plan"
NOTHING_TO_OVERLAP = "-j has nothing to overlap: each task waits for the one before. 'Depends on: none' frees a task."
LAST_REPAIR = REPAIR._replace(
    subject="Mend what the verdict found",
    purpose="Make the old tests pass, and the checks in a fresh checkout, without undoing the plan's work.",
    has_the_plan=False,
)


def assignment(
    path: str, summary: str, context: Sequence[str], docs: Sequence[str], branch: str, only: str = ""
) -> Assignment:
    """The agent is told to read the `context` files, and at the end to update the `docs`. `only` names one task."""
    background = prompts.section("Background to read", prompts.bullets(context))

    def make_goal(workspace: Workspace) -> Goal:
        write_up = WriteUp(workspace, background, docs)
        write_up.keep_foreign_summary()
        task = single_task(workspace.plan_files[0].plan, only) if only else None
        return Execute(workspace, background, write_up, task)

    return Assignment("execute", make_goal, plans=(path,), summary=summary, branch=branch)


def single_task(plan: Plan, name: str) -> Task:
    task = lookup.task_named(plan, name).unit
    for need in Order(plan).needs[task]:
        if plan.is_open(need):
            raise UserError(f"{in_quotes(task.label)} depends on {in_quotes(need.label)}. Do that first.")
    return task


class Execute(Goal):
    def __init__(self, workspace: Workspace, background: str, write_up: WriteUp, only: Task | None) -> None:
        self._wanted = {only.key} if only else None  # A finished task that this one breaks is wanted too.
        self._workspace = workspace
        self._run = workspace.run
        self._checkout = workspace.checkout
        self._plan_file = workspace.plan_files[0]
        self._background = background
        self._write_up = write_up
        self._tasks = Tasks(workspace, background)
        last_end = self._run.recorder.previous.end
        self._needs_sync = last_end is None or last_end.get("fingerprint") != self._fingerprint()
        self._is_just_written = last_end is None and sync.is_just_written(workspace)
        self._reopenings: Counter[str] = Counter()
        self._left_to_a_person: list[str] = []  # the stamps of tasks whose red `Check:` is a concern
        self._repair: Result | None = None
        self._has_mended_a_slow_step = False
        self._failed_in_use: in_use.Report | None = None  # This has had the run's one fix.
        self._remark_on_use: str | None = None  # It is None until the work has been tried.

    def pursue(self) -> Finished:
        try:
            self._inherit()
            stages.begin_graded_work(self._workspace)
            self._catch_up()
            self._sync()
            self._do_the_tasks()
            while not self._settle(self._give_verdict()):
                self._do_the_tasks()
            stages.insist_on_delivery(self._workspace)
            stages.discount_blind_steps(self._workspace)
        except Ending as ending:  # After a signal or an error, there is no summary.
            self._workspace.reject()
            self._ask_for_the_summary(ending)
            raise
        self._ask_for_the_summary(self._ending())
        self._commit_the_summary()
        stages.check_what_was_delivered(self._workspace)
        return self._ending()

    def _catch_up(self) -> None:
        """Work that is finished stays as it was judged."""
        previous = self._run.recorder.previous
        had_finished = previous.is_held or (previous.end and previous.end["status"] == "complete")
        if (self._plan_file.plan.open_units or not had_finished) and base_merge.catch_up(self._workspace):
            self._needs_sync = True

    def _inherit(self) -> None:
        """The plan may have run in another clone."""
        history = self._workspace.history()
        git = self._checkout.git
        event = branch_record.inherit(history, TaskCommits(history, git)) if git else None
        if event:
            self._run.recorder.emit(event)

    # The sync.

    def _sync(self) -> None:
        """Prove any ticks that a dead run left. Then have the agent compare the plan with the repository."""
        recorder = self._run.recorder
        plan = self._plan_file.plan
        if self._is_parallel and len(plan.open_units) > 1 and not workers.can_overlap(self._tasks, plan):
            recorder.say(NOTHING_TO_OVERLAP)
        self._take_in_the_plan()
        outline = self._workspace.history().outline()
        if outline:
            recorder.emit(outline)
        self._forget_what_is_open_again()
        self._land_ticks("recover")
        recorder.emit(events.Phase(type="phase", phase="sync", counts=self._plan_file.plan.counts))
        if not self._needs_sync:
            recorder.say("Nothing has changed since the last run, so the plan needs no sync.")
        elif self._wanted is None:
            is_worth_a_call = self._can_a_sync_add_something()
            if is_worth_a_call:
                self._write_up.something_happened()
                sync.compare_with_the_repository(self._workspace, self._background)
                self._land_ticks("phase1")
            self._workspace.commit_bookkeeping(SYNC_SUBJECT if is_worth_a_call else PLAN_SUBJECT, "phase1-commit")
            self._needs_sync = False
        if self._plan_file.plan.open_units:
            self._hold_to_earlier_checks()
        else:
            recorder.emit(events.Phase(type="phase", phase="skip"))

    def _hold_to_earlier_checks(self) -> None:
        """The plan was complete once. A `Check:` from then that is still green must pass at the verdict again."""
        plan = self._plan_file.plan
        settled = set(self._run.recorder.state.settled)
        earlier = [task for task in plan.pick(plan.done) if verdicts.stamp(task) in settled]
        if not earlier or self._run.settings.skip_verify:
            return
        red = verdicts.broken(earlier, self._workspace.survey(verdicts.checks_of(earlier)))
        green = sorted(verdicts.stamp(task) for task in earlier if task not in red)
        if green:
            self._run.recorder.emit(events.Unsettled(type="unsettled", stamps=green))
        if red:
            names = listed(in_quotes(task.label) for task in red)
            self._run.recorder.remark(f"The Check: of {names} was red before this run's work, so it did not count.")

    def _take_in_the_plan(self) -> None:
        """Each section gets a box. A task that is open again must pass its `Check:` at the verdict once more."""
        recorder = self._run.recorder
        plan = self._plan_file.plan
        if plan.sections_with_no_box:
            self._workspace.add_to_the_plan(plan.with_a_box_for_each_section())
        if recorder.state.settled:
            reopened = set(recorder.state.settled).difference(verdicts.settled(self._plan_file.plan))
            if reopened:
                recorder.emit(events.Unsettled(type="unsettled", stamps=sorted(reopened)))

    def _can_a_sync_add_something(self) -> bool:
        if self._run.prompts.is_replaced("sync"):
            return True
        if self._is_just_written or sync.has_only_follow_ups(self._plan_file.plan):
            return False
        return not sync.is_left_to_the_checks(self._workspace)

    def _land_ticks(self, label: str) -> None:
        ticks.reopen_the_false(self._workspace)
        claims = self._plan_file.claims
        if not claims:
            self._plan_file.accept()
            return
        commit = Commit(subject(claims[0].unit) if self._checkout.ownership.run_files else SYNC_SUBJECT)
        Attempt(self._workspace, Labels.after(label)).land(commit, Terms(Scope.SYNC, may_fix=False))

    # The tasks.

    def _do_the_tasks(self) -> None:
        while True:
            pausing.between_tasks(self._workspace)
            if self._is_parallel and workers.take_tasks(self._workspace, self._tasks):
                continue
            task = self._next_task()
            if task is None:
                return
            self._tasks.attempt(self._workspace, task)

    def _next_task(self) -> Task | None:
        self._plan_file.accept()  # Between tasks, any new tick is the user's.
        self._take_in_the_plan()
        plan = self._plan_file.plan
        skipped = self._tasks.skipped
        if self._wanted:
            skipped |= {unit.key for unit in plan.units} - self._wanted
        task = self._tasks.order(plan).next(plan, skipped)
        if task is None and self._to_do:
            reasons = self._tasks.reasons_for_skipping or ["the open tasks wait for each other (see wiggum lint)"]
            raise Stalled("; ".join(reasons[:5]), "Mend what stopped them, then run the same command.")
        if not plan.counts.total and task is None:
            raise Incomplete("the plan has no tasks", "Write each task as a line that starts with '- [ ]'.")
        return task

    @property
    def _is_parallel(self) -> bool:
        return self._run.settings.jobs > 1 and not self._wanted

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

    def _fingerprint(self) -> str:
        return verdicts.fingerprint(self._checkout, self._plan_file.plan)

    # The verdict.

    def _tasks_to_judge(self) -> list[Task]:
        return verdicts.tasks_to_judge(
            self._plan_file.plan, [*self._run.recorder.state.settled, *self._left_to_a_person]
        )

    def _task_checks(self) -> list[str]:
        return verdicts.checks_of(self._tasks_to_judge())

    def _give_verdict(self) -> Verdict:
        verdict = stages.give_verdict(self._workspace, self._tasks.attempts_made, self._task_checks())
        plan = self._plan_file.plan
        broken = verdicts.broken(self._tasks_to_judge(), verdict)
        if broken and self._run.settings.waits_for_concerns and any(map(follow_ups.is_one, plan.pick(plan.done))):
            self._leave_to_a_person(broken)
            return self._give_verdict()
        return verdict

    def _leave_to_a_person(self, broken: dict[Task, Rejection]) -> None:
        """A follow-up may have overruled these tasks. To do one again could undo what the user asked for last."""
        for task, rejection in broken.items():
            what = f"Its Check: `{rejection.what}` is red now. A follow-up may have meant that."
            owner = Claim(task.unit.key, one_line(task.unit.label))
            self._workspace.findings_log.add([Finding(Kind.OLD_TEST, "", what, rejection.output)], owner)
            self._left_to_a_person.append(verdicts.stamp(task))

    def _settle(self, verdict: Verdict) -> bool:
        """Returns whether the work is finished. A task whose `Check:` has gone red is done again."""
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
        if not self._to_do and not self._is_partial and self._try_in_use():
            return False
        return not self._to_do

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
        if fingerprint == self._fingerprint():
            self._remark_on_use = remark
            return False
        if not self._run.settings.review:
            return False
        self._write_up.something_happened()
        report = in_use.try_it(workspace, self._failed_in_use)
        self._remark_on_use = report.remark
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
        done = "the task is done" if self._is_partial else "no task is open"
        red = f"{rejection.description} is red{rejection.complaint}" if rejection else "the git commit hook is red"
        return Incomplete(f"{done}, but {red}", FIX_IT)

    def _ending(self) -> Finished:
        self._forget_what_is_open_again()
        return self._workspace.findings_log.ending(files.shown(self._run.place.subject))

    def _forget_what_is_open_again(self) -> None:
        self._workspace.findings_log.forget_grades_outside(self._plan_file.plan)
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
        self._tasks.teach(TaskName.of(task.unit), why, f"It was done, and has since broken. {rejection.lesson}")
        if self._wanted:
            self._wanted.add(task.unit.key)

    # The summary.

    def _ask_for_the_summary(self, ending: Ending) -> None:
        iteration = self._tasks.attempts_made
        if iteration:
            self._run.recorder.emit(events.Stop(type="stop", status=ending.status, number=iteration))
            self._write_up.something_happened()
        if not isinstance(ending, (Failed, OverBudget)) and not self._is_partial:
            self._write_up.ask_the_agent(ending, iteration)

    def _commit_the_summary(self) -> None:
        """The last run of the checks has the summary in place, since a linter may read it."""
        leaving.name_what_stays(self._workspace)
        self._remark_on_the_result(finished=True)
        ending = self._ending()
        self._write_up.finish(ending)
        verdict = self._give_verdict()
        if verdict and self._write_up.take_summary_out_of_the_tree():
            red_with_the_summary = verdicts.first_red(verdict)
            verdict = self._give_verdict()
            if not verdict:
                self._write_up.blame_the_summary(red_with_the_summary)
        self._hold_to(verdict)
        self._finish_moving_the_plan()
        if self._checkout.unproven:  # A step has written a file again.
            commit = Commit(commit_message.conventional(self._closing_subject(ending)))
            rejection = Attempt(self._workspace, LABELS).land(commit, Terms(Scope.NOTHING, may_fix=False)).rejection
            if rejection:
                raise Incomplete(f"{rejection.description} is red on the final tree")
        self._commit_plan_and_summary(ending)
        self._hold_to(self._give_verdict())  # Nothing runs here, unless a hook has changed the tree.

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
        self._run.recorder.state_of_affairs("in use", self._remark_on_use or "")
        if finished and self._is_partial:
            left = len(self._plan_file.plan.open_units)
            self._run.recorder.state_of_affairs("partial", f"One task was asked for. The plan still has {left} open.")
        drops.remark_on(self._run, self._plan_file.plan)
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
            if finished and self._remark_on_use is not None:
                closing["tried_in_use"] = [self._fingerprint(), self._remark_on_use]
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
        history = self._workspace.history()
        git = self._checkout.git
        lines = branch_record.news_lines(history, TaskCommits(history, git)) if git else []
        if isinstance(ending, Finished) and not self._is_partial:
            lines += branch_record.status_lines(isinstance(ending, Complete), is_verified=not self._doubt())
        if lines:
            lines.insert(0, trailers.plan_line(self._run.place.subject, self._run.cwd))
        refusal = self._workspace.commit_bookkeeping(self._closing_subject(ending), "phase3-commit", lines)
        if refusal:
            self._run.recorder.remark(
                f"The plan and summary stay uncommitted, since {refusal.what} refused them: {one_line(refusal.output)}"
            )
