"""The `.log` sidecar, in the bash tool's format."""

from __future__ import annotations

from collections.abc import Iterator

from wiggum.runs import sidecars
from wiggum.runs.state import Event
from wiggum.system import clock
from wiggum.system.output import printable
from wiggum.views import lines

_PHASES = {
    "baseline": "0 - baseline",
    "sync": "1 - diagnostic & status sync",
    "skip": "2 - skipped (no pending tasks)",
    "summary": "3 - summary & alignment ({status})",
    "docs": "4 - documentation update",
}
_AS_ON_THE_CONSOLE = {
    **dict.fromkeys(("blocked", "reopened", "reviewed", "gave-up", "job", "aside"), "warn"),
    **dict.fromkeys(("landed", "branch", "loop", "wait"), "run"),
    "guard": "guard",
}


def entries(event: Event) -> Iterator[tuple[str, str]]:
    """The label and message of each entry."""
    kind = event["type"]
    _, _, remaining, dropped = event.get("counts") or (0, 0, 0, 0)
    if kind == "start":
        yield "command", event["command"]
    elif kind == "phase":
        yield "phase", _PHASES[event["phase"]].format_map(event)
    elif kind == "iteration" and event.get("loop"):
        yield "phase", f"iteration {event['number']} of {event['limit'] or 'unlimited'}"
    elif kind == "iteration":
        left = f"{remaining} tasks remaining, {dropped} dropped"
        yield "phase", f"2 - iteration {event['number']} of {event['limit']} ({left})"
        yield "progress", event["task"]
    elif kind == "session":
        yield (
            event["step"],
            f"session {event['session']}" + f" (resumed from {event['resumed']})" * bool(event["resumed"]),
        )
    elif kind == "called":
        yield event["step"], f"failed: {event['error']}" if event["error"] else "done"
    elif kind == "checked":
        yield "verify", f"{'PASSED' if event['ok'] else 'FAILED'} in {event['seconds']:.1f}s: {event['command']}"
    elif kind == "commit":
        yield event["step"], f"{event['sha'][:7]} {event['subject']}"
    elif kind == "stall":
        left = f"{remaining} remaining, {dropped} dropped"
        yield "stall", f"no progress on iteration {event['number']} ({left}, stall {event['stall']})"
    elif kind == "stop":
        how = "all tasks complete" if event["status"] == "complete" else event["status"]
        yield "stop", f"{how} after iteration {event['number']}"
    elif kind == "benchmark":
        yield "benchmark", f"--- Benchmark: {event['command']} ---\n{event['output']}"
    elif kind == "notice":
        yield "warn" if event["level"] == "warning" else "run", event["text"]
    elif kind == "end":
        yield from [("warn", event["reason"])] * bool(event["reason"])
        yield (
            "complete",
            f"wiggum {'execution' if event['kind'] == 'execute' else event['kind']} finished ({event['status']})",
        )
    elif kind in _AS_ON_THE_CONSOLE:
        yield from ((_AS_ON_THE_CONSOLE[kind], line.text) for line in lines.of(event))


class Log:
    def __init__(self, path: str) -> None:
        self._path = path

    def __call__(self, event: Event) -> None:
        stamp = clock.stamp(event["t"])
        text = f"--- wiggum run {stamp} ---\n" * (event["type"] == "start")
        for label, message in entries(event):
            text += f"[{stamp}] {label}: " + printable(message).replace("\n", "\n  ") + "\n"
        if text and self._path:
            sidecars.append(self._path, text)
