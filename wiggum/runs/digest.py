"""What one run did, gathered from its events, for the summary and the report."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from wiggum.runs import journal
from wiggum.runs.state import Event

Json = dict[str, Any]


def _account(title: str) -> Json:
    lists: Json = {"checks": [], "commits": [], "sessions": []}
    return {"task": title, "result": "", "attempts": 0, "calls": 0, "seconds": 0.0, "tokens": 0, "cost": None, **lists}


class _Digest:
    def __init__(self) -> None:
        self.run: Json = {"status": None, "reason": "", "started": None, "seconds": 0.0, "remarks": []}
        self.tasks: dict[str, Json] = {}
        self.other = _account("(outside tasks)")
        self.time = {"agent": 0.0, "checks": 0.0, "waiting": 0.0}
        self.timeline: list[Json] = []
        self.guard: list[Json] = []
        self.checks: dict[str, bool] = {}
        self._in_hand: dict[str, tuple[Json, float]] = {}  # by worker
        self._waits: dict[str, Event] = {}

    def add(self, event: Event) -> None:
        kind, worker, now = event["type"], event.get("worker", ""), event["t"]
        account, since = self._in_hand.get(worker, (self.other, now))
        account["seconds"] += now - since
        if worker in self._in_hand:
            self._in_hand[worker] = (account, now)
        if kind == "start":
            self.run.update(started=now, agent=event["agent"], run=event["run"], kind=event["kind"])
        elif kind == "end":
            self.run.update({key: event.get(key) for key in ("status", "reason", "remarks", "verified")})
        elif kind == "iteration":
            account = self.tasks.setdefault(event["key"], _account(event["task"]))
            account["attempts"], account["result"] = account["attempts"] + 1, "unfinished"
            self._in_hand[worker] = (account, now)
        elif kind == "attempt":
            account["result"] = event["result"]
            self._in_hand.pop(worker, None)
        elif kind == "called":
            self._called(account, event)
        elif kind == "checked":
            self.checks[event["command"]] = event["ok"]
            account["checks"].append({key: event[key] for key in ("command", "ok", "seconds")})
            self._span("checks", event["command"], event, event["seconds"], event["ok"])
        elif kind == "commit":
            account["commits"].append({key: event[key] for key in ("sha", "subject")})
        elif kind == "retracted":
            account["commits"].pop()
        elif kind == "guard":
            self.guard.append({key: event[key] for key in ("what", "saved", "undone")})
        elif kind == "wait":
            self._waits[worker] = event
        elif kind == "woke" and (wait := self._waits.pop(worker, None)):
            self._span("waiting", f"{wait['why']} {wait['detail']}".strip(), event, now - wait["t"], True)
        if self.run["started"]:
            self.run["seconds"] = round(now - self.run["started"], 3)

    def _called(self, account: Json, event: Event) -> None:
        account["calls"] += 1
        account["tokens"] += event["tokens"]
        if event["cost"] is not None:
            account["cost"] = (account["cost"] or 0) + event["cost"]
        session = {key: event[key] for key in ("agent", "session", "cwd")}
        account["sessions"] += [session] * bool(event["session"] and session not in account["sessions"])
        self._span("agent", event["step"], event, event["seconds"], not event["error"])

    def _span(self, kind: str, label: str, event: Event, seconds: float, ok: bool) -> None:
        worker = event.get("worker", "")
        self.time[kind] += seconds
        self.other["seconds"] += 0 if worker in self._in_hand else seconds
        task = self._in_hand[worker][0]["task"] if worker in self._in_hand else ""
        start = round(event["t"] - seconds - (self.run["started"] or 0), 3)
        span = {"kind": kind, "label": label, "task": task, "worker": worker, "ok": ok}
        self.timeline.append({**span, "start": start, "seconds": round(seconds, 3)})


def of_events(events: Iterable[Event | None]) -> Json:
    digest = _Digest()
    for event in filter(None, events):
        if digest.run["status"] or event["type"] == "scheduled":
            break
        try:
            digest.add(event)
        except (LookupError, TypeError):
            continue  # A damaged line, which `status` names.
    accounts = [*digest.tasks.values(), digest.other]
    costs = [account["cost"] for account in accounts if account["cost"] is not None]
    totals = {key: sum(account[key] for account in accounts) for key in ("calls", "tokens")}
    spent = {**digest.time, "other": max(0, digest.run["seconds"] - sum(digest.time.values()))}
    return {
        **digest.run,
        **totals,
        "cost": sum(costs) if costs else None,
        "time": {key: round(seconds, 3) for key, seconds in spent.items()},
        "tasks": accounts[:-1],
        "outside_tasks": digest.other,
        "checks": digest.checks,
        "guard": digest.guard,
        "timeline": digest.timeline,
    }


def of_latest_run(path: str, offset: int) -> Json:
    return of_events(event for event, _ in journal.read(path, offset))
