"""The flags of `ralph` that look at a loop or steer it, and start nothing."""

from __future__ import annotations

import argparse
import itertools
import os

from wiggum import config
from wiggum.engine.checkout import plan_file
from wiggum.errors import UserError
from wiggum.plan.model import Plan
from wiggum.plan.task import LINE
from wiggum.runs import place, standing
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


def _tasks(where: RalphFiles) -> Plan:
    return plan_file.load(where.tasks) if os.path.exists(where.tasks) else Plan(TASKS_HEADER, where.tasks)


def _add_task(where: RalphFiles, title: str) -> None:
    text = _tasks(where).text
    end = "\r\n" if "\r\n" in text else "\n"
    files.replace(where.tasks, text + end * (text[-1:] not in "\r\n") + f"- [ ] {title}{end}")
    style.tell(f"Task added: {title}")


def _remove_task(where: RalphFiles, number: int) -> None:
    plan = _tasks(where)
    units, lines = [unit for unit in plan.units if unit.offset is not None], LINE.findall(plan.text)
    if not 1 <= number <= len(units):
        raise UserError(f"there is no task {number}; the list has {len(units)}. See: ralph --list-tasks")
    start = units[number - 1].line
    below = "".join(itertools.takewhile(lambda line: line[0].isspace(), lines[start + 1 :]))
    del lines[start : start + 1 + len(LINE.findall(below.rstrip()))]
    Inbox(place.find(where.subject).home).post(EDITED)
    files.replace(where.tasks, "".join(lines))
    style.tell(f"Removed task {number}: {units[number - 1].label}")


def _status(where: RalphFiles, with_tasks: bool) -> None:
    state = where.read_state()
    plan = _tasks(where) if with_tasks or (state and state.get("tasksMode")) else None
    style.tell(
        loops.ralph_status(state, standing.look(place.find(where.subject)), where.read_history(), where.hints(), plan)
    )


def perform(args: argparse.Namespace, where: RalphFiles) -> bool:
    """False if no such flag was given."""
    if any(text is not None and not text.strip() for text in (args.add_context, args.add_task)):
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
    return args.remove_task is not None or any(
        (args.clear_context, args.add_context, args.add_task, args.list_tasks, args.status)
    )
