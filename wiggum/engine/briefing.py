"""What a prompt says of the plan around the work in hand. None of it grows with the plan."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from wiggum.engine import prompts
from wiggum.plan import sections
from wiggum.plan.model import Plan
from wiggum.plan.task import Task
from wiggum.system.output import listed, one_line

MAX_CONSTRAINTS_CHARACTERS = 6000
MAX_TASKS_LISTED = 8
MAX_LENT_LISTED = 20
_TITLE_WIDTH = 120


def constraints(plan: Plan) -> str:
    """Where the plan comes from, and what all its work must keep to."""
    text = sections.read(plan, sections.CONSTRAINTS)
    if len(text) > MAX_CONSTRAINTS_CHARACTERS:
        text = text[:MAX_CONSTRAINTS_CHARACTERS] + "\n\nRead the rest of them in the plan."
    source = one_line(sections.source(plan), 300)
    origin = f"The plan's source: {source}" if source else ""
    return prompts.joined([origin, prompts.section("Constraints on every task", text)])


def checks(commands: Sequence[str], final: Sequence[str]) -> str:
    lines = [f"`{command}`" for command in dict.fromkeys(commands)]
    lines += [f"`{command}`, but only at the end. It is slow, so run just the part that you need." for command in final]
    return prompts.section("wiggum will run", prompts.bullets(lines))


def titles(tasks: Sequence[Task]) -> str:
    lines = [one_line(task.label, _TITLE_WIDTH) for task in tasks[:MAX_TASKS_LISTED]]
    if len(tasks) > MAX_TASKS_LISTED:
        lines.append("Others, which the plan lists.")
    return prompts.bullets(lines)


def finished_work(plan: Plan, name: str, origin: str) -> str:
    """For a call at the verdict, which belongs to no task. `origin` is the commit at which the work began."""
    finished = [unit for unit in reversed(plan.units) if unit.key in plan.done]
    text = f"Other sessions have carried out these tasks of the plan `{name}`, last first:\n\n{titles(finished)}"
    where = f"`git log -p {origin[:12]}..` shows their commits. " if origin else ""
    parts = [prompts.section("The work", f"{text}\n\n{where}Keep what they do working."), constraints(plan)]
    return prompts.joined(parts) + "\n"


def whereabouts(copy: str, original: str, lent: Collection[str]) -> str:
    """`copy` is "" for work in place. The `original` is given only if the plan names it."""
    sentences = []
    if copy:
        sentences.append(
            f"You work in `{copy}`, a copy of the user's project. wiggum delivers your work, so do not push."
        )
    if original:
        sentences.append(f"Where the plan has `{original}`, use your copy.")
    if lent:
        names = listed(lent, MAX_LENT_LISTED)
        sentences.append(f"Work cannot land if it changes an uncommitted file of the user's. Only read these: {names}")
    return prompts.section("Where you are", " ".join(sentences)) + "\n" if sentences else ""
