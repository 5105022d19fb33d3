"""The branch that `--branch` names."""

from __future__ import annotations

import os

from wiggum.errors import UserError
from wiggum.plan.model import Plan
from wiggum.system import files, repo
from wiggum.system.git import Git
from wiggum.system.output import one_line


def git_for(folder: str, flag: str) -> Git:
    found = repo.find(folder)
    if found is None:
        raise UserError(f"{flag} needs a git repository. Run git init, or drop the flag.")
    return Git(found)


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
