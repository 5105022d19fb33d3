"""Finding a pattern in the lines that a change added."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wiggum.engine.checkout.changes import FileChange
from wiggum.system.output import printable

MAX_LINE_CHARACTERS = 1000  # Of a longer line, as in a minified file, only the start is searched.


class Hit(NamedTuple):
    change: FileChange
    number: int
    line: str

    @property
    def quoted(self) -> str:
        return f"line {self.number}: {printable(self.line).strip()[:200]}"


def gained(changes: Sequence[FileChange], pattern: re.Pattern[str]) -> list[Hit]:
    """The new lines that match. A match that only moved, or was only reformatted, is not new."""
    lost: Counter[str] = Counter()
    candidates = []
    for change in changes:
        old_lines = Counter(hit.line.strip() for hit in _hits(change, change.old_text, pattern))
        for hit in _hits(change, change.new_text, pattern):
            if old_lines[hit.line.strip()] > 0:
                old_lines[hit.line.strip()] -= 1
            else:
                candidates.append(hit)
        lost.update(_essence(line, pattern) for line in old_lines.elements())
    found = []
    for hit in candidates:
        essence = _essence(hit.line.strip(), pattern)
        if lost[essence] > 0:
            lost[essence] -= 1
        else:
            found.append(hit)
    return found


def by_file(hits: list[Hit]) -> dict[str, list[Hit]]:
    grouped: dict[str, list[Hit]] = {}
    for hit in hits:
        grouped.setdefault(hit.change.path, []).append(hit)
    return grouped


def _hits(change: FileChange, text: str, pattern: re.Pattern[str]) -> Iterator[Hit]:
    for number, whole_line in enumerate(text.split("\n"), 1):
        line = whole_line[:MAX_LINE_CHARACTERS]
        if pattern.search(line):
            yield Hit(change, number, line)


def _essence(line: str, pattern: re.Pattern[str]) -> str:
    found = pattern.search(line)
    return re.sub(r"""[\s'"]""", "", found[0] if found else line)
