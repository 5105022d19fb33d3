"""A test that the user has not committed is an old test too. Where the work may change it, it judges as it was lent."""

from __future__ import annotations

import os

from wiggum.engine.checkout import changes
from wiggum.engine.checkout.changes import FileChange
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.proof.reading import conventions
from wiggum.system import files, secrets
from wiggum.system.git import Git


def changed(checkout: Checkout, base: str) -> tuple[str, list[FileChange]]:
    """The base with each changed one as it was lent, and the changes to them."""
    git, users = checkout.git, checkout.users_git
    tests = [path for path in checkout.ownership.edited if conventions.is_test(checkout.from_cwd(path))]
    kept = [path for path in tests if _can_go_into_git(checkout, path)]
    if not git or not users or not kept:
        return base, []
    before = git.tree(base, entries={path: _entry(git, path, _original(checkout, path)) for path in kept})
    git.send(users, before, known=checkout.head)  # The verdict of a later run may need it.
    return before, changes.since(checkout, before, kept)


def _original(checkout: Checkout, path: str) -> str:
    if checkout.copy:
        return checkout.copy.original(path)
    return checkout.backups.path(path, checkout.ownership.lent[path].digest)


def _can_go_into_git(checkout: Checkout, path: str) -> bool:
    """The version that was lent is still there, and holds no secret."""
    original = _original(checkout, path)
    if not files.is_plain_file(original) or checkout.scanner.digest(original) != checkout.ownership.lent[path].digest:
        return False
    return not secrets.is_a_file_of_secrets(path) and not secrets.find(changes.text_on_disk(original))


def _entry(git: Git, path: str, original: str) -> str:
    mode = "100755" if os.access(original, os.X_OK) else "100644"
    blob = git("hash-object", "-w", f"--path={path}", "--", original)
    return f"{mode} {blob}"
