"""Whose each uncommitted file is. This is the only code that decides it.

Nothing watches the files. Whenever someone has had the checkout, the engine calls `rescan` and says who that was,
and what changed since the last scan is put down to them.
"""

from __future__ import annotations

import enum
from collections.abc import Iterable, Mapping
from typing import Any

from wiggum.engine.checkout.backups import Backups
from wiggum.engine.checkout.obstacles import Obstacles
from wiggum.engine.checkout.scan import File, Scan, Scanner
from wiggum.engine.checkout.unlisted import Unlisted
from wiggum.engine.ending import Failed
from wiggum.engine.run import Run
from wiggum.runs import events
from wiggum.system import files
from wiggum.system.git import UNTRACKED
from wiggum.system.output import listed


class Author(enum.Enum):
    """Who has had the checkout since the last scan."""

    AGENT = enum.auto()  # Autofixes and git hooks count as the agent: what they make is part of the work.
    CHECK = enum.auto()
    USER = enum.auto()


class _Owner(enum.Enum):
    RUN = enum.auto()
    USER = enum.auto()
    NOBODY = enum.auto()


class Ownership:
    def __init__(
        self,
        run: Run,
        name: str,
        scanner: Scanner,
        backups: Backups,
        bookkeeping: frozenset[str],
        obstacles: Obstacles | None,
    ) -> None:
        """A checkout has `obstacles` only if the run commits there."""
        self.unlisted = Unlisted(scanner, backups, run.recorder, bookkeeping)
        self._obstacles = obstacles
        self._branch: str | None = None
        self._unexplained = frozenset[str]()
        self._generated = frozenset[str]()
        self._changed_in_checks = frozenset[str]()
        self._recorder = run.recorder
        self._skip_commit = run.settings.skip_commit
        self._name = name
        self._scanner = scanner
        self._backups = backups
        self._bookkeeping = bookkeeping
        self._paths = {owner: frozenset[str]() for owner in _Owner}
        self._strays = frozenset[str]()
        self._doubtful = frozenset[str]()
        self._scan = Scan(head="", files={}, at=0, branch="")
        self._start = self._scan
        self._version = 0
        self._byproduct_versions = 0
        self._recorded: events.Own | None = None

    # Questions.

    @property
    def run_files(self) -> frozenset[str]:
        """The uncommitted part of the work in hand. Only these files are committed."""
        return self._paths[_Owner.RUN]

    @property
    def user_files(self) -> frozenset[str]:
        """These are backed up, and never committed."""
        return self._paths[_Owner.USER]

    @property
    def byproducts(self) -> frozenset[str]:
        """Untracked files that checks made. They are never committed."""
        return self._paths[_Owner.NOBODY]

    @property
    def strays(self) -> frozenset[str]:
        """Those of the user's files that hold changes of the agent's, which therefore cannot be committed."""
        return self._strays

    @property
    def fresh_strays(self) -> frozenset[str]:
        """The strays that have changed since work last landed."""
        before = self._start.files
        return frozenset(path for path in self._strays if before.get(path) != self._scan.files[path])

    @property
    def doubtful(self) -> frozenset[str]:
        """Those of the user's files that the agent may have written. Writing one again makes it the run's."""
        return self._doubtful

    @property
    def unexplained(self) -> frozenset[str]:
        """Tracked files that changed during a check. They are the user's, until a check is shown to write them."""
        return self._unexplained

    @property
    def branch(self) -> str | None:
        """The only branch that the run may commit on. It is empty for a detached HEAD, and None if any will do."""
        return self._branch

    @property
    def is_off_its_branch(self) -> bool:
        return self._branch is not None and self._scan.branch != self._branch

    def insist_on_its_branch(self) -> None:
        if self.is_off_its_branch:
            old = self._branch or "a detached HEAD"
            new = self._scan.branch or "a detached HEAD"
            advice = "Switch back, or stay to go on there. Then run the same command."
            raise Failed(f"the checkout was switched from {old} to {new}, so nothing more was committed", advice)

    @property
    def scan(self) -> Scan:
        """The latest look at the checkout."""
        return self._scan

    @property
    def start(self) -> Scan:
        """How the checkout was before the work in hand."""
        return self._start

    @property
    def version(self) -> int:
        """This goes up whenever the content changes. A proof holds for one version."""
        return self._version

    @property
    def work_version(self) -> int:
        """The same, but a change to nothing but by-products does not count."""
        return self._version - self._byproduct_versions

    @property
    def has_work_in_hand(self) -> bool:
        """Whether there is work that has not landed, uncommitted or in the agent's own commits."""
        return bool(self.run_files) or self._scan.head != self._start.head

    # Changes.

    def open(
        self,
        run_files: Iterable[str] = (),
        base: str | None = None,
        doubtful: Iterable[str] = (),
        unexplained: Iterable[str] = (),
    ) -> None:
        """Take the first look. All that is uncommitted, and not in `run_files`, is the user's.

        `base` is where the work in hand began, if the agent has made commits that are not proven yet.
        """
        scan = self._scanner.scan()
        self._paths[_Owner.RUN] = frozenset()
        self._assign((scan.files.keys() & run_files) - self._bookkeeping, _Owner.RUN)
        self._doubtful = self._doubtful.union(doubtful)
        self._unexplained = frozenset(unexplained)
        made = {path for path in self.run_files if scan.files[path].new}
        older = {path: file for path, file in scan.files.items() if path not in made}
        self._start = scan._replace(head=scan.head if base is None else base, files=older)
        self._scan = scan
        if self._obstacles:
            self._branch = scan.branch
        self._version += 1
        self.rescan(Author.USER, scan)

    def rescan(self, author: Author, scan: Scan | None = None) -> set[str]:
        """Put what changed down to `author`, and return those paths. A `scan` that was just taken saves another."""
        after = scan or self._scanner.scan()
        changed = self._scanner.changed(self._scan, after) - self._bookkeeping
        was_switched = self._scan.branch == self._branch and after.branch != self._branch
        self._doubt_what_the_user_may_have_done(changed, after, author, was_switched)
        if author is Author.USER:
            self._credit_user(changed, after)
        elif author is Author.CHECK:
            self._credit_check(changed, after)
        else:
            self._credit_agent(changed, after)
        lost_ignored_files = self._scanner.lost_ignored_files()
        if changed or lost_ignored_files:
            self._version += 1
        if changed and not lost_ignored_files and changed <= self.byproducts:
            self._byproduct_versions += 1
        self._move_on_to(after)
        self._back_up(author)
        if was_switched:
            self.insist_on_its_branch()
        return changed

    def _back_up(self, author: Author) -> None:
        """This follows every scan, and so a copy exists before the next child starts."""
        for path in self.user_files:
            self._backups.keep(self._scanner.full(path), self._scan.files[path].digest)
        repositories = [path for path in self.user_files - self._strays if self._scanner.is_folder(path)]
        byproducts = [path for path in self.byproducts if not self._scanner.is_folder(path)]
        if self._scanner.in_git:
            self.unlisted.keep(repositories, byproducts, are_the_users=author is Author.USER)

    def explain(self, generated: Iterable[str]) -> None:
        """Of the unexplained files, checks write these, which makes them part of the work. The rest stay the user's."""
        self._generated |= self._unexplained.intersection(generated)
        self._assign(self._unexplained & self._generated, _Owner.RUN)
        users = self._unexplained - self._generated
        self._unexplained = frozenset()
        self._record()
        if users:
            self._recorder.remark(
                f"{listed(users)} changed while a check ran. That is taken for your edit, and stays uncommitted. "
                "A step that is meant to change files belongs under autofix."
            )

    def accept(self) -> None:
        """The work in hand has landed."""
        self._start = self._scan
        self._record()

    def committed(self, paths: set[str], head: str) -> None:
        """These paths were committed, and nothing else can have changed. Another scan would only cost time."""
        others = {path: file for path, file in self._scan.files.items() if path not in paths}
        self._move_on_to(self._scan._replace(head=head, files=others))

    def move_base(self, commit: str) -> None:
        """Only the commits after this one are work in hand."""
        self._start = self._start._replace(head=commit)
        self._record()

    def rebase(self, commit: str) -> None:
        """The work in hand was moved on top of `commit`. Whatever git left uncommitted is part of it."""
        scan = self._scanner.scan()
        self._assign(self._unowned(scan), _Owner.RUN)
        self._start = scan._replace(head=commit, files={})
        self._version += 1
        self._move_on_to(scan)

    def recognise_as_users(self, path: str) -> None:
        """This file looks new, but the user had it all along."""
        file = File(self._scanner.digest(path), UNTRACKED, new=True)
        self._scan = self._scan._replace(files={**self._scan.files, path: file})
        self._assign({path}, _Owner.USER)

    def give_up_on(self, paths: Iterable[str]) -> None:
        """The agent changed these, and git cannot commit them from here."""
        self._make_strays(set(paths))
        self._record()

    # What a run that follows a crash needs. These keys are stored.

    def saved(self) -> dict[str, object]:
        return {
            "scan": self._scan,
            "start": self._start,
            "own": sorted(self.run_files),
            "yours": sorted(self.user_files),
            "doubtful": sorted(self._doubtful),
            "unlisted": self.unlisted.saved(),
        }

    def restore(self, saved: Mapping[str, Any]) -> None:
        self._scan = Scan.from_stored(saved["scan"])
        self._start = Scan.from_stored(saved["start"])
        self._assign(saved["own"], _Owner.RUN)
        self._assign(saved["yours"], _Owner.USER)
        self._doubtful = frozenset(saved["doubtful"])
        self.unlisted.restore(saved.get("unlisted", {}))

    # The rules.

    def _doubt_what_the_user_may_have_done(
        self, changed: set[str], after: Scan, author: Author, was_switched: bool
    ) -> None:
        """The user was at work in git while a child had the checkout, so their changes are mixed with its own."""
        since = self._obstacles.take_users_turn() if self._obstacles else None
        if was_switched:
            since = 0
        if since is None or author is Author.USER or not (self._obstacles and self._obstacles.is_shared):
            return
        fresh = self._fresh(changed, after)
        theirs = {path for path in fresh if (files.changed_at(self._scanner.full(path)) or 0) >= since}
        self._assign(theirs, _Owner.USER)
        if theirs and author is Author.AGENT:
            self._doubtful |= theirs
            self._recorder.remark(f"These may hold your work or the agent's, so they count as yours: {listed(theirs)}")

    def _credit_user(self, changed: set[str], after: Scan) -> None:
        if self._scanner.in_git:
            self._assign(changed & (self.run_files | self.byproducts), _Owner.USER)
            self._assign(self._unowned(after), _Owner.USER)
        user_moved_head = after.head != self._scan.head
        holds_unproven_commits = self._start.head != self._scan.head and self._scanner.descends(after, self._scan)
        if (user_moved_head and not holds_unproven_commits) or not self.has_work_in_hand:
            self._start = after

    def _credit_check(self, changed: set[str], after: Scan) -> None:
        overwritten = changed & self.user_files & self._scan.files.keys() & after.files.keys()
        for path in sorted(overwritten - self._changed_in_checks):
            copy = self._backups.find(path, self._scan.files[path].digest)
            if copy:
                self._recorder.remark(f"Your {path} changed while a check ran. As it was before: {copy}")
        self._changed_in_checks |= overwritten
        fresh = self._fresh(changed, after)
        untracked = self._untracked(fresh, after)
        self._assign(untracked, _Owner.NOBODY)
        self._assign(fresh - untracked, _Owner.RUN)
        if self._obstacles and self._obstacles.is_shared:  # The user may have saved a file meanwhile.
            unexplained = fresh - untracked - self._generated
            self._assign(unexplained, _Owner.USER)
            self._unexplained |= unexplained

    def _credit_agent(self, changed: set[str], after: Scan) -> None:
        known = self._doubtful & self._scan.files.keys()
        rewritten = {path for path in known if self._written_since_last_scan(path)}
        self._assign(rewritten, _Owner.RUN)
        edited = changed & self.user_files & self._scan.files.keys()
        for path in sorted(edited - self._strays):
            self._remark_on_edit(path)
        self._strays |= edited
        fresh = self._fresh(changed, after)
        self._assign(fresh, _Owner.RUN)
        repositories = {path for path in self._untracked(fresh, after) if self._scanner.is_folder(path)}
        self._make_strays(repositories)

    def _make_strays(self, repositories: set[str]) -> None:
        self._assign(repositories, _Owner.USER)
        self._strays |= repositories
        for path in sorted(repositories):
            self._recorder.remark(
                f"The changes in {path} are not committed: it is a submodule, or a repository of its own."
            )

    def _remark_on_edit(self, path: str) -> None:
        remark = f"{path} had uncommitted changes of yours and the run edited it, so it stays uncommitted."
        copy = self._backups.find(path, self._scan.files[path].digest)
        if copy:
            remark += f" Your version: {copy}"
        self._recorder.remark(remark)

    def _assign(self, paths: Iterable[str], owner: _Owner) -> None:
        """A path has one owner at a time."""
        moved = frozenset(paths)
        for other in _Owner:
            self._paths[other] -= moved
        self._paths[owner] |= moved

    def _move_on_to(self, scan: Scan) -> None:
        """A path that is no longer uncommitted has no owner."""
        self._scan = scan
        for owner in _Owner:
            self._paths[owner] = self._paths[owner].intersection(scan.files)
        self._strays &= self.user_files
        self._doubtful &= self.user_files
        self._unexplained &= self.user_files
        self._record()

    def _record(self) -> None:
        """Tell the journal of the work in hand, so that a later run of the plan takes it up."""
        event = events.Own(type="own", checkout=self._name, paths=sorted(self.run_files), head="", base="")
        if self.run_files or (self.has_work_in_hand and not self._skip_commit):
            event["head"] = self._scan.head
            event["base"] = self._start.head
            event["digests"] = {path: self._scan.files[path].digest for path in self.run_files}
        if self._doubtful:
            event["doubtful"] = {path: self._scan.files[path].digest for path in self._doubtful}
        if self._scanner.in_git and event != self._recorded:
            self._recorded = event.copy()
            self._recorder.emit(event)

    def _unowned(self, scan: Scan) -> set[str]:
        return scan.files.keys() - self.run_files - self.user_files - self.byproducts - self._bookkeeping

    def _fresh(self, changed: set[str], after: Scan) -> set[str]:
        """The changed paths that are uncommitted, and that neither the run nor the user had."""
        return (changed & after.files.keys()) - self.run_files - self.user_files

    def _untracked(self, paths: set[str], scan: Scan) -> set[str]:
        if not self._scanner.in_git:
            return set()
        return {path for path in paths if scan.files[path].staged == UNTRACKED}

    def _written_since_last_scan(self, path: str) -> bool:
        changed = files.changed_at(self._scanner.full(path)) or 0
        return changed > self._scan.at
