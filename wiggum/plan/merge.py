"""Carrying the edits that were made to one copy of a plan over to another. This never ends in a conflict."""

from __future__ import annotations

from wiggum.plan import diff, jsonlist
from wiggum.plan.diff import Hunk
from wiggum.plan.model import Plan


def carried(base: Plan, theirs: Plan, onto: Plan) -> Plan:
    """`onto` with the edits that led from `base` to `theirs`. Where both reworded a line, `onto` wins."""
    if theirs.text in (base.text, onto.text):
        return onto
    if base.is_json:
        return _with_json_edits(base, theirs, onto)
    if onto.text == base.text:
        return theirs
    merged = onto
    if base.tasks is not theirs.tasks:  # Revisions share this list for as long as only their marks differ.
        merged = _with_rewordings(base, theirs, onto)
    their_marks = {key: state for key, state in theirs.states.items() if base.states.get(key) != state}
    return merged.marked(their_marks)


def _with_json_edits(base: Plan, theirs: Plan, onto: Plan) -> Plan:
    changes = {}
    for task in base.tasks:
        twin = theirs.find(task.key)
        target = onto.find(task.key)
        if twin is None or target is None:
            continue
        before = jsonlist.item(base.text, task)
        after = jsonlist.item(theirs.text, twin)
        edits = {}
        for key in jsonlist.editable(task):
            if key in after and (key not in before or after[key] != before[key]):
                edits[key] = after[key]
        if edits:
            changes[target] = edits
    return onto.revised(jsonlist.edited(onto.text, changes))


def _with_rewordings(base: Plan, theirs: Plan, onto: Plan) -> Plan:
    their_lines = diff.lines(theirs)
    lines = diff.lines(onto)
    our_hunks = diff.rewordings(base, onto)
    for hunk in reversed(diff.rewordings(base, theirs)):  # From the bottom up, so that line numbers stay valid.
        end = hunk.old.stop + _shift(hunk, our_hunks)
        replacement = their_lines[hunk.new.start : hunk.new.stop]
        if any(_overlap(ours.old, hunk.old) for ours in our_hunks):
            lines[end:end] = replacement[len(hunk.old) :]  # Only the lines that they added are kept.
        else:
            lines[end - len(hunk.old) : end] = replacement
    return diff.with_lines(onto, lines).marked(onto.states)


def _shift(hunk: Hunk, our_hunks: list[Hunk]) -> int:
    """How far our own edits have moved the end of their hunk down."""
    shift = 0
    for ours in our_hunks:
        if ours.old.start < hunk.old.stop or ours.old.stop == hunk.old.start:
            shift += len(ours.new) - len(ours.old)
    return shift


def _overlap(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop
