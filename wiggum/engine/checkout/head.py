"""Whatever git a child has run, HEAD goes back to where it was. What it committed becomes uncommitted work again."""

from __future__ import annotations

import os
import re

from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.scan import Scan
from wiggum.system import files, git_state
from wiggum.system.git import Git

MAX_SUBJECTS = 50


def end_what_is_half_done(checkout: Checkout, git: Git) -> None:
    """A merge may stay open. In the middle of a rebase, the tree would lack commits that have landed."""
    operation = git_state.unfinished(git)
    if operation and operation.name in ("cherry-pick", "revert"):
        git.attempt(operation.name, "--quit")
    elif operation and operation.name != "merge":
        git.attempt("add", "--update")  # Git stashes no file that is marked as in conflict.
        edits = git("stash", "create")
        git.attempt(*operation.way_out.split()[1:])
        if edits:
            git("stash", "store", "--message", f"Edits from the agent's unfinished {operation.name}", edits)
        stashed = " Its edits went to a stash." if edits else ""
        checkout.run.recorder.remark(f"The agent left a git {operation.name} unfinished. It was called off.{stashed}")


def put_back(checkout: Checkout, git: Git, now: Scan) -> bool:
    """Returns whether HEAD had moved."""
    was = checkout.ownership.scan
    has_moved = (now.head, now.branch) != (was.head, was.branch)
    merging = checkout.pulled
    if not has_moved and not merging:
        return False
    gained = _commits(git, [now.head, *merging], less=[was.head])
    own = _commits(git, [now.head, *merging], less=[was.head, *_other_peoples(checkout, git, now)])
    theirs = [commit for commit in gained if commit not in own]
    pulled = git("merge-base", "--independent", *theirs).split() if theirs and now.branch == was.branch else []
    if has_moved:
        _note_subjects(checkout, git, own)
        _go_back(checkout, git, now, own, pulled)
    if pulled != merging:
        checkout.set_pulled(pulled)
    return has_moved


def _commits(git: Git, tips: list[str], less: list[str]) -> dict[str, None]:
    """Oldest first."""
    wanted = "".join(f"{name}\n" for name in (*tips, *(f"^{commit}" for commit in less)) if name not in ("", "^"))
    return dict.fromkeys(git("rev-list", "--reverse", "--ignore-missing", "--stdin", stdin=wanted.encode()).split())


def _other_peoples(checkout: Checkout, git: Git, now: Scan) -> list[str]:
    """All that was fetched, and what the user's branches and tags have."""
    users = checkout.users_git
    assert users
    fetched = os.fsdecode(git.attempt("rev-parse", "--remotes").out).split()
    fetched += re.findall(r"(?m)^[0-9a-f]{40,}", files.read_if_present(os.path.join(git.repo.git_dir, "FETCH_HEAD")))
    if checkout.copy:
        return [*fetched, users.resolve("HEAD"), *users("rev-parse", "--branches", "--tags", "--remotes").split()]
    moved = [f"--exclude={branch}" for branch in (now.branch, checkout.ownership.scan.branch) if branch]
    return [*fetched, *users("rev-parse", *moved, "--branches").split()]


def _note_subjects(checkout: Checkout, git: Git, own: dict[str, None]) -> None:
    """A rebase makes the commits that have landed anew. Those are none of the agent's."""
    if own:
        subjects = git("show", "--no-patch", "--no-merges", "--format=%s", *list(own)[-MAX_SUBJECTS:], "--").split("\n")
        landed = git.attempt("log", "--format=%s", checkout.head, "--not", *list(own)[-1:], "--").out
        new = [subject for subject in subjects if subject and os.fsencode(subject) not in landed.split(b"\n")]
        checkout.agents_subjects = list(dict.fromkeys([*checkout.agents_subjects, *new]))[-MAX_SUBJECTS:]


def _go_back(checkout: Checkout, git: Git, now: Scan, own: dict[str, None], pulled: list[str]) -> None:
    """A file that differs only through a switch or a reset goes back with HEAD."""
    was = checkout.ownership.scan
    work = git.touched_by(own).union(now.files)
    for commit in pulled:
        work.update(git.changed(git.fork_point(was.head, commit), commit))
    if was.branch:
        git.move(f"refs/heads/{was.branch}", was.head, "take the agent's commits as work in hand")
        git("symbolic-ref", "HEAD", f"refs/heads/{was.branch}")
    else:
        git("update-ref", "--no-deref", "HEAD", was.head)
    git.restore(was.head, set(git.changed(was.head, now.head)) - work)
    if now.branch not in ("", was.branch) and checkout.copy and own:  # Its work has come along.
        git.move(f"refs/heads/{now.branch}", "", "")
