"""Merging its base into a branch: as the task that `pr --fix` adds, or when the one command carries on."""

from __future__ import annotations

from wiggum.engine.checkout import aside, merging
from wiggum.engine.ending import Failed
from wiggum.engine.gate import Attempt, Commit, Labels, Terms
from wiggum.engine.proof.judge import Scope
from wiggum.engine.proof.policy import Leniency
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
    _pull(workspace, merge, theirs)
    plan = checkout.relative(workspace.plan_files[0].path)
    if plan not in merge.paths and plan in git.changed(fork_point, theirs):
        workspace.run.recorder.remark(f"The base has changed {plan} too. The merge keeps this branch's version.")


def _pull(workspace: Workspace, merge: merging.Merge, theirs: str) -> None:
    checkout = workspace.checkout
    checkout.set_pulled([*checkout.pulled, theirs])
    merging.apply(checkout, merge, checkout.base)
    workspace.refresh_plans()
    workspace.accept_ticks()


def catch_up(workspace: Workspace) -> bool:
    """Merge what the user has committed on the branch that the run's own follows. Returns whether that has landed."""
    checkout = workspace.checkout
    git, users = checkout.git, checkout.users_git
    name = workspace.delivery.follows if workspace.delivery else ""
    theirs = users.resolve(f"refs/heads/{name}") if users and name else ""
    if not git or not theirs or git.contains(checkout.base, theirs) or theirs in checkout.pulled:
        return False
    obstacle = _land_the_merge(workspace, git, name, theirs)
    if obstacle:
        workspace.run.recorder.remark(f"The run did not see your new commits on {name}, since {obstacle}.")
    return not obstacle


def _land_the_merge(workspace: Workspace, git: Git, name: str, theirs: str) -> str:
    """Returns what is in the way, if anything is."""
    checkout = workspace.checkout
    if workspace.has_work_or_claims:
        return "it began with unproven work"
    merge = merging.of(checkout, git.fork_point(checkout.base, theirs), theirs)
    if merge.conflicts:
        return f"they are in conflict with its work in {listed(merge.conflicts)}"
    lent = merge.paths.intersection(checkout.ownership.lent)
    if lent:
        return f"you have changed {listed(lent)} again"
    _pull(workspace, merge, theirs)
    terms = Terms(Scope.NOTHING, leniency=Leniency.AT_ONCE, may_fix=False)
    rejection = Attempt(workspace, Labels.after("merge")).land(Commit(f"Merge {name}"), terms).rejection
    if rejection:
        aside.drop_work(checkout)
        return f"with them {rejection.why}"
    return ""
