"""Just enough CommonMark to tell live lines from code, comments, quotes and front matter, in one pass."""

from __future__ import annotations

import bisect
import re
from typing import NamedTuple

from wiggum.errors import UserError
from wiggum.plan.task import LINE
from wiggum.system.files import BOM

MAX_DEPTH = 100
BULLET = "-"
_TAB_WIDTH = 4
_CODE_INDENT = 4  # A line that is indented so far past its margin is code, unless it continues a paragraph.
_SHORTEST_RULE = 3

# Slack, Word and Notion leave these in text that is copied from them.
INVISIBLE = "\u00ad\u200b\u200e\u200f\u2060\ufeff"
_ODD_SPACES = "\u00a0\u2000-\u200a\u202f\u205f\u3000"
_PASTED_BULLETS = "\u00a7\u00b7\u2013\u2014\u2022\u2023\u2043\u2212\u25a0\u25aa\u25ab\u25cb\u25cf\u25e6\uf0a7\uf0b7"
_PASTED = re.compile(rf"""(?P<space>[{_ODD_SPACES}])|[{INVISIBLE}\ufe0e]|(?P<quoted>'[^']*'|"[^"]*")""")
_WORDS_SECOND_BULLET = re.compile(r"^(\s*)o(?=\t|  )")

_FENCE = re.compile(r"(?P<backticks>`{3,})[^`]*$|(?P<tildes>~{3,}).*$")
_FENCE_LANGUAGE = re.compile(r" ?\w[^`]*")
_HEADING = re.compile(r"(?P<marks>#{1,6})(?: +|$)")
_LIST_MARKER = re.compile(rf"(?:[-*+{_PASTED_BULLETS}]|(?P<number>[0-9]{{1,9}})[.)])(?P<gap> +|$)")
_COMMENT = re.compile(r"(?i)<!--|<(?P<tag>pre|script|style|textarea)(?:[ >]|$)")  # These tags hide text too.
_YAML_KEY = r"[\w\"'-]+ ?:(?:\s|$)"


class Line(NamedTuple):
    """A live line: one that may hold a task or a part of one."""

    number: int
    start: int
    raw: str
    text: str  # without list markers and heading marks
    items: tuple[int, ...]  # the line numbers of the list items that hold it, outermost first
    marker: str  # the number of the list item that starts here, BULLET, or "" if none does
    heading_level: int  # 0 if it is no heading
    continues_paragraph: bool


class Hidden(NamedTuple):
    """A line of code, or of a comment."""

    number: int
    text: str
    opened_on: int  # the line on which its fence or comment begins


class Document(NamedTuple):
    lines: list[Line]
    fenced: list[Hidden]
    commented: list[Hidden]
    indented: list[Hidden]
    unclosed_fences: list[int]
    unclosed_comments: list[int]


def as_typed(text: str) -> str:
    """Pasted text with plain spaces, and nothing invisible. What is in quotes may be meant so, and stays."""
    if text.isascii():
        return text
    return _PASTED.sub(lambda found: " " if found["space"] else found["quoted"] or "", text)


def _starts_with_yaml_key(rows: list[str]) -> bool:
    for row in rows:
        if row.strip():
            return re.match(_YAML_KEY, row) is not None
    return False


def _front_matter_length(rows: list[str]) -> int:
    """The number of lines that YAML front matter takes at the top, or 0 if there is none."""
    if not rows or rows[0].lstrip(BOM).rstrip() != "---":
        return 0
    if not _starts_with_yaml_key(rows[1:]):
        return 0
    for number in range(1, len(rows)):
        if rows[number].rstrip() in ("---", "..."):
            return number + 1
    return 0


def front_matter_todos(text: str) -> int | None:
    """The line on which Cursor's list of tasks begins, if the front matter has one."""
    rows = LINE.findall(text) if text.lstrip(BOM).startswith("---") else []
    for number in range(_front_matter_length(rows)):
        if rows[number].rstrip() == "todos:":
            return number
    return None


def _is_rule(text: str) -> bool:
    """Whether the text is a horizontal rule, such as `---` or `* * *`."""
    mark = text[0]
    if mark not in "-*_" or text.strip(mark + " "):
        return False
    return text.count(mark) >= _SHORTEST_RULE


def _list_marker(text: str) -> re.Match[str] | None:
    marker = _LIST_MARKER.match(text)
    if marker and not _is_rule(text):
        return marker
    return None


class _Scanner:
    def __init__(self, fences_may_nest: bool) -> None:
        self.fences_may_nest = fences_may_nest
        self.has_nested_fences = False
        self.lines: list[Line] = []
        self.fenced: list[Hidden] = []
        self.commented: list[Hidden] = []
        self.indented: list[Hidden] = []
        self.unclosed_fences: list[int] = []
        self.unclosed_comments: list[int] = []
        self.in_paragraph = False

        # For each open list item, these hold its line number and the column where its content starts.
        self.items: list[int] = []
        self.margins: list[int] = []

        self.fence = ""  # the backticks or tildes of the open fence
        self.fence_line = 0
        self.fence_depth = 0

        self.comment_end = ""  # the text that will close the open comment
        self.comment_line = 0

    def scan(self, text: str) -> Document:
        rows = LINE.findall(text)
        front_matter = _front_matter_length(rows)
        start = 0
        for number, row in enumerate(rows):
            if number >= front_matter:
                self._read_line(number, start, row)
            start += len(row)
        self._leave_unclosed()
        return Document(
            self.lines, self.fenced, self.commented, self.indented, self.unclosed_fences, self.unclosed_comments
        )

    def _read_line(self, number: int, start: int, raw: str) -> None:
        line = _WORDS_SECOND_BULLET.sub(r"\1-", as_typed(raw)).rstrip().expandtabs(_TAB_WIDTH)
        text = line.lstrip(" ")
        if not text:
            self.in_paragraph = False
            return
        column = len(line) - len(text)
        depth = bisect.bisect_right(self.margins, column)
        margin = self.margins[depth - 1] if depth else 0
        indented = column - margin >= _CODE_INDENT
        if self._is_hidden(number, text, depth, indented):
            return
        if self.in_paragraph and _list_marker(text):  # People indent an item further than CommonMark allows.
            indented = False

        marker = ""
        while not indented and (item := _list_marker(text)):
            indented = len(item["gap"]) > _CODE_INDENT
            if indented or not item["gap"]:
                column += item.start("gap") + 1
            else:
                column += item.end()
            self._open_item(number, depth, column)
            depth += 1
            marker = item["number"] or BULLET
            text = text[item.end() :]

        if not self._read_content(number, text, indented):
            self._close_items(depth)
            self.in_paragraph = False
            return

        level = 0
        if not indented and (heading := _HEADING.match(text)):
            level = len(heading["marks"])
            text = text[heading.end() :]
        continues = self.in_paragraph and not level
        if not continues:
            self._close_items(depth)
        self.in_paragraph = not level
        self.lines.append(Line(number, start, raw, text, tuple(self.items), marker, level, continues))

    def _open_item(self, number: int, depth: int, margin: int) -> None:
        if depth >= MAX_DEPTH:
            raise UserError(f"line {number + 1} nests lists over the limit of {MAX_DEPTH} deep.")
        self.items[depth:] = [number]
        self.margins[depth:] = [margin]
        self.in_paragraph = False

    def _close_items(self, depth: int) -> None:
        del self.items[depth:]
        del self.margins[depth:]

    def _read_content(self, number: int, text: str, indented: bool) -> bool:
        """Open the fence or comment that starts here, if one does. Return whether the text is live."""
        if not text:
            return False
        if indented:
            if not self.in_paragraph:
                self.indented.append(Hidden(number, text, opened_on=number))
            return self.in_paragraph
        if fence := _FENCE.match(text):
            self.fence = fence["backticks"] or fence["tildes"]
            self.fence_line = number
            self.fence_depth = 1
            return False
        if comment := _COMMENT.match(text):
            self.comment_end = f"</{comment['tag'].lower()}>" if comment["tag"] else "-->"
            self.comment_line = number
            self._read_in_comment(text)
            return False
        return text[0] != ">" and not _is_rule(text)

    def _is_hidden(self, number: int, text: str, depth: int, indented: bool) -> bool:
        """Whether an open fence or comment takes the line. Both end with the list item that holds them."""
        if depth < len(self.margins):
            self._leave_unclosed()
        if self.comment_end:
            self.commented.append(Hidden(number, text, self.comment_line))
            self._read_in_comment(text)
            return True
        if self.fence:
            self.fenced.append(Hidden(number, text, self.fence_line))
            self._read_in_fence(text, indented)
            return True
        return False

    def _leave_unclosed(self) -> None:
        if self.fence:
            self.unclosed_fences.append(self.fence_line)
        if self.comment_end:
            self.unclosed_comments.append(self.comment_line)
        self.fence = ""
        self.comment_end = ""

    def _read_in_comment(self, text: str) -> None:
        if self.comment_end in text.lower():
            self.comment_end = ""

    def _read_in_fence(self, text: str, indented: bool) -> None:
        if indented or not text.startswith(self.fence):
            return
        if not text.strip(self.fence[0]):
            self.fence_depth -= 1
            if not self.fence_depth:
                self.fence = ""
        elif self.fences_may_nest and _FENCE_LANGUAGE.fullmatch(text, len(self.fence)):
            self.fence_depth += 1
            self.has_nested_fences = True


def scan(text: str) -> Document:
    """A fence that names a language nests inside one of the same length, provided that all fences then pair up."""
    scanner = _Scanner(fences_may_nest=True)
    document = scanner.scan(text)
    if not scanner.has_nested_fences or not document.unclosed_fences:
        return document
    flat = _Scanner(fences_may_nest=False).scan(text)
    return flat._replace(unclosed_fences=flat.unclosed_fences or document.unclosed_fences)
