"""`pr --fix`: turn what CI and reviewers say into tasks, carry those out, and push."""

from __future__ import annotations

import argparse
import dataclasses

from wiggum.commands.pr.standing import Standing
from wiggum.commands.pr.waiting import Waiter
from wiggum.config import Settings
from wiggum.control import launch, plans, preflight
from wiggum.control.pull_requests import Publisher
from wiggum.control.run_lock import RunLock
from wiggum.engine.assignment import Assignment, Goal
from wiggum.engine.budget import Budget
from wiggum.engine.ending import Ending
from wiggum.engine.workspace import Workspace
from wiggum.errors import UserError
from wiggum.forge import jobs
from wiggum.forge.repository import Pull
from wiggum.plan import feedback
from wiggum.reporting.history import History
from wiggum.runs import proof, run_status
from wiggum.runs.journal import Journal
from wiggum.runs.place import Place
from wiggum.system.output import one_line
from wiggum.views import style
from wiggum.views.console import Console

MAX_ROUNDS = 3


class Mender:
    def __init__(self, args: argparse.Namespace, where: Place, publisher: Publisher) -> None:
        self._args = args
        self._place = where
        self._publisher = publisher
        self._settings = preflight.settings(args, "model_execute", plan=where.subject)
        self._budget: Budget | None = None  # of the rounds so far
        if self._record().plan.is_json:
            raise UserError("--fix adds tasks to a Markdown plan, and this one is JSON.")
        if self._settings.skip_commit:
            raise UserError("--fix pushes commits, so it cannot go with --no-commit.")

    def once(self) -> int:
        """One round, on the pull request as it stands."""
        publisher = self._publisher
        listed_pull = publisher.pull()
        pull = listed_pull and publisher.forge.in_full(listed_pull)
        if pull is None:
            command = self._record().command("pr")
            raise UserError(f"{publisher.branch} has no open pull request. Open one with: {command}")
        publisher.check_the_remote()
        ci = jobs.of(publisher.forge, pull, pull.head)
        standing = Standing(publisher, pull, pull.head, ci, self._record().plan)
        if self._has_work(standing):
            _name(standing.beyond_tasks)
            return self._mend(standing.items)
        left = [*standing.faults, *standing.beyond_tasks]
        if pull.head != publisher.tip:
            left.append("CI has not seen the branch's latest commit.")
        _name(left)
        if not left:
            style.mention("No failed job and no request is left to deal with.")
        publish(publisher, self._place)
        return 0

    def until_green(self) -> int:
        waiter = Waiter(self._publisher.forge, self._settings)
        before = self._publisher.pull()
        if before and before.head != self._publisher.tip:
            waiter.expect_the_jobs_of(before)
        pull = publish(self._publisher, self._place)
        standing = self._after_ci(waiter, pull)
        for _ in range(MAX_ROUNDS):
            if waiter.has_run_out or not self._has_work(standing):
                break
            code = self._mend(standing.items)
            state = run_status.look(self._place).state
            if code and not (state.is_held and state.end and "pull_request" in state.end):
                return code
            standing = self._after_ci(waiter, pull)

        left = [*standing.faults, *standing.beyond_tasks]
        if waiter.has_run_out:
            left.append("The time to wait has run out (max_wait or max_time).")
        elif self._has_work(standing):
            left.append(f"That is after {MAX_ROUNDS} rounds of mending. To go on, run the same command.")
        left += _of_the_plan(self._record())
        _name(left)
        if not left:
            style.tell(f"CI is green, and no request is unanswered: {pull.url}")
        return Ending.code if left else 0

    def _after_ci(self, waiter: Waiter, pull: Pull) -> Standing:
        commit = self._publisher.tip
        pull, ci = waiter.until_settled(pull, commit)
        self._publisher.check_the_remote()
        standing = Standing(self._publisher, pull, commit, ci, self._record().plan)
        if not ci.jobs and not ci.unreadable and pull.is_mergeable is not False:
            standing.beyond_tasks.append(f"No CI job has started for the commit {commit[:7]}.")
        return standing

    def _record(self) -> History:
        return self._publisher.record(self._place, run_status.look(self._place).state)

    def _has_work(self, standing: Standing) -> bool:
        plan = self._record().plan
        return bool(standing.items) or any(map(plan.is_open, feedback.marks(plan).values()))

    def _mend(self, items: list[feedback.Item]) -> int:
        path = self._place.subject
        settings = self._settings_for_a_run()
        assignment = plans.assignment(path, self._args, settings, plans.branch_name(path), self._publisher.branch)
        with launch.Launcher(self._args, settings, Console(verbose=settings.verbose)) as launcher:
            launcher.budget = self._budget
            launcher.preflight()
            code = plans.carry_out(launcher, RunLock(self._place), _with_tasks(assignment, items), "", self._publisher)
            self._budget = launcher.budget
        return code

    def _settings_for_a_run(self) -> Settings:
        """If `--worktree` made the branch, and it is not checked out here, it stays that way."""
        had_its_own = self._settings.worktree or bool(self._record().state.branch)
        return dataclasses.replace(self._settings, worktree=had_its_own and not self._publisher.is_checked_out)


def publish(publisher: Publisher, where: Place) -> Pull:
    with RunLock(where):
        pull = publisher.publish(publisher.record(where, Journal(where.journal).state))
    for warning in publisher.warnings:
        style.warn(warning)
    style.tell(f"Pull request: {pull.url}")
    return pull


def _of_the_plan(record: History) -> list[str]:
    end = record.state.end
    if end and end["status"] == "complete" and not record.plan.open_units:
        return []
    if record.state.is_held and record.open_concerns:
        return [f"The plan has {proof.tally((), len(record.open_concerns))} for you. See: {record.command('report')}"]
    return [f"The plan is not complete. To carry on: {record.command('execute', '--pr')}"]


def _name(left: list[str]) -> None:
    for line in left:
        style.tell(f"Left: {one_line(line, 1000)}")


def _with_tasks(assignment: Assignment, items: list[feedback.Item]) -> Assignment:
    """They are added once the run has its checkout, wherever that is."""

    def make_goal(workspace: Workspace) -> Goal:
        plan = workspace.plan_files[0].plan
        workspace.add_to_the_plan(feedback.added(plan, items))
        return assignment.make_goal(workspace)

    return assignment._replace(make_goal=make_goal)
