"""Push a plan's branch, and open its pull request or update it. This needs GitHub's CLI, gh.

With --fix, first add a task for each failed CI job, request of a reviewer and conflict, and carry those out.
With --wait too, go on until CI is green, for three rounds at most. That exits 0 only if nothing is left."""

from __future__ import annotations

import argparse

from wiggum import config
from wiggum.commands.pr import mending
from wiggum.control import branches, other_clones, plans, pull_requests, target
from wiggum.control.pull_requests import Publisher
from wiggum.engine.checkout import plan_file
from wiggum.engine.ending import Killed
from wiggum.errors import UserError
from wiggum.forge.repository import Forge
from wiggum.reporting.commits import TaskCommits
from wiggum.reporting.history import History
from wiggum.runs.run_status import RunStatus
from wiggum.system import files, signals
from wiggum.system.git import Git

USAGE = "[PLAN] [--fix [--wait]] [options]"
EXAMPLE = "wiggum pr docs/issue-123_plan.md\nwiggum pr --fix --wait --max-cost 5"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="PLAN", help=target.LATEST)
    parser.add_argument("--fix", action="store_true", help="deal with failed jobs, requests and conflicts, then push")
    parser.add_argument("--wait", action="store_true", help="with --fix: wait for CI, and mend until it is green")
    plans.add_flags(parser)


def run(args: argparse.Namespace) -> int:
    if args.wait and (not args.fix or args.background or args.at):
        raise UserError("--wait needs --fix, and cannot go with --background or --at.")
    found = target.look_back(args.files)
    git = branches.git_of(found)
    if git is None:
        raise UserError("a pull request needs a git repository.")
    if found.live:
        raise UserError(f"{files.shown(found.place.subject)} is still running. Wait for its end, with: wiggum watch")
    if not found.state.is_of_a_plan:
        raise UserError("pr takes a plan, and not a loop. Push its branch yourself, and see: wiggum report --markdown")
    settings = config.load(args, plan=found.place.subject)
    forge = Forge(git.repo.root, settings.trust)
    branch = args.branch or _branch_of(found, git, forge)
    publisher = Publisher(git, branch, forge, settings)
    if not publisher.tip:
        raise UserError(f"there is no branch '{branch}' here.")
    found = other_clones.caught_up(found, branch)
    if found.state.start is None:
        raise UserError(f"no run of this plan is on record here, or on the branch {branch}.")
    if not args.fix:
        mending.publish(publisher, found.place)
        return 0
    mender = mending.Mender(args, found.place, publisher)
    try:
        return mender.until_green() if args.wait else mender.once()
    except signals.Interrupted as interruption:  # It came between two runs.
        return Killed(interruption.number).code


def _branch_of(found: RunStatus, git: Git, forge: Forge) -> str:
    """The run's branch. If that is gone, or is a base, the user may have put the work on another."""
    state = found.state
    recorded = state.end.get("branch", "") if state.end else ""
    if state.branch:
        recorded = state.branch["name"]
    if git.resolve(f"refs/heads/{recorded}") and not pull_requests.is_a_base(git, forge, recorded):
        return recorded
    current = git.position()[1]
    if not current or pull_requests.is_a_base(git, forge, current):
        advice = "First run: git switch -c NAME. If the work has a branch already, add: --branch NAME"
        raise UserError(f"you are on {current or 'no branch'}, and wiggum never pushes that. {advice}")
    record = History(found.place, state, plan_file.load(found.place.subject))
    work = TaskCommits(record, git)
    commits = {commit for unit in record.plan.units for commit in work.of(unit.key)}
    if commits.isdisjoint(work.on_the_branch):
        raise UserError(f"the branch {current} has none of this plan's work. Name the one that has, with --branch.")
    return current
