"""Taking stock after a check, an autofix or a hook has had the checkout. After a call, the guard does the same."""

from __future__ import annotations

from wiggum.engine.checkout import head, user_work
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.history import Commits
from wiggum.engine.checkout.ownership import Author


def take(checkout: Checkout, author: Author, who: str = "A check") -> set[str]:
    """Put back what was lost of the user's work. Returns the paths that changed."""
    git = checkout.git
    ownership = checkout.ownership
    scan = checkout.scanner.scan()
    if git is None or checkout.is_disturbed:
        return ownership.rescan(author, scan)

    def report(what: str) -> None:
        checkout.run.recorder.remark(f"{who} {what}. That was undone.")

    scan = head.follow(checkout, git, scan)
    if scan.branch != ownership.scan.branch:
        user_work.name_losses(checkout)
    elif author is Author.CHECK:  # What was staged or committed meanwhile is the user's doing.
        scan = user_work.put_back_wiped(checkout, scan, Commits(git, checkout.head, scan.head), nobody, report)
    else:
        scan = user_work.mend(checkout, git, scan, nobody, report)
    return ownership.rescan(author, scan)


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
