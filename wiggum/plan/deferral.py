"""The items of a task file that are put off, each with its reason:

    - [ ] Measure on a GPU (deferred: there is none here)
    - [ ] DEFERRED: Measure on a GPU - there is none here
    - [ ] Measure on a GPU
      Deferred until there is one.

The word has to stand apart as a mark. "Add deferred loading" and "Load it (deferred until first use)" are ordinary.
"""

from __future__ import annotations

import re

from wiggum.plan.model import Plan
from wiggum.plan.task import DROPPED, Task
from wiggum.system import files
from wiggum.system.output import one_line, printable

_DASH = r"[\u2013\u2014]| -+ "
_MARK = re.compile(
    rf"(?i:(?:^|[(\[]|\. |{_DASH})\s*deferred(?:\s*(?:$|[)\]:])|\s?(?:{_DASH})| (?=because )))"
    r"|(?:^|\. )(?:Deferred|DEFERRED)(?: \(|\.(?!\w)| (?=(?:until|since|as|due to|pending|to|for) ))"
)
_BEFORE_A_REASON = re.compile(rf"(?i)[(:;,]|{_DASH}| (?:because|until|since|due to) ")
_DECORATION = re.compile(r"`[^`]*`|[*_~]")
_BULLET = re.compile(r"^\s*[-*+]\s+")
_NO_REASON = {"reason", "why", "tbd", "todo", "for", "now", "to", "until", "later"}


def _own_lines(plan: Plan, task: Task) -> list[str]:
    """Its title, and the lines between that and its first subtask, less those such as `Check:`."""
    start, end = task.span
    if task.children:
        end, _ = task.children[0].span
    _, *below = files.plain(plan.text[start:end]).split("\n")
    lines = [task.title]
    fields = {number for field in task.fields for number in field.lines}
    for number, line in enumerate(below, task.line + 1):
        if line.strip() and not line[0].isspace():  # This is no longer a part of the item.
            break
        if number not in fields:
            lines.append(_BULLET.sub("", line).strip())
    return [line for line in lines if line]


def _undecorated(line: str) -> str:
    plain = " ".join(printable(line).split())
    return _DECORATION.sub(lambda found: "code" if found[0].startswith("`") else "", plain)


def _is_deferred(own_lines: list[str]) -> bool:
    lines = [_undecorated(line) for line in own_lines]
    for number, line in enumerate(lines):
        mark = _MARK.search(line)
        if not mark:
            continue
        reason = line[mark.end() :]
        is_in_brackets = re.match(r"[(\[][^)\]]*$", mark[0])
        if is_in_brackets:
            reason = re.split(r"[)\]]", reason)[0]
        elif number == 0 and mark.start() == 0:  # The item's own words come first.
            reason = " ".join(_BEFORE_A_REASON.split(reason)[1:])
        words = re.findall(r"\w+", " ".join([reason, *lines[number + 1 : number + 2]]).lower())
        return not _NO_REASON.issuperset(words)
    return False


def deferred(plan: Plan) -> dict[Task, str]:
    """Each open item that is deferred, with its words."""
    if plan.is_json:
        return {}
    found = {}
    for task in filter(plan.is_open, plan.tasks):
        lines = _own_lines(plan, task)
        if _is_deferred(lines):
            found[task] = one_line(" ".join(lines).replace("**", ""), 400)
    return found


def without_deferred(plan: Plan) -> Plan:
    """The plan as it would be if those items were dropped, with what is open below them."""
    put_off = [task for item in deferred(plan) for task in item.walk() if plan.is_open(task)]
    return plan.marked({task.key: DROPPED for task in put_off})
