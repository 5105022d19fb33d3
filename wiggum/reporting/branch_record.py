"""Concerns in the trailers of commits. With these and the grades, any clone of a branch reports the same.

A commit says only what has changed, and the latest word on each concern holds. So branches can be merged and squashed.
"""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wiggum.reporting import trailers
from wiggum.reporting.commits import LoggedCommit, TaskCommits
from wiggum.reporting.history import History
from wiggum.runs import events, proof
from wiggum.system import secrets
from wiggum.system.output import one_line

CONCERN = "Concern"  # its id, its kind and its task's key. Its words follow, each part under its own name.
ACCEPTED = "Accepted"
WITHDRAWN = "Withdrawn"
VERIFIED = "Verified"  # It is there only to say "no", beside a status.
MAX_IN_A_COMMIT = 100  # A message has its limit, so any more wait for a later commit,
MAX_IN_FULL = 5  # and most get only one line.

_PARTS = {"In": "task", "File": "file", "What": "what", "Evidence": "evidence", "Answer": "reason"}
_LINES_OF_A_PART = 5


class _OnTheBranch(NamedTuple):
    open: dict[str, events.Found]
    accepted: set[str]


def concern_lines(concerns: Sequence[events.Found]) -> list[str]:
    found = []
    for number, concern in enumerate(concerns[:MAX_IN_A_COMMIT]):
        found.append(trailers.line(CONCERN, f"{concern['id']} {concern['kind']} {concern['key']}"))
        if number < MAX_IN_FULL:
            found += [trailers.line(name, line) for name, field in _PARTS.items() for line in _part(concern, field)]
        else:
            found.append(trailers.line("What", secrets.mask(concern["what"])))
    return found


def _part(concern: events.Found, field: str) -> list[str]:
    text = trailers.closing_nothing(secrets.mask(str(concern.get(field))))
    if field == "evidence":
        return [line for line in text.split("\n") if line.strip()][-_LINES_OF_A_PART:]
    return textwrap.wrap(text, trailers.VALUE_WIDTH, break_on_hyphens=False, max_lines=_LINES_OF_A_PART)


def news_lines(history: History, work: TaskCommits) -> list[str]:
    """What is known here of concerns, and not on the branch."""
    state = history.state
    if not state.concerns and not state.withdrawn:
        return []
    there = _read(history, work).open
    closed = [trailers.line(ACCEPTED, each["id"]) for each in history.accepted_concerns if each["id"] in there]
    closed += [
        trailers.line(WITHDRAWN, each) for each in there if each in state.withdrawn and each not in state.concerns
    ]
    unknown_there = [concern for concern in history.open_concerns if concern["id"] not in there]
    return [*concern_lines(unknown_there), *closed[:MAX_IN_A_COMMIT]]


def status_lines(is_complete: bool, is_verified: bool) -> list[str]:
    """For a plan with no task left."""
    status = trailers.line(trailers.STATUS, "complete" if is_complete else "landed")
    return [status] if is_verified else [trailers.line(VERIFIED, "no"), status]


def inherit(history: History, work: TaskCommits) -> events.Inherited | None:
    """What the branch knows and this clone does not, if anything. Its acceptances take effect here at once."""
    if not history.plan.done and not history.plan.dropped:  # Any commit is of an earlier plan of this name.
        return None
    state = history.state
    there = _read(history, work)
    accepted = [concern for concern in history.open_concerns if concern["id"] in there.accepted]
    for concern in accepted:
        proof.accept(history.place.home, concern)
    known = {*state.concerns, *state.withdrawn}
    concerns = [concern for concern in there.open.values() if concern["id"] not in known]
    grades = list(_new_grades(history, work))
    has_run_only_elsewhere = state.start is None and bool(_since_the_plan_began(history, work))
    if not (accepted or concerns or grades or has_run_only_elsewhere):
        return None
    return events.Inherited(type="inherited", grades=grades, concerns=concerns)


def _new_grades(history: History, work: TaskCommits) -> Iterator[events.Graded]:
    """If a task has been tried here, the journal knows better."""
    for unit in history.plan.units:
        if unit.key not in history.grades and not history.plan.is_open(unit):
            for grade in proof.GRADES:
                if grade == work.grade(unit.key) and not _was_graded_here(history, unit.key):
                    title = one_line(unit.label)
                    yield events.Graded(type="graded", key=unit.key, task=title, grade=grade, finished=True)


def _was_graded_here(history: History, key: str) -> bool:
    return any(chapter.has("graded") for chapter in history.story(key))


def _read(history: History, work: TaskCommits) -> _OnTheBranch:
    there = _OnTheBranch({}, set())
    for commit in _since_the_plan_began(history, work):
        for name, value, parts in _entries(commit.message):
            concern_id = value.partition(" ")[0]
            there.open.pop(concern_id, None)
            if name == ACCEPTED:
                there.accepted.add(concern_id)
            elif name == CONCERN and concern_id.isalnum():  # An acceptance is a file of that name.
                there.open[concern_id] = _concern(value, parts)
    for concern_id in there.accepted:
        there.open.pop(concern_id, None)
    return there


def _since_the_plan_began(history: History, work: TaskCommits) -> list[LoggedCommit]:
    """Oldest first. An earlier plan of this name ended with a status, before any of this one's tasks."""
    commits = work.of_this_plan[::-1]
    first = 0
    for number, commit in enumerate(commits):
        if any(history.find(mention.key, mention.title) for mention in trailers.mentions(commit.message)):
            return commits[first:]
        if trailers.values(commit.message, trailers.STATUS):
            first = number + 1
    has_tasks = any(trailers.mentions(commit.message) for commit in commits)
    return commits[first:] if has_tasks else commits


def _entries(message: str) -> list[tuple[str, str, dict[str, list[str]]]]:
    """Each trailer about a concern, with the lines of the parts that follow it."""
    entries: list[tuple[str, str, dict[str, list[str]]]] = []
    for trailer in trailers.PATTERN.finditer(message):
        name, value = trailer["name"], trailer["value"].strip()
        if name in (CONCERN, ACCEPTED, WITHDRAWN):
            entries.append((name, value, {}))
        elif name in _PARTS and entries:
            entries[-1][2].setdefault(_PARTS[name], []).append(value)
    return entries


def _concern(head: str, parts: dict[str, list[str]]) -> events.Found:
    concern_id, _, rest = head.partition(" ")
    kind, _, key = rest.partition(" ")
    return events.Found(
        type="found",
        id=concern_id,
        kind=kind,
        concern=True,
        key=key,
        task=" ".join(parts.get("task", ())),
        file=" ".join(parts.get("file", ())),
        what=" ".join(parts.get("what", ())),
        evidence="\n".join(parts.get("evidence", ())),
        reason=" ".join(parts.get("reason", ())),
        origin="",
    )
