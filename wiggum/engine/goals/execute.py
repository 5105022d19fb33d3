"""The goal of `execute`: a plan with no open task, on a tree where every check is green."""

from __future__ import annotations

import os
from collections.abc import Sequence

from wiggum.engine import commit_message, leaving, pausing, prompts, ticks
from wiggum.engine.assignment import Assignment, Goal
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.ending import Complete, Ending, Failed, Finished, Incomplete, Killed, OverBudget, Stalled
from wiggum.engine.gate import Attempt, Commit, Labels, Terms
from wiggum.engine.goals import base_merge, stages, sync, workers
from wiggum.engine.goals.settling import Settling
from wiggum.engine.goals.tasks import Tasks, subject
from wiggum.engine.goals.write_up import LABELS, WriteUp
from wiggum.engine.proof import drops
from wiggum.engine.proof import verdict as verdicts
from wiggum.engine.proof.judge import Scope
from wiggum.engine.workspace import Workspace
from wiggum.errors import UserError
from wiggum.plan import lookup
from wiggum.plan.model import Plan
from wiggum.plan.order import Order
from wiggum.plan.task import Task
from wiggum.reporting import branch_record, trailers
from wiggum.reporting.commits import TaskCommits
from wiggum.runs import events
from wiggum.system import files
from wiggum.system.output import in_quotes, listed, one_line

SYNC_SUBJECT = "Sync the plan with the repository"
PLAN_SUBJECT = "Update the plan"
NOTHING_TO_OVERLAP = "-j has nothing to overlap: each task waits for the one before. 'Depends on: none' frees a task."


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
        self._workspace = workspace
        self._run = workspace.run
        self._checkout = workspace.checkout
        self._plan_file = workspace.plan_files[0]
        self._background = background
        self._write_up = write_up
        self._tasks = Tasks(workspace, background, only)
        self._settling = Settling(workspace, self._tasks, write_up)
        last_end = self._run.recorder.previous.end
        self._needs_sync = last_end is None or last_end.get("fingerprint") != self._fingerprint()
        self._is_just_written = last_end is None and sync.is_just_written(workspace)

    def pursue(self) -> Finished:
        try:
            self._inherit()
            stages.begin_graded_work(self._workspace)
            self._catch_up()
            self._sync()
            self._do_the_tasks()
            while not self._settling.settle():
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
        elif self._tasks.wanted is None:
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
        if self._tasks.wanted:
            skipped |= {unit.key for unit in plan.units} - self._tasks.wanted
        task = self._tasks.order(plan).next(plan, skipped)
        if task is None and self._tasks.to_do:
            reasons = self._tasks.reasons_for_skipping or ["the open tasks wait for each other (see wiggum lint)"]
            raise Stalled("; ".join(reasons[:5]), "Mend what stopped them, then run the same command.")
        if not plan.counts.total and task is None:
            raise Incomplete("the plan has no tasks", "Write each task as a line that starts with '- [ ]'.")
        return task

    @property
    def _is_parallel(self) -> bool:
        return self._run.settings.jobs > 1 and not self._tasks.wanted

    def _fingerprint(self) -> str:
        return verdicts.fingerprint(self._checkout, self._plan_file.plan)

    # The summary and the ending.

    def _ending(self) -> Finished:
        self._forget_what_is_open_again()
        return self._workspace.findings_log.ending(files.shown(self._run.place.subject))

    def _forget_what_is_open_again(self) -> None:
        self._workspace.findings_log.forget_grades_outside(self._plan_file.plan)
        drops.withdraw_revived(self._run, self._plan_file.plan)

    def _ask_for_the_summary(self, ending: Ending) -> None:
        iteration = self._tasks.attempts_made
        if iteration:
            self._run.recorder.emit(events.Stop(type="stop", status=ending.status, number=iteration))
            self._write_up.something_happened()
        if not isinstance(ending, (Failed, OverBudget)) and not self._tasks.is_partial:
            self._write_up.ask_the_agent(ending, iteration)

    def _commit_the_summary(self) -> None:
        """The last run of the checks has the summary in place, since a linter may read it."""
        leaving.name_what_stays(self._workspace)
        self._remark_on_the_result(finished=True)
        ending = self._ending()
        self._write_up.finish(ending)
        verdict = self._settling.give_verdict()
        if verdict and self._write_up.take_summary_out_of_the_tree():
            red_with_the_summary = verdicts.first_red(verdict)
            verdict = self._settling.give_verdict()
            if not verdict:
                self._write_up.blame_the_summary(red_with_the_summary)
        self._settling.hold_to(verdict)
        self._finish_moving_the_plan()
        if self._checkout.unproven:  # A step has written a file again.
            commit = Commit(commit_message.conventional(self._closing_subject(ending)))
            rejection = Attempt(self._workspace, LABELS).land(commit, Terms(Scope.NOTHING, may_fix=False)).rejection
            if rejection:
                raise Incomplete(f"{rejection.description} is red on the final tree")
        self._commit_plan_and_summary(ending)
        self._settling.hold_to(self._settling.give_verdict())  # Nothing runs here, unless a hook has changed the tree.

    def _finish_moving_the_plan(self) -> None:
        """A task has moved it, as into an archive. Until now, the same command had to find it in its old place."""
        moved_to = self._run.recorder.state.plan_moved_to
        if moved_to and not self._tasks.is_partial and os.path.isfile(self._checkout.full(moved_to)):
            self._plan_file.move_to(self._checkout.full(moved_to))
            self._checkout.rescan(Author.TOOL)
            self._run.recorder.emit(events.Moved(type="moved", path=""))
            self._run.recorder.remark(f"The plan has moved to {self._checkout.from_cwd(moved_to)}.")

    def _remark_on_the_result(self, finished: bool) -> None:
        self._run.recorder.state_of_affairs("doubt", self._doubt() if finished else "")
        self._run.recorder.state_of_affairs("in use", self._settling.remark_on_use or "")
        if finished and self._tasks.is_partial:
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
        if self._tasks.is_partial:
            closing["partial"] = True
        else:
            closing["plan_digest"] = plan.digest
            if finished and checked:
                closing["settled"] = verdicts.settled(plan)
            if finished and self._settling.remark_on_use is not None:
                closing["tried_in_use"] = [self._fingerprint(), self._settling.remark_on_use]
        return closing

    def _doubt(self) -> str:
        """What a complete ending cannot vouch for."""
        if self._run.settings.skip_verify:
            return "The result is unverified: checks were turned off (--no-verify)."
        return verdicts.unverified(self._plan_file.plan, self._workspace.checks)

    def _closing_subject(self, ending: Ending) -> str:
        status = "one task done" if isinstance(ending, Complete) and self._tasks.is_partial else ending.status
        return f"Record the run of {os.path.basename(self._plan_file.path)}: {status}"

    def _commit_plan_and_summary(self, ending: Ending) -> None:
        history = self._workspace.history()
        git = self._checkout.git
        lines = branch_record.news_lines(history, TaskCommits(history, git)) if git else []
        if isinstance(ending, Finished) and not self._tasks.is_partial:
            lines += branch_record.status_lines(isinstance(ending, Complete), is_verified=not self._doubt())
        if lines:
            lines.insert(0, trailers.plan_line(self._run.place.subject, self._run.cwd))
        refusal = self._workspace.commit_bookkeeping(self._closing_subject(ending), "phase3-commit", lines)
        if refusal:
            self._run.recorder.remark(
                f"The plan and summary stay uncommitted, since {refusal.what} refused them: {one_line(refusal.output)}"
            )
