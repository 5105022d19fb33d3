"""Colour, and the small wordings that every view shares."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Mapping, Sequence

from wiggum.system.output import one_line, printable

BOLD = "1"
DIM = "2"
RED = "31"
GREEN = "32"
YELLOW = "33"

DOT = " · "
COLUMN_GAP = "  "
DEFAULT_WIDTH = 80
STDOUT = 1
STDERR = 2
_WRAP_OFF = "\x1b[?7l"
_WRAP_ON = "\x1b[?7h"
_SHA_LENGTH = 7
_NARROWEST_COLUMN = 6
_TOOLS_SHOWN = 6
_SMALL_COST = 0.1  # dollars


def is_terminal(fd: int) -> bool:
    return os.isatty(fd) and os.environ.get("TERM") != "dumb"


def paint(text: str, colour: str, fd: int) -> str:
    if not colour or not is_terminal(fd) or os.environ.get("NO_COLOR"):
        return text
    return f"\x1b[{colour}m{text}\x1b[0m"


def unwrapped(text: str) -> str:
    """Have the terminal cut each line at the edge, however wide its characters are."""
    return _WRAP_OFF + text + _WRAP_ON


def tell(text: str) -> None:
    """Print an answer."""
    print(printable(text))


def mention(text: str) -> None:
    """Print something that is not the answer."""
    print(printable(text), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    mention(f"Warning: {one_line(text, width=1000)}")


@functools.cache
def warn_once(text: str) -> None:
    warn(text)


def money(cost: float | None) -> str:
    if cost is None:
        return "-"
    if cost and cost < _SMALL_COST:
        return f"${cost:.3f}"
    return f"${cost:.2f}"


def spending(cost: float | None, tokens: int) -> str:
    """The cost, or the tokens of an agent that reports none."""
    if cost is not None:
        return money(cost)
    if tokens:
        return f"{tokens:,} tokens"
    return ""


def short_sha(sha: str) -> str:
    return sha[:_SHA_LENGTH]


def tool_counts(tools: Mapping[str, int]) -> str:
    most_used = sorted(tools, key=lambda name: -tools[name])[:_TOOLS_SHOWN]
    return " ".join(f"{one_line(name, width=40)}:{tools[name]}" for name in most_used)


def dotted(*parts: str | None) -> str:
    """Join the parts that are not empty, with dots between them."""
    return DOT.join(part for part in parts if part)


def paragraphs(blocks: Sequence[Sequence[str]]) -> str:
    """Join the blocks of lines that are not empty, with a blank line between them."""
    return "\n\n".join("\n".join(block) for block in blocks if block)


def width_of(text: str) -> int:
    """In a terminal's cells. A Chinese character or an emoji takes two."""
    if text.isascii():
        return len(text)
    import unicodedata  # Most text has no use for it, and `status` starts sooner without.

    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def padded(text: str, width: int) -> str:
    return text + " " * (width - width_of(text))


def cut(text: str, width: int) -> str:
    characters = width
    while width_of(shown := one_line(text, characters)) > width and characters > 0:
        characters -= 1
    return shown


def terminal_width(fd: int) -> int:
    """It is 0 for a pipe or a file."""
    if not is_terminal(fd):
        return 0
    return os.get_terminal_size(fd).columns or DEFAULT_WIDTH


def columns(rows: Sequence[Sequence[str]], width: int = 0) -> list[str]:
    """Given a width, the widest columns are cut until the table fits."""
    widths = [max(map(width_of, column)) for column in zip(*rows)]
    room = width - len(COLUMN_GAP) * (len(widths) - 1)
    while width and sum(widths) > room and max(widths, default=0) > _NARROWEST_COLUMN:
        widths[widths.index(max(widths))] -= 1
    lines = []
    for row in rows:
        cells = [cell if width_of(cell) <= most else cut(cell, most) for cell, most in zip(row, widths)]
        lines.append(COLUMN_GAP.join(map(padded, cells, widths)).rstrip())
    return lines
