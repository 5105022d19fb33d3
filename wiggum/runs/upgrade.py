"""Events that an earlier release stored, as this release would have stored them. Only this tells the two apart."""

from __future__ import annotations

from collections.abc import Iterator

from wiggum.runs import events

_ONCE_EMPTY_WHEN_ABSENT = ("start", "end", "schedule", "branch", "session")


class Upgrade:
    """Takes the events of one journal, in order."""

    def __init__(self) -> None:
        self._keeps_lessons = True
        self._attempts: dict[str, list[events.StoredEvent]] = {}  # by worker: what counts of its latest attempt

    def of(self, event: events.StoredEvent) -> Iterator[events.StoredEvent]:
        """The event, with any that the release left out."""
        worker = event.get("worker", "")
        attempt = self._attempts.get(worker, [])
        if event["type"] == "called":  # The first release stored neither replies nor lessons.
            self._keeps_lessons = "text" in event
            event.setdefault("text", "")
        if not events.is_whole(event):
            raise LookupError("a field is missing")

        if event["type"] == "carried":
            state = event["state"]
            state.update({name: None for name in _ONCE_EMPTY_WHEN_ABSENT if not state.get(name)})
        elif event["type"] == "iteration":
            self._attempts[worker] = [event]
        elif attempt and event["type"] in ("own", "commit", "retracted", "delivered"):
            attempt.append(event)
        elif attempt and event["type"] == "attempt" and event["progress"]:
            yield from _delivery(attempt, event)
        yield event
        if attempt and event["type"] == "blocked" and not self._keeps_lessons:
            yield from _lesson(attempt[0], event)


def _delivery(attempt: list[events.StoredEvent], end: events.Attempt) -> Iterator[events.Delivered]:
    """The agent's own commits once landed too. With no `delivered` event, an `own` event has their range."""
    begun = attempt[0]
    made = events.commits_made(attempt)
    moves = [event for event in attempt if event["type"] == "own" and event["head"] not in (event["base"], *made)]
    if moves and begun["type"] == "iteration" and not any(event["type"] == "delivered" for event in attempt):
        commits = [f"{moves[-1]['base']}..{moves[-1]['head']}", *made]
        tasks = {begun["key"]: begun["task"]}
        yield events.Delivered(type="delivered", t=end["t"], worker=end.get("worker", ""), tasks=tasks, commits=commits)


def _lesson(begun: events.StoredEvent, blocked: events.Blocked) -> Iterator[events.Lesson]:
    if begun["type"] == "iteration" and not begun.get("loop"):
        why = blocked["reason"]
        text = f"It was blocked: {why}"
        yield events.Lesson(type="lesson", t=blocked["t"], key=begun["key"], task=begun["task"], why=why, text=text)
