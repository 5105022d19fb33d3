"""Whose each uncommitted file is. Only the run is at work in its checkout, so this is known, and not guessed.

What was uncommitted when the run took the checkout is lent. A new file that a check made is a by-product. All else is
the work in hand.
"""

from __future__ import annotations

import enum
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from wiggum.engine.checkout import kinds
from wiggum.engine.checkout.scan import MISSING, File, Scan, Scanner
from wiggum.engine.recorder import Recorder
from wiggum.system import files, repo
from wiggum.system.git import UNTRACKED


class Author(enum.Enum):
    """Who has had the checkout since the last scan."""

    AGENT = enum.auto()
    TOOL = enum.auto()  # An autofix, a git hook or wiggum itself. What it makes is part of the work.
    CHECK = enum.auto()


class Ownership:
    def __init__(self, scanner: Scanner, recorder: Recorder, bookkeeping: frozenset[str], gives_back: bool) -> None:
        """If the run `gives_back` lent files, a tool's change to one counts, and not only the agent's."""
        self.scan = Scan(head="", files={}, at=0, branch="")  # the latest look at the checkout
        self.start = self.scan  # how the checkout was before the work in hand
        self.run_files = frozenset[str]()  # The work in hand. Only these files are committed.
        self.lent: dict[str, File] = {}  # each as it was lent
        self.byproducts = frozenset[str]()
        self.repositories = frozenset[str]()  # The work has changes in these, which git cannot commit from here.
        self.ever_changed: set[str] = set()
        self.version = 0  # This goes up whenever the content changes. A proof holds for one version.
        self._byproduct_versions = 0
        self._ignored_when_lent: set[str] = set()
        self._lent_at = 0.0
        self._scanner = scanner
        self._recorder = recorder
        self._bookkeeping = bookkeeping
        self._gives_back = gives_back

    @property
    def work_version(self) -> int:
        """Like `version`, but a change to nothing but by-products does not count."""
        return self.version - self._byproduct_versions

    @property
    def edited(self) -> set[str]:
        """The lent files that the work has changed. A loop's own files and submodules go back in other ways."""
        changed = {path for path, file in self.lent.items() if self._digest(path) != file.digest}
        return {path for path in changed if not kinds.is_a_loops(path) and not self._scanner.is_folder(path)}

    def _digest(self, path: str) -> str:
        return self.scan.files[path].digest if path in self.scan.files else self._scanner.digest(path)

    @property
    def ignored_when_lent(self) -> Collection[str]:
        return self._ignored_when_lent

    def open(self, work: Iterable[str] = ()) -> None:
        """Take the checkout as it is. All that is uncommitted, and not among the `work`, is lent."""
        scan = self._scanner.scan()
        self.run_files = frozenset(scan.files).intersection(work) - self._bookkeeping
        others = scan.files.keys() - self.run_files - self._bookkeeping
        self.lent = {path: scan.files[path] for path in others} if self._scanner.in_git else {}
        self.byproducts = self.repositories = frozenset()
        self._ignored_when_lent = {path.rstrip("/") for path in self._scanner.ignored}
        self._lent_at = scan.at
        made = {path for path in self.run_files if scan.files[path].new}
        self.start = scan._replace(files={path: file for path, file in scan.files.items() if path not in made})
        self.scan = scan
        self.version += 1

    def rescan(self, author: Author, after: Scan) -> set[str]:
        """Put what changed since the last scan down to `author`, and return those paths."""
        changed = self._scanner.changed(self.scan, after) - self._bookkeeping
        if author is not Author.AGENT and not self._gives_back:
            self.lend(changed.intersection(self.lent) - self.edited)
        self.scan = after
        fresh = changed.intersection(after.files).difference(self.run_files, self.lent, self.repositories)
        fresh -= self._lend_what_was_ignored(fresh)
        new = {path for path in fresh if after.files[path].new and self._scanner.in_git}
        if author is Author.CHECK:
            self.byproducts |= new
            self.run_files |= fresh - new
        else:
            self.byproducts -= fresh
            self.run_files |= fresh
            self.give_up_on(path for path in new if self._is_a_stray_repository(path))
        self._forget_what_is_committed()
        self._count_version(changed)
        return changed

    def _is_a_stray_repository(self, path: str) -> bool:
        return self._scanner.is_folder(path) and ".gitmodules" not in self.scan.files

    def _lend_what_was_ignored(self, fresh: set[str]) -> set[str]:
        """A change to .gitignore, or `git add --force`, has brought these files of the user's into view."""
        ignored = {path for path in fresh if not self._ignored_when_lent.isdisjoint(repo.upwards(path))}
        found = {path for path in ignored if 0 < files.modified_at(self._scanner.full(path)) / 1e9 < self._lent_at}
        self.lend(found)
        for path in sorted(found):
            self._recorder.remark(f"{path} is a file of yours that git used to ignore, so it is not committed.")
        return found

    def _count_version(self, changed: set[str]) -> None:
        self.ever_changed |= changed
        lost_ignored_files = self._scanner.lost_ignored_files()
        if changed or lost_ignored_files:
            self.version += 1
        if changed and not lost_ignored_files and changed <= self.byproducts:
            self._byproduct_versions += 1

    def _forget_what_is_committed(self) -> None:
        self.run_files = self.run_files.intersection(self.scan.files)
        self.byproducts = self.byproducts.intersection(self.scan.files)
        self.repositories = self.repositories.intersection(self.scan.files)

    def lend(self, paths: Iterable[str], is_made_of_another: bool = False) -> None:
        """These are lent as they are now. One that the agent made by moving a lent file counts as edited."""
        for path in set(paths):
            digest = MISSING if is_made_of_another else self._scanner.digest(path)
            self.lent[path] = self.lent.get(path, File(digest, UNTRACKED, new=True))._replace(digest=digest)
            self.run_files -= {path}
            self.byproducts -= {path}

    def count_as_byproducts(self, paths: Collection[str]) -> None:
        """These were copied along, from a checkout in which checks had made them."""
        self.byproducts = frozenset(self.lent).intersection(paths)
        self.lent = {path: file for path, file in self.lent.items() if path not in paths}

    def give_up_on(self, repositories: Iterable[str]) -> None:
        for path in sorted(repositories):
            self.repositories |= {path}
            self.run_files -= {path}
            self._recorder.remark(
                f"The changes in {path} are not committed: it is a submodule, or a repository of its own."
            )

    def committed(self, paths: set[str], head: str) -> None:
        """These paths were committed. Unless a hook has run, another scan would only cost time."""
        others = {path: file for path, file in self.scan.files.items() if path not in paths}
        self.scan = self.scan._replace(head=head, files=others)
        self._forget_what_is_committed()

    def replaced(self, paths: Collection[str], base: str) -> None:
        """Git has written these paths, in a merge. Whatever of them is uncommitted is work in hand, on that base."""
        self.scan = self._scanner.scan()
        self.lent = {path: file for path, file in self.lent.items() if path not in paths}
        self.byproducts = self.byproducts.difference(paths)
        self.run_files = self.run_files.union(paths) - self._bookkeeping
        self._forget_what_is_committed()
        self.start = self.start._replace(head=base)
        self.ever_changed.update(paths)
        if not self._bookkeeping.issuperset(paths):
            self.version += 1

    def accept(self) -> None:
        """The work in hand has landed."""
        self.start = self.scan

    # What a run that follows a crash needs. These keys are stored.

    def saved(self) -> dict[str, object]:
        return {
            "scan": self.scan,
            "start": self.start,
            "own": sorted(self.run_files),
            "lent": self.lent,
            "ignored": [sorted(self._ignored_when_lent), self._lent_at],
        }

    def restore(self, saved: Mapping[str, Any]) -> None:
        self.scan = Scan.from_stored(saved["scan"])
        self.start = Scan.from_stored(saved["start"])
        self._scanner.known_caches.update(self.scan.caches)
        self.run_files = frozenset(saved["own"])
        lent = saved.get("lent") or {path: self.scan.files[path] for path in saved.get("yours", ())}
        self.lent = {path: File(*file) for path, file in lent.items()}
        if self._scanner.in_git:
            self.byproducts = frozenset(self.scan.files).difference(self.run_files, self.lent, self._bookkeeping)
        ignored, self._lent_at = saved.get("ignored", ((), 0))
        self._ignored_when_lent = set(ignored)
