"""What git is in the middle of: an operation that is unfinished, or a command that holds the index."""

from __future__ import annotations

import contextlib
import datetime
import json
import os
from collections.abc import Iterator
from typing import NamedTuple

from wiggum.system import files, proctable
from wiggum.system.git import Git
from wiggum.system.repo import Repo

# While an operation is unfinished, git's folder has one of these files. Each was written when it began.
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
_COMMANDS_THAT_BEGIN_ONE = ("merge", "pull", "rebase", "am", "cherry-pick", "revert", "bisect")


class Operation(NamedTuple):
    name: str
    began: float

    @property
    def way_out(self) -> str:
        return "git bisect reset" if self.name == "bisect" else f"git {self.name} --abort"


def unfinished(git: Git) -> Operation | None:
    folder = git.repo.git_dir
    for marker, name in _MARKERS.items():
        began = files.changed_at(os.path.join(folder, marker))
        if began:
            return Operation(name, began)
    began = files.changed_at(os.path.join(folder, "MERGE_MSG"))
    if began and git.repo.uses_reftable:
        for ref in _REFS_UNDER_REFTABLE:
            if git.resolve(ref):
                return Operation(_MARKERS[ref], began)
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


def tracing(path: str) -> dict[str, str]:
    """With this environment, every git command writes to the file when it starts and ends."""
    return {"GIT_TRACE2_EVENT": path, "GIT_TRACE2_EVENT_NESTING": "1"}


def was_traced(path: str, operation: Operation) -> bool:
    """Whether a command in that trace was beginning such an operation at the moment when this one began."""
    starts = {}
    for event in _events(path):
        if event["event"] == "cmd_name" and event["name"].startswith(_COMMANDS_THAT_BEGIN_ONE):
            starts[event["sid"]] = _moment(event["time"])
        elif event["event"] == "exit" and event["sid"] in starts:
            began = starts.pop(event["sid"]) - files.CLOCK_SLACK
            if began <= operation.began <= _moment(event["time"]):
                return True
    return False


def traced_commands(path: str) -> set[str]:
    return {event["name"] for event in _events(path) if event["event"] == "cmd_name"}


def _events(path: str) -> Iterator[dict[str, str]]:
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
        for line in file:
            with contextlib.suppress(ValueError):  # Another git may be half-way through its line.
                yield json.loads(line)


def _moment(text: str) -> float:
    return datetime.datetime.strptime(text, "%Y-%m-%dT%H:%M:%S.%f%z").timestamp()
