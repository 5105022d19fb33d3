"""A plan on disk: what has been proven, and what has only been claimed since."""

from __future__ import annotations

import errno
import os

from wiggum.plan.model import OPEN, Plan
from wiggum.plan.task import Task
from wiggum.system import files
from wiggum.system.output import one_line


def load(path: str, skip_optional: bool = False) -> Plan:
    return Plan(files.read_exact(path), files.shown(path), skip_optional)


class PlanFile:
    def __init__(self, path: str, plan: Plan, copy: str) -> None:
        self.path, self.copy = path, copy
        self.plan = self.proven = plan
        self._copied: Plan | None = None

    def refresh(self) -> None:
        """Take in edits from outside a call: the user's, or a formatter's."""
        if os.path.exists(self.path):
            self.plan = self.plan.revised(files.read_exact(self.path))
        else:
            self.write(self.plan)

    def write(self, plan: Plan) -> None:
        try:
            files.replace(self.path, plan.text)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT) and self._copied:
                os.replace(self.copy, self.path)  # A rename needs no room, and leaves the plan as last proven.
                self.plan, self._copied = self._copied, None
            raise
        self.plan = plan

    @property
    def claims(self) -> list[Task]:
        return self.plan.pick(self.plan.done - self.proven.done)

    @property
    def progressed(self) -> bool:
        return bool(self.plan.done - self.proven.done or self.plan.dropped - self.proven.dropped)

    def dropped(self) -> list[str]:
        """Remarks for the ending."""
        return [f"Dropped: {one_line(task.label)}" for task in self.plan.pick(self.plan.dropped)[:50]]

    def reopen(self, tasks: list[Task]) -> None:
        """Open these boxes. A section has none, so unless one of its own is among them, its last tick is opened."""
        keys = {task.key for task in tasks if task.offset is not None}
        for section in (task for task in tasks if task.offset is None):
            ticked = [task.key for task in section.walk() if task.offset is not None and task.key in self.plan.done]
            keys.update([] if keys.intersection(ticked) else ticked[-1:])
        if keys:
            self.write(self.plan.marked(dict.fromkeys(keys, OPEN)))

    def accept(self) -> None:
        self.proven = self.plan
        if self._copied is not self.plan:
            files.replace(self.copy, self.plan.text, durable=False)
            self._copied = self.plan
