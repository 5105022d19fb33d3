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
        return _pointer(os.path.join(self.git_dir, "commondir")) or self.git_dir

    def worktrees(self) -> dict[str, str]:
        """Each linked worktree's path, and the folder where git keeps its record."""
        folder = os.path.join(self.common_dir, "worktrees")
        records = (os.path.join(folder, name) for name in files.names(folder))
        return {os.path.dirname(path): it for it in records if (path := _pointer(os.path.join(it, "gitdir")))}


def _pointer(path: str) -> str | None:
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        target = os.fsdecode(file.read().removeprefix(b"gitdir: ").rstrip(b"\r\n"))
    return os.path.realpath(os.path.join(os.path.dirname(path), target))


def upwards(folder: str) -> Iterator[str]:
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder


def find(folder: str) -> Repo | None:
    for root in upwards(folder):
        dot_git = os.path.join(root, ".git")
        git_dir = _pointer(dot_git) or dot_git
        if os.path.exists(os.path.join(git_dir, "HEAD")):
            return Repo(root, git_dir)
    return None
