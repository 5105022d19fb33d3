"""Judging an agent's edits to a plan, undoing the forbidden ones, and carrying the rest to another copy."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from wiggum.errors import UserError
from wiggum.plan import jsonlist
from wiggum.plan.identity import words
from wiggum.plan.model import DONE, OPEN, Plan
from wiggum.plan.task import LINE, Task, paths

_NO_REASON = {"dropped", "drop", "skipped", "skip", "reason"}


class _Offence(NamedTuple):
    what: str
    old_lines: Sequence[int] = ()
    new_lines: Sequence[int] = ()


def _hunks(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int, int, int]]:
    """The ranges of `old` and `new` that differ, in order."""
    shortest = min(len(old), len(new))
    head = next((index for index in range(shortest) if old[index] != new[index]), shortest)
    tail = next((index for index in range(shortest - head) if old[~index] != new[~index]), shortest - head)
    matcher = difflib.SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            yield head + old_start, head + old_end, head + new_start, head + new_end


def _lines(plan: Plan) -> list[str]:
    return LINE.findall(plan.text)


def _bare(plan: Plan) -> list[str]:
    """The lines with every box open and no line ends, so that only wording tells them apart."""
    return [line.rstrip() for line in _lines(plan.marked(dict.fromkeys(plan.states, OPEN)))]


def _joined(lines: list[str], like: Plan) -> str:
    end = "\r\n" if "\r\n" in like.text else "\n"
    return "".join(line if line.endswith(("\n", "\r")) else line + end for line in lines[:-1]) + "".join(lines[-1:])


def _text_offences(old: Plan, new: Plan, protected: Callable[[str], bool]) -> Iterator[_Offence]:
    for task in old.tasks if old.tasks is not new.tasks else ():
        twin = new.find(task.key)
        if twin is None or (twin.offset is None and task.offset is not None):
            if task.offset is not None or task.checks:
                lines = [task.line, *(line for field in task.fields for line in field.lines)]
                yield _Offence(f'deleted the task "{task.label}"', lines)
        elif not set(task.checks) <= set(twin.checks):
            before, after = ([line for field in it.named("check") for line in field.lines] for it in (task, twin))
            yield _Offence(f'altered the Check: of "{task.label}"', before, after)
        elif twin.optional and not task.optional:
            yield _Offence(f'made "{task.label}" optional', [task.line])
    for task in new.tasks if old.tasks is not new.tasks else ():
        was = old.find(task.key)
        for field in task.named("files"):
            if any(protected(path) and not (was and path in was.files) for path in paths(field.value)):
                yield _Offence(f'added a protected file to the Files: of "{task.label}"', (), field.lines)


def _has_reason(old: Plan, new: Plan, task: Task | None) -> bool:
    if task is None or task.key not in new.dropped:
        return False
    was = old.find(task.key)
    return (
        not was
        or bool(words(new.block(task)) - words(old.block(was)) - _NO_REASON)
        or _has_reason(old, new, task.parent)
    )


def _mark_offences(old: Plan, new: Plan) -> dict[str, str]:
    """What was done, by the key of each box that must go back to its old state."""
    found = {task.key: f'revived the dropped task "{task.label}"' for task in new.pick(old.dropped - new.dropped)}
    for task in new.pick(new.dropped - old.dropped):
        if old.states.get(task.key) == DONE:
            found[task.key] = f'dropped the finished task "{task.label}"'
        elif not _has_reason(old, new, task):
            found[task.key] = f'dropped "{task.label}" with no reason'
    return found


def lawful(old: Plan, text: str, protected: Callable[[str], bool]) -> tuple[Plan, list[str]]:
    """The agent's revision with its forbidden edits undone, and what those were."""
    try:
        new = old.revised(text)
    except UserError as error:
        return old, [f"broke the plan ({error})"]
    if new is old:
        return old, []
    if old.is_json:
        allowed = carried(old, new, old)
        return allowed, ["changed more than passes and notes"] * (jsonlist.load(allowed.text) != jsonlist.load(text))
    mended = new
    if offences := list(_text_offences(old, new, protected)):
        old_hit = {line for offence in offences for line in offence.old_lines}
        new_hit = {line for offence in offences for line in offence.new_lines}
        before, lines = _lines(old), _lines(new)
        for old_start, old_end, start, end in reversed(list(_hunks(_bare(old), _bare(new)))):
            if old_hit.intersection(range(old_start, old_end)) or new_hit.intersection(range(start, end)):
                lines[start:end] = before[old_start:old_end]
        mended = old.revised(_joined(lines, old))
        if any(_text_offences(old, mended, protected)):  # such as tasks that were wrapped in a comment
            mended = old
        mended = mended.marked({key: state for key, state in new.states.items() if key in old.states})
    marks = _mark_offences(old, mended)
    return mended.marked({key: old.states[key] for key in marks}), [*(it.what for it in offences), *marks.values()]


def carried(base: Plan, theirs: Plan, onto: Plan) -> Plan:
    """`onto` with the edits that led from `base` to `theirs`. Where both reworded a line, `onto` wins."""
    if base.is_json:
        changes = {}
        for task in base.tasks:
            if (twin := theirs.find(task.key)) and (target := onto.find(task.key)):
                was, now = jsonlist.item(base.text, task), jsonlist.item(theirs.text, twin)
                if new := {key: now[key] for key in jsonlist.EDITABLE if key in now and now[key] != was.get(key, ...)}:
                    changes[target] = new
        return onto.revised(jsonlist.edited(onto.text, changes))
    merged = onto
    if base.tasks is not theirs.tasks:
        common, mine, lines = _bare(base), _lines(theirs), _lines(onto)
        moved = list(_hunks(common, _bare(onto)))
        for start, end, their_start, their_end in reversed(list(_hunks(common, _bare(theirs)))):
            at = end + sum((b_end - b) - (a_end - a) for a, a_end, b, b_end in moved if a < end or a_end == start)
            if any(a < end and start < a_end for a, a_end, _, _ in moved):
                lines[at:at] = mine[their_start + end - start : their_end]
            else:
                lines[at - (end - start) : at] = mine[their_start:their_end]
        merged = onto.revised(_joined(lines, onto)).marked(onto.states)
    return merged.marked({key: state for key, state in theirs.states.items() if base.states.get(key) != state})


def extended(plan: Plan, addition: str) -> tuple[Plan, bool]:
    """`plan` with a reviewer's additions, and whether edits to what was there had to be left out."""
    reply = plan.revised(addition)
    old, new = _lines(plan), _lines(reply)
    hunks = list(_hunks([line.rstrip() for line in old], [line.rstrip() for line in new]))
    repeats = any(plan.find(task.key) and task.title in plan.text for task in reply.tasks)
    if repeats and all(start == end for start, end, _, _ in hunks):
        result, trimmed = reply, False
    else:
        known, kept, fresh = {line.strip() for line in old}, [], not repeats
        for line in new:  # Of a whole rewritten plan, only the sections under new headings are additions.
            fresh = line.strip() not in known if repeats and line.startswith("## ") else fresh
            kept += [line] * fresh
        result, trimmed = plan.revised(f"{plan.text.rstrip()}\n\n{''.join(kept).strip()}".rstrip() + "\n"), repeats
    result, offences = lawful(plan, result.text, lambda _: False)
    return result.marked({key: plan.states.get(key, OPEN) for key in result.states}), trimmed or bool(offences)
