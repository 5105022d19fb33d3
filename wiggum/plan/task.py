"""One task, whatever dialect it was written in. Its state lives in the plan's text, not here."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_SPAN = re.compile(r"(?<!`)(`{1,8})(?!`)(.+?)(?<!`)\1(?!`)")
_SUCCESS = r"(?:must |should )?(?:pass|succeed|is green|(?:exit|return)s? (?:with )?(?:code |status )?`?(?:0|zero)\b`?)"
_MEANS_SUCCESS = re.compile(rf"(?i)[\s.,;*_]*(?:$|[(\u2013\u2014#-]|<!--|{_SUCCESS})")
_ON_TO_THE_NEXT = re.compile(rf"(?i)(?: ?\([^()]*\)| {_SUCCESS}e?s?)*(?:\s*(?:[,;.]|&&|and\b|then\b))+\s*(?=`)")


class Field(NamedTuple):
    """A `Check:`, `Acceptance:`, `Files:` or `Depends on:` line, and the lines that it wraps onto."""

    name: str
    parts: list[str]
    lines: list[int]

    @property
    def value(self) -> str:
        return " ".join(self.parts).strip()


def spans(text: str) -> list[str]:
    """What each code span holds."""
    return [span[2].strip() for span in _SPAN.finditer(text)]


def commands(value: str) -> list[str]:
    """The commands of a `Check:` line. Prose, such as "`out.txt` is empty", has none."""
    found, certain, position = [], 0, 0
    while span := _SPAN.match(value, position):
        found.append(span[2].strip())
        certain = len(found) if _MEANS_SUCCESS.match(value, span.end()) else certain
        if not (joiner := _ON_TO_THE_NEXT.match(value, span.end())):
            break
        position = joiner.end()
    return list(filter(None, found[:certain]))


def paths(value: str) -> list[str]:
    quoted = re.findall(r"`([^`]+)`", value)
    rest = re.sub(r"`[^`]+`|\([^()]*\)|\w+:\s", ",", value)
    bare = [word.rstrip(".") for word in re.split(r"[,;\s]+", rest)]
    named = quoted + [word for word in bare if word.strip("-*") and word.lower() not in ("and", "none", "n/a")]
    return [re.sub(r":[\d-]+$", "", path).removeprefix("./") for path in named]


def references(value: str) -> list[str]:
    """The ids on a `Depends on:` line."""
    value = " ".join(re.sub(r"\([^()]*\)|[*`#]", "", value).split())
    value = re.split(r"\. (?=[A-Z][a-z]* )(?!Task )", value)[0].strip(" ._")  # A second sentence is a comment.
    if re.match(r"(?i)(?:none|nothing|n/a)\b|[-\u2013\u2014]?$", value):
        return []
    parts = (re.sub(r"(?i)^tasks? ", "", part.strip(" ._")) for part in re.split(r"[,;&]|\band\b", value))
    return [part for part in parts if part]


class Task:
    """A box, an item of a JSON list, or a `### Task N:` section, which has no box of its own."""

    def __init__(self, title: str, line: int, offset: int | None, parent: Task | None = None) -> None:
        self.title = title
        self.line = line  # from 0
        self.offset = offset  # of the mark inside the box, or of the JSON item
        self.parent = parent
        self.children: list[Task] = []
        self.fields: list[Field] = []
        self.span = (0, 0)  # of its text, subtasks included
        self.key = ""  # An identity that survives rewording, from one revision of the plan to the next.
        self.id = ""
        self.ordinal = ""  # The number of a list item, which `Depends on:` may use in place of an id.
        self.heading = ""
        self.phase = -1
        self.optional = False
        self.parallel = False

    def walk(self) -> Iterator[Task]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def unit(self) -> Task:
        return self.parent.unit if self.parent else self

    def named(self, name: str) -> list[Field]:
        return [field for field in self.fields if field.name == name]

    @property
    def checks(self) -> list[str]:
        return [command for field in self.named("check") for command in commands(field.value)]

    @property
    def files(self) -> list[str]:
        """The paths that it and its subtasks name."""
        return [path for task in self.walk() for field in task.named("files") for path in paths(field.value)]

    @property
    def label(self) -> str:
        """The title without Markdown emphasis."""
        return self.title.replace("**", "")

    @property
    def wording(self) -> str:
        """The title without its id."""
        return self.label.removeprefix(self.id).lstrip(" .:)") or self.label


class Layout(NamedTuple):
    tasks: list[Task]  # in the order of the text
    units: list[Task]  # the top-level tasks, in order of priority
    warnings: list[tuple[int, str]]
