"""Tasks from JSON: a list whose items have a `passes` field, or Taskmaster's. Edits keep the rest of the file."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from wiggum.plan import taskmaster
from wiggum.plan.jsontext import Member, load, members, skip_separators
from wiggum.plan.task import DONE, OPEN, Field, Layout, Task

_MAX_LIST_DEPTH = 4  # The list of tasks may lie inside so many objects and arrays.
_TITLE_KEYS = ("title", "name", "description")
_FIELD_NAMES = {"dependsOn": "depends", "acceptanceCriteria": "acceptance", "steps": "acceptance"}
_NUMBER = r"-?[0-9]{1,15}(\.[0-9]+)?"


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def _is_task_list(value: Any) -> bool:
    if not isinstance(value, list):
        return False
    return any(isinstance(entry, dict) and "passes" in entry for entry in value)


def _task_members(text: str, value: Any, start: int, depth: int = 0) -> Iterator[Member]:
    """The items of every list of tasks in `value`, whose text begins at `start`."""
    if _is_task_list(value):
        for member in members(text, start):
            if isinstance(member.value, dict):
                yield member
    elif isinstance(value, (dict, list)) and depth < _MAX_LIST_DEPTH:
        for member in members(text, start):
            yield from _task_members(text, member.value, member.start, depth + 1)


def item(text: str, task: Task) -> dict[str, Any]:
    """The JSON object that the task was read from."""
    start, end = task.span
    entry: dict[str, Any] = json.loads(text[start:end])
    return entry


def editable(task: Task) -> tuple[str, ...]:
    """The keys that the agent may change."""
    return ("status", "updatedAt", "notes") if task.has_a_status else ("passes", "notes")


def state(text: str, task: Task) -> str:
    entry = item(text, task)
    if task.has_a_status:
        return taskmaster.state(entry)
    return DONE if entry.get("passes") is True else OPEN


def mark(task: Task, new_state: str) -> dict[str, Any]:
    """The values that put the item in this state."""
    if task.has_a_status:
        return {"status": taskmaster.STATUS_OF_STATE[new_state]}
    return {"passes": new_state == DONE}


def _field_text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return str(value or "")


def _priority(entry: dict[str, Any]) -> float:
    """The lowest goes first, and an item that gives no number goes last."""
    priority = str(entry.get("priority"))
    if re.fullmatch(_NUMBER, priority):
        return float(priority)
    return float("inf")


def _name(entry: dict[str, Any]) -> str:
    for key in _TITLE_KEYS:
        if entry.get(key):
            return str(entry[key])
    return ""


def _task(member: Member, line: int, number: int) -> Task:
    entry = member.value
    identifier = str(entry.get("id", ""))
    title = " ".join(f"{identifier} {_name(entry)}".split())
    task = Task(title or f"item {number}", line, member.start)
    task.id = identifier
    task.span = (member.start, member.end)
    for key, field_name in _FIELD_NAMES.items():
        if key in entry:
            task.fields.append(Field(field_name, [_field_text(entry[key])], [line]))
    return task


def parse(text: str, tag: str) -> Layout:
    """`tag` is the one that Taskmaster is on, if that is known."""
    tasks: list[Task] = []
    priorities = {}
    warnings = []
    line = 0
    counted_up_to = 0
    for member in _task_members(text, load(text), skip_separators(text, 0)):
        line += text.count("\n", counted_up_to, member.start)
        counted_up_to = member.start
        task = _task(member, line, len(tasks) + 1)
        tasks.append(task)
        priorities[task] = _priority(member.value)
        if not isinstance(member.value.get("passes"), bool):
            warnings.append((line, '"passes" is neither true nor false, so this item counts as open'))
    if not tasks:
        return taskmaster.parse(text, tag)
    units = sorted(tasks, key=lambda task: priorities[task])
    return Layout(tasks, units, warnings)


def _item_edits(text: str, task: Task, values: Mapping[str, Any]) -> Iterator[_Edit]:
    """The edits that set keys of one item. A key that the item lacks goes after its last member."""
    start = task.span[0]
    known = {member.key: member for member in members(text, start)}
    end_of_members = max((member.end for member in known.values()), default=start + 1)
    comma = ", " if known else ""
    for key, value in values.items():
        value_text = json.dumps(value, ensure_ascii=False)
        if key in known:
            yield _Edit(known[key].start, known[key].end, value_text)
        else:
            yield _Edit(end_of_members, end_of_members, f'{comma}"{key}": {value_text}')
        comma = ", "


def edited(text: str, changes: Mapping[Task, Mapping[str, Any]]) -> str:
    """Return `text` with the given keys of the given items set."""
    edits: list[_Edit] = []
    for task, values in changes.items():
        edits += _item_edits(text, task, values)
    edits.sort(key=lambda edit: edit.start)

    pieces = []
    position = 0
    for edit in edits:
        pieces.append(text[position : edit.start])
        pieces.append(edit.text)
        position = edit.end
    pieces.append(text[position:])
    return "".join(pieces)
