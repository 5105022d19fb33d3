"""Putting the user's uncommitted work back when an agent's git commands have swept it up or wiped it."""

from __future__ import annotations

import os
from collections.abc import Callable

from wiggum.engine.checkout import history
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.history import Commits
from wiggum.engine.checkout.scan import MISSING, File, Scan
from wiggum.engine.checkout.unlisted import Removal
from wiggum.system import files
from wiggum.system.git import ABSENT_MODE, UNMERGED, UNTRACKED, Git
from wiggum.system.output import listed


def recognise(checkout: Checkout, git: Git, after: Scan) -> None:
    """Find the user's files among what looks new: one that was moved, or an ignored one that has come into view."""
    before = checkout.ownership.scan
    changed = checkout.scanner.changed(before, after)
    candidates = changed - before.files.keys() - checkout.bookkeeping
    fresh = {path for path in candidates if os.path.isfile(checkout.full(path))}
    moved = _moved(checkout, fresh)
    found = moved | (fresh & checkout.ownership.unlisted.users.keys()) | _no_longer_ignored(checkout, fresh, changed)
    for path in sorted(found.difference(git.listing(before.head, found))):
        checkout.ownership.recognise_as_users(path)
        what = "an uncommitted file of yours, moved" if path in moved else "a file of yours that git used to ignore"
        checkout.run.recorder.remark(f"{path} is {what}, so it is not committed.")


def _moved(checkout: Checkout, fresh: set[str]) -> set[str]:
    """The fresh files that have the content of a user's file that is gone. An empty file proves nothing."""
    ownership = checkout.ownership
    digest = checkout.scanner.digest
    gone = {ownership.scan.files[path].digest for path in ownership.user_files if digest(path) == MISSING}
    gone |= {left_as for path, left_as in ownership.unlisted.users.items() if fresh and digest(path) == MISSING}
    return {path for path in fresh if digest(path) in gone and os.path.getsize(checkout.full(path))}


def _no_longer_ignored(checkout: Checkout, fresh: set[str], changed: set[str]) -> set[str]:
    """After a change to a .gitignore: the fresh files that are older than this run."""
    if not any(os.path.basename(path) == ".gitignore" for path in changed):
        return set()
    # A file in a folder that was renamed keeps its time too. Its old path is gone.
    names_gone = {os.path.basename(path) for path in changed if not os.path.lexists(checkout.full(path))}
    run_began = checkout.run.recorder.started - files.CLOCK_SLACK
    found = set()
    for path in fresh:
        written = files.changed_at(checkout.full(path)) or 0
        if written < run_began and os.path.basename(path) not in names_gone:
            found.add(path)
    return found


def mend(
    checkout: Checkout,
    git: Git,
    after: Scan,
    by_user: Callable[[str], bool],
    report: Callable[[str], None],
    cleaned: bool,
) -> Scan:
    """Undo what the agent or a hook did to the user's work, and report it. Returns a scan that is up to date."""
    ownership = checkout.ownership
    before = ownership.scan
    commits = Commits(git, before.head, after.head)
    users = _left_alone_by_the_user(checkout, commits, by_user)

    unchanged_byproducts = {path for path in ownership.byproducts if _is_unchanged(checkout, path)}
    swept = commits.work_paths & (users.keys() | unchanged_byproducts)
    swept |= _in_caches(before, commits.work_paths)
    if swept:
        after = _take_out_of_commits(checkout, git, after, swept, report)

    after = put_back_wiped(checkout, after, commits, by_user, report, Removal.BY_GIT if cleaned else Removal.BY_HAND)

    restaged = {path: file.staged for path, file in users.items() if _was_restaged(file, after.files.get(path))}
    newly_staged = {path for path, file in after.files.items() if file.new and file.staged != UNTRACKED}
    restaged.update(dict.fromkeys(_in_caches(before, newly_staged) - before.files.keys(), UNTRACKED))
    restaged.update(dict.fromkeys(newly_staged & unchanged_byproducts, UNTRACKED))
    if restaged and not by_user(os.path.join(git.repo.git_dir, "index")):
        _restore_index(git, after.head, restaged)
        after = checkout.scanner.scan()
    return after


def put_back_wiped(
    checkout: Checkout,
    after: Scan,
    commits: Commits,
    by_user: Callable[[str], bool],
    report: Callable[[str], None],
    removal: Removal,
) -> Scan:
    """`commits` have come since the last scan. Returns a scan that is up to date."""
    restored = checkout.ownership.unlisted.put_back_removed(by_user, removal)
    for path, file in _left_alone_by_the_user(checkout, commits, by_user).items():
        is_reverted_or_removed = path not in after.files or after.files[path].digest == MISSING
        if not is_reverted_or_removed or _is_unchanged(checkout, path):
            continue
        is_outdated = path in commits.their_paths  # Putting it back would undo somebody's commit.
        if not is_outdated and checkout.backups.restore(checkout.full(path), file.digest):
            restored.append(path)
            if not _is_unchanged(checkout, path):  # A large file is known by its time.
                checkout.ownership.recognise_as_users(path)
        else:
            _name_loss(checkout, path)
    if not restored:
        return after
    report(f"wiped the user's uncommitted changes to {listed(restored)}")
    return checkout.scanner.scan()


def name_losses(checkout: Checkout) -> None:
    """The checkout is in a state in which nothing may be put back."""
    for path in checkout.ownership.user_files:
        if not _is_unchanged(checkout, path):
            _name_loss(checkout, path)


def _name_loss(checkout: Checkout, path: str) -> None:
    copy = checkout.backups.find(path, checkout.ownership.scan.files[path].digest)
    if copy:
        checkout.run.recorder.remark(f"Your uncommitted version of {path} is gone. It is kept in {copy}")
    elif not os.path.isdir(checkout.full(path)):
        checkout.run.recorder.remark(f"Your uncommitted change to {path} is gone, and there was no copy of it.")


def _left_alone_by_the_user(checkout: Checkout, commits: Commits, by_user: Callable[[str], bool]) -> dict[str, File]:
    """Their files as of the last scan, less those that they have changed or committed since."""
    ownership = checkout.ownership
    paths = [path for path in ownership.user_files if not by_user(path)]
    return {path: ownership.scan.files[path] for path in paths if path not in commits.by_hand_paths}


def _is_unchanged(checkout: Checkout, path: str) -> bool:
    return checkout.scanner.digest(path) == checkout.ownership.scan.files[path].digest


def _in_caches(before: Scan, paths: set[str]) -> set[str]:
    folders = tuple(cache + "/" for cache in before.caches)
    return {path for path in paths if (path + "/").startswith(folders)}


def _take_out_of_commits(
    checkout: Checkout, git: Git, after: Scan, paths: set[str], report: Callable[[str], None]
) -> Scan:
    if not history.leave_out(git, checkout.head, after.head, paths):
        checkout.run.recorder.remark(
            f"Your own files were committed: {listed(paths)}. They could not be taken out again, since another "
            "branch, tag or remote has that commit, or it is not surely the run's."
        )
        return after
    report(f"committed the user's own files ({listed(paths)}); its commits were made again without them")
    return checkout.scanner.scan()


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
        elif staged.startswith(ABSENT_MODE):
            entries[path] = None
        else:
            entries[path] = staged
    git.set_index(entries)
