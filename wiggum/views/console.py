"""Showing a run as it goes: each result, and a live progress line on a terminal, and every line anywhere else."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Iterable

from wiggum.runs import events, sidecars
from wiggum.views import lines, plain, style
from wiggum.views.heartbeat import Heartbeat
from wiggum.views.plain import Line
from wiggum.views.style import STDERR, STDOUT
from wiggum.views.terminal import Progress, Results

REDRAW_EVERY = 1  # seconds
DEFAULT_HEIGHT = 24
_CURSOR_UP = "\x1b[A"
_ERASE_BELOW = "\x1b[J"


class Console:
    def __init__(
        self,
        fd: int = STDERR,
        *,
        verbose: bool = False,
        text: bool | None = None,
        buffered: bool = False,
        tools: bool | None = None,
        keeps_stdout_clear: bool = False,
        heartbeat: bool = False,
    ) -> None:
        """`verbose` gives a terminal every line too, and by default turns on `text`.

        `text` shows what the agent says, and `buffered` holds that until its call ends.
        `tools` gives each use of a tool a line. By default it gets one unless only the progress line is wanted.
        `heartbeat` breaks a silence with a line, where there is no progress line.
        """
        self.file = ""  # In the background, everything goes here.
        self.progress = Progress()
        self._fd = fd
        self._checks_fd = fd if keeps_stdout_clear else STDOUT  # The results of checks go here.
        self._show_text = verbose if text is None else text
        self._results = None if verbose else Results(fd, streams_text=self._show_text)
        self._buffered = buffered
        self._show_tools = tools
        self._heartbeat = Heartbeat(self.say) if heartbeat else None
        self._held: list[Line] = []
        self._rows_drawn = 0
        self._lock = threading.RLock()
        self._stop_redrawing: threading.Event | None = None  # It is None while there is no progress line.

    @property
    def _on_terminal(self) -> bool:
        return not self.file and style.is_terminal(self._fd)

    def __call__(self, event: events.Event) -> None:
        with self._lock:
            shown = self.take(event)
            if event["type"] == "end":
                self.close()
            elif self._on_terminal and self.progress.running:
                self._start_redrawing()
            elif self._heartbeat and not self.file:
                self._heartbeat.take(event, was_shown=bool(shown))
            self.write(shown)

    def take(self, event: events.Event) -> list[Line]:
        """Take the event in, and return its lines without showing them."""
        self.progress.apply(event)
        held = self._release_held_text() if event["type"] == "called" else []
        shown = [*held, *self._every_line(event)]
        worker = event.get("worker")
        if worker:
            shown = [line._replace(text=f"[w{worker}] {line.text}") for line in shown]
        if self._results is None or not self._on_terminal or event["type"] in ("answer", "text"):
            return shown
        if event["type"] == "tool":
            return shown if self._show_text else []

        results = [line._replace(stdout=False) for line in self._results.lines(event, self.progress.state)]
        piped = [line for line in shown if line.stdout and not style.is_terminal(self._checks_fd)]
        return [*held, *results, *piped]

    def _every_line(self, event: events.Event) -> list[Line]:
        if event["type"] == "answer":
            return [Line(line, stdout=True) for line in event["text"].split("\n")]
        if event["type"] == "text":
            return self._text_lines(event)
        if event["type"] == "tool":
            return self._tool_lines(event)
        if event["type"] == "called":
            return [self._with_figures(lines.call_summary(event), event["t"]), *lines.of(event)]
        return lines.of(event)

    def _text_lines(self, event: events.Text) -> list[Line]:
        if not self._show_text:
            return []
        quoted = plain.quoted(event["text"], colour="")
        if self._buffered:
            self._held += quoted
            return []
        return quoted

    def _tool_lines(self, event: events.Tool) -> list[Line]:
        wanted = self._show_tools
        if wanted is None:
            wanted = self._show_text or not self._on_terminal
        if not wanted:
            return []
        return [self._with_figures(event["text"], event["t"])]

    def _release_held_text(self) -> list[Line]:
        held = self._held
        self._held = []
        return held

    def _with_figures(self, text: str, now: float) -> Line:
        return Line(f"  {self.progress.figures(now)} {text}", style.DIM)

    def say(self, text: str) -> None:
        self.write([Line(text)])

    def write(self, shown: Iterable[Line]) -> None:
        safe = [plain.safe(line) for line in shown]
        # A closed terminal or pipe does not stop a run. The journal has it all.
        with self._lock, contextlib.suppress(OSError):
            if self.file:
                sidecars.append(self.file, "".join(line.text + "\n" for line in safe))
                return
            self._erase_progress()
            for line in safe:
                fd = self._checks_fd if line.stdout else self._fd
                line = plain.fitted(line, fd) if self._results else line
                _send(fd, style.paint(line.text, line.colour, fd) + "\n")
            if self._stop_redrawing:
                self._draw_progress()

    def close(self) -> None:
        if self._heartbeat:
            self._heartbeat.stop()
        with self._lock, contextlib.suppress(OSError):
            if self._stop_redrawing:
                self._stop_redrawing.set()
            self._stop_redrawing = None
            self._erase_progress()

    def _start_redrawing(self) -> None:
        if self._stop_redrawing is None:
            self._stop_redrawing = threading.Event()
            threading.Thread(target=self._redraw_until, args=(self._stop_redrawing,), daemon=True).start()

    def _redraw_until(self, stop: threading.Event) -> None:
        while not stop.wait(REDRAW_EVERY):
            self.write([])

    def _draw_progress(self) -> None:
        size = os.get_terminal_size(self._fd)
        rows = self.progress.rows(size.columns or style.DEFAULT_WIDTH, size.lines or DEFAULT_HEIGHT)
        painted = style.paint("\n".join(rows), style.BOLD, self._fd)
        _send(self._fd, style.unwrapped(painted))
        self._rows_drawn = len(rows)

    def _erase_progress(self) -> None:
        rows = self._rows_drawn
        self._rows_drawn = 0
        if rows:
            _send(self._fd, "\r" + _CURSOR_UP * (rows - 1) + _ERASE_BELOW)


def _send(fd: int, text: str) -> None:
    with open(fd, "wb", closefd=False) as stream:
        stream.write(text.encode("utf-8", "replace"))
