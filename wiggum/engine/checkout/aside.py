"""Setting a task's work aside on a branch, and taking it up again."""

from __future__ import annotations

import os
import threading
from typing import NamedTuple

from wiggum.engine import commit_message
from wiggum.engine.checkout import history, secret_gate
from wiggum.engine.checkout.checkout import Checkout, Use
from wiggum.engine.checkout.history import Commits
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.run import Run
from wiggum.plan.model import slug
from wiggum.plan.task import Task
from wiggum.runs import events
from wiggum.system import files
from wiggum.system.git import Git
from wiggum.system.output import one_line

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


def set_aside(checkout: Checkout, task: TaskName) -> None:
    """Save the work in hand, then put the checkout back as it was before the task."""
    git = checkout.git
    ownership = checkout.ownership
    if not git or not checkout.unproven or checkout.is_disturbed:
        return
    head = checkout.head
    base = checkout.base
    is_a_workers = checkout.use is Use.PRIVATE and not ownership.scan.branch  # No branch moves with its HEAD.
    if not is_a_workers and not history.may_take_back(git, base, head):
        if Commits(git, base, head).work:
            checkout.run.recorder.remark(f'Commits for "{task.title}" stay on the branch, and are not proven.')
        base = head  # Other people's commits stay, so the agent's commits among them must stay too.
    paths = ownership.run_files.union(git.changed(base, head)) - ownership.user_files - checkout.bookkeeping
    if paths:
        at_base = git.listing(base, checkout.bookkeeping)
        bookkeeping = {path: at_base.get(path) for path in checkout.bookkeeping_in_tree}
        harmless = ownership.run_files - secret_gate.keep_off_a_branch(checkout, ownership.run_files)
        commit = git.snapshot(head, harmless, task.unfinished, bookkeeping)
        put_on_branch(checkout.run, git, task, base, commit, quiet=False)
    if head != base:
        git.move_head(base, "undo work that is set aside", expected=head)
    git.restore(base, paths)
    operation = checkout.obstacles.agents_operation if checkout.obstacles else None
    if operation:
        git.attempt(operation.name, "--quit")
    ownership.rescan(Author.AGENT)
    ownership.accept()


def put_on_branch(run: Run, git: Git, task: TaskName, base: str, commit: str, quiet: bool) -> None:
    """A task has one branch. What the branch held before stays in its history."""
    with _NAMING:
        branch = _branch_for(run, git, task)
        earlier = _tip(git, branch)
        if earlier:
            parents = ("-p", commit, "-p", earlier)
            message = task.unfinished
            commit = git("commit-tree", "--no-gpg-sign", commit + "^{tree}", *parents, "-m", message)
        run.recorder.emit(
            events.Aside(
                type="aside", key=task.key, task=task.title, branch=branch, base=base, commit=commit, quiet=quiet
            )
        )
        git("update-ref", f"refs/heads/{branch}", commit)


def take_up(checkout: Checkout, key: str) -> str:
    """Bring back any work that was set aside for a task. Returns what to tell the agent."""
    run = checkout.run
    git = checkout.git
    entry = run.recorder.state.aside.get(key)
    if not git or not entry or not _tip(git, entry["branch"]):
        return ""
    branch = entry["branch"]
    patch = git.raw("diff-tree", "-r", "-p", "--binary", git.or_empty(entry["base"]), f"refs/heads/{branch}")
    if not _apply(git, patch):
        return f"An earlier attempt is on the branch {branch}. It no longer applies as it is; take what helps."
    checkout.ownership.rescan(Author.AGENT)
    clear(run, git, key)
    run.recorder.say(f"Took up the work that was set aside on {branch}.")
    return "The work of an earlier attempt is in the tree, uncommitted."


def clear(run: Run, git: Git, key: str) -> None:
    """The work has landed, or is back in a tree. A branch that someone has added to is kept."""
    entry = run.recorder.state.aside.get(key)
    if entry:
        git.attempt("update-ref", "-d", f"refs/heads/{entry['branch']}", entry["commit"])
        run.recorder.emit(events.Reclaimed(type="reclaimed", key=key))


def waiting(run: Run, git: Git) -> list[events.Aside]:
    """The work that is still on a branch."""
    return [entry for entry in run.recorder.state.aside.values() if _tip(git, entry["branch"])]


def _apply(git: Git, patch: bytes) -> bool:
    if git.attempt("apply", "--whitespace=nowarn", stdin=patch).code == 0:
        return True
    return git.attempt("apply", "--reverse", "--check", stdin=patch).code == 0  # A run that crashed had applied it.


def _branch_for(run: Run, git: Git, task: TaskName) -> str:
    entry = run.recorder.state.aside.get(task.key)
    if entry:
        return entry["branch"]
    name = slug(task.title)[:40].rstrip("-") or task.key
    names = files.numbered(f"{history.branch_prefix(git)}/{os.path.basename(run.place.home)}/{name}")
    return next(branch for branch in names if not _tip(git, branch))


def _tip(git: Git, branch: str) -> str:
    return git.resolve(f"refs/heads/{branch}")
