"""A slow step is red on the finished work. Was it red at the start, and if not, which commit first broke it?

Each commit is tried in a throw-away worktree, which is lent what the checkout has beside its commits.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from functools import cached_property

from wiggum.engine.checkout import furnishing, kinds, worktrees
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.checkout.worktrees import ThrowAway
from wiggum.engine.ending import Failed
from wiggum.engine.proof import surroundings
from wiggum.engine.proof.affected import Affected
from wiggum.engine.proof.checks import CANNOT_START, Checks
from wiggum.engine.proof.slots import verification_slot
from wiggum.system.git import GitError


class _CannotTell(Exception):
    pass


class Bisection:
    def __init__(self, checkout: Checkout, checks: Checks, command: str) -> None:
        origin = checkout.run.recorder.state.origin
        self._checkout = checkout
        self._checks = checks
        self._command = command
        self._start = origin["head"] if origin else ""
        self._affected = Affected(checkout, "changed-then")
        self._start_is_green = False

    def is_red_at_the_start(self) -> bool:
        """The ending says so, if it is."""
        if not self._start:
            return False
        with self._remarking_on_trouble():
            has_no_work = not self._commits and not self._checkout.ownership.run_files
            self._start_is_green = not has_no_work and not self._is_red_at(self._start)
            if not self._start_is_green:
                news = f"`{self._command}` was red on the starting commit {self._start[:7]} too"
                self._checkout.run.recorder.remark(f"{news}, so that is not this run's fault.")
                return True
        return False

    def first_red_commit(self) -> str:
        """It is "" if the start was not seen to be green, or if no commit is red."""
        if not self._start_is_green:
            return ""
        with self._remarking_on_trouble():
            low, high = 0, len(self._commits)  # The answer is at `low` or after it, and at `high` or before it.
            while low < high:
                middle = (low + high) // 2
                if self._is_red_at(self._commits[middle]):
                    high = middle
                else:
                    low = middle + 1
            if low < len(self._commits):
                return self._commits[low]
        return ""

    @cached_property
    def _commits(self) -> list[str]:
        """Oldest first, less those that change only the plan or the summary."""
        git = self._checkout.git
        assert git
        left_out = [f":(exclude,literal){path}" for path in self._checkout.bookkeeping_in_tree]
        return git(
            "rev-list", "--reverse", "--first-parent", f"{self._start}..{self._checkout.head}", "--", ".", *left_out
        ).split()

    @contextlib.contextmanager
    def _remarking_on_trouble(self) -> Iterator[None]:
        try:
            yield
        except (_CannotTell, Failed, GitError, OSError) as error:
            self._checkout.run.recorder.remark(f"What broke `{self._command}` could not be traced: {error}.")
        self._checkout.ownership.rescan(Author.USER)  # Nobody else has had the checkout meanwhile.

    def _is_red_at(self, commit: str) -> bool:
        checkout = self._checkout
        env = self._affected.env(self._start, commit, ())
        with worktrees.throw_away(checkout, commit, ()) as tree, verification_slot(checkout.run):
            self._furnish(tree)
            ran = self._checks.probe(self._command, "earlier", env, tree.local(checkout.cwd))
        if ran.code in CANNOT_START and commit == self._start:
            raise _CannotTell("it cannot start in a worktree of the starting commit")
        return ran.code != 0

    def _furnish(self, tree: ThrowAway) -> None:
        """Dependencies are linked, unless they link to the project's code. Built output is left behind."""
        checkout = self._checkout
        assert checkout.git
        for folder in surroundings.dependency_folders(checkout):
            full = checkout.full(folder).rstrip("/")
            if furnishing.links_to_project_code(checkout.git, checkout.root, [folder]):
                tree.copy_folder(full)
            else:
                tree.link(full)
        others = surroundings.could_have_helped(checkout, checkout.ownership.run_files)
        for path in others:
            if not kinds.needs_no_copy(checkout.root, path):
                for inner in surroundings.files_to_copy(checkout, [path]) or ():
                    tree.copy(checkout.full(inner))
