"""What the events of a journal add up to."""

from __future__ import annotations

from typing import Any

Event = dict[str, Any]


# What readers of the state rely on. An event that lacks one of these is damaged.
_NEEDS = {
    "start": {"run", "pid", "birth", "kind", "agent"},
    "end": {"status", "reason"},
    "scheduled": {"run", "pid", "at"},
    "wait": {"why", "detail", "until"},
    "own": {"paths", "head", "base"},
    "aside": {"task", "branch", "base", "commit"},
    "branch": {"path"},
}


class State:
    def __init__(self) -> None:
        self._new_run()
        self.damaged = 0  # lines that could not be read
        self.schedule: Event = {}
        # What the plan keeps from one run to the next.
        self.own: dict[str, Event] = {}  # by checkout: the uncommitted paths that are the plan's
        self.green: list[str] = []  # steps that have passed, and so are never excused
        self.settled: list[str] = []  # the Check: lines that held when the plan was last complete
        self.aside: dict[str, Event] = {}  # by task: work that waits on a branch
        self.jobs: list[str] = []  # the marks of detached jobs
        self.session: Event = {}

    def _new_run(self) -> None:
        self.start: Event = {}
        self.start_offset = 0
        self.end: Event = {}
        self.branch: Event = {}
        self.phase = ""
        self.iteration = 0
        self.counts: list[int] = []
        self.tasks: dict[str, str] = {}  # by worker
        self.waits: dict[str, Event] = {}  # by worker
        self.blocked = False
        self.tokens = 0
        self.cost: float | None = None
        self.active_at = 0.0

    def apply(self, event: Event, offset: int) -> None:
        kind, worker = event["type"], event.get("worker", "")
        if missing := _NEEDS.get(kind, set()).difference(event):
            raise KeyError(*missing)
        if kind == "start":
            self._new_run()
            self.start, self.start_offset, self.schedule = event, offset, {}
            self.green = [] if event.get("fresh") else self.green
        elif kind == "end":
            self.end, self.tasks, self.waits = event, {}, {}
            self.settled = event.get("settled", self.settled)
        elif kind in ("scheduled", "cancelled"):
            self.schedule = event if kind == "scheduled" else {}
        elif kind == "carried":
            vars(self).update(event["state"])
        elif kind == "branch":
            self.branch = event
        elif kind == "iteration":
            self.iteration, self.tasks[worker] = event["number"], event["task"]
        elif kind == "attempt":
            self.tasks.pop(worker, None)
            self.blocked = not event["progress"]
        elif kind in ("call", "phase"):
            self.phase = event["phase"]
        elif kind == "verify":
            self.phase = "verify"
        elif kind == "called":
            self.tokens += event["tokens"]
            self.cost = self.cost if event["cost"] is None else (self.cost or 0) + event["cost"]
            if event["session"] and event["phase"] != "review":
                self.session = {key: event[key] for key in ("agent", "session", "cwd", "spent")}
        elif kind == "wait":
            self.waits[worker] = event
        elif kind == "woke":
            self.waits.pop(worker, None)
        elif kind == "own":
            self.own[event["checkout"]] = event
        elif kind == "green":
            self.green = [*self.green, *event["commands"]]
        elif kind == "aside":
            self.aside[event["key"]] = event
        elif kind == "reclaimed":
            self.aside.pop(event["key"], None)
        elif kind == "job":
            self.jobs = [*self.jobs[-99:], event["mark"]]
        self.counts = event.get("counts") or self.counts
        self.active_at = event["t"]
