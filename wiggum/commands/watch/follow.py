"""The patience of a watch: polling, the heartbeat and the timeout."""

from __future__ import annotations

import time
from collections.abc import Callable

from wiggum.runs import events
from wiggum.system import clock
from wiggum.views.console import Console
from wiggum.views.style import STDOUT

POLL = 0.1  # seconds; the longest time between two looks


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
