"""Lines that look like a task or a check, and were not read as one. No run starts while a plan has any."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from wiggum.plan.blocks import Document, Hidden, Line
from wiggum.plan.task import is_only_commands, without_code_spans
from wiggum.system.output import one_line, printable

_QUOTE_WIDTH = 60
_WRITE_A_BOX = "start it with '- [ ]'"
_NOT_A_CHECK = "is not read as a check; give it a line of its own under a task, as '- Check:'"

# What may stand before a box or a label: signs, and the number or letter of a list.
_LEAD = r"(?:[^\w`]|&nbsp;|<li>){0,40}?(?:(?:(?:Task |Step |T)?\d[\w.]{0,10}|[A-Za-z]{1,4}[.)])[^\w`]{1,10}?)?"
_BRACKETS = r"\\?[\[\uff3b](?:\s|&nbsp;){0,3}\\?[\]\uff3d](?![(\[:,;]| ?=)"  # "[ ] = not started" is a legend.
_DRAWN_BOX = r"[\u2610\u25a1\u25a2\u25fb\u25fd\u274f-\u2752\u2b1c\U0001f532\U0001f533\uf06f\uf0a8]"
_SLACKS_BOX = r":(?:white_\w{1,12}square|(?:white|black)_square_button):"
_EMPTY_BOX = rf"(?:{_BRACKETS}|{_DRAWN_BOX}|{_SLACKS_BOX}|<input type=.checkbox.)"
_STARTS_WITH_A_BOX = _LEAD + _EMPTY_BOX
_BOX_IN_A_TABLE = rf"\|\s*(?:- )?(?!\[\]){_EMPTY_BOX}"
_SECOND_ITEM = r"\S\s+[-*\u2022] \[ \] "
# Such as "[!]", "[ x]" or "[WIP]". spec-kit's "[P]" and a footnote's "[1]" are no marks.
_STATUS_WORD = (
    r"wip|to.?do|tbd|open|next|pending|queued|waiting|blocked|on.hold|doing|(?:not.)?started|in.progress|partial"
    r"|(?:in.)?review|failed"
)
_UNKNOWN_MARK = rf"(?i)\[(?!p\])\s*(?:[^\d\]\s]\ufe0f?|[!?]{{2,3}}|{_STATUS_WORD})\s*\](?![(\[:])"
_CHECK = r"[*_]{0,3}\s?[:\uff1a][*_\s]{0,10}`"
_STARTS_WITH_A_CHECK = rf"(?i){_LEAD}(?:checks?{_CHECK}|`check:`? \S)"
_CHECK_WITH_NO_COLON = r"(?i)(?:[*_]{1,3}checks?[*_]{1,3}(?: [-\u2013\u2014])?|checks? [-\u2013\u2014]) +(?=`[^` ]+ )"
_CHECK_AS_A_HEADING = r"(?i)[*_]{0,3}checks?[*_]{0,3}:[*_ #]*"
_CHECK_AFTER_A_SENTENCE = rf"[.,;|]\s+[*_]{{0,3}}Check{_CHECK}"
_HIDDEN_TASK = r"(?i)(?:\S{1,10}\s+)?\[[ /-]\] |#+ task \d"


def find(document: Document, tasks: Collection[int], checks: Collection[int]) -> list[tuple[int, str]]:
    """`tasks` and `checks` are the lines that were read as such. Each result has its line."""
    found = list(_hidden(document))
    for line in document.lines:
        first, *others = printable("\n".join(line.text.splitlines())).split("\n")  # Word has line ends of its own.
        problems = [_as_a_task(text) or _as_a_check(text) for text in others]
        if line.number not in tasks:
            problems.append(_unknown_mark(line) or _as_a_task(first))
        elif re.search(_SECOND_ITEM, without_code_spans(first)):
            problems.append(f"{_quoted(first)} holds a second task; give that a line of its own")
        if line.number not in checks:
            problems.append(_as_a_check(first))
        found += [(line.number, problem) for problem in problems if problem]
    for line, below in zip(document.lines, document.lines[1:]):
        if line.heading_level and re.fullmatch(_CHECK_AS_A_HEADING, line.text) and is_only_commands(below.text):
            found.append((below.number, f"{_quoted(below.text)} {_NOT_A_CHECK}"))
    return found


def _quoted(text: str) -> str:
    return f'"{one_line(text, _QUOTE_WIDTH)}"'


def _unknown_mark(line: Line) -> str:
    mark = re.match(_UNKNOWN_MARK, line.text) if line.marker or line.heading_level else None
    if mark is None:
        return ""
    return f"{_quoted(line.text)} has a mark that wiggum does not know; write [ ], [x] or [~]"


def _as_a_task(text: str) -> str:
    is_in_a_table = text.startswith("|") and re.search(_BOX_IN_A_TABLE, without_code_spans(text))
    if is_in_a_table or re.match(_STARTS_WITH_A_BOX, text):
        return f"{_quoted(text)} is not read as a task; {_WRITE_A_BOX}"
    return ""


def _as_a_check(text: str) -> str:
    label = re.match(_CHECK_WITH_NO_COLON, text)
    lacks_its_colon = label and is_only_commands(text[label.end() :])
    if lacks_its_colon or re.match(_STARTS_WITH_A_CHECK, text) or re.search(_CHECK_AFTER_A_SENTENCE, text):
        return f"{_quoted(text)} {_NOT_A_CHECK}"
    return ""


def _is_work(line: Hidden) -> bool:
    return bool(re.match(_HIDDEN_TASK, line.text) or re.match(_STARTS_WITH_A_CHECK, line.text))


def _named(line: Hidden) -> str:
    return f"{_quoted(line.text)} on line {line.number + 1}"


def _hidden(document: Document) -> Iterator[tuple[int, str]]:
    """A fence that is left open pairs up with the next, so then any of them may hide a task."""
    fenced = [line for line in document.fenced if _is_work(line)]
    if fenced and document.unclosed_fences:
        opening = document.unclosed_fences[0]
        line = next((line for line in fenced if line.opened_on == opening), fenced[0])
        yield opening, f"this code fence is never closed, so {_named(line)} is taken for code; close the open one"
    unclosed = set(document.unclosed_comments)
    commented = [line for line in document.commented if line.opened_on in unclosed and _is_work(line)]
    if commented:
        yield commented[0].opened_on, f"this is never closed, so {_named(commented[0])} is hidden; close it"
    for line in filter(_is_work, document.indented):
        yield line.number, f"{_quoted(line.text)} is indented like code; indent it less, or fence it as an example"
