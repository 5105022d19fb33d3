"""Running independent tasks side by side, each on a worker of its own."""

from __future__ import annotations

import contextlib
import os
import queue
import threading
from collections.abc import Callable

from wiggum.engine.checkout import recovery, worktrees
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.checkout.worktrees import Worktree
from wiggum.engine.ending import Ending
from wiggum.engine.goal import Tasks
from wiggum.engine.parallel.merge_queue import MergeQueue
from wiggum.engine.parallel.worker import Worker
from wiggum.engine.proof import worktree_trial
from wiggum.engine.workspace import Workspace
from wiggum.plan.model import Plan
from wiggum.plan.order import chain_lengths, share_files
from wiggum.plan.task import Task
from wiggum.runs.inbox import PAUSE
from wiggum.system import files
from wiggum.system.output import one_line

MAX_WORKERS = 64
LOOK_EVERY = 0.5  # This many seconds pass between looks for a pause.


class ParallelScheduler:
    def __init__(self, workspace: Workspace, tasks: Tasks, otherwise: Callable[[], bool]) -> None:
        self._workspace = workspace
        self._tasks = tasks
        self._otherwise = otherwise
        self._is_tried = False

    def prepare(self) -> None:
        plan = self._workspace.plan_files[0].plan
        if len(plan.open_units) > 1 and not self._can_overlap(plan):
            self._workspace.run.recorder.say(
                "-j has nothing to overlap: each task waits for the one before. 'Depends on: none' frees a task."
            )
        checkout = self._workspace.checkout
        if checkout.head and not checkout.unproven and self._can_overlap(plan):
            self._try_a_worktree()

    def _try_a_worktree(self) -> None:
        """It becomes the first worker's."""
        main = self._workspace
        assert main.checkout.git
        if not self._is_tried:
            self._is_tried = True
            tree = Worktree(main.run, main.checkout.git, os.path.join(_workers_folder(main), "1"))
            green = [step for step in main.checks.commands if step not in main.baseline.failing]
            worktree_trial.try_for_workers(main.checkout, main.checks, green, tree, main.env)

    def advance(self) -> bool:
        """Have workers take all the tasks that they can. If they can take none, the next step is performed here."""
        attempts_before = self._tasks.attempts_made
        if self._workers_can_start():
            self._try_a_worktree()
            merge_queue = MergeQueue(self._workspace)
            refusal = merge_queue.commit_plan()
            if refusal:
                complaint = one_line(refusal.output)
                self._workspace.run.recorder.warn(f"-j needs the plan committed, and that was refused: {complaint}")
            else:
                _Dispatcher(merge_queue, self._tasks).work()
        if self._tasks.attempts_made > attempts_before:
            return True
        return self._otherwise()

    def _workers_can_start(self) -> bool:
        """They need a commit to start from. Work that is in hand here is finished here first."""
        checkout = self._workspace.checkout
        if not checkout.head or checkout.unproven:
            return False
        self._workspace.refresh_plans()
        self._workspace.accept_ticks()
        plan = self._workspace.plan_files[0].plan
        return self._can_overlap(plan) and self._tasks.order(plan).next(plan, self._tasks.skipped) is not None

    def _can_overlap(self, plan: Plan) -> bool:
        waits = self._tasks.order(plan).waits(plan)
        longest_chain = max(chain_lengths(waits).values(), default=0)
        return longest_chain < len(waits)


def clear_away_workers(main: Workspace) -> None:
    """Remove the worktrees that a dead run's workers left, once the work in them is saved."""
    if not main.checkout.git or not main.plan_files:
        return
    if _workers_trees(main) or os.path.exists(recovery.landing_note(main.run)):
        _clear_away(MergeQueue(main))
        main.checkout.ownership.rescan(Author.CHECK)


def _clear_away(merge_queue: MergeQueue) -> None:
    merge_queue.recover()
    for tree in _workers_trees(merge_queue.main):
        if tree.exists:
            Worker(merge_queue, tree).clear_away()
        else:
            tree.remove()
    with contextlib.suppress(OSError):
        os.rmdir(_workers_folder(merge_queue.main))


def _workers_folder(main: Workspace) -> str:
    return worktrees.folder(main.run.place.home)


def _workers_trees(main: Workspace) -> list[Worktree]:
    """After a crash, one may be on disk and unknown to git, or the other way round."""
    git = main.checkout.git
    assert git
    folder = _workers_folder(main)
    paths = {os.path.join(folder, name) for name in files.names(folder) if name.isdigit()}
    paths.update(path for path in git.repo.worktrees() if os.path.dirname(path) == folder)
    return [Worktree(main.run, git, path) for path in sorted(paths)]


class _Dispatcher:
    """Gives ready tasks to idle workers. Each worker has a thread, and reports through one queue."""

    def __init__(self, merge_queue: MergeQueue, tasks: Tasks) -> None:
        self._merge_queue = merge_queue
        self._main = merge_queue.main
        self._run = merge_queue.main.run
        self._tasks = tasks
        folder = _workers_folder(self._main)
        numbers = range(min(self._run.settings.jobs, MAX_WORKERS), 0, -1)
        self._idle = [Worktree(self._run, merge_queue.git, os.path.join(folder, str(number))) for number in numbers]
        self._busy: dict[Worktree, Task] = {}
        self._workers: dict[Worktree, Worker] = {}
        self._reports: queue.Queue[tuple[Worktree, BaseException | None]] = queue.Queue()
        self._errors: list[BaseException] = []

    def work(self) -> None:
        """Go on until no task can start. When one task ends the run, those in flight may still finish."""
        try:
            while self._dispatch():
                self._wait_for_a_report()
        finally:
            with self._main.left_to_the_user(), self._main.lock.given_up():
                _clear_away(self._merge_queue)
        for error in self._errors:
            if not isinstance(error, Ending):  # A signal or a fault matters more than an ordinary ending.
                raise error
        if self._errors:
            raise self._errors[0]

    def _dispatch(self) -> bool:
        """Returns whether there is anything to wait for."""
        if not self._errors:
            try:
                self._start_ready_tasks()
            except BaseException as error:  # It is raised when the workers have stopped.
                self._errors.append(error)
        if self._busy:
            return True
        return self._run.inbox.has(PAUSE) and not self._errors

    def _start_ready_tasks(self) -> None:
        """The task with the longest chain behind it starts first."""
        if not self._busy:
            self._main.between_steps()
            self._merge_queue.refresh()
        if self._run.inbox.has(PAUSE):
            return
        plan = self._merge_queue.tip.plan
        waits = self._tasks.order(plan).waits(plan, self._tasks.skipped)
        lengths = chain_lengths(waits)
        ready = [task for task, needs in waits.items() if not needs]
        for task in sorted(ready, key=lambda task: -lengths[task]):
            if self._idle and task.key not in self._tasks.skipped and not self._clashes(task):
                tree = self._idle.pop()
                self._busy[tree] = task
                threading.Thread(target=self._serve, args=(tree, task)).start()

    def _clashes(self, task: Task) -> bool:
        return any(task.key == other.key or share_files(task, other) for other in self._busy.values())

    def _wait_for_a_report(self) -> None:
        try:
            tree, error = self._reports.get(timeout=LOOK_EVERY)
        except queue.Empty:
            return
        del self._busy[tree]
        self._idle.append(tree)
        if error:
            self._errors.append(error)

    def _serve(self, tree: Worktree, task: Task) -> None:
        """This runs in the worker's thread."""
        try:
            with self._run.recorder.as_worker(os.path.basename(tree.path)):
                if tree not in self._workers:
                    if not tree.exists:
                        tree.create(self._main.checkout.cwd, self._merge_queue.tip.commit, ["--detach"])
                    self._workers[tree] = Worker(self._merge_queue, tree)
                self._workers[tree].work_on(task, self._tasks)
        except BaseException as error:
            self._reports.put((tree, error))
        else:
            self._reports.put((tree, None))
