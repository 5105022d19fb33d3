"""The branch that a plan works on, when that is not simply the one that is checked out."""

from __future__ import annotations

import os
from typing import NamedTuple

from wiggum import config
from wiggum.errors import UserError
from wiggum.plan.model import Plan
from wiggum.reporting.commits import unmerged_branch
from wiggum.runs.run_status import RunStatus
from wiggum.system import files, repo
from wiggum.system.git import Git
from wiggum.system.output import one_line


class OnABranch(NamedTuple):
    git: Git
    branch: str
    plan: Plan


def git_for(folder: str, flag: str) -> Git:
    found = repo.find(folder)
    if found is None:
        raise UserError(f"{flag} needs a git repository. Run git init, or drop the flag.")
    return Git(found)


def git_of(found: RunStatus) -> Git | None:
    """The repository that the run committed to. If the record lies in one, that is it."""
    subject = found.place.subject
    start = found.state.start
    folders = [os.getcwd(), os.path.dirname(subject), start["cwd"] if start else config.project_folder(subject)]
    repositories = [repository for repository in map(repo.find, folders) if repository]
    holders = [repository for repository in repositories if files.inside(found.place.home, repository.git_dir)]
    return Git(holders[0]) if holders else None


def plan_out_of_sight(found: RunStatus) -> OnABranch | None:
    """The branch that has the plan's latest work, with the plan, if the user's folder does not show that."""
    state = found.state
    git = git_of(found) if state.is_of_a_plan else None
    if git is None:
        return None
    branch = unmerged_branch(state, git)
    if not branch and state.end and not os.path.lexists(found.place.subject):
        branch = state.end.get("branch", "")
    plan = plan_on(git, branch, found.place.subject) if branch and branch != git.position()[1] else None
    return OnABranch(git, branch, plan) if plan else None


def commit_plan(git: Git, branch: str, path: str, plan: Plan, message: str) -> None:
    """The branch is not checked out, so no hook sees this commit."""
    ref = f"refs/heads/{branch}"
    tip = git.resolve(ref)
    relative = os.path.relpath(path, git.repo.root)
    mode = git.listing(tip, [relative])[relative].split()[0]
    blob = git("hash-object", "-w", "--stdin", stdin=plan.text.encode())
    tree = git.tree(tip, entries={relative: f"{mode} {blob}"})
    git.commit_onto(ref, tip, tree, message)


def check_name(git: Git, name: str) -> None:
    if name.startswith(("-", "@")) or name == "HEAD" or not git.succeeds("check-ref-format", f"refs/heads/{name}"):
        raise UserError(f"'{name}' cannot be the name of a branch.")


def plan_on(git: Git, branch: str, path: str) -> Plan | None:
    """The plan as the branch has it, if it does."""
    relative = os.path.relpath(path, git.repo.root)
    blob = git.blobs(git.resolve(f"refs/heads/{branch}"), [relative], files.MAX_TEXT_BYTES).get(relative)
    if blob is None or blob.content is None:
        return None
    return Plan(files.decode(blob.content, files.shown(path)), files.shown(path))


def switch(git: Git, name: str) -> None:
    """Git carries uncommitted work along, or refuses. A branch that only a remote has is made from there."""
    if git.position()[1] == name:
        return
    if git.resolve(f"refs/heads/{name}") or git.on_a_remote(name):
        done = git.attempt("switch", "--quiet", "--no-overwrite-ignore", name)
    else:
        done = git.attempt("switch", "--quiet", "--create", name)
    if done.code:
        raise UserError(f"git will not switch to {name}: {one_line(os.fsdecode(done.err), 400)}")
