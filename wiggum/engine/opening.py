"""Opening a run's workspace, with whatever earlier runs of the plan have left in it."""

from __future__ import annotations

import contextlib
import math
import os

from wiggum.engine import missing_work
from wiggum.engine.calls.pool import AgentPool
from wiggum.engine.checkout import recovery, secret_gate, swap
from wiggum.engine.checkout.checkout import Checkout, Use, git_for
from wiggum.engine.checkout.recovery import EarlierWork
from wiggum.engine.checkout.worktrees import Branch
from wiggum.engine.children import transcripts_folder
from wiggum.engine.ending import PUT_RIGHT, Failed
from wiggum.engine.goal import Assignment
from wiggum.engine.run import Run
from wiggum.engine.workspace import Workspace
from wiggum.errors import UserError
from wiggum.plan import lint
from wiggum.plan.model import Plan
from wiggum.runs import sidecars
from wiggum.runs.ralph_files import RalphFiles
from wiggum.system import files, secrets, witness
from wiggum.system.output import listed


def make_workspace(run: Run, pool: AgentPool, assignment: Assignment) -> tuple[Workspace, Branch | None]:
    """The workspace is in the user's checkout, or with `--worktree` in that of the run's own branch."""
    cwd = run.cwd
    name = ""
    paths = list(assignment.plans)
    summary = assignment.summary
    branch = None
    git = git_for(run, cwd)
    if assignment.branch and git:
        branch = Branch(run, git, assignment.branch, set(assignment.sidecars), assignment.is_branch_given)
        name = "branch"
        branch.users_checkout.ownership.open()
        paths = branch.open(paths)
        cwd = branch.local(cwd)
        if summary:
            summary = branch.local(summary)
    plans = {
        path: Plan(files.read_exact(path), files.shown(original), run.settings.skip_optional)
        for path, original in zip(paths, assignment.plans)  # How a plan is read depends on what lies by the original.
    }
    bookkeeping = [*paths, summary] if summary else paths
    checkout = Checkout(run, cwd, name, bookkeeping, set(assignment.sidecars), Use.PRIVATE if branch else Use.SHARED)
    return Workspace(checkout, pool, plans, summary), branch


def take_over(workspace: Workspace, adopt: bool) -> None:
    """Open the user's checkout. With `adopt`, all that is uncommitted becomes the run's."""
    run = workspace.run
    if workspace.checkout.git and workspace.checkout.makes_commits:
        workspace.checkout.git.keep_a_reflog()
    put_back = swap.recover(workspace.checkout)
    dead = workspace.guard.restore_from_note()
    if dead:
        record = run.recorder.state.own.get(workspace.checkout.name)
        known = workspace.checkout.ownership.run_files.union(record["paths"] if record else ())
        death = witness.death(transcripts_folder(run.place.home, dead.id), dead.started, run.recorder.started)
        work = _work_of_dead_run(workspace, death, put_back)
        if not dead.was_in_a_call:
            work = _less_what_changed_during_checks(workspace, work, known)
    elif workspace.guard.has_a_torn_note or recovery.ending_was_lost(run):
        work = _work_with_no_record(workspace)
    else:
        work = recovery.recorded_work(workspace.checkout)
    if adopt and workspace.checkout.git:
        work = work._replace(paths=_to_adopt(workspace.checkout))
    _open(workspace, work)
    files.remove(recovery.closing_note(run))


def _to_adopt(checkout: Checkout) -> frozenset[str]:
    """A new file such as .env could never land, and the agent would be asked to remove it."""
    uncommitted = checkout.scanner.scan().files
    return frozenset(
        path for path, file in uncommitted.items() if not (file.new and secrets.is_a_file_of_secrets(path))
    )


def take_over_from_worker(workspace: Workspace) -> bool:
    """Open a worktree if its worker died in it. Nobody else edits there, so every change is the worker's."""
    swap.recover(workspace.checkout)
    if workspace.guard.restore_from_note() is None:
        return False
    _open(workspace, _work_of_dead_run(workspace, witness.Death(certain=math.inf, possible=math.inf), put_back=[]))
    return True


def refuse_faulty_plans(workspace: Workspace) -> None:
    leak = secret_gate.in_the_bookkeeping(workspace.checkout)
    if leak:
        raise Failed(f"a secret would be committed with the plan{leak.complaint}", PUT_RIGHT)
    for plan_file in workspace.plan_files:
        for finding in lint.unreadable(plan_file.plan):
            raise Failed(finding.at(plan_file.plan.name), PUT_RIGHT)


def examine_what_was_left(workspace: Workspace, branch: Branch | None, assignment: Assignment) -> None:
    missing_work.examine_what_was_left(workspace, branch, _follows_another_tool(workspace.run, assignment))


def _follows_another_tool(run: Run, assignment: Assignment) -> bool:
    """The journal knows of no earlier run, and yet there is a loop's state or history, or a log of one."""
    if run.recorder.previous.start:
        return False
    if assignment.kind in ("ralph", "loop") and not assignment.fresh:
        return True
    if assignment.kind == "ralph" and os.path.exists(RalphFiles(os.getcwd()).history):
        return True  # After Ctrl-C, the old ralph leaves only this.
    return sidecars.runs_in_log(run.place.sidecar(".log")) > 1


def announce(workspace: Workspace) -> None:
    checkout = workspace.checkout
    recorder = workspace.run.recorder
    user_files = checkout.ownership.user_files
    if not checkout.git:
        recorder.say("This is not a git repository, so there will be no commits.")
    elif user_files and checkout.makes_commits:
        for path in sorted(user_files):
            if os.path.exists(os.path.join(checkout.full(path), ".git")) and checkout.ownership.scan.files[path].new:
                recorder.warn(f"{path} is a repository of its own. Only its uncommitted files are copied.")
        copies = f"Copies are in {files.shown(checkout.backups.folder)}; --adopt would hand them to the run."
        recorder.say(
            f"Your uncommitted files stay as they are, and out of every commit: {listed(user_files)}. {copies}"
        )


def _go_back_to_proven_plans(workspace: Workspace) -> None:
    for plan in workspace.plan_files:
        with contextlib.suppress(UserError):  # With no copy of the plan, the verdict still runs every Check.
            plan.restore_from_copy()


def _work_of_dead_run(workspace: Workspace, death: witness.Death, put_back: list[str]) -> EarlierWork:
    """Finish what its guard would have done. What changed after it died is the user's, unless we `put_back` it."""
    run = workspace.run
    checkout = workspace.checkout
    _go_back_to_proven_plans(workspace)
    if recovery.has_vanished(checkout, checkout.head):
        return EarlierWork(base=recovery.base_after_crash(checkout))
    changed = workspace.guard.enforce(changed_by_user=lambda full: recovery.changed_after(run, full, death.certain))
    found = changed.intersection(checkout.ownership.run_files).difference(workspace.guard.restored, put_back)
    late = {path for path in found if recovery.changed_after(run, checkout.full(path), death.certain)}
    doubtful = frozenset(path for path in late if not recovery.changed_after(run, checkout.full(path), death.possible))
    return EarlierWork(checkout.ownership.run_files - late, recovery.base_after_crash(checkout), doubtful)


def _less_what_changed_during_checks(workspace: Workspace, work: EarlierWork, known: frozenset[str]) -> EarlierWork:
    """No agent was running, so what is not `known` to be work may have been saved by the user."""
    checkout = workspace.checkout
    if checkout.use is not Use.SHARED or not checkout.git:
        return work
    unknown = work.paths - known
    tracked = frozenset(path for path in unknown if not checkout.ownership.scan.files[path].new)
    return work._replace(paths=work.paths & known, unexplained=tracked)


def _work_with_no_record(workspace: Workspace) -> EarlierWork:
    """After a power loss or a full disk, nothing says whose the changes are since the last run began."""
    checkout = workspace.checkout
    start = workspace.run.recorder.previous.start
    began = start["t"] if start else 0
    _go_back_to_proven_plans(workspace)
    workspace.refresh_plans()
    work = recovery.recorded_work(checkout)
    others = checkout.scanner.scan().files.keys() - work.paths - checkout.bookkeeping
    recent = {path for path in others if recovery.changed_after(workspace.run, checkout.full(path), began)}
    return work._replace(doubtful=work.doubtful | recent)


def _open(workspace: Workspace, work: EarlierWork) -> None:
    checkout = workspace.checkout
    ownership = checkout.ownership
    guard = workspace.guard
    recorder = workspace.run.recorder
    ownership.open(work.paths, work.base, work.doubtful, work.unexplained)
    if any(guard.protection.is_settings_file(path) for path in guard.restored):
        raise Failed("the dead run's agent had changed the settings that this run read. They are restored")
    if ownership.run_files and checkout.git:
        recorder.say(f"Carrying on with uncommitted work: {listed(ownership.run_files)}")
    if ownership.doubtful:
        names = listed(ownership.doubtful)
        recorder.warn(f"the last run's agent may have written these, but they count as yours: {names}")
        guard.tell_agent_of(ownership.doubtful)
        workspace.reject()  # Its ticks may rest on those files, so their tasks are done again.
    for plan in workspace.plan_files:
        if not plan.claims:
            plan.accept()
    checkout.backups.prune()
