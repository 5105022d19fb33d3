"""Submodules in a copy. Each is a repository of its own, and its commits go back to the user's."""

from __future__ import annotations

import os
from collections.abc import Collection

from wiggum.system.git import SUBMODULE, Git
from wiggum.system.repo import find

_LOCALLY = ("-c", "protocol.file.allow=always")


def _pointers(git: Git) -> dict[str, str]:
    """The commit that the index has for each submodule."""
    if not os.path.exists(os.path.join(git.repo.root, ".gitmodules")):
        return {}
    found = {}
    for record in git.records("ls-files", "--stage", "-z"):
        if record.startswith(SUBMODULE):
            details, path = record.split("\t", 1)
            found[path] = details.split()[1]
    return found


def _inner(git: Git, path: str) -> Git | None:
    """The submodule's own repository, if it is initialised."""
    folder = os.path.join(git.repo.root, path)
    found = find(folder)
    return Git(found, git.env) if found and found.root == folder else None


def check_out(git: Git, source: Git, only: Collection[str] | None = None) -> None:
    """Put each submodule at the commit that the index names. One that `source` has, and we lack, is cloned."""
    for path, commit in _pointers(git).items():
        theirs = _inner(source, path)
        if theirs is None or (only is not None and path not in only):
            continue
        ours = _inner(git, path)
        if ours is None:
            ours = _clone(git, theirs, path)
        elif ours.resolve("HEAD") == commit:
            continue
        if not ours.resolve(commit + "^{commit}"):
            ours.attempt(*_LOCALLY, "fetch", "--quiet", theirs.repo.root, "+refs/wiggum/*:refs/wiggum/*", "HEAD")
        ours.attempt("checkout", "--quiet", "--detach", commit)
        check_out(ours, theirs)


def _clone(git: Git, theirs: Git, path: str) -> Git:
    git(*_LOCALLY, "clone", "--quiet", "--no-checkout", "--", theirs.repo.root, path)
    ours = _inner(git, path)
    assert ours
    ours.attempt("checkout", "--quiet", "--detach")
    return ours


def hand_over(git: Git, receiver: Git) -> list[str]:
    """Copy the commits that only these submodules have to those of `receiver`. Returns where each is kept.

    If `receiver` has not initialised a submodule, its commits go into `receiver` itself.
    """
    kept = []
    for path in _pointers(git):
        ours = _inner(git, path)
        if ours is None:
            continue
        theirs = _inner(receiver, path) or receiver
        tips = ours("rev-list", "--no-walk", "HEAD", "--branches", "--").split()
        for commit in tips:
            if theirs.resolve(commit + "^{commit}"):
                continue
            is_the_agents = _is_unpublished(ours, commit)
            if is_the_agents or theirs is not receiver:
                ref = ours.pin(commit)
                theirs(*_LOCALLY, "fetch", "--quiet", "--no-tags", ours.repo.root, f"{ref}:{ref}")
            if is_the_agents:
                kept.append(f"A commit that the agent made in {path} is kept as {ref} in {theirs.repo.root}")
        kept += hand_over(ours, theirs)
    return kept


def _is_unpublished(git: Git, commit: str) -> bool:
    return bool(git("rev-list", "-n1", commit, "--not", "--remotes", "--"))


def bring_up_to_date(git: Git, old: str, new: str) -> None:
    """A landing has moved the user's branch. Their submodules follow, unless they have changes of their own there."""
    pointers = _pointers(git)
    if not pointers:
        return
    for path in pointers.keys() & git.changed(old, new):
        inner = _inner(git, path)
        is_where_it_was = inner and git.listing(old, [path]).get(path) == f"{SUBMODULE} {inner.resolve('HEAD')}"
        if inner and is_where_it_was:
            inner.attempt("checkout", "--quiet", "--detach", "--no-overwrite-ignore", pointers[path])
