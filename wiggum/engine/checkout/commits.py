"""Committing the run's files, and no others. Hooks run, and may refuse or change things."""

from __future__ import annotations

import os
from collections.abc import Collection

from wiggum.engine.checkout.checkout import AGENT, Checkout, Rejection
from wiggum.engine.children import Child
from wiggum.engine.ending import Failed
from wiggum.runs import events
from wiggum.system.git import ARGV, UNTRACKED, Git
from wiggum.system.output import one_line


def commit(checkout: Checkout, message: str, step: str, only: Collection[str] | None = None) -> Rejection | None:
    """Commit the work in hand, or `only` these files, as they are on disk."""
    git, run, before, was_proven = checkout.git, checkout.run, checkout.scan, not checkout.unproven
    paths = before.files.keys() & (checkout.own | checkout.books if only is None else only)
    if not git or not checkout.commits or not paths:
        return None
    git.stage(paths)
    message = message[:8000].encode("utf-8", "replace").decode()
    others = {path: file for path, file in before.files.items() if path not in paths}
    staged = {path for path, file in others.items() if file.staged not in ("", UNTRACKED)}
    with git.index_without(staged, before.head) as env:
        argv = [*ARGV, "commit", "--quiet", "--message", message]
        ran = run.children.command(
            Child(argv, checkout.root, {**env, "GIT_REFLOG_ACTION": "wiggum"}, is_commit=True), "git commit"
        )
    if ran.code:
        return _refused(checkout, git, ran.code, ran.output, paths)
    nested = {path for path in paths if os.path.isdir(checkout.full(path))}
    if git.has_hooks() or nested:
        if staged:  # What a hook staged went to the other index.
            git.unstage("HEAD", set(git.changed(before.head, "HEAD")) - staged)
        checkout.absorb(AGENT)
        checkout.give_up_on(nested & checkout.own)
    else:  # Nothing else can have changed, so a second look would only cost time.
        checkout.scan = before._replace(head=git.resolve("HEAD"), files=others)
        checkout.own &= others.keys()
    if only is not None and was_proven:
        checkout.start = checkout.start._replace(head=checkout.scan.head)
    checkout.record()
    run.recorder.emit(
        events.Commit(type="commit", step=step, sha=checkout.scan.head, subject=one_line(message.split("\n")[0]))
    )
    return None


def _refused(checkout: Checkout, git: Git, code: int, output: str, paths: set[str]) -> Rejection | None:
    head = checkout.scan.head
    pending = paths.intersection(git.records("diff-index", "--cached", "--name-only", "-z", git.or_empty(head)))
    git.unstage(head, paths)
    checkout.absorb(AGENT)
    if not pending:  # There was nothing to commit, as with edits inside a submodule.
        checkout.give_up_on(checkout.own & paths)
        return None
    if code == 128:
        raise Failed(f"git commit failed: {one_line(output, 400)}", "Put that right, then run the same command.")
    return Rejection("the git commit hook", output, "hook")


def take_back(checkout: Checkout, head: str) -> None:
    """Undo our own commit on top of `head`. Its content stays in the tree."""
    assert checkout.git
    paths = checkout.git.changed(head, checkout.scan.head)
    checkout.git.move_head(head, "take back")
    checkout.git.unstage(head, set(paths))
    checkout.absorb(AGENT)
    checkout.run.recorder.emit(events.Retracted(type="retracted"))
