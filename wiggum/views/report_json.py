"""What `wiggum report --json` prints."""

from __future__ import annotations

from dataclasses import asdict

from wiggum.reporting import needs
from wiggum.reporting.account import Account, Json, notes_of_no_task
from wiggum.reporting.chapters import OUTSIDE_TASKS, PastRun, Span
from wiggum.reporting.history import History
from wiggum.runs import events, proof
from wiggum.runs.state import usage_in


def of(history: History, state: str) -> Json:
    """The latest run, and then the whole plan."""
    run = history.runs[-1]
    usage = usage_in(run.events)
    return {
        **_ending(run),
        "concerns": [proof.with_its_id(concern) for concern in history.open_concerns if not concern["key"]],
        "accepted": [proof.with_its_id(concern) for concern in history.accepted_concerns],
        "notes": notes_of_no_task(run.events),
        "proof": history.tally,
        "grades": proof.outcome(history.state, history.place.home)["grades"],
        "calls": usage["calls"],
        "tokens": usage["tokens"],
        "cost": usage["cost"],
        "time": run.time,
        "tasks": [asdict(account) for account in _tasks(history, run)],
        "outside_tasks": asdict(Account.of("", OUTSIDE_TASKS, [run.outside])),
        "checks": run.checks,
        "guard": [_guard(event) for event in run.events if event["type"] == "guard"],
        "undone": {chapter.key: chapter.task for chapter in run.chapters if chapter.has("undone")},
        "timeline": [_span(span) for span in run.timeline],
        "plan": history.place.subject,
        "state": state,
        "needs_you": needs.of_a_report(history),
        "whole_plan": _whole_plan(history),
    }


def _ending(run: PastRun) -> Json:
    end = run.end
    return {
        "status": end["status"] if end else None,
        "reason": end["reason"] if end else "",
        "started": run.start["t"],
        "seconds": run.seconds,
        "remarks": end["remarks"] if end else [],
        "agent": run.start["agent"],
        "run": run.start["run"],
        "kind": run.start["kind"],
        "fresh": run.fresh,
        "verified": end.get("verified") if end else None,
    }


def _tasks(history: History, run: PastRun) -> list[Account]:
    """A task of an earlier run is listed for as long as it has an open concern."""
    accounts = history.accounts_in(run)
    for key, account in accounts.items():
        if history.state.is_of_a_plan:  # It may have lost its grade since.
            account.proof = history.grades.get(key) if account.proof else None
    for concern in history.open_concerns:
        key = history.key(concern["key"], concern["task"])
        if key:
            grade = history.grades.get(key)
            earlier = Account(key, concern["task"], "done" if grade else "unfinished", proof=grade)
            accounts.setdefault(key, earlier).concerns.append(proof.with_its_id(concern))
    return list(accounts.values())


def _guard(event: events.Guard) -> Json:
    return {"what": event["what"], "saved": event["saved"], "undone": event["undone"]}


def _span(span: Span) -> Json:
    return span._replace(start=round(span.start, 3), seconds=round(span.seconds, 3))._asdict()


def _whole_plan(history: History) -> Json:
    accounts = history.accounts
    return {
        **history.usage,
        "started": history.runs[0].start["t"],
        "seconds": history.seconds,
        "time": history.time,
        "guard": [_guard(event) for event in history.guard_events],
        "tasks": [{**asdict(account), "id": history.name_of(account)} for account in accounts.values()],
        "outside_tasks": asdict(history.outside_tasks),
        "not_started": [
            {"id": history.name_of(accounts[key]), "task": accounts[key].task, "why": why}
            for key, why in history.not_started.items()
        ],
    }
