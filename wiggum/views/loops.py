"""The Ralph loop's status and task list, and the list of named loops."""

from __future__ import annotations

import time

from wiggum.plan.model import Plan
from wiggum.runs.loop_files import Json
from wiggum.runs.run_status import RunStatus
from wiggum.system import clock
from wiggum.system.output import one_line
from wiggum.views import status, style

STRUGGLE = 3  # So many idle or short iterations in a row are a sign of struggle.
ITERATIONS_SHOWN = 5
_DONE_MARK = "x"
_BEGUN_MARK = "/"


def tasks(plan: Plan) -> str:
    marks = {task: plan.text[task.offset].lower() for task in plan.tasks if task.offset is not None}
    units = [unit for unit in plan.units if unit in marks]
    if not units:
        return "No tasks."
    rows = []
    for number, unit in enumerate(units, 1):
        for task in unit.walk():
            if task in marks:
                lead = f"{number}." if task is unit else "    "
                rows.append(f"{lead} [{marks[task]}] {one_line(task.label, width=1000)}")
    unit_marks = [marks[unit] for unit in units]
    done = unit_marks.count(_DONE_MARK)
    begun = unit_marks.count(_BEGUN_MARK)
    rows.append(f"Progress: {done}/{len(units)} complete, {begun} in progress")
    return "\n".join(rows)


def ralph_status(state: Json | None, standing: RunStatus, history: Json, hints: str, plan: Plan | None) -> str:
    head = _active_loop(standing) if standing.under_way else _no_active_loop(state, standing)
    if state:
        head += _loop_details(state)
    blocks = [head]
    if hints.strip():
        blocks.append(_section("📝 PENDING CONTEXT", hints.strip()))
    if plan:
        blocks.append(_section("📋 CURRENT TASKS", tasks(plan)))
    blocks.append(_history(history))
    blocks.append(_struggle(history["struggle_indicators"]))
    return style.paragraphs(blocks)


def _section(heading: str, text: str) -> list[str]:
    indented = [f"   {line}" for line in text.split("\n")]
    return [heading, *indented]


def _active_loop(standing: RunStatus) -> list[str]:
    start = standing.state.start
    elapsed = time.time() - start["t"] if start else 0
    return [
        "🔄 ACTIVE LOOP",
        f"   State:        {status.state_in_words(standing)}",
        f"   Elapsed:      {clock.span(elapsed)}",
    ]


def _no_active_loop(state: Json | None, standing: RunStatus) -> list[str]:
    heading = "No active loop"
    if standing.kind != "new":
        heading += f" ({status.state_in_words(standing)})"
    lines = [heading]
    if state and not standing.live:
        lines.append(f"   One stopped at iteration {state['iteration']}. Run ralph again to carry on with it.")
    return lines


def _loop_details(state: Json) -> list[str]:
    promise = state.get("completionPromise", "COMPLETE")
    return [
        f"   Iteration:    {_iteration(state, separator=' / ')}",
        f"   Promise:      {one_line(promise)}",
        f"   Prompt:       {one_line(state['prompt'], width=70)}",
    ]


def _iteration(state: Json, separator: str) -> str:
    """The number of the iteration, and the limit if there is one."""
    limit = state.get("maxIterations")
    if limit:
        return f"{state['iteration']}{separator}{limit}"
    return str(state["iteration"])


def _history(history: Json) -> list[str]:
    entries = history["iterations"]
    if not entries:
        return []
    lines = [
        f"📊 HISTORY ({len(entries)} iterations)",
        f"   Total time:   {clock.span(history['total_duration_ms'] / 1000)}",
    ]
    for entry in entries[-ITERATIONS_SHOWN:]:
        took = clock.span(entry["duration_ms"] / 1000)
        tools = style.tool_counts(entry["tools_used"]) or "no tools"
        lines.append(f"   🔄 #{entry['iteration']}: {took} | {tools}")
    return lines


def _struggle(indicators: Json) -> list[str]:
    signs = []
    if indicators["no_progress_iterations"] >= STRUGGLE:
        signs.append(f"   - No file changes in {indicators['no_progress_iterations']} iterations")
    if indicators["short_iterations"] >= STRUGGLE:
        signs.append(f"   - {indicators['short_iterations']} very short iterations (under 30s)")
    for error, count in indicators["repeated_errors"].items():
        if count > 1:
            signs.append(f"   - Same error {count} times: {one_line(error, width=80)}")
    if not signs:
        return []
    return ["⚠️  STRUGGLE INDICATORS:", *signs, '   A hint may help: ralph --add-context "..."']


def named(loops: list[tuple[str, Json, RunStatus]]) -> str:
    if not loops:
        return "No loops."
    rows = [["LOOP", "STATUS", "ITERATION", "PID", "TASK FILE"]]
    for name, state, standing in loops:
        row = [
            one_line(name),
            _status_word(state, standing),
            _iteration(state, separator="/"),
            str(standing.pid or "-"),
            one_line(state["taskFile"]),
        ]
        rows.append(row)
    return "\n".join(style.columns(rows, style.terminal_width(style.STDOUT)))


def _status_word(state: Json, standing: RunStatus) -> str:
    if standing.kind in ("running", "blocked"):
        return "active"
    if standing.live:
        return standing.kind
    if state["status"] == "active":  # Its process died before it could store anything else.
        return "interrupted"
    return str(state["status"])
