"""A plan on disk: what has been proven, and what has only been claimed since."""

from __future__ import annotations

import errno
import os

from wiggum.errors import UserError
from wiggum.plan.model import Plan
from wiggum.plan.task import OPEN, Task
from wiggum.system import files


def load(path: str, skip_optional: bool = False) -> Plan:
    return Plan(files.read_exact(path), files.shown(path), skip_optional)


def copy_path(path: str, folder: str) -> str:
    """Where the run's record keeps the plan as last proven."""
    return os.path.join(folder, "copy-of-" + os.path.basename(path))


class PlanFile:
    def __init__(self, path: str, plan: Plan, folder: str, is_the_users: bool) -> None:
        self._is_the_users = is_the_users
        self.path = path
        self._plan = plan
        self._proven = plan
        self._copy = copy_path(path, folder)
        self._copied: Plan | None = None

    @property
    def plan(self) -> Plan:
        """The plan as it was last read or written."""
        return self._plan

    @property
    def proven(self) -> Plan:
        return self._proven

    @property
    def claims(self) -> list[Task]:
        """The tasks that are ticked, and not proven yet."""
        return self._plan.pick(self._plan.done - self._proven.done)

    @property
    def progress(self) -> list[Task]:
        """The claims, and the tasks that were dropped since the last proof."""
        ticked = self._plan.done - self._proven.done
        dropped = self._plan.dropped - self._proven.dropped
        return self._plan.pick(ticked | dropped)

    def refresh(self) -> None:
        """Take in edits from outside a call, such as a formatter's. A file that is ours and broken is written anew."""
        try:
            self._plan = self._plan.revised(files.read_exact(self.path))
        except UserError:
            if self._is_the_users and os.path.exists(self.path):
                raise
            self.write(self._plan)

    def allow(self, plan: Plan, text_on_disk: str | None) -> None:
        """Take in what may stand of an agent's edits."""
        self._plan = plan
        if plan.text != text_on_disk:
            self.write(plan)

    def write(self, plan: Plan) -> None:
        try:
            files.replace(self.path, plan.text)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT) and self._copied:
                os.replace(self._copy, self.path)  # A rename needs no room, and leaves the plan as last proven.
                self._plan = self._copied
                self._copied = None
            raise
        self._plan = plan

    def is_in(self, path: str) -> bool:
        """Whether that file holds this plan, with every task of it."""
        try:
            other = self._plan.revised(files.read_exact(path))
        except UserError:
            return False
        return bool(self._plan.tasks) and all(other.find(task.key) for task in self._plan.tasks)

    def move_to(self, path: str) -> None:
        files.replace(path, self._plan.text)
        files.remove(self.path)
        self.path = path

    def reopen(self, tasks: list[Task]) -> None:
        """Open these boxes. A section has none, so unless one of its own is among them, its last tick is opened."""
        keys = {task.key for task in tasks if task.offset is not None}
        for section in tasks:
            if section.offset is None:
                ticked = self._ticked_boxes(section)
                if ticked and keys.isdisjoint(ticked):
                    keys.add(ticked[-1])
        if keys:
            self.write(self._plan.marked(dict.fromkeys(keys, OPEN)))

    def _ticked_boxes(self, section: Task) -> list[str]:
        return [task.key for task in section.walk() if task.offset is not None and task.key in self._plan.done]

    def accept(self) -> None:
        """Every tick in the plan now counts as proven."""
        self._proven = self._plan
        if self._copied is not self._plan:
            files.replace(self._copy, self._plan.text, durable=False)
            self._copied = self._plan

    def doubt(self, tasks: list[Task]) -> None:
        """These ticks are claims again."""
        self.start_from(self._proven.marked({task.key: OPEN for task in tasks}), self._plan)

    def start_from(self, proven: Plan, current: Plan) -> None:
        """Replace the plan. Whatever `current` has ticked beyond `proven` is a claim."""
        self._plan = proven
        self.accept()
        self.write(current)

    def restore_from_copy(self) -> None:
        """Go back to the plan as a run that died had last proven it. The file is left as it is."""
        text = files.read_exact(self._copy)
        if text:
            self._plan = self._plan.revised(text)
        self._proven = self._plan
