"""The live progress line: the task, the tally, the time, the cost and what each worker is doing."""

from __future__ import annotations

import time

from wiggum.runs import events
from wiggum.runs.state import State
from wiggum.system import clock
from wiggum.system.output import one_line
from wiggum.views import lines, status, style

_SPARE_ROWS = 2  # The progress rows leave this much of the terminal to the lines that scroll.


class Progress:
    def __init__(self) -> None:
        self.state = State()
        self._activities: dict[str, str] = {}  # by worker

    @property
    def running(self) -> bool:
        return self.state.start is not None and self.state.end is None

    def apply(self, event: events.Event) -> None:
        self.state.apply(event, offset=0)
        worker = event.get("worker", "")
        if event["type"] == "call":
            self._activities[worker] = event["phase"]
        elif event["type"] == "tool":
            self._activities[worker] = event["text"]
        elif event["type"] == "check":
            self._activities[worker] = event["command"]
        elif event["type"] == "wait":
            self._activities[worker] = status.waiting(event)
        elif event["type"] in ("called", "checked", "woke"):
            self._activities[worker] = ""

    def figures(self, now: float) -> str:
        """Such as "[1/2 · 40s · $0.25]"."""
        state = self.state
        counts = lines.counts_of(state.counts)
        tally = f"{counts.done}/{counts.total}" if counts.total else ""
        started = state.start["t"] if state.start else now
        elapsed = clock.span(now - started)
        spent = style.spending(state.cost, state.tokens)
        return f"[{style.dotted(tally, elapsed, spent)}]"

    def rows(self, width: int, height: int) -> list[str]:
        """One row for each worker that has a task, or a single row if none has."""
        figures = self.figures(time.time())
        tasks = self.state.tasks or {"": ""}
        workers = sorted(tasks)[: max(1, height - _SPARE_ROWS)]
        return [self._row(figures, worker, tasks[worker], width) for worker in workers]

    def _row(self, figures: str, worker: str, task: str, width: int) -> str:
        lead = f"{figures} "
        if worker:
            lead += f"w{worker} "
        activity = one_line(self._activities.get(worker, ""), width)
        room = width - 1 - len(lead)
        room_for_task = max(room // 2, room - len(activity) - len(style.DOT))
        row = lead + style.dotted(one_line(task, room_for_task), activity)
        return row[: width - 1]
