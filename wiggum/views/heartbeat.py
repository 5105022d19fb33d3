"""A line that tells the reader of a pipe that a silent agent or check is still at work."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable

from wiggum.runs import events

SILENCE = 10  # seconds


class Heartbeat:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._iteration_began = self._last_event = self._last_line = time.monotonic()
        self._is_at_work = False  # A wait for a limit or a pause says how long it lasts, so it gets no beats.
        self._stopped = threading.Event()
        self._thread: threading.Thread | None = None

    def take(self, event: events.Event, was_shown: bool) -> None:
        self._last_event = time.monotonic()
        if was_shown:
            self._last_line = self._last_event
        if event["type"] in ("start", "iteration"):
            self._iteration_began = self._last_event
        elif event["type"] in ("called", "checked"):
            self._is_at_work = False
        elif event["type"] in ("call", "check"):
            self._is_at_work = True
            self._start()

    def stop(self) -> None:
        self._stopped.set()

    def _start(self) -> None:
        if self._thread is None:
            self._thread = threading.Thread(target=self._beat_until_stopped, daemon=True)
            self._thread.start()

    def _beat_until_stopped(self) -> None:
        while not self._stopped.wait(1):
            now = time.monotonic()
            if self._is_at_work and now - self._last_line >= SILENCE:
                self._last_line = now
                elapsed = _stopwatch(now - self._iteration_began)
                self._say(f"⏳ working... elapsed {elapsed} · last activity {_stopwatch(now - self._last_event)} ago")


def _stopwatch(duration: float) -> str:
    """Such as 1:05, or 2:01:05."""
    minutes, seconds = divmod(int(duration), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}:{minutes:02}:{seconds:02}"
    return f"{minutes}:{seconds:02}"
