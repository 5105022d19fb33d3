"""The whole plan, across its runs: each task, what it took, and why any has not started."""

from __future__ import annotations

from collections.abc import Iterable

from wiggum.plan.order import Order
from wiggum.plan.task import Task
from wiggum.reporting import digest
from wiggum.reporting.digest import OUTSIDE_TASKS, Json
from wiggum.reporting.history import Record
from wiggum.runs import events, journal, proof
from wiggum.runs.state import total_cost
from wiggum.system.output import listed, one_line

NOT_STARTED = "not started"


def of(record: Record) -> Json:
    """`wiggum report --json` has the result as `whole_plan`."""
    runs = record.runs
    accounts = _accounts(record)
    outside = digest.new_account("", OUTSIDE_TASKS)
    for run in runs:
        _add(outside, run["outside_tasks"])
        outside["notes"] += [note for note in run["notes"] if note not in outside["notes"]]
    for concern in proof.open_concerns(record.state, record.place.home):
        owner = accounts.get(record.finder.key(concern["key"], concern["task"]), outside)
        owner["concerns"].append(proof.with_its_id(concern))
    spent = [*runs, *_pruned(record)]
    return {
        "runs": sum(part.get("runs", 1) for part in spent),
        "calls": sum(part["calls"] for part in spent),
        "tokens": sum(part["tokens"] for part in spent),
        "cost": total_cost(part["cost"] for part in spent),
        "started": runs[0]["started"] if runs else None,
        "seconds": round(sum(run["seconds"] for run in runs), 3),
        "time": {kind: round(sum(run["time"][kind] for run in runs), 3) for kind in (runs[0]["time"] if runs else ())},
        "guard": [finding for run in runs for finding in run["guard"]],
        "tasks": list(accounts.values()),
        "outside_tasks": outside,
        "not_started": _not_started(record, accounts),
    }


def _pruned(record: Record) -> list[Json]:
    """An overgrown journal is replaced by one that starts with the totals of its runs."""
    first, _ = next(journal.read(record.place.journal), (None, 0))
    if first and first["type"] == "carried" and "usage" in first and not any(run["fresh"] for run in record.runs):
        return [dict(first["usage"])]
    return []


def _accounts(record: Record) -> dict[str, Json]:
    """By key: the plan's tasks in its order, and then any that it no longer has."""
    accounts = {
        unit.key: dict(digest.new_account(unit.key, unit.label), id=name) for unit, name in record.names.items()
    }
    for run in record.runs:
        for part in run["tasks"]:
            key = record.finder.key(part["key"], part["task"])
            if key not in accounts:
                name = "" if record.state.is_of_a_plan else key
                accounts[key] = dict(digest.new_account(key, part["task"]), id=name)
            _add(accounts[key], part)
        for key in accounts.keys() & {record.finder.key(*named) for named in run["undone"].items()}:
            accounts[key].update(commits=[], notes=[])
    grades = _grades(record)
    for unit in record.names:
        account = accounts[unit.key]
        account["result"] = _result(record, unit, account["result"])
        account["proof"] = grades.get(unit.key) if account["result"] == "done" else None
    return accounts


def _add(total: Json, part: Json) -> None:
    for figure in ("attempts", "calls", "seconds", "tokens"):
        total[figure] += part[figure]
    for name in ("checks", "commits", "sessions"):
        total[name] += part[name]
    total["notes"] += [note for note in part["notes"] if note not in total["notes"]]
    total["cost"] = total_cost([total["cost"], part["cost"]])
    total["result"] = part["result"]
    total["proof"] = part["proof"]


def _grades(record: Record) -> dict[str, events.Grade]:
    graded = record.state.grades.values()
    return {record.finder.key(entry["key"], entry["task"]): entry["grade"] for entry in graded if entry["finished"]}


def _result(record: Record, unit: Task, of_last_attempt: str) -> str:
    """The plan says whether a task is finished, since a person may have ticked it or opened it again."""
    plan = record.plan
    if not plan.is_open(unit):
        return "dropped" if unit.key in plan.dropped else "done"
    if unit in record.setbacks and record.setbacks[unit]["result"] == "undone":
        return "undone"
    if of_last_attempt == "done":
        return "reopened"
    return of_last_attempt or NOT_STARTED


def _not_started(record: Record, accounts: dict[str, Json]) -> list[Json]:
    order = Order(record.plan)
    found = []
    for unit, name in record.names.items():
        if accounts[unit.key]["result"] == NOT_STARTED:
            found.append({"id": name, "task": unit.label, "why": _why_not(record, unit, order.needs[unit])})
    return found


def _why_not(record: Record, unit: Task, needs: Iterable[Task]) -> str:
    state = record.state
    unmet = {f'"{one_line(need.label, 40)}"' for need in needs if record.plan.is_open(need)}
    if unmet:
        return f"it depends on {listed(unmet, 3)}"
    if unit.optional and state.start and state.start.get("flags", {}).get("skip_optional"):
        return "it is optional"
    if state.start is None:
        return "the plan has not run here"
    if record.live:
        return "its turn has not come"
    if state.end is None:
        return "the run stopped before its turn"
    if state.end.get("partial"):
        return "another task was asked for"
    if state.end["status"] == "complete":
        return "it is optional, or new since the last run"
    return f"the run ended {state.end['status']} before its turn"
