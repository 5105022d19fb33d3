"""What a copy holds that no commit has, and that would go with it: ignored files, and the agent's stray commits."""

from __future__ import annotations

import filecmp
import os

from wiggum.engine.checkout import agents_files, backups, kinds, submodules, tidying
from wiggum.engine.checkout.checkout import Checkout
from wiggum.system import copying, files
from wiggum.system.output import listed


def hand_over(checkout: Checkout) -> None:
    """The agent's new files go where the copy came from. Any that is there, or that a check wrote too, is kept."""
    copy = checkout.copy
    assert copy and checkout.git and checkout.users_git
    recorder = checkout.run.recorder
    kept_folder = os.path.join(checkout.backups.folder, checkout.run.id)
    new, changed = [], []
    agents_files.end_call(checkout)  # A job may have ended since.
    for path, written in sorted(agents_files.recorded(copy).items()):
        last_written = files.changed_at(checkout.full(path))
        was_made_again = last_written != written
        is_a_checks = was_made_again and (kinds.is_built(checkout.root, path) or kinds.is_harmless(checkout.root, path))
        if not last_written or is_a_checks or path in checkout.bookkeeping:
            continue
        if not was_made_again and tidying.has_room(copy.source.repo.root, path):
            copying.over(checkout.full(path), copy.original(path))
            new.append(path)
        elif not _are_alike(checkout.full(path), copy.original(path)):
            os.makedirs(checkout.backups.folder, files.PRIVATE_FOLDER_MODE, exist_ok=True)
            copying.over(checkout.full(path), os.path.join(kept_folder, path + backups.SUFFIX))
            changed.append(path)
    agents_files.forget(copy)
    if new and copy.source.repo == checkout.users_git.repo:
        recorder.remark(f"The work made these files, which no commit has. They are in your folder: {listed(new)}")
    if changed:
        where = files.shown(kept_folder)
        recorder.remark(
            f"The agent wrote {listed(changed)}. Your folder stays as it was, and its version is in {where}"
        )
    for full in copy.written_beside_it():
        kept = files.shown(checkout.backups.rescue(full))
        copying.remove(full)
        recorder.remark(f"{os.path.relpath(full, checkout.root)} was written outside the project. It is in {kept}")
    for remark in submodules.hand_over(checkout.git, checkout.users_git):
        recorder.remark(remark)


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
