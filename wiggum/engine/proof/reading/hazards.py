"""Files that are too large for a commit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from wiggum.engine.checkout.changes import FileChange
from wiggum.engine.proof.findings import Finding, Kind
from wiggum.engine.proof.reading import conventions

MEGABYTE = 1024 * 1024
HUGE_BYTES = 5 * MEGABYTE


def find(changes: Sequence[FileChange]) -> Iterator[Finding]:
    for change in changes:
        if change.old_size <= HUGE_BYTES < change.new_size and not conventions.is_lock_file(change.path):
            yield Finding(Kind.HUGE_FILE, change.path, f"It is a huge file, of {change.new_size / MEGABYTE:.0f} MB.")
