"""The files that no commit will take, such as ignored ones, and that the agent has written in a copy."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Iterator

from wiggum.engine.checkout import kinds
from wiggum.engine.checkout.checkout import Checkout, git_for
from wiggum.engine.checkout.copy import Copy
from wiggum.system import copying, files


def _marker(copy: Copy) -> str:
    """It is there while the agent has the copy. Its time is the disk's own, which dates the files too."""
    return os.path.join(copy.holder, "call")


def _note(copy: Copy) -> str:
    return os.path.join(copy.holder, "agents-files.json")


def begin_call(checkout: Checkout) -> None:
    if checkout.copy and not os.path.exists(_marker(checkout.copy)):
        files.replace(_marker(checkout.copy), "", durable=False)


def end_call(checkout: Checkout, brought_back: Collection[str] = ()) -> None:
    """The checkout has just been scanned. A call lasts for as long as any job of the agent's does."""
    copy = checkout.copy
    began = files.changed_at(_marker(copy)) if copy else None
    if not copy or not began or checkout.run.jobs():
        return
    paths = _in_no_commit(checkout, copy, but=brought_back)
    times = ((path, files.changed_at(checkout.full(path)) or 0) for path in paths)
    written = {path: at for path, at in times if at >= began and not kinds.is_a_tools_own(checkout.root, path)}
    if written:
        files.replace(_note(copy), json.dumps(recorded(copy) | written), durable=False)
    files.remove(_marker(copy))


def recorded(copy: Copy) -> dict[str, float]:
    """Each with the time at which the agent last wrote it."""
    return files.read_note(_note(copy)) or {}


def forget(copy: Copy) -> None:
    files.remove(_note(copy))


def _has_uncommitted_files(checkout: Checkout, submodule: str) -> bool:
    git = git_for(checkout.run, checkout.full(submodule))
    return bool(git and git.status().entries)


def _in_no_commit(checkout: Checkout, copy: Copy, but: Collection[str]) -> Iterator[str]:
    root = checkout.root
    ownership = checkout.ownership

    def enters(path: str) -> bool:
        is_our_clone = os.path.basename(path) == ".git" and os.path.lexists(copy.original(path))
        return not is_our_clone and not kinds.is_a_tools_own(root, path)

    changed = filter(checkout.scanner.is_folder, ownership.run_files)
    with_edits = [path for path in changed if _has_uncommitted_files(checkout, path)]
    repositories = [*filter(checkout.scanner.is_folder, ownership.lent), *with_edits]
    others = ownership.scan.files.keys() - ownership.run_files - ownership.lent.keys()
    tops = {path.rstrip("/") for path in (*checkout.scanner.ignored, *repositories, *others)}
    for top in sorted(tops.difference(checkout.bookkeeping, but)):
        if not checkout.scanner.is_folder(top):
            yield top
        elif enters(top):
            below = copying.walk(root, top, enters)
            found = (path for path, entry in below if entry.is_symlink() or entry.is_file())
            yield from (path for path in found if os.path.basename(path) != ".git")  # Such a file leads into the copy.
