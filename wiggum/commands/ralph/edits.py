"""The flags of `ralph` that look at a loop or steer it, and start nothing."""

from __future__ import annotations

import argparse
import os

from wiggum import config
from wiggum.engine.checkout import plan_file
from wiggum.errors import UserError
from wiggum.plan import diff
from wiggum.plan.model import Plan
from wiggum.runs import place, run_status
from wiggum.runs.inbox import EDITED, Inbox
from wiggum.runs.ralph_files import TASKS_HEADER, RalphFiles
from wiggum.system import files
from wiggum.views import loops, style


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("looking and steering").add_argument
    add("--status", action="store_true", help="show the loop, its history and signs of struggle")
    add("--add-context", metavar="TEXT", help="give the next iteration a hint")
    add("--clear-context", action="store_true", help="withdraw the hints")
    add("--list-tasks", action="store_true", help="show the tasks, numbered")
    add("--add-task", metavar="TEXT", help="add a task at the end")
    add("--remove-task", type=config.argument(config.count), metavar="N", help="remove a task and its subtasks")


def requested(args: argparse.Namespace) -> bool:
    has_value = any(value is not None for value in (args.add_context, args.add_task, args.remove_task))
    return bool(has_value or args.clear_context or args.list_tasks or args.status)


def perform(args: argparse.Namespace, where: RalphFiles) -> None:
    for text in (args.add_context, args.add_task):
        if text is not None and not text.strip():
            raise UserError("the text is empty. Give it in quotes after the flag.")
    if args.clear_context:
        files.remove(where.context)
        style.tell("Context cleared.")
    if args.add_context:
        where.add_hint(args.add_context)
        style.tell("Context added for the next iteration.")
    if args.remove_task is not None:
        with where.locked():
            _remove_task(where, args.remove_task)
    if args.add_task:
        with where.locked():
            _add_task(where, " ".join(args.add_task.split()))
    if args.list_tasks:
        style.tell(loops.tasks(_tasks(where)))
    if args.status:
        _status(where, args.tasksMode)


def _tasks(where: RalphFiles) -> Plan:
    if os.path.exists(where.tasks):
        return plan_file.load(where.tasks)
    return Plan(TASKS_HEADER, where.tasks)


def _add_task(where: RalphFiles, title: str) -> None:
    text = _tasks(where).text
    line_end = "\r\n" if "\r\n" in text else "\n"
    if text and not text.endswith(("\n", "\r")):
        text += line_end
    files.replace(where.tasks, f"{text}- [ ] {title}{line_end}")
    style.tell(f"Task added: {title}")


def _remove_task(where: RalphFiles, number: int) -> None:
    plan = _tasks(where)
    units = [unit for unit in plan.units if unit.offset is not None]
    if not 1 <= number <= len(units):
        raise UserError(f"there is no task {number}; the list has {len(units)}. See: ralph --list-tasks")
    task = units[number - 1]
    lines = diff.lines(plan)
    del lines[task.line : _end_of_item(lines, task.line)]
    Inbox(place.find(where.subject).home).post(EDITED)  # Otherwise a live loop's guard would put the task back.
    files.replace(where.tasks, "".join(lines))
    style.tell(f"Removed task {number}: {task.label}")


def _end_of_item(lines: list[str], start: int) -> int:
    """A list item takes in the indented lines below it, but not the blank ones that follow those."""
    end = start + 1
    for index in range(start + 1, len(lines)):
        if not lines[index][0].isspace():
            break
        if lines[index].strip():
            end = index + 1
    return end


def _status(where: RalphFiles, with_tasks: bool) -> None:
    state = where.read_state()
    plan = None
    if with_tasks or (state and state.get("tasksMode")):
        plan = _tasks(where)
    found = run_status.look(place.find(where.subject))
    style.tell(loops.ralph_status(state, found, where.read_history(), where.hints(), plan))
