"""What each event reads as on the console. Scripts match many of these lines."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from wiggum.runs.state import Event
from wiggum.system import clock, files
from wiggum.system.output import one_line
from wiggum.views.status import waiting
from wiggum.views.style import BOLD, DIM, GREEN, RED, YELLOW, tool_counts

Lines = Iterator["Line"]
_CLOSING = {"execute": "EXECUTION", "docs": "DOCS", "run": "RUN", "ralph": "RALPH", "loop": "LOOP"}


class Line(NamedTuple):
    text: str
    colour: str = ""
    stdout: bool = False


def quoted(text: str, colour: str = DIM, stdout: bool = False) -> Lines:
    """Someone else's text, set off so that none of it passes for a line of ours."""
    return (Line(f"  | {line}", colour, stdout) for line in text.rstrip().split("\n") if text.strip())


def _start(event: Event) -> Lines:
    yield Line(f"=== WIGGUM {event['kind'].upper()} MODE ===", BOLD)
    if event["kind"] == "execute":
        yield Line(f"Plan: {files.shown(event['plan'])}")
    if event["kind"] != "check":
        yield Line(f"Agent: {event['agent']}" + " (none is configured; choose with --agent)" * event.get("guessed", 0))


def _phase(event: Event) -> Lines:
    titles = {
        "baseline": "Baseline",
        "sync": "Phase 1: Diagnostic & Status Sync",
        "skip": "Phase 2: skipped (no pending tasks)",
        "summary": f"Phase 3: Summary & Alignment ({event.get('status')})",
        "docs": "Phase 4: Documentation Update",
    }
    yield Line(f"--- {titles[event['phase']]} ---", BOLD)


def _iteration(event: Event) -> Lines:
    number, limit = event["number"], event["limit"]
    if event.get("loop"):
        yield Line(f"🔄 Iteration {number}" + f" / {limit}" * bool(limit), BOLD)
    else:
        _, _, remaining, dropped = event["counts"]
        yield Line(
            f"--- Phase 2: Iteration {number} of {limit} ({remaining} tasks remaining, {dropped} dropped) ---", BOLD
        )
        yield Line(f"Task: {event['task']}")


def _called(event: Event) -> Lines:
    for tool in event["denied"]:
        yield Line(f"Refused under this permission mode: {tool}", YELLOW)
    if event["error"]:
        yield Line(f"The agent ({event['agent']}) failed: {one_line(event['error'], 800)}", RED)


def call_summary(event: Event) -> str:
    took = f"{event['step']}: {'failed' if event['error'] else 'done'} in {clock.span(event['seconds'])}"
    return f"{took} | {tool_counts(event['tools'])}" if event["tools"] else took


def _verify(event: Event) -> Lines:
    if event["number"]:
        yield Line("--- Validation pass (attempt {} of {}) ---".format(*event["number"]), BOLD, True)


def _checked(event: Event) -> Lines:
    verdict = "PASSED" if event["ok"] else "FAILED (after autofix)" if event["autofix"] else "FAILED"
    yield Line(f"{verdict}: {event['command']}", GREEN if event["ok"] else RED, True)
    yield from quoted("\n".join(event["output"].split("\n")[-20:]), stdout=True)


def _verified(event: Event) -> Lines:
    if event["ok"]:
        yield Line("All verification steps passed.", GREEN, True)


def _gave_up(event: Event) -> Lines:
    yield Line(f"Validation failed {event['passes']} times.", RED, True)
    yield Line(f"Warning: validation did not fully pass ({event['what']}), so this work is not committed.", YELLOW)


def _stall(event: Event) -> Lines:
    yield Line(f"No progress detected ({event['counts'][2]} tasks remaining).", YELLOW)
    if event["final"]:
        yield Line(f"Stalled for {event['stall']} attempts in a row.", RED)


def _reviewed(event: Event) -> Lines:
    yield Line(
        f"Review: {event['verdict'].replace('none', 'no verdict')}", GREEN if event["verdict"] == "pass" else RED
    )
    yield from quoted(event["text"] * (event["verdict"] == "fail"))


def _guard(event: Event) -> Lines:
    saved = f" Its version is saved in {files.shown(event['saved'])}" * bool(event["saved"])
    yield Line(f"Guard: the agent {event['what']}." + f" That was undone.{saved}" * event["undone"], YELLOW)


def _wait(event: Event) -> Lines:
    text = waiting(event)
    detail = f": {one_line(event['detail'], 300)}" * bool(event["detail"] and event["why"] != "job")
    yield Line(
        text[0].upper() + text[1:] + detail + ". Release it with: wiggum resume" * (event["why"] == "pause"), YELLOW
    )


def _notice(event: Event) -> Lines:
    yield Line(f"Warning: {event['text']}", YELLOW) if event["level"] == "warning" else Line(event["text"])


def _benchmark(event: Event) -> Lines:
    yield Line(f"--- Benchmark: {event['command']} ---", BOLD)
    yield from quoted(event["output"] + f"\n(exit code {event['code']})" * bool(event["code"]), "")


def _aside(event: Event) -> Lines:
    if not event["quiet"]:
        yield Line(f'Set the work on "{event["task"]}" aside, on the branch {event["branch"]}.', YELLOW)


def _loop(event: Event) -> Lines:
    promise = f"<promise>{event.get('promise')}</promise>"
    yield {
        "limit": Line(f"Max iterations ({event['number']}) reached. Loop stopped.", YELLOW),
        "promise": Line(f"Completion promise detected: {promise}", GREEN),
        "refused": Line(event.get("why", ""), YELLOW),
        "abort": Line(f"Abort signal detected: {promise}", RED),
        "complete": Line(f"Task completed in {event['number']} iteration(s)", GREEN),
    }[event["what"]]


def _end(event: Event) -> Lines:
    kind, complete = event["kind"], event["status"] == "complete"
    yield from (Line(f"Note: {remark}", YELLOW) for remark in event["remarks"])
    if kind == "check":
        yield Line("=== ALL CHECKS PASSED ===", GREEN) if complete else Line("=== CHECKS FAILED ===", RED)
    elif kind in _CLOSING:
        yield Line(f"=== WIGGUM {_CLOSING[kind]} COMPLETE ===", BOLD)
    if event.get("summary"):
        yield Line(f"Summary: {files.shown(event['summary'])}")
    if kind in _CLOSING or not complete:
        yield Line(f"Status: {event['status']}", GREEN if complete else RED)
    if not complete:
        yield Line(f"Reason: {one_line(event['reason'], 2000)}")
        yield Line(f"Next: {event['advice']}")
    if kind in _CLOSING:
        yield from [Line(f"Log: {files.shown(event['log'])}")] * bool(event["log"])
        yield from [Line(f"Session: {event['session']}")] * bool(event["session"])


def _one(template: str, colour: str = "", stdout: bool = False) -> Callable[[Event], Lines]:
    return lambda event: iter([Line(template.format_map(event), colour, stdout)])


_VIEWS: dict[str, Callable[[Event], Lines]] = {
    "start": _start,
    "phase": _phase,
    "iteration": _iteration,
    "session": _one("  session: {session}", DIM),
    "called": _called,
    "job": _one("The agent left a job running: {name} (pid {pid}). 'wiggum kill' stops it.", YELLOW),
    "verify": _verify,
    "check": _one("Running: {command}", DIM, True),
    "checked": _checked,
    "verified": _verified,
    "gave-up": _gave_up,
    "uncommitted": _one("(commit skipped via --no-commit)"),
    "commit": _one("Committed {sha:.7}: {subject}", GREEN),
    "retracted": _one("That commit was taken back: its hook changed files, and a check then failed.", YELLOW),
    "landed": _one("Landed {sha:.7} on your branch.", GREEN),
    "stall": _stall,
    "blocked": _one("Blocked: {reason}", RED),
    "reopened": lambda event: (Line(f"Reopened, since it is not proven: {task}", YELLOW) for task in event["tasks"]),
    "reviewed": _reviewed,
    "guard": _guard,
    "wait": _wait,
    "notice": _notice,
    "benchmark": _benchmark,
    "aside": _aside,
    "branch": _one("Working on the branch {name}, in {path}"),
    "loop": _loop,
    "end": _end,
}


def of(event: Event) -> list[Line]:
    view = _VIEWS.get(event["type"])
    return list(view(event)) if view else []
