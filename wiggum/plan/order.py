"""Which task comes next, and which may run side by side."""

from __future__ import annotations

import fnmatch
import heapq
import itertools
import re
from collections import defaultdict
from collections.abc import Collection

from wiggum.plan.model import Plan
from wiggum.plan.task import Task, references


class Order:
    """The dependencies that a plan declares. It stays valid while only boxes change."""

    def __init__(self, plan: Plan) -> None:
        self.units = plan.units
        self.unknown: list[tuple[Task, int, str]] = []
        self.needs: dict[Task, list[Task]] = {unit: [] for unit in plan.units}
        self._tasks = plan.tasks
        self._ids = {task.ordinal: index for index, task in reversed(list(enumerate(plan.tasks))) if task.ordinal}
        self._ids.update({task.id.lower(): index for index, task in reversed(list(enumerate(plan.tasks))) if task.id})
        for task in plan.tasks:
            for field in task.named("depends") + task.named("after"):
                for name in references(field.value):
                    found = self._resolve(name.lower())
                    self.unknown += [] if found else [(task, field.lines[0], name)]
                    self.needs[task.unit] += [it.unit for it in found if it.unit is not task.unit or it is task]
        self._doubtful = {task.unit for task, _, _ in self.unknown}
        self.sequence = self._sorted(plan.units)

    def _resolve(self, name: str) -> list[Task]:
        if name in self._ids:
            return [self._tasks[self._ids[name]]]
        ends = [self._ids.get(end.strip()) for end in re.split(r"\u2013|-|\.\.| to | through ", name)]
        if len(ends) == 2 and ends[0] is not None and ends[1] is not None:
            return self._tasks[ends[0] : ends[1] + 1]
        words = (word.rstrip(".:") for word in name.split())  # ids, then words about them
        return [self._tasks[self._ids[word]] for word in itertools.takewhile(self._ids.__contains__, words)]

    def _sorted(self, units: list[Task]) -> list[Task]:
        """Always the first unit whose dependencies are behind it. Units in or after a cycle are left out."""
        rank = {unit: index for index, unit in enumerate(units)}
        waiting = {unit: set(self.needs[unit]) & rank.keys() if self.needs[unit] else set() for unit in units}
        followers = defaultdict(list)
        for unit, needs in waiting.items():
            for need in needs:
                followers[need].append(unit)
        ready = [rank[unit] for unit in units if not waiting[unit]]
        found = []
        while ready:
            found.append(units[heapq.heappop(ready)])
            for follower in followers[found[-1]]:
                waiting[follower].remove(found[-1])
                if not waiting[follower]:
                    heapq.heappush(ready, rank[follower])
        return found

    def cycle(self) -> list[Task]:
        placed = set(self.sequence)
        unit = next((unit for unit in self.units if unit not in placed), None)
        path: dict[Task, int] = {}
        while unit and unit not in path:
            path[unit] = len(path)
            unit = next(need for need in self.needs[unit] if need not in placed)
        return [*list(path)[path[unit] :], unit] if unit else []

    def remaining(self, plan: Plan) -> list[Task]:
        """The open units, in the order that one worker takes them."""
        return self._sorted(plan.open_units)

    def next(self, plan: Plan, skipped: Collection[str]) -> Task | None:
        ready = (unit for unit in plan.open_units if not any(map(plan.is_open, self.needs[unit])))
        return next((unit for unit in ready if unit.key not in skipped), None)

    def waits(self, plan: Plan, skipped: Collection[str] = ()) -> dict[Task, list[Task]]:
        """For parallel work: each open unit, in order, with the open units that it waits for."""
        found: dict[Task, list[Task]] = {}
        stuck: set[Task] = set()
        before: list[Task] = []  # what a task that declares nothing waits for
        earlier_phases: list[Task] = []
        phase = None
        for unit in self.sequence:
            if unit.phase != phase:
                phase, earlier_phases = unit.phase, list(before)
            declares = bool(unit.named("depends")) and unit not in self._doubtful
            if not plan.is_open(unit):
                before = [] if declares and not unit.parallel else before
                continue
            implied = [] if declares else earlier_phases if unit.parallel else before
            found[unit] = [need for need in self.needs[unit] if plan.is_open(need)] + implied
            if unit.key in skipped or stuck.intersection(self.needs[unit]):
                stuck.add(unit)  # Only those who name it wait for a task that was set aside.
            elif unit.parallel:
                before.append(unit)
            else:
                before = [unit]
        return found


def chain_lengths(waits: dict[Task, list[Task]]) -> dict[Task, int]:
    """For each unit, the number of tasks in the longest chain that starts with it."""
    lengths = dict.fromkeys(waits, 1)
    for unit in reversed(waits):
        for need in waits[unit]:
            lengths[need] = max(lengths[need], lengths[unit] + 1)
    return lengths


def critical_path(waits: dict[Task, list[Task]]) -> list[Task]:
    depth: dict[Task, int] = {}
    for unit, needs in waits.items():
        depth[unit] = 1 + max(map(depth.__getitem__, needs), default=0)
    path: list[Task] = []
    choices = list(waits)
    while choices:
        path.append(max(choices, key=depth.__getitem__))
        choices = waits[path[-1]]
    return path[::-1]


def covers(named: str, path: str) -> bool:
    """Whether an entry of a `Files:` line, which may be a folder or a glob, takes in `path`."""
    return path == named or path.startswith(named.rstrip("/") + "/") or fnmatch.fnmatchcase(path, named)


def share_files(one: Task, other: Task) -> bool:
    theirs = other.files
    return any(covers(mine, path) or covers(path, mine) for mine in one.files for path in theirs)
