"""Just enough CommonMark to tell live lines from code, comments, quotes and front matter, in one pass."""

from __future__ import annotations

import bisect
import re
from typing import NamedTuple

from wiggum.errors import UserError
from wiggum.plan.task import LINE

MAX_DEPTH = 100
_FENCE = re.compile(r"(`{3,})([^`]*)$|(~{3,})(.*)$")
_HEADING = re.compile(r"(#{1,6})(?: +|$)")
_ITEM = re.compile(r"(?:[-*+]|([0-9]{1,9})[.)])( +|$)")
_HIDDEN = re.compile(r"(?i)<!--|<(pre|script|style|textarea)(?:[ >]|$)")


class Line(NamedTuple):
    """A live line, without its list markers and heading marks."""

    number: int
    start: int
    raw: str
    text: str
    items: tuple[int, ...]  # the line numbers of the list items that hold it, outermost first
    marker: str  # "" unless an item starts here: then its number, or "-"
    level: int  # of a heading, else 0
    wrapped: bool  # it continues the line before


class Document(NamedTuple):
    lines: list[Line]
    open_fences: list[int]
    open_comments: list[int]
    nested: bool


def _front_matter(rows: list[str]) -> int:
    if not rows or rows[0].lstrip("\ufeff").rstrip() != "---":
        return 0
    if not re.match(r"[\w\"'-]+ ?:(?:\s|$)", next((row for row in rows[1:] if row.strip()), "")):
        return 0
    return next((number + 1 for number, row in enumerate(rows) if number and row.rstrip() in ("---", "...")), 0)


def _is_rule(text: str) -> bool:
    return text[0] in "-*_" and not text.strip(text[0] + " ") and text.count(text[0]) >= 3


class _Scanner:
    def __init__(self, nesting: bool) -> None:
        self.nesting = nesting
        self.nested = False
        self.lines: list[Line] = []
        self.open_fences: list[int] = []
        self.margins: list[int] = []  # the column where each open item's content starts
        self.items: list[int] = []
        self.fence = ""
        self.fence_line = self.fence_depth = self.hidden_line = 0
        self.hidden_until = ""
        self.paragraph = False

    def scan(self, text: str) -> Document:
        rows = LINE.findall(text)
        skipped, start = _front_matter(rows), 0
        for number, row in enumerate(rows):
            if number >= skipped:
                self._line(number, start, row)
            start += len(row)
        fences = self.open_fences + [self.fence_line] * bool(self.fence)
        return Document(self.lines, fences, [self.hidden_line] * bool(self.hidden_until), self.nested)

    def _line(self, number: int, start: int, raw: str) -> None:
        line = raw.lstrip("\ufeff").rstrip().expandtabs(4)
        rest = line.lstrip(" ")
        if not rest:
            self.paragraph = False
            return
        column = len(line) - len(rest)
        depth = bisect.bisect_right(self.margins, column)
        indented = column - (self.margins[depth - 1] if depth else 0) >= 4
        if self._swallows(rest, depth, indented):
            return
        marker = ""
        while rest and not indented and not _is_rule(rest) and (item := _ITEM.match(rest)):
            if depth >= MAX_DEPTH:
                raise UserError(f"line {number + 1} nests lists over the limit of {MAX_DEPTH} deep.")
            indented = len(item[2]) > 4
            column += item.start(2) + 1 if indented or not item[2] else item.end()
            self.margins[depth:], self.items[depth:] = [column], [number]
            depth, marker, rest, self.paragraph = depth + 1, item[1] or "-", rest[item.end() :], False
        heading = None if indented else _HEADING.match(rest)
        dead = not rest or (not self.paragraph if indented else self._opens(rest, number))
        wrapped = self.paragraph and not dead and not heading
        if not wrapped:
            del self.margins[depth:], self.items[depth:]
        self.paragraph = not dead and not heading
        if not dead:
            text, level = (rest[heading.end() :], len(heading[1])) if heading else (rest, 0)
            self.lines.append(Line(number, start, raw, text, tuple(self.items), marker, level, wrapped))

    def _opens(self, rest: str, number: int) -> bool:
        """Whether the line starts something that is not live text."""
        if fence := _FENCE.match(rest):
            self.fence, self.fence_line, self.fence_depth = fence[1] or fence[3], number, 1
        elif hidden := _HIDDEN.match(rest):
            end = f"</{hidden[1].lower()}>" if hidden[1] else "-->"
            self.hidden_until, self.hidden_line = "" if end in rest.lower() else end, number
        else:
            return rest[0] == ">" or _is_rule(rest)
        return True

    def _swallows(self, rest: str, depth: int, indented: bool) -> bool:
        """Whether an open fence or comment takes the line. Both end with the list item that holds them."""
        if depth < len(self.margins):
            self.open_fences += [self.fence_line] * bool(self.fence)
            self.fence = self.hidden_until = ""
        if self.hidden_until:
            self.hidden_until = "" if self.hidden_until in rest.lower() else self.hidden_until
            return True
        if not self.fence:
            return False
        if not indented and rest.startswith(self.fence):
            if not rest.strip(self.fence[0]):
                self.fence_depth -= 1
            elif self.nesting and re.fullmatch(r" ?\w[^`]*", rest[len(self.fence) :]):
                self.fence_depth, self.nested = self.fence_depth + 1, True
            self.fence = self.fence if self.fence_depth else ""
        return True


def scan(text: str) -> Document:
    """A fence that names a language nests inside one of the same length, provided that all fences then pair up."""
    document = _Scanner(nesting=True).scan(text)
    return _Scanner(nesting=False).scan(text) if document.nested and document.open_fences else document
