"""One work tree: the user's, or a worktree of the run's own."""

from __future__ import annotations

import os
from collections.abc import Iterable

from wiggum.engine.checkout.backups import Backups
from wiggum.engine.checkout.ownership import Ownership
from wiggum.engine.checkout.scan import Scanner
from wiggum.engine.children import git_mark
from wiggum.engine.run import Run
from wiggum.runs import place
from wiggum.system import family, files, repo
from wiggum.system.git import Git


def git_for(run: Run, folder: str) -> Git | None:
    found = repo.find(folder)
    if found is None:
        return None
    return Git(found, family.marking(git_mark(run.id)))


class Checkout:
    """Paths are relative to the root unless they are called full."""

    def __init__(self, run: Run, cwd: str, name: str, bookkeeping: Iterable[str], sidecars: set[str]) -> None:
        self.run = run
        self.cwd = cwd
        self.name = name  # The journal knows the checkout by this.
        self.git = git_for(run, cwd)
        self.root = self.git.repo.root if self.git else cwd
        self.scanner = Scanner(self.root, self.git, sidecars)
        self.backups = Backups(place.kept(run.cwd))
        # The plan and the summary are committed, but a change to them is not a change to the code.
        self.bookkeeping = frozenset(self.relative(path) for path in bookkeeping)
        self.ownership = Ownership(run, name, self.scanner, self.backups, self.bookkeeping)

    def relative(self, full: str) -> str:
        return os.path.relpath(full, self.root)

    def full(self, path: str) -> str:
        return self.scanner.full(path)

    def from_cwd(self, path: str) -> str:
        """The path as `.wiggumrc` and a `Files:` line name it."""
        if self.cwd == self.root:
            return path
        return os.path.relpath(self.full(path), self.cwd)

    def for_agent(self, full: str) -> str:
        """The path as a prompt names it."""
        if files.inside(full, self.cwd):
            return os.path.relpath(full, self.cwd)
        return full

    @property
    def bookkeeping_in_tree(self) -> list[str]:
        return [path for path in self.bookkeeping if not path.startswith("../")]

    @property
    def head(self) -> str:
        """HEAD, as of the latest scan."""
        return self.ownership.scan.head

    @property
    def base(self) -> str:
        """The commit on which the work in hand began."""
        return self.ownership.start.head

    @property
    def makes_commits(self) -> bool:
        return self.git is not None and not self.run.settings.skip_commit

    @property
    def unproven(self) -> bool:
        """Whether there is work that must pass the gate and be committed."""
        return self.makes_commits and self.ownership.has_work_in_hand
