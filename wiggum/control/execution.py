"""What `execute` and the one command share: their flags, and getting from a plan's file to its run."""

from __future__ import annotations

import argparse
import os
import shlex
from collections.abc import Sequence

from wiggum import config
from wiggum.control import branches, plans, pull_requests
from wiggum.control.pull_requests import Publisher
from wiggum.engine.assignment import Assignment
from wiggum.engine.checkout import plan_file
from wiggum.engine.goals import execute as plan_goal
from wiggum.errors import UserError
from wiggum.forge.repository import Forge
from wiggum.plan import lookup
from wiggum.plan.model import Plan
from wiggum.runs import place, run_status
from wiggum.system.git import Git
from wiggum.system.output import in_quotes


class Execution:
    """Making one checks all that `--pr` needs, so the plan need not be written yet."""

    @staticmethod
    def add_flags(parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--summary-file", metavar="FILE", help="where the summary goes; default: PLAN_summary.md")
        parser.add_argument(
            "--task", metavar="ID", help="do only this task: its id, its position, or words of its title"
        )
        parser.add_argument("--pr", action="store_true", help="at the ending, push and open a pull request; needs gh")
        plans.add_flags(parser)

    def __init__(self, args: argparse.Namespace, settings: config.Settings, path: str, branch: str | None) -> None:
        self._args = args
        self._settings = settings
        self._path = path
        self.place = place.of(path, settings.folder)
        self._branch = branch
        self.publisher: Publisher | None = None
        if args.pr:
            self.publisher, self._branch = _publisher(path, branch, settings)

    def plan(self) -> Plan:
        """An earlier run may have committed it on a branch that the user's folder is not on."""
        settings = self._settings
        branch = self._branch
        if (branch is not None or settings.worktree) and not os.path.lexists(self._path):
            git = branches.git_for(settings.folder, "--worktree" if branch is None else "--branch")
            on_the_branch = branches.plan_on(git, branch or plans.own_branch(git, self._path), self._path)
            if on_the_branch:
                return on_the_branch
        return plans.examine(self._path, settings)

    def assignment(self, plan: Plan, summary: str = "", context: Sequence[str] = ()) -> Assignment:
        args, settings, path = self._args, self._settings, self._path
        if args.task is not None:
            _check_task(plan, args.task, settings.worktree or self._branch is not None, self.place)
        summary = args.summary_file or summary
        return plans.assignment(
            path, args, settings, plans.branch_name(path), self._branch, summary, context, args.task or ""
        )


def _publisher(path: str, given: str | None, settings: config.Settings) -> tuple[Publisher, str | None]:
    """Also returns the branch to give the run. One that would work on a base, or on no branch, gets its own."""
    if settings.skip_commit:
        raise UserError("--pr pushes commits, so it cannot go with --no-commit. Drop one of them.")
    git = branches.git_for(settings.folder, "--pr")
    forge = Forge(settings.folder, settings.trust)
    branch = given or git.position()[1]
    if given is None and (settings.worktree or not branch or pull_requests.is_a_base(git, forge, branch)):
        branch = plans.own_branch(git, path)
        if not settings.worktree:
            _refuse_a_branch_of_other_work(git, branch, path)
            given = branch
    branches.check_name(git, branch)
    publisher = Publisher(git, branch, forge, settings)
    remote_copy = git.on_a_remote(branch) if given else ""
    publisher.check_the_remote(start=remote_copy or "HEAD")
    publisher.check_leave_to_push(start=remote_copy or "HEAD")
    return publisher, given


def _refuse_a_branch_of_other_work(git: Git, branch: str, path: str) -> None:
    """A run there would read the branch's plan, and pass over the tasks that only this one has."""
    theirs = branches.plan_on(git, branch, path)
    if theirs is None or not os.path.exists(path):
        return
    known = {unit.title for unit in theirs.units}
    if any(unit.title not in known for unit in plan_file.load(path).open_units):
        advice = f"To carry on there, run: git switch {shlex.quote(branch)}. For new work, add: --branch NAME"
        raise UserError(f"the branch {branch} has another version of this plan. {advice}")


def _check_task(plan: Plan, name: str, is_elsewhere: bool, where: place.Place) -> None:
    """The true ticks may be on another branch, and after a crash some may be unproven."""
    task = lookup.task_named(plan, name).unit
    if is_elsewhere or run_status.look(where).kind == "interrupted":
        return
    plan_goal.single_task(plan, name)
    if not plan.is_open(task):
        raise UserError(f"{in_quotes(task.label)} is finished already. To have it done again, see: wiggum undo --help")
