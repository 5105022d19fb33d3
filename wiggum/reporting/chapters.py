"""What happened to each task, in order, across the runs of its plan."""

from __future__ import annotations

from typing import NamedTuple

from wiggum.reporting.history import Record
from wiggum.runs import events, journal


class Chapter(NamedTuple):
    """The events of one attempt, from its `iteration` on. What befell a task outside any attempt is a chapter too."""

    events: list[events.StoredEvent]
    tree_before: str = ""  # With `--no-commit`, this held all the work that had landed.

    @property
    def commits(self) -> list[str]:
        """Those that landed, oldest first. The first release has no `delivered` event, and names only its own."""
        made: list[str] = []
        for event in self.events:
            if event["type"] == "delivered":
                return event["commits"]
            if event["type"] == "commit":
                made.append(event["sha"])
            elif event["type"] == "retracted":
                made = made[:-1]
            elif event["type"] == "attempt" and event["progress"]:
                return made
        return []

    @property
    def agents_range(self) -> tuple[str, str]:
        """With no `delivered` event, the agent's own commits lie between these two."""
        found = ("", "")
        for event in self.events:
            if event["type"] == "delivered" or (event["type"] == "attempt" and not event["progress"]):
                return "", ""
            if event["type"] == "own" and event["base"] != event["head"] and event["head"] not in self.commits:
                found = event["base"], event["head"]
        return found if self.events[-1]["type"] == "attempt" else ("", "")


def by_task(record: Record) -> dict[str, list[Chapter]]:
    """By the key that the task has now."""
    reader = _Reader(record)
    began = record.runs[0]["started"] if record.runs else 0
    for event, _ in journal.read(record.place.journal):
        if event and event["t"] >= began:
            reader.add(event)
    return reader.stories


def since_the_last_undo(chapters: list[Chapter]) -> list[Chapter]:
    recent: list[Chapter] = []
    for chapter in chapters:
        recent = [] if chapter.events[0]["type"] == "undone" else [*recent, chapter]
    return recent


class _Reader:
    def __init__(self, record: Record) -> None:
        self._finder = record.finder
        self._in_hand: dict[str, tuple[str, Chapter]] = {}  # by worker, with its task's key
        self._tree = ""
        self.stories: dict[str, list[Chapter]] = {}

    def add(self, event: events.StoredEvent) -> None:
        worker = event.get("worker", "")
        key, chapter = self._in_hand.get(worker, ("", None))
        if event["type"] in ("start", "end"):
            self._in_hand = {}
        elif event["type"] == "iteration":
            key = self._finder.key(event["key"], event["task"])
            self._in_hand[worker] = key, self._begin(key, event)
        elif event["type"] == "undone":
            self._begin(self._finder.key(event["key"], event["task"]), event)
        elif chapter:
            chapter.events.append(event)

        if event["type"] == "attempt":
            self._in_hand.pop(worker, None)
        elif event["type"] == "delivered":
            for other in {self._finder.key(*named) for named in event["tasks"].items()} - {key}:
                self._begin(other, event)
        elif event["type"] == "origin" or event["type"] == "kept":
            self._tree = event["tree"]

    def _begin(self, key: str, event: events.StoredEvent) -> Chapter:
        chapter = Chapter([event], self._tree)
        self.stories.setdefault(key, []).append(chapter)
        return chapter
