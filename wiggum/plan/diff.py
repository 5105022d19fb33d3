"""Comparing two revisions of a Markdown plan, line by line."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wiggum.plan.model import Plan
from wiggum.plan.task import LINE


class Hunk(NamedTuple):
    """The numbers of some old lines, and of the new lines that took their place. Either range may be empty."""

    old: range
    new: range


def lines(plan: Plan) -> list[str]:
    return LINE.findall(plan.text)


def rewordings(old: Plan, new: Plan) -> list[Hunk]:
    """Ticks and line ends do not count as differences."""
    return hunks(_wording(old), _wording(new))


def _wording(plan: Plan) -> list[str]:
    return [line.rstrip() for line in lines(plan.unticked())]


def hunks(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    """difflib is slow on long texts, so it gets only what lies between the first and the last difference."""
    head = _count_equal(old, new)
    tail = _count_equal(reversed(old[head:]), reversed(new[head:]))
    matcher = difflib.SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    found = []
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            found.append(Hunk(range(head + old_start, head + old_end), range(head + new_start, head + new_end)))
    return found


def _count_equal(old: Iterable[str], new: Iterable[str]) -> int:
    count = 0
    for old_line, new_line in zip(old, new):
        if old_line != new_line:
            break
        count += 1
    return count


def with_lines(plan: Plan, new_lines: list[str]) -> Plan:
    """A line that was the last of its text may have no line end, and gets one if it is the last no longer."""
    line_end = "\r\n" if "\r\n" in plan.text else "\n"
    pieces: list[str] = []
    for line in new_lines:
        if pieces and not pieces[-1].endswith(("\n", "\r")):
            pieces.append(line_end)
        pieces.append(line)
    return plan.revised("".join(pieces))
