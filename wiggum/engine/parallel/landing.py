"""The way of one task's work from a worker's worktree to the user's branch, where it lands only if it is green."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Iterator

from wiggum.engine.checkout import aside, backups, history, submodules
from wiggum.engine.checkout.aside import TaskName
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.destination import Destination
from wiggum.engine.parallel.merge_queue import MergeQueue, Tip
from wiggum.engine.proof import verdict
from wiggum.engine.rejection import Cause, Rejection
from wiggum.engine.workspace import Workspace
from wiggum.plan import merge
from wiggum.plan.model import Plan
from wiggum.runs import events
from wiggum.system import files
from wiggum.system.git import SIGNING_SECONDS, UNMERGED, since
from wiggum.system.output import listed

_CONFLICT_MARKER = re.compile(rb"(?m)^(?:<{7}|>{7}) ")


def task_note(workspace: Workspace) -> str:
    """This file says which task a worker has and where it began, so that a later run can save its work."""
    return os.path.join(workspace.folder, "task.json")


class Landing(Destination):
    def __init__(self, workspace: Workspace, queue: MergeQueue, task: TaskName, base: Tip) -> None:
        assert workspace.checkout.git
        self._workspace = workspace
        self._checkout = workspace.checkout
        self._git = workspace.checkout.git
        self._plan_file = workspace.plan_files[0]
        self._queue = queue
        self._task = task
        self._base = base
        self._landed_checks: list[str] = []
        self._moved = False  # The work has been moved onto other tasks' work, and a branch has it as it was.
        self._marked_conflicts: list[str] = []
        self._unmarked_conflicts: dict[str, float | None] = {}  # These are resolved when their time changes.

    def begin(self) -> None:
        """Cut the worktree from the base."""
        self._git("reset", "--hard", "--quiet", self._base.commit)
        submodules.check_out(self._git, self._queue.git)
        self._move_base(self._base, self._base.plan)
        self._checkout.ownership.open()
        self._workspace.baseline.forget_work()
        self._workspace.judge.move_on()

    def _move_base(self, base: Tip, plan: Plan) -> None:
        self._base = base
        note = [self._task.key, self._task.title, base.commit]
        files.replace(task_note(self._workspace), json.dumps(note), durable=False)
        self._plan_file.start_from(base.plan, plan)
        self._workspace.baseline.follow(base.baseline)

    @contextlib.contextmanager
    def reserved(self) -> Iterator[None]:
        with self._queue.held():
            self._take_plan_out_of_agents_commits()
            tip = self._queue.tip
            if tip.commit != self._base.commit or tip.plan is not self._base.plan:
                self._catch_up(tip)
            yield

    def _take_plan_out_of_agents_commits(self) -> None:
        """Edits to the plan are carried over task by task, and not by git, so that they never conflict."""
        checkout = self._checkout
        if checkout.bookkeeping.intersection(self._git.changed(self._base.commit, checkout.head)):
            history.leave_out(self._git, self._base.commit, checkout.head, checkout.bookkeeping)
            checkout.ownership.rescan(Author.AGENT)

    def _catch_up(self, tip: Tip) -> None:
        """Move the work in hand onto the tip. A conflict is left in the files, for the agent."""
        checkout = self._checkout
        base = self._base
        merged_plan = merge.carried(base.plan, self._plan_file.plan, tip.plan)
        self._landed_checks += verdict.checks_of(tip.plan.pick(tip.plan.done - base.plan.done))
        work = self._git.snapshot(checkout.head, checkout.ownership.run_files, self._task.unfinished)
        aside.put_on_branch(checkout.run, self._git, self._task, base.commit, work, quiet=True)
        self._moved = True
        with self._workspace.guard.suspended():  # After a crash in here, the work is on that branch.
            conflicts = self._replay(work, tip.commit)
            submodules.check_out(self._git, self._queue.git, leaving=self._git.changed(base.commit, work))
            self._move_base(tip, merged_plan)
            checkout.ownership.rebase(tip.commit)
        for path in conflicts:
            if self._has_markers(path):
                self._marked_conflicts.append(path)
            else:
                self._unmarked_conflicts[path] = files.changed_at(checkout.full(path))

    def _replay(self, work: str, onto: str) -> list[str]:
        """Apply the agent's commits, then leave the rest of `work` uncommitted. Returns the paths in conflict."""
        git = self._git
        base = self._base.commit
        head = self._checkout.head
        git.stage(self._checkout.ownership.run_files)  # The reset removes a new file only if git knows it.
        git("reset", "--hard", "--quiet", onto)
        one_by_one = ("cherry-pick", "--keep-redundant-commits", since(base, head))
        if head != base and git.attempt(*one_by_one, timeout=SIGNING_SECONDS).code:
            git.attempt("cherry-pick", "--abort")  # They do not apply one by one, so they go in as one change.
            git("reset", "--hard", "--quiet", onto)
            work = git("commit-tree", "--no-gpg-sign", work + "^{tree}", "-p", base, "-m", self._task.title)
        conflicts = []
        if not git.succeeds("cherry-pick", "--no-commit", work):
            conflicts = [path for path, entry in git.status().entries.items() if entry.staged == UNMERGED]
            if not conflicts:
                git("cherry-pick", "--no-commit", work)  # This raises git's complaint.
        git("reset", "--quiet")
        return conflicts

    def _has_markers(self, path: str) -> bool:
        return bool(_CONFLICT_MARKER.search(backups.content(self._checkout.full(path)) or b""))

    def landed_checks(self) -> list[str]:
        return self._landed_checks

    def conflict(self) -> Rejection | None:
        unresolved = {path for path in self._marked_conflicts if self._has_markers(path)}
        for path, left_at in self._unmarked_conflicts.items():
            if left_at and files.changed_at(self._checkout.full(path)) == left_at:
                unresolved.add(path)
        if not unresolved:
            return None
        return Rejection(Cause.MERGE, "the merge", f"These files are in conflict: {listed(unresolved, 50)}")

    def send_back(self, rejection: Rejection) -> Rejection:
        """Once the work lies on top of other tasks, a red check is the merge's fault."""
        if not self._moved or rejection.cause not in (Cause.CHECK, Cause.MERGE):
            return rejection
        if self._checkout.head != self._base.commit:
            # The agent's commits are undone and will land as one with the fix, so that no commit is red.
            self._git("reset", "--quiet", self._base.commit)
            self._checkout.ownership.rebase(self._base.commit)
        if rejection.cause is Cause.CHECK:
            return Rejection(Cause.MERGE, f"`{rejection.what}` after the merge", rejection.output)
        return rejection

    def deliver(self) -> Rejection | None:
        workspace = self._workspace
        commit = self._checkout.head
        aside_key = self._task.key if self._moved else ""
        for remark in submodules.hand_over(self._git, self._queue.git):
            workspace.run.recorder.remark(remark)
        stuck = self._queue.advance(commit, self._plan_file.plan, workspace.checks.passed, aside_key)
        if stuck:
            return stuck
        self._moved = False
        self._marked_conflicts = []
        self._unmarked_conflicts = {}
        tip = self._queue.tip
        self._move_base(tip, tip.plan)
        workspace.run.recorder.emit(events.Landed(type="landed", sha=commit, counts=tip.plan.counts))
        return None

    def keep_what_did_not_land(self) -> None:
        """Over an unresolved conflict, that is the work as it was before the merge, which its branch has already."""
        checkout = self._checkout
        ownership = checkout.ownership
        recorder = checkout.run.recorder
        ownership.move_base(self._base.commit)
        in_conflict = self.conflict() or any(self._has_markers(path) for path in ownership.run_files)
        if in_conflict and self._task.key in recorder.state.aside:
            self._git.restore(checkout.head, ownership.run_files)
        else:
            aside.set_aside(checkout, self._task)
