"""Copies of the files that a scan does not list: ignored ones, and those inside submodules and nested repositories."""

from __future__ import annotations

import enum
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from wiggum.engine.checkout import history, kinds
from wiggum.engine.checkout.backups import Backups, Worth
from wiggum.engine.checkout.scan import MISSING, Scanner
from wiggum.engine.recorder import Recorder
from wiggum.system import files, repo
from wiggum.system.git import Git
from wiggum.system.output import listed

A_CHECK = "A check"
MAX_FILES_IN_A_FOLDER = 500
MAX_FILES = 5000
MAX_BYTES = 64 * 1024 * 1024
_BESIDE_A_DATABASE = ("-wal", "-shm", "-journal")  # SQLite removes these itself, and a stale one would do harm.


class Removal(enum.Enum):
    """Stale output must be allowed to go, so it matters how a file went."""

    BY_GIT = enum.auto()  # As with `git clean`. It is always put back.
    BY_HAND = enum.auto()  # It is put back once. The second time, the removal is meant.
    BY_A_CHECK = enum.auto()  # Only what looks like settings or data is put back.


class Copy(NamedTuple):
    digest: str
    modified: int
    is_the_users: bool  # Otherwise it appeared during a call or a check, and anyone may have made it.


class Unlisted:
    def __init__(self, scanner: Scanner, backups: Backups, recorder: Recorder, skipped: frozenset[str]) -> None:
        self._scanner = scanner
        self._backups = backups
        self._recorder = recorder
        self._passed_over = set(skipped)
        self._copies: dict[str, Copy] = {}
        self._named: set[str] = set()
        self._put_back_once: set[str] = set()
        self._inner_heads: dict[str, tuple[Git, str]] = {}

    @property
    def users(self) -> dict[str, str]:
        """The digest of each that is the user's."""
        return {path: copy.digest for path, copy in self._copies.items() if copy.is_the_users}

    def keep(self, repositories: Iterable[str], byproducts: Iterable[str], are_the_users: bool) -> None:
        """Copy what is new or has changed. `repositories` are the uncommitted paths that are folders."""
        copies = {}
        self._inner_heads = {}
        for path in (*self._inside(repositories), *self._ignored_files(), *byproducts):
            digest = self._scanner.digest(path)
            known = self._copies.get(path)
            if known and known.digest == digest:
                copies[path] = known
            elif digest != MISSING:
                copies[path] = self._copy(path, digest, are_the_users or bool(known and known.is_the_users))
        self._copies = copies

    def _copy(self, path: str, digest: str, is_the_users: bool) -> Copy:
        full = self._scanner.full(path)
        self._backups.keep(full, digest, Worth.USERS if is_the_users else Worth.DOUBTFUL)
        return Copy(digest, files.modified_at(full), is_the_users)

    def _inside(self, repositories: Iterable[str]) -> Iterator[str]:
        for path in repositories:
            found = repo.find(self._scanner.full(path))
            if found and found.root == self._scanner.full(path):
                status = Git(found).status()
                self._inner_heads[path] = (Git(found), status.head)
                inner = [os.path.join(path, name) for name in status.entries]
                folders = [name for name in inner if os.path.isdir(self._scanner.full(name))]
                names = [name for name in inner if name not in folders]
                yield from (name for name in names if not kinds.needs_no_copy(self._scanner.root, name))
                yield from self._inside(folders)

    def _ignored_files(self) -> list[str]:
        found: list[str] = []
        too_large = []
        for entry in sorted(set(self._scanner.ignored) - self._passed_over):
            if kinds.needs_no_copy(self._scanner.root, entry):
                self._passed_over.add(entry)
                continue
            inside = files.small_tree(self._scanner.full(entry), MAX_FILES_IN_A_FOLDER, MAX_BYTES)
            if inside is None or len(found) + len(inside) > MAX_FILES:
                too_large.append(entry)
            else:
                names = [os.path.relpath(full, self._scanner.root) for full in inside]
                found += [name for name in names if self._is_worth_a_copy(name)]
        if too_large:
            self._passed_over.update(too_large)
            self._recorder.warn(f"these ignored files are too large or too many to copy: {listed(too_large)}")
        return found

    def _is_worth_a_copy(self, path: str) -> bool:
        if path in self._copies:
            return True
        is_ours = path in self._passed_over or self._scanner.is_ours(path)
        return not is_ours and not kinds.needs_no_copy(self._scanner.root, path)

    def put_back_removed(self, by_user: Callable[[str], bool], removal: Removal) -> list[str]:
        """Each keeps its old time, so that no build takes it for fresh. Returns those that were put back."""
        gone = {path for path in self._copies if not os.path.lexists(self._scanner.full(path)) and not by_user(path)}
        restored = []
        for path in sorted(gone):
            is_meant = removal is Removal.BY_A_CHECK or (removal is Removal.BY_HAND and path in self._put_back_once)
            if is_meant and not kinds.is_precious(path):
                continue
            if removal is Removal.BY_HAND:
                self._put_back_once.add(path)
            copy = self._copies[path]
            full = self._scanner.full(path)
            closed_its_database = path.endswith(_BESIDE_A_DATABASE) and path.rpartition("-")[0] not in gone
            if copy.is_the_users and not closed_its_database and self._backups.restore(full, copy.digest):
                os.utime(full, ns=(copy.modified, copy.modified), follow_symlinks=False)
                self._copies[path] = copy._replace(digest=self._scanner.digest(path))
                restored.append(path)
        return restored

    def name_losses(self, who: str) -> None:
        """Tell where the copies are of what was overwritten or removed, once for each file."""
        self._keep_orphaned_commits()
        lost = []
        for path, copy in self._copies.items():
            digest = self._scanner.digest(path)
            is_removed = digest == MISSING and who != A_CHECK
            is_changed = digest != copy.digest
            is_lost = is_changed if copy.is_the_users else is_removed
            if is_lost and path not in self._named and self._backups.find(path, copy.digest):
                lost.append(path)
        if lost:
            self._named.update(lost)
            folder = files.shown(self._backups.folder)
            self._recorder.remark(
                f"{who} changed or removed {listed(lost)}, which no commit holds. Copies are in {folder}"
            )

    def _keep_orphaned_commits(self) -> None:
        """A commit in a submodule is often on no branch, and `git submodule update` then leaves it behind."""
        for path, (git, commit) in self._inner_heads.items():
            if commit and git.attempt("rev-list", "-n1", commit, "--not", "--all", "--").out:
                ref = history.pin(git, commit)
                self._recorder.remark(f"{path} was moved off your commit {commit[:12]}. That is kept there as {ref}.")

    def saved(self) -> dict[str, Copy]:
        return {path: copy for path, copy in self._copies.items() if copy.is_the_users}

    def restore(self, saved: Mapping[str, Any]) -> None:
        self._copies = {path: Copy(*copy) for path, copy in saved.items()}
