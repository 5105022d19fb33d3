"""Keeping what the guard undoes, as patches in the run's record."""

from __future__ import annotations

import difflib
import io
import os
import threading
from collections.abc import Iterable

from wiggum.engine.run import Run
from wiggum.system import files

MAX_LINES_COMPARED = 1000  # The time that difflib takes grows too fast, so a longer file is replaced whole.
_NUMBERING = threading.Lock()  # Two workers must not choose the same number.


def between(name: str, old: bytes | None, new: bytes | None) -> bytes:
    """A unified diff that `git apply` and `patch -p1` take. None stands for a file that is not there."""
    old_name = b"/dev/null" if old is None else b"a/" + os.fsencode(name)
    new_name = b"/dev/null" if new is None else b"b/" + os.fsencode(name)
    old_lines = io.BytesIO(old or b"").readlines()
    new_lines = io.BytesIO(new or b"").readlines()
    lines = []
    for line in _diff(old_lines, new_lines, old_name, new_name):
        lines.append(line)
        if not line.endswith(b"\n"):
            lines.append(b"\n\\ No newline at end of file\n")
    return b"".join(lines)


def _diff(old: list[bytes], new: list[bytes], old_name: bytes, new_name: bytes) -> Iterable[bytes]:
    if len(old) + len(new) <= MAX_LINES_COMPARED:
        return difflib.diff_bytes(difflib.unified_diff, old, new, old_name, new_name)
    hunk = b"@@ -%d,%d +%d,%d @@\n" % (min(1, len(old)), len(old), min(1, len(new)), len(new))
    header = [b"--- " + old_name + b"\n", b"+++ " + new_name + b"\n", hunk]
    return [*header, *(b"-" + line for line in old), *(b"+" + line for line in new)]


def save(run: Run, patch: bytes) -> str:
    """Returns the path of the patch."""
    folder = os.path.join(run.place.home, "undone")
    with _NUMBERING:
        number = len(files.names(folder)) + 1
        path = os.path.join(folder, f"{run.id}-{number}.patch")
        files.replace(path, patch)
    return path
