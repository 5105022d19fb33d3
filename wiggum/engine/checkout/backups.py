"""Copies of uncommitted files. They stay out of git, since they may hold secrets."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Callable

from wiggum.engine.checkout.scan import MAX_HASHED_BYTES, MISSING
from wiggum.system import copying, files
from wiggum.system.clock import DAY

SECONDS_KEPT = 30 * DAY
SECONDS_KEPT_IF_LARGE = 3 * DAY
MAX_BYTES = 1024**3  # The copies that one run makes as a precaution may take up so much.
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
    def __init__(self, folder: str, warn: Callable[[str], None]) -> None:
        self.folder = folder
        self._warn = warn
        self._seen: set[str] = set()
        self._room = MAX_BYTES

    def path(self, original: str, digest: str) -> str:
        copy = os.path.join(self.folder, copy_name(original, digest[:12]))
        as_first_released = copy.removesuffix(SUFFIX)
        if os.path.lexists(as_first_released):
            return as_first_released
        return copy

    def find(self, original: str, digest: str) -> str:
        """Where the copy of that version is, as it is shown to the user, or "" if there is none."""
        copy = self.path(original, digest)
        return files.shown(copy) if os.path.lexists(copy) else ""

    def keep(self, original: str, digest: str) -> None:
        if digest == MISSING:
            return
        copy = self.path(original, digest)
        if copy in self._seen:
            return
        self._seen.add(copy)
        if os.path.lexists(copy):
            os.utime(copy, follow_symlinks=False)  # This keeps it from being pruned.
            return
        is_readable_file = os.path.isfile(original) and os.access(original, os.R_OK)
        if not is_readable_file and not os.path.islink(original):
            return
        size = os.lstat(original).st_size
        os.makedirs(self.folder, files.PRIVATE_FOLDER_MODE, exist_ok=True)
        if size <= self._room and size <= shutil.disk_usage(self.folder).free // 2:
            self._room -= size
            copying.over(original, copy)
        else:
            self._warn(f"there is no room for a copy of {files.shown(original)}, so it cannot be put back.")

    def restore(self, original: str, digest: str) -> bool:
        """Returns False if there is no copy of it, or a folder has taken its place."""
        if digest == MISSING:
            files.remove(original)
            return True
        copy = self.path(original, digest)
        if not os.path.lexists(copy) or os.path.isdir(original):
            return False
        copying.over(copy, original)
        os.utime(original, follow_symlinks=False)  # Otherwise a build might take its own output for newer.
        return True

    def rename(self, original: str, old_digest: str, digest: str) -> None:
        """A large file is known by its size and time, so it has a new digest once it is restored."""
        if digest != old_digest:
            os.replace(self.path(original, old_digest), self.path(original, digest))
            self._seen.discard(self.path(original, old_digest))

    def rescue(self, original: str, name: str = "") -> str:
        """Copy a file or folder of any size. Returns where the copy is."""
        copy = self.path(name or original, os.urandom(6).hex())
        os.makedirs(self.folder, files.PRIVATE_FOLDER_MODE, exist_ok=True)
        copying.over(original, copy)
        return copy

    def prune(self) -> None:
        for name in files.names(self.folder):
            path = os.path.join(self.folder, name)
            age = time.time() - (files.changed_at(path) or time.time())
            if age > SECONDS_KEPT_IF_LARGE and not os.path.isdir(path):
                is_large = os.lstat(path).st_size > MAX_HASHED_BYTES
                if is_large or age > SECONDS_KEPT:
                    files.remove(path)
