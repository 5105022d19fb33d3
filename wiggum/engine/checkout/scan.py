"""What a checkout holds that is not committed, and what changed between two looks at it."""

from __future__ import annotations

import hashlib
import os
import stat
import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from wiggum.errors import UserError
from wiggum.system import files
from wiggum.system.git import UNTRACKED, Entry, Git, Status

MAX_HASHED_BYTES = 8 * 1024 * 1024  # A larger file is known by its size and time.
MAX_FILES_OUTSIDE_GIT = 100_000
SETTLING_SECONDS = 2  # A file that was written just now could change again within the same tick of the clock.
MISSING = ""  # This is the digest of a file that is not there.
_CACHES = frozenset(
    ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", "node_modules", ".venv", ".DS_Store", ".git")
)


class File(NamedTuple):
    digest: str
    staged: str
    new: bool
    unstaged: bool = False


class Scan(NamedTuple):
    head: str
    files: dict[str, File]  # These are the uncommitted files. Outside git, that is every file.
    at: float
    branch: str  # This is empty when HEAD is detached.
    caches: Sequence[str] = ()  # These folders, such as node_modules, are neither tracked nor ignored.

    @classmethod
    def from_stored(cls, stored: list[Any]) -> Scan:
        head, stored_files, at, branch, *caches = stored
        return cls(head, {path: File(*file) for path, file in stored_files.items()}, at, branch, *caches)


class _Signature(NamedTuple):
    inode: int
    size: int
    modified: int
    changed: int


def _changed_or_removed_at(path: str) -> float:
    return files.changed_at(path) or files.changed_at(os.path.dirname(path)) or 0


class Scanner:
    def __init__(self, root: str, git: Git | None, sidecars: set[str]) -> None:
        self.staged_caches: list[str] = []  # As of the latest scan, `git add` has swept up these files of caches.
        self.known_caches: set[str] = set()  # These were untracked once. A scan may come while a commit has them.
        self.root = root
        self.in_git = git is not None
        self._git = git
        self._sidecars = {os.path.relpath(path, root) for path in sidecars}
        self._ignored: set[str] = set()
        self._ignored_and_gone: set[str] = set()
        self._digests: dict[str, tuple[_Signature, str]] = {}

    def full(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.root, path))

    @property
    def ignored(self) -> list[str]:
        """The ignored paths as of the latest scan, less wiggum's sidecars."""
        return [path for path in (*self._ignored, *self._hidden) if not self.is_ours(path)]

    @cached_property
    def _hidden(self) -> list[str]:
        """Git passes over changes to these tracked files, just as it does over ignored ones."""
        return self._git.hidden_files() if self._git else []

    def scan(self) -> Scan:
        at = time.time()
        status = self._git.status() if self._git else self._status_outside_git()
        found = {}
        caches = set()
        self.staged_caches = []
        for path, entry in status.entries.items():
            cache = _cache_around(path) if entry.new else ""
            if cache and entry.staged == UNTRACKED:
                caches.add(cache)
            elif cache in self.known_caches:
                caches.add(cache)
                self.staged_caches.append(path)
            elif not self.is_ours(path):
                found[path] = File(self.digest(path), entry.staged, entry.new, entry.unstaged)
        self.known_caches |= caches
        self._ignored_and_gone |= self._ignored.difference(status.ignored)
        self._ignored = set(status.ignored)
        return Scan(status.head, found, at, status.branch, sorted(caches))

    def changed(self, before: Scan, after: Scan) -> set[str]:
        """The paths whose content on disk differs, whether or not they were committed meanwhile."""
        candidates = set(after.files)
        if self._git:
            candidates.update(self._git.changed(before.head, after.head))
        found = candidates - before.files.keys()
        for path, file in before.files.items():
            digest = after.files[path].digest if path in after.files else self.digest(path)
            if digest != file.digest:
                found.add(path)
        return found - self._sidecars

    def lost_ignored_files(self) -> bool:
        """Whether any have gone since this was last asked, as after `git clean -x`. A check may have needed them."""
        lost = any(not self.is_ours(path) for path in self._ignored_and_gone)
        self._ignored_and_gone = set()
        return lost

    def digest(self, path: str) -> str:
        """A mark of the content and the executable bit. The path is absolute, or relative to the root."""
        try:
            return self._digest(path)
        except (FileNotFoundError, NotADirectoryError):
            return MISSING

    def _digest(self, path: str) -> str:
        full = os.path.join(self.root, path)
        info = os.lstat(full)
        if stat.S_ISDIR(info.st_mode):  # This is a submodule, or a repository inside this one.
            times = sorted((inner.removeprefix(full), files.modified_at(inner)) for inner in _walk(full))
            return hashlib.sha1(repr(times).encode()).hexdigest()
        signature = _Signature(info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns)
        known = self._digests.get(path)
        if known and known[0] == signature:
            return known[1]
        digest = hashlib.sha1(_content(full, info)).hexdigest()
        if time.time() - info.st_ctime > SETTLING_SECONDS:
            self._digests[path] = (signature, digest)
        return digest

    def last_edit(self) -> float:
        """When a file of the project last changed. Ignored files, such as a server's log, do not count."""
        changed = self._git.status().entries if self._git else self.scan().files
        paths = [self.full(path) for path in changed if not self.is_ours(path)]
        times = [_changed_or_removed_at(path) for path in paths]
        if self._git:  # What the agent has committed is not among those.
            times.append(self._git.message_written_at() / 1e9)
        return max(times, default=0)

    def is_folder(self, path: str) -> bool:
        """A link to one is not. A scan lists a folder, and not its files, only if it is a repository of its own."""
        return files.is_folder(self.full(path))

    def is_ours(self, path: str) -> bool:
        return path in self._sidecars or path.endswith(files.TEMPORARY)

    def _status_outside_git(self) -> Status:
        prefix = os.path.join(self.root, "")
        entries = {}
        for full in _walk(self.root):
            entries[full.removeprefix(prefix)] = Entry(UNTRACKED, new=True)
            if len(entries) > MAX_FILES_OUTSIDE_GIT:
                limit = f"{MAX_FILES_OUTSIDE_GIT:,}"
                raise UserError(f"{self.root} is not in git and has over {limit} files. Start in the project's folder.")
        return Status(head="", branch="", entries=entries, ignored=[])


def _cache_around(path: str) -> str:
    names = path.split("/")
    for depth, name in enumerate(names, 1):
        if name in _CACHES:
            return "/".join(names[:depth])
    return ""


def _content(full: str, info: os.stat_result) -> bytes:
    """What to hash. Digests are stored, so these forms must stay as they are."""
    if stat.S_ISLNK(info.st_mode):
        return b"link " + os.fsencode(os.readlink(full))
    if stat.S_ISREG(info.st_mode) and info.st_size <= MAX_HASHED_BYTES and os.access(full, os.R_OK):
        with open(full, "rb") as file:
            return b"%o " % (info.st_mode & stat.S_IXUSR) + file.read()
    return repr((info.st_size, info.st_mtime_ns)).encode()  # A copy of the file has these too.


def _walk(root: str) -> Iterator[str]:
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in _CACHES and name != ".wiggum"]
        for name in names:
            if name not in _CACHES:
                yield os.path.join(folder, name)
