"""Finding the repository around a path without starting git, which keeps `status` and `top` quick."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

from wiggum.system import files


class Repo(NamedTuple):
    root: str
    git_dir: str

    @property
    def common_dir(self) -> str:
        """Where a linked worktree's objects and refs are."""
        return _read_pointer(os.path.join(self.git_dir, "commondir")) or self.git_dir

    @property
    def uses_reftable(self) -> bool:
        return os.path.isdir(os.path.join(self.git_dir, "reftable"))

    def plain_position(self) -> tuple[str, str] | None:
        """HEAD's commit and branch, if each is in a file of its own, as after any commit. Each task asks often."""
        branch = _read(os.path.join(self.git_dir, "HEAD")).partition("ref: refs/heads/")[2]
        commit = _read(os.path.join(self.common_dir, "refs/heads", branch)) if branch else ""
        return (commit, branch) if commit.isalnum() else None

    def worktrees(self) -> dict[str, str]:
        """Each linked worktree's path, and the folder where git keeps its record."""
        folder = os.path.join(self.common_dir, "worktrees")
        records = {}
        for name in files.names(folder):
            record = os.path.join(folder, name)
            dot_git = _read_pointer(os.path.join(record, "gitdir"))
            if dot_git:
                records[os.path.dirname(dot_git)] = record
        return records


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read()).strip()
    except OSError:
        return ""


def _read_pointer(path: str) -> str | None:
    """The path that one of git's pointer files holds, which may be relative to that file. None if there is no file."""
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        content = file.read()
    target = os.fsdecode(content.removeprefix(b"gitdir: ").rstrip(b"\r\n"))
    return os.path.realpath(os.path.join(os.path.dirname(path), target))


def upwards(folder: str) -> Iterator[str]:
    """The folder, and then each folder above it."""
    yield folder
    while os.path.dirname(folder) != folder:
        folder = os.path.dirname(folder)
        yield folder


def find(folder: str) -> Repo | None:
    for root in upwards(folder):
        dot_git = os.path.join(root, ".git")
        git_dir = _read_pointer(dot_git) or dot_git
        if os.path.exists(os.path.join(git_dir, "HEAD")):
            return Repo(root, git_dir)
    return None
