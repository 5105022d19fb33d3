"""What a checkout holds that is not committed, and what changed between two looks at it."""

from __future__ import annotations

import hashlib
import os
import stat
import time
from collections.abc import Iterator
from typing import NamedTuple

from wiggum.errors import UserError
from wiggum.system import files
from wiggum.system.git import UNTRACKED, Entry, Git, Status

MAX_HASHED_BYTES = 8 * 1024 * 1024  # A larger file is known by its size and time, and is not copied.
MAX_FILES_OUTSIDE_GIT = 100_000
MISSING = ""
_CACHES = frozenset(
    ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", "node_modules", ".venv", ".DS_Store", ".git")
)


class File(NamedTuple):
    digest: str
    staged: str
    new: bool


class Scan(NamedTuple):
    head: str
    files: dict[str, File]  # Outside git, that is every file.
    at: float
    branch: str  # "" when HEAD is detached


def _walk(root: str) -> Iterator[str]:
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in _CACHES and name != ".wiggum"]
        yield from (os.path.join(folder, name) for name in names if name not in _CACHES)


class Scanner:
    def __init__(self, root: str, git: Git | None, unseen: set[str]) -> None:
        self.root, self._git = root, git
        self._unseen = {os.path.relpath(path, root) for path in unseen}
        self._ignored: set[str] = set()
        self._gone: set[str] = set()
        self._known: dict[str, tuple[object, str]] = {}

    def digest(self, path: str) -> str:
        """Of the content and the executable bit. `path` is absolute, or relative to the root."""
        full = os.path.join(self.root, path)
        try:
            info = os.lstat(full)
            signature = (info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns)
            if self._known.get(path, (None,))[0] == signature:
                return self._known[path][1]
            if stat.S_ISLNK(info.st_mode):
                content = b"link " + os.fsencode(os.readlink(full))
            elif stat.S_ISDIR(info.st_mode):  # a submodule, or a repository inside this one
                return hashlib.sha1(repr([(it, files.changed_at(it)) for it in _walk(full)]).encode()).hexdigest()
            elif stat.S_ISREG(info.st_mode) and info.st_size <= MAX_HASHED_BYTES and os.access(full, os.R_OK):
                with open(full, "rb") as file:
                    content = b"%o " % (info.st_mode & 0o100) + file.read()
            else:
                content = repr(signature).encode()
        except (FileNotFoundError, NotADirectoryError):
            return MISSING
        digest = hashlib.sha1(content).hexdigest()
        if time.time() - info.st_ctime > 2:  # A file written just now could change again within the same tick.
            self._known[path] = (signature, digest)
        return digest

    def scan(self) -> Scan:
        at = time.time()
        head, branch, entries, ignored = self._git.status() if self._git else Status("", "", self._everything(), [])
        found = {
            path: File(self.digest(path), *entry)
            for path, entry in entries.items()
            if not (path in self._unseen or path.endswith(files.TEMPORARY))
            and not (entry.staged == UNTRACKED and _CACHES.intersection(path.split("/")))
        }
        self._gone |= self._ignored.difference(ignored)
        self._ignored = set(ignored)
        return Scan(head, found, at, branch)

    def lost_ignored_files(self) -> bool:
        """Whether any have gone since it was last asked, as after `git clean -x`. A check may have needed them."""
        gone, self._gone = self._gone, set()
        return any(path not in self._unseen and not path.endswith(files.TEMPORARY) for path in gone)

    def _everything(self) -> dict[str, Entry]:
        entries = {}
        for full in _walk(self.root):
            entries[full[len(os.path.join(self.root, "")) :]] = Entry(UNTRACKED, True)
            if len(entries) > MAX_FILES_OUTSIDE_GIT:
                limit = f"{MAX_FILES_OUTSIDE_GIT:,}"
                raise UserError(f"{self.root} is not in git and has over {limit} files. Start in the project's folder.")
        return entries

    def changed(self, before: Scan, after: Scan) -> set[str]:
        """The paths whose content on disk differs, whether or not they were committed meanwhile."""
        moved = self._git.changed(before.head, after.head) if self._git else []
        found = {path for path in (*after.files, *moved) if path not in before.files}
        for path, file in before.files.items():
            if file.digest != (after.files[path].digest if path in after.files else self.digest(path)):
                found.add(path)
        return found - self._unseen
