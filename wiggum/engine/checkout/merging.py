"""Merging other changes into the work in hand. A conflict is left in the files, for the agent."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import NamedTuple

from wiggum.engine.checkout import submodules
from wiggum.engine.checkout.checkout import Checkout


class Merge(NamedTuple):
    tree: str
    paths: set[str]  # These differ from the work in hand.
    conflicts: list[str]


def of(checkout: Checkout, old: str, new: str) -> Merge:
    """The work in hand with the change from `old` to `new`. No file is touched. Plans are merged in another way."""
    git = checkout.git
    assert git
    ownership = checkout.ownership
    ours = checkout.tree(ownership.run_files) if ownership.run_files else checkout.head
    tree, conflicts = (new, []) if ours == old else git.merged(old, git.or_empty(ours), new)
    left_alone = checkout.bookkeeping.intersection([*ownership.scan.files, *conflicts])
    paths = set(git.changed(ours, tree)) - left_alone
    return Merge(tree, paths, [path for path in conflicts if path not in left_alone])


def apply(checkout: Checkout, merge: Merge, base: str) -> None:
    """Write its files. The work in hand then lies on `base`."""
    git = checkout.git
    assert git
    pulled = [commit for commit in checkout.pulled if not git.contains(base, commit)]
    git.restore(merge.tree, merge.paths)
    if base != checkout.head:
        git.move("HEAD", base, "catch up")
        checkout.set_pulled(pulled)
    if checkout.copy and checkout.users_git:
        checkout.copy.pin(base)
        submodules.check_out(git, checkout.users_git, only=merge.paths)
        _keep_what_is_only_untracked(checkout, merge.paths)
    checkout.ownership.replaced(merge.paths, base)
    checkout.conflicts.add(merge.conflicts)
    checkout.stage()
    checkout.on_change()


def _keep_what_is_only_untracked(checkout: Checkout, paths: Collection[str]) -> None:
    assert checkout.git and checkout.copy
    for path in paths:
        is_only_gone_here = not os.path.lexists(checkout.full(path)) and os.path.lexists(checkout.copy.original(path))
        if is_only_gone_here and checkout.git.ignores(path):
            checkout.copy.bring(path)
