"""How a plan or loop stands, as a record for scripts and in words for people."""

from __future__ import annotations

import shlex
import time
from typing import Any

from wiggum.plan.model import Counts
from wiggum.runs import events, proof
from wiggum.runs.run_status import RunStatus
from wiggum.system import clock, files
from wiggum.system.output import one_line
from wiggum.views import style

Record = dict[str, Any]  # what `status --json` prints, and what `top` reads from other machines
_WAIT_WORDS: dict[events.WaitReason, str] = {
    "limit": "waiting for usage limit",
    "retry": "waiting to retry",
    "turn": "waiting for its turn",
    "slot": "waiting for a verification slot",
    "pause": "paused",
}


def waiting(wait: events.Wait) -> str:
    words = _WAIT_WORDS.get(wait["why"], f"waiting for {wait['detail']}")
    if wait["until"]:
        words += f" until {clock.deadline(wait['until'])}"
    return words


def state_in_words(standing: RunStatus) -> str:
    schedule = standing.state.schedule
    if standing.kind == "waiting":
        waits = list(standing.state.waits.values())
        return waiting(waits[0])
    if standing.kind == "scheduled" and schedule:
        return f"scheduled for {clock.moment(schedule['at'])}"
    if standing.kind == "missed" and schedule:
        return f"missed: was scheduled for {clock.moment(schedule['at'])}"
    if standing.kind == "new":
        return "not started"
    if standing.kind == "blocked":
        return "running (blocked)"
    if standing.kind == "finished":
        return f"finished: {standing.verdict}"
    if standing.kind == "dead":
        return "not running (no status recorded)"
    return standing.kind


def record(standing: RunStatus, counts: Counts | None) -> Record:
    state = standing.state
    reason = None
    verified = None
    if standing.kind == "finished" and state.end:
        reason = state.end["reason"]
        verified = state.end.get("verified")
    outcome = proof.outcome(state, standing.place.home)
    in_hand = state.tasks if standing.under_way else {}
    phase = state.phase if standing.under_way else ""
    words = state_in_words(standing)
    if counts and standing.is_outdated(counts.remaining):
        words += " (plan changed since)"
    return {
        "plan": standing.place.subject,
        "kind": standing.kind,
        "state": words,
        "live": standing.live,
        "pid": standing.pid,
        "status": standing.verdict or None,
        "reason": reason or None,
        "verified": verified,
        "tasks": counts._asdict() if counts else None,
        "task": " | ".join(in_hand.values()) if in_hand else None,
        "workers": {worker: task for worker, task in sorted(in_hand.items()) if worker},
        "phase": phase or None,
        "iteration": state.iteration or None,
        "tokens": state.tokens,
        "cost": state.cost,
        "idle_seconds": standing.idle_seconds,
        "scheduled_for": state.schedule["at"] if state.schedule else None,
        "proof": outcome["proof"] or None,
        "grades": outcome["grades"],
        "concerns": outcome["concerns"],
    }


def tally(counts: Counts) -> str:
    return f"{counts.done}/{counts.total} done, {counts.remaining} remaining, {counts.dropped} dropped"


def _state_in_detail(run: Record) -> str:
    if run["kind"] == "scheduled":
        return f"{run['state']} (in {clock.span(run['scheduled_for'] - time.time())})"
    if run["kind"] == "interrupted":
        return f"{run['state']} (not running: it died with no ending; the same command carries on)"
    if not run["pid"]:
        return str(run["state"])
    if run["kind"] == "blocked":
        return f"running but appears blocked (pid {run['pid']})"
    return f"{run['state']} (pid {run['pid']})"


def text(run: Record) -> str:
    rows = {"Plan": files.shown(run["plan"])}
    if run["tasks"]:
        rows["Tasks"] = tally(Counts(**run["tasks"]))
    rows["State"] = _state_in_detail(run)
    rows["Reason"] = run["reason"]
    if run["status"] == "complete" and run["verified"] is False:
        rows["Proof"] = "none; the result is unverified"
    rows["Grades"] = run["proof"]
    rows["Task"] = run["task"]
    rows["Phase"] = run["phase"]
    rows["Spent"] = style.spending(run["cost"], run["tokens"])
    lines = [f"{label}: {one_line(value, width=4000)}" for label, value in rows.items() if value]
    for concern in run["concerns"]:
        headline, *details = proof.in_full(concern)
        command = shlex.join(["wiggum", "accept", files.shown(run["plan"]), concern["id"]])
        lines += [f"Concern: {headline}", *details, f"  If that is fine: {command}"]
    return "\n".join(lines)
