"""What a prompt says of the plan around the work in hand. None of it grows with the plan."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from wiggum.engine import prompts
from wiggum.plan import sections
from wiggum.plan.model import Plan
from wiggum.plan.task import Task
from wiggum.system.output import listed, one_line

MAX_CONSTRAINTS_CHARACTERS = 6000
MAX_DECISIONS_CHARACTERS = 4000
MAX_TASKS_LISTED = 8
MAX_LENT_LISTED = 20
ABOUT_DECISIONS = (
    "An answer of the user's outranks the rest of the plan. "
    "Where there is none, the task that meets the choice makes it, and says what it chose."
)
_LET_OFF = (
    "which was red before any work, so it may miss what you break. Do not mend it unless you are asked to. "
    "If it cannot get to the old tests, run them in another way."
)
_TITLE_WIDTH = 120


def constraints(plan: Plan) -> str:
    """Where the plan comes from, what all its work must keep to, and what it leaves to be decided."""
    source = one_line(sections.source(plan), 300)
    decisions = _cut(sections.open_decisions(plan), MAX_DECISIONS_CHARACTERS)
    parts = [
        f"The plan's source: {source}" if source else "",
        prompts.section(
            "Constraints on every task", _cut(sections.read(plan, sections.CONSTRAINTS), MAX_CONSTRAINTS_CHARACTERS)
        ),
        prompts.section("The plan's open decisions", decisions and f"{decisions}\n\n{ABOUT_DECISIONS}"),
    ]
    return prompts.joined(parts)


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}\n\nRead the rest of them in the plan."


def subjects(recent: Sequence[str]) -> str:
    return prompts.section("Word your subject as this repository does", prompts.bullets(recent))


def checks(commands: Sequence[str], final: Sequence[str], let_off: Collection[str]) -> str:
    lines = [f"`{command}`" for command in dict.fromkeys(commands)]
    lines += [f"`{command}`, {_LET_OFF}" for command in sorted(let_off) if command not in commands]
    lines += [f"`{command}`, but only at the end. It is slow, so run just the part that you need." for command in final]
    return prompts.section("wiggum will run, with your work staged", prompts.bullets(lines))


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
