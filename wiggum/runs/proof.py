"""How the proof of a plan or loop stands: its grades, and the concerns that nobody has accepted yet.

An acceptance is a file of its own, so that it can be given while a run holds the journal.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from typing import get_args

from wiggum.runs import events
from wiggum.runs.state import State
from wiggum.system import files
from wiggum.system.output import one_line

_TASK_WIDTH = 60
_ID_LENGTH = 8
GRADES: tuple[events.Grade, ...] = get_args(events.Grade)


def _folder(home: str) -> str:
    return os.path.join(home, "accepted")


def accepted(home: str) -> set[str]:
    """The ids of the concerns that a person has closed."""
    return set(files.names(_folder(home)))


def accept(home: str, concern: events.Found) -> None:
    files.replace(os.path.join(_folder(home), concern["id"]), concern["what"] + "\n")


def open_concerns(state: State, home: str) -> list[events.Found]:
    if not state.concerns:
        return []
    closed = accepted(home)
    return [concern for concern in state.concerns.values() if concern["id"] not in closed]


def described(found: events.Found) -> events.Described:
    """A finding as the JSON of `status`, `report`, `prove` and a notification has it."""
    return events.Described(
        kind=found["kind"],
        task=found["task"],
        file=found["file"],
        what=found["what"],
        evidence=found["evidence"],
        reason=found["reason"],
    )


def short_id(concern: events.Found) -> str:
    return concern["id"][:_ID_LENGTH]


def with_its_id(concern: events.Found) -> events.Concern:
    return events.Concern(id=short_id(concern), **described(concern))


def tally(grades: Iterable[events.Grade], concerns: int) -> str:
    """Such as "5 proven, 2 passing, 1 concern". It is empty if nothing has been judged."""
    counts = Counter(grades)
    parts = [f"{counts[grade]} {grade}" for grade in GRADES if counts[grade]]
    if concerns:
        parts.append("1 concern" if concerns == 1 else f"{concerns} concerns")
    return ", ".join(parts)


def outcome(state: State, home: str) -> events.ProofOutcome:
    grades = [graded["grade"] for graded in state.grades.values() if graded["finished"]]
    concerns = open_concerns(state, home)
    return events.ProofOutcome(
        proof=tally(grades, len(concerns)),
        grades={grade: grades.count(grade) for grade in GRADES},
        concerns=[with_its_id(concern) for concern in concerns],
    )


def headline(found: events.Described) -> str:
    task = f'"{one_line(found["task"], _TASK_WIDTH)}"' if found["task"] else ""
    return ": ".join(part for part in (task, found["file"], found["what"]) if part)


def details(found: events.Described) -> str:
    """The evidence, and then the agent's reason."""
    parts = [found["evidence"]]
    if found["reason"]:
        parts.append(f"The agent says: {found['reason']}")
    return "\n".join(part for part in parts if part)


def in_full(found: events.Described) -> list[str]:
    """The details are set off, so that none passes for a line of ours."""
    return [one_line(headline(found), 2000), *(f"  | {line}" for line in details(found).splitlines())]
