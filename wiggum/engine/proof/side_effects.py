"""A tracked file changed while a check ran. Did the check write it, or did the user save it?"""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Mapping

from wiggum.engine.checkout import worktrees
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.checkout.scan import Scanner
from wiggum.engine.ending import Failed
from wiggum.engine.proof.reading import conventions
from wiggum.system.git import GitError


def explain(checkout: Checkout, commands: Collection[str], env: Mapping[str, str]) -> None:
    """A lock file is a tool's. For any other, the commands run once more, where the user cannot reach."""
    unexplained = checkout.ownership.unexplained
    if not unexplained:
        return
    generated = {path for path in unexplained if conventions.is_lock_file(path)}
    if commands and unexplained - generated:
        with contextlib.suppress(Failed, GitError, OSError):  # If that cannot be tried, the files stay the user's.
            generated |= _written_in_a_worktree(checkout, commands, env, unexplained - generated)
    checkout.ownership.explain(generated)
    checkout.ownership.rescan(Author.USER)


def _written_in_a_worktree(
    checkout: Checkout, commands: Collection[str], env: Mapping[str, str], paths: Collection[str]
) -> set[str]:
    ownership = checkout.ownership
    with worktrees.throw_away(checkout, checkout.head, ownership.scan.files.keys() - ownership.unexplained) as tree:
        tree.link_dependencies(checkout)
        scanner = Scanner(tree.path, None, set())
        before = {path: scanner.digest(path) for path in paths}
        for command in commands:
            checkout.run.children.shell(command, tree.local(checkout.cwd), dict(env, WIGGUM_PHASE="verify"))
        return {path for path in paths if scanner.digest(path) != before[path]}
