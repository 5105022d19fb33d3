"""Setting a task's work aside on a branch, and taking it up again."""

from __future__ import annotations

import os
import threading

from wiggum.engine.checkout import user_work
from wiggum.engine.checkout.checkout import AGENT
from wiggum.engine.run import Run
from wiggum.engine.workspace import Workspace
from wiggum.plan.model import slug
from wiggum.runs import events
from wiggum.system import files
from wiggum.system.git import Git

_LOCK = threading.RLock()


def put(run: Run, git: Git, key: str, title: str, base: str, commit: str, quiet: bool = False) -> None:
    """A task has one branch. What it held before stays in its history."""
    stem = f"wiggum/{os.path.basename(run.place.home)}/{slug(title)[:40].rstrip('-') or key}"
    with _LOCK:
        free = (name for name in files.numbered(stem) if not git.resolve(f"refs/heads/{name}"))
        branch = run.recorder.state.aside[key]["branch"] if key in run.recorder.state.aside else next(free)
        if earlier := git.resolve(f"refs/heads/{branch}"):
            parents = ("-p", commit, "-p", earlier)
            commit = git("commit-tree", "--no-gpg-sign", commit + "^{tree}", *parents, "-m", f"Unfinished: {title}")
        run.recorder.emit(
            events.Aside(type="aside", key=key, task=title, branch=branch, base=base, commit=commit, quiet=quiet)
        )
        git("update-ref", f"refs/heads/{branch}", commit)


def clear(run: Run, git: Git, key: str) -> None:
    """The work has landed, or is back in a tree. A branch that someone has added to is kept."""
    if entry := run.recorder.state.aside.get(key):
        git.attempt("update-ref", "-d", f"refs/heads/{entry['branch']}", entry["commit"])
        run.recorder.emit(events.Reclaimed(type="reclaimed", key=key))


def set_aside(workspace: Workspace, key: str, title: str) -> None:
    """Save the work in hand, then put the checkout back as it was before the task."""
    checkout, git = workspace.checkout, workspace.checkout.git
    if not git or not checkout.unproven:
        return
    base, head = checkout.start.head, checkout.scan.head
    base = head if user_work.committed_by_others(git, base, head) else base
    paths = checkout.own.union(git.changed(base, head)) - checkout.yours - checkout.books
    if paths:
        committed = git.listing(base, checkout.books)
        books = {path: committed.get(path) for path in checkout.books if not path.startswith("../")}
        commit = git.snapshot(head, checkout.own, f"Unfinished: {title}", books)
        put(workspace.run, git, key, title, base, commit)
    if head != base:
        git.move_head(base, "set aside")
    git.restore(base, paths)
    checkout.absorb(AGENT)
    checkout.accept()


def take_up(workspace: Workspace, key: str) -> str:
    """Bring back the work that was set aside for a task. Returns what to tell the agent."""
    run, git, entry = workspace.run, workspace.checkout.git, workspace.run.recorder.state.aside.get(key)
    if not git or not entry or not git.resolve(f"refs/heads/{entry['branch']}"):
        return ""
    patch = git.raw("diff-tree", "-r", "-p", "--binary", git.or_empty(entry["base"]), f"refs/heads/{entry['branch']}")
    workspace.guard.arm()
    refused = git.attempt("apply", "--whitespace=nowarn", stdin=patch).code
    if refused and git.attempt("apply", "--reverse", "--check", stdin=patch).code:  # After a crash it may be there.
        return f"An earlier attempt is on the branch {entry['branch']}. It no longer applies as it is; take what helps."
    workspace.checkout.absorb(AGENT)
    clear(run, git, key)
    run.recorder.say(f"Took up the work that was set aside on {entry['branch']}.")
    return "The work of an earlier attempt is in the tree, uncommitted."


def listed(run: Run, git: Git | None) -> list[str]:
    kept = (it for it in run.recorder.state.aside.values() if git and git.resolve(f"refs/heads/{it['branch']}"))
    return [f'Work on "{entry["task"]}" did not land. It is on the branch {entry["branch"]}.' for entry in kept]
