"""Taking stock after a check, an autofix or a hook has had the checkout. After a call, the guard does the same."""

from __future__ import annotations

import json
import os

from wiggum.engine.checkout import head, refs, user_work
from wiggum.engine.checkout.checkout import Checkout, Use
from wiggum.engine.checkout.history import Commits
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.checkout.scan import Scan
from wiggum.engine.checkout.unlisted import A_CHECK, Removal
from wiggum.runs import place
from wiggum.system import files
from wiggum.system.git import Git
from wiggum.system.output import listed


def take(checkout: Checkout, author: Author, who: str = A_CHECK) -> set[str]:
    """Put back what was lost of the user's work. Returns the paths that changed."""
    git = checkout.git
    ownership = checkout.ownership
    ignored_before = checkout.scanner.ignored
    scan = checkout.scanner.scan()
    if git is None or checkout.is_disturbed:
        return ownership.rescan(author, scan)

    def report(what: str) -> None:
        checkout.run.recorder.remark(f"{who} {what}. That was undone.")

    scan = head.follow(checkout, git, scan)
    if scan.branch != ownership.scan.branch:
        user_work.name_losses(checkout)
    elif author is Author.CHECK:  # What was staged, stashed or committed meanwhile is the user's doing.
        stashed = _leave_what_was_stashed(checkout, git, scan)
        commits = Commits(git, checkout.head, scan.head)
        scan = user_work.put_back_wiped(checkout, scan, commits, stashed.__contains__, report, Removal.BY_A_CHECK)
    else:
        scan = user_work.mend(checkout, git, scan, nobody, report, cleaned=True)
    ownership.unlisted.name_losses(who)
    changed = ownership.rescan(author, scan)
    if checkout.use is Use.PRIVATE and author is Author.CHECK:
        note_output(checkout.root, {*checkout.scanner.ignored, *ownership.byproducts}.difference(ignored_before))
    return changed


def _leave_what_was_stashed(checkout: Checkout, git: Git, after: Scan) -> set[str]:
    ownership = checkout.ownership
    gone = (ownership.user_files | ownership.run_files) - after.files.keys()
    stashed = gone & refs.just_stashed(checkout, git) if gone else set()
    if stashed:
        checkout.run.recorder.remark(f"While a check ran, git stash took {listed(stashed)}. That was left as it is.")
    return set(stashed)


def output_note(root: str) -> str:
    """This lists what checks have written in a worktree, which need not be saved when it goes."""
    return os.path.join(place.store(root), "output-of-checks.json")


def note_output(root: str, paths: set[str]) -> None:
    if paths:
        note = output_note(root)
        files.replace(note, json.dumps(sorted(paths.union(files.read_note(note) or ()))), durable=False)


def read_gits_state_again(checkout: Checkout) -> None:
    """This comes before each commit and landing. A whole scan is needed only if HEAD has moved."""
    if not checkout.git or not checkout.obstacles:
        return
    checkout.obstacles.insist_on_none()
    if has_moved(checkout):
        take(checkout, Author.CHECK)
    checkout.ownership.insist_on_its_branch()


def has_moved(checkout: Checkout) -> bool:
    """Whether someone has committed or switched since the latest scan, or is in the middle of something."""
    assert checkout.git and checkout.obstacles
    scan = checkout.ownership.scan
    return bool(checkout.obstacles.in_the_way) or checkout.git.position() != (scan.head, scan.branch)


def nobody(path: str) -> bool:
    """For a caller that knows of no path which the user has changed."""
    return False
