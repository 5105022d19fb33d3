"""How a plan's proof stands, as the trailers of a commit. With these, any clone of the branch reports the same."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from wiggum.plan.task import Task
from wiggum.reporting import trailers
from wiggum.reporting.commits import TaskCommits
from wiggum.reporting.history import History
from wiggum.runs import events, proof
from wiggum.system import files, secrets
from wiggum.system.output import one_line

RECORD = "Record"  # an id, and then UNVERIFIED if some of the work had no check
CONCERN = "Concern"  # its id, its kind and its task's key. Its words follow, each part under its own name.
ACCEPTED = "Accepted"
UNVERIFIED = "unverified"
MAX_CONCERNS = 100
MAX_CONCERNS_IN_FULL = 5  # The rest get one line of what they are about, since a message has its limit.

_PARTS = {"In": "task", "File": "file", "What": "what", "Evidence": "evidence", "Answer": "reason"}
_LINES_OF_A_PART = 5


class Inheritance(NamedTuple):
    event: events.Inherited
    status: str  # as its trailer has it, or "" if the plan was not finished
    is_verified: bool
    at: float


def lines(history: History, project: str, status: str, is_verified: bool) -> list[str]:
    """The trailers for a commit that is about to be made here."""
    record_id = os.urandom(6).hex()
    _note_as_known(history, record_id)
    found = [trailers.plan_line(history.place.subject, project)]
    found.append(trailers.line(RECORD, record_id if is_verified else f"{record_id} {UNVERIFIED}"))
    for number, concern in enumerate(history.open_concerns[:MAX_CONCERNS]):
        found += _lines_of(concern, in_full=number < MAX_CONCERNS_IN_FULL)
    found += [trailers.line(ACCEPTED, concern["id"]) for concern in history.accepted_concerns[-MAX_CONCERNS:]]
    return [*found, trailers.line(trailers.STATUS, status)] if status else found


def _lines_of(concern: events.Found, in_full: bool) -> list[str]:
    found = [trailers.line(CONCERN, f"{concern['id']} {concern['kind']} {concern['key']}")]
    for name, field in _PARTS.items():
        text = trailers.closing_nothing(secrets.mask(str(concern.get(field))))
        if field == "evidence":
            parts = [line for line in text.split("\n") if line.strip() and in_full][-_LINES_OF_A_PART:]
        else:
            most = _LINES_OF_A_PART if in_full else 1
            parts = textwrap.wrap(text, trailers.VALUE_WIDTH, break_on_hyphens=False, max_lines=most)
        found += [trailers.line(name, part) for part in parts if in_full or field == "what"]
    return found


def _concerns_in(message: str) -> list[events.Found]:
    entries: list[dict[str, list[str]]] = []
    for trailer in trailers.PATTERN.finditer(message):
        if trailer["name"] == CONCERN:
            entries.append({})
        if entries:
            entries[-1].setdefault(trailer["name"], []).append(trailer["value"].strip())
    found = []
    for entry in entries:
        concern_id, kind, key = [*entry[CONCERN][0].split(" ", 2), "", ""][:3]
        concern = events.Found(
            type="found",
            id=concern_id,
            kind=kind,
            concern=True,
            key=key,
            task=" ".join(entry.get("In", ())),
            file=" ".join(entry.get("File", ())),
            what=" ".join(entry.get("What", ())),
            evidence="\n".join(entry.get("Evidence", ())),
            reason=" ".join(entry.get("Answer", ())),
            origin="",
        )
        if concern_id.isalnum():  # An acceptance is a file of that name.
            found.append(concern)
    return found


def is_out_of_date(history: History, work: TaskCommits) -> bool:
    """Whether other concerns are open than the branch says."""
    latest = next((commit.message for commit in work.of_this_plan if trailers.values(commit.message, RECORD)), "")
    here = {concern["id"] for concern in history.open_concerns[:MAX_CONCERNS]}
    return here != {concern["id"] for concern in _concerns_in(latest)}


def inherit(history: History, work: TaskCommits) -> Inheritance | None:
    """What the latest record from another clone adds. Its acceptances take effect here, and it is not read again."""
    known = set(files.names(_folder(history)))
    new = []
    for commit in work.of_this_plan:
        record_id, _, doubt = "".join(trailers.values(commit.message, RECORD)[:1]).partition(" ")
        if record_id.isalnum() and record_id not in known:
            new.append((commit, doubt))
            _note_as_known(history, record_id)
    finished = [unit for unit in history.plan.units if not history.plan.is_open(unit)]
    if not new or not finished:  # With no task finished, the record is of an earlier plan of this name.
        return None

    commit, doubt = new[0]
    for concern_id in trailers.values(commit.message, ACCEPTED):
        if concern_id in history.state.concerns:
            proof.accept(history.place.home, history.state.concerns[concern_id])
    concerns = _concerns_in(commit.message)
    concerns = [each for each in concerns if not each["key"] or history.find(each["key"], each["task"])]
    grades = list(_new_grades(history, work, finished))
    event = events.Inherited(type="inherited", commit=commit.sha, grades=grades, concerns=concerns)
    status = "".join(trailers.values(commit.message, trailers.STATUS)[:1])
    return Inheritance(event, status, doubt != UNVERIFIED, float(commit.stamp.split()[0]))


def _new_grades(history: History, work: TaskCommits, finished: list[Task]) -> Iterator[events.Graded]:
    for unit in finished:
        for grade in proof.GRADES:
            if grade == work.grade(unit.key) and grade != history.grades.get(unit.key):
                yield events.Graded(type="graded", key=unit.key, task=one_line(unit.label), grade=grade, finished=True)


def _folder(history: History) -> str:
    return os.path.join(history.place.home, "records")


def _note_as_known(history: History, record_id: str) -> None:
    files.replace(os.path.join(_folder(history), record_id), "", durable=False)
