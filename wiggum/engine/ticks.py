"""The boxes that have been ticked since work last landed. Each is a claim, until the work is proven."""

from __future__ import annotations

from collections.abc import Collection

from wiggum.engine.checkout.aside import TaskName
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.proof import verdict
from wiggum.engine.proof.change import Claim
from wiggum.engine.proof.judge import Scope
from wiggum.engine.workspace import Workspace
from wiggum.plan.task import DONE, OPEN, Task
from wiggum.system.output import one_line

FORGOTTEN = "The agent left its box open. Its Check: has gone from red to green, so it is ticked."


def claims(workspace: Workspace, scope: Scope, own: TaskName | None) -> list[Claim]:
    """One for each task with a new tick. The task that the work is for comes first."""
    if scope is Scope.ITERATION:
        return []
    own_key = own.key if own else None
    minds_others = workspace.is_judged and scope in (Scope.WORK, Scope.PLAN)
    found = []
    for plan_file in workspace.plan_files:
        ticked: dict[Task, list[Task]] = {}
        for task in plan_file.claims:
            ticked.setdefault(task.unit, []).append(task)
        for unit, tasks in ticked.items():
            claim = Claim(
                unit.key,
                one_line(unit.label),
                checks=workspace.checks.runnable(verdict.checks_of(tasks)),
                files=unit.files,
                finished=not plan_file.plan.is_open(unit),
                needs_work=any(not task.children and not task.checks for task in tasks),
                is_along=minds_others and unit.key != own_key,
            )
            found.append(claim)
    return sorted(found, key=lambda claim: claim.key != own_key)


def reopen(workspace: Workspace, keys: Collection[str]) -> None:
    """Take back the new ticks of these tasks, and of their subtasks."""
    if keys:
        for plan_file in workspace.plan_files:
            workspace.reopen(plan_file, [task for task in plan_file.claims if task.unit.key in keys])
        workspace.checkout.rescan(Author.TOOL)


def reopen_the_false(workspace: Workspace) -> None:
    """A tick whose own `Check:` is red falls now, so that it cannot hold back the true ones at the gate."""
    claimed_checks = verdict.checks_of(workspace.claims)
    if claimed_checks:
        red = workspace.survey(claimed_checks)
        for plan_file in workspace.plan_files:
            workspace.reopen(plan_file, list(verdict.broken(plan_file.claims, red)))


def tick_if_green(workspace: Workspace, name: TaskName) -> bool:
    """Tick a box that the agent forgot, if its `Check:` has gone from red to green. Returns whether it did."""
    plan_file = workspace.plan_files[0]
    plan = plan_file.plan
    task = plan.find(name.key) if workspace.is_judged else None
    if task is None or plan.states.get(task.key) != OPEN or any(plan.is_open(child) for child in task.children):
        return False
    commands = workspace.checks.runnable(task.checks)
    if not workspace.precheck.was_red(commands):
        return False
    is_red = any(workspace.checks.probe(command, "work", workspace.env).code for command in commands)
    workspace.checks.tidy_up()
    if not is_red:
        plan_file.write(plan.marked({task.key: DONE}))
        workspace.run.recorder.say(FORGOTTEN)
        workspace.checkout.rescan(Author.TOOL)
    return not is_red
