"""The items of a task file that are put off. Each has the mark, with a reason, on its own line or the next:

- [ ] Measure on a GPU (deferred: there is none here)
"""

from __future__ import annotations

import re

from wiggum.plan.model import Plan
from wiggum.plan.task import DROPPED, Task, without_code_spans
from wiggum.system import files
from wiggum.system.output import one_line

_MARK = re.compile(r"(?i)\(deferred:[^\w)]*\w")
_MARK_OR_DROP = re.compile(r"(?i)\((?:deferred|dropped):")


def _words(plan: Plan, task: Task) -> str:
    """Its title, and the line below it if that has the mark and is no subtask."""
    start, end = task.span
    if task.children:
        end, _ = task.children[0].span
    _, _, below = files.plain(plan.text[start:end]).partition("\n")
    next_line, _, _ = below.partition("\n")
    return f"{task.label} {next_line}" if _MARK.search(next_line) else task.label


def deferred(plan: Plan) -> dict[Task, str]:
    """Each open item that is deferred, with its words."""
    if plan.is_json:
        return {}
    items = {task: _words(plan, task) for task in filter(plan.is_open, plan.tasks)}
    return {task: one_line(words, 400) for task, words in items.items() if _MARK.search(without_code_spans(words))}


def without_deferred(plan: Plan) -> Plan:
    """The plan as it would be if those items were dropped, with what is open below them."""
    put_off = [task for item in deferred(plan) for task in item.walk() if plan.is_open(task)]
    return plan.marked({task.key: DROPPED for task in put_off})


def marked(plan: Plan) -> set[str]:
    """The keys of the tasks whose title says that they are deferred or dropped, whatever their box says."""
    return {task.key for task in plan.tasks if _MARK_OR_DROP.search(without_code_spans(task.label))}
