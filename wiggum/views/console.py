"""Showing a run as it goes: colour and a live progress line on a terminal, plain lines anywhere else."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Iterable

from wiggum.runs import sidecars
from wiggum.runs.state import Event, State
from wiggum.system import clock
from wiggum.system.output import one_line, printable
from wiggum.views import lines, style
from wiggum.views.lines import Line
from wiggum.views.status import waiting

STDOUT, STDERR = 1, 2


class Progress:
    """The task, the tally, the time, the cost and what each worker is doing."""

    def __init__(self) -> None:
        self.state = State()
        self._doing: dict[str, str] = {}

    def apply(self, event: Event) -> None:
        self.state.apply(event, 0)
        kind, worker = event["type"], event.get("worker", "")
        if kind in ("call", "tool", "check"):
            self._doing[worker] = event[{"call": "phase", "tool": "text", "check": "command"}[kind]]
        elif kind == "wait":
            self._doing[worker] = waiting(event)
        elif kind in ("called", "checked", "woke"):
            self._doing[worker] = ""

    def figures(self, now: float) -> str:
        state = self.state
        tally = f"{state.counts[1]}/{state.counts[0]}" if state.counts and state.counts[0] else ""
        parts = (tally, clock.span(now - state.start.get("t", now)), style.spending(state.cost, state.tokens))
        return "[" + " · ".join(filter(None, parts)) + "]"

    def rows(self, width: int, height: int) -> list[str]:
        figures, rows = self.figures(time.time()), []
        for worker, task in sorted(self.state.tasks.items())[: max(1, height - 2)] or [("", "")]:
            lead, doing = f"{figures} " + f"w{worker} " * bool(worker), one_line(self._doing.get(worker, ""), width)
            room = width - 1 - len(lead)
            task = one_line(task, max(room // 2, room - len(doing) - 3))
            rows.append((lead + " · ".join(filter(None, [task, doing])))[: width - 1])
        return rows


class Console:
    def __init__(
        self, fd: int = STDERR, *, text: bool = False, buffered: bool = False, tools: bool | None = None
    ) -> None:
        """`text` shows what the agent says, and `buffered` holds that until its call ends."""
        self.file = ""  # In the background, everything goes here.
        self.progress = Progress()
        self._fd, self._text, self._buffered, self._tools = fd, text, buffered, tools
        self._held: list[Line] = []
        self._drawn = 0
        self._lock = threading.RLock()
        self._ticking: threading.Event | None = None

    @property
    def _live(self) -> bool:
        return not self.file and style.is_terminal(self._fd)

    def __call__(self, event: Event) -> None:
        with self._lock:
            self.progress.apply(event)
            shown = self.lines(event)
            if worker := event.get("worker"):
                shown = [line._replace(text=f"[w{worker}] {line.text}") for line in shown]
            if event["type"] == "end":
                self.close()
            elif self._live and not self._ticking and self.progress.state.start and not self.progress.state.end:
                self._ticking = threading.Event()
                threading.Thread(target=self._tick, args=(self._ticking,), daemon=True).start()
            self.write(shown)

    def lines(self, event: Event) -> list[Line]:
        kind, figures = event["type"], self.progress.figures(event["t"])
        if kind == "answer":
            return [Line(line, stdout=True) for line in event["text"].split("\n")]
        if kind == "text":
            self._held += lines.quoted(event["text"], "") if self._text else ()
        elif kind == "tool":
            wanted = self._tools if self._tools is not None else self._text or not self._live
            return [Line(f"  {figures} {event['text']}", style.DIM)] * wanted
        elif kind == "called":
            self._held += [Line(f"  {figures} {lines.call_summary(event)}", style.DIM), *lines.of(event)]
        else:
            return lines.of(event)
        if kind == "text" and self._buffered:
            return []
        held, self._held = self._held, []
        return held

    def say(self, text: str) -> None:
        self.write([Line(text)])

    def write(self, shown: Iterable[Line]) -> None:
        """A closed terminal or pipe does not stop a run. The journal has it all."""
        safe = [line._replace(text=printable(line.text).replace("\n", "\n  | ")) for line in shown]
        with self._lock, contextlib.suppress(OSError):
            if self.file:
                sidecars.append(self.file, "".join(line.text + "\n" for line in safe))
                return
            self._erase()
            for line in safe:
                fd = STDOUT if line.stdout else self._fd
                _send(fd, style.paint(line.text, line.colour, fd) + "\n")
            if self._ticking:
                size = os.get_terminal_size(self._fd)
                rows = self.progress.rows(size.columns or 80, size.lines or 24)
                _send(self._fd, style.unwrapped(style.paint("\n".join(rows), style.BOLD, self._fd)))
                self._drawn = len(rows)

    def _erase(self) -> None:
        drawn, self._drawn = self._drawn, 0
        if drawn:
            _send(self._fd, "\r" + "\x1b[A" * (drawn - 1) + "\x1b[J")

    def _tick(self, stopped: threading.Event) -> None:
        while not stopped.wait(1):
            self.write([])

    def close(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            if self._ticking:
                self._ticking.set()
            self._ticking = None
            self._erase()


def _send(fd: int, text: str) -> None:
    with open(fd, "wb", closefd=False) as stream:
        stream.write(text.encode("utf-8", "replace"))
