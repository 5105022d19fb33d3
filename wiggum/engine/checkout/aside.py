"""Setting a task's work aside on a branch, and taking it up again."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable
from typing import NamedTuple

from wiggum.engine import commit_message
from wiggum.engine.checkout import merging, secret_gate, tidying
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.run import Run
from wiggum.plan.model import slug
from wiggum.plan.task import Task
from wiggum.runs import events
from wiggum.system import copying, files
from wiggum.system.git import Git
from wiggum.system.output import listed, one_line

NO_TASK_KEY = ""  # Work that is no task's, such as a loop's, waits under this key.
ANY_VERSION = "*"
_NAMING = threading.Lock()  # Two workers must not choose the same name for a branch.


class TaskName(NamedTuple):
    """What the journal knows a task by."""

    key: str
    title: str

    @classmethod
    def of(cls, task: Task) -> TaskName:
        return cls(task.key, one_line(task.label))

    @property
    def unfinished(self) -> str:
        """The message of a commit that only keeps its work. `git log --grep=^Unfinished:` finds such commits."""
        subject = commit_message.conventional(f"Keep unfinished work on {self.title}")
        body = one_line(f"Unfinished: {self.title}", commit_message.LONGEST_LINE)
        return commit_message.harmless(f"{subject}\n\n{body}")


def of_no_task(run: Run) -> TaskName:
    """Such as a loop's work, or a repair at the verdict."""
    return TaskName(NO_TASK_KEY, os.path.basename(run.place.subject))


def set_aside(checkout: Checkout, task: TaskName, passed: Iterable[str]) -> None:
    """Save the work in hand, then put the checkout back as it was before the task."""
    if not checkout.unproven and not checkout.held_back:
        return
    conflicts = checkout.conflicts
    if not conflicts.unresolved or conflicts.saved_as is None:  # Otherwise a branch has it as before the merge.
        save(checkout, task, passed)
        if conflicts.saved_as != task.key:
            forget_version_before_the_merge(checkout)
    drop_work(checkout)


def save_before_a_merge(checkout: Checkout, task: TaskName) -> None:
    if checkout.conflicts.saved_as is None:
        save(checkout, task, quiet=True)
        checkout.conflicts.saved_as = task.key


def forget_version_before_the_merge(checkout: Checkout) -> None:
    if checkout.users_git and checkout.conflicts.saved_as is not None:
        clear(checkout.run, checkout.users_git, checkout.conflicts.saved_as)


def drop_work(checkout: Checkout) -> None:
    git = checkout.git
    assert git
    tidying.put_back_lent(checkout, sorted(checkout.held_back))
    paths = checkout.ownership.run_files
    git.restore(checkout.base, paths)
    checkout.set_pulled(())
    checkout.ownership.replaced(paths, checkout.base)
    checkout.accept()


def save(checkout: Checkout, task: TaskName, passed: Iterable[str] = (), quiet: bool = False) -> None:
    """Put the work in hand, which has `passed` these steps, on the task's branch. What no commit may take is kept."""
    git, users = checkout.git, checkout.users_git
    assert git and users
    if not checkout.authored and not checkout.held_back:
        return
    with_secrets = secret_gate.with_secrets(checkout, checkout.authored - checkout.untracked_by_the_work)
    beside = {path: keep_edit(checkout, path) for path in checkout.held_back}
    for path in sorted(with_secrets):
        kept = checkout.backups.rescue(checkout.full(path))
        beside[path] = [ANY_VERSION, kept]
        checkout.run.recorder.remark(f"{path} holds a secret, so it is on no branch. It is kept in {files.shown(kept)}")
    tree = checkout.tree(checkout.ownership.run_files - with_secrets)
    commit = git.snapshot(tree, [checkout.base, *checkout.pulled], task.unfinished)
    git.send(users, commit, known=checkout.base)
    with _NAMING:
        branch = _branch_for(checkout.run, users, task)
        earlier = _tip(users, branch)
        if earlier:  # A task has one branch. What that held before stays in its history.
            commit = users.snapshot(commit, [commit, earlier], task.unfinished)
        event = events.Aside(
            type="aside", key=task.key, task=task.title, branch=branch, base=checkout.base, commit=commit, quiet=quiet
        )
        event.update({"beside": beside, "passed": sorted(passed), "pulled": checkout.pulled})
        checkout.run.recorder.emit(event)
        users("update-ref", f"refs/heads/{branch}", commit)


def undo_edits(checkout: Checkout) -> None:
    """Put back the lent files that the agent has changed. Its versions are kept."""
    paths = sorted(checkout.held_back)
    for path in paths:
        keep_edit(checkout, path)
    if paths:
        tidying.put_back_lent(checkout, paths)
        checkout.rescan(Author.TOOL)


def keep_edit(checkout: Checkout, path: str) -> list[str]:
    """Returns the digest of a lent file, and where the agent's version of it is kept, unless it removed that."""
    kept = checkout.backups.rescue(checkout.full(path)) if os.path.lexists(checkout.full(path)) else ""
    where = f"Its version is in {files.shown(kept)}" if kept else "It had removed it."
    checkout.run.recorder.remark(f"The agent changed your uncommitted {path}, which stays as you had it. {where}")
    return [checkout.ownership.lent[path].digest, kept]


def take_up(checkout: Checkout, key: str) -> str:
    """Bring back any work that was set aside for a task. Returns what to tell the agent."""
    run = checkout.run
    git = checkout.users_git
    entry = run.recorder.state.aside.get(key)
    tip = _tip(git, entry["branch"]) if git and entry else ""
    if not git or not entry or not tip or checkout.conflicts.saved_as == key:
        return ""
    merge = merging.of(checkout, entry["base"], tip)
    pulled = [commit for commit in entry.get("pulled", ()) if not git.contains(checkout.base, commit)]
    if pulled:
        checkout.set_pulled(dict.fromkeys([*checkout.pulled, *pulled]))
    merging.apply(checkout, merge, checkout.base)
    if pulled:  # That merge may have been left half done.
        checkout.conflicts.add_if_marked(merge.paths)
    _take_up_beside(checkout, entry.get("beside", {}))
    checkout.rescan(Author.TOOL)
    run.recorder.say(f"Took up the work that was set aside on {entry['branch']}.")
    if merge.conflicts:
        checkout.conflicts.saved_as = key
        return f"The work of an earlier attempt is in the tree. Resolve its conflicts: {listed(merge.conflicts, 50)}"
    checkout.on_change()
    clear(run, git, key)
    return "The work of an earlier attempt is in the tree, uncommitted."


def _take_up_beside(checkout: Checkout, beside: dict[str, list[str]]) -> None:
    """The edits to lent files come back all together or not at all, since a new file may be a lent one that moved."""
    lent = checkout.ownership.lent
    edits = {path: before for path, (before, _) in beside.items() if before != ANY_VERSION}
    are_free = all(path not in lent and before == checkout.scanner.digest(path) for path, before in edits.items())
    for path, (_, kept) in beside.items():
        is_free = are_free if path in edits else path not in lent
        if is_free and (not kept or os.path.lexists(kept)):  # Old copies are pruned.
            copying.over(kept, checkout.full(path))


def clear(run: Run, git: Git, key: str) -> None:
    """The work has landed, or is back in a tree. A branch that someone has added to is kept."""
    entry = run.recorder.state.aside.get(key)
    if entry:
        delete_if_unused(git, entry["branch"], entry["commit"])
        run.recorder.emit(events.Reclaimed(type="reclaimed", key=key))


def delete_if_unused(git: Git, branch: str, commit: str) -> None:
    """Not if the user has moved it from that commit, or has it checked out."""
    if not checked_out_in(git, branch):
        git.attempt("update-ref", "-d", f"refs/heads/{branch}", commit)


def checked_out_in(git: Git, branch: str) -> str:
    """The work tree that has the branch, or "" if none does."""
    return git("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}")


def waiting(run: Run, git: Git) -> list[events.Aside]:
    """The work that is still on a branch."""
    return [entry for entry in run.recorder.snapshot().aside.values() if _tip(git, entry["branch"])]


def waiting_paths(run: Run, git: Git) -> set[str]:
    return {path for entry in waiting(run, git) for path in git.changed(entry["base"], entry["commit"])}


def _branch_for(run: Run, git: Git, task: TaskName) -> str:
    entry = run.recorder.state.aside.get(task.key)
    if entry and not checked_out_in(git, entry["branch"]):
        return entry["branch"]
    name = slug(task.title)[:40].rstrip("-") or task.key or "work"
    names = files.numbered(f"{git.branch_prefix}/{os.path.basename(run.place.home)}/{name}")
    return next(branch for branch in names if not _tip(git, branch))


def _tip(git: Git, branch: str) -> str:
    return git.resolve(f"refs/heads/{branch}")
