"""Finding the task that a user names, or that a record speaks of."""

from __future__ import annotations

from functools import cached_property

from wiggum.errors import UserError
from wiggum.plan import markdown
from wiggum.plan.identity import words
from wiggum.plan.model import Plan
from wiggum.plan.task import Task
from wiggum.system.output import listed, one_line

SHORT_TITLE = 80  # A commit's trailer holds so much of a title.


def _in_order(plan: Plan) -> list[Task]:
    return sorted(plan.units, key=lambda unit: unit.span)


def task_named(plan: Plan, name: str) -> Task:
    """The name is an id, or else a position among the top-level tasks, or else words of a title."""
    for task in plan.tasks:
        if task.id and task.id.lower() == name.lower():
            return task
    for position, unit in enumerate(_in_order(plan), 1):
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


def names(plan: Plan) -> dict[Task, str]:
    """The top-level tasks in the order of the text, each with a short name by which `task_named` finds it."""
    first_with_id: dict[str, Task] = {}
    for task in plan.tasks:
        first_with_id.setdefault(task.id.lower(), task)
    found = {}
    for position, unit in enumerate(_in_order(plan), 1):
        if unit.id[:1].isalnum() and first_with_id[unit.id.lower()] is unit:
            found[unit] = unit.id
        elif str(position) not in first_with_id:
            found[unit] = str(position)
        else:
            found[unit] = unit.wording
    return found


class Finder:
    """A task that is reworded or moved between runs gets a new key, and an older record still means it."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._known: dict[str, Task | None] = {}

    def find(self, key: str, title: str) -> Task | None:
        task = self._plan.find(key)
        if task:
            return task.unit
        if title not in self._known:
            self._known[title] = self._by_title(title.replace("**", ""))
        return self._known[title]

    def key(self, key: str, title: str) -> str:
        """The key that the task has now, or the old one if the task is gone."""
        task = self.find(key, title)
        return task.key if task else key

    @cached_property
    def _by_short_title(self) -> dict[str, list[Task]]:
        found: dict[str, list[Task]] = {}
        for unit in self._plan.units:
            found.setdefault(one_line(unit.label, SHORT_TITLE), []).append(unit)
        return found

    @cached_property
    def _words(self) -> dict[Task, set[str]]:
        return {unit: words(unit.wording) for unit in self._plan.units}

    def _by_title(self, title: str) -> Task | None:
        matches = self._by_short_title.get(one_line(title, SHORT_TITLE)) or self._rewordings_of(title)
        return matches[0] if len(matches) == 1 else None

    def _rewordings_of(self, title: str) -> list[Task]:
        """They have kept all its words, or its id and half of them."""
        identifier, wording = markdown.split_id(title)
        old = words(wording)
        found = []
        for unit, new in self._words.items():
            share_needed = 0.5 if identifier and identifier == unit.id else 1
            if old and len(old & new) >= share_needed * len(old):
                found.append(unit)
        return found
