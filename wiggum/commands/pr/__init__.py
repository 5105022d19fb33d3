"""Push a plan's branch, and open its pull request or update it. This needs GitHub's CLI, gh.

With --fix, first add a task for each failed CI job and each unresolved review thread, and carry those out."""

from __future__ import annotations

import argparse
import dataclasses

from wiggum import config
from wiggum.commands.pr import standing
from wiggum.control import launch, plans, preflight, records, target
from wiggum.control.pull_requests import Publisher
from wiggum.control.run_lock import RunLock
from wiggum.engine.assignment import Assignment, Goal
from wiggum.engine.checkout import plan_file
from wiggum.engine.workspace import Workspace
from wiggum.errors import UserError
from wiggum.forge.repository import Forge
from wiggum.plan import feedback
from wiggum.reporting.commits import TaskCommits
from wiggum.reporting.history import History
from wiggum.runs.run_status import RunStatus
from wiggum.system import files
from wiggum.system.git import Git
from wiggum.views import style
from wiggum.views.console import Console

USAGE = "[PLAN] [--fix] [options]"
EXAMPLE = "wiggum pr docs/issue-123_plan.md\nwiggum pr --fix --max-cost 5"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="PLAN", help=target.LATEST)
    parser.add_argument("--fix", action="store_true", help="deal with failed jobs and review threads, then push")
    plans.add_flags(parser)


def run(args: argparse.Namespace) -> int:
    found = target.look_back(args.files)
    git = records.git_of(found)
    if git is None:
        raise UserError("a pull request needs a git repository.")
    if found.live:
        raise UserError(f"{files.shown(found.place.subject)} is still running. Wait for its end, with: wiggum watch")
    if not found.state.is_of_a_plan:
        raise UserError("pr takes a plan, and not a loop. Push its branch yourself, and see: wiggum report --markdown")
    forge = Forge(git.repo.root)
    if found.state.start is None:
        raise UserError("no run of this plan is on record here. Run pr in the clone that has its proof.")
    branch = args.branch or _branch_of(found, git, forge.default_branch)
    publisher = Publisher(git, branch, forge, config.load(args, plan=found.place.subject))
    if not git.resolve(f"refs/heads/{publisher.branch}"):
        raise UserError(f"there is no branch '{publisher.branch}' here.")
    record = publisher.record(found.place, found.state)
    if args.fix:
        items = _new_feedback(publisher, record)
        if items or any(map(record.plan.is_open, feedback.marks(record.plan).values())):
            return _fix(args, found, git, publisher, items)
        style.mention("No failed job and no review thread is left to deal with.")

    with RunLock(found.place):
        pull = publisher.publish(record)
    for warning in publisher.warnings:
        style.warn(warning)
    style.tell(f"Pull request: {pull.url}")
    return 0


def _branch_of(found: RunStatus, git: Git, default: str) -> str:
    """The run's branch. If that is gone, or is the default one, the user may have put the work on another."""
    state = found.state
    recorded = state.end.get("branch", "") if state.end else ""
    if state.branch:
        recorded = state.branch["name"]
    if recorded != default and git.resolve(f"refs/heads/{recorded}"):
        return recorded
    current = git.position()[1]
    if current in ("", default):
        where = f"the default branch, {default}" if current else "no branch"
        advice = "First run: git switch -c NAME. If the work has a branch already, add: --branch NAME"
        raise UserError(f"you are on {where}, and wiggum never pushes that. {advice}")
    record = History(found.place, state, plan_file.load(found.place.subject))
    work = TaskCommits(record, git)
    commits = {commit for unit in record.plan.units for commit in work.of(unit.key)}
    if commits.isdisjoint(work.on_the_branch):
        raise UserError(f"the branch {current} has none of this plan's work. Name the one that has, with --branch.")
    return current


def _new_feedback(publisher: Publisher, record: History) -> list[feedback.Item]:
    if record.plan.is_json:
        raise UserError("--fix adds tasks to a Markdown plan, and this one is JSON.")
    pull = publisher.pull()
    if pull is None:
        raise UserError(f"{publisher.branch} has no open pull request. Open one with: {record.command('pr')}")
    publisher.check_the_remote()
    return standing.new_items(publisher.forge, pull, record.plan)


def _fix(args: argparse.Namespace, found: RunStatus, git: Git, publisher: Publisher, items: list[feedback.Item]) -> int:
    """If `--worktree` made the branch, and it is not checked out here, it stays that way."""
    path = found.place.subject
    settings = preflight.settings(args, "model_execute", plan=path)
    if settings.skip_commit:
        raise UserError("--fix pushes commits, so it cannot go with --no-commit.")
    is_here = git.position()[1] == publisher.branch
    settings = dataclasses.replace(settings, worktree=not is_here and (settings.worktree or bool(found.state.branch)))
    assignment = _with_tasks(plans.assignment(path, args, settings, plans.branch_name(path), publisher.branch), items)
    with launch.Launcher(args, settings, Console(verbose=settings.verbose)) as launcher:
        launcher.preflight()
        return plans.carry_out(launcher, RunLock(found.place), assignment, "", publisher)


def _with_tasks(assignment: Assignment, items: list[feedback.Item]) -> Assignment:
    """They are added once the run has its checkout, wherever that is."""

    def make_goal(workspace: Workspace) -> Goal:
        plan = workspace.plan_files[0].plan
        workspace.add_to_the_plan(feedback.added(plan, items))
        return assignment.make_goal(workspace)

    return assignment._replace(make_goal=make_goal)
