"""Running independent tasks side by side, each on a worker of its own."""

from __future__ import annotations

import contextlib
import os
import queue
import threading
from collections.abc import Collection
from typing import Protocol

from wiggum.engine.checkout.worktrees import Worktree
from wiggum.engine.ending import Ending
from wiggum.engine.parallel.merge_queue import MergeQueue
from wiggum.engine.parallel.worker import Worker
from wiggum.engine.workspace import Workspace
from wiggum.plan.model import Plan
from wiggum.plan.order import Order, chain_lengths, share_files
from wiggum.plan.task import Task
from wiggum.runs.inbox import PAUSE
from wiggum.system import files
from wiggum.system.output import one_line

MAX_JOBS = 64


class Tasks(Protocol):
    """What a crew needs of the goal."""

    @property
    def skipped(self) -> Collection[str]: ...

    def order(self, plan: Plan) -> Order: ...

    def work_on(self, workspace: Workspace, key: str) -> None: ...


def can_overlap(order: Order, plan: Plan) -> bool:
    waits = order.waits(plan)
    return max(chain_lengths(waits).values(), default=0) < len(waits)


def clear_away(landings: MergeQueue) -> None:
    """Remove the workers' worktrees, this run's or a dead one's, once the work in them is saved."""
    landings.recover()
    folder = landings.folder
    paths = {os.path.join(folder, name) for name in files.names(folder) if name.isdigit()}
    for path in sorted(paths | {it for it in landings.git.repo.worktrees() if os.path.dirname(it) == folder}):
        tree = Worktree(landings.main.run, landings.git, path)
        if tree.exists:
            Worker(landings, tree).salvage()
        tree.remove()
    with contextlib.suppress(OSError):
        os.rmdir(folder)


class Crew:
    def __init__(self, landings: MergeQueue, tasks: Tasks) -> None:
        self._landings, self._tasks, self._run = landings, tasks, landings.main.run
        numbers = range(min(self._run.settings.jobs, MAX_JOBS), 0, -1)
        self._idle = [Worktree(self._run, landings.git, os.path.join(landings.folder, str(it))) for it in numbers]
        self._workers: dict[Worktree, Worker] = {}
        self._busy: dict[Worktree, Task] = {}
        self._done: queue.Queue[tuple[Worktree, BaseException | None]] = queue.Queue()

    def work(self) -> None:
        """Until no task can start. When one ends the run, those in flight may still finish."""
        run, errors = self._run, list[BaseException]()
        try:
            while True:
                try:
                    if not errors and not self._busy:
                        self._landings.main.between_tasks()
                        with self._landings.held():
                            pass
                    if not errors and not run.inbox.has(PAUSE):
                        self._launch()
                except BaseException as error:
                    errors.append(error)
                if not self._busy and (errors or not run.inbox.has(PAUSE)):
                    break
                with contextlib.suppress(queue.Empty):
                    tree, failure = self._done.get(timeout=0.5)
                    del self._busy[tree]
                    self._idle.append(tree)
                    errors += filter(None, [failure])
        finally:
            with self._landings.main.resting():
                clear_away(self._landings)
        if errors:
            raise next((error for error in errors if not isinstance(error, Ending)), errors[0])

    def _launch(self) -> None:
        """Start the ready tasks, the one with the longest chain behind it first."""
        plan = self._landings.latest[1]
        waits = self._tasks.order(plan).waits(plan, self._tasks.skipped)
        lengths = chain_lengths(waits)
        for task in sorted((task for task, needs in waits.items() if not needs), key=lambda task: -lengths[task]):
            clashes = any(task.key == other.key or share_files(task, other) for other in self._busy.values())
            if self._idle and not clashes and task.key not in self._tasks.skipped:
                tree = self._idle.pop()
                self._busy[tree] = task
                threading.Thread(target=self._serve, args=(tree, task)).start()

    def _serve(self, tree: Worktree, task: Task) -> None:
        with self._run.recorder.as_worker(os.path.basename(tree.path)):
            self._work_on(tree, task)

    def _work_on(self, tree: Worktree, task: Task) -> None:
        landings, failure = self._landings, None
        try:
            if tree not in self._workers:
                tree.create(landings.main.checkout.cwd, landings.latest[0], ["--detach"])
                self._workers[tree] = Worker(landings, tree)
            worker = self._workers[tree]
            base, plan = landings.latest
            worker.start(task.key, one_line(task.label), base, plan)
            try:
                self._tasks.work_on(worker, task.key)
            finally:
                worker.stop()
        except BaseException as error:
            failure = error
        self._done.put((tree, failure))
