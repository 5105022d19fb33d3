"""A pause. Afterwards the run goes on from the user's folder as it then is."""

from __future__ import annotations

from wiggum.engine.checkout import lending, swap
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.delivery.folder import record_as_the_runs
from wiggum.engine.workspace import Workspace
from wiggum.runs.inbox import PAUSE
from wiggum.system import git_state, signals


def between_tasks(workspace: Workspace) -> None:
    """Hold while paused, and take in the user's commits and edits."""
    workspace.refresh_plans()
    if workspace.run.inbox.has(PAUSE):
        workspace.landing.exchange()
        _pause(workspace)
    workspace.landing.catch_up()
    signals.check()


def _pause(workspace: Workspace) -> None:
    run = workspace.run
    delivery = workspace.delivery
    if delivery is None:
        _pause_in_place(workspace)
        return
    run.wait("pause", "", lambda: not run.inbox.has(PAUSE))
    with workspace.landing.reserved(None, may_merge=False):
        delivery.folder.take(delivery.folder.still_handed)
        lending.refresh(workspace.checkout, delivery.folder.checkout, handed=())


def give_back(checkout: Checkout) -> dict[str, str]:
    """The folder is the user's again. The work in hand stays there, unstaged. Returns its files, with their digests."""
    ownership = checkout.ownership
    work = {path: ownership.scan.files[path].digest for path in ownership.run_files}
    checkout.is_the_runs = False
    if checkout.git:
        checkout.git.unstage(checkout.head, checkout.to_commit - checkout.untracked_by_the_work)
        record_as_the_runs(checkout, work, checkout.head)
    return work


def _pause_in_place(workspace: Workspace) -> None:
    """It lasts for as long as a merge or rebase of the user's is unfinished, too."""
    run = workspace.run
    checkout = workspace.checkout
    git = checkout.git
    work = give_back(checkout)
    workspace.guard.remove_note()
    with workspace.lock.given_up():
        run.wait("pause", "", lambda: not run.inbox.has(PAUSE) and not (git and git_state.unfinished(git)))
    swap.recover(checkout)  # Another run may have had its turn, and died.
    checkout.open(path for path, digest in work.items() if checkout.scanner.digest(path) == digest)
    workspace.refresh_plans()
    workspace.accept_ticks()
