"""One work tree: whose each uncommitted file is."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import NamedTuple

from wiggum.engine.checkout.backups import Backups
from wiggum.engine.checkout.scan import Scan, Scanner
from wiggum.engine.run import Run
from wiggum.runs import events, place
from wiggum.system import family, files, git, repo

AGENT, CHECK, USER = "agent", "check", "user"


class Rejection(NamedTuple):
    """A reason that work cannot stand."""

    what: str
    output: str
    kind: str = "check"  # or hook, review, merge, or stuck for what no fix call can help


def git_for(run: Run, folder: str) -> git.Git | None:
    found = repo.find(folder)
    return git.Git(found, family.marking(f"{run.id}.git")) if found else None


class Checkout:
    def __init__(self, run: Run, cwd: str, name: str, books: Iterable[str], sidecars: set[str]) -> None:
        self.run, self.cwd, self.name = run, cwd, name
        self.git = git_for(run, cwd)
        self.root = self.git.repo.root if self.git else cwd
        self.scanner = Scanner(self.root, self.git, sidecars)
        self.vault = Backups(place.kept(run.cwd))
        self.books = {self.relative(path) for path in books}  # The plan and summary: the run's, and never a change.
        self.own: set[str] = set()
        self.yours: set[str] = set()  # the user's
        self.byproducts: set[str] = set()  # untracked files that checks made
        self.strays: set[str] = set()  # The agent changed them, but they cannot be committed.
        self.doubtful: set[str] = set()  # The user's, unless the agent writes them again: see recovery.
        self.version = 0  # goes up whenever the content changes
        self.scan = self.start = Scan("", {}, 0, "")  # the latest look, and the one from before the work in hand
        self._recorded: tuple[set[str], str, str] | None = None

    def relative(self, path: str) -> str:
        return os.path.relpath(path, self.root)

    def full(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.root, path))

    @property
    def commits(self) -> bool:
        return self.git is not None and not self.run.settings.skip_commit

    @property
    def unproven(self) -> bool:
        """Whether there is work in hand, uncommitted or in the agent's own commits."""
        return self.commits and (bool(self.own) or self.scan.head != self.start.head)

    def open(self, own: set[str], adopt: bool, base: str | None = None) -> None:
        """Take the first look. All that is uncommitted, and not in `own`, is the user's.

        `base` is where the work in hand began, if the agent has made commits that are not proven yet.
        """
        self.scan = self.scanner.scan()
        self.own = (set(self.scan.files) if adopt and self.git else own) & self.scan.files.keys() - self.books
        made = {path for path in self.own if self.scan.files[path].new}
        kept = {path: file for path, file in self.scan.files.items() if path not in made}
        self.start = self.scan._replace(head=self.scan.head if base is None else base, files=kept)
        self.absorb(USER, self.scan)

    def absorb(self, by: str, after: Scan | None = None) -> set[str]:
        """Look again, and put what changed down to `by`. Returns the changed paths."""
        before, after = self.scan, after or self.scanner.scan()
        changed = self.scanner.changed(before, after) - self.books
        if by == AGENT:
            taken_up = {path for path in self.doubtful if (files.changed_at(self.full(path)) or 0) > before.at}
            self.doubtful, self.yours, self.own = self.doubtful - taken_up, self.yours - taken_up, self.own | taken_up
        fresh = {path for path in changed - self.own - self.yours if path in after.files}
        untracked = {path for path in fresh if self.git and after.files[path].staged == git.UNTRACKED}
        if by == USER:
            self.yours |= after.files.keys() - self.own - self.books - self.byproducts if self.git else set()
            in_hand = self.own or before.head != self.start.head
            self.start = after if before.head != after.head or not in_hand else self.start
        elif by == CHECK:
            self.byproducts |= untracked
            self.own |= fresh - untracked
        else:
            self._note_edits(changed & self.yours & before.files.keys() - self.strays, before)
            self.byproducts -= changed
            self.own |= fresh
            self.give_up_on(
                {it for it in untracked if os.path.isdir(self.full(it)) and not os.path.islink(self.full(it))}
            )
        for group in (self.own, self.yours, self.byproducts, self.strays, self.doubtful):
            group.intersection_update(after.files)
        self.version += bool(changed) + self.scanner.lost_ignored_files()
        self.scan = after
        for path in self.yours:
            self.vault.keep(self.full(path), after.files[path].digest)
        self.record()
        return changed

    def give_up_on(self, paths: set[str]) -> None:
        """The agent changed these, and git cannot commit them from here."""
        self.own, self.yours, self.strays = self.own - paths, self.yours | paths, self.strays | paths
        for path in sorted(paths):
            self.run.recorder.remark(
                f"The changes in {path} are not committed: it is a submodule, or a repository of its own."
            )

    def _note_edits(self, paths: set[str], before: Scan) -> None:
        self.strays |= paths
        for path in sorted(paths):
            copy = self.vault.path(path, before.files[path].digest)
            lead = f"{path} had uncommitted changes of yours and the run edited it, so it stays uncommitted."
            self.run.recorder.remark(lead + f" Your version: {files.shown(copy)}" * os.path.lexists(copy))

    def record(self) -> None:
        head, base = (self.scan.head, self.start.head) if self.own or self.unproven else ("", "")
        if self.git and (self.own, head, base) != self._recorded:
            self._recorded = (set(self.own), head, base)
            self.run.recorder.emit(
                events.Own(type="own", checkout=self.name, paths=sorted(self.own), head=head, base=base)
            )

    def accept(self) -> None:
        """The work in hand is proven."""
        self.start = self.scan
        self.record()
