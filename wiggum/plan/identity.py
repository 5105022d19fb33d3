"""Telling which task of a revised plan is which. Titles repeat and get reworded, so none decides alone."""

from __future__ import annotations

import bisect
import re
import zlib
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable

from wiggum.plan.task import Task

_NEIGHBOURS = 25


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def _place(task: Task) -> tuple[str, str]:
    return task.heading, task.parent.wording if task.parent else ""


def _proof(task: Task) -> tuple[str, ...]:
    return tuple(field.value for field in task.named("check"))


_EXACT: tuple[Callable[[Task], Hashable], ...] = (
    lambda task: (_place(task), task.title, _proof(task)),
    lambda task: (_place(task), task.wording, _proof(task)),
    lambda task: (_place(task), task.wording),
    lambda task: (task.id, task.wording, _proof(task)),
)


def _likeness(old: Task, new: Task) -> float:
    """1 or more means the same task, reworded."""
    before = words(old.wording)
    shared = len(before & words(new.wording)) / max(1, len(before))
    details = {field.value for field in old.fields if field.name in ("check", "acceptance", "files")}
    same_details = any(field.value in details for field in new.fields)
    same_id = bool(old.id) and old.id == new.id
    return 1.5 * shared + 0.25 * (_place(old) == _place(new)) + 0.75 * same_details + 0.6 * same_id


def inherit_keys(old: list[Task], new: list[Task]) -> None:
    """Give each task of `new` the key of the task that it was in `old`, or a key of its own."""
    keys = {task.key for task in old}
    for signature in _EXACT:
        waiting: dict[Hashable, deque[Task]] = defaultdict(deque)
        for task in old:
            waiting[signature(task)].append(task)
        for task in new if old else ():
            if not task.key and (twins := waiting.get(signature(task))):
                task.key = twins.popleft().key
        taken = {task.key for task in new}
        old = [task for task in old if task.key not in taken]
    rest = [task for task in new if not task.key]
    lines = [task.line for task in rest]
    pairs = []
    for before in old:
        middle = bisect.bisect(lines, before.line)
        near = rest[max(0, middle - _NEIGHBOURS) : middle + _NEIGHBOURS]
        pairs += [(_likeness(before, after), before, after) for after in near]
    claimed = set()
    for likeness, before, after in sorted(pairs, key=lambda pair: -pair[0]):
        if likeness >= 1 and not after.key and before.key not in claimed:
            after.key = before.key
            claimed.add(before.key)
    seen: Counter[int] = Counter()
    for task in rest:
        digest = zlib.crc32(repr((_place(task), task.title)).encode())
        while not task.key:
            seen[digest] += 1
            key = f"{digest:08x}" + (f"-{seen[digest]}" if seen[digest] > 1 else "")
            task.key = "" if key in keys else key
