"""One work tree: the user's, or a worktree of the run's own."""

from __future__ import annotations

import enum
import os
from collections.abc import Iterable

from wiggum.engine.checkout.backups import Backups
from wiggum.engine.checkout.commit_style import CommitStyle
from wiggum.engine.checkout.obstacles import Obstacles
from wiggum.engine.checkout.ownership import Ownership
from wiggum.engine.checkout.scan import Scanner
from wiggum.engine.children import git_mark, reflog_action
from wiggum.engine.run import Run
from wiggum.runs import place
from wiggum.system import family, files, repo
from wiggum.system.git import Git


def git_for(run: Run, folder: str) -> Git | None:
    found = repo.find(folder)
    if found is None:
        return None
    return Git(found, dict(family.marking(git_mark(run.id)), GIT_REFLOG_ACTION=reflog_action(run.place.home)))


class Use(enum.Enum):
    SHARED = enum.auto()  # The run works in the user's checkout.
    PRIVATE = enum.auto()  # It is a worktree of the run's own.
    WATCHED = enum.auto()  # It is the user's, and the run works elsewhere.


class Checkout:
    """Paths are relative to the root unless they are called full."""

    def __init__(
        self, run: Run, cwd: str, name: str, bookkeeping: Iterable[str], sidecars: set[str], use: Use = Use.SHARED
    ) -> None:
        self.use = use
        self.run = run
        self.cwd = cwd
        self.name = name  # The journal knows the checkout by this.
        self.git = git_for(run, cwd)
        self.root = self.git.repo.root if self.git else cwd
        self.obstacles = None
        if self.git and self.makes_commits:
            self.obstacles = Obstacles(run, self.git, name, is_shared=use is Use.SHARED)
            self.git.when_busy = self.obstacles.pause
        self.scanner = Scanner(self.root, self.git, sidecars, self.obstacles.wait if self.obstacles else None)
        self.commit_style = CommitStyle(self.git)
        self.backups = Backups(place.kept(run.cwd), run.recorder.warn)
        # The plan and the summary are committed, but a change to them is not a change to the code.
        self.bookkeeping = frozenset(self.relative(path) for path in bookkeeping)
        self.ownership = Ownership(run, name, self.scanner, self.backups, self.bookkeeping, self.obstacles)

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
        return self.git is not None and not self.run.settings.skip_commit and self.use is not Use.WATCHED

    @property
    def unproven(self) -> bool:
        """Whether there is work that must pass the gate and be committed."""
        return self.makes_commits and self.ownership.has_work_in_hand

    @property
    def is_disturbed(self) -> bool:
        """It is on another branch, or the user's git is still in the way. A run that is closing leaves it be."""
        return self.ownership.is_off_its_branch or bool(self.obstacles and self.obstacles.were_given_up_on)
