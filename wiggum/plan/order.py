"""Which task comes next, and which may run side by side."""

from __future__ import annotations

import contextlib
import fnmatch
import graphlib
import heapq
import re
from collections.abc import Collection
from typing import NamedTuple

from wiggum.plan.model import Plan
from wiggum.plan.task import Task, references

_RANGE_SEPARATOR = r"\u2013|-|\.\.| to | through "


class UnknownReference(NamedTuple):
    task: Task
    line: int
    reference: str


def _positions_by_id(tasks: list[Task]) -> dict[str, int]:
    """Where in `tasks` each id is first used. The number of a list item serves if no task has it as its id."""
    by_ordinal: dict[str, int] = {}
    by_id: dict[str, int] = {}
    for position, task in enumerate(tasks):
        if task.ordinal:
            by_ordinal.setdefault(task.ordinal, position)
        if task.id:
            by_id.setdefault(task.id.lower(), position)
    return by_ordinal | by_id


class Order:
    """The dependencies that a plan declares. It stays valid while only boxes change."""

    def __init__(self, plan: Plan) -> None:
        self.units = plan.units
        self.needs: dict[Task, list[Task]] = {unit: [] for unit in plan.units}
        self.unknown_references: list[UnknownReference] = []
        self._tasks = plan.tasks
        self._positions = _positions_by_id(plan.tasks)
        for task in plan.tasks:
            for field in task.named("depends") + task.named("after"):
                for reference in references(field.value):
                    self._add_dependency(task, field.lines[0], reference)
        self._units_with_unknown_needs = {unknown.task.unit for unknown in self.unknown_references}
        self._sequence = self._sorted(plan.units)

    def _add_dependency(self, task: Task, line: int, reference: str) -> None:
        needed_tasks = self._resolve(reference.lower())
        if not needed_tasks:
            self.unknown_references.append(UnknownReference(task, line, reference))
        unit = task.unit
        for needed in needed_tasks:
            # A need within one unit orders nothing, but a task that needs itself is a cycle.
            if needed.unit is not unit or needed is task:
                self.needs[unit].append(needed.unit)

    def _resolve(self, reference: str) -> list[Task]:
        """The tasks that an id means, or a range such as "1.1-1.4", or ids that are followed by words about them."""
        if reference in self._positions:
            return [self._tasks[self._positions[reference]]]

        ends = re.split(_RANGE_SEPARATOR, reference)
        if len(ends) == 2:
            first = self._positions.get(ends[0].strip())
            last = self._positions.get(ends[1].strip())
            if first is not None and last is not None:
                return self._tasks[first : last + 1]

        tasks = []
        for word in reference.split():
            position = self._positions.get(word.rstrip(".:"))
            if position is None:
                break
            tasks.append(self._tasks[position])
        return tasks

    def _sorted(self, units: list[Task]) -> list[Task]:
        """Always take the first unit whose dependencies are behind it. Units in or after a cycle are left out."""
        rank = {unit: position for position, unit in enumerate(units)}
        sorter = graphlib.TopologicalSorter({unit: rank.keys() & self.needs[unit] for unit in units})
        with contextlib.suppress(graphlib.CycleError):
            sorter.prepare()
        ready: list[int] = []
        sequence = []
        while sorter.is_active():
            for unit in sorter.get_ready():
                heapq.heappush(ready, rank[unit])
            sequence.append(units[heapq.heappop(ready)])
            sorter.done(sequence[-1])
        return sequence

    def cycle(self) -> list[Task]:
        """One cycle of dependencies, with its first unit repeated at the end, or [] if there is none."""
        try:
            graphlib.TopologicalSorter(self.needs).prepare()
        except graphlib.CycleError as error:
            return list(reversed(error.args[1]))  # There, each unit comes before the one that needs it.
        return []

    def remaining(self, plan: Plan) -> list[Task]:
        """The open units, in the order that one worker takes them."""
        return self._sorted(plan.open_units)

    def next(self, plan: Plan, skipped: Collection[str]) -> Task | None:
        for unit in plan.open_units:
            if unit.key in skipped:
                continue
            if not any(map(plan.is_open, self.needs[unit])):
                return unit
        return None

    def _declares_needs(self, unit: Task) -> bool:
        """Whether the unit has a `Depends on:` line that can be trusted to name all that it needs."""
        return bool(unit.named("depends")) and unit not in self._units_with_unknown_needs

    def waits(self, plan: Plan, skipped: Collection[str] = ()) -> dict[Task, list[Task]]:
        """For parallel work, list each open unit, in order, with the open units that it waits for."""
        waits: dict[Task, list[Task]] = {}
        stuck: set[Task] = set()
        predecessors: list[Task] = []  # A unit that declares nothing waits for these.
        earlier_phases: list[Task] = []  # If it is marked [P], it waits only for these.
        phase = None
        for unit in self._sequence:
            if unit.phase != phase:
                phase = unit.phase
                earlier_phases = list(predecessors)
            declares_needs = self._declares_needs(unit)
            if not plan.is_open(unit):
                if declares_needs and not unit.parallel:
                    predecessors = []
                continue

            waits[unit] = [need for need in self.needs[unit] if plan.is_open(need)]
            if not declares_needs:
                waits[unit] += earlier_phases if unit.parallel else predecessors

            if unit.key in skipped or stuck.intersection(self.needs[unit]):
                stuck.add(unit)  # Only the units that name it wait for a task that was set aside.
            elif unit.parallel:
                predecessors.append(unit)
            else:
                predecessors = [unit]
        return waits


def chain_lengths(waits: dict[Task, list[Task]]) -> dict[Task, int]:
    """For each unit, the number of tasks in the longest chain that starts with it."""
    lengths = dict.fromkeys(waits, 1)
    for unit in reversed(waits):
        for need in waits[unit]:
            lengths[need] = max(lengths[need], lengths[unit] + 1)
    return lengths


def critical_path(waits: dict[Task, list[Task]]) -> list[Task]:
    """The longest chain of units in which each waits for the one before."""
    depths: dict[Task, int] = {}
    for unit, needs in waits.items():
        need_depths = [depths[need] for need in needs]
        depths[unit] = 1 + max(need_depths, default=0)

    path = []
    candidates = list(waits)
    while candidates:
        deepest = max(candidates, key=lambda unit: depths[unit])
        path.append(deepest)
        candidates = waits[deepest]
    path.reverse()
    return path


def covers(named: str, path: str) -> bool:
    """Whether an entry of a `Files:` line, which may be a folder or a glob, takes in `path`."""
    if path == named:
        return True
    if path.startswith(named.rstrip("/") + "/"):
        return True
    return fnmatch.fnmatchcase(path, named)


def share_files(one: Task, other: Task) -> bool:
    other_paths = other.files
    for path in one.files:
        for other_path in other_paths:
            if covers(path, other_path) or covers(other_path, path):
                return True
    return False
