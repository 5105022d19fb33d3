"""A task that the agent gives up on is a concern, until the user accepts that or opens the task again."""

from __future__ import annotations

from wiggum.engine.proof.change import Claim
from wiggum.engine.proof.findings import Finding, Kind
from wiggum.engine.proof.findings_log import FindingsLog
from wiggum.engine.run import Run
from wiggum.plan import deferral
from wiggum.plan.lookup import Finder
from wiggum.plan.model import Plan
from wiggum.runs import events
from wiggum.runs.state import LOOP_KEY
from wiggum.system.output import one_line

MAX_WORDS_CHARACTERS = 800
MAX_LISTED = 50


def _given_up(run: Run, plan: Plan) -> set[str]:
    """The keys of the dropped tasks. A tick with the mark of a drop comes to the same, as does a loop's deferral."""
    start = run.recorder.state.start
    if start and start["kind"] == "loop":
        return deferral.without_deferred(plan).dropped
    return plan.dropped | (deferral.marked(plan) & plan.done)


def _on_record(run: Run) -> list[events.Found]:
    return [found for found in run.recorder.snapshot().concerns.values() if found["kind"] == Kind.DROPPED.value]


def record(run: Run, before: Plan, after: Plan) -> None:
    """The agent has turned one version of the plan into the other."""
    if run.settings.proof == "off" or after is before:
        return
    dropped = _given_up(run, after) - _given_up(run, before)
    if dropped:  # A mark that was there before does not speak of this tick.
        dropped -= deferral.marked(before) & after.done
    known = {(found["task"], found["what"]) for found in _on_record(run)} if dropped else set()
    for task in after.pick(dropped):
        old = before.find(task.key)
        if old is None or (task.parent and task.parent.key in dropped):
            continue
        owner = Claim(old.unit.key if run.recorder.state.is_of_a_plan else LOOP_KEY, one_line(old.unit.label))
        what = f"The agent gave up on this: {one_line(task.label, MAX_WORDS_CHARACTERS)}"
        old_lines = before.block(old).split("\n")
        notes = [line for line in after.block(task).split("\n")[1:] if line not in old_lines]
        if (owner.title, what) not in known:  # A run that died may have recorded it.
            FindingsLog(run).add([Finding(Kind.DROPPED, "", what, "\n".join(notes), mark=run.id)], owner)


def withdraw_revived(run: Run, plan: Plan) -> None:
    finder = Finder(plan, run.recorder.state.lifetimes)
    ids = []
    for concern in _on_record(run):
        unit = finder.find(concern["key"], concern["task"])
        if unit and _given_up(run, plan).isdisjoint(task.key for task in unit.walk()):
            ids.append(concern["id"])
    if ids:
        run.recorder.emit(events.Withdrawn(type="withdrawn", ids=ids))


def remark_on(run: Run, plan: Plan) -> None:
    for task in plan.pick(plan.dropped)[:MAX_LISTED]:
        run.recorder.state_of_affairs(task.key, f"Dropped: {one_line(task.label)}")
