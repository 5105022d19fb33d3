"""A plan: its text, its tasks and their states."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from wiggum.errors import UserError
from wiggum.plan import dialects, identity, jsonlist, markdown, taskmaster
from wiggum.plan.task import DONE, DROPPED, OPEN, Layout, Task
from wiggum.system.files import BOM

_STATE_OF_MARK = {" ": OPEN, "/": OPEN, "-": OPEN, "x": DONE, "X": DONE, "~": DROPPED}

_BEFORE_A_TITLE = re.compile(r"[^#]*#+\s*")
_SLUG_LENGTH = 50
_DIGEST_LENGTH = 16


class Counts(NamedTuple):
    total: int
    done: int
    remaining: int
    dropped: int


class _Index:
    """What revisions of a plan share while only their marks differ."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.by_offset = {task.offset: task for task in layout.tasks if task.offset is not None}
        self.by_key = {task.key: task for task in layout.tasks}
        self.sections = [task for task in layout.tasks if task.offset is None]


def _differences(old: str, new: str, start: int, end: int) -> Iterator[int]:
    """The offsets at which two texts of one length differ. Comparing halves is far quicker than a loop."""
    if old[start:end] == new[start:end]:
        return
    if end - start == 1:
        yield start
        return
    middle = (start + end) // 2
    yield from _differences(old, new, start, middle)
    yield from _differences(old, new, middle, end)


class Plan:
    def __init__(self, text: str, name: str, skip_optional: bool = False, previous: Plan | None = None) -> None:
        self.text = text
        self.name = name
        self.skip_optional = skip_optional
        self.is_json = name.lower().endswith(".json")
        self._tag: str = previous._tag if previous else dialects.taskmasters_tag(name)
        self._has_a_queue: bool = previous._has_a_queue if previous else dialects.has_a_queue(name, text)
        self._index: _Index
        if previous and previous._only_marks_differ(text):
            self._index = previous._index
        else:
            self._index = self._parse(previous)
        self.tasks = self._index.layout.tasks
        self.units = self._index.layout.units
        self.warnings = self._index.layout.warnings

    @property
    def unread(self) -> list[tuple[int, str]]:
        return self._index.layout.find_unread()

    def _parse(self, previous: Plan | None) -> _Index:
        try:
            layout = jsonlist.parse(self.text, self._tag) if self.is_json else markdown.parse(self.text)
        except UserError as error:
            raise UserError(f"{self.name}: {error}") from None
        old_tasks = previous.tasks if previous else []
        identity.inherit_keys(old_tasks, layout.tasks)
        return _Index(layout)

    def _only_marks_differ(self, text: str) -> bool:
        if self.is_json or len(text) != len(self.text):
            return False
        for offset in _differences(self.text, text, 0, len(text)):
            if offset not in self._index.by_offset or text[offset] not in _STATE_OF_MARK:
                return False
        return True

    def revised(self, text: str) -> Plan:
        """The same plan with new text. Tasks keep their keys, and a tick costs no parsing."""
        if text == self.text:
            return self
        return Plan(text, self.name, self.skip_optional, previous=self)

    @property
    def digest(self) -> str:
        """It changes with the text, and with the tag that Taskmaster is on."""
        return digest(self.text + ("" if self._tag == taskmaster.DEFAULT_TAG else self._tag))

    def find(self, key: str) -> Task | None:
        return self._index.by_key.get(key)

    @cached_property
    def states(self) -> dict[str, str]:
        """The state of each box, by its task's key."""
        if self.is_json:
            return self._json_states()
        text = self.text
        states = {task.key: _STATE_OF_MARK.get(text[offset], OPEN) for offset, task in self._index.by_offset.items()}
        if self._has_a_queue:
            for task in self.tasks:
                if states.get(task.key) == DROPPED and not dialects.says_dropped(task.title):
                    states[task.key] = OPEN
        return states

    def _json_states(self) -> dict[str, str]:
        """Taskmaster leaves subtasks pending under a task that is cancelled or deferred."""
        states: dict[str, str] = {}
        for task in self.tasks:
            states[task.key] = jsonlist.state(self.text, task)
            if task.parent and states[task.key] == OPEN and states[task.parent.key] == DROPPED:
                states[task.key] = DROPPED
        return states

    @cached_property
    def counts(self) -> Counts:
        marks = "".join(self.states.values())
        return Counts(
            total=len(marks),
            done=marks.count(DONE),
            remaining=marks.count(OPEN),
            dropped=marks.count(DROPPED),
        )

    def is_open(self, task: Task) -> bool:
        """Whether the task, or anything below it, is still to do."""
        if self.states.get(task.key) == OPEN and not (task.optional and self.skip_optional):
            return True
        if not task.children:
            return False
        return any(map(self.is_open, task.children))

    @cached_property
    def open_units(self) -> list[Task]:
        return [unit for unit in self.units if self.is_open(unit)]

    @cached_property
    def done(self) -> set[str]:
        """The keys of the ticked boxes, and of the sections that they finish."""
        ticked = {key for key, state in self.states.items() if state == DONE}
        finished_sections = set()
        for section in self._index.sections:
            if self.is_open(section):
                continue
            if any(task.key in ticked for task in section.walk()):
                finished_sections.add(section.key)
        return ticked | finished_sections

    @cached_property
    def dropped(self) -> set[str]:
        return {key for key, state in self.states.items() if state == DROPPED}

    def pick(self, keys: set[str]) -> list[Task]:
        """The tasks that have these keys, in the order of the text."""
        by_key = self._index.by_key
        tasks = [by_key[key] for key in keys if key in by_key]
        return sorted(tasks, key=lambda task: task.span)

    def block(self, task: Task) -> str:
        """The text of the task, with its fields and subtasks."""
        start, end = task.span
        return self.text[start:end].lstrip(BOM).rstrip().replace("\r\n", "\n")

    def marked(self, states: Mapping[str, str]) -> Plan:
        """The plan with the given boxes set, by key."""
        current = self.states
        changed = {key for key, state in states.items() if key in current and current[key] != state}
        tasks = self.pick(changed)
        if self.is_json:
            changes = {task: jsonlist.mark(task, states[task.key]) for task in tasks}
            return self.revised(jsonlist.edited(self.text, changes))
        return self.revised(self._text_with_marks(tasks, states))

    @cached_property
    def sections_with_no_box(self) -> list[Task]:
        """Such as "### Task 3:" with only prose below it. One that describes a box of the same id is left out."""
        empty = [section for section in self._index.sections if not section.children]
        ids = {task.id for task in self._index.by_offset.values()} if empty else set()
        return [section for section in empty if not section.parent and (not section.id or section.id not in ids)]

    def with_a_box_for_each_section(self) -> Plan:
        pieces = []
        position = 0
        for section in self.sections_with_no_box:
            start = _BEFORE_A_TITLE.match(self.text, section.span[0])
            assert start
            pieces.append(self.text[position : start.end()] + "[ ] ")
            position = start.end()
        return self.revised("".join(pieces) + self.text[position:])

    def unticked(self) -> Plan:
        return self.marked(dict.fromkeys(self.states, OPEN))

    def _text_with_marks(self, tasks: list[Task], states: Mapping[str, str]) -> str:
        """In Markdown each mark is one byte, and no other byte changes."""
        pieces = []
        position = 0
        for task in tasks:
            assert task.offset is not None
            pieces.append(self.text[position : task.offset])
            pieces.append(states[task.key])
            position = task.offset + 1
        pieces.append(self.text[position:])
        return "".join(pieces)


def slug(text: str) -> str:
    dashed = re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")
    return dashed[:_SLUG_LENGTH].rstrip("-")


def digest(text: str) -> str:
    """A short hash of the text. Journals and the state of loops store these."""
    import hashlib  # `status` has no use for it, and starts sooner without.

    return hashlib.sha1(text.encode("utf-8", "replace")).hexdigest()[:_DIGEST_LENGTH]
