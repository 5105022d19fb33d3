"""Tasks from a JSON list whose items have a `passes` field, and edits that keep the rest of the file."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from wiggum.errors import UserError
from wiggum.plan.task import Field, Layout, Task
from wiggum.system.files import BOM

EDITABLE = ("passes", "notes")
_MAX_LIST_DEPTH = 4  # The list of tasks may lie inside so many objects and arrays.
_TITLE_KEYS = ("title", "name", "description")
_FIELD_NAMES = {"dependsOn": "depends", "acceptanceCriteria": "acceptance", "steps": "acceptance"}
_NUMBER = r"-?[0-9]{1,15}(\.[0-9]+)?"
_SEPARATORS = re.compile(r"[\s,:\ufeff]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    """A member of an object or an array, and where its value is in the text."""

    key: str  # "" in an array
    value: Any
    start: int
    end: int


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def load(text: str) -> Any:
    try:
        return json.loads(text.removeprefix(BOM))
    except json.JSONDecodeError as error:
        raise UserError(f"line {error.lineno} is not valid JSON ({error.msg}).") from None
    except (RecursionError, ValueError):
        raise UserError("the JSON nests too deeply, or holds a number that is too long.") from None


def _skip_separators(text: str, position: int) -> int:
    separators = _SEPARATORS.match(text, position)
    return separators.end() if separators else position


def _members(text: str, start: int) -> Iterator[_Member]:
    """The members of the object or array that begins at `start`. The text must be valid JSON."""
    is_object = text[start] == "{"
    position = _skip_separators(text, start + 1)
    while text[position] not in "]}":
        key = ""
        if is_object:
            key, end = _DECODER.raw_decode(text, position)
            position = _skip_separators(text, end)
        value, end = _DECODER.raw_decode(text, position)
        yield _Member(key, value, position, end)
        position = _skip_separators(text, end)


def _is_task_list(value: Any) -> bool:
    if not isinstance(value, list):
        return False
    return any(isinstance(entry, dict) and "passes" in entry for entry in value)


def _task_members(text: str, value: Any, start: int, depth: int = 0) -> Iterator[_Member]:
    """The items of every list of tasks in `value`, whose text begins at `start`."""
    if _is_task_list(value):
        for member in _members(text, start):
            if isinstance(member.value, dict):
                yield member
    elif isinstance(value, (dict, list)) and depth < _MAX_LIST_DEPTH:
        for member in _members(text, start):
            yield from _task_members(text, member.value, member.start, depth + 1)


def item(text: str, task: Task) -> dict[str, Any]:
    """The JSON object that the task was read from."""
    start, end = task.span
    entry: dict[str, Any] = json.loads(text[start:end])
    return entry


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


def _task(member: _Member, line: int, number: int) -> Task:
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


def parse(text: str) -> Layout:
    tasks: list[Task] = []
    priorities = {}
    warnings = []
    line = 0
    counted_up_to = 0
    for member in _task_members(text, load(text), _skip_separators(text, 0)):
        line += text.count("\n", counted_up_to, member.start)
        counted_up_to = member.start
        task = _task(member, line, len(tasks) + 1)
        tasks.append(task)
        priorities[task] = _priority(member.value)
        if not isinstance(member.value.get("passes"), bool):
            warnings.append((line, '"passes" is neither true nor false, so this item counts as open'))
    if not tasks:
        raise UserError('the JSON has no list of items with a "passes" field.')
    units = sorted(tasks, key=lambda task: priorities[task])
    return Layout(tasks, units, warnings)


def _item_edits(text: str, task: Task, values: Mapping[str, Any]) -> Iterator[_Edit]:
    """The edits that set keys of one item. A key that the item lacks goes after its last member."""
    start = task.span[0]
    members = {member.key: member for member in _members(text, start)}
    end_of_members = max((member.end for member in members.values()), default=start + 1)
    comma = ", " if members else ""
    for key, value in values.items():
        value_text = json.dumps(value, ensure_ascii=False)
        if key in members:
            yield _Edit(members[key].start, members[key].end, value_text)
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
