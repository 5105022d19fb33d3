"""Copies of uncommitted files. They stay out of git, since they may hold secrets."""

from __future__ import annotations

import contextlib
import os
import shutil
import time

from wiggum.engine.checkout.scan import MAX_HASHED_BYTES, MISSING
from wiggum.system import files

SECONDS_KEPT = 30 * 24 * 60 * 60
MAX_BYTES_PER_RUN = 256 * 1024 * 1024
SUFFIX = ".copy"  # Under its own ending, a copy of a test would be run: `node --test` looks inside .git too.


def copy_name(original: str, mark: str) -> str:
    return f"{mark}-{os.path.basename(original)[-100:]}{SUFFIX}"


def content(path: str) -> bytes | None:
    """What git would store for the path, or None if it is not a file or a link."""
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
        copy = os.path.join(self.folder, copy_name(original, digest[:12]))
        as_first_released = copy.removesuffix(SUFFIX)
        if os.path.lexists(as_first_released):
            return as_first_released
        return copy

    def keep(self, original: str, digest: str) -> None:
        copy = self.path(original, digest)
        if digest == MISSING or copy in self._seen:
            return
        self._seen.add(copy)
        if os.path.lexists(copy):
            os.utime(copy, follow_symlinks=False)  # This keeps it from being pruned.
            return
        is_readable_file = os.path.isfile(original) and os.access(original, os.R_OK)
        if not is_readable_file and not os.path.islink(original):
            return
        size = os.lstat(original).st_size
        if size <= min(MAX_HASHED_BYTES, self._room):
            self._room -= size
            os.makedirs(self.folder, 0o700, exist_ok=True)
            _copy(original, copy)

    def restore(self, original: str, digest: str) -> bool:
        """Returns False if there is no copy of it, or a folder has taken its place."""
        if digest == MISSING:
            files.remove(original)
            return True
        copy = self.path(original, digest)
        if not os.path.lexists(copy) or os.path.isdir(original):
            return False
        os.makedirs(os.path.dirname(original), exist_ok=True)
        _copy(copy, original)
        return True

    def rescue(self, original: str, name: str = "") -> str:
        """Copy a file or folder of any size. Returns where the copy is."""
        copy = self.path(name or original, os.urandom(6).hex())
        os.makedirs(self.folder, 0o700, exist_ok=True)
        if os.path.isdir(original):
            shutil.copytree(original, copy, symlinks=True)
        elif os.path.lexists(original):
            _copy(original, copy)
        return copy

    def prune(self) -> None:
        oldest = time.time() - SECONDS_KEPT
        for name in files.names(self.folder):
            path = os.path.join(self.folder, name)
            changed = files.changed_at(path) or 0
            if changed < oldest and not os.path.isdir(path):
                files.remove(path)


def _copy(source: str, target: str) -> None:
    temporary = f"{target}.{os.urandom(4).hex()}{files.TEMPORARY}"
    try:
        shutil.copy(source, temporary, follow_symlinks=False)
        os.replace(temporary, target)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
