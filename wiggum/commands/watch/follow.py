"""Showing a run's journal until the run ends, with a heartbeat and a timeout."""

from __future__ import annotations

import collections
import contextlib
import time
from collections.abc import Callable
from typing import NamedTuple

from wiggum.control import target
from wiggum.errors import UserError
from wiggum.runs import events, journal, run_status
from wiggum.runs.run_status import RunStatus
from wiggum.system import clock, signals
from wiggum.system.output import one_line
from wiggum.views.console import Console
from wiggum.views.plain import Line
from wiggum.views.style import STDOUT

POLL = 0.1  # seconds; the longest time between two looks
_LAST_WORDS = 2  # seconds; a run writes its log and its output after its journal


class TimedOut(Exception):
    pass


class Follower:
    def __init__(self, timeout: float, heartbeat: float, poll: float) -> None:
        """The times are in seconds. A timeout or heartbeat of 0 means none."""
        self.console = Console(STDOUT, tools=True)  # for the run's lines
        self._own_console = Console()  # for the watch's own
        self._timeout = timeout
        self._heartbeat = heartbeat
        self._poll = min(poll, POLL) if poll else POLL
        self._began = time.monotonic()
        self._silent_since = self._began

    def say(self, text: str) -> None:
        self.console.close()
        self._own_console.say(text)

    def heard_from_run(self) -> None:
        self._silent_since = time.monotonic()

    def until(self, is_over: Callable[[], bool], describe: Callable[[], str]) -> None:
        """Poll `is_over`. After a long silence, `describe` says what the watch is waiting for."""
        while not is_over():
            now = time.monotonic()
            elapsed = now - self._began
            if 0 < self._timeout <= elapsed:
                raise TimedOut
            if 0 < self._heartbeat <= now - self._silent_since:
                self._silent_since = now
                self.say(f"[watch] {clock.span(elapsed)} {describe()}, no new output")
                # Speaking took the progress line away, and any event brings it back.
                self.console(events.Heartbeat(type="heartbeat", t=time.time()))
            time.sleep(self._poll)


class RunEnd(NamedTuple):
    status: str  # "" if the run left none
    chain: events.Chain | None = None  # what follows this run, or how its chain ended


def to_the_end(follower: Follower, found: RunStatus, tail: int, chained: bool) -> RunEnd:
    """Show the last `tail` lines, and then each new one. If `chained`, go on until the chain says what follows."""
    if not found.state.start:
        return RunEnd(found.verdict)
    stream = _JournalStream(follower, found, tail, chained)
    follower.until(stream.advance, lambda: _describe(found))
    signals.wait_briefly(lambda: found.place.lock().holder() != found.state.run_id, _LAST_WORDS)
    return stream.end


def current_task(found: RunStatus) -> str:
    tasks = [f"[w{worker}] {task}" if worker else task for worker, task in sorted(found.state.tasks.items())]
    return one_line(" | ".join(tasks), width=300)


def _describe(attached: RunStatus) -> str:
    now = run_status.look(attached.place)
    text = f"attached to pid {attached.pid}"
    if now.state.start and "link" in now.state.start:
        number, total = now.state.start["link"]
        text += f", plan {number} of {total}"
    with contextlib.suppress(UserError):  # The agent may be half-way through writing the plan.
        counts = target.counts(now)
        if counts:
            text += f" -- {counts.done}/{counts.total} tasks done"
        task = current_task(now)
        if task:
            text += f", on: {task}"
    return text


class _JournalStream:
    def __init__(self, follower: Follower, found: RunStatus, tail: int, chained: bool) -> None:
        self._follower = follower
        self._console = follower.console
        self._place = found.place
        self._run_id = found.state.run_id
        self._offset = found.state.start_offset
        self._chained = chained
        self._backlog: collections.deque[Line] = collections.deque(maxlen=tail)
        self._caught_up = False
        self._status = ""
        self._chain: events.Chain | None = None

    @property
    def end(self) -> RunEnd:
        return RunEnd(self._status, self._chain)

    def advance(self) -> bool:
        """Show what is new. Return whether the run is over."""
        alive = self._place.lock().holder() == self._run_id  # Ask first, so that a run's last events are read.
        for event, next_offset in journal.read(self._place.journal, self._offset):
            if event and self._begins_another_run(event):
                alive = False
                break
            self._offset = next_offset
            self._follower.heard_from_run()
            if event:
                with contextlib.suppress(*journal.DAMAGE):
                    self._take(event)
        self._console.write(self._backlog)
        self._backlog.clear()
        self._caught_up = True
        is_over = self._chain is not None if self._chained else bool(self._status)
        return is_over or not alive

    def _begins_another_run(self, event: events.StoredEvent) -> bool:
        if event["type"] == "start" or event["type"] == "scheduled":
            return event["run"] != self._run_id
        return False

    def _take(self, event: events.StoredEvent) -> None:
        if self._caught_up:
            self._console(event)
        else:
            self._backlog.extend(self._console.take(event))
        if event["type"] == "end":
            self._status = event["status"]
        elif event["type"] == "completed":
            self._status = "complete"
        elif event["type"] == "chain":
            self._chain = event
