"""The Ralph loop's status and task list, and the list of named loops."""

from __future__ import annotations

import time

from wiggum.plan.model import Plan
from wiggum.runs.ralph_files import Json
from wiggum.runs.standing import Standing
from wiggum.system import clock
from wiggum.system.output import one_line
from wiggum.views import status, style

STRUGGLE = 3  # iterations in a row


def tasks(plan: Plan) -> str:
    marks = {task: plan.text[task.offset].lower() for task in plan.tasks if task.offset is not None}
    units = [unit for unit in plan.units if unit in marks]
    rows = []
    for number, unit in enumerate(units, 1):
        rows += [
            f"{f'{number}.' if task is unit else '    '} [{marks[task]}] {one_line(task.label, 1000)}"
            for task in unit.walk()
            if task in marks
        ]
    done, begun = (sum(marks[unit] == mark for unit in units) for mark in "x/")
    return "\n".join([*rows, f"Progress: {done}/{len(units)} complete, {begun} in progress"]) if units else "No tasks."


def _loop(state: Json | None, standing: Standing) -> list[str]:
    if not standing.live or standing.kind == "scheduled":
        lines = ["No active loop" + f" ({status.record(standing, None)['state']})" * (standing.kind != "new")]
        if state and not standing.live:
            lines.append(f"   One stopped at iteration {state['iteration']}. Run ralph again to carry on with it.")
    else:
        lines = ["🔄 ACTIVE LOOP", f"   State:        {status.record(standing, None)['state']}"]
        elapsed = time.time() - standing.state.start["t"] if standing.state.start else 0
        lines.append(f"   Elapsed:      {clock.span(elapsed)}")
    if state:
        limit = state.get("maxIterations")
        lines.append(f"   Iteration:    {state['iteration']}" + f" / {limit}" * bool(limit))
        lines.append(f"   Promise:      {one_line(state.get('completionPromise', 'COMPLETE'))}")
        lines.append(f"   Prompt:       {one_line(state['prompt'], 70)}")
    return lines


def _history(history: Json) -> list[str]:
    entries = history["iterations"]
    rows = []
    for entry in entries[-5:]:
        tools = style.tool_counts(entry["tools_used"]) or "no tools"
        rows.append(f"   🔄 #{entry['iteration']}: {clock.span(entry['duration_ms'] / 1000)} | {tools}")
    total = f"   Total time:   {clock.span(history['total_duration_ms'] / 1000)}"
    return [f"📊 HISTORY ({len(entries)} iterations)", total, *rows] if entries else []


def _struggle(signs: Json) -> list[str]:
    idle, short = signs["no_progress_iterations"], signs["short_iterations"]
    found = [f"No file changes in {idle} iterations"] * (idle >= STRUGGLE)
    found += [f"{short} very short iterations (under 30s)"] * (short >= STRUGGLE)
    found += [
        f"Same error {count} times: {one_line(error, 80)}"
        for error, count in signs["repeated_errors"].items()
        if count > 1
    ]
    hint = '   A hint may help: ralph --add-context "..."'
    return ["⚠️  STRUGGLE INDICATORS:", *(f"   - {sign}" for sign in found), hint] if found else []


def ralph_status(state: Json | None, standing: Standing, history: Json, hints: str, plan: Plan | None) -> str:
    blocks = [
        _loop(state, standing),
        ["📝 PENDING CONTEXT", *(f"   {line}" for line in hints.strip().split("\n"))] if hints.strip() else [],
        ["📋 CURRENT TASKS", *(f"   {line}" for line in tasks(plan).split("\n"))] if plan else [],
        _history(history),
        _struggle(history["struggle_indicators"]),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def named(loops: list[tuple[str, Json, Standing]]) -> str:
    rows = [["LOOP", "STATUS", "ITERATION", "PID", "TASK FILE"]]
    for name, state, standing in loops:
        stored = "interrupted" if state["status"] == "active" else state["status"]
        word = stored if not standing.live else "active" if standing.kind in ("running", "blocked") else standing.kind
        iteration = str(state["iteration"]) + f"/{state['maxIterations']}" * bool(state["maxIterations"])
        rows.append([one_line(name), word, iteration, str(standing.pid or "-"), one_line(state["taskFile"])])
    return "\n".join(style.columns(rows)) if loops else "No loops."
