"""Telling that an agent is at work from the files that it edits, for one that prints nothing meanwhile."""

from __future__ import annotations

import os

from wiggum.engine.checkout.scan import Scanner
from wiggum.system import files
from wiggum.system.git import Git


def last_edit(scanner: Scanner, git: Git | None) -> float:
    """When a file of the project last changed. Ignored files, such as a server's log, do not count."""
    changed = git.status().entries if git else scanner.scan().files
    paths = [scanner.full(path) for path in changed if not scanner.is_ours(path)]
    times = [_changed_or_removed_at(path) for path in paths]
    if git:  # What the agent has committed is not among those.
        times.append(files.changed_at(os.path.join(git.repo.git_dir, "COMMIT_EDITMSG")) or 0)
    return max(times, default=0)


def _changed_or_removed_at(path: str) -> float:
    return files.changed_at(path) or files.changed_at(os.path.dirname(path)) or 0
