"""The user's other branches, and their stash. wiggum moves no branch but the run's, so it keeps and tells."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import NamedTuple

from wiggum.engine.checkout import history
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.scan import Scan
from wiggum.system import files
from wiggum.system.git import STASH, Git
from wiggum.system.output import listed


class Refs(NamedTuple):
    """How they stood before a call."""

    idle: dict[str, str]
    stashes: list[str]
    latest_moves: list[history.Entry]
    log_written: int

    @classmethod
    def of(cls, git: Git) -> Refs:
        idle = git.idle_refs()
        stashes = git.stashes() if idle.pop(STASH, "") else []
        return cls(idle, stashes, history.reflog(git, 1), log_written(git))


def log_written(git: Git) -> int:
    """This changes whenever HEAD moves."""
    log = "reftable/tables.list" if git.repo.uses_reftable else "logs/HEAD"
    return files.modified_at(os.path.join(git.repo.git_dir, log))


def keep(checkout: Checkout, git: Git, branch: str, commit: str) -> None:
    ref = history.pin(git, commit, "rewritten")
    where = f"The branch {branch}" if branch else "HEAD"
    checkout.run.recorder.remark(f"{where} no longer holds commit {commit[:12]}. It is kept as {ref}.")


def tell_of_other_branches(checkout: Checkout, git: Git, before: Mapping[str, str]) -> None:
    """Keep the commits that they lost, and name those that the agent committed on."""
    now = git.idle_refs()
    set_aside = f"/{os.path.basename(checkout.run.place.home)}/"  # The run's workers move these.
    moved = [ref for ref in {*before, *now} - {STASH} if before.get(ref) != now.get(ref)]
    for ref in sorted(moved):
        branch = ref.removeprefix("refs/heads/")
        if set_aside in ref or branch == checkout.ownership.scan.branch:
            continue
        if ref in before and git.attempt("rev-list", "-n1", before[ref], "--not", "--branches", "--").out:
            keep(checkout, git, branch, before[ref])
        if ref in now and now[ref] != checkout.head and history.was_made_by_the_run(git, now[ref]):
            checkout.run.recorder.remark(f"The agent left commits on the branch {branch}.")


def restore_stashes(checkout: Checkout, git: Git, before: Refs, after: Scan) -> None:
    """On a clean tree, `git stash` saves nothing, and so the agent's `git stash pop` takes an entry of the user's."""
    if not before.stashes or not checkout.obstacles or not checkout.obstacles.agent_ran("stash"):
        return
    left = git.stashes()
    changed = checkout.scanner.changed(checkout.ownership.scan, after) - checkout.bookkeeping
    for stash in reversed(before.stashes):
        if stash not in left:
            git("stash", "store", "--message", git("log", "-1", "--format=%s", stash), stash)
            popped = (git.stashed_paths(stash) & changed) - checkout.ownership.scan.files.keys()
            for path in popped:
                checkout.ownership.recognise_as_users(path)
            remark = f"The agent dropped your stash {stash[:12]}. It is stored again."
            if popped:
                remark += f" What it had applied of it stays uncommitted: {listed(popped)}"
            checkout.run.recorder.remark(remark)


def just_stashed(checkout: Checkout, git: Git) -> set[str]:
    """The paths in a stash that was made since the last scan."""
    made = git.attempt("log", "-1", "--format=%ct", STASH, "--").out.strip()
    if not made or int(made) < int(checkout.ownership.scan.at):
        return set()
    return git.stashed_paths(STASH)
