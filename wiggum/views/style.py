"""Colour, and the small wordings that every view shares."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence

from wiggum.system.output import one_line, printable

BOLD, DIM, RED, GREEN, YELLOW = "1", "2", "31", "32", "33"


def is_terminal(fd: int) -> bool:
    return os.isatty(fd) and os.environ.get("TERM") != "dumb"


def paint(text: str, colour: str, fd: int) -> str:
    wanted = colour and is_terminal(fd) and not os.environ.get("NO_COLOR")
    return f"\x1b[{colour}m{text}\x1b[0m" if wanted else text


def unwrapped(text: str) -> str:
    """For a terminal: cut each line at the edge, however wide its characters are."""
    return f"\x1b[?7l{text}\x1b[?7h"


def tell(text: str) -> None:
    """Print an answer."""
    print(printable(text))


def mention(text: str) -> None:
    """Print something that is not the answer."""
    print(printable(text), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    mention(f"Warning: {one_line(text, 1000)}")


def money(cost: float | None) -> str:
    return "-" if cost is None else f"${cost:.2f}" if cost >= 0.1 or not cost else f"${cost:.3f}"


def spending(cost: float | None, tokens: int) -> str:
    """The cost, or the tokens of an agent that reports none."""
    return money(cost) if cost is not None else f"{tokens:,} tokens" if tokens else ""


def tool_counts(tools: Mapping[str, int]) -> str:
    return " ".join(f"{one_line(name, 40)}:{count}" for name, count in sorted(tools.items(), key=lambda it: -it[1])[:6])


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows]
