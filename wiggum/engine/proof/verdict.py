"""What the verdict on a plan rests on, and what it cannot vouch for."""

from __future__ import annotations

from collections.abc import Collection

from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.proof.checks import Checks
from wiggum.engine.rejection import Rejection
from wiggum.plan.model import Plan, digest
from wiggum.plan.task import Task

Verdict = dict[str, Rejection]  # These are the checks that are red on the tree as it stands, by command, in order.


def first_red(verdict: Verdict) -> Rejection:
    return next(iter(verdict.values()))


def stamp(task: Task) -> str:
    return digest("\0".join([task.title, *task.checks]))


def settled(plan: Plan) -> list[str]:
    """Marks the tasks whose checks held when the plan was complete. A later run is not blamed if they have gone red."""
    return [stamp(task) for task in plan.pick(plan.done) if task.checks]


def tasks_to_judge(plan: Plan, already_settled: Collection[str]) -> list[Task]:
    stamps = set(already_settled)
    return [task for task in plan.pick(plan.done) if task.checks and stamp(task) not in stamps]


def checks_of(tasks: list[Task]) -> list[str]:
    return [check for task in tasks for check in task.checks]


def open_checks(plan: Plan, task: Task) -> list[str]:
    """The `Check:` lines of a task and its subtasks, as far as they are still to do."""
    return checks_of([inner for inner in task.walk() if plan.is_open(inner)])


def broken(tasks: list[Task], verdict: Verdict) -> dict[Task, Rejection]:
    """The tasks with a red `Check:`."""
    found = {}
    for task in tasks:
        for check in task.checks:
            if check in verdict:
                found[task] = verdict[check]
    return found


def unverified(plan: Plan, checks: Checks) -> str:
    """A remark on the finished tasks that nothing has checked, if there are any."""
    if checks.any_step_counts:
        return ""
    finished = 0
    unchecked = 0
    for unit in plan.units:
        ticked = [task for task in unit.walk() if task.key in plan.done]
        if ticked:
            finished += 1
            if not checks_of(ticked):
                unchecked += 1
    why = "there is no verify step in .wiggumrc, and no Check: line to go by."
    if checks.blind or checks.configured:
        why = "no step has judged the work, and there is no Check: line to go by."
    if unchecked == finished:
        return f"The result is unverified: {why}"
    if unchecked:
        return f"{unchecked} of {finished} tasks are unverified: {why}"
    return ""


def fingerprint(checkout: Checkout, plan: Plan) -> str:
    """This is equal at two moments only if neither the plan nor the repository has changed."""
    scan = checkout.ownership.scan
    left_out = checkout.bookkeeping | checkout.ownership.byproducts
    uncommitted = [(path, file.digest) for path, file in scan.files.items() if path not in left_out]
    return digest(repr((scan.head, sorted(uncommitted), plan.text)))
