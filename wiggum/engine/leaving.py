"""Leaving a workspace. The ending, the summary and the report must name all that stays behind."""

from __future__ import annotations

import os

from wiggum.engine.calls import jobs
from wiggum.engine.checkout import aside
from wiggum.engine.checkout.aside import TaskName
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.checkout.worktrees import Branch
from wiggum.engine.run import Run
from wiggum.engine.workspace import Workspace
from wiggum.system import files
from wiggum.system.output import listed


def name_what_stays(workspace: Workspace, branch: Branch | None) -> None:
    """This comes before the summary is written. Called again, it brings its remarks up to date."""
    run = workspace.run
    checkout = workspace.checkout
    ownership = checkout.ownership
    unproven = ownership.run_files if checkout.makes_commits else ()
    byproducts = () if branch else ownership.byproducts
    _state(run, "Unproven work stays uncommitted, for the next run to pick up: {}", listed(unproven))
    _state(run, "Checks left these untracked files, which were not committed: {}", listed(byproducts))
    late = len(run.inbox.notes())
    _state(run, "{} note(s) came too late, and will reach the next task that runs.", str(late) if late else "")
    _state(run, "No attempt has had your note yet for: {}", listed(run.notes.waiting()))
    pids = jobs.still_running(run)
    _state(run, "Jobs that the agent detached are still running (pid {}). wiggum kill stops them.", listed(pids))
    _state(
        run, "Checks started processes that are still running (pid {}).", listed(run.children.left_by_commands(), 50)
    )
    if checkout.git:
        for entry in aside.waiting(run, checkout.git):
            text = f'Work on "{entry["task"]}" did not land. It is on the branch {entry["branch"]}.'
            run.recorder.state_of_affairs(entry["branch"], text)
    if branch:
        look_for_strays(branch.users_checkout)
        _state(run, "The work is on the branch {0}. Take it with: git merge {0}", branch.name)
        branch.hand_over_submodule_commits()
        if not ownership.has_work_in_hand and not ownership.strays:
            branch.save_what_it_holds(checkout.bookkeeping)
    elif _has_committed_on_no_branch(checkout):
        run.recorder.state_of_affairs("detached", "HEAD is detached, so the run's commits are on no branch.")


def set_work_aside(workspace: Workspace) -> None:
    """Work that is no task's, such as a repair at the verdict, goes under the plan's name."""
    task = workspace.record().task_last_tried
    plan = os.path.basename(workspace.run.place.subject)
    workspace.set_aside(TaskName.of(task) if task else TaskName("", f"the end of {plan}"))


def look_for_strays(users: Checkout) -> None:
    """While agents work in worktrees, wiggum cannot tell the user's edits from those of one that has strayed."""
    ownership = users.ownership
    before = ownership.user_files
    scan = users.scanner.scan()
    ownership.unlisted.name_losses("While the agent worked elsewhere, someone")
    changed = ownership.rescan(Author.USER, scan)
    paths = changed & (before | ownership.user_files)
    if paths:
        text = f"These changed in your checkout while the agent worked elsewhere, and are in no commit: {listed(paths)}"
        if paths & before:
            text += f". What you had before is in {files.shown(users.backups.folder)}"
        users.run.recorder.remark(text)


def _state(run: Run, template: str, value: str) -> None:
    run.recorder.state_of_affairs(template, template.format(value) if value else "")


def _has_committed_on_no_branch(checkout: Checkout) -> bool:
    if not checkout.git or checkout.ownership.branch != "" or checkout.ownership.is_off_its_branch:
        return False
    return bool(checkout.git("rev-list", "-n1", checkout.head, "--not", "--branches", "--tags", "--remotes", "--"))


def leave(workspace: Workspace, branch: Branch | None) -> None:
    recorder = workspace.run.recorder
    checkout = workspace.checkout
    workspace.baseline.leave_work()
    if branch:
        reason = _reason_to_keep(workspace, branch)
        if reason:
            recorder.state_of_affairs("checkout", f"Its checkout is kept, {reason}: {branch.path}")
        else:
            branch.remove(checkout.bookkeeping)
    elif _has_committed_on_no_branch(checkout):
        text = (
            f"HEAD is detached, so the run's commits are on no branch. Keep them: git branch NAME {checkout.head[:12]}"
        )
        recorder.state_of_affairs("detached", text)


def _reason_to_keep(workspace: Workspace, branch: Branch) -> str:
    ownership = workspace.checkout.ownership
    uncommitted = branch.beyond_setup(ownership.scan) - ownership.byproducts
    if uncommitted:
        return f"with {listed(uncommitted)} uncommitted"
    return "for its jobs" if jobs.still_running(workspace.run) else ""
