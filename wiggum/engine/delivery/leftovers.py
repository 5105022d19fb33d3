"""What a copy holds that no commit has, and that would go with it: ignored files, and the agent's stray commits."""

from __future__ import annotations

import bisect
import filecmp
import os
from collections.abc import Iterator

from wiggum.engine.checkout import backups, kinds, stock, submodules
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.copy import Copy
from wiggum.system import copying, files
from wiggum.system.output import listed


def hand_over(checkout: Checkout) -> None:
    """The agent's new files go where the copy came from. Those that are there already are only kept."""
    copy = checkout.copy
    assert copy and checkout.git and checkout.users_git
    recorder = checkout.run.recorder
    kept_folder = os.path.join(checkout.backups.folder, checkout.run.id)
    new, changed = [], []
    for path in _written_by_the_agent(checkout, copy):
        if stock.has_room(copy.source.repo.root, path):
            copying.over(checkout.full(path), copy.original(path))
            new.append(path)
        elif not _are_alike(checkout.full(path), copy.original(path)):
            os.makedirs(checkout.backups.folder, files.PRIVATE_FOLDER_MODE, exist_ok=True)
            copying.over(checkout.full(path), os.path.join(kept_folder, path + backups.SUFFIX))
            changed.append(path)
    copy.forget_calls()
    if new and copy.source.repo == checkout.users_git.repo:
        recorder.remark(f"The work made these files, which no commit has. They are in your folder: {listed(new)}")
    if changed:
        where = files.shown(kept_folder)
        recorder.remark(f"Your {listed(changed)} stays as you had it. The agent's version is in {where}")
    for full in copy.written_beside_it():
        kept = files.shown(checkout.backups.rescue(full))
        copying.remove(full)
        recorder.remark(f"{os.path.relpath(full, checkout.root)} was written outside the project. It is in {kept}")
    for remark in submodules.hand_over(checkout.git, checkout.users_git):
        recorder.remark(remark)


def _written_by_the_agent(checkout: Checkout, copy: Copy) -> Iterator[str]:
    """A file that was last written between calls is a check's, which can make it again."""
    calls = copy.calls()
    for path in _in_no_commit(checkout, copy) if calls else ():
        written = files.changed_at(checkout.full(path)) or 0
        is_within_a_call = bisect.bisect_left(calls, written) % 2 == 1 or written in calls
        if is_within_a_call and not kinds.is_a_tools_own(checkout.root, path) and path not in checkout.bookkeeping:
            yield path


def _in_no_commit(checkout: Checkout, copy: Copy) -> Iterator[str]:
    root = checkout.root
    ownership = checkout.ownership

    def enters(path: str) -> bool:
        is_our_clone = os.path.basename(path) == ".git" and os.path.lexists(copy.original(path))
        return not is_our_clone and not kinds.is_a_tools_own(root, path)

    lent_repositories = filter(checkout.scanner.is_folder, ownership.lent)
    others = ownership.scan.files.keys() - ownership.run_files - ownership.lent.keys()
    for top in sorted({path.rstrip("/") for path in (*checkout.scanner.ignored, *lent_repositories, *others)}):
        if not checkout.scanner.is_folder(top):
            yield top
        elif enters(top):
            below = copying.walk(root, top, enters)
            found = (path for path, entry in below if entry.is_symlink() or entry.is_file())
            yield from (path for path in found if os.path.basename(path) != ".git")  # Such a file leads into the copy.


def _are_alike(one: str, other: str) -> bool:
    if os.path.islink(one) or os.path.islink(other):
        return os.path.realpath(one) == os.path.realpath(other) or backups.content(one) == backups.content(other)
    return os.path.isfile(one) and os.path.isfile(other) and filecmp.cmp(one, other, shallow=False)


def keep_stray_commits(checkout: Checkout) -> None:
    """The agent may have left work in a stash, or on a branch of its own. That may hold anything, so git gets none."""
    git, users = checkout.git, checkout.users_git
    assert git and users
    stashes = git.attempt("log", "--walk-reflogs", "--format=%H", "refs/stash", "--").out.decode().split()
    tips = {*stashes, *git("rev-parse", "--branches").split()} - {checkout.head}
    known = users("cat-file", "--batch-check", stdin="".join(f"{tip}\n" for tip in tips).encode()) if tips else ""
    strays = [line.split()[0] for line in known.splitlines() if line.endswith(" missing")]
    options = ("--patch", "--binary", "-m", "--root", "--no-ext-diff", "--no-textconv")
    others = ["--not", "--remotes", *checkout.head.split(), "--"]
    patch = git.attempt("log", *options, *strays, *others).out if strays else b""
    if patch:
        path = os.path.join(checkout.backups.folder, f"{checkout.run.id}-{strays[0][:7]}.patch")
        os.makedirs(checkout.backups.folder, files.PRIVATE_FOLDER_MODE, exist_ok=True)
        files.replace(path, patch)
        checkout.run.recorder.remark(f"The agent left a stash or a branch in its copy. See {files.shown(path)}")
