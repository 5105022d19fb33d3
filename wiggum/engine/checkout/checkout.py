"""One work tree: a copy of the project, or the user's own folder."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from wiggum.engine.checkout.backups import Backups
from wiggum.engine.checkout.commit_style import CommitStyle
from wiggum.engine.checkout.conflicts import Conflicts
from wiggum.engine.checkout.copy import Copy
from wiggum.engine.checkout.ownership import Author, Ownership
from wiggum.engine.checkout.scan import Scan, Scanner
from wiggum.engine.children import git_mark
from wiggum.engine.run import Run
from wiggum.runs import place
from wiggum.system import family, files, repo
from wiggum.system.git import ABSENT_MODE, UNMERGED, UNTRACKED, Git


def git_for(run: Run, folder: str) -> Git | None:
    found = repo.find(folder)
    return Git(found, family.marking(git_mark(run.id))) if found else None


class Checkout:
    """Paths are relative to the root unless they are called full."""

    def __init__(
        self,
        run: Run,
        copy: Copy | None = None,
        bookkeeping: Iterable[str] = (),
        sidecars: Iterable[str] = (),
        gives_back: bool = False,
        cwd: str = "",
    ) -> None:
        """With no `copy`, it is the user's folder. If the run `gives_back` lent files, the work may change them."""
        self.run = run
        self.copy = copy
        self.cwd = cwd or self.local(run.cwd)
        self.git = git_for(run, self.cwd)
        self.users_git = git_for(run, run.cwd)
        self.root = self.git.repo.root if self.git else self.cwd
        self.gives_back = gives_back
        self.scanner = Scanner(self.root, self.git, set(map(self.local, sidecars)))
        self.commit_style = CommitStyle(self.git)
        self.backups = Backups(place.kept(run.cwd), run.recorder.warn)
        # The plan and the summary are committed, but a change to them is not a change to the code.
        self.bookkeeping = frozenset(map(self.relative, bookkeeping))
        self.ownership = Ownership(self.scanner, run.recorder, self.bookkeeping, gives_back)
        self.conflicts = Conflicts(self.root)
        self.agents_subjects: list[str] = []  # of the commits that it made of the work in hand
        self._staged_bookkeeping: dict[str, str] = {}
        self.brought_again: set[str] = set()
        self.swapped_in: dict[tuple[str, int], int] = {}  # by path and size: the second of the last such swap
        self.is_the_runs = copy is not None  # Otherwise its index and its HEAD are left alone.
        self.on_change: Callable[[], None] = lambda: None  # The guard must know of a new base, or of new lent files.

    def local(self, path: str) -> str:
        """The same place here as this full path has in the user's folder."""
        return self.copy.local(path) if self.copy else path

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
    def scratch(self) -> str:
        """A folder for files that a child reads. A sandbox that shows it the checkout shows it this too."""
        return place.store(self.root) if self.copy else self.run.place.home

    @property
    def bookkeeping_in_tree(self) -> list[str]:
        return [path for path in self.bookkeeping if not path.startswith("../")]

    @property
    def head(self) -> str:
        """It differs from the base only between wiggum's commit and its delivery."""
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
        return self.makes_commits and bool(self.ownership.run_files or self.pulled)

    @property
    def to_commit(self) -> frozenset[str]:
        """The work in hand, with the plan and the summary if they have changed."""
        return self.ownership.run_files | self.bookkeeping.intersection(self.ownership.scan.files)

    @property
    def held_back(self) -> set[str]:
        """The lent files that the work has changed, if that keeps it from landing."""
        return set() if self.gives_back else self.ownership.edited

    # Other people's commits, which the next commit will merge. Git keeps them in MERGE_HEAD, and forgets them there
    # when someone throws their changes away.

    @property
    def pulled(self) -> list[str]:
        return files.read_if_present(self._merge_head).split() if self.git else []

    def set_pulled(self, commits: Iterable[str]) -> None:
        assert self.git
        self.git.attempt("merge", "--quit")
        text = "".join(f"{commit}\n" for commit in commits)
        if text:
            files.replace(self._merge_head, text, durable=False)

    @property
    def _merge_head(self) -> str:
        assert self.git
        return os.path.join(self.git.repo.git_dir, "MERGE_HEAD")

    @property
    def authored(self) -> frozenset[str]:
        """The work in hand, less what was only pulled. In place, the agent could have pushed that itself."""
        paths = self.ownership.run_files
        if self.git and self.copy:
            for commit in self.pulled:
                paths = paths.intersection(self.git.changed(commit, self.tree(paths)))
        return paths

    def tree(self, paths: Iterable[str]) -> str:
        """HEAD's tree, with this part of the work in hand."""
        assert self.git
        wanted = set(paths)
        untracked = wanted & self.untracked_by_the_work
        return self.git.tree(self.head, wanted - untracked, dict.fromkeys(untracked))

    @property
    def untracked_by_the_work(self) -> set[str]:
        """Git no longer tracks these, though an ignored file may still have the name."""
        scan = self.ownership.scan
        removed = {path for path in self.ownership.run_files if scan.files[path].staged.startswith(ABSENT_MODE)}
        return {path for path in removed if not scan.files[path].unstaged}

    def open(self, work: Iterable[str] = ()) -> None:
        """The checkout is the run's from here on. All that is uncommitted, and not among the `work`, is lent."""
        self.is_the_runs = True
        self.ownership.open(work)
        if not self.copy:  # Nothing else has these files.
            for path, file in self.ownership.lent.items():
                self.backups.keep(self.full(path), file.digest)
        self.stage()
        self.on_change()

    def rescan(self, author: Author, scan: Scan | None = None) -> set[str]:
        """Put what changed down to `author`, and return those paths. A `scan` that was just taken saves another."""
        changed = self.ownership.rescan(author, scan or self.scanner.scan())
        self.stage()
        return changed

    def stage(self) -> None:
        """The index has the work in hand, the plan and the summary. All else is there as it was lent."""
        ownership = self.ownership
        scanned = ownership.scan.files
        if not self.git or not self.is_the_runs:
            return
        self._staged_bookkeeping = self._bookkeeping_now()
        ours = scanned.keys() & (ownership.run_files | self.bookkeeping)
        self.conflicts.add_if_marked(path for path in ours if scanned[path].staged == UNMERGED)
        self.git.stage(path for path in ours if scanned[path].unstaged)
        wanted = dict.fromkeys(scanned.keys() - ours, "")
        wanted.update({path: _as_staged(file.staged) for path, file in ownership.lent.items()})
        wrong = {path for path in wanted if wanted[path] != _as_staged(scanned[path].staged if path in scanned else "")}
        self.git.unstage(self.head, wrong.union(self.scanner.staged_caches))
        self.git.set_index({path: _entry(wanted[path]) for path in wrong if wanted[path]})

    def stage_bookkeeping(self) -> None:
        """wiggum may have written the plan since the last scan."""
        if self._staged_bookkeeping != self._bookkeeping_now():
            self.rescan(Author.TOOL)

    def _bookkeeping_now(self) -> dict[str, str]:
        return {path: self.scanner.digest(path) for path in self.bookkeeping_in_tree}

    def accept(self) -> None:
        """The work in hand has landed, or is gone."""
        self.ownership.accept()
        self.conflicts.clear()
        self.agents_subjects = []
        self.brought_again = {path for path in self.brought_again if not os.path.lexists(self.full(path))}
        self.on_change()

    # What a run that follows a crash needs. These keys are stored.

    def saved(self) -> dict[str, object]:
        conflicts = [self.conflicts.paths, self.conflicts.saved_as]
        return {**self.ownership.saved(), "conflicts": conflicts, "subjects": self.agents_subjects}

    def restore(self, saved: Mapping[str, Any]) -> None:
        self.ownership.restore(saved)
        self.conflicts.paths, self.conflicts.saved_as = saved.get("conflicts", ({}, None))
        self.agents_subjects = saved.get("subjects", [])


def _as_staged(staged: str) -> str:
    """It is "" if the index is as HEAD has it."""
    return "" if staged == UNTRACKED else staged


def _entry(staged: str) -> str | None:
    return None if staged.startswith(ABSENT_MODE) or staged == UNMERGED else staged
