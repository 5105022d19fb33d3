"""What is wrong with a plan, found without an agent."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from wiggum.plan.model import Plan
from wiggum.plan.order import Order
from wiggum.plan.task import Task, commands

MAX_TASKS = 40
_OTHER_ACCEPTANCE = re.compile(r"(?i)\bExpected:|_Requirements:|Validates:|Acceptance\b")
_SHARED_ACCEPTANCE = re.compile(r"(?im)^#+ Validation Commands|^\*\*(?:Independent Test|Checkpoint)\b")


class Finding(NamedTuple):
    line: int  # from 0
    message: str
    error: bool = False

    def at(self, name: str) -> str:
        return f"{name}:{self.line + 1}: {self.message}"


def name(task: Task) -> str:
    return task.id or task.label[:60]


def defects(plan: Plan, order: Order) -> Iterator[Finding]:
    """What changes how the plan runs."""
    yield from (Finding(line, message) for line, message in plan.warnings)
    if not plan.counts.total:
        yield Finding(0, "no tasks; write each one as a line that starts with '- [ ]'")
    seen: dict[str, Task] = {}
    for task in plan.tasks:
        if task.id and (first := seen.setdefault(task.id.lower(), task)) is not task:
            yield Finding(task.line, f"duplicate id {task.id}, first used on line {first.line + 1}")
        for field in task.named("check"):
            if not commands(field.value):
                yield Finding(field.lines[0], "this Check: is prose and is ignored; give a command in backticks")
    for task, line, reference in order.unknown:
        yield Finding(line, f"unknown dependency '{reference}' of {name(task)}")
    if cycle := order.cycle():
        yield Finding(cycle[0].line, "dependency cycle: " + " -> ".join(map(name, cycle)), error=True)


def unprovable(plan: Plan) -> Iterator[Finding]:
    for unit in () if _SHARED_ACCEPTANCE.search(plan.text) else plan.open_units:
        provable = any(task.checks or task.named("acceptance") for task in unit.walk())
        if not provable and not _OTHER_ACCEPTANCE.search(plan.block(unit)):
            yield Finding(unit.line, f"{name(unit)} has neither Acceptance: nor Check:")


def too_long(plan: Plan) -> Iterator[Finding]:
    if plan.counts.total > MAX_TASKS:
        yield Finding(0, f"plan has {plan.counts.total} tasks (threshold: {MAX_TASKS}). Split it, and chain the parts.")


def everything(plan: Plan, order: Order) -> list[Finding]:
    return sorted([*defects(plan, order), *unprovable(plan), *too_long(plan)])
