"""A checkout of one commit, with no uncommitted or ignored file. Only checks run there."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator

from wiggum.engine.checkout import submodules
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.copy import Copy, holder_for
from wiggum.engine.children import Child, as_in_ci
from wiggum.engine.ending import Failed
from wiggum.system import child, clone, copying
from wiggum.system.git import Git
from wiggum.system.output import one_line
from wiggum.system.repo import Repo


def set_up(checkout: Checkout, command: str, cwd: str) -> None:
    """Run one `setup` line."""
    run = checkout.run
    run.recorder.say(f"Setting up: {command}")
    env = dict(as_in_ci(), WIGGUM_PROJECT=checkout.cwd)
    ran = run.children.command(Child(child.shell(command), cwd, env), "setup")
    if ran.code:
        raise Failed(f"setup failed: {command}: {one_line(ran.output[-300:], 300)}", "Mend setup in .wiggumrc.")


class ThrowAway:
    def __init__(self, checkout: Checkout) -> None:
        assert checkout.git
        self._checkout = checkout
        self._source = checkout.git
        self._copy = Copy(checkout.run, checkout.git, holder_for(checkout.run.place.home) + "-fresh")
        self.root = self._copy.root
        self.cwd = self._copy.local(checkout.cwd)

    def create(self, commit: str) -> None:
        self._copy.make_room()
        git = clone.make(self._source, self.root, commit, branch="")
        git("read-tree", "--reset", "-u", commit)
        submodules.check_out(git, self._source)
        os.makedirs(self.cwd, exist_ok=True)
        self._copy.redirect_children()
        for command in self._checkout.run.steps.setup:
            set_up(self._checkout, command, self.cwd)
        if self._checkout.run.steps.setup:
            git("reset", "--hard", "--quiet")

    def copy(self, full: str) -> None:
        """Make the file here as it is in the checkout, be that missing."""
        if not os.path.isdir(full) or os.path.islink(full):
            copying.over(full, self._copy.local(full))

    def copy_folder(self, full: str) -> None:
        if self._has_room_for(full):
            copying.over(full, self._copy.local(full))

    def link(self, full: str) -> None:
        if self._has_room_for(full):
            os.symlink(full, self._copy.local(full))

    def _has_room_for(self, full: str) -> bool:
        here = self._copy.local(full)
        return not os.path.lexists(here) and os.path.isdir(os.path.dirname(here))

    def take_work(self, paths: Iterable[str]) -> None:
        """It is staged here, as it is in the checkout."""
        untracked = self._checkout.untracked_by_the_work
        wanted = set(paths)
        for path in wanted - untracked:
            self.copy(self._checkout.full(path))
        for path in wanted & untracked:
            copying.remove(os.path.join(self.root, path))
        Git(Repo(self.root, os.path.join(self.root, ".git")), self._source.env).stage(wanted)

    def remove(self) -> None:
        self._copy.point_installs_back()
        copying.remove(self._copy.holder)


@contextlib.contextmanager
def throw_away(checkout: Checkout, commit: str, uncommitted: Iterable[str]) -> Iterator[ThrowAway]:
    """A checkout of the commit, with these uncommitted files."""
    tree = ThrowAway(checkout)
    try:
        tree.create(commit)
        tree.take_work(uncommitted)
        yield tree
    finally:
        tree.remove()
