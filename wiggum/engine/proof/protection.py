"""The files that the agent may not change: wiggum's and git's settings, the hooks, and what `protect` names."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from wiggum import config
from wiggum.engine import prompts
from wiggum.engine.checkout import backups
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.scan import MISSING, Scan
from wiggum.engine.proof import patches
from wiggum.plan.order import covers
from wiggum.system import files, patterns

MAX_HOOK_FILES = 200
MAX_HOOK_BYTES = 64 * 1024 * 1024


class Protection:
    def __init__(self, checkout: Checkout) -> None:
        settings = checkout.run.settings
        self._checkout = checkout
        self._pattern = patterns.matcher([*settings.protect, "/" + config.NAME])
        self._settings_files = _settings_files(checkout, settings)
        self._gits_files = _gits_files(checkout)
        self._settings_names = {os.path.relpath(full, checkout.cwd) for full in self._settings_files | self._gits_files}
        # Git does not report changes to an ignored file, so one is protected only if `protect` names it exactly.
        self._named = {os.path.normpath(os.path.join(checkout.cwd, glob.lstrip("/"))) for glob in settings.protect}
        self._watched: dict[str, str] = {}  # These are the digests of files that git could not give back, by full path.
        self._allowed: list[str] = []

    def allow(self, entries: Sequence[str]) -> None:
        """Let the agent change what these entries of a `Files:` line cover, and no other protected file."""
        self._allowed = list(entries)

    def exposing(self, entries: set[str]) -> set[str]:
        """Those of these entries of `Files:` lines that take in anything protected, be it as a folder or a glob."""
        if not entries:
            return set()
        names = self._protected_names()
        found = set()
        for entry in entries:
            if self._is_protected(entry) or any(self._gives_leave(entry, name) for name in names):
                found.add(entry)
        return found

    def _protected_names(self) -> set[str]:
        """The patterns of `protect` are among these. They stand for the files that a later task may add."""
        checkout = self._checkout
        globs = checkout.run.settings.protect
        names = self._settings_names | {os.path.relpath(full, checkout.cwd) for full in self._watched}
        names.update(glob.lstrip("/") for glob in globs)
        if globs:
            paths = list(checkout.ownership.scan.files)
            if checkout.git:
                paths += checkout.git.records("ls-files", "-z")
            names.update(name for name in map(self._checkout.from_cwd, paths) if self._is_protected(name))
        return names

    def _is_protected(self, name: str) -> bool:
        """The name is relative to the working directory, as in `protect` and `Files:`."""
        return bool(self._pattern.fullmatch(name))

    def is_settings_file(self, path: str) -> bool:
        return self._checkout.full(path) in self._settings_files

    def watch(self) -> None:
        """Note the protected files that git could not give back, and keep a copy of each."""
        checkout = self._checkout
        watched = self._settings_files | self._gits_files
        watched.update(full for full in self._named if os.path.isfile(full))
        for path in checkout.ownership.scan.files:
            if self._is_protected(self._checkout.from_cwd(path)):
                watched.add(checkout.full(path))
        self._watched = {full: checkout.scanner.digest(full) for full in watched}
        for full, digest in self._watched.items():
            checkout.backups.keep(full, digest)

    def saved(self) -> dict[str, object]:
        """What a run that follows a crash needs. These keys are stored."""
        return {"kept": self._watched, "allowed": self._allowed}

    def restore(self, saved: Mapping[str, Any]) -> None:
        self._watched = saved["kept"]
        self._allowed = saved["allowed"]

    def violations(self, after: Scan, by_user: Callable[[str], bool]) -> set[str]:
        """The protected files that the agent has changed without leave. It may add new ones, but not settings."""
        checkout = self._checkout
        changed = self._changed(after) - checkout.bookkeeping
        forbidden = {path for path in changed if not by_user(path) and not self._is_allowed(path)}
        committed = checkout.git.listing(checkout.base, forbidden) if checkout.git else {}
        return {path for path in forbidden if self.is_settings_file(path) or self._existed(path, path in committed)}

    def patch(self, paths: set[str]) -> bytes:
        """What the agent did to these files."""
        pieces = []
        for path in sorted(paths):
            now = backups.content(self._checkout.full(path))
            pieces.append(patches.between(path, self._content_before(path), now))
        return b"".join(pieces)

    def put_back(self, paths: set[str]) -> None:
        checkout = self._checkout
        ownership = checkout.ownership
        if checkout.git:
            tracked = checkout.git.listing(checkout.head, paths.difference(ownership.lent))
            checkout.git.restore(checkout.head, tracked.keys() - ownership.scan.files.keys())
        for path in paths:
            full = checkout.full(path)
            if full in self._watched:
                checkout.backups.restore(full, self._watched[full])

    def _changed(self, after: Scan) -> set[str]:
        checkout = self._checkout
        scanner = checkout.scanner
        found = {checkout.relative(full) for full, digest in self._watched.items() if scanner.digest(full) != digest}
        if checkout.run.settings.protect:
            changed = scanner.changed(checkout.ownership.scan, after)
            found.update(path for path in changed if self._is_protected(self._checkout.from_cwd(path)))
        return found

    def _is_allowed(self, path: str) -> bool:
        return any(self._gives_leave(entry, self._checkout.from_cwd(path)) for entry in self._allowed)

    def _gives_leave(self, entry: str, name: str) -> bool:
        """A glob such as `*.md` never reaches wiggum's or git's settings."""
        if name in self._settings_names:
            return files.inside(name, entry.rstrip("/"))
        return covers(entry, name)

    def _existed(self, path: str, is_committed: bool) -> bool:
        """Whether the file was there before the work in hand."""
        ownership = self._checkout.ownership
        if path in ownership.start.files:
            return ownership.start.files[path].digest != MISSING
        if is_committed:
            return True
        return self._checkout.full(path) in self._watched and path not in ownership.run_files  # It is an ignored one.

    def _content_before(self, path: str) -> bytes | None:
        checkout = self._checkout
        full = checkout.full(path)
        if full in self._watched:
            return backups.content(checkout.backups.path(path, self._watched[full]))
        if checkout.git:
            return checkout.git.attempt("cat-file", "blob", f"{checkout.head}:{path}").out
        return None


def _settings_files(checkout: Checkout, settings: config.Settings) -> set[str]:
    """Changing any of these would change the next run. Each counts under its own name, and where it links to."""
    paths = {os.path.join(checkout.cwd, config.NAME), *prompts.overrides(checkout.cwd).values()}
    if settings.personal_path:
        paths.add(checkout.local(settings.personal_path))
    if settings.path:
        paths.add(checkout.local(settings.path))
    return paths | {os.path.realpath(path) for path in paths}


def _gits_files(checkout: Checkout) -> set[str]:
    """What decides how a commit is made. Husky keeps its hooks in the folder above the one that git is given."""
    git = checkout.git
    if git is None:
        return set()
    folder = os.path.normpath(git.hooks_folder).removesuffix("/_")
    is_the_projects = files.inside(folder, checkout.root) and folder != checkout.root
    hooks = files.small_tree(folder, MAX_HOOK_FILES, MAX_HOOK_BYTES) if is_the_projects else None
    paths = [os.path.join(git.repo.common_dir, "config"), *(hooks or ())]
    return {path for path in paths if os.path.lexists(path) and not path.endswith(".sample")}
