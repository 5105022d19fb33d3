"""The tasks that `pr --fix` and `note` add to a plan. A comment under each says what it is for."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from wiggum.errors import UserError
from wiggum.plan import diff, sections
from wiggum.plan.model import Plan
from wiggum.plan.task import Task

HEADING = "## Feedback on the pull request"

# The kinds of mark that mean more than "this has had its task".
THREAD = "thread"
REVIEW = "review"
COMMENT = "comment"  # An answer may be all that it needs.
MERGE = "merge"  # Its value is the commit that the task is to merge, a slash, and the one that was in conflict.

_MARKS = re.compile(r"(?m)^  <!-- wiggum: (?P<marks>\S[^\r\n]*?) -->")
_MAX_NAME = 60


class Item(NamedTuple):
    title: str  # Any of the forge's text in it has been through `name`.
    marks: list[str]  # A later item that shares any of these is the same one.
    introduction: str
    quotation: str  # from the forge, or from the user


def name(text: str) -> str:
    """With no backtick, colon or bracket, it cannot be read as a field."""
    return " ".join(re.sub(r"[^\w ./+-]", " ", text).split())[:_MAX_NAME]


def mark(kind: str, value: str) -> str:
    return f"{kind}={re.sub(r'[^A-Za-z0-9_+/=.]', '_', value)}"


def marks(plan: Plan) -> dict[str, Task]:
    found = {}
    for unit in plan.units if "<!-- wiggum: " in plan.text else ():
        for line in _MARKS.finditer(plan.block(unit)):
            found.update(dict.fromkeys(line["marks"].split(), unit))
    return found


def is_of_a_request(text: str) -> bool:
    return text.partition("=")[0] in (THREAD, REVIEW, COMMENT)


def value_of(plan: Plan, key: str, kind: str) -> str:
    """That of the task's mark of this kind, or "" if it has none."""
    task = plan.find(key) if "<!-- wiggum: " in plan.text else None
    own = [text for line in _MARKS.finditer(plan.block(task) if task else "") for text in line["marks"].split()]
    return next((text.removeprefix(f"{kind}=") for text in own if text.startswith(f"{kind}=")), "")


def unhandled(plan: Plan, items: Sequence[Item]) -> list[Item]:
    known = marks(plan).keys()
    return [item for item in items if known.isdisjoint(item.marks)]


def added(plan: Plan, items: Sequence[Item], heading: str = HEADING) -> Plan:
    new = unhandled(plan, items)
    if not new:
        return plan
    text = "" if heading in plan.text else f"\n{heading}\n"
    for item in new:
        text += f"\n- [ ] {item.title}\n  <!-- wiggum: {' '.join(item.marks)} -->\n\n"
        text += f"  {item.introduction}\n"
        if item.quotation:
            text += f"\n{sections.as_quotation(item.quotation, '  ')}\n"
    if "\r\n" in plan.text:
        text = text.replace("\n", "\r\n")
    result = diff.with_lines(plan, [*diff.lines(plan), text])
    if len(result.tasks) != len(plan.tasks) + len(new) or unhandled(result, new):
        raise UserError(f"tasks cannot be added at the end of {plan.name}. See: wiggum lint")
    return result
