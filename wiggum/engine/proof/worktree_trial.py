"""Before money is spent, a step that is green in the user's checkout must be green in a new worktree."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping

from wiggum.engine.checkout import kinds, stock
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.lock import CheckoutLock
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.checkout.worktrees import Branch, Worktree, throw_away
from wiggum.engine.ending import Failed
from wiggum.engine.proof.checks import Checks
from wiggum.runs import place
from wiggum.system.output import one_line

MAX_PATHS_SUGGESTED = 8


def try_for_workers(
    checkout: Checkout, checks: Checks, green: Collection[str], tree: Worktree, env: Mapping[str, str]
) -> None:
    """The worktree is left as `setup` made it, for a worker."""
    if not green:
        return
    tree.create(checkout.cwd, checkout.head, ["--detach"])
    red = checks.red_among(green, "worktree", env, tree.local(checkout.cwd))
    tree.forget_changes()
    checkout.ownership.rescan(Author.USER)
    for step, ran in red.items():
        failure = _failure(checkout, tree, step, ran.output)
        tree.remove()
        raise failure


def try_for_a_branch(branch: Branch, checks: Checks, red: Mapping[str, str], env: Mapping[str, str]) -> None:
    """`red` has the output of each step that the baseline found red on the branch."""
    users = branch.users_checkout
    if not branch.is_untried:
        return
    for step, output in red.items():
        was_green_on_the_branch = step in users.run.recorder.state.green
        if (branch.is_new or was_green_on_the_branch) and _is_green_for_the_user(branch, checks, step, env):
            branch.make_anew_next_time()
            raise _failure(users, branch, step, output)


def _is_green_for_the_user(branch: Branch, checks: Checks, step: str, env: Mapping[str, str]) -> bool:
    users = branch.users_checkout
    if not checks.repeatable([step]):  # An autofix would change their files, so it runs on a stand-in.
        with throw_away(users, branch.name, ()) as stand_in:
            for path in _lacking(users, stand_in):
                if os.path.isdir(users.full(path)) and path not in users.ownership.user_files:
                    stand_in.link(users.full(path))
                else:
                    stand_in.copy(users.full(path))
            return not checks.red_among([step], "yours", env, stand_in.local(users.cwd))
    with CheckoutLock(users.run, place.store(users.cwd)).held():
        users.ownership.rescan(Author.USER)
        ran = checks.probe(step, "yours", env, users.cwd)
        stock.take(users, Author.CHECK)
    return ran.code == 0


def _lacking(users: Checkout, tree: Worktree) -> list[str]:
    """What the user's checkout has and the worktree has not. Dependency folders come first."""
    scan = users.ownership.scan
    untracked = [path for path in users.ownership.user_files if scan.files[path].new]
    paths = {path.rstrip("/") for path in (*users.scanner.ignored, *scan.caches, *untracked)}
    lacking = [path for path in paths if not os.path.lexists(tree.local(users.full(path)))]
    wanted = [path for path in lacking if not kinds.is_harmless(users.root, path) and path not in users.bookkeeping]
    return sorted(wanted, key=lambda path: (not kinds.holds_dependencies(users.root, path), path))


def _failure(users: Checkout, tree: Worktree, step: str, output: str) -> Failed:
    reason = f"`{step}` is green in your checkout and red in a new worktree: {one_line(output[-200:], 200)}"
    return Failed(reason.removesuffix(": "), _advice(users, _lacking(users, tree)))


def _advice(users: Checkout, lacking: Collection[str]) -> str:
    paths = [users.from_cwd(path) for path in lacking][:MAX_PATHS_SUGGESTED]
    if not paths:
        return "A worktree has only what is committed. Commit what the step needs, or add a setup line to .wiggumrc."
    return f"A worktree has only what is committed. Add to .wiggumrc: {kinds.setup_line(users.cwd, paths)}"
