"""Taking the additions out of the feedback on a plan. It should hold nothing else, but often repeats the plan."""

from __future__ import annotations

from wiggum.plan import diff, revise
from wiggum.plan.model import Plan
from wiggum.plan.task import OPEN


def extended(plan: Plan, feedback: str) -> tuple[Plan, bool]:
    """Returns the plan with the additions, and whether edits to what was there had to be left out."""
    reply = plan.revised(feedback)
    repeats_the_plan = any(plan.find(task.key) and task.title in plan.text for task in reply.tasks)
    trimmed = False
    if not repeats_the_plan:
        text = _appended(plan, feedback)
    elif _only_adds(plan, reply):
        text = feedback
    else:
        text = _appended(plan, _new_sections(plan, reply))
        trimmed = True
    result, offences = revise.lawful(plan, text)
    marks_as_before = {key: plan.states.get(key, OPEN) for key in result.states}
    return result.marked(marks_as_before), trimmed or bool(offences)


def _appended(plan: Plan, addition: str) -> str:
    text = f"{plan.text.rstrip()}\n\n{addition.strip()}"
    return text.rstrip() + "\n"


def _only_adds(plan: Plan, reply: Plan) -> bool:
    old = [line.rstrip() for line in diff.lines(plan)]
    new = [line.rstrip() for line in diff.lines(reply)]
    return not any(hunk.old for hunk in diff.hunks(old, new))


def _new_sections(plan: Plan, reply: Plan) -> str:
    known = {line.strip() for line in diff.lines(plan)}
    kept = []
    in_new_section = False
    for line in diff.lines(reply):
        if line.startswith("## "):
            in_new_section = line.strip() not in known
        if in_new_section:
            kept.append(line)
    return "".join(kept)
