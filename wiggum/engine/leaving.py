"""Leaving a workspace. The ending must name all that stays behind."""

from __future__ import annotations

from wiggum.engine.calls import jobs
from wiggum.engine.checkout import aside
from wiggum.engine.checkout.worktrees import Branch
from wiggum.engine.workspace import Workspace
from wiggum.system.output import listed


def leave(workspace: Workspace, branch: Branch | None) -> None:
    run = workspace.run
    remark = run.recorder.remark
    checkout = workspace.checkout
    ownership = checkout.ownership
    workspace.baseline.leave_work()
    if ownership.run_files and checkout.makes_commits:
        remark(f"Unproven work stays uncommitted, for the next run to pick up: {listed(ownership.run_files)}")
    if ownership.byproducts and not branch:
        remark(f"Checks left these untracked files, which were not committed: {listed(ownership.byproducts)}")
    if checkout.git:
        for entry in aside.waiting(run, checkout.git):
            remark(f'Work on "{entry["task"]}" did not land. It is on the branch {entry["branch"]}.')
    notes = run.inbox.notes()
    if notes:
        remark(f"{len(notes)} note(s) came too late, and will reach the next task that runs.")
    pids = jobs.still_running(run)
    if pids:
        remark(f"Jobs that the agent detached are still running (pid {listed(pids)}). wiggum kill stops them.")
    if branch:
        _leave_branch(workspace, branch, has_jobs=bool(pids))


def _leave_branch(workspace: Workspace, branch: Branch, has_jobs: bool) -> None:
    remark = workspace.run.recorder.remark
    ownership = workspace.checkout.ownership
    remark(f"The work is on the branch {branch.name}. Take it with: git merge {branch.name}")
    uncommitted = branch.beyond_setup(ownership.scan) - ownership.byproducts
    if uncommitted:
        remark(f"Its checkout is kept, with {listed(uncommitted)} uncommitted: {branch.path}")
    elif has_jobs:
        remark(f"Its checkout is kept, for its jobs: {branch.path}")
    else:
        branch.remove()
