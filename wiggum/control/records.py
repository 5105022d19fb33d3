"""Opening the history of a plan or loop, for the verbs that look back on it."""

from __future__ import annotations

import os

from wiggum.control import branches, target
from wiggum.plan.model import Plan
from wiggum.plan.task import OPEN
from wiggum.reporting.commits import TaskCommits
from wiggum.reporting.history import History
from wiggum.runs.run_status import RunStatus
from wiggum.runs.state import State
from wiggum.system import leaks


def of(found: RunStatus) -> History:
    """What is told of it may quote the plan, a diff, or the journal of a release that masked nothing."""
    leaks.learn_of_project(found.state.start["cwd"] if found.state.start else os.getcwd())
    plan = target.plan_of(found)
    return History(found.place, found.state, plan and _without_claims(plan, found.state), found.live)


def _without_claims(plan: Plan, state: State) -> Plan:
    """The tick of a task that is in hand, or was when its run died, is not proven yet."""
    in_hand = [plan.find(state.last_keys.get(worker, "")) for worker in state.tasks]
    return plan.marked({inner.key: OPEN for task in in_hand if task for inner in task.walk() if inner.key in plan.done})


def commits_of(found: RunStatus, history: History) -> TaskCommits | None:
    git = branches.git_of(found)
    return TaskCommits(history, git) if git else None
