"""A parallel worker: a workspace in a copy of its own, which takes one task at a time."""

from __future__ import annotations

import json
import os

from wiggum.engine import opening
from wiggum.engine.assignment import AfterStep, Tasks
from wiggum.engine.checkout import agents_files
from wiggum.engine.checkout.aside import TaskName
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.copy import Copy
from wiggum.engine.delivery import leftovers
from wiggum.engine.gate import perform
from wiggum.engine.workspace import Workspace
from wiggum.plan.task import Task
from wiggum.system import files


def folder(main: Workspace) -> str:
    """The workers' copies lie beside the run's first, and are made from that."""
    assert main.checkout.copy
    return os.path.join(main.checkout.copy.holder, "workers")


def copy_for(main: Workspace, name: str) -> Copy:
    assert main.checkout.git
    return Copy(main.run, main.checkout.git, os.path.join(folder(main), name))


class Worker:
    def __init__(self, main: Workspace, name: str) -> None:
        """If a worker has died in this copy, its work is set aside."""
        assert main.delivery
        self._main = main
        self._copy = copy = copy_for(main, name)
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
        """Perform steps until the task is finished, or is given up on."""
        workspace = self._workspace
        files.replace(self._task_note, json.dumps(TaskName.of(task)), durable=False)
        workspace.landing.catch_up()
        workspace.checks.setup.run_once()
        workspace.judge.move_on()
        try:
            after_step = AfterStep.GO_ON
            while after_step is AfterStep.GO_ON:
                plan = workspace.plan_files[0].plan
                current = plan.find(task.key)
                if current is None or not plan.is_open(current):
                    break
                step = tasks.step_for(workspace, current)
                after_step = tasks.learn(workspace, step, perform(workspace, step))
                workspace.benchmark()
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
            self._main.checks.take_stock()
            agents_files.end_call(self._main.checkout)
            leftovers.keep_stray_commits(self._workspace.checkout)
            self._copy.remove()
