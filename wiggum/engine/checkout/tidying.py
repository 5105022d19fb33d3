"""Tidying up after a child has had the checkout."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable

from wiggum.engine.checkout import head, kinds
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.checkout.scan import MISSING, Scan
from wiggum.system import copying, files, git_state
from wiggum.system.output import listed


def nobody(path: str) -> bool:
    """Only after a crash in the user's folder may they have changed a path."""
    return False


def after(checkout: Checkout, author: Author) -> set[str]:
    """Returns the paths that changed."""
    scan, _ = look(checkout)
    return checkout.rescan(author, scan)


def look(checkout: Checkout, by_user: Callable[[str], bool] = nobody) -> tuple[Scan, bool]:
    """Put back HEAD and the lent files that were wiped. Returns a scan, and whether HEAD had moved."""
    git = checkout.git if checkout.is_the_runs else None
    if git:
        remove_stale_lock(checkout)
        head.end_what_is_half_done(checkout, git)
    scan = checkout.scanner.scan()
    has_moved = head.put_back(checkout, git, scan) if git else False
    if has_moved:
        scan = checkout.scanner.scan()
    wiped = [path for path in _wiped(checkout, scan) if not by_user(path)]
    put_back_lent(checkout, wiped)
    if wiped:
        scan = checkout.scanner.scan()
    return scan, has_moved


def remove_stale_lock(checkout: Checkout) -> None:
    """A git that was stopped leaves its locks."""
    assert checkout.git
    repo = checkout.git.repo
    branch_lock = f"refs/heads/{checkout.ownership.scan.branch}.lock"
    for name in ("index.lock", "HEAD.lock", branch_lock):
        lock = os.path.join(repo.git_dir, name)
        if git_state.is_abandoned(repo, lock):
            files.remove(lock)


def _wiped(checkout: Checkout, scan: Scan) -> list[str]:
    """As after `git stash`, `git clean` or `git reset --hard`. One that was only moved stays lent where it is now."""
    ownership = checkout.ownership
    digest = checkout.scanner.digest
    differing = {path for path, file in scan.files.items() if not (file.new and file.digest == MISSING)}
    gone = [path for path, file in ownership.lent.items() if path not in differing and digest(path) != file.digest]
    gone = [path for path in gone if path not in checkout.scanner.ignored or digest(path) == MISSING]
    missing = [path for path, file in ownership.lent.items() if digest(path) == MISSING != file.digest]
    if not gone and not missing:
        return []
    new = {scan.files[path].digest: path for path in scan.files.keys() - ownership.scan.files.keys()}
    moved = {path: new[ownership.lent[path].digest] for path in {*gone, *missing} if ownership.lent[path].digest in new}
    moved = {old: path for old, path in moved.items() if digest(path) and os.lstat(checkout.full(path)).st_size}
    ownership.lend(moved.values(), is_made_of_another=True)
    return [path for path in gone if path not in moved]


def put_back_lent(checkout: Checkout, paths: list[str]) -> None:
    lent = checkout.ownership.lent
    lost = []
    for path in paths:
        if checkout.copy:
            checkout.copy.bring(path)
        elif checkout.backups.restore(checkout.full(path), lent[path].digest):
            checkout.backups.rename(checkout.full(path), lent[path].digest, checkout.scanner.digest(path))
        else:
            lost.append(path)
    checkout.ownership.lend(paths)
    copy = checkout.copy
    if copy and any(map(copy.is_to_be_shared, paths)):  # A folder may have come back as a link for each entry.
        checkout.ownership.lend(filter(copy.shares, checkout.scanner.scan().files))
    if lost:
        checkout.run.recorder.remark(f"Your uncommitted changes to {listed(lost)} are gone, and had no copy.")


def bring_back_ignored(checkout: Checkout) -> None:
    """The checks may need what `git clean -x` took. If the agent removes it a second time, that is meant."""
    brought = []
    for path in set(checkout.ownership.ignored_when_lent) - checkout.brought_again - checkout.bookkeeping:
        if checkout.copy and has_room(checkout.root, path) and not kinds.is_built(checkout.root, path):
            checkout.brought_again.add(path)
            checkout.copy.bring(path)
            brought.append(path)
    if brought:
        _lend_what_was_moved(checkout, [path for path in brought if not kinds.is_a_tools_own(checkout.root, path)])


def has_room(root: str, path: str) -> bool:
    """Nothing is there, and nothing but folders lies on the way."""
    folder, _ = os.path.split(path)
    if os.path.lexists(os.path.join(root, path)):
        return False
    return not folder or files.is_folder(os.path.join(root, folder)) or has_room(root, folder)


def _lend_what_was_moved(checkout: Checkout, tops: list[str]) -> None:
    """These ignored paths were gone. A new file with the content of any file of theirs is still the user's."""
    scanner = checkout.scanner
    below = (path for top in tops for path, _ in copying.walk(checkout.root, top, enters=lambda _: True))
    by_size = defaultdict(list)
    for path in (*tops, *below):
        by_size[_size(checkout.full(path))].append(path)
    known = checkout.ownership.scan
    for path in sorted(scanner.changed(known, scanner.scan()).difference(known.files, checkout.bookkeeping)):
        size = _size(checkout.full(path))
        if size and scanner.digest(path) in map(scanner.digest, by_size[size]):
            checkout.ownership.lend([path])
            checkout.run.recorder.remark(
                f"{path} is an ignored file of yours under a new name, so it is not committed."
            )


def _size(full: str) -> int:
    return os.path.getsize(full) if files.is_plain_file(full) else 0


def discard_changes(checkout: Checkout) -> None:
    """Undo what was done to tracked files since the last scan, which staged the work in hand."""
    git = checkout.git
    assert git
    changed = set(git.records("diff-files", "--name-only", "-z", "--ignore-submodules"))
    paths = changed.difference(checkout.ownership.lent, checkout.bookkeeping)
    if paths:
        git("checkout-index", "--force", "-u", "-z", "--stdin", stdin=b"\0".join(map(os.fsencode, paths)))
