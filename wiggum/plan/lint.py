"""What is wrong with a plan, found without an agent."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from wiggum.plan import sections
from wiggum.plan.model import Plan
from wiggum.plan.order import Order
from wiggum.plan.task import Task, commands, leaves_out_a_command
from wiggum.system import child
from wiggum.system.output import listed, one_line

MAX_TASKS = 40
MAX_COMMAND_CHARACTERS = 30_000
_NAME_WIDTH = 60
_IN_QUOTES = re.compile(r"""(['"]).*?\1""")
_TYPESET = re.compile(r"[\u2018\u2019\u201c\u201d]|\s[\u2013\u2014]\w")

# The plans of other tools say what proves a task in words of their own: within the task, or once for many tasks.
_OTHER_ACCEPTANCE = re.compile(r"(?i)\bExpected:|_Requirements:|Validates:|Acceptance\b")
_SHARED_ACCEPTANCE = re.compile(r"(?im)^#+ Validation Commands|^\*\*(?:Independent Test|Checkpoint)\b")


# A reason for dropping a task is set off from its title, or has one of the usual words.
_REMARK = re.compile(r"\s\([^()\s]+\s[^()]+\)|\s[-\u2013\u2014]+\s|\u2014|<!--")
_REASON = re.compile(
    r"(?i)\b(?:because|since|reason|dropped|skipped|not needed|no longer|obsolete|superseded|duplicate of|already)\b"
)


class Fault(NamedTuple):
    line: int  # from 0
    message: str
    error: bool = False

    def at(self, name: str) -> str:
        return f"{name}:{self.line + 1}: {self.message}"


def name(task: Task) -> str:
    return task.id or task.label[:_NAME_WIDTH]


def _task_defects(plan: Plan) -> Iterator[Fault]:
    first_with_id: dict[str, Task] = {}
    for task in plan.tasks:
        if task.id:
            first = first_with_id.setdefault(task.id.lower(), task)
            if first is not task:
                yield Fault(task.line, f"duplicate id {task.id}, first used on line {first.line + 1}")
        for field in task.named("check"):
            if not commands(field.value) and not (leaves_out_a_command(field.value) and plan.is_open(task)):
                yield Fault(field.lines[0], "this Check: is prose and is ignored; give a command in backticks")
    for section in plan.sections_with_no_box:
        yield Fault(section.line, "this section has no box, so a run will give its heading one")


def _why_it_cannot_run(command: str) -> str:
    if len(command) > MAX_COMMAND_CHARACTERS:
        return f"this Check: is over the limit of {MAX_COMMAND_CHARACTERS:,} characters; put it in a script"
    if _TYPESET.search(_IN_QUOTES.sub("", command)):
        return f"the Check: `{one_line(command, _NAME_WIDTH)}` has a word processor's quotes or dash; retype them"
    if not child.parses(command):
        return f"the shell cannot parse the Check: `{one_line(command, _NAME_WIDTH)}`; correct it"
    return ""


def unreadable(plan: Plan) -> Iterator[Fault]:
    """What looks like a task or a check, and would be passed over."""
    for line, message in plan.unread:
        yield Fault(line, message, error=True)
    for task in plan.tasks:
        for field in task.named("check") if task.key not in plan.dropped else ():
            problems = [_why_it_cannot_run(command) for command in commands(field.value)]
            if leaves_out_a_command(field.value) and plan.is_open(task):
                remedy = "give only commands in backticks, joined by 'and', or call the line Acceptance:"
                problems.append(f'"Check: {one_line(field.value, _NAME_WIDTH)}" is not read in full; {remedy}')
            yield from (Fault(field.lines[0], problem, error=True) for problem in problems if problem)


def _passed_over(plan: Plan) -> Iterator[Fault]:
    for task in plan.tasks:
        for field in task.named("verify") if plan.is_open(task.unit) else ():
            yield Fault(field.lines[0], "this Verify: is not run; to have it run, give only a command in backticks")
    for task in plan.pick(plan.dropped):
        is_with_its_parent = task.parent is not None and task.parent.key in plan.dropped
        if not plan.is_json and not is_with_its_parent and not _has_a_reason(plan, task):
            yield Fault(task.line, "[~] drops this task, and no reason is given; if it is still to do, write [ ]")


def _has_a_reason(plan: Plan, task: Task) -> bool:
    return bool(_REMARK.search(task.wording) or _REASON.search(plan.block(task)))


def commands_not_run(plan: Plan, steps: Collection[str]) -> Iterator[Fault]:
    """Of a list for the whole plan, those that are neither a step nor a task's `Check:`."""
    listed_commands = sections.listed_commands(plan)
    known = [*steps, *(check for task in plan.tasks for check in task.checks)] if listed_commands else []
    run = {part.strip() for command in known for part in (command, *command.split("&&"))}
    left_out = {line: command for line, command in listed_commands.items() if command not in run}
    if left_out:
        names = listed((f"`{one_line(command, _NAME_WIDTH)}`" for command in left_out.values()), 4)
        yield Fault(min(left_out), f"wiggum will not run {names}; to have that, add verify lines to .wiggumrc")


def _dependency_defects(order: Order) -> Iterator[Fault]:
    for task, line, reference in order.unknown_references:
        yield Fault(line, f"unknown dependency '{reference}' of {name(task)}")
    cycle = order.cycle()
    if cycle:
        names = " -> ".join(name(task) for task in cycle)
        yield Fault(cycle[0].line, f"dependency cycle: {names}; remove one of those dependencies", error=True)


def defects(plan: Plan, order: Order) -> Iterator[Fault]:
    """The faults that change how the plan runs."""
    for line, message in plan.warnings:
        yield Fault(line, message)
    yield from unreadable(plan)
    if not plan.counts.total and not plan.sections_with_no_box:
        yield Fault(0, "no tasks; write each one as a line that starts with '- [ ]'")
    yield from _task_defects(plan)
    yield from _passed_over(plan)
    yield from _dependency_defects(order)


def _is_provable(plan: Plan, unit: Task) -> bool:
    for task in unit.walk():
        if task.checks or task.named("acceptance") or task.named("verify"):
            return True
    return _OTHER_ACCEPTANCE.search(plan.block(unit)) is not None


def _unprovable(plan: Plan) -> Iterator[Fault]:
    if _SHARED_ACCEPTANCE.search(plan.text):
        return
    for unit in plan.open_units:
        if not _is_provable(plan, unit):
            yield Fault(unit.line, f"{name(unit)} has neither Acceptance: nor Check:")


def too_long(plan: Plan) -> Iterator[Fault]:
    if plan.counts.total > MAX_TASKS:
        yield Fault(0, f"plan has {plan.counts.total} tasks (threshold: {MAX_TASKS}). Split it, and chain the parts.")


def everything(plan: Plan, order: Order) -> list[Fault]:
    return sorted([*defects(plan, order), *_unprovable(plan), *too_long(plan)])
