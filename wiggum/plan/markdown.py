"""Tasks from Markdown: ours, and that of spec-kit, Kiro, OpenSpec, ralphex and superpowers."""

from __future__ import annotations

import re

from wiggum.plan import blocks
from wiggum.plan.blocks import Line
from wiggum.plan.task import Field, Layout, Task

_BOX = re.compile(r"\[[ xX~/-]\](?!\()(\\?\*(?=\s|$))?")
_LOOKALIKE = re.compile(r"(?:[-*+]|\d{1,9}[.)]|#{1,6})\s*\[ \]")
_ALMOST = "this is not a task; write '- [ ]', with one space, and indent it at most 5 past the item above"
_SECTION = re.compile(r"(?i)task \d[\w.]* ?:")
_ID = re.compile(
    r"(?:\*\*)?(?i:task) (\d(?:[\w.]*\w)?)(?:\*\*)? ?[:.]|\*\*([A-Za-z-]{0,8}\d(?:[\w.]*\w)?)[.:)]?\*\*"
    r"|(?:\*\*)?(?:(\d+(?:\.\d+)+[a-z]?|T\d+[a-z]?|[A-Z]{1,8}-\d{2,})[.:)]?|(\d+[a-z]?|[A-Z]{1,8}-?\d+)[.:)])(?:\s|$)"
)
_FIELD = re.compile(r"(?i)[*_]{0,3}(check|acceptance|files|depends)(?:s| criteria| on)?[*_]{0,3} ?:(?:\*\*|__|[*_] )?")
_CHECK_IN_TITLE = re.compile(r"(?i)(?:^|[\s(])(?:\*\*)?check(?:\*\*)?:(?:\*\*)? *(?=`)")
_DEPENDS_IN_TITLE = re.compile(r"(?i)\(depends on:? ([^()]{1,500})\)")


class _Builder:
    def __init__(self, size: int) -> None:
        self.size = size
        self.tasks: list[Task] = []
        self.by_line: dict[int, Task] = {}
        self.headings: list[tuple[int, Task]] = []  # the open heading tasks, with their levels
        self.growing: list[Task] = []  # the list tasks whose text has not ended yet, outermost first
        self.heading, self.phase = "", -1
        self.field: Field | None = None

    def add(self, line: Line) -> None:
        box = _BOX.match(line.text) if line.marker or line.level else None
        if line.level and not line.items:
            self._heading(line, box)
        elif box:
            self._item(line, box)
        else:
            self._text(line)

    def _end(self, task: Task, line: Line) -> None:
        task.span = (task.span[0], line.start)

    def _heading(self, line: Line, box: re.Match[str] | None) -> None:
        while self.growing:
            self._end(self.growing.pop(), line)
        while self.headings and self.headings[-1][0] >= line.level:
            self._end(self.headings.pop()[1], line)
        self.field = None
        if box or _SECTION.match(line.text):
            self.headings.append((line.level, self._task(line, box, self._holder(line))))
        else:
            self.heading, self.phase = line.text, line.number

    def _holder(self, line: Line) -> Task | None:
        """The innermost task that the line is written under."""
        listed = next((self.by_line[item] for item in reversed(line.items) if item in self.by_line), None)
        return listed or (self.headings[-1][1] if self.headings else None)

    def _item(self, line: Line, box: re.Match[str]) -> None:
        task = self._task(line, box, self._holder(line))
        while self.growing and self.growing[-1] is not task.parent:
            self._end(self.growing.pop(), line)
        self.growing.append(task)

    def _task(self, line: Line, box: re.Match[str] | None, parent: Task | None) -> Task:
        title = line.text[box.end() if box else 0 :].strip()
        if line.level and title.rstrip("#").endswith(" "):
            title = title.rstrip("#").rstrip()
        found = _ID.match(title)
        identifier = next(filter(None, found.groups())) if found else ""
        if self.growing and parent not in self.growing:
            leader = self.growing[0]  # Kiro leaves 3.1 unindented below 3.
            parent = leader if leader.id and identifier.startswith(leader.id + ".") else parent
        task = Task(title, line.number, line.start + line.raw.index("[") + 1 if box else None, parent)
        task.id, task.ordinal = identifier, "" if parent else line.marker.strip("-")
        task.span, task.heading, task.phase = (line.start, self.size), self.heading, self.phase
        task.optional = bool(box and box[1]) or bool(parent and parent.optional)
        task.parallel = title[found.end() if found else 0 :].lstrip().startswith(("[P]", "(P)"))
        if "`" in title and (check := _CHECK_IN_TITLE.search(line.raw)):
            task.fields.append(Field("check", [line.raw[check.end() :].strip().rstrip(")")], [line.number]))
        if depends := _DEPENDS_IN_TITLE.search(title):
            task.fields.append(Field("after", [depends[1]], [line.number]))
        if parent:
            parent.children.append(task)
        self.tasks.append(task)
        self.by_line[line.number] = task
        self.field = None
        return task

    def _text(self, line: Line) -> None:
        owner = self._holder(line) or (self.growing[-1] if self.growing else None)
        label = _FIELD.match(line.text)
        if label and owner:
            self.field = Field(label[1].lower(), [line.raw.partition(label[0])[2].strip()], [line.number])
            owner.fields.append(self.field)
        elif self.field and self._continues(self.field, line):
            self.field.parts.append("," * bool(line.marker and len(self.field.parts) > 1) + line.text)
            self.field.lines.append(line.number)
        else:
            self.field = None

    @staticmethod
    def _continues(field: Field, line: Line) -> bool:
        if line.marker or not line.wrapped:
            return bool(line.marker) and not field.parts[0]  # a list below a bare label
        if field.name == "check":  # only a command that is still to come or to close
            return len(field.parts) < 20 and (not field.value or field.value.count("`") % 2 == 1)
        return field.name == "acceptance" or field.parts[-1][-1:] in ("", ",") or line.text[0] in "`(0123456789"


def parse(text: str) -> Layout:
    document = blocks.scan(text)
    builder = _Builder(len(text))
    for line in document.lines:
        builder.add(line)
    warnings = [
        *((line, "this code fence is never closed, so boxes inside it are not tasks") for line in document.open_fences),
        *((line, "this is never closed, so boxes below it are not tasks") for line in document.open_comments),
        *((line.number, _ALMOST) for line in document.lines if _LOOKALIKE.match(line.text)),
    ]
    return Layout(builder.tasks, [task for task in builder.tasks if not task.parent], warnings)
