"""Reverting commits all at once or not at all. The result is worked out beside the checkout before any file changes."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence

from wiggum.engine.checkout.commits import while_the_message_is_read
from wiggum.errors import UserError
from wiggum.reporting.commits import tree_before
from wiggum.system import child, files
from wiggum.system.git import UNTRACKED, Git, commit_argv
from wiggum.system.output import listed, one_line
from wiggum.views import style


def revert(
    git: Git,
    commits: list[str],
    bookkeeping: Collection[str],
    plan_text: str,
    plan_path: str,
    messages: Sequence[str],
    signoff: bool,
) -> str:
    """Revert them in this order, and write the plan. Returns the new commit, or "" if there was nothing to commit."""
    head = git.resolve("HEAD")
    tree = head
    for commit in commits:
        tree = _without(git, tree, commit, bookkeeping)
    code = git.changed(head, tree)
    _refuse_to_overwrite(git, head, code)

    plan = os.path.relpath(plan_path, git.repo.root)
    is_carried = not plan.startswith("../") and plan in git.listing(head, [plan])
    if is_carried and plan in git.status().entries:
        style.mention(f"{files.shown(plan_path)} has uncommitted edits, so it stays out of the commit.")
        is_carried = False
    text_before = files.read_exact(plan_path)
    try:
        git.restore(tree, code)
        files.replace(plan_path, plan_text)
        _commit(git, head, {*code, plan} if is_carried else set(code), messages, signoff)
    except BaseException:
        if git.resolve("HEAD") == head:
            git.restore(head, code)
            files.replace(plan_path, text_before)
            git.unstage(head, [plan] if is_carried else [])
        raise
    made = git.resolve("HEAD")
    return "" if made == head else made


def _without(git: Git, tree: str, commit: str, bookkeeping: Collection[str]) -> str:
    """This is git's own three-way merge, which follows renames. Ticks would conflict, so the plan is kept out of it."""
    parent, in_its_merge = tree_before(git, commit)
    if in_its_merge:
        problem = f"{commit[:7]} also settles a conflict with what the agent pulled, in {listed(in_its_merge)}."
        raise UserError(f"{problem} Nothing was changed. Revert the task's work by hand.")
    as_now = git.listing(tree, bookkeeping)
    entries = {path: as_now.get(path) for path in bookkeeping}
    base = git.tree(commit, entries=entries)
    theirs = git.tree(parent, entries=entries)
    merged, conflicts = git.merged(base, tree, theirs)
    if not conflicts:
        return merged
    problem = f"reverting {commit[:7]} conflicts with later changes to {listed(conflicts)}."
    raise UserError(f"{problem} Nothing was changed. Undo the later task first, or use git revert.")


def _refuse_to_overwrite(git: Git, head: str, paths: list[str]) -> None:
    """An ignored file, or a folder of the user's, may stand where a deleted file is to come back."""
    committed = git.listing(head, paths)
    uncommitted = {*git.status().entries, *git.hidden_files()}
    in_the_way = uncommitted.intersection(paths)
    for path in set(paths).difference(committed):
        if _holds_more_than(git.repo.root, path, committed):
            in_the_way.add(path)
        in_the_way.update(other for other in uncommitted if path.startswith(other + "/"))
    if in_the_way:
        raise UserError(
            f"uncommitted changes are in the way: {listed(in_the_way)}. Commit or move them. Nothing was changed."
        )


def _holds_more_than(root: str, path: str, going: Collection[str]) -> bool:
    """Whether anything would still stand at the path once these files are gone. An empty folder is someone's too."""
    full_path = os.path.join(root, path)
    names = os.listdir(full_path) if files.is_folder(full_path) else []
    if names:
        return any(_holds_more_than(root, f"{path}/{name}", going) for name in names)
    return os.path.lexists(full_path) and path not in going


def _commit(git: Git, head: str, paths: set[str], messages: Sequence[str], signoff: bool) -> None:
    """Each message is barer than the last. Whatever else the user has staged stays staged."""
    git.stage(paths)
    entries = git.status().entries
    staged = {path for path, entry in entries.items() if entry.staged not in ("", UNTRACKED)}
    if staged.isdisjoint(paths):
        return
    with git.index_without(staged - paths, head) as env:
        for message in while_the_message_is_read(git, messages):
            done = child.capture(commit_argv(message, signoff), cwd=git.repo.root, env={**git.env, **env})
            if done.code == 0:
                return
    complaint = one_line(os.fsdecode(done.err + done.out), 400)
    raise UserError(f"git would not commit the revert, so nothing was changed: {complaint}")
