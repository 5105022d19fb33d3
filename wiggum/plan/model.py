"""A plan: its text, its tasks and their states."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from wiggum.errors import UserError
from wiggum.plan import identity, jsonlist, markdown
from wiggum.plan.task import Layout, Task

OPEN, DONE, DROPPED = " ", "x", "~"
_STATES = {" ": OPEN, "/": OPEN, "-": OPEN, "x": DONE, "X": DONE, "~": DROPPED}


class Counts(NamedTuple):
    total: int
    done: int
    remaining: int
    dropped: int


class _Index:
    """What revisions of a plan share while only their marks differ."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.boxes = {task.offset: task for task in layout.tasks if task.offset is not None}
        self.sections = [task for task in layout.tasks if task.offset is None]
        self.by_key = {task.key: task for task in layout.tasks}


def _differences(old: str, new: str, start: int, end: int) -> Iterator[int]:
    if old[start:end] != new[start:end]:
        if end - start == 1:
            yield start
        else:
            yield from _differences(old, new, start, (start + end) // 2)
            yield from _differences(old, new, (start + end) // 2, end)


class Plan:
    def __init__(self, text: str, name: str, skip_optional: bool = False, previous: Plan | None = None) -> None:
        self.text, self.name, self.skip_optional = text, name, skip_optional
        self.is_json = name.lower().endswith(".json")
        self._index: _Index = (
            previous._index if previous and previous._only_marks_differ(text) else self._parse(previous)
        )
        self.tasks, self.units, self.warnings = self._index.layout

    def _parse(self, previous: Plan | None) -> _Index:
        try:
            layout = jsonlist.parse(self.text) if self.is_json else markdown.parse(self.text)
        except UserError as error:
            raise UserError(f"{self.name}: {error}") from None
        identity.inherit_keys(previous.tasks if previous else [], layout.tasks)
        return _Index(layout)

    def _only_marks_differ(self, text: str) -> bool:
        if self.is_json or len(text) != len(self.text):
            return False
        return all(
            at in self._index.boxes and text[at] in _STATES for at in _differences(self.text, text, 0, len(text))
        )

    def revised(self, text: str) -> Plan:
        """The same plan with new text. Tasks keep their keys, and a tick costs no parsing."""
        return self if text == self.text else Plan(text, self.name, self.skip_optional, self)

    def find(self, key: str) -> Task | None:
        return self._index.by_key.get(key)

    @cached_property
    def states(self) -> dict[str, str]:
        """The state of each box, by its task's key."""
        text, boxes = self.text, self._index.boxes
        if self.is_json:
            return {task.key: DONE if jsonlist.item(text, task).get("passes") is True else OPEN for task in self.tasks}
        return {task.key: _STATES[text[offset]] for offset, task in boxes.items()}

    @cached_property
    def counts(self) -> Counts:
        states = "".join(self.states.values())
        return Counts(len(states), states.count(DONE), states.count(OPEN), states.count(DROPPED))

    def is_open(self, task: Task) -> bool:
        """Whether it, or anything below it, is still to do."""
        if self.states.get(task.key) == OPEN and not (task.optional and self.skip_optional):
            return True
        return bool(task.children) and any(map(self.is_open, task.children))

    @cached_property
    def open_units(self) -> list[Task]:
        return [unit for unit in self.units if self.is_open(unit)]

    @cached_property
    def done(self) -> set[str]:
        """The keys of the ticked boxes, and of the sections that they finish."""
        ticked = {key for key, state in self.states.items() if state == DONE}
        finished = (task for task in self._index.sections if not self.is_open(task))
        return ticked | {task.key for task in finished if any(inner.key in ticked for inner in task.walk())}

    @cached_property
    def dropped(self) -> set[str]:
        return {key for key, state in self.states.items() if state == DROPPED}

    def pick(self, keys: set[str]) -> list[Task]:
        return sorted(filter(None, map(self.find, keys)), key=lambda task: task.span)

    def block(self, task: Task) -> str:
        return self.text[slice(*task.span)].lstrip("\ufeff").rstrip().replace("\r\n", "\n")

    def marked(self, states: Mapping[str, str]) -> Plan:
        """The plan with the given boxes set, by key. In Markdown each is one byte."""
        wanted = {key: state for key, state in states.items() if self.states.get(key, state) != state}
        tasks = self.pick(set(wanted))
        if self.is_json:
            return self.revised(
                jsonlist.edited(self.text, {task: {"passes": wanted[task.key] == DONE} for task in tasks})
            )
        pieces, position = [], 0
        for task in tasks:
            assert task.offset is not None
            pieces += [self.text[position : task.offset], wanted[task.key]]
            position = task.offset + 1
        return self.revised("".join(pieces) + self.text[position:])


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:50].rstrip("-")


def digest(text: str) -> str:
    """A short mark of the text. Journals and the state of loops store these."""
    import hashlib  # `status` has no use for it, and starts sooner without.

    return hashlib.sha1(text.encode("utf-8", "replace")).hexdigest()[:16]
