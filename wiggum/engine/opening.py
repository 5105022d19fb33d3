"""Opening a run's workspace, with whatever earlier runs of the plan have left."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Iterator

from wiggum.engine import left_in_the_folder, old_worktrees
from wiggum.engine.assignment import Assignment
from wiggum.engine.calls.pool import AgentPool
from wiggum.engine.checkout import (
    agents_files,
    aside,
    editable,
    lending,
    merging,
    plan_file,
    secret_gate,
    swap,
    tidying,
)
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.copy import Copy, holder_for, owner_of
from wiggum.engine.checkout.lock import FolderLock
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.checkout.plan_file import PlanFile
from wiggum.engine.delivery import branch
from wiggum.engine.delivery.delivery import Delivery
from wiggum.engine.delivery.folder import Folder
from wiggum.engine.ending import PUT_RIGHT, Failed
from wiggum.engine.proof import guard
from wiggum.engine.proof.reading import conventions
from wiggum.engine.run import Run
from wiggum.engine.workspace import Workspace
from wiggum.errors import UserError
from wiggum.plan import lint, merge
from wiggum.plan.model import Plan
from wiggum.plan.task import Task
from wiggum.runs import events
from wiggum.system import files, git, git_state, signals
from wiggum.system.git import UNTRACKED
from wiggum.system.output import in_quotes, listed

LOCK_PATIENCE = 1  # seconds
OUTSIDE_PLANS = ".wiggum/plan"  # A plan that lies outside the project has its copy in this folder.


@contextlib.contextmanager
def workspace_for(run: Run, pool: AgentPool, assignment: Assignment) -> Iterator[Workspace]:
    """A run in place has the user's folder in here. Any other needs it only to make its copy."""
    lock = FolderLock(run)
    with contextlib.ExitStack() as turn:
        turn.enter_context(lock.held())
        assignment.prepare()
        claimed = _recover_the_folder(run, pool, assignment)
        folder = _checkout(run, assignment, copy=None)
        if folder.git and not run.settings.in_place:
            workspace = _in_a_copy(folder, pool, assignment)
            turn.close()
        else:
            workspace = _in_place(folder, pool, assignment)
        workspace.lock = lock
        _claim_again(workspace, assignment, claimed)
        yield workspace


def _checkout(run: Run, assignment: Assignment, copy: Copy | None) -> Checkout:
    bookkeeping = [_place_of_plan(path, copy) for path in assignment.plans]
    if assignment.summary:
        bookkeeping.append(copy.local(assignment.summary) if copy else assignment.summary)
    gives_back = assignment.gives_back or run.settings.skip_commit
    return Checkout(run, copy, bookkeeping, assignment.sidecars, gives_back)


def _place_of_plan(path: str, copy: Copy | None) -> str:
    if copy is None:
        return path
    local = copy.local(path)
    return os.path.join(copy.root, OUTSIDE_PLANS, os.path.basename(path)) if local == path else local


def _plans(run: Run, assignment: Assignment) -> dict[str, Plan | None]:
    """As the user's folder has them."""
    skip_optional = run.settings.skip_optional
    return {path: plan_file.load(path, skip_optional) if os.path.exists(path) else None for path in assignment.plans}


def _recover_the_folder(run: Run, pool: AgentPool, assignment: Assignment) -> dict[str, str]:
    folder = _checkout(run, assignment, copy=None)
    swapped_back = swap.recover(folder)
    if not os.path.exists(guard.note_path(run.place.home)):
        return {}
    plans = {path: plan for path, plan in _plans(run, assignment).items() if plan}
    return left_in_the_folder.finish_for_the_dead(Workspace(folder, pool, plans, run.place.home), swapped_back)


def _claim_again(workspace: Workspace, assignment: Assignment, claimed: dict[str, str]) -> None:
    """The ticks of a run that died in the user's folder, and those that are adopted, have yet to be proven."""
    for path, each in zip(assignment.plans, workspace.plan_files):
        if path in claimed:
            users = each.plan.revised(files.read_exact(path))
            each.write(merge.carried(users, users.revised(claimed[path]), each.plan))
        if workspace.run.settings.adopt and workspace.checkout.unproven:
            each.doubt(_uncommitted_ticks(workspace.checkout, each))
    workspace.checkout.rescan(Author.TOOL)


def _uncommitted_ticks(checkout: Checkout, each: PlanFile) -> list[Task]:
    """Those that a new plan came with are the user's."""
    assert checkout.git
    path = checkout.relative(each.path)
    blob = checkout.git.blobs(checkout.head, [path], files.MAX_TEXT_BYTES).get(path)
    with contextlib.suppress(UserError):  # What HEAD has there may be no plan.
        if blob and blob.content:
            return each.plan.pick(each.proven.done - each.plan.revised(files.decode(blob.content, path)).done)
    return []


def _in_place(folder: Checkout, pool: AgentPool, assignment: Assignment) -> Workspace:
    run = folder.run
    plans = {path: plan_file.load(path, run.settings.skip_optional) for path in assignment.plans}
    workspace = Workspace(folder, pool, plans, run.place.home)
    workspace.summary_path = assignment.summary
    workspace.accept_ticks()
    workspace.handed = {path: folder.scanner.digest(path) for path in left_in_the_folder.work(folder)}
    folder.open(workspace.handed)
    return workspace


def _in_a_copy(folder: Checkout, pool: AgentPool, assignment: Assignment) -> Workspace:
    run = folder.run
    assert folder.git
    own_branch = _own_branch(folder, assignment)
    handed = left_in_the_folder.work(folder) if run.settings.adopt or not own_branch else set()
    delivery = Delivery(Folder(folder, handed), own_branch, _plans(run, assignment))
    delivery.moves_the_plan = assignment.moves_the_plan and bool(own_branch)
    delivery.follows = assignment.follows if own_branch else ""
    copy = Copy(run, folder.git, _holder(run, folder.git, assignment))
    is_new = not copy.exists
    if is_new:
        copy.make()
    copy.claim()
    run.recorder.emit(events.Copied(type="copied", holder=copy.holder, root=copy.root))
    checkout = _checkout(run, assignment, copy)
    plans = {_place_of_plan(shared.path, copy): shared.latest for shared in delivery.plans}
    workspace = Workspace(checkout, pool, plans, os.path.join(run.place.home, "branch" if own_branch else ""))
    workspace.summary_path = checkout.local(assignment.summary)
    workspace.handed = delivery.folder.handed.copy()
    if not take_over(workspace):
        checkout.open(handed if is_new else ())
    _bring_up_to_date(workspace, delivery, is_new)
    if own_branch:
        run.recorder.emit(events.Branch(type="branch", name=own_branch, path=copy.root, plan=next(iter(plans), "")))
    return workspace


def _own_branch(folder: Checkout, assignment: Assignment) -> str:
    assert folder.git
    name = assignment.branch
    if name and not assignment.is_branch_given:
        name = f"{folder.git.branch_prefix}/{name}"
    old_worktrees.take_up(folder, name)
    if name:
        branch.open_own(folder.git, name, assignment.is_branch_given)
    return name


def _holder(run: Run, source: git.Git, assignment: Assignment) -> str:
    """The copy that still holds this plan's work, or else the first that holds nobody's."""
    home = run.place.home
    earlier = run.recorder.state.copy_holder
    usual = files.numbered(assignment.shared_copy or holder_for(home))
    for holder in itertools.chain([earlier] if earlier and owner_of(earlier) == home else [], usual):
        note = guard.note_path(holder)
        if os.path.exists(note) and files.read_note(note) is None:
            run.recorder.remark(f"A power loss has damaged the copy in {holder}. Take what you need, and delete it.")
        elif owner_of(holder) == home and Copy(run, source, holder).has_lost_its_history:
            run.recorder.remark(f"The copy in {holder} has lost its repository. Take what you need, and delete it.")
        elif owner_of(holder) in ("", home):
            return holder
    raise AssertionError("the names never run out")


def take_over(workspace: Workspace) -> bool:
    """Get a copy ready for use. Returns True if it has the work of a run that died there, or that left a job there."""
    checkout = workspace.checkout
    assert checkout.git and checkout.copy
    checkout.copy.redirect_children()
    git.hide(checkout.git.repo, [], [f"/{OUTSIDE_PLANS}/", "*" + files.TEMPORARY])
    dead = workspace.guard.restore_from_note()
    if dead is None:
        for each in workspace.plan_files:
            each.start_from(each.plan, each.plan)
        return False
    for each in workspace.plan_files:
        with contextlib.suppress(UserError):  # With no copy of the plan, the verdict still runs every Check.
            each.restore_from_copy()
    if dead.was_in_a_call:
        workspace.guard.enforce()
    else:
        _keep_what_is_staged(workspace)
    agents_files.end_call(checkout)
    pulled = checkout.pulled
    if len(pulled) == 1 and not checkout.authored and checkout.git.contains(pulled[0], checkout.base):
        merging.apply(checkout, merging.Merge(pulled[0], set(), []), pulled[0])  # It died as its commit was delivered.
    return True


def _keep_what_is_staged(workspace: Workspace) -> None:
    """Between calls, the index has the work. What a check was doing to it can be done again."""
    checkout = workspace.checkout
    ownership = checkout.ownership
    subjects = checkout.agents_subjects
    tidying.remove_stale_lock(checkout)
    swap.recover(checkout)
    tidying.discard_changes(checkout)
    scan, _ = tidying.look(checkout)
    checkout.agents_subjects = subjects
    staged = {path for path, file in scan.files.items() if file.staged not in ("", UNTRACKED)}
    ownership.run_files |= staged.difference(ownership.lent, checkout.bookkeeping)
    checkout.rescan(Author.CHECK, scan)
    workspace.refresh_plans()


def _bring_up_to_date(workspace: Workspace, delivery: Delivery, is_new: bool) -> None:
    """Put the copy on the run's branch, at all that has landed, with the user's files as they are now."""
    checkout = workspace.checkout
    folder = delivery.folder
    assert checkout.git and checkout.copy
    name = delivery.branch.name
    if name and name != checkout.ownership.scan.branch:
        checkout.git.move(f"refs/heads/{name}", checkout.head, "take the name of the run's branch")
        checkout.git("symbolic-ref", "HEAD", f"refs/heads/{name}")
        checkout.ownership.replaced((), checkout.base)
    has_own_work = bool(checkout.ownership.run_files) and not is_new
    is_at_the_users_head = delivery.branch.tip == folder.git.resolve("HEAD")
    workspace.deliver_through(delivery, workspace.baseline).move_onto_the_tip(None)
    if not is_new:
        lending.refresh(checkout, folder.checkout, folder.handed)
    set_aside = aside.waiting_paths(checkout.run, folder.git).intersection(folder.handed) if folder.handed else set()
    if set_aside and not has_own_work:  # A branch has the later versions of these.
        checkout.git.restore(checkout.base, set_aside)
        checkout.ownership.replaced(set_aside, checkout.base)
    workspace.landing.exchange()
    workspace.is_as_the_users_folder = is_at_the_users_head and not has_own_work and not set_aside


def announce(workspace: Workspace) -> None:
    checkout = workspace.checkout
    recorder = workspace.run.recorder
    ownership = checkout.ownership
    if not checkout.git:
        recorder.say("This is not a git repository, so there will be no commits.")
    elif ownership.lent and checkout.makes_commits:
        recorder.say(
            f"Your uncommitted files are lent to the run, and stay out of its commits: {listed(ownership.lent)}"
        )
    if ownership.run_files and checkout.git:
        recorder.say(f"Carrying on with uncommitted work: {listed(ownership.run_files)}")
    checkout.backups.prune()


def refuse_what_is_faulty(workspace: Workspace) -> None:
    checkout = workspace.checkout
    _refuse_an_abandoned_lock(workspace)
    leak = secret_gate.in_the_bookkeeping(checkout)
    if leak:
        raise Failed(f"a secret would be committed with the plan{leak.complaint}", PUT_RIGHT)
    for each in workspace.plan_files:
        for finding in lint.unreadable(each.plan):
            raise Failed(finding.at(each.plan.name), PUT_RIGHT)
        _refuse_ticks_without_their_work(workspace, each)
    if checkout.copy and not workspace.run.settings.skip_verify:
        editable.refuse_steps_that_lead_back(checkout)


def _refuse_an_abandoned_lock(workspace: Workspace) -> None:
    """Nothing could be delivered past it. An editor may hold the lock for a moment, with no git of its own."""
    users = workspace.checkout.users_git
    is_needed = workspace.checkout.makes_commits and (
        not workspace.delivery or workspace.delivery.branch.is_checked_out
    )
    lock = git_state.index_lock(users.repo) if users and is_needed else ""
    if users and lock and not signals.wait_briefly(lambda: not git_state.is_abandoned(users.repo, lock), LOCK_PATIENCE):
        raise Failed(f"{files.shown(lock)} is there, and no git is running", "Remove it, then run this again.")


def _refuse_ticks_without_their_work(workspace: Workspace, each: PlanFile) -> None:
    """As when another tool was stopped half-way. The run would commit the ticks, and never the lent source files."""
    checkout = workspace.checkout
    source = [path for path in checkout.ownership.lent if conventions.is_source(path)]
    has_work_of_its_own = checkout.unproven or aside.NO_TASK_KEY in workspace.run.recorder.state.aside
    ticks = _uncommitted_ticks(checkout, each) if source and checkout.makes_commits and not has_work_of_its_own else []
    if ticks:
        reason = f"the tick of {in_quotes(ticks[0].label)} is not committed, and neither is {listed(source)}"
        raise Failed(reason, "Commit the tick, with any work that it has. Or run again with --adopt.")


@contextlib.contextmanager
def just_for_checks(run: Run) -> Iterator[Checkout]:
    """A checkout with all that the user's folder has, for a command that calls no agent and delivers nothing."""
    folder = Checkout(run)
    with contextlib.ExitStack() as turn:
        turn.enter_context(FolderLock(run).held())
        swap.recover(folder)
        if not folder.git or run.settings.in_place:
            folder.open()
            yield folder
            return
        copy = Copy(run, folder.git, holder_for(run.place.home))
        copy.make()
        turn.close()
        try:
            copy.redirect_children()
            checkout = Checkout(run, copy)
            checkout.open(work=[path for path in checkout.scanner.scan().files if not checkout.scanner.is_folder(path)])
            editable.refuse_steps_that_lead_back(checkout)
            yield checkout
        finally:
            copy.remove()
