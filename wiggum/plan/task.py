"""One task, whatever dialect it was written in. Its state lives in the plan's text, not here."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

# Each state is the mark that wiggum writes into a box for it.
OPEN = " "
DONE = "x"
DROPPED = "~"

NO_PHASE = -1
LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")  # It takes the line end too, whichever kind that is.

_CODE_SPAN = re.compile(
    r"(?<!`)(?P<ticks>`{1,8})(?!`)"  # a run of backticks,
    r"(?P<code>.+?)"
    r"(?<!`)(?P=ticks)(?!`)"  # up to the next run of the same length
)

# What may follow a command on a line such as "Check: `make test` passes (unit), and `make lint` exits 0."
_EXITS_ZERO = r"(?:exit|return)s? (?:with )?(?:code |status )?`?(?:0|zero)\b`?"
_SUCCEEDS = rf"(?:must |should )?(?:pass|succeed|is green|{_EXITS_ZERO})"
_REMARK_START = r"[(\u2013\u2014#-]|<!--"
_PARENTHESES = r"\([^()]*\)"
_CONJUNCTION = r"[,;.]|&&|and\b|then\b"
_AFTER_COMMAND = re.compile(rf"(?i)[\s.,;*_]*(?:$|{_REMARK_START}|{_SUCCEEDS})")
_BETWEEN_COMMANDS = re.compile(rf"(?i)(?: ?{_PARENTHESES}| {_SUCCEEDS}e?s?)*(?:\s*(?:{_CONJUNCTION}))+\s*(?=`)")

# The parts of a line such as "Files: Create: `a b.py`, ./c.py:10-20 (new)".
_QUOTED_PATH = r"`([^`]+)`"
_PATH_LABEL = r"\w+:\s"
_LINE_NUMBERS = r":[\d-]+$"
_TEST_IN_A_FILE = rf"{_QUOTED_PATH} (?:in|of) {_QUOTED_PATH}"
_NOT_PATHS = ("and", "none", "n/a")

# The parts of a line such as "Depends on: Tasks 1.1 and **1.2** (why). Must land first."
_MARKUP = r"[*`#]"
_SENTENCE_BREAK = r"\. (?=[A-Z][a-z]* )(?!Task )"
_NO_DEPENDENCIES = r"(?i)(?:none|nothing|n/a)\b|[-\u2013\u2014]?$"
_REFERENCE_SEPARATOR = r"[,;&]|\band\b"


class Field(NamedTuple):
    """A `Check:`, `Acceptance:`, `Files:`, `Breaks:` or `Depends on:` line, and the lines that it wraps onto."""

    name: str  # its first word in lower case, or "after" for "(depends on ...)" in the title
    parts: list[str]
    lines: list[int]

    @property
    def value(self) -> str:
        return " ".join(self.parts).strip()


def code_spans(text: str) -> list[str]:
    return [span["code"].strip() for span in _CODE_SPAN.finditer(text)]


def without_code_spans(text: str) -> str:
    return _CODE_SPAN.sub("", text)


def commands(value: str) -> list[str]:
    """The commands of a `Check:` line. Prose, such as "`out.txt` is empty", has none."""
    spans = []
    command_count = 0  # A span counts only if it, or a later one, is followed by what may follow a command.
    span = _CODE_SPAN.match(value)
    while span:
        spans.append(span["code"].strip())
        if _AFTER_COMMAND.match(value, span.end()):
            command_count = len(spans)
        between = _BETWEEN_COMMANDS.match(value, span.end())
        if not between:
            break
        span = _CODE_SPAN.match(value, between.end())
    return [command for command in spans[:command_count] if command]


def leaves_out_a_command(value: str) -> bool:
    """Whether a `Check:` line has something in backticks that is not run. A remark after its commands may.

    An empty one counts too, since its command is in a fence below it.
    """
    found = commands(value)
    rest = _CODE_SPAN.sub(lambda span: "" if span["code"].strip() in found else span[0], value)
    if found:
        rest = re.sub(rf"(?i){_PARENTHESES}|{_EXITS_ZERO}|\s(?:[\u2013\u2014#]|-+ |<!--).*", "", rest)
    return "`" in rest or not value


def is_only_commands(value: str) -> bool:
    """Other words may turn the meaning round, as in "`grep TODO src` (finds nothing)"."""
    found = commands(value)
    rest = _CODE_SPAN.sub(lambda span: "" if span["code"].strip() in found else span[0], value)
    return bool(found) and not re.sub(rf"(?i){_SUCCEEDS}e?s?|{_CONJUNCTION}|[\s*_]", "", rest)


def paths(value: str) -> list[str]:
    """The paths on a `Files:` line. Those in backticks come first."""
    found = re.findall(_QUOTED_PATH, value)
    unquoted = re.sub(f"{_QUOTED_PATH}|{_PARENTHESES}|{_PATH_LABEL}", ",", value)
    for word in re.split(r"[,;\s]+", unquoted):
        path = word.rstrip(".")
        if path.strip("-*") and path.lower() not in _NOT_PATHS:
            found.append(path)
    return [re.sub(_LINE_NUMBERS, "", path).removeprefix("./") for path in found]


def tests(value: str) -> list[str]:
    """The entries of a `Breaks:` line. Outside backticks, a plain word is prose, and parentheses hold a remark."""
    value = re.sub(rf"({_QUOTED_PATH})|{_PARENTHESES}", lambda found: found[1] or "", value)
    value = re.sub(_TEST_IN_A_FILE, r"`\2::\1`", value)
    quoted = code_spans(value)
    return [entry for entry in paths(value) if entry in quoted or re.search(r"[/.:_]", entry)]


def references(value: str) -> list[str]:
    """The ids on a `Depends on:` line. A second sentence is a comment."""
    words = re.sub(f"{_PARENTHESES}|{_MARKUP}", "", value).split()
    sentences = re.split(_SENTENCE_BREAK, " ".join(words))
    first_sentence = sentences[0].strip(" ._")
    if re.match(_NO_DEPENDENCIES, first_sentence):
        return []
    found = []
    for part in re.split(_REFERENCE_SEPARATOR, first_sentence):
        reference = re.sub(r"(?i)^tasks? ", "", part.strip(" ._"))
        if reference:
            found.append(reference)
    return found


class Task:
    """A box, an item of a JSON list, or a `### Task N:` section, which has no box of its own."""

    def __init__(self, title: str, line: int, offset: int | None, parent: Task | None = None) -> None:
        self.title = title
        self.line = line  # from 0
        self.offset = offset  # of the mark inside the box, or of the JSON item; None for a section
        self.parent = parent
        self.children: list[Task] = []
        self.fields: list[Field] = []
        self.span = (0, 0)  # of its text, subtasks included
        self.key = ""  # an identity that survives rewording, from one revision of the plan to the next
        self.id = ""
        self.ordinal = ""  # the number of a list item, which `Depends on:` may use in place of an id
        self.heading = ""  # the nearest heading above it that is not a task
        self.phase = NO_PHASE  # the line of that heading
        self.optional = False
        self.parallel = False
        self.has_a_status = False  # It is an item of Taskmaster's.

    def walk(self) -> Iterator[Task]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def unit(self) -> Task:
        """The top-level task that this one is, or belongs to."""
        return self.parent.unit if self.parent else self

    def named(self, name: str) -> list[Field]:
        return [field for field in self.fields if field.name == name]

    @property
    def checks(self) -> list[str]:
        checks = []
        for field in self.named("check"):
            checks += commands(field.value)
        return checks

    @property
    def files(self) -> list[str]:
        """The paths that it and its subtasks name."""
        files = []
        for task in self.walk():
            for field in task.named("files"):
                files += paths(field.value)
        return files

    @property
    def breaks(self) -> list[str]:
        """The old tests that it and its subtasks may change."""
        return [entry for task in self.walk() for field in task.named("breaks") for entry in tests(field.value)]

    @property
    def label(self) -> str:
        """The title without Markdown emphasis."""
        return self.title.replace("**", "")

    @property
    def wording(self) -> str:
        """The title without its id, unless the id is all there is."""
        return self.label.removeprefix(self.id).lstrip(" .:)") or self.label


class Layout(NamedTuple):
    tasks: list[Task]  # in the order of the text
    units: list[Task]  # the top-level tasks, in order of priority
    warnings: list[tuple[int, str]]  # each with its line
    find_unread: Callable[[], list[tuple[int, str]]] = list  # the same, of what looks like a task or a check
