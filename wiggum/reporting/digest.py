"""What each run did, gathered from its events."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, Literal

from wiggum.runs import events, journal, proof
from wiggum.runs.place import Place
from wiggum.runs.state import State, total_cost

Json = dict[str, Any]
SpanKind = Literal["agent", "checks", "waiting"]
OUTSIDE_TASKS = "(outside tasks)"


def of_latest_run(where: Place, state: State) -> Json:
    """`wiggum report --json` prints the result."""
    digest = next(_digests(where, state.start_offset), _Digest())
    digest.add_concerns(state, where.home)
    return digest.to_json()


def of_each_run(where: Place) -> list[Json]:
    """Oldest first, and with no concerns."""
    return [digest.to_json() for digest in _digests(where, offset=0)]


def _digests(where: Place, offset: int) -> Iterator[_Digest]:
    digest = None
    for event, _ in journal.read(where.journal, offset):
        if event is None:
            continue
        if event["type"] == "start":
            if digest:
                yield digest
            digest = _Digest()
        if digest:
            with contextlib.suppress(LookupError, TypeError):  # The line is damaged, and `status` names it.
                digest.add(event)
    if digest:
        yield digest


def new_account(key: str, title: str) -> Json:
    """An account holds what one task took and gave."""
    return {
        "key": key,
        "task": title,
        "result": "",
        "attempts": 0,
        "calls": 0,
        "seconds": 0.0,
        "tokens": 0,
        "cost": None,
        "checks": [],
        "commits": [],
        "sessions": [],
        "proof": None,
        "concerns": [],
        "notes": [],
    }


class _Digest:
    def __init__(self) -> None:
        self._run: Json = {"status": None, "reason": "", "started": None, "seconds": 0.0, "remarks": []}
        self._proof: Json = {"concerns": [], "accepted": [], "notes": []}  # What is here belongs to no one task.
        self._tasks: dict[str, Json] = {}  # the accounts, by the task's key
        self._outside_tasks = new_account("", OUTSIDE_TASKS)
        self._time: dict[SpanKind, float] = {"agent": 0.0, "checks": 0.0, "waiting": 0.0}
        self._timeline: list[Json] = []
        self._is_over = False
        self._once_accepted: Json = {}
        self._undone: dict[str, str] = {}  # the titles of the tasks that were undone after this run, by key
        self._guard: list[Json] = []
        self._checks: dict[str, bool] = {}  # by command: whether it passed when it last ran
        self._in_hand: dict[str, Json] = {}  # by worker: the account of its task
        self._charged_until: dict[str, float] = {}  # by worker
        self._waits: dict[str, events.Wait] = {}  # by worker

    def add(self, event: events.StoredEvent) -> None:
        if event["type"] == "undone":
            self._undone[event["key"]] = event["task"]
        if event["type"] == "completed":
            self._run.update(status="complete", reason="", verified=self._once_accepted["verified"])
        if event["type"] in ("scheduled", "undone"):  # The run may have died with no ending.
            self._is_over = True
        if self._is_over:
            return
        self._is_over = event["type"] == "end"
        worker = event.get("worker", "")
        self._charge_time(worker, event["t"])
        self._track_run(event)
        self._track_task(event, worker)
        self._track_proof(event, worker)
        self._track_wait(event, worker)
        if self._run["started"]:
            self._run["seconds"] = round(event["t"] - self._run["started"], 3)

    def _charge_time(self, worker: str, now: float) -> None:
        if worker in self._in_hand:
            self._in_hand[worker]["seconds"] += now - self._charged_until[worker]
        self._charged_until[worker] = now

    def _track_run(self, event: events.StoredEvent) -> None:
        if event["type"] == "start":
            self._run["started"] = event["t"]
            self._run["agent"] = event["agent"]
            self._run["run"] = event["run"]
            self._run["kind"] = event["kind"]
            self._run["fresh"] = event.get("fresh", False)
        elif event["type"] == "end":
            self._run["status"] = event["status"]
            self._run["reason"] = event["reason"]
            self._run["remarks"] = event["remarks"]
            self._run["verified"] = event.get("verified")
            self._once_accepted = dict(event.get("once_accepted", {}))
        elif event["type"] == "outline":
            self._run["fresh"] = event["is_new"]
        elif event["type"] == "guard":
            self._guard.append({"what": event["what"], "saved": event["saved"], "undone": event["undone"]})

    def _track_task(self, event: events.StoredEvent, worker: str) -> None:
        account = self._in_hand.get(worker, self._outside_tasks)
        if event["type"] == "iteration":
            self._begin_attempt(event, worker)
        elif event["type"] == "attempt":
            account["result"] = event["result"]
            self._in_hand.pop(worker, None)
        elif event["type"] == "called":
            self._add_call(event, account)
        elif event["type"] == "checked":
            self._add_check(event, account)
        elif event["type"] == "commit":
            account["commits"].append({"sha": event["sha"], "subject": event["subject"]})
        elif event["type"] == "delivered" and account is self._outside_tasks:  # such as the work of a run that died
            landed = [commit for commit in account["commits"] if commit["sha"] in event["commits"]]
            for key in self._tasks.keys() & event["tasks"]:
                self._tasks[key]["commits"] += landed
        elif event["type"] == "retracted":
            account["commits"].pop()

    def _track_proof(self, event: events.StoredEvent, worker: str) -> None:
        if event["type"] == "probed":
            self._add_span("checks", f"{event['command']} ({event['tree']})", event, event["seconds"], ok=True)
        elif event["type"] == "graded":
            self._add_grade(event, worker)
        elif event["type"] == "ungraded":
            for key in self._tasks.keys() & event["keys"]:
                self._tasks[key]["proof"] = None
        elif event["type"] == "found" and not event["concern"]:
            notes = self._tasks.get(event["key"], self._proof)["notes"]
            notes.append(proof.described(event))

    def _add_grade(self, graded: events.Graded, worker: str) -> None:
        """A task may be finished with no attempt of its own. A loop's grade goes to its last iteration."""
        if not graded["finished"]:
            return
        if not graded["key"]:
            account = self._in_hand[worker]
        else:
            account = self._tasks.setdefault(graded["key"], new_account(graded["key"], graded["task"]))
            account["result"] = account["result"] or "done"
        account["proof"] = graded["grade"]

    def add_concerns(self, state: State, home: str) -> None:
        """A concern stays open over later runs, so these come from the state, and not from this run's events."""
        accepted = proof.accepted(home)
        for concern in state.concerns.values():
            if concern["id"] in accepted:
                self._proof["accepted"].append(proof.with_its_id(concern))
            elif concern["key"]:
                self._account_of(concern, state)["concerns"].append(proof.with_its_id(concern))
            else:
                self._proof["concerns"].append(proof.with_its_id(concern))
        outcome = proof.outcome(state, home)
        self._proof["proof"] = outcome["proof"]
        self._proof["grades"] = outcome["grades"]

    def _account_of(self, concern: events.Found, state: State) -> Json:
        """A task of an earlier run is listed for as long as it has an open concern."""
        key = concern["key"]
        if key not in self._tasks:
            self._tasks[key] = new_account(key, concern["task"])
            self._tasks[key]["result"] = "unfinished"
            if key in state.grades and state.grades[key]["finished"]:
                self._tasks[key].update(result="done", proof=state.grades[key]["grade"])
        return self._tasks[key]

    def _track_wait(self, event: events.StoredEvent, worker: str) -> None:
        if event["type"] == "wait":
            self._waits[worker] = event
        elif event["type"] == "woke" and worker in self._waits:
            wait = self._waits.pop(worker)
            label = f"{wait['why']} {wait['detail']}".strip()
            self._add_span("waiting", label, event, event["t"] - wait["t"], ok=True)

    def _begin_attempt(self, iteration: events.Iteration, worker: str) -> None:
        account = self._tasks.setdefault(iteration["key"], new_account(iteration["key"], iteration["task"]))
        account["attempts"] += 1
        account["result"] = "unfinished"
        self._in_hand[worker] = account

    def _add_call(self, call: events.Called, account: Json) -> None:
        account["calls"] += 1
        account["tokens"] += call["tokens"]
        account["cost"] = total_cost([account["cost"], call["cost"]])
        session = {"agent": call["agent"], "session": call["session"], "cwd": call["cwd"]}
        session["role"] = "reviewer" if call["phase"] == "review" else "author"
        if call["session"] and session not in account["sessions"]:
            account["sessions"].append(session)
        self._add_span("agent", call["step"], call, call["seconds"], ok=not call["error"])

    def _add_check(self, check: events.Checked, account: Json) -> None:
        self._checks[check["command"]] = check["ok"]
        account["checks"].append({"command": check["command"], "ok": check["ok"], "seconds": check["seconds"]})
        self._add_span("checks", check["command"], check, check["seconds"], ok=check["ok"])

    def _add_span(self, kind: SpanKind, label: str, last_event: events.StoredEvent, seconds: float, ok: bool) -> None:
        """Put on the timeline the `seconds` that led up to `last_event`."""
        worker = last_event.get("worker", "")
        self._time[kind] += seconds
        if worker in self._in_hand:
            task = self._in_hand[worker]["task"]
        else:
            task = ""
            self._outside_tasks["seconds"] += seconds
        start = last_event["t"] - seconds - (self._run["started"] or 0)
        span = {
            "kind": kind,
            "label": label,
            "task": task,
            "worker": worker,
            "ok": ok,
            "start": round(start, 3),
            "seconds": round(seconds, 3),
        }
        self._timeline.append(span)

    def _time_by_kind(self) -> dict[str, float]:
        spent: dict[str, float] = {kind: round(seconds, 3) for kind, seconds in self._time.items()}
        unexplained = self._run["seconds"] - sum(self._time.values())
        spent["other"] = round(max(0, unexplained), 3)
        return spent

    def to_json(self) -> Json:
        tasks = list(self._tasks.values())
        accounts = [*tasks, self._outside_tasks]
        return {
            **self._run,
            **self._proof,
            "calls": sum(account["calls"] for account in accounts),
            "tokens": sum(account["tokens"] for account in accounts),
            "cost": total_cost(account["cost"] for account in accounts),
            "time": self._time_by_kind(),
            "tasks": tasks,
            "outside_tasks": self._outside_tasks,
            "checks": self._checks,
            "guard": self._guard,
            "undone": self._undone,
            "timeline": self._timeline,
        }
