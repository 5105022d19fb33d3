"""A parallel worker: a workspace in its own worktree, which takes one task at a time."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from wiggum.engine import opening
from wiggum.engine.checkout.aside import TaskName
from wiggum.engine.checkout.checkout import Checkout, Use
from wiggum.engine.checkout.worktrees import Worktree
from wiggum.engine.ending import Failed
from wiggum.engine.goal import AfterStep, Tasks
from wiggum.engine.parallel.landing import Landing, task_note
from wiggum.engine.parallel.merge_queue import MergeQueue
from wiggum.engine.step import perform
from wiggum.engine.workspace import Workspace
from wiggum.plan.task import Task
from wiggum.system import files, git

PRIVATE_PLANS = ".wiggum/plan"  # A plan that git does not carry is copied to this folder of each worktree.


class Worker:
    def __init__(self, queue: MergeQueue, tree: Worktree) -> None:
        main = queue.main
        if queue.plan_is_committed:
            plan_path = tree.local(queue.plan_file.path)
        else:
            plan_path = os.path.join(tree.path, PRIVATE_PLANS, os.path.basename(queue.plan_file.path))
            git.hide(queue.git.repo, [], [f"/{PRIVATE_PLANS}/"])
        name = "worker-" + os.path.basename(tree.path)
        checkout = Checkout(main.run, tree.local(main.checkout.cwd), name, [plan_path], sidecars=set(), use=Use.PRIVATE)
        self._workspace = Workspace(checkout, main.pool, {plan_path: queue.tip.plan})
        self._queue = queue
        self._tree = tree

    def work_on(self, task: Task, tasks: Tasks) -> None:
        """Perform steps until the task is finished, or is given up on."""
        workspace = self._workspace
        landing = Landing(workspace, self._queue, TaskName.of(task), base=self._queue.tip)
        landing.begin()
        with self._keeping_work(landing):
            after_step = AfterStep.GO_ON
            while after_step is AfterStep.GO_ON:
                plan = workspace.plan_files[0].plan
                current = plan.find(task.key)
                if current is None or not plan.is_open(current):
                    break
                step = tasks.step_for(workspace, current)
                result = perform(workspace, step, landing)
                after_step = tasks.learn(workspace, step, result)
                workspace.benchmark()

    def clear_away(self) -> None:
        """If the work cannot be put on a branch, the worktree still saves it as it goes."""
        with contextlib.suppress(Failed):
            self._salvage()
        files.remove(task_note(self._workspace))
        self._workspace.guard.remove_note()
        self._tree.remove(self._workspace.checkout.bookkeeping)

    def _salvage(self) -> None:
        """If a worker died in this worktree, keep its work."""
        workspace = self._workspace
        checkout = workspace.checkout
        note = files.read_note(task_note(workspace))
        if note and opening.take_over_from_worker(workspace):
            key, title, base = note
            has_landed = not checkout.ownership.run_files and self._queue.git.contains("HEAD", checkout.head)
            if has_landed:
                base = checkout.head
            landing = Landing(workspace, self._queue, TaskName(key, title), self._queue.tip._replace(commit=base))
            with workspace.guard.armed():
                self._keep_work(landing)

    @contextlib.contextmanager
    def _keeping_work(self, landing: Landing) -> Iterator[None]:
        """The worktree will be reset or removed, so on the way out all that has not landed is saved."""
        with self._workspace.guard.armed():
            try:
                yield
            finally:
                self._keep_work(landing)
        files.remove(task_note(self._workspace))

    def _keep_work(self, landing: Landing) -> None:
        landing.keep_what_did_not_land()
        self._tree.hand_over_submodule_commits()
