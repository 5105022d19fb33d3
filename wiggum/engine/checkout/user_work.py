"""Putting the user's uncommitted work back when an agent's git commands have swept it up or wiped it."""

from __future__ import annotations

import os
from collections.abc import Callable

from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.scan import MISSING, File, Scan
from wiggum.system import files
from wiggum.system.git import UNMERGED, UNTRACKED, Git, since
from wiggum.system.output import listed

CLOCK_SLACK = 0.02  # A file's time may lag the clock by this many seconds.
DELETED_MODE = "000000"


def follow_branch(checkout: Checkout, git: Git, after: Scan) -> Scan:
    """Put a detached HEAD back on its branch, and tell of any other switch. Returns a scan that is up to date."""
    before = checkout.ownership.scan
    if before.branch == after.branch:
        return after
    if not after.branch and git.resolve(before.branch) == before.head and git.contains(after.head, before.head):
        git("update-ref", "-m", "wiggum: attach", f"refs/heads/{before.branch}", after.head)
        git("symbolic-ref", "-m", "wiggum: attach", "HEAD", f"refs/heads/{before.branch}")
        return checkout.scanner.scan()
    checkout.ownership.move_base(after.head)  # That branch's commits are not ours to set aside.
    old = before.branch or "no branch"
    new = f"the branch {after.branch}" if after.branch else "no branch"
    checkout.run.recorder.remark(f"The checkout was switched from {old}, so later commits are on {new}.")
    return after


def recognise(checkout: Checkout, git: Git, after: Scan) -> None:
    """Find the user's files among what looks new: one that was moved, or an ignored one that has come into view."""
    before = checkout.ownership.scan
    changed = checkout.scanner.changed(before, after)
    candidates = changed - before.files.keys() - checkout.bookkeeping
    fresh = {path for path in candidates if os.path.isfile(checkout.full(path))}
    moved = _moved(checkout, fresh)
    found = moved | _no_longer_ignored(checkout, fresh, changed)
    for path in sorted(found.difference(git.listing(before.head, found))):
        checkout.ownership.recognise_as_users(path)
        what = "an uncommitted file of yours, moved" if path in moved else "a file of yours that git used to ignore"
        checkout.run.recorder.remark(f"{path} is {what}, so it is not committed.")


def _moved(checkout: Checkout, fresh: set[str]) -> set[str]:
    """The fresh files that have the content of a user's file that is gone. An empty file proves nothing."""
    ownership = checkout.ownership
    digest = checkout.scanner.digest
    gone = {ownership.scan.files[path].digest for path in ownership.user_files if digest(path) == MISSING}
    return {path for path in fresh if digest(path) in gone and os.path.getsize(checkout.full(path))}


def _no_longer_ignored(checkout: Checkout, fresh: set[str], changed: set[str]) -> set[str]:
    """After a change to a .gitignore: the fresh files that are older than the work in hand."""
    if not any(os.path.basename(path) == ".gitignore" for path in changed):
        return set()
    # A file in a folder that was renamed keeps its time too. Its old path is gone.
    names_gone = {os.path.basename(path) for path in changed if not os.path.lexists(checkout.full(path))}
    work_began = checkout.ownership.start.at - CLOCK_SLACK
    found = set()
    for path in fresh:
        written = files.changed_at(checkout.full(path)) or 0
        if written < work_began and os.path.basename(path) not in names_gone:
            found.add(path)
    return found


def mend(
    checkout: Checkout, git: Git, after: Scan, by_user: Callable[[str], bool], report: Callable[[str], None]
) -> Scan:
    """Undo what the agent did to the user's work, and report it. Returns a scan that is up to date."""
    ownership = checkout.ownership
    before = ownership.scan
    users = {path: before.files[path] for path in ownership.user_files if not by_user(path)}
    _keep_rewritten_history(checkout, git, after)

    swept = _swept_up(git, before.head, after.head, users)
    if swept:
        git.rewrite_without(before.head, after.head, swept)
        report(f"committed the user's own files ({listed(swept)}); its commits were made again without them")
        after = checkout.scanner.scan()

    wiped = _restore_wiped(checkout, users, after)
    if wiped:
        report(f"wiped the user's uncommitted changes to {listed(wiped)}")
        after = checkout.scanner.scan()

    restaged = {path: file.staged for path, file in users.items() if _was_restaged(file, after.files.get(path))}
    if restaged and not by_user(os.path.join(git.repo.git_dir, "index")):
        _restore_index(git, after.head, restaged)
        after = checkout.scanner.scan()
    return after


def _keep_rewritten_history(checkout: Checkout, git: Git, after: Scan) -> None:
    before = checkout.ownership.scan
    if not before.head or before.head == after.head or before.branch != after.branch:
        return
    if after.head and git.contains(after.head, before.head):
        return
    ref = f"refs/wiggum/rewritten/{before.head[:12]}"
    git("update-ref", ref, before.head)
    checkout.run.recorder.warn(f"the branch no longer holds commit {before.head[:12]}. It is kept as {ref}.")


def _swept_up(git: Git, before: str, after: str, users: dict[str, File]) -> set[str]:
    """The user's files that are in the commits between the two."""
    if not users or not after or before == after:
        return set()
    committed = git.records("log", "--format=", "--name-only", "-z", "--no-renames", since(before, after))
    return users.keys() & committed


def _restore_wiped(checkout: Checkout, users: dict[str, File], after: Scan) -> list[str]:
    restored = []
    for path, file in users.items():
        reverted_or_removed = path not in after.files or after.files[path].digest == MISSING
        if not reverted_or_removed or checkout.scanner.digest(path) == file.digest:
            continue
        if checkout.backups.restore(checkout.full(path), file.digest):
            restored.append(path)
    return restored


def _was_restaged(before: File, after: File | None) -> bool:
    if before.staged == UNMERGED:
        return False
    if after is None:
        return before.staged not in ("", UNTRACKED)
    return after.staged != before.staged


def _restore_index(git: Git, head: str, wanted: dict[str, str]) -> None:
    committed = git.listing(head, wanted)
    entries: dict[str, str | None] = {}
    for path, staged in wanted.items():
        if staged in ("", UNTRACKED):
            entries[path] = committed.get(path)
        elif staged.startswith(DELETED_MODE):
            entries[path] = None
        else:
            entries[path] = staged
    git.set_index(entries)
