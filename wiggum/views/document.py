"""What a report is made of. The text in these blocks is never markup: `plain`, `markdown` and `html` each escape it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, Union

Tone = Literal["plain", "strong", "quiet", "good", "warn", "bad"]


class Words(NamedTuple):
    """A part of a paragraph."""

    text: str
    style: Literal["plain", "strong", "code"] = "plain"


class Paragraph(NamedTuple):
    text: str | Sequence[Words]
    tone: Tone = "plain"
    quotation: str = ""  # someone else's words, or a command's output
    children: Sequence[Paragraph] = ()

    @property
    def words(self) -> Sequence[Words]:
        return [Words(self.text)] if isinstance(self.text, str) else self.text


class Bullets(NamedTuple):
    """With no items, nothing is shown."""

    title: str
    items: Sequence[Paragraph]


class Facts(NamedTuple):
    values: Mapping[str, str]  # by label


class Diff(NamedTuple):
    text: str

    def lines(self) -> Iterator[tuple[str, str]]:
        """Each line with its kind. The lines that only repeat a file's name are left out."""
        in_header = False
        for line in self.text.rstrip("\n").split("\n") if self.text else ():
            if line.startswith("diff --git "):
                in_header = True
                yield "file", line
            elif line.startswith("@@"):
                in_header = False
                yield "hunk", line
            elif not in_header:
                yield {"+": "added", "-": "removed"}.get(line[:1], "same"), line
            elif not line.startswith(("index ", "--- ", "+++ ")):
                yield "hunk", line


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]


Block = Union[Paragraph, Bullets, Facts, Diff, Section]
