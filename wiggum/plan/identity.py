"""Telling which task of a revised plan is which. Titles repeat and get reworded, so none decides alone."""

from __future__ import annotations

import bisect
import re
import zlib
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable

from wiggum.plan.task import Task

# A reworded task is looked for only among so many unmatched tasks on each side of its old line.
_NEIGHBOURS = 25

# What each kind of evidence adds to the likeness of two tasks.
_ALL_WORDS_KEPT = 1.5
_SAME_PLACE = 0.25
_SAME_DETAIL = 0.75
_SAME_ID = 0.6
_SAME_TASK = 1  # From this likeness up, the new task is the old one, reworded.

_Signature = Callable[[Task], Hashable]


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def _place(task: Task) -> tuple[str, str]:
    parent = task.parent.wording if task.parent else ""
    return task.heading, parent


def _check_lines(task: Task) -> tuple[str, ...]:
    return tuple(field.value for field in task.named("check"))


# Two tasks with an equal signature are the same task. The strictest comes first.
_SIGNATURES: tuple[_Signature, ...] = (
    lambda task: (_place(task), task.title, _check_lines(task)),
    lambda task: (_place(task), task.wording, _check_lines(task)),
    lambda task: (_place(task), task.wording),
    lambda task: (task.id, task.wording, _check_lines(task)),
)


def _match_equal(old: list[Task], new: list[Task], signature: _Signature) -> list[Task]:
    """Pass keys on between tasks with an equal signature, in order. Return the old tasks that are left over."""
    waiting: dict[Hashable, deque[Task]] = defaultdict(deque)
    for task in old:
        waiting[signature(task)].append(task)
    for task in new:
        if task.key:
            continue
        twins = waiting.get(signature(task))
        if twins:
            task.key = twins.popleft().key
    taken = {task.key for task in new}
    return [task for task in old if task.key not in taken]


def _likeness(old: Task, new: Task) -> float:
    old_words = words(old.wording)
    kept_words = old_words & words(new.wording)
    kept_share = len(kept_words) / max(1, len(old_words))
    likeness = _ALL_WORDS_KEPT * kept_share
    if _place(old) == _place(new):
        likeness += _SAME_PLACE
    old_details = {field.value for field in old.fields if field.name in ("check", "acceptance", "files")}
    if any(field.value in old_details for field in new.fields):
        likeness += _SAME_DETAIL
    if old.id and old.id == new.id:
        likeness += _SAME_ID
    return likeness


def _match_reworded(old: list[Task], new: list[Task]) -> None:
    """Pass keys on between tasks that are alike and near each other. The most alike pair goes first."""
    new_lines = [task.line for task in new]
    pairs = []
    for before in old:
        middle = bisect.bisect(new_lines, before.line)
        first = max(0, middle - _NEIGHBOURS)
        for after in new[first : middle + _NEIGHBOURS]:
            likeness = _likeness(before, after)
            if likeness >= _SAME_TASK:
                pairs.append((likeness, before, after))
    pairs.sort(key=lambda pair: pair[0], reverse=True)

    taken = set()
    for _, before, after in pairs:
        if not after.key and before.key not in taken:
            after.key = before.key
            taken.add(before.key)


def _give_new_keys(tasks: list[Task], old_keys: set[str]) -> None:
    """A key is a checksum of the task's place and title, with a number after it if that is taken."""
    uses: Counter[int] = Counter()
    for task in tasks:
        checksum = zlib.crc32(repr((_place(task), task.title)).encode())
        while not task.key:
            uses[checksum] += 1
            key = f"{checksum:08x}"
            if uses[checksum] > 1:
                key += f"-{uses[checksum]}"
            if key not in old_keys:
                task.key = key


def inherit_keys(old: list[Task], new: list[Task]) -> None:
    """Give each task of `new` the key of the task that it was in `old`, or a key of its own."""
    old_unmatched = old
    for signature in _SIGNATURES:
        if old_unmatched:
            old_unmatched = _match_equal(old_unmatched, new, signature)
    new_unmatched = [task for task in new if not task.key]
    _match_reworded(old_unmatched, new_unmatched)
    _give_new_keys(new_unmatched, {task.key for task in old})
