"""`-j`: independent tasks run side by side. Each worker has a thread, and a workspace in a copy of its own."""

from __future__ import annotations

import json
import os
from collections.abc import Collection
from concurrent import futures

from wiggum.engine import opening, pausing
from wiggum.engine.checkout import agents_files
from wiggum.engine.checkout.aside import TaskName
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.copy import Copy
from wiggum.engine.delivery import leftovers
from wiggum.engine.ending import Ending
from wiggum.engine.goals.tasks import Tasks
from wiggum.engine.workspace import Workspace
from wiggum.plan.model import Plan
from wiggum.plan.order import chain_lengths, share_files
from wiggum.plan.task import Task
from wiggum.runs.inbox import PAUSE
from wiggum.system import files
from wiggum.system.output import one_line

MAX_WORKERS = 64
LOOK_EVERY = 0.5  # This many seconds pass between looks for a pause.


def can_overlap(tasks: Tasks, plan: Plan) -> bool:
    waits = tasks.order(plan).waits(plan)
    longest_chain = max(chain_lengths(waits).values(), default=0)
    return longest_chain < len(waits)


def take_tasks(main: Workspace, tasks: Tasks) -> bool:
    """Have workers take all the tasks that they can. Returns whether they took any."""
    if not main.checkout.head or main.checkout.unproven:  # They need a commit, and work in hand is finished first.
        return False
    main.refresh_plans()
    main.accept_ticks()
    plan = main.plan_files[0].plan
    if not can_overlap(tasks, plan) or tasks.order(plan).next(plan, tasks.skipped) is None:
        return False
    refusal = main.commit_bookkeeping("Update the plan", "plan-commit")
    if refusal:
        main.run.recorder.warn(f"-j needs the plan committed, and that was refused: {one_line(refusal.output)}")
        return False
    attempts_before = tasks.attempts_made
    _Crew(main, tasks).work()
    return tasks.attempts_made > attempts_before


def clear_away_the_dead(main: Workspace) -> None:
    """Remove the copies that a dead run's workers left, once the work in them is saved."""
    if not main.checkout.copy or not main.plan_files:
        return
    workers = []
    for name in files.names(_folder(main)):
        if _copy_for(main, name).exists:
            workers.append(_Worker(main, name))
        else:
            _copy_for(main, name).remove()
    _clear_away(main, workers)


def _clear_away(main: Workspace, workers: Collection[_Worker]) -> None:
    if workers:
        main.landing.catch_up()
        for worker in workers:
            worker.clear_away()


def _folder(main: Workspace) -> str:
    """The workers' copies lie beside the run's first, and are made from that."""
    assert main.checkout.copy
    return os.path.join(main.checkout.copy.holder, "workers")


def _copy_for(main: Workspace, name: str) -> Copy:
    assert main.checkout.git
    return Copy(main.run, main.checkout.git, os.path.join(_folder(main), name))


class _Crew:
    """Gives ready tasks to idle workers."""

    def __init__(self, main: Workspace, tasks: Tasks) -> None:
        self._main = main
        self._run = main.run
        self._tasks = tasks
        self._idle = [str(number) for number in range(min(self._run.settings.jobs, MAX_WORKERS), 0, -1)]
        self._busy: dict[futures.Future[None], tuple[str, Task]] = {}
        self._workers: dict[str, _Worker] = {}

    def work(self) -> None:
        """Go on until no task can start. When one task ends the run, those in flight may still finish."""
        try:
            with futures.ThreadPoolExecutor(len(self._idle)) as threads:
                while self._start_ready_tasks(threads):
                    self._wait()
        except Ending:
            for future in self._busy:  # A signal or a fault matters more than an ordinary ending.
                if not isinstance(future.exception(), Ending):
                    future.result()
            raise
        finally:
            self._clear_away()

    def _clear_away(self) -> None:
        _clear_away(self._main, self._workers.values())
        self._workers = {}

    def _start_ready_tasks(self, threads: futures.Executor) -> bool:
        """The task with the longest chain behind it starts first. Returns whether there is anything to wait for."""
        assert self._main.delivery
        if not self._busy:
            if self._run.inbox.has(PAUSE):  # Their copies would lack what the user lends afterwards.
                self._clear_away()
            pausing.between_tasks(self._main)
        if self._run.inbox.has(PAUSE):
            return True
        plan = self._main.delivery.plans[0].latest
        waits = self._tasks.order(plan).waits(plan, self._tasks.skipped)
        lengths = chain_lengths(waits)
        ready = [task for task, needs in waits.items() if not needs]
        for task in sorted(ready, key=lambda task: -lengths[task]):
            if self._idle and task.key not in self._tasks.skipped and not self._clashes(task):
                name = self._idle.pop()
                self._busy[threads.submit(self._serve, name, task)] = (name, task)
        return bool(self._busy)

    def _clashes(self, task: Task) -> bool:
        return any(task.key == other.key or share_files(task, other) for _, other in self._busy.values())

    def _wait(self) -> None:
        """Whatever has stopped a worker is raised here."""
        for future in futures.wait(self._busy, LOOK_EVERY, futures.FIRST_COMPLETED).done:
            name, _ = self._busy.pop(future)
            self._idle.append(name)
            future.result()

    def _serve(self, name: str, task: Task) -> None:
        with self._run.recorder.as_worker(name):
            if name not in self._workers:
                self._workers[name] = _Worker(self._main, name)
            self._workers[name].work_on(task, self._tasks)


class _Worker:
    def __init__(self, main: Workspace, name: str) -> None:
        """If a worker has died in this copy, its work is set aside."""
        assert main.delivery
        self._main = main
        self._copy = copy = _copy_for(main, name)
        self._task_note = os.path.join(copy.holder, "task.json")
        if not copy.exists:
            copy.make()
        plan_path = copy.local(main.plan_files[0].path)
        checkout = Checkout(main.run, copy, [plan_path])
        self._workspace = workspace = Workspace(
            checkout, main.pool, {plan_path: main.delivery.plans[0].latest}, copy.holder
        )
        workspace.worker = name
        if opening.take_over(workspace):
            self._keep_what_did_not_land()
        else:
            checkout.open()
            checkout.ownership.count_as_byproducts(main.checkout.ownership.byproducts)
        workspace.deliver_through(main.delivery, main.baseline)

    def work_on(self, task: Task, tasks: Tasks) -> None:
        """Make attempts until the task is finished, or is given up on."""
        workspace = self._workspace
        files.replace(self._task_note, json.dumps(TaskName.of(task)), durable=False)
        workspace.landing.catch_up()
        workspace.checks.setup.run_once()
        workspace.move_on()
        try:
            while True:
                plan = workspace.plan_files[0].plan
                current = plan.find(task.key)
                if current is None or not plan.is_open(current) or not tasks.attempt(workspace, current):
                    break
        finally:
            self._keep_what_did_not_land()

    def _keep_what_did_not_land(self) -> None:
        task = files.read_note(self._task_note)
        if task:
            self._workspace.reject()
            self._workspace.set_aside(TaskName(*task))
            files.remove(self._task_note)

    def clear_away(self) -> None:
        """The ignored files that its tasks have made go to the run's first copy, and from there to the user."""
        self._keep_what_did_not_land()
        if not self._main.run.jobs():
            agents_files.begin_call(self._main.checkout)
            leftovers.hand_over(self._workspace.checkout)
            self._main.checks.tidy_up()
            agents_files.end_call(self._main.checkout)
            leftovers.keep_stray_commits(self._workspace.checkout)
            self._copy.remove()
