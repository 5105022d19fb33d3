"""Running independent tasks side by side, each on a worker of its own."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable, Collection

from wiggum.engine import pausing
from wiggum.engine.assignment import Tasks
from wiggum.engine.ending import Ending
from wiggum.engine.goals import worker
from wiggum.engine.goals.worker import Worker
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

    def prepare(self) -> None:
        plan = self._workspace.plan_files[0].plan
        if len(plan.open_units) > 1 and not self._can_overlap(plan):
            self._workspace.run.recorder.say(
                "-j has nothing to overlap: each task waits for the one before. 'Depends on: none' frees a task."
            )

    def advance(self) -> bool:
        """Have workers take all the tasks that they can. If they can take none, the next step is performed here."""
        attempts_before = self._tasks.attempts_made
        if self._workers_can_start():
            refusal = self._workspace.commit_bookkeeping("Update the plan", "plan-commit")
            if refusal:
                complaint = one_line(refusal.output)
                self._workspace.run.recorder.warn(f"-j needs the plan committed, and that was refused: {complaint}")
            else:
                _Dispatcher(self._workspace, self._tasks).work()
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
    """Remove the copies that a dead run's workers left, once the work in them is saved."""
    if not main.checkout.copy or not main.plan_files:
        return
    workers = []
    for name in files.names(worker.folder(main)):
        if worker.copy_for(main, name).exists:
            workers.append(Worker(main, name))
        else:
            worker.copy_for(main, name).remove()
    _clear_away(main, workers)


def _clear_away(main: Workspace, workers: Collection[Worker]) -> None:
    if workers:
        main.landing.catch_up()
        for each in workers:
            each.clear_away()


class _Dispatcher:
    """Gives ready tasks to idle workers. Each worker has a thread, and reports through one queue."""

    def __init__(self, main: Workspace, tasks: Tasks) -> None:
        assert main.delivery
        self._main = main
        self._run = main.run
        self._delivery = main.delivery
        self._tasks = tasks
        self._idle = [str(number) for number in range(min(self._run.settings.jobs, MAX_WORKERS), 0, -1)]
        self._busy: dict[str, Task] = {}
        self._workers: dict[str, Worker] = {}
        self._reports: queue.Queue[tuple[str, BaseException | None]] = queue.Queue()
        self._errors: list[BaseException] = []

    def work(self) -> None:
        """Go on until no task can start. When one task ends the run, those in flight may still finish."""
        try:
            while self._dispatch():
                self._wait_for_a_report()
        finally:
            self._clear_away()
        for error in self._errors:
            if not isinstance(error, Ending):  # A signal or a fault matters more than an ordinary ending.
                raise error
        if self._errors:
            raise self._errors[0]

    def _clear_away(self) -> None:
        _clear_away(self._main, self._workers.values())
        self._workers = {}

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
            if self._run.inbox.has(PAUSE):  # Their copies would lack what the user lends afterwards.
                self._clear_away()
            pausing.between_steps(self._main)
        if self._run.inbox.has(PAUSE):
            return
        plan = self._delivery.plans[0].latest
        waits = self._tasks.order(plan).waits(plan, self._tasks.skipped)
        lengths = chain_lengths(waits)
        ready = [task for task, needs in waits.items() if not needs]
        for task in sorted(ready, key=lambda task: -lengths[task]):
            if self._idle and task.key not in self._tasks.skipped and not self._clashes(task):
                name = self._idle.pop()
                self._busy[name] = task
                threading.Thread(target=self._serve, args=(name, task)).start()

    def _clashes(self, task: Task) -> bool:
        return any(task.key == other.key or share_files(task, other) for other in self._busy.values())

    def _wait_for_a_report(self) -> None:
        try:
            name, error = self._reports.get(timeout=LOOK_EVERY)
        except queue.Empty:
            return
        del self._busy[name]
        self._idle.append(name)
        if error:
            self._errors.append(error)

    def _serve(self, name: str, task: Task) -> None:
        """This runs in the worker's thread."""
        try:
            with self._run.recorder.as_worker(name):
                if name not in self._workers:
                    self._workers[name] = Worker(self._main, name)
                self._workers[name].work_on(task, self._tasks)
        except BaseException as error:
            self._reports.put((name, error))
        else:
            self._reports.put((name, None))
