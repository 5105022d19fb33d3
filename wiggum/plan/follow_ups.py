"""A task that asks for more of work that is finished."""

from __future__ import annotations

import json
import re

from wiggum.plan import feedback, jsonlist
from wiggum.plan.model import Plan
from wiggum.plan.task import Task
from wiggum.system.output import one_line

HEADING = "## Follow-ups"
_TITLE = "Follow up"
_WIDTH = 60


def is_one(task: Task) -> bool:
    return task.wording.startswith(_TITLE)


def added(plan: Plan, text: str, finished: Task | None, stamp: int) -> Plan:
    """The `stamp` tells this follow-up from any other."""
    subject = f"the task {feedback.name(finished.label)}" if finished else "this plan"
    start = f"{_TITLE} on {feedback.name(finished.id)}" if finished and finished.id else _TITLE
    title = f"{start} - {feedback.name(one_line(text, _WIDTH))}".rstrip(" -")
    introduction = f"The work on {subject} is done, and stays. The user now asks for this too."
    if plan.is_json:
        return _with_an_item(plan, title, f"{introduction} {text}")
    return feedback.added(
        plan, [feedback.Item(title, [feedback.mark("note", str(stamp))], introduction, text)], HEADING
    )


def _with_an_item(plan: Plan, title: str, description: str) -> Plan:
    """It goes after the last one, with the next id if those have a number."""
    last = max(plan.units, key=lambda unit: unit.span)
    entry: dict[str, object] = {"title": title, "description": description}
    numbered = re.fullmatch(r"(.*?)([0-9]{1,9})", last.id)
    if numbered:
        ids = [re.fullmatch(rf"{re.escape(numbered[1])}([0-9]{{1,9}})", unit.id) for unit in plan.units]
        number = max(int(found[1]) for found in ids if found) + 1
        is_a_number = isinstance(jsonlist.item(plan.text, last).get("id"), int)
        entry = {"id": number if is_a_number else f"{numbered[1]}{number:0{len(numbered[2])}}", **entry}
    entry.update({"status": "pending", "dependencies": []} if last.has_a_status else {"passes": False})
    start, end = last.span
    before = plan.text[:start]
    indent = before[len(before.rstrip()) :]
    return plan.revised(f"{plan.text[:end]},{indent}{json.dumps(entry, ensure_ascii=False)}{plan.text[end:]}")
