"""What a terminal shows of a run: a line for each attempt, details of what went wrong, and a live progress line."""

from __future__ import annotations

import dataclasses
import shlex
import time
from collections.abc import Iterator

from wiggum.agents import tags
from wiggum.reporting import needs
from wiggum.runs import events, proof
from wiggum.runs.state import State, total_cost
from wiggum.system import clock, files
from wiggum.system.output import one_line
from wiggum.views import lines, plain, status, style
from wiggum.views.plain import Line
from wiggum.views.style import BOLD, DIM, GREEN, RED, YELLOW

OUTPUT_LINES = 6  # of a check that failed

_WIDEST_ROW = 100
_SPARE_ROWS = 2  # The progress rows leave this much of the terminal to the lines that scroll.
_AS_IN_A_PIPE = (
    "completed",
    "notice",
    "loop",
    "job",
    "guard",
    "benchmark",
    "refused",
    "retracted",
    "aside",
    "branch",
    "reopened",
    "called",
)
_BRIEF_WAITS = ("slot", "turn")  # The live line tells of these.
_ALL_CHECKS_ARE_NEWS = ("check", "prove")


@dataclasses.dataclass
class _Attempt:
    key: str
    title: str
    began: float
    cost: float | None = None
    tokens: int = 0
    grade: str = ""
    concerns: int = 0
    failure: tuple[str, str] = ("", "")  # the last that was shown: the command, and its output


class Results:
    def __init__(self, fd: int, streams_text: bool) -> None:
        self._fd = fd
        self._streams_text = streams_text
        self._attempts: dict[str, _Attempt] = {}  # by worker

    def lines(self, event: events.Event, state: State) -> list[Line]:
        """`state` has the event in it already."""
        worker = event.get("worker", "")
        if event["type"] == "start":
            self._attempts = {}
        elif event["type"] == "iteration":
            title = f"Iteration {event['number']}" if event.get("loop") else event["task"]
            self._attempts[worker] = _Attempt("" if event.get("loop") else event["key"], title, event["t"])
        attempt = self._attempts.get(worker)
        if event["type"] == "attempt":
            self._attempts.pop(worker, None)
        if attempt:
            _count(event, attempt)
        return [*self._results(event, attempt), *_trouble(event, attempt), *self._about_the_run(event, state)]

    def _results(self, event: events.Event, attempt: _Attempt | None) -> Iterator[Line]:
        if event["type"] == "attempt" and attempt:
            outcome = (attempt.grade or "done") if event["result"] == "done" else event["result"]
            if attempt.concerns:
                outcome += f", {proof.tally((), attempt.concerns)}"
            figures = f"{clock.span(event['t'] - attempt.began):>7} {style.spending(attempt.cost, attempt.tokens):>7}"
            yield self._row(attempt.title, outcome, figures, event["progress"], attempt.concerns)
        elif event["type"] == "graded" and event["finished"] and event["key"] != (attempt.key if attempt else ""):
            yield self._row(event["task"], event["grade"], "", went_well=True, concerns=0)

    def _row(self, title: str, outcome: str, figures: str, went_well: bool, concerns: int) -> Line:
        mark, colour = ("✓", GREEN) if went_well else ("✗", RED)
        right = f"{outcome:<11} {figures:<15}"
        room = min(style.terminal_width(self._fd), _WIDEST_ROW) - len(f"{mark}  {right} ")
        text = f"{mark} {style.padded(style.cut(title, room), room)} {right}"
        return Line(text.rstrip(), YELLOW if went_well and concerns else colour)

    def _about_the_run(self, event: events.Event, state: State) -> Iterator[Line]:
        kind = state.start["kind"] if state.start else ""
        if event["type"] == "start" and event["guessed"] and kind not in _ALL_CHECKS_ARE_NEWS:
            yield lines.of(event)[-1]
        elif event["type"] == "end":
            yield from _ending(event, state)
        elif event["type"] == "checked" and event["ok"] and kind in _ALL_CHECKS_ARE_NEWS:
            yield Line(f"✓ {event['command']}", GREEN)
        elif self._reads_as_in_a_pipe(event, kind):
            prefix = f"[w{event['worker']}] " if event.get("worker") else ""
            yield from (line._replace(text=prefix + line.text) for line in lines.of(event))

    def _reads_as_in_a_pipe(self, event: events.Event, kind: str) -> bool:
        if event["type"] == "commit":
            return kind in ("check", "docs")
        if event["type"] == "iteration":
            return self._streams_text
        if event["type"] == "wait":
            return event["why"] not in _BRIEF_WAITS
        return event["type"] in _AS_IN_A_PIPE


def _count(event: events.Event, attempt: _Attempt) -> None:
    if event["type"] == "called":
        attempt.cost = total_cost([attempt.cost, event["cost"]])
        attempt.tokens += event["tokens"]
    elif event["type"] == "graded" and event["key"] == attempt.key:
        attempt.grade = event["grade"]
    elif event["type"] == "found" and event["concern"]:
        attempt.concerns += 1


def _trouble(event: events.Event, attempt: _Attempt | None) -> Iterator[Line]:
    subject = f"{one_line(attempt.title, 30)}: " if attempt else ""
    if event["type"] == "checked" and not event["ok"]:
        failure = (event["command"], event["output"])
        if attempt is None or failure != attempt.failure:
            yield Line(f"  {subject}`{one_line(event['command'])}` is red.", YELLOW)
            yield from plain.quoted("\n".join(event["output"].split("\n")[-OUTPUT_LINES:]))
        if attempt:
            attempt.failure = failure
    elif event["type"] == "challenged":
        for finding in event["findings"]:
            yield Line(f"  {subject}put to the agent: {finding}", YELLOW)
    elif event["type"] == "reviewed" and event["verdict"] != "pass":
        verdict = "failed it" if event["verdict"] == "fail" else "gave no verdict"
        yield Line(f"  {subject}the review {verdict}.", YELLOW)
        yield from plain.quoted(tags.readable(event["text"]))
    elif event["type"] == "gave-up" and event["kind"] != "check":
        yield Line(f"  {subject}it could not get past {event['what']}.", YELLOW)
    elif event["type"] == "blocked":
        yield from plain.quoted(one_line(event["reason"]))


def _ending(end: events.End, state: State) -> Iterator[Line]:
    complete = end["status"] == "complete"
    yield from lines.before_the_status(end)
    if complete and end["kind"] in ("plan", "explain", "run", "prove"):  # Their result is what they print.
        return
    took = clock.span(end["t"] - state.start["t"]) if state.start else ""
    figures = style.dotted(end["status"], end.get("proof"), took, style.spending(state.cost, state.tokens))
    yield Line(f"Status: {figures}", f"{BOLD};{GREEN if complete else RED}")
    if not complete:
        if not needs.give_the_reason(end["status"], end.get("needs_you", [])):
            yield Line(f"Reason: {one_line(end['reason'], width=2000)}")
        yield Line(f"Next: {end['advice']}")
    if state.start and "subject" in state.start:
        summary = f"Summary: {files.shown(end['summary'])}" if end.get("summary") else ""
        report = f"More: wiggum report {shlex.quote(files.shown(state.start['subject']))}"
        yield Line(style.dotted(summary, report), DIM)


class Progress:
    """The task, the tally, the time, the cost and what each worker is doing."""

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
