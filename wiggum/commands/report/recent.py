"""`report --since`: every run on this machine that has been active since some moment."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from wiggum.control import records, target
from wiggum.errors import UserError
from wiggum.reporting import digest, needs, overview
from wiggum.reporting.digest import Json
from wiggum.reporting.history import Record
from wiggum.runs import place, registry
from wiggum.runs.run_status import RunStatus
from wiggum.runs.state import total_cost
from wiggum.system import clock, files
from wiggum.system.output import one_line
from wiggum.views import lines, report, status, style
from wiggum.views.lines import Line


def gather(moment: float) -> Json:
    """A run counts whole, even if it began before that moment."""
    plans = []
    for found in _on_record(moment):
        runs = [run for run in digest.of_each_run(found.place) if run["started"] + run["seconds"] >= moment]
        if found.under_way and not runs:  # It has been silent since, as in a long wait.
            runs = digest.of_each_run(found.place)[-1:]
        if runs and runs[-1]["kind"] != "prove":
            plans.append(_describe(found, runs))
    plans.sort(key=lambda plan: plan["started"])
    return {"since": moment, **_usage(plans), "runs": sum(plan["runs"] for plan in plans), "plans": plans}


def _on_record(moment: float) -> Iterator[RunStatus]:
    used = registry.stores_last_used()
    for store in sorted({*used, place.store(os.getcwd())}):
        if used.get(store, 0) >= moment and not os.path.isdir(store):
            style.warn(f"a run kept its record in {store}, which is gone.")
        for folder in ("runs", "errands"):
            try:
                recorded = target.on_record_in(os.path.join(store, folder))
            except OSError as error:
                style.warn(f"cannot read {store}: {error.strerror}.")
                break
            yield from (found for found in recorded if found.state.active_at >= moment or found.live)


def _usage(parts: list[Json]) -> Json:
    return {
        "calls": sum(part["calls"] for part in parts),
        "tokens": sum(part["tokens"] for part in parts),
        "cost": total_cost(part["cost"] for part in parts),
    }


def _describe(found: RunStatus, runs: list[Json]) -> Json:
    start = found.state.start
    assert start
    try:
        record = records.of(found)
    except UserError as error:
        style.warn(str(error))
        record = Record(found.place, found.state, None, found.live)
    has_a_subject = start["kind"] in target.WITH_A_GOAL
    return {
        "plan": found.place.subject if has_a_subject else None,
        "kind": start["kind"],
        "folder": start["cwd"],
        "state": status.state_in_words(found),
        "status": found.verdict or None,
        "started": runs[0]["started"],
        "runs": len(runs),
        **_usage(runs),
        "each_run": [{"started": run["started"], "cost": run["cost"]} for run in runs],
        "finished": _finished(record, runs),
        "open": len(record.plan.open_units),
        "needs_you": needs.of_a_report(record) if has_a_subject else [],
    }


def _finished(record: Record, runs: list[Json]) -> list[Json]:
    """The tasks that these runs finished, less any that are open again."""
    now = {account["key"]: account for account in overview.of(record)["tasks"]}
    found = {}
    for account in (account for run in runs for account in run["tasks"] if account["result"] == "done"):
        key = record.finder.key(account["key"], account["task"])
        if now.get(key, account)["result"] == "done":
            found[key] = {"task": account["task"], "proof": account["proof"]}
    return list(found.values())


def _name(plan: Json) -> str:
    return files.shown(plan["plan"]) if plan["plan"] else f"wiggum {plan['kind']} in {plan['folder']}"


def text(facts: Json) -> list[Line]:
    since = clock.stamp(facts["since"])
    if not facts["plans"]:
        return [Line(f"Nothing has run on this machine since {since}.")]
    all_needs: list[Any] = []
    for plan in facts["plans"]:
        all_needs += [dict(need, what=f"{_name(plan)}: {need['what']}") for need in plan["needs_you"]]
    shown = list(lines.needs_you(all_needs))
    if shown:
        shown.append(Line(""))
    for plan in facts["plans"]:
        still_open = f"{plan['open']} still open" if plan["open"] else ""
        shown.append(Line(_name(plan), style.BOLD))
        shown.append(Line(f"  {style.dotted(plan['state'], still_open, report.spent(plan))}"))
        rows = [[f"  {task['proof'] or 'done'}", one_line(task["task"])] for task in plan["finished"]]
        shown += map(Line, style.columns(rows, style.terminal_width(style.STDOUT)))
    return [*shown, Line(""), Line(f"Since {since}: {facts['runs']} run(s), {report.usage(facts)}", style.BOLD)]
