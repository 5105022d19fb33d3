"""Tasks from Taskmaster's `tasks.json`, as `{"tasks": [...]}` or with such an object under each tag."""

from __future__ import annotations

import bisect
import re
from typing import Any

from wiggum.errors import UserError
from wiggum.plan.jsontext import Member, load, members, skip_separators
from wiggum.plan.task import DONE, DROPPED, OPEN, Field, Layout, Task

STATUS_OF_STATE = {OPEN: "pending", DONE: "done", DROPPED: "cancelled"}

_STATE_OF_STATUS = {
    "pending": OPEN,
    "in-progress": OPEN,
    "review": OPEN,
    "blocked": OPEN,
    "done": DONE,
    "completed": DONE,
    "cancelled": DROPPED,
    "deferred": DROPPED,
}
_RANKS = {"critical": 0, "high": 1, "medium": 2, "low": 3}
DEFAULT_TAG = "master"


def _status(entry: dict[str, Any]) -> str:
    return str(entry.get("status", "pending")).strip().lower().replace("_", "-")


def state(entry: dict[str, Any]) -> str:
    return _STATE_OF_STATUS.get(_status(entry), OPEN)


def _has_tasks(value: Any) -> bool:
    tasks = value.get("tasks") if isinstance(value, dict) else None
    return isinstance(tasks, list) and any(isinstance(entry, dict) and "status" in entry for entry in tasks)


def _entries(text: str, holder: Member, key: str) -> list[Member]:
    """The objects in the list that `holder` has under this key."""
    for member in members(text, holder.start):
        if member.key == key and isinstance(member.value, list):
            return [entry for entry in members(text, member.start) if isinstance(entry.value, dict)]
    return []


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._line_ends = [found.start() for found in re.finditer("\n", text)]
        self.tasks: list[Task] = []
        self.warnings: list[tuple[int, str]] = []

    def line_of(self, member: Member) -> int:
        return bisect.bisect(self._line_ends, member.start)

    def add(self, member: Member, number: int, parent: Task | None) -> Task:
        entry = member.value
        line = self.line_of(member)
        identifier = _full_id(entry.get("id", number), parent)
        task = Task(
            " ".join(f"{identifier} {entry.get('title') or entry.get('description', '')}".split()),
            line,
            member.start,
            parent,
        )
        task.id = identifier
        task.span = (member.start, member.end)
        task.has_a_status = True
        needs = entry.get("dependencies")
        if isinstance(needs, list):
            task.fields.append(
                Field("depends", [", ".join(_full_id(need, parent) for need in needs) or "none"], [line])
            )
        if entry.get("testStrategy"):
            task.fields.append(Field("acceptance", [str(entry["testStrategy"])], [line]))
        if _status(entry) not in _STATE_OF_STATUS:
            self.warnings.append((line, f"the status of task {identifier} is unknown, so it counts as open"))
        self.tasks.append(task)
        return task

    def add_with_subtasks(self, member: Member, number: int) -> Task:
        task = self.add(member, number, None)
        task.children = [
            self.add(sub, position, task) for position, sub in enumerate(_entries(self._text, member, "subtasks"), 1)
        ]
        return task


def _full_id(identifier: object, parent: Task | None) -> str:
    """Subtasks are numbered within their task, and name each other by those numbers."""
    text = str(identifier)
    return f"{parent.id}.{text}" if parent and "." not in text else text


def _tags(text: str, current: str) -> list[Member]:
    """The one that runs comes first. A file that has no tags counts as one."""
    whole = Member("", load(text), skip_separators(text, 0), len(text))
    if _has_tasks(whole.value):
        return [whole]
    tags = [tag for tag in members(text, whole.start) if _has_tasks(tag.value)] if isinstance(whole.value, dict) else []
    if not tags:
        problem = 'the JSON has no list of items with a "passes" field, and is not Taskmaster\'s.'
        raise UserError(f"{problem} Convert it with: wiggum plan FILE")
    if current and all(tag.key != current for tag in tags):
        raise UserError(f"Taskmaster's current tag, '{current}', has no tasks. Choose another: task-master use-tag")
    return sorted(tags, key=lambda tag: tag.key != (current or DEFAULT_TAG))


def parse(text: str, current_tag: str) -> Layout:
    lists = _tags(text, current_tag)
    reader = _Reader(text)
    ranks = {}
    for number, member in enumerate(_entries(text, lists[0], "tasks"), 1):
        priority = str(member.value.get("priority")).lower()
        ranks[reader.add_with_subtasks(member, number)] = _RANKS.get(priority, _RANKS["medium"])
    for tag in lists[1:]:
        reader.warnings.append((reader.line_of(tag), f"the tag '{tag.key}' is not run; only '{lists[0].key}' is"))
    return Layout(reader.tasks, sorted(ranks, key=lambda task: ranks[task]), reader.warnings)
