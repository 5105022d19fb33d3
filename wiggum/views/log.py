"""The `.log` sidecar, in the bash tool's format."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from wiggum.runs import events, sidecars
from wiggum.system import clock
from wiggum.system.output import printable
from wiggum.views import lines, style


class Entry(NamedTuple):
    label: str
    message: str


class Log:
    def __init__(self, path: str) -> None:
        """With an empty path, no log is kept."""
        self._path = path
        self._iterations: dict[str, int] = {}  # by worker: that of the task in hand

    def __call__(self, event: events.Event) -> None:
        stamp = clock.stamp(event["t"])
        text = ""
        if event["type"] == "start":
            text += f"--- wiggum run {stamp} ---\n"
        for entry in [*entries(event), *self._about_validation(event)]:
            message = printable(entry.message).replace("\n", "\n  ")
            text += f"[{stamp}] {entry.label}: {message}\n"
        if text and self._path:
            sidecars.append(self._path, text)

    def _about_validation(self, event: events.Event) -> Iterator[Entry]:
        """Two stamps tell how long a pass of a task's checks took."""
        worker = event.get("worker", "")
        if event["type"] == "iteration" and not event.get("loop"):
            self._iterations[worker] = event["number"]
        elif event["type"] == "attempt":
            self._iterations.pop(worker, None)
        elif event["type"] == "verify" and worker in self._iterations:
            yield Entry(f"phase2-validate-{self._iterations[worker]}", "started")
        elif event["type"] == "verified" and worker in self._iterations:
            yield Entry(f"phase2-validate-{self._iterations[worker]}", "passed" if event["ok"] else "failed")


def entries(event: events.Event) -> list[Entry]:
    """At most one of these groups has anything to say about an event."""
    return [
        *_about_the_run(event),
        *_about_the_goal(event),
        *_about_the_work(event),
        *_as_on_the_console(event),
    ]


def _about_the_run(event: events.Event) -> Iterator[Entry]:
    if event["type"] == "start":
        yield Entry("command", event["command"])
    elif event["type"] == "notice":
        label = "warn" if event["level"] == "warning" else "run"
        yield Entry(label, event["text"])
    elif event["type"] == "end":
        if event["reason"]:
            yield Entry("warn", event["reason"])
        name = "execution" if event["kind"] == "execute" else event["kind"]
        yield Entry("complete", f"wiggum {name} finished ({event['status']})")
    elif event["type"] == "completed":
        yield Entry("complete", "every concern has been accepted (complete)")


def _about_the_goal(event: events.Event) -> Iterator[Entry]:
    if event["type"] == "phase":
        yield Entry("phase", _phase_title(event))
    elif event["type"] == "iteration" and event.get("loop"):
        limit = event["limit"] or "unlimited"
        yield Entry("phase", f"iteration {event['number']} of {limit}")
    elif event["type"] == "iteration":
        counts = lines.counts_of(event["counts"])
        left = f"{counts.remaining} tasks remaining, {counts.dropped} dropped"
        yield Entry("phase", f"2 - iteration {event['number']} of {event['limit']} ({left})")
        yield Entry("progress", event["task"])
    elif event["type"] == "stall":
        counts = lines.counts_of(event["counts"])
        left = f"{counts.remaining} remaining, {counts.dropped} dropped"
        yield Entry("stall", f"no progress on iteration {event['number']} ({left}, stall {event['stall']})")
    elif event["type"] == "stop":
        outcome = "all tasks complete" if event["status"] == "complete" else event["status"]
        yield Entry("stop", f"{outcome} after iteration {event['number']}")


def _phase_title(event: events.Phase) -> str:
    titles = {
        "baseline": "0 - baseline",
        "sync": "1 - diagnostic & status sync",
        "skip": "2 - skipped (no pending tasks)",
        "summary": f"3 - summary & alignment ({event.get('status')})",
        "docs": "4 - documentation update",
    }
    return titles[event["phase"]]


def _about_the_work(event: events.Event) -> Iterator[Entry]:
    if event["type"] == "session":
        message = f"session {event['session']}"
        if event["resumed"]:
            message += f" (resumed from {event['resumed']})"
        yield Entry(event["step"], message)
    elif event["type"] == "called":
        message = f"failed: {event['error']}" if event["error"] else "done"
        yield Entry(event["step"], message)
    elif event["type"] == "checked":
        verdict = "PASSED" if event["ok"] else "FAILED"
        yield Entry("verify", f"{verdict} in {event['seconds']:.1f}s: {event['command']}")
    elif event["type"] == "commit":
        yield Entry(event["step"], f"{style.short_sha(event['sha'])} {event['subject']}")
    elif event["type"] == "benchmark":
        yield Entry("benchmark", f"--- Benchmark: {event['command']} ---\n{event['output']}")


def _as_on_the_console(event: events.Event) -> list[Entry]:
    if event["type"] in ("blocked", "reopened", "reviewed", "gave-up", "job", "aside", "refused"):
        label = "warn"
    elif event["type"] in ("landed", "branch", "loop", "wait"):
        label = "run"
    elif event["type"] == "guard":
        label = "guard"
    elif event["type"] in ("probed", "challenged", "graded", "found"):
        label = "proof"
    else:
        return []
    return [Entry(label, line.text) for line in lines.of(event)]
