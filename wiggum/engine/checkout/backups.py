"""Copies of uncommitted files, and patches of what was undone. Both stay out of git, since they may hold secrets."""

from __future__ import annotations

import contextlib
import difflib
import io
import os
import shutil
import time

from wiggum.engine.checkout.scan import MAX_HASHED_BYTES, MISSING
from wiggum.system import files

DAYS_KEPT = 30
MAX_BYTES_PER_RUN = 256 * 1024 * 1024


def content(path: str) -> bytes | None:
    if os.path.islink(path):
        return os.fsencode(os.readlink(path))
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return file.read()


class Backups:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._seen: set[str] = set()
        self._room = MAX_BYTES_PER_RUN

    def path(self, original: str, digest: str) -> str:
        return os.path.join(self.folder, f"{digest[:12]}-{os.path.basename(original)[-100:]}")

    def keep(self, original: str, digest: str) -> None:
        copy = self.path(original, digest)
        if digest == MISSING or copy in self._seen:
            return
        self._seen.add(copy)
        if os.path.lexists(copy):
            os.utime(copy, follow_symlinks=False)
        elif os.path.islink(original) or (os.path.isfile(original) and os.access(original, os.R_OK)):
            size = os.lstat(original).st_size
            if size <= min(MAX_HASHED_BYTES, self._room):
                self._room -= size
                os.makedirs(self.folder, 0o700, exist_ok=True)
                _copy(original, copy)

    def restore(self, original: str, digest: str) -> bool:
        """False if there is no copy of it."""
        if digest == MISSING:
            files.remove(original)
        elif os.path.lexists(self.path(original, digest)) and not os.path.isdir(original):
            os.makedirs(os.path.dirname(original), exist_ok=True)
            _copy(self.path(original, digest), original)
        else:
            return False
        return True

    def rescue(self, original: str) -> str:
        """Copy a file or folder of any size. Returns where it is."""
        copy = self.path(original, os.urandom(6).hex())
        os.makedirs(self.folder, 0o700, exist_ok=True)
        if os.path.isdir(original):
            shutil.copytree(original, copy, symlinks=True)
        elif os.path.lexists(original):
            _copy(original, copy)
        return copy

    def prune(self) -> None:
        for path in (os.path.join(self.folder, name) for name in files.names(self.folder)):
            if (files.changed_at(path) or 0) < time.time() - DAYS_KEPT * 86400 and not os.path.isdir(path):
                files.remove(path)


def _copy(source: str, target: str) -> None:
    temporary = f"{target}.{os.urandom(4).hex()}{files.TEMPORARY}"
    try:
        shutil.copy(source, temporary, follow_symlinks=False)
        os.replace(temporary, target)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(temporary)


def patch(name: str, old: bytes | None, new: bytes | None) -> bytes:
    """A unified diff that `git apply` and `patch -p1` take."""
    sides = [
        (side + os.fsencode(name) if text is not None else b"/dev/null") for side, text in ((b"a/", old), (b"b/", new))
    ]
    old_lines, new_lines = (io.BytesIO(text or b"").readlines() for text in (old, new))
    lines = difflib.diff_bytes(difflib.unified_diff, old_lines, new_lines, sides[0], sides[1])
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)
