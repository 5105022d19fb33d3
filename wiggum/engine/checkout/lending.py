"""Lending the user's files afresh to a copy: after a pause or a crash, or for a chain's next plan."""

from __future__ import annotations

import os
from collections.abc import Collection

from wiggum.engine.checkout import kinds
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.copy import Copy
from wiggum.system import clone, copying, files


def refresh(checkout: Checkout, folder: Checkout, handed: Collection[str]) -> None:
    """The work in hand stays. So does what has landed, where the user's `folder` still lacks that."""
    git, copy, ownership = checkout.git, checkout.copy, checkout.ownership
    assert git and copy and folder.git
    since = copy.lent_at
    copy.note_lending()
    theirs = folder.scanner.scan()
    ours = {*ownership.run_files, *checkout.bookkeeping}
    wanted = theirs.files.keys() - ours - set(git.changed(theirs.head, checkout.head))
    clone.configure(git, folder.git)
    stale = {*ownership.lent, *ownership.byproducts} - wanted
    git.restore(checkout.head, {path for path in stale if not _is_shared_or_a_folder(checkout, copy, path)})
    for path in wanted:
        if not folder.scanner.is_folder(path):
            copy.bring(path)
    for path in {path.rstrip("/") for path in folder.scanner.ignored} - ours:
        _bring_if_changed(copy, path, since)
    checkout.open(work=ownership.run_files.union(handed))


def _is_shared_or_a_folder(checkout: Checkout, copy: Copy, path: str) -> bool:
    return checkout.scanner.is_folder(path) or copy.shares(path)


def _bring_if_changed(copy: Copy, top: str, since: float) -> None:
    """Dependencies come as a whole, and other folders file by file. What was built is made again anyway."""
    source = copy.source.repo.root
    if kinds.is_built(source, top) or copy.shares(top):
        return
    below = copying.walk(source, top, enters=lambda path: os.path.basename(path) != ".git")
    paths = [top, *(path for path, _ in below)]
    changed = [path for path in paths if (files.changed_at(copy.original(path)) or 0) >= since]
    if changed and kinds.holds_dependencies(source, top):
        copy.bring(top)
        return
    for path in changed:
        if not files.is_folder(copy.original(path)) and os.path.basename(path) != ".git":
            copy.bring(path)
