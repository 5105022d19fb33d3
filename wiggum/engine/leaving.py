"""Leaving a workspace. The ending, the summary and the report must name all that stays behind."""

from __future__ import annotations

import os
import shlex

from wiggum.engine import pausing
from wiggum.engine.assignment import Assignment
from wiggum.engine.checkout import aside
from wiggum.engine.checkout.aside import TaskName
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.delivery import leftovers
from wiggum.engine.delivery.delivery import Delivery
from wiggum.engine.proof.reading import conventions
from wiggum.engine.run import Run
from wiggum.engine.workspace import Workspace
from wiggum.runs import events
from wiggum.system import copying, files
from wiggum.system.output import listed


def keep_unproven_work(workspace: Workspace) -> None:
    """It waits on a branch. Under `--no-commit` it goes into the user's folder, unless something is in the way."""
    checkout = workspace.checkout
    delivery = workspace.delivery
    scanned = checkout.ownership.scan.files
    task = _task_in_hand(workspace)
    if delivery and checkout.gives_back:
        with delivery.held():
            obstacle = delivery.write_files(checkout)
        if obstacle:
            _keep_what_could_not_go_back(checkout)
    is_as_it_was_handed = {path: scanned[path].digest for path in checkout.ownership.run_files} == workspace.handed
    if is_as_it_was_handed and not checkout.held_back:
        return
    if checkout.copy and checkout.makes_commits and workspace.run.jobs():  # The job may need the files.
        aside.save(checkout, task)
    else:
        workspace.set_aside(task)


def _task_in_hand(workspace: Workspace) -> TaskName:
    task = workspace.history().task_last_tried if workspace.run.recorder.state.is_of_a_plan else None
    return TaskName.of(task) if task else aside.of_no_task(workspace.run)


def _keep_what_could_not_go_back(checkout: Checkout) -> None:
    for path in sorted(checkout.ownership.edited):
        aside.keep_edit(checkout, path)
    if not checkout.makes_commits:
        aside.save(checkout, aside.of_no_task(checkout.run))


def name_what_stays(workspace: Workspace) -> None:
    """This comes before the summary is written. Called again, it brings its remarks up to date."""
    run = workspace.run
    checkout = workspace.checkout
    jobs = run.jobs()
    byproducts = () if checkout.copy else checkout.ownership.byproducts
    _state(run, "Checks left these untracked files, which were not committed: {}", listed(byproducts))
    let_off = ", ".join(f"`{step}`" for step in sorted(run.steps.let_off))
    _state(run, "These steps were red before any work and have never passed, so they did not count: {}", let_off)
    late = len(run.inbox.notes())
    _state(run, "{} note(s) came too late, and will reach the next task that runs.", str(late) if late else "")
    _state(run, "No attempt has had your note yet for: {}", listed(run.notes.waiting()))
    _state(run, "Jobs that the agent detached are still running (pid {}). wiggum kill stops them.", listed(jobs))
    _state(
        run, "Checks started processes that are still running (pid {}).", listed(run.children.left_by_commands(), 50)
    )
    for entry in aside.waiting(run, checkout.users_git) if checkout.users_git else ():
        text = f'Work on "{entry["task"]}" did not land. It is on the branch {entry["branch"]}.'
        run.recorder.state_of_affairs(entry["branch"], text)
    if workspace.delivery:
        _name_what_the_folder_lacks(workspace, workspace.delivery)
    if checkout.copy and not jobs:
        leftovers.hand_over(checkout)
    commit = _commit_on_no_branch(workspace)
    _state(run, "HEAD is detached, so the run's commits are on no branch. Keep them: git branch NAME {}", commit[:12])


def _name_what_the_folder_lacks(workspace: Workspace, delivery: Delivery) -> None:
    run = workspace.run
    branch = delivery.branch
    waiting = shlex.quote(branch.waiting) if branch.has_work_waiting else ""
    _state(run, "Proven work waits on the branch {0}. Run the same command again, or: git merge {0}", waiting)
    if run.recorder.state.branch:
        _name_the_branch(run, delivery)
    lock_files = filter(conventions.is_lock_file, delivery.landed_paths)
    _state(run, "The work has changed {}, so install your dependencies again.", listed(lock_files))


def _name_the_branch(run: Run, delivery: Delivery) -> None:
    """The run has a branch of its own."""
    branch, folder = delivery.branch, delivery.folder
    elsewhere = "" if branch.is_checked_out else shlex.quote(branch.name)
    _state(run, "The work is on the branch {0}. Take it with: git merge {0}", elsewhere)
    _state(run, "To see it first: git diff ...{}", elsewhere)
    scan = folder.checkout.scanner.scan()
    to_merge = set(folder.git.changed(folder.git.fork_point(scan.head, branch.tip), branch.tip))
    for shared in delivery.plans:
        path = folder.checkout.relative(shared.path)
        if shared.latest.open_units or not delivery.moves_the_plan:
            to_merge.add(path)
        else:
            to_merge.discard(path)
    in_the_way = listed(scan.files.keys() & to_merge)
    _state(run, "{} is not committed in your folder. Move it away before you merge.", in_the_way)


def _state(run: Run, template: str, value: str) -> None:
    run.recorder.state_of_affairs(template, template.format(value) if value else "")


def _commit_on_no_branch(workspace: Workspace) -> str:
    git = workspace.checkout.users_git
    if not git or not workspace.checkout.makes_commits or branch_of(workspace):
        return ""
    return git("rev-list", "-n1", workspace.checkout.head, "--not", "--branches", "--tags", "--remotes", "--")


def branch_of(workspace: Workspace) -> str:
    """It is "" for a detached HEAD."""
    return workspace.delivery.branch.name if workspace.delivery else workspace.checkout.ownership.scan.branch


def leave(workspace: Workspace, assignment: Assignment, closing: events.Closing) -> None:
    """A copy goes, unless a job still runs there or the next plan of a chain wants it."""
    checkout = workspace.checkout
    copy = checkout.copy
    if not copy or not workspace.delivery:
        if checkout.is_the_runs:
            pausing.give_back(checkout)
        workspace.guard.remove_note()
        return
    workspace.landing.exchange()
    with workspace.delivery.lock:
        workspace.delivery.move_finished_plans()
    if "summary" in closing:
        closing["summary"] = _deliver_summary(checkout, workspace.delivery, closing["summary"])
    name_what_stays(workspace)
    if workspace.run.jobs():
        workspace.guard.write_note()
        text = f"Its copy is kept for them, in {copy.root}. The next run hands over what they make there."
        workspace.run.recorder.state_of_affairs("copy", text)
        return
    leftovers.keep_stray_commits(checkout)
    if assignment.shared_copy == copy.holder:
        workspace.guard.remove_note()
        copy.release()
    else:
        copy.remove()


def _deliver_summary(checkout: Checkout, delivery: Delivery, full: str) -> str:
    """Returns where the user finds it. If their folder lacks the work, that is in the run's record."""
    folder = delivery.folder.checkout
    path = checkout.relative(full)
    if path.startswith("../"):
        return full
    ours, theirs = checkout.scanner.digest(path), folder.scanner.digest(path)
    if ours in (theirs, delivery.bookkeeping_at_the_start.get(path)) or not ours:
        return folder.full(path)
    if delivery.obstacle or not delivery.branch.is_checked_out:
        target = os.path.join(checkout.run.place.home, os.path.basename(path))
    else:
        target = folder.full(path)
        has_been_edited = theirs != delivery.bookkeeping_at_the_start.get(path) and path in folder.scanner.scan().files
        if has_been_edited:
            checkout.run.recorder.remark(files.back_up(target, checkout.backups.folder))
    copying.over(full, target)
    return target
