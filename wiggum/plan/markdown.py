"""Tasks from Markdown: ours, and that of spec-kit, Kiro, OpenSpec, ralphex and superpowers."""

from __future__ import annotations

import functools
import re

from wiggum.plan import blocks, lookalikes
from wiggum.plan.blocks import Document, Line
from wiggum.plan.task import NO_PHASE, Field, Layout, Task, commands, is_only_commands, leaves_out_a_command

_MAX_CHECK_LINES = 20
_PARALLEL_MARKS = ("[P]", "(P)")

# A box is such as "[ ]", "[x]", or "[ ]*" for an optional task. "[x](url)" is a link.
_BOX = re.compile(r"\[[ xX~/-]\](?!\()(?P<optional>\\?\*(?=\s|$))?")
_MARK_IN_A_BOX = re.compile(rf"\[[{blocks.INVISIBLE}]*")
_STATUS_MARK = re.compile(r"(?i)\[\s*(?:done|skip|skipped)\s*\](?![(\[:])|[\u2611\u2612\u23f3]")
_RUN_LINE = re.compile(r"(?i)\**run\**:\** *`")
_OTHER_CHECK_LINE = re.compile(
    r"(?i)\**(?:tests?|validate|validation|(?:verify|check|test) (?:with|by))\**:\** *`[^` ]+ "
)
_VERIFY_IN_TITLE = re.compile(r"(?i)(?:^|[\s(])\**verify\**:\** *`")
_SECTION_TITLE = re.compile(r"(?i)task \d[\w.]* ?:")

# The ways to start a title with an id. Each has one group, which holds the id.
_BOLD = r"(?:\*\*)?"
_NUMBER = r"\d(?:[\w.]*\w)?"
_ID_AFTER_TASK = rf"{_BOLD}(?i:task) ({_NUMBER}){_BOLD} ?[:.]"  # "Task 3:"
_ID_IN_BOLD = rf"\*\*([A-Za-z-]{{0,8}}{_NUMBER})[.:)]?\*\*"  # "**1.2**" or "**A1.**"
_CLEAR_ID = r"(\d+(?:\.\d+)+[a-z]?|T\d+[a-z]?|[A-Z]{1,8}-\d{2,})[.:)]?"  # "1.2", "T001" or "US-01"
_PUNCTUATED_ID = r"(\d+[a-z]?|[A-Z]{1,8}-?\d+)[.:)]"  # "3." or "A1:", where a bare "3" could start a sentence
_ID = re.compile(rf"{_ID_AFTER_TASK}|{_ID_IN_BOLD}|{_BOLD}(?:{_CLEAR_ID}|{_PUNCTUATED_ID})(?:\s|$)")

_FIELD_LABEL = re.compile(  # such as "Check:", "**Depends on:**" or "_Acceptance criteria_:"
    r"(?i)[*_]{0,3}"
    r"(?P<name>check|verify|verification|acceptance|files|breaks|depends)"
    r"(?:s| criteria| on| commands?| \d{1,2}| \([\w ]{1,20}\))?"
    r"[*_]{0,3} ?:(?:\*\*|__|[*_] )?"
)
_FURTHER_COMMAND = re.compile(r"(?:and|then|&&) +`")
_CHECK_IN_TITLE = re.compile(rf"(?i)(?:^|[\s(]){_BOLD}check{_BOLD}:{_BOLD} *(?=`)")
_DEPENDS_IN_TITLE = re.compile(r"(?i)\(depends on:? ([^()]{1,500})\)")


def _title(line: Line, box: re.Match[str] | None) -> str:
    title = line.text[box.end() :] if box else line.text
    title = title.strip()
    if line.heading_level:
        without_closing_marks = title.rstrip("#")
        if without_closing_marks.endswith(" "):
            return without_closing_marks.rstrip()
    return title


def split_id(title: str) -> tuple[str, str]:
    """The id that the title starts with, or "", and the rest of the title."""
    match = _ID.match(title)
    if not match:
        return "", title
    assert match.lastindex
    return match[match.lastindex], title[match.end() :]


def _can_run(value: str) -> bool:
    from wiggum.system import child  # Few plans need it, and `status` starts sooner without.

    return not leaves_out_a_command(value) and all(map(child.parses, commands(value)))


def _fields_in_title(line: Line, title: str) -> list[Field]:
    fields = []
    typed = blocks.as_typed(line.raw)
    if "`" in title and (check := _CHECK_IN_TITLE.search(typed)):
        value = typed[check.end() :].strip().rstrip(")")
        is_a_word = re.search(r"\w\s+\**check\W*$", typed[: check.end()])  # as in "Add the bounds check: `i < n`"
        if not is_a_word or _can_run(value):
            fields.append(Field("check", [value], [line.number]))
    if depends := _DEPENDS_IN_TITLE.search(title):
        fields.append(Field("after", [depends[1]], [line.number]))
    return fields


def _continues_field(line: Line, field: Field) -> bool:
    if line.marker:
        is_a_further_command = field.name == "check" and field.lines[0] in line.items and line.text.startswith("`")
        return is_a_further_command or not field.parts[0]  # A list continues a label that has nothing after it.
    if not line.continues_paragraph:
        return False
    if field.name == "acceptance":
        return True
    if field.name in ("check", "verify"):  # It goes on only while a command is still to come or to close.
        if len(field.parts) >= _MAX_CHECK_LINES:
            return False
        is_open = not field.value or field.value.count("`") % 2 == 1 or field.value.endswith((" and", "&&", ","))
        return is_open or bool(_FURTHER_COMMAND.match(line.text)) or is_only_commands(line.text)
    last_part = field.parts[-1]
    if not last_part or last_part.endswith(","):
        return True
    return line.text[0] in "`(0123456789"  # The line starts like a path, a remark or an id.


def _extend_field(field: Field, line: Line) -> None:
    is_a_further_command = field.name in ("check", "verify") and field.value.endswith("`") and line.text[:1] == "`"
    if (line.marker and field.value) or (is_a_further_command and is_only_commands(field.value)):
        field.parts.append("," + line.text)  # The items of a list read as if commas joined them.
    else:
        field.parts.append(line.text)
    field.lines.append(line.number)


def _end_before(task: Task, line: Line) -> None:
    task.span = (task.span[0], line.start)


class _Builder:
    """Takes the live lines in order, and builds the tasks. A task is unfinished until its text has ended."""

    def __init__(self, text_length: int) -> None:
        self.text_length = text_length
        self.tasks: list[Task] = []
        self.by_line: dict[int, Task] = {}
        self.unfinished_headings: list[tuple[int, Task]] = []  # with their levels, outermost first
        self.unfinished_items: list[Task] = []  # outermost first
        self.unfinished_field: Field | None = None
        self.heading = ""
        self.phase = NO_PHASE
        self.stray_commands: list[int] = []  # the `Verify:` lines that belong to no task

    def add(self, line: Line) -> None:
        box = None
        if line.marker or line.heading_level:
            box = _BOX.match(line.text)
        if line.heading_level and not line.items:
            self._add_heading(line, box)
        elif box:
            self._add_item(line, box)
        else:
            self._add_text(line)

    def _add_heading(self, line: Line, box: re.Match[str] | None) -> None:
        while self.unfinished_items:
            _end_before(self.unfinished_items.pop(), line)
        while self.unfinished_headings:
            level, task = self.unfinished_headings[-1]
            if level < line.heading_level:
                break
            _end_before(task, line)
            self.unfinished_headings.pop()
        self.unfinished_field = None

        if box or _SECTION_TITLE.match(line.text):
            task = self._add_task(line, box)
            self.unfinished_headings.append((line.heading_level, task))
        else:
            self.heading = line.text
            self.phase = line.number

    def _add_item(self, line: Line, box: re.Match[str]) -> None:
        task = self._add_task(line, box)
        while self.unfinished_items and self.unfinished_items[-1] is not task.parent:
            _end_before(self.unfinished_items.pop(), line)
        self.unfinished_items.append(task)

    def _add_task(self, line: Line, box: re.Match[str] | None) -> Task:
        title = _title(line, box)
        identifier, after_id = split_id(title)
        parent = self._parent(line, identifier)
        bracket = _MARK_IN_A_BOX.search(line.raw) if box else None
        offset = line.start + bracket.end() if bracket else None

        task = Task(title, line.number, offset, parent)
        task.id = identifier
        task.span = (line.start, self.text_length)
        task.heading = self.heading
        task.phase = self.phase
        task.parallel = after_id.lstrip().startswith(_PARALLEL_MARKS)
        task.fields = _fields_in_title(line, title)
        if parent:
            parent.children.append(task)
            task.optional = parent.optional
        elif line.marker != blocks.BULLET:
            task.ordinal = line.marker
        if box and box["optional"]:
            task.optional = True

        self.tasks.append(task)
        self.by_line[line.number] = task
        self.unfinished_field = None
        return task

    def _enclosing_task(self, line: Line) -> Task | None:
        """The innermost task that the line is written under."""
        for item in reversed(line.items):
            if item in self.by_line:
                return self.by_line[item]
        if self.unfinished_headings:
            _, task = self.unfinished_headings[-1]
            return task
        return None

    def _parent(self, line: Line, identifier: str) -> Task | None:
        parent = self._enclosing_task(line)
        if self.unfinished_items and parent not in self.unfinished_items:
            outermost = self.unfinished_items[0]
            if outermost.id and identifier.startswith(outermost.id + "."):
                return outermost  # Kiro leaves 3.1 unindented below 3.
        return parent

    def _field_owner(self, line: Line) -> Task | None:
        owner = self._enclosing_task(line)
        if owner is None and self.unfinished_items:
            return self.unfinished_items[-1]
        return owner

    def _add_text(self, line: Line) -> None:
        label = _FIELD_LABEL.match(line.text)
        name = label["name"].lower().replace("verification", "verify") if label else ""
        owner = self._field_owner(line)
        if label and not owner and name == "verify" and "`" in line.text:
            self.stray_commands.append(line.number)
        if label and owner:
            _, _, value = blocks.as_typed(line.raw).partition(label[0])
            self.unfinished_field = Field(name, [value.strip()], [line.number])
            owner.fields.append(self.unfinished_field)
        elif self.unfinished_field and _continues_field(line, self.unfinished_field):
            _extend_field(self.unfinished_field, line)
        else:
            self.unfinished_field = None


def _left_open(document: Document) -> list[tuple[int, str]]:
    warnings = [(number, "this code fence is never closed") for number in document.unclosed_fences]
    return warnings + [(number, "this is never closed") for number in document.unclosed_comments]


def _status_notes(document: Document) -> list[tuple[int, str]]:
    """Such an item tells how something stands, and asks for no work."""
    items = [line for line in document.lines if line.marker and _STATUS_MARK.match(line.text)]
    return [(line.number, "this has no box, so it is not a task") for line in items]


def _checks_that_are_not_run(document: Document, builder: _Builder) -> list[tuple[int, str]]:
    warnings = [(number, "this command belongs to no task, so it is not run") for number in builder.stray_commands]
    runs = [line.number for line in document.lines if _RUN_LINE.match(line.text)]
    if runs:
        warnings.append((runs[0], "wiggum leaves Run: lines to the agent; only a Check: line can prove a task"))
    not_run = [line.number for line in document.lines if _OTHER_CHECK_LINE.match(line.text)]
    not_run += [task.line for task in builder.tasks if _VERIFY_IN_TITLE.search(task.title)]
    not_run += [task.line for task in builder.tasks if _CHECK_IN_TITLE.search(task.title) and not task.named("check")]
    warnings += [(number, "this command is not run; to have it run, give it on a Check: line") for number in not_run]
    return warnings


def _promote_verify_lines(task: Task) -> None:
    """One that holds only commands is a `Check:`. Any other says what to look for, as `Acceptance:` does."""
    for position, field in enumerate(task.fields):
        if field.name == "verify" and is_only_commands(field.value):
            task.fields[position] = field._replace(name="check")


def parse(text: str) -> Layout:
    document = blocks.scan(text)
    builder = _Builder(len(text))
    for line in document.lines:
        builder.add(line)
    units = [task for task in builder.tasks if not task.parent]
    for task in builder.tasks:
        _promote_verify_lines(task)
    warnings = [*_left_open(document), *_status_notes(document), *_checks_that_are_not_run(document, builder)]
    todos = blocks.front_matter_todos(text)
    if todos is not None:
        warnings.append((todos, "these todos in the front matter are not tasks; only the boxes below are"))
    checks = {number for task in builder.tasks for field in task.named("check") for number in field.lines}
    find_unread = functools.cache(lambda: lookalikes.find(document, builder.by_line, checks))  # `status` never asks.
    return Layout(builder.tasks, units, warnings, find_unread)
