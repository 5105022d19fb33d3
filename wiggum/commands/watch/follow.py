"""Streaming a run's record to the console until it ends."""

from __future__ import annotations

import collections
import contextlib
import os
import time
from collections.abc import Callable

from wiggum.control import target
from wiggum.errors import UserError
from wiggum.runs import events, journal, sidecars, standing
from wiggum.runs.standing import Standing
from wiggum.system import clock
from wiggum.system.output import one_line
from wiggum.views.console import STDOUT, Console
from wiggum.views.lines import Line

POLL = 0.1


class TimedOut(Exception):
    pass


def current_task(found: Standing) -> str:
    """From the journal. A run of the bash tool has none, so there it is the first open task."""
    plan = target.plan_of(found) if found.legacy else None
    tasks = [unit.label for unit in plan.open_units[:1]] if plan else list(found.state.tasks.values())
    return one_line(" | ".join(tasks), 300)


class Follower:
    def __init__(self, timeout: float, heartbeat: float, poll: float, tail: int) -> None:
        self.console = Console(STDOUT, tools=True)
        self._aside = Console()
        self._began = self._heard = time.monotonic()
        self._timeout, self._heartbeat, self._poll, self.tail = timeout, heartbeat, poll, tail

    def say(self, text: str) -> None:
        self.console.close()
        self._aside.say(text)

    def until(self, over: Callable[[], object], describe: Callable[[], str]) -> None:
        while not over():
            now = time.monotonic()
            if 0 < self._timeout <= now - self._began:
                raise TimedOut
            if 0 < self._heartbeat <= now - self._heard:
                self._heard = now
                self.say(f"[watch] {clock.span(now - self._began)} {describe()}, no new output")
                self.console({"type": "heartbeat", "t": time.time()})
            time.sleep(min(POLL, self._poll or POLL))

    def stream(self, found: Standing, chained: bool = False) -> tuple[str, events.Chain | None]:
        """Returns the run's status ("" if it left none) and, if `chained`, the event that says what follows it."""

        def describe() -> str:
            now = standing.look(found.place)
            tally = ""
            with contextlib.suppress(UserError):  # The agent may be half-way through writing the plan.
                tally = f" -- {it.done}/{it.total} tasks done" if (it := target.counts(now)) else ""
                tally += f", on: {task}" if (task := current_task(now)) else ""
            link = (
                ", plan {} of {}".format(*now.state.start["link"])
                if now.state.start and "link" in now.state.start
                else ""
            )
            return f"attached to pid {found.pid}{link}{tally}"

        if found.legacy:
            return self._stream_output(found, describe), None
        if not found.state.start:
            return "", None
        end: events.End | None = None
        chain: events.Chain | None = None
        run, offset, caught_up = found.state.run_id, found.state.start_offset, False
        lock = found.place.lock()

        def over() -> bool:
            nonlocal offset, caught_up, end, chain
            alive, backlog = lock.holder() == run, collections.deque[Line](maxlen=self.tail)
            for event, after in journal.read(found.place.journal, offset):
                if event and (event["type"] == "start" or event["type"] == "scheduled") and event["run"] != run:
                    alive = False
                    break
                offset, self._heard = after, time.monotonic()
                with contextlib.suppress(LookupError, TypeError, ValueError):  # a damaged line
                    if event and caught_up:
                        self.console(event)
                    elif event:
                        self.console.progress.apply(event)
                        backlog += self.console.lines(event)
                    if event and event["type"] == "end":
                        end = event
                    elif event and event["type"] == "chain":
                        chain = event
            self.console.write(backlog)
            caught_up = True
            return (chain if chained else end) is not None or not alive

        self.until(over, describe)
        return end["status"] if end else "", chain

    def _stream_output(self, found: Standing, describe: Callable[[], str]) -> str:
        path = found.place.sidecar(".out" if os.path.exists(found.place.sidecar(".out")) else ".log")
        shown = sidecars.latest_output(path)
        self.console.write(map(Line, collections.deque(shown.strip().splitlines(), self.tail)))

        def over() -> bool:
            nonlocal shown, found
            found, text = standing.look(found.place), sidecars.latest_output(path)
            if text != shown:
                self.console.write(map(Line, text.removeprefix(shown).splitlines()))
                shown, self._heard = text, time.monotonic()
            return not found.live

        self.until(over, describe)
        return found.verdict
