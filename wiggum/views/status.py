"""How a plan or loop stands, as a record for scripts and in words for people."""

from __future__ import annotations

import time
from typing import Any

from wiggum.plan.model import Counts
from wiggum.runs.standing import Standing
from wiggum.runs.state import Event
from wiggum.system import clock, files
from wiggum.system.output import one_line
from wiggum.views import style

Record = dict[str, Any]
_WAITS = {
    "limit": "waiting for usage limit",
    "retry": "waiting to retry",
    "turn": "waiting for its turn",
    "slot": "waiting for a verification slot",
    "pause": "paused",
}


def waiting(wait: Event) -> str:
    what = _WAITS.get(wait["why"]) or f"waiting for {wait['detail']}"
    return f"{what} until {clock.deadline(wait['until'])}" if wait["until"] else what


def _state(standing: Standing) -> str:
    state, kind = standing.state, standing.kind
    if kind == "waiting":
        return waiting(next(iter(state.waits.values())))
    if kind in ("scheduled", "missed"):
        return f"{'missed: was ' * (kind == 'missed')}scheduled for {clock.moment(state.schedule['at'])}"
    words = {
        "new": "not started",
        "blocked": "running (blocked)",
        "finished": f"finished: {standing.verdict}",
        "dead": "not running (no status recorded)",
    }
    return words.get(kind, kind)


def record(standing: Standing, counts: Counts | None) -> Record:
    state, running = standing.state, standing.live and standing.kind != "scheduled"
    end = state.end if standing.kind == "finished" else {}
    return {
        "plan": standing.place.subject,
        "kind": standing.kind,
        "state": _state(standing),
        "live": standing.live,
        "pid": standing.pid,
        "status": standing.verdict or None,
        "reason": end.get("reason") or None,
        "verified": end.get("verified"),
        "tasks": counts._asdict() if counts else None,
        "task": " | ".join(state.tasks.values()) if running and state.tasks else None,
        "workers": {worker: task for worker, task in sorted(state.tasks.items()) if worker and running},
        "phase": state.phase if running and state.phase else None,
        "iteration": state.iteration or None,
        "tokens": state.tokens,
        "cost": state.cost,
        "idle_seconds": standing.idle_seconds,
        "scheduled_for": state.schedule.get("at"),
    }


def text(found: Record) -> str:
    state, kind, tasks = found["state"], found["kind"], found["tasks"]
    if kind == "scheduled":
        state += f" (in {clock.span(found['scheduled_for'] - time.time())})"
    elif kind == "interrupted":
        state += " (not running: it died with no ending; the same command carries on)"
    elif found["pid"]:
        state = f"{'running but appears blocked' if kind == 'blocked' else state} (pid {found['pid']})"
    rows = {
        "Plan": files.shown(found["plan"]),
        "Tasks": tasks and "{done}/{total} done, {remaining} remaining, {dropped} dropped".format_map(tasks),
        "State": state,
        "Reason": found["reason"],
        "Proof": "none; the result is unverified"
        if found["status"] == "complete" and found["verified"] is False
        else "",
        "Task": found["task"],
        "Phase": found["phase"],
        "Spent": style.spending(found["cost"], found["tokens"]),
    }
    return "\n".join(f"{label}: {one_line(value, 4000)}" for label, value in rows.items() if value)
