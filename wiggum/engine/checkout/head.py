"""Keeping HEAD on the run's branch, and every commit on the branch that had it, whatever git the agent ran."""

from __future__ import annotations

import itertools
import re

from wiggum.engine.checkout import history
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.history import Commits
from wiggum.engine.checkout.refs import Refs, keep, log_written
from wiggum.engine.checkout.scan import Scan
from wiggum.system.git import Git

_SWITCH = re.compile(r"checkout: moving from (?P<old>\S+) to (?P<new>\S+)")


def follow(checkout: Checkout, git: Git, after: Scan, refs: Refs | None = None) -> Scan:
    """Undo the agent's switch or reset. The user's stands. Returns a scan that is up to date."""
    before = checkout.ownership.scan
    is_in_place = (after.head, after.branch) == (before.head, before.branch)
    if is_in_place and (refs is None or refs.log_written == log_written(git)):
        return after
    users_moves = [entry for entry in _moves_since(git, before, refs) if not entry.is_the_runs]
    if after.branch != before.branch:
        if _user_switched(git, before):
            return after
        after = _switch_back(checkout, git, after, refs)
        if after.branch != before.branch:
            return after
    # The branch must hold all that it held when the user last moved it.
    anchor = users_moves[0].commit if users_moves else before.head
    if anchor and not git.contains(after.head, anchor):
        after = _deal_with_lost_commits(checkout, git, anchor, after)
    if anchor != before.head and not checkout.scanner.descends(after, before):
        keep(checkout, git, before.branch, before.head)
    if after.head != before.head and not Commits(git, checkout.base, after.head).work:
        checkout.ownership.move_base(after.head)  # Other people's commits are no work in hand.
    return after


def _moves_since(git: Git, before: Scan, refs: Refs | None) -> list[history.Entry]:
    entries = history.reflog(git)
    if refs:
        return list(itertools.takewhile(lambda entry: entry not in refs.latest_moves, entries))
    if not any(entry.commit == before.head for entry in entries):
        return entries[:1]
    return list(itertools.takewhile(lambda entry: entry.commit != before.head, entries))


def _user_switched(git: Git, before: Scan) -> bool:
    """The agent's switches leave only the run's name in the reflog, so any entry in git's own words is the user's."""
    entries = history.reflog(git)
    if not any(entry.is_the_runs for entry in entries):
        return True
    for entry in entries:
        if entry.action.startswith("Branch: renamed"):
            return True
        switch = _SWITCH.fullmatch(entry.action)
        if switch:
            return switch["old"] == (before.branch or before.head) and switch["new"] != switch["old"]
    return False


def _switch_back(checkout: Checkout, git: Git, after: Scan, refs: Refs | None) -> Scan:
    """The agent's work comes along. If it cannot, HEAD stays where it is, and the run will stop."""
    before = checkout.ownership.scan
    tip = git.resolve(f"refs/heads/{before.branch}") if before.branch else before.head
    if before.head and not tip:
        return after
    gained = Commits(git, tip, after.head)
    left_behind = git.touched_by(Commits(git, after.head, tip).all)
    work = (after.files.keys() | gained.work_paths) - checkout.bookkeeping
    if not work.isdisjoint(left_behind | gained.their_paths):
        return after

    is_ahead = gained.are_all_work and (not tip or git.contains(after.head, tip))
    target = after.head if is_ahead else tip
    message = f"{git.reflog_action}: undo a switch"
    if before.branch:
        if target != tip:
            git("update-ref", "-m", message, f"refs/heads/{before.branch}", target, tip)
        git("symbolic-ref", "-m", message, "HEAD", f"refs/heads/{before.branch}")
    else:
        git("update-ref", "-m", message, "--no-deref", "HEAD", target)
    _carry_work(git, after, target, gained)

    remark = f"The agent switched to {after.branch or 'no branch'}. It was switched back, with its work."
    if after.branch and refs and f"refs/heads/{after.branch}" not in refs.idle:
        git.attempt("update-ref", "-d", f"refs/heads/{after.branch}", after.head)
        remark += " That branch was of its own making, and is gone."
    elif after.branch and gained.work:
        remark += f" Its commits stay on {after.branch} too."
    checkout.run.recorder.remark(remark)
    return checkout.scanner.scan()


def _deal_with_lost_commits(checkout: Checkout, git: Git, anchor: str, after: Scan) -> Scan:
    """HEAD no longer holds the anchor, and it was not the user who moved it last."""
    lost = Commits(git, after.head, anchor)
    holds_the_base = not checkout.base or git.contains(after.head, checkout.base)
    is_work_in_hand = holds_the_base and anchor == checkout.head and lost.are_all_own
    if is_work_in_hand:  # The agent may redo the commits of its work in hand.
        return after
    gained = Commits(git, anchor, after.head)
    was_rebased = not lost.all and not gained.are_all_work
    if was_rebased or not history.reflog(git, 1):
        keep(checkout, git, after.branch, anchor)
        return after
    git.move_head(anchor, "undo a reset", expected=after.head)
    _carry_work(git, after, anchor, gained)
    checkout.run.recorder.remark(f"The agent reset or rewrote commit {anchor[:12]}. It was put back.")
    return checkout.scanner.scan()


def _carry_work(git: Git, was: Scan, head: str, gained: Commits) -> None:
    """HEAD has been moved. The files follow it, except those that hold work, which is now uncommitted."""
    differing = set(git.changed(was.head, head))
    work = differing & (was.files.keys() | gained.work_paths)
    git.restore(head, differing - work)
    git.unstage(head, work)
