"""The task that `pr --fix` adds when the branch is in conflict with its base."""

from __future__ import annotations

from wiggum.engine.checkout import merging
from wiggum.engine.ending import Failed
from wiggum.engine.workspace import Workspace
from wiggum.plan import feedback
from wiggum.plan.task import Task
from wiggum.system.git import Git
from wiggum.system.output import listed


def begin(workspace: Workspace, task: Task) -> str:
    """If it is such a task, put the merge into the tree. Returns what to tell the agent."""
    checkout = workspace.checkout
    git = checkout.git
    theirs, _, _ = feedback.value_of(workspace.plan_files[0].plan, task.key, feedback.MERGE).partition("/")
    if not git or not theirs.isalnum() or not git.resolve(theirs + "^{commit}") or git.contains(checkout.base, theirs):
        return ""
    if theirs not in checkout.pulled:
        _merge(workspace, git, theirs)
    conflicts = checkout.conflicts.unresolved
    state = f"These files are in conflict: {listed(conflicts, 50)}." if conflicts else "No file is in conflict now."
    return f"The merge is in the tree, uncommitted. {state} Do not abort it, and do not commit."


def _merge(workspace: Workspace, git: Git, theirs: str) -> None:
    checkout = workspace.checkout
    fork_point = git.fork_point(checkout.base, theirs)
    merge = merging.of(checkout, fork_point, theirs)
    in_the_way = merge.paths.intersection(checkout.ownership.lent)
    if in_the_way:
        reason = f"the merge would change {listed(in_the_way)}, which you have not committed"
        raise Failed(reason, "Commit or stash that, then run the same command.")
    checkout.set_pulled([*checkout.pulled, theirs])
    merging.apply(checkout, merge, checkout.base)
    workspace.refresh_plans()
    workspace.accept_ticks()
    plan = checkout.relative(workspace.plan_files[0].path)
    if plan not in merge.paths and plan in git.changed(fork_point, theirs):
        workspace.run.recorder.remark(f"The base has changed {plan} too. The merge keeps this branch's version.")
