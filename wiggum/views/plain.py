"""Documents and lines as plain text, for a terminal or a pipe."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wiggum.system.output import one_line, printable
from wiggum.views import style
from wiggum.views.document import Block, Bullets, Facts, Paragraph, Section
from wiggum.views.style import BOLD, DIM, GREEN, RED, YELLOW

_BAR = "  | "
_LINE_WIDTH = 2000
_TRACEBACK_HEADER = "Traceback (most recent call last):"  # A search of the output would take it for a crash of ours.
_COLOURS = {"plain": "", "strong": BOLD, "quiet": DIM, "good": GREEN, "warn": YELLOW, "bad": RED}
_DIFF_COLOURS = {"added": GREEN, "removed": RED, "file": BOLD, "hunk": DIM, "same": ""}


class Line(NamedTuple):
    text: str
    colour: str = ""
    stdout: bool = False


def tell_document(blocks: Iterable[Block]) -> None:
    """Print the blocks that are not empty, with a blank line between them."""
    shown: list[Line] = []
    for block in blocks:
        lines = list(lines_of(block))
        shown += [Line(""), *lines] if shown and lines else lines
    tell(shown)


def lines_of(block: Block) -> Iterator[Line]:
    if isinstance(block, Paragraph):
        yield from _paragraph(block)
    elif isinstance(block, Section):
        if block.title:
            yield Line(block.title, BOLD)
        for inner in block.blocks:
            yield from lines_of(inner)
    elif isinstance(block, Bullets):
        if block.items:
            yield from _paragraph(Paragraph(f"{block.title}:", "strong", children=block.items))
    elif isinstance(block, Facts):
        yield from (Line(f"{label}: {one_line(value, _LINE_WIDTH)}") for label, value in block.values.items())
    else:
        yield from (Line(line, _DIFF_COLOURS[kind]) for kind, line in block.lines())


def _paragraph(paragraph: Paragraph) -> Iterator[Line]:
    if paragraph.text:
        yield Line("".join(words.text for words in paragraph.words), _COLOURS[paragraph.tone])
    yield from quoted(paragraph.quotation, DIM if paragraph.tone == "quiet" else "")
    for child in paragraph.children:
        yield from (line._replace(text=f"  {line.text}") for line in _paragraph(child))


def quoted(text: str, colour: str = DIM, stdout: bool = False) -> list[Line]:
    """Set off someone else's text, so that none of it passes for a line of ours."""
    if not text.strip():
        return []
    lines = [line for line in text.rstrip().split("\n") if line != _TRACEBACK_HEADER]
    return [Line(_BAR + line, colour, stdout) for line in lines]


def tell(shown: Iterable[Line]) -> None:
    """Print an answer, in colour on a terminal."""
    for line in shown:
        print(style.paint(fitted(safe(line), style.STDOUT).text, line.colour, style.STDOUT))


def fitted(line: Line, fd: int) -> Line:
    """On a terminal, a quotation is wrapped between words, and keeps its bar."""
    width = style.terminal_width(fd)
    if not width:
        return line
    rows = []
    for row in line.text.split("\n"):
        if row.startswith(_BAR) and len(row) > width:
            rows += textwrap.wrap(row, width, subsequent_indent=_BAR, break_on_hyphens=False)
        else:
            rows.append(row)
    return line._replace(text="\n".join(rows))


def safe(line: Line) -> Line:
    """Drop escape sequences, and quote any further lines, so that none passes for a line of ours."""
    return line._replace(text=printable(line.text).replace("\n", "\n" + _BAR))
