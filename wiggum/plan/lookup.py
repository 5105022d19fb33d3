"""Finding the task that a user names, or that a record speaks of."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

from wiggum.errors import UserError
from wiggum.plan import markdown
from wiggum.plan.identity import words
from wiggum.plan.model import Plan
from wiggum.plan.task import Task
from wiggum.system.output import listed, one_line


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
    matches = _with_the_words(plan, name)
    if not matches:
        raise UserError(f"{plan.name} has no task '{name}'. Give its id, its position, or words of its title.")
    if len(matches) > 1:
        titles = listed((one_line(task.label, 40) for task in matches), 5)
        raise UserError(f"'{name}' fits {len(matches)} tasks: {titles}. Give its id or its position.")
    return matches[0]


def _with_the_words(plan: Plan, name: str) -> list[Task]:
    """An id or a position is never taken for words of a title: 1.2 does not mean "2.1 Write part 2"."""
    if name.isdigit():
        return []
    identifier, _ = markdown.split_id(name)
    wanted = words(name)
    tasks = [task for task in plan.tasks if identifier.lower() in ("", task.id.lower()) or name == task.wording]
    matches = [task for task in tasks if wanted and wanted <= words(task.label)]
    exact = [task for task in matches if wanted == words(task.label)]
    if not matches and not name.isascii():  # Some scripts put no space between words.
        return [task for task in tasks if name in task.label]
    return exact or matches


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
    """A task that is reworded or moved between runs gets a new key, and an older record still means it.

    A task that once stood beside the old one is another task, however alike they are. `lifetimes` tells that.
    """

    def __init__(self, plan: Plan, lifetimes: Mapping[str, Sequence[int]]) -> None:
        self._plan = plan
        self._lifetimes = lifetimes
        self._known: dict[tuple[str, str], Task | None] = {}

    def find(self, key: str, title: str) -> Task | None:
        task = self._plan.find(key)
        if task:
            return task.unit
        if (key, title) not in self._known:
            self._known[key, title] = self._successor(key, title.replace("**", ""))
        return self._known[key, title]

    def key(self, key: str, title: str) -> str:
        """The key that the task has now, or the old one if the task is gone."""
        task = self.find(key, title)
        return task.key if task else key

    @cached_property
    def _words(self) -> dict[Task, set[str]]:
        return {unit: words(unit.wording) for unit in self._plan.units}

    def _successor(self, key: str, title: str) -> Task | None:
        """It has the same title, or else all the words of it."""
        _, last_seen = self._lifetimes.get(key, (0, -1))
        newer = [unit for unit in self._plan.units if self._lifetimes.get(unit.key, (math.inf,))[0] > last_seen]
        _, wording = markdown.split_id(title.rpartition(" ")[0] if title.endswith("...") else title)
        old_words = words(wording)
        matches = [unit for unit in newer if old_words and old_words <= self._words[unit]]
        matches = [unit for unit in matches if self._words[unit] == old_words] or matches
        return matches[0] if len(matches) == 1 else None
