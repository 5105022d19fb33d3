"""Opening the history of a plan or loop, for the verbs that look back on it."""

from __future__ import annotations

import os

from wiggum import config
from wiggum.control import target
from wiggum.engine.checkout import plan_file
from wiggum.plan.model import Plan
from wiggum.plan.task import OPEN
from wiggum.reporting.commits import TaskCommits, unmerged_branch
from wiggum.reporting.history import History
from wiggum.runs.run_status import RunStatus
from wiggum.runs.state import State
from wiggum.system import files, leaks, repo
from wiggum.system.git import Git


def of(found: RunStatus) -> History:
    """What is told of it may quote the plan, a diff, or the journal of a release that masked nothing."""
    leaks.learn_of_project(found.state.start["cwd"] if found.state.start else os.getcwd())
    plan = _plan_on_its_branch(found) or target.plan_of(found)
    return History(found.place, found.state, plan and _without_claims(plan, found.state), found.live)


def _without_claims(plan: Plan, state: State) -> Plan:
    """The tick of a task that is in hand, or was when its run died, is not proven yet."""
    in_hand = [plan.find(state.last_keys.get(worker, "")) for worker in state.tasks]
    return plan.marked({inner.key: OPEN for task in in_hand if task for inner in task.walk() if inner.key in plan.done})


def git_of(found: RunStatus) -> Git | None:
    """The repository that the run committed to. If the record lies in one, that is it."""
    subject = found.place.subject
    start = found.state.start
    folders = [os.getcwd(), os.path.dirname(subject), start["cwd"] if start else config.project_folder(subject)]
    repositories = [repository for repository in map(repo.find, folders) if repository]
    holders = [repository for repository in repositories if files.inside(found.place.home, repository.git_dir)]
    return Git(holders[0]) if holders else None


def commits_of(found: RunStatus, history: History) -> TaskCommits | None:
    git = git_of(found)
    return TaskCommits(history, git) if git else None


def _plan_on_its_branch(found: RunStatus) -> Plan | None:
    """After a `--worktree` run, the ticks are on its branch until that is merged. The record has a copy."""
    branch = found.state.branch
    if not branch or os.path.exists(branch["plan"]):
        return None
    git = git_of(found)
    if not git:
        return None
    copy = plan_file.copy_path(branch["plan"], os.path.join(found.place.home, "branch"))
    if not unmerged_branch(found.state, git) or not os.path.exists(copy):
        return None
    return Plan(files.read_exact(copy), files.shown(found.place.subject))
