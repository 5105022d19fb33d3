"""Tasks from a JSON list whose items have a `passes` field, and edits that keep the rest of the file."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from wiggum.errors import UserError
from wiggum.plan.task import Field, Layout, Task

EDITABLE = ("passes", "notes")
_FILLER = re.compile(r"[\s,:\ufeff]*")
_DECODER = json.JSONDecoder()


def load(text: str) -> Any:
    try:
        return json.loads(text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        raise UserError(f"line {error.lineno} is not valid JSON ({error.msg}).") from None
    except (RecursionError, ValueError):
        raise UserError("the JSON nests too deeply, or holds a number that is too long.") from None


def _skip(text: str, position: int) -> int:
    filler = _FILLER.match(text, position)
    return filler.end() if filler else position


def _members(text: str, start: int) -> Iterator[tuple[str, Any, int, int]]:
    """The key, value, start and end of each member of the object or array at `start` of valid JSON."""
    end = start + 1
    while text[(position := _skip(text, end))] not in "]}":
        key = ""
        if text[start] == "{":
            key, end = _DECODER.raw_decode(text, position)
            position = _skip(text, end)
        value, end = _DECODER.raw_decode(text, position)
        yield key, value, position, end


def _items(text: str, value: Any, start: int, depth: int = 0) -> Iterator[tuple[str, Any, int, int]]:
    if isinstance(value, list) and any(isinstance(item, dict) and "passes" in item for item in value):
        yield from (member for member in _members(text, start) if isinstance(member[1], dict))
    elif isinstance(value, (dict, list)) and depth < 4:
        for _, inner, position, _ in _members(text, start):
            yield from _items(text, inner, position, depth + 1)


def item(text: str, task: Task) -> dict[str, Any]:
    found: dict[str, Any] = json.loads(text[slice(*task.span)])
    return found


def _listed(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value or "")


def _priority(value: Any) -> float:
    return float(value) if re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", str(value)) else float("inf")


def parse(text: str) -> Layout:
    tasks: list[Task] = []
    ranks, warnings = {}, []
    line = counted = 0
    for _, entry, start, end in _items(text, load(text), _skip(text, 0)):
        line, counted = line + text.count("\n", counted, start), start
        identifier = str(entry.get("id", ""))
        name = next((str(entry[key]) for key in ("title", "name", "description") if entry.get(key)), "")
        task = Task(" ".join(f"{identifier} {name}".split()) or f"item {len(tasks) + 1}", line, start)
        task.id, task.span = identifier, (start, end)
        for field, key in (("depends", "dependsOn"), ("acceptance", "acceptanceCriteria"), ("acceptance", "steps")):
            if key in entry:
                task.fields.append(Field(field, [_listed(entry[key])], [line]))
        if not isinstance(entry.get("passes"), bool):
            warnings.append((line, '"passes" is neither true nor false, so this item counts as open'))
        tasks.append(task)
        ranks[task] = _priority(entry.get("priority"))
    if not tasks:
        raise UserError('the JSON has no list of items with a "passes" field.')
    return Layout(tasks, sorted(tasks, key=ranks.__getitem__), warnings)


def edited(text: str, changes: Mapping[Task, Mapping[str, Any]]) -> str:
    """`text` with the given keys of the given items set."""
    edits = []
    for task, values in changes.items():
        spans = {key: (start, end) for key, _, start, end in _members(text, task.span[0])}
        last = max((end for _, end in spans.values()), default=task.span[0] + 1)
        for index, (key, value) in enumerate(values.items()):
            written = json.dumps(value, ensure_ascii=False)
            added = f'{", " if spans or index else ""}"{key}": {written}'
            edits.append((*spans[key], written) if key in spans else (last, last, added))
    pieces, position = [], 0
    for start, end, written in sorted(edits, key=lambda edit: edit[0]):
        pieces += [text[position:start], written]
        position = end
    return "".join(pieces) + text[position:]
