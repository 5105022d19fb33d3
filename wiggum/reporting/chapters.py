"""A journal's events, sorted by run and by task.

An event belongs to the task that it names, or else to the one that its worker has in hand.
"""

from __future__ import annotations

import contextlib
import dataclasses
from typing import Literal, NamedTuple

from wiggum.runs import events, journal
from wiggum.runs.state import State, as_complete

OUTSIDE_TASKS = "(outside tasks)"
SpanKind = Literal["agent", "checks", "waiting"]


@dataclasses.dataclass
class Chapter:
    """The events of one attempt, from its `iteration` on. What befell a task outside any attempt is a chapter too."""

    key: str
    task: str
    events: list[events.StoredEvent] = dataclasses.field(default_factory=list)
    seconds: float = 0.0
    tree_before: str = ""  # With `--no-commit`, this held all the work that had landed.

    def has(self, event_type: str) -> bool:
        return any(event["type"] == event_type for event in self.events)

    @property
    def commits(self) -> list[str]:
        """Those that landed, oldest first. A loop has no `delivered` event."""
        if self.has("delivered"):
            return [sha for event in self.events if event["type"] == "delivered" for sha in event["commits"]]
        last = self.events[-1]
        return events.commits_made(self.events) if last["type"] == "attempt" and last["progress"] else []


class Span(NamedTuple):
    """A stretch of a run's timeline."""

    kind: SpanKind
    label: str
    task: str
    worker: str
    ok: bool
    start: float  # in seconds, from the start of the run
    seconds: float


class PastRun:
    def __init__(self, start: events.Start) -> None:
        self.start = start
        self.end: events.End | None = None
        self.fresh = start.get("fresh", False)  # The runs before it were of another plan or loop of the same name.
        self.events: list[events.StoredEvent] = [start]
        self.chapters: list[Chapter] = []
        self.outside = Chapter("", OUTSIDE_TASKS)
        self.timeline: list[Span] = []
        self._landed_tree = ""
        self._is_over = False
        self._in_hand: dict[str, Chapter] = {}  # by worker
        self._between_attempts: dict[str, Chapter] = {}  # by task
        self._waits: dict[str, events.Wait] = {}  # by worker

    @property
    def seconds(self) -> float:
        return round(self.events[-1]["t"] - self.start["t"], 3)

    @property
    def time(self) -> dict[str, float]:
        """Where it went, in seconds."""
        spent = {"agent": 0.0, "checks": 0.0, "waiting": 0.0}
        for span in self.timeline:
            spent[span.kind] += span.seconds
        spent["other"] = max(0, self.seconds - sum(spent.values()))
        return {kind: round(seconds, 3) for kind, seconds in spent.items()}

    @property
    def checks(self) -> dict[str, bool]:
        """Whether each command passed when it last ran."""
        return {event["command"]: event["ok"] for event in self.events if event["type"] == "checked"}

    def add(self, event: events.StoredEvent, landed_tree: str) -> None:
        self._landed_tree = landed_tree
        if event["type"] == "undone":
            self.chapters.append(Chapter(event["key"], event["task"], [event]))
        elif event["type"] == "completed" and self.end:
            self.end = as_complete(self.end)
        if self._is_over or event["type"] in ("scheduled", "undone"):  # The run may have died with no ending.
            self._is_over = True
            return
        self.events.append(event)
        self._add_to_a_chapter(event)
        self._add_to_the_timeline(event)
        if event["type"] == "end":
            self.end = event
            self._is_over = True
        elif event["type"] == "outline":
            self.fresh = event["is_new"]

    def _add_to_a_chapter(self, event: events.StoredEvent) -> None:
        worker = event.get("worker", "")
        if event["type"] == "iteration":
            self._in_hand[worker] = self._begin(event["key"], event["task"])
            self._between_attempts.pop(event["key"], None)
        current = self._in_hand.get(worker, self.outside)
        if (event["type"] == "graded" or event["type"] == "found") and event["key"] not in ("", current.key):
            self._chapter_of(event["key"], event["task"]).events.append(event)
        else:
            current.events.append(event)
        if current is not self.outside:
            current.seconds = event["t"] - current.events[0]["t"]

        if event["type"] == "attempt":
            self._in_hand.pop(worker, None)
        elif event["type"] == "delivered":
            self._share(event, current)

    def _share(self, delivered: events.Delivered, current: Chapter) -> None:
        """Work may tick other tasks than its own. Work that a dead run left lands outside any attempt."""
        made = [event for event in self.outside.events if event["type"] == "commit"]
        landed = [commit for commit in made if commit["sha"] in delivered["commits"]]
        for key, title in delivered["tasks"].items():
            if key != current.key:
                self._chapter_of(key, title).events += [*landed, delivered]

    def _chapter_of(self, key: str, title: str) -> Chapter:
        if key not in self._between_attempts:
            self._between_attempts[key] = self._begin(key, title)
        return self._between_attempts[key]

    def _begin(self, key: str, title: str) -> Chapter:
        self.chapters.append(Chapter(key, title, tree_before=self._landed_tree))
        return self.chapters[-1]

    def _add_to_the_timeline(self, event: events.StoredEvent) -> None:
        worker = event.get("worker", "")
        if event["type"] == "called":
            self._add_span("agent", event["step"], event["seconds"], ok=not event["error"])
        elif event["type"] == "checked":
            self._add_span("checks", event["command"], event["seconds"], ok=event["ok"])
        elif event["type"] == "probed":
            self._add_span("checks", f"{event['command']} ({event['tree']})", event["seconds"])
        elif event["type"] == "wait":
            self._waits[worker] = event
        elif event["type"] == "woke" and worker in self._waits:
            wait = self._waits.pop(worker)
            self._add_span("waiting", f"{wait['why']} {wait['detail']}".strip(), event["t"] - wait["t"])

    def _add_span(self, kind: SpanKind, label: str, seconds: float, ok: bool = True) -> None:
        """These seconds led up to the latest event."""
        event = self.events[-1]
        worker = event.get("worker", "")
        attempt = self._in_hand.get(worker)
        start = event["t"] - seconds - self.start["t"]
        self.timeline.append(Span(kind, label, attempt.task if attempt else "", worker, ok, start, seconds))
        if attempt is None:
            self.outside.seconds += seconds


class Contents(NamedTuple):
    preamble: list[events.StoredEvent]  # what came before any run, such as an undo in a fresh clone
    runs: list[PastRun]


def read(path: str) -> Contents:
    preamble: list[events.StoredEvent] = []
    runs: list[PastRun] = []
    state = State()
    for event in journal.whole_events(path):
        with contextlib.suppress(*journal.DAMAGE):
            state.apply(event, offset=0)  # This raises for a line that `status` calls damaged.
            if event["type"] == "start":
                runs.append(PastRun(event))
            elif runs:
                runs[-1].add(event, state.landed_tree)
            else:
                preamble.append(event)
    return Contents(preamble, runs)
