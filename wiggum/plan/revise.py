"""Judging an agent's edits to a plan, and undoing the forbidden ones."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from wiggum.errors import UserError
from wiggum.plan import diff, jsonlist, jsontext, lint, merge, sections
from wiggum.plan.identity import words
from wiggum.plan.model import Plan
from wiggum.plan.task import DONE, Field, Task, paths, tests

_NO_REASON = {"dropped", "drop", "skipped", "skip", "reason"}
_WRAPPED = re.compile(r"[ \t]+(?![-*+]\s|\d+[.)]\s)\S")  # It is indented, and is no list item.

# Given entries of `Files:` lines, this returns those that would let the agent change a protected file.
Exposing = Callable[[set[str]], set[str]]


class _Offence(NamedTuple):
    what: str
    old_lines: Sequence[int] = ()
    new_lines: Sequence[int] = ()


class _AddedFile(NamedTuple):
    """An entry of a `Files:` line that a top-level task did not have before."""

    entry: str
    task: Task  # This is the one with the line, which may be a subtask.
    field: Field


def _nothing_is_protected(entries: set[str]) -> set[str]:
    return set()


def lawful(
    old: Plan, text: str, exposing: Exposing = _nothing_is_protected, may_reword: bool = False
) -> tuple[Plan, list[str]]:
    """The agent's revision with its forbidden edits undone, and what those were."""
    try:
        new = old.revised(text)
    except UserError as error:
        return old, [f"broke the plan ({error})"]
    if new is old:
        return old, []
    if old.is_json:
        return _lawful_json(old, new)

    def offences_in(revised: Plan) -> list[_Offence]:
        rewordings = () if may_reword else _reworded_tasks(old, revised)
        return [*_text_offences(old, revised, exposing), *rewordings]

    text_offences = offences_in(new)
    if text_offences:
        mended = _without(text_offences, old, new)
        if offences_in(mended):  # The cause lies elsewhere, as when tasks are wrapped in a comment.
            mended = old
        new = mended.marked({key: state for key, state in new.states.items() if key in old.states})
    mark_offences = _mark_offences(old, new)
    new = new.marked({key: old.states[key] for key in mark_offences})
    offences = [offence.what for offence in text_offences]
    offences += mark_offences.values()
    return new, offences


def _lawful_json(old: Plan, new: Plan) -> tuple[Plan, list[str]]:
    """JSON has no place for a reason, so only the user may drop a task there."""
    allowed = merge.carried(old, new, onto=old)
    offences = []
    if jsontext.load(allowed.text) != jsontext.load(new.text):
        offences.append(f"changed more than {jsonlist.editable(old.tasks[0])[0]} and notes")
    dropped_or_revived = old.dropped ^ allowed.dropped
    offences += [f'changed whether "{task.label}" is dropped' for task in old.pick(dropped_or_revived)]
    return allowed.marked({key: old.states[key] for key in dropped_or_revived}), offences


def _without(offences: list[_Offence], old: Plan, new: Plan) -> Plan:
    """Undo each hunk that an offence touches. The other edits stay."""
    old_culprits = {line for offence in offences for line in offence.old_lines}
    new_culprits = {line for offence in offences for line in offence.new_lines}
    old_lines = diff.lines(old)
    lines = diff.lines(new)
    for hunk in reversed(diff.rewordings(old, new)):
        if not hunk.old:  # Of lines that were only added, such as a new task, the innocent ones stay.
            lines[hunk.new.start : hunk.new.stop] = [lines[number] for number in hunk.new if number not in new_culprits]
        elif old_culprits.intersection(hunk.old) or new_culprits.intersection(hunk.new):
            lines[hunk.new.start : hunk.new.stop] = old_lines[hunk.old.start : hunk.old.stop]
    return diff.with_lines(old, lines)


def _text_offences(old: Plan, new: Plan, exposing: Exposing) -> list[_Offence]:
    if old.tasks is new.tasks:  # Only marks differ.
        return []
    return [
        *_weakened_tasks(old, new),
        *_widened_files(old, new, exposing),
        *_declared_breaks(old, new),
        *_lifted_constraints(old, new),
        *_other_source(old, new),
        *_unreadable_lines(old, new),
    ]


def _unreadable_lines(old: Plan, new: Plan) -> Iterator[_Offence]:
    """Such a line would stop the next run. One that was there before is the user's to mend."""
    old_lines = {line.rstrip() for line in diff.lines(old)}
    new_lines = diff.lines(new)
    for finding in lint.unreadable(new):
        if new_lines[finding.line].rstrip() not in old_lines:
            yield _Offence(f"wrote a line that cannot be read ({finding.message})", new_lines=[finding.line])


def _weakened_tasks(old: Plan, new: Plan) -> Iterator[_Offence]:
    for task in old.tasks:
        twin = new.find(task.key)
        if twin is None or (_has_box(task) and not _has_box(twin)):
            if _has_box(task) or task.checks:
                yield _Offence(f'deleted the task "{task.label}"', old_lines=[task.line, *_lines_of(task.fields)])
        elif not set(task.checks) <= set(twin.checks):
            what = f'altered the Check: of "{task.label}"'
            yield _Offence(what, _lines_of(task.named("check")), _lines_of(twin.named("check")))
        elif twin.optional and not task.optional:
            yield _Offence(f'made "{task.label}" optional', old_lines=[task.line])


def _reworded_tasks(old: Plan, new: Plan) -> Iterator[_Offence]:
    """The agent may add to what a task asks for, and take no word away."""
    if old.tasks is new.tasks:
        return
    old_lines, new_lines = diff.lines(old), diff.lines(new)
    for task in old.tasks:
        twin = new.find(task.key)
        if twin and _words_asked(task, old_lines) - _words_asked(twin, new_lines):
            yield _Offence(f'reworded "{task.label}"', _lines_asking(task, old_lines), _lines_asking(twin, new_lines))


def _words_asked(task: Task, lines: list[str]) -> Counter[str]:
    parts = [task.wording, *(lines[number] for number in _rest_of_the_title(task, lines))]
    parts += [field.value for field in task.named("acceptance")]
    return Counter(re.findall(r"\w+", " ".join(parts).lower()))


def _lines_asking(task: Task, lines: list[str]) -> list[int]:
    return [task.line, *_rest_of_the_title(task, lines), *_lines_of(task.named("acceptance"))]


def _rest_of_the_title(task: Task, lines: list[str]) -> list[int]:
    """The lines onto which it is wrapped."""
    of_fields = _lines_of(task.fields)
    below = range(task.line + 1, len(lines))
    return list(itertools.takewhile(lambda number: number not in of_fields and _WRAPPED.match(lines[number]), below))


def _lifted_constraints(old: Plan, new: Plan) -> Iterator[_Offence]:
    numbers = sections.line_numbers(old, sections.CONSTRAINTS)
    if not numbers:
        return
    lines = diff.lines(old)
    kept = {"", *sections.read(new, sections.CONSTRAINTS).split("\n")}
    lost = [number for number in numbers if lines[number].rstrip() not in kept and lines[number].strip() not in kept]
    if lost:
        yield _Offence("altered the plan's constraints", old_lines=lost)


def _other_source(old: Plan, new: Plan) -> Iterator[_Offence]:
    """A pull request closes the issue that this line names."""
    if new.tasks and sections.source_issue(old) != sections.source_issue(new):
        yield _Offence("altered the plan's Source: line", _source_lines(old), _source_lines(new))


def _source_lines(plan: Plan) -> list[int]:
    return [number for number, line in enumerate(diff.lines(plan)) if line.lower().startswith("source:")]


def _has_box(task: Task) -> bool:
    return task.offset is not None


def _lines_of(fields: list[Field]) -> list[int]:
    return [line for field in fields for line in field.lines]


def _widened_files(old: Plan, new: Plan, exposing: Exposing) -> Iterator[_Offence]:
    """A `Files:` line gives leave to change protected files, and only the user may give that."""
    added = [file for unit in new.units for file in _added_files(old, unit)]
    forbidden = exposing({file.entry for file in added})
    lines_by_unit: dict[Task, list[int]] = {}
    for file in added:
        if file.entry in forbidden:
            lines_by_unit.setdefault(file.task.unit, []).extend(file.field.lines)
    for unit, lines in lines_by_unit.items():
        yield _Offence(f'added a protected file to the Files: of "{unit.label}"', new_lines=lines)


def _declared_breaks(old: Plan, new: Plan) -> Iterator[_Offence]:
    """A `Breaks:` line gives leave to change old tests, and only the user may give that."""
    for unit in new.units:
        twin = old.find(unit.key)
        added = set(unit.breaks).difference(twin.unit.breaks if twin else ())
        if added:
            fields = [field for task in unit.walk() for field in task.named("breaks")]
            lines = _lines_of([field for field in fields if added.intersection(tests(field.value))])
            yield _Offence(f'added to the Breaks: of "{unit.label}"', new_lines=lines)


def _added_files(old: Plan, unit: Task) -> Iterator[_AddedFile]:
    """The entries of subtasks count too, so a task also gains some when another is indented under it."""
    twin = old.find(unit.key)
    had = set(twin.unit.files) if twin else set()
    for task in unit.walk():
        for field in task.named("files"):
            for entry in paths(field.value):
                if entry not in had:
                    yield _AddedFile(entry, task, field)


def _mark_offences(old: Plan, new: Plan) -> dict[str, str]:
    """What was done, by the key of each box that must go back to its old state."""
    found = {}
    for task in new.pick(old.dropped - new.dropped):
        found[task.key] = f'revived the dropped task "{task.label}"'
    for task in new.pick(new.dropped - old.dropped):
        if old.states.get(task.key) == DONE:
            found[task.key] = f'dropped the finished task "{task.label}"'
        elif not _has_reason(old, new, task):
            found[task.key] = f'dropped "{task.label}" with no reason'
    return found


def _has_reason(old: Plan, new: Plan, task: Task | None) -> bool:
    """Any new word counts as a reason. A subtask may go by that of its parent, if that was dropped too."""
    if task is None or task.key not in new.dropped:
        return False
    twin = old.find(task.key)
    if twin is None:
        return True
    new_words = words(new.block(task)) - words(old.block(twin))
    if new_words - _NO_REASON:
        return True
    return _has_reason(old, new, task.parent)
