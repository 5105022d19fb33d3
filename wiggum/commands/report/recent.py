"""`report --since`: every run on this machine that has been active since some moment."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from wiggum.control import records, target
from wiggum.errors import UserError
from wiggum.reporting import needs
from wiggum.reporting.account import Json
from wiggum.reporting.chapters import PastRun
from wiggum.reporting.history import History
from wiggum.runs import place, registry
from wiggum.runs.run_status import RunStatus
from wiggum.runs.state import total_usage, usage_in
from wiggum.system import clock, files
from wiggum.system.output import one_line
from wiggum.views import lines, report, status, style
from wiggum.views.document import Block, Paragraph, Section


def gather(moment: float) -> Json:
    """A run counts whole, even if it began before that moment."""
    plans: list[Any] = []
    for found in _on_record(moment):
        if found.state.start and found.state.start["kind"] != "prove":
            history = _history_of(found)
            runs = [run for run in history.journal.runs if run.events[-1]["t"] >= moment]
            if found.under_way and not runs:  # It has been silent since, as in a long wait.
                runs = history.journal.runs[-1:]
            if runs:
                plans.append(_describe(found, history, runs))
    plans.sort(key=lambda plan: plan["started"])
    return {"since": moment, **total_usage(plans), "plans": plans}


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


def _history_of(found: RunStatus) -> History:
    try:
        return records.of(found)
    except UserError as error:
        style.warn(str(error))
        return History(found.place, found.state, None, found.live)


def _describe(found: RunStatus, history: History, runs: list[PastRun]) -> Json:
    start = runs[-1].start
    has_a_subject = start["kind"] in target.WITH_A_GOAL
    return {
        "plan": found.place.subject if has_a_subject else None,
        "kind": start["kind"],
        "folder": start["cwd"],
        "state": status.state_in_words(found),
        "status": found.verdict or None,
        "started": runs[0].start["t"],
        **total_usage([usage_in(run.events) for run in runs]),
        "each_run": [{"started": run.start["t"], "cost": usage_in(run.events)["cost"]} for run in runs],
        "finished": _finished(history, runs),
        "open": len(history.plan.open_units),
        "needs_you": needs.of_a_report(history) if has_a_subject else [],
    }


def _finished(history: History, runs: list[PastRun]) -> list[Json]:
    """The tasks that these runs finished, less any that are open again."""
    found = {}
    for run in runs:
        for key, account in history.accounts_in(run).items():
            if account.result == history.accounts.get(key, account).result == "done":
                found[key] = {"task": account.task, "proof": account.proof}
    return list(found.values())


def _name(plan: Json) -> str:
    return files.shown(plan["plan"]) if plan["plan"] else f"wiggum {plan['kind']} in {plan['folder']}"


def document(facts: Any) -> list[Block]:
    since = clock.stamp(facts["since"])
    if not facts["plans"]:
        return [Paragraph(f"Nothing has run on this machine since {since}.")]
    all_needs: list[Any] = []
    for plan in facts["plans"]:
        all_needs += [dict(need, what=f"{_name(plan)}: {need['what']}") for need in plan["needs_you"]]
    total = Paragraph(f"Since {since}: {facts['runs']} run(s), {report.usage(facts)}", "strong")
    return [lines.needs_you(all_needs), Section("", [_section(plan) for plan in facts["plans"]]), total]


def _section(plan: Json) -> Section:
    still_open = f"{plan['open']} still open" if plan["open"] else ""
    state = f"  {style.dotted(plan['state'], still_open, style.spending(plan['cost'], plan['tokens']))}"
    rows = [[f"  {task['proof'] or 'done'}", one_line(task["task"])] for task in plan["finished"]]
    table = style.columns(rows, style.terminal_width(style.STDOUT))
    return Section(_name(plan), [Paragraph(line) for line in (state, *table)])
