"""What git is in the middle of: an operation that is unfinished, or a command that holds the index."""

from __future__ import annotations

import os
from typing import NamedTuple

from wiggum.system import files, proctable
from wiggum.system.git import Git
from wiggum.system.repo import Repo

# While an operation is unfinished, git's folder has one of these files.
_MARKERS = {
    "rebase-merge/head-name": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply/last": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer/head": "cherry-pick",
    "BISECT_START": "bisect",
}
_REFS_UNDER_REFTABLE = ("CHERRY_PICK_HEAD", "REVERT_HEAD")


class Operation(NamedTuple):
    name: str

    @property
    def way_out(self) -> str:
        return "git bisect reset" if self.name == "bisect" else f"git {self.name} --abort"


def unfinished(git: Git) -> Operation | None:
    folder = git.repo.git_dir
    for marker, name in _MARKERS.items():
        if os.path.exists(os.path.join(folder, marker)):
            return Operation(name)
    if os.path.exists(os.path.join(folder, "MERGE_MSG")) and git.repo.uses_reftable:
        for ref in _REFS_UNDER_REFTABLE:
            if git.resolve(ref):
                return Operation(_MARKERS[ref])
    return None


def index_lock(repo: Repo) -> str:
    """The path of the lock, if it is there. When wiggum runs as a hook of `git commit -a`, that is its caller's."""
    if os.environ.get("GIT_INDEX_FILE", "").endswith(".lock"):
        return ""
    path = os.path.join(repo.git_dir, "index.lock")
    return path if os.path.exists(path) else ""


def a_git_is_at_work(repo: Repo, started_by: float) -> bool:
    checkouts = [os.path.dirname(repo.common_dir), repo.root, *repo.worktrees()]
    for process in proctable.table().values():
        if process.name != "git" or process.started > started_by:
            continue
        folder = proctable.working_directory(process.pid)
        if not folder or any(files.inside(folder, checkout) for checkout in checkouts):
            return True
    return False


def is_abandoned(repo: Repo, lock: str) -> bool:
    """A git that was killed leaves its lock. One that is older than every live git here has no owner."""
    made = files.changed_at(lock)
    if made is None or a_git_is_at_work(repo, started_by=made + 0.1):
        return False
    return files.changed_at(lock) == made  # Otherwise a new git has taken the lock meanwhile.
