"""What some work did to each file: its text in an earlier commit, and its text on disk now."""

from __future__ import annotations

import os
import stat
from collections.abc import Collection
from typing import NamedTuple

from wiggum.engine.checkout import backups
from wiggum.engine.checkout.checkout import Checkout
from wiggum.system import files
from wiggum.system.git import Blob

MAX_TEXT_BYTES = 2 * 1024 * 1024  # A larger file is not read, and neither is a binary one.
_EXECUTABLE = "100755"


class FileChange(NamedTuple):
    path: str
    existed: bool
    exists: bool
    old_text: str
    new_text: str
    old_size: int
    new_size: int

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    @property
    def is_new(self) -> bool:
        return not self.existed


def since(checkout: Checkout, before: str, paths: Collection[str]) -> list[FileChange]:
    """`before` is a commit or a tree. A path that is as it was there is left out."""
    if not checkout.git:
        return [_outside_git(checkout, path) for path in sorted(paths)]
    blobs = checkout.git.blobs(before, paths, MAX_TEXT_BYTES)
    removed = checkout.untracked_by_the_work
    found = []
    for path in sorted(paths):
        change = _compare(path, blobs.get(path), checkout.full(path), is_removed=path in removed)
        if change:
            found.append(change)
    return found


def text_on_disk(full: str) -> str:
    return _as_text(_read(full))


def _compare(path: str, old: Blob | None, full: str, is_removed: bool) -> FileChange | None:
    exists = os.path.lexists(full) and not is_removed
    if old is None and not exists:
        return None
    content = _read(full) if exists else None
    if old and content is not None and content == old.content and _is_executable(full) == (old.mode == _EXECUTABLE):
        return None
    return FileChange(
        path,
        existed=old is not None,
        exists=exists,
        old_text=_as_text(old.content) if old else "",
        new_text=_as_text(content),
        old_size=old.size if old else 0,
        new_size=_size(full),
    )


def _outside_git(checkout: Checkout, path: str) -> FileChange:
    """Nothing has kept the old text, so the text of an old file counts as unchanged."""
    full = checkout.full(path)
    existed = path in checkout.ownership.start.files
    text = text_on_disk(full)
    size = _size(full)
    if existed:
        return FileChange(path, True, os.path.lexists(full), text, text, size, size)
    return FileChange(path, False, os.path.lexists(full), "", text, 0, size)


def _size(full: str) -> int:
    return os.lstat(full).st_size if os.path.lexists(full) else 0


def _read(full: str) -> bytes | None:
    if _size(full) > MAX_TEXT_BYTES:
        return None
    return backups.content(full)


def _is_executable(full: str) -> bool:
    mode = os.lstat(full).st_mode
    return stat.S_ISREG(mode) and bool(mode & stat.S_IXUSR)


def _as_text(content: bytes | None) -> str:
    if content is None or b"\0" in content:
        return ""
    return files.plain(content.decode("utf-8", "replace"))
