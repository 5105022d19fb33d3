"""Finding the task that a user names."""

from __future__ import annotations

from wiggum.errors import UserError
from wiggum.plan.identity import words
from wiggum.plan.model import Plan
from wiggum.plan.task import Task
from wiggum.system.output import listed, one_line


def task_named(plan: Plan, name: str) -> Task:
    """The name is an id, or else a position among the top-level tasks, or else words of a title."""
    for task in plan.tasks:
        if task.id and task.id.lower() == name.lower():
            return task
    in_order = sorted(plan.units, key=lambda unit: unit.span)
    for position, unit in enumerate(in_order, 1):
        if name == str(position):
            return unit
    wanted = words(name)
    matches = [task for task in plan.tasks if wanted and wanted <= words(task.label)]
    exact = [task for task in matches if wanted == words(task.label)]
    matches = exact or matches
    if not matches:
        raise UserError(f"{plan.name} has no task '{name}'. Give its id, its position, or words of its title.")
    if len(matches) > 1:
        titles = listed((one_line(task.label, 40) for task in matches), 5)
        raise UserError(f"'{name}' fits {len(matches)} tasks: {titles}. Give its id or its position.")
    return matches[0]
