"""What each event reads as on the console. Scripts match many of these lines."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from wiggum.plan.model import Counts
from wiggum.runs import events, proof
from wiggum.system import clock, files
from wiggum.system.output import one_line
from wiggum.views import status, style
from wiggum.views.document import Paragraph, Section, Words
from wiggum.views.plain import Line, lines_of, quoted
from wiggum.views.style import BOLD, DIM, GREEN, RED, YELLOW

CHECK_OUTPUT_LINES = 20
_NEED_WORDS = {  # what each kind is called, and what its command is for
    "question": ("Question", "To answer"),
    "answered": ("Answered", "To carry on"),
    "stalled": ("Stalled", "To give a hint"),
    "concern": ("Concern", "If that is fine"),
    "ending": ("Stopped", "To carry on"),
}
# Only these verbs close with a banner, and each has its own word in it.
_BANNER_WORDS = {"execute": "EXECUTION", "docs": "DOCS", "run": "RUN", "ralph": "RALPH", "loop": "LOOP"}
TREE_WORDS: dict[events.Tree, str] = {
    "before": "Before the work",
    "work": "With the work",
    "no-code": "Without the code",
    "broken": "With a new line broken",
    "old-tests": "With the old tests",
    "fresh": "In a fresh checkout",
    "fresh-helped": "In a fresh checkout that was given ignored files",
    "fresh-start": "In a fresh checkout of the start",
    "worktree": "In a new worktree",
    "yours": "In your folder",
    "earlier": "On an earlier commit",
    "garbled": "With the code garbled",
}


def of(event: events.Event) -> list[Line]:
    """At most one of these groups has anything to say about an event."""
    return [
        *_about_the_run(event),
        *_about_the_goal(event),
        *_about_the_agent(event),
        *_about_the_proof(event),
        *_about_the_grade(event),
        *_about_kept_work(event),
    ]


def counts_of(tally: events.Tally | None) -> Counts:
    return Counts(*tally) if tally else Counts(0, 0, 0, 0)


def call_summary(call: events.Called) -> str:
    outcome = "failed" if call["error"] else "done"
    summary = f"{call['step']}: {outcome} in {clock.span(call['seconds'])}"
    if call["tools"]:
        summary += f" | {style.tool_counts(call['tools'])}"
    return summary


def _about_the_run(event: events.Event) -> Iterator[Line]:
    if event["type"] == "start":
        yield from _start(event)
    elif event["type"] == "end":
        yield from _end(event)
    elif event["type"] == "completed":
        yield Line("Every concern has been accepted.")
        yield Line("Status: complete", GREEN)
    elif event["type"] == "notice":
        yield _notice(event)
    elif event["type"] == "wait":
        yield _wait(event)


def _start(event: events.Start) -> Iterator[Line]:
    yield Line(f"=== WIGGUM {event['kind'].upper()} MODE ===", BOLD)
    if event["kind"] == "execute":
        yield Line(f"Plan: {files.shown(event['plan'])}")
    if event["kind"] not in ("check", "prove"):
        text = f"Agent: {event['agent']}"
        if event["guessed"]:
            text += " (none is configured; choose with --agent)"
        yield Line(text)


def _end(event: events.End) -> Iterator[Line]:
    complete = event["status"] == "complete"
    banner_word = _BANNER_WORDS.get(event["kind"])
    yield from before_the_status(event)
    if event["kind"] == "check" and complete:
        yield Line("=== ALL CHECKS PASSED ===", GREEN)
    elif event["kind"] == "check":
        yield Line("=== CHECKS FAILED ===", RED)
    elif banner_word:
        yield Line(f"=== WIGGUM {banner_word} COMPLETE ===", BOLD)
    if event.get("summary"):
        yield Line(f"Summary: {files.shown(event['summary'])}")
    if event.get("proof"):
        yield Line(f"Grades: {event['proof']}", YELLOW if event.get("concerns") else "")
    if not complete:
        yield Line(f"Status: {event['status']}", RED)
        yield Line(f"Reason: {one_line(event['reason'], width=2000)}")
        yield Line(f"Next: {event['advice']}")
    elif banner_word:
        yield Line("Status: complete", GREEN)
    if banner_word and event["log"]:
        yield Line(f"Log: {files.shown(event['log'])}")
    if banner_word and event["session"]:
        yield Line(f"Session: {event['session']}")


def before_the_status(end: events.End) -> list[Line]:
    shown = list(lines_of(needs_you(end.get("needs_you", []))))
    shown += [Line(f"Note: {remark}", YELLOW) for remark in end["remarks"]]
    if "pull_request" in end:
        shown.append(Line(f"Pull request: {end['pull_request']}"))
    return shown


def needs_you(needs: Sequence[events.Need]) -> Section:
    return Section("Needs you:" if needs else "", [need_paragraph(need) for need in needs])


def need_paragraph(need: events.Need) -> Paragraph:
    label, remedy = _NEED_WORDS[need["kind"]]
    if need["command"].endswith(" --adopt"):
        remedy = "To hand it all your uncommitted files"
    command = Paragraph([Words(f"{remedy}: "), Words(need["command"], "code")])
    headline = [Words(f"{label}:", "strong"), Words(f" {need['what']}")]
    return Paragraph(headline, "warn" if need["kind"] == "answered" else "bad", need["details"], [command])


def _notice(event: events.Notice) -> Line:
    if event["level"] == "warning":
        return Line(f"Warning: {event['text']}", YELLOW)
    return Line(event["text"])


def _wait(event: events.Wait) -> Line:
    words = status.waiting(event)
    text = words[0].upper() + words[1:]
    if event["detail"] and event["why"] not in ("job", "git"):  # The words for these already hold the detail.
        text += f": {one_line(event['detail'], width=300)}"
    if event["why"] == "pause":
        text += ". Release it with: wiggum resume"
    return Line(text, YELLOW)


def _about_the_goal(event: events.Event) -> Iterator[Line]:
    if event["type"] == "phase":
        yield Line(f"--- {_phase_title(event)} ---", BOLD)
    elif event["type"] == "iteration" and event.get("loop"):
        yield _loop_iteration(event)
    elif event["type"] == "iteration":
        yield from _plan_iteration(event)
    elif event["type"] == "stall":
        yield from _stall(event)
    elif event["type"] == "blocked":
        yield Line(f"Blocked: {event['reason']}", RED)
    elif event["type"] == "loop":
        yield from _loop(event)


def _phase_title(event: events.Phase) -> str:
    titles = {
        "baseline": "Baseline",
        "sync": "Phase 1: Diagnostic & Status Sync",
        "skip": "Phase 2: skipped (no pending tasks)",
        "summary": f"Phase 3: Summary & Alignment ({event.get('status')})",
        "docs": "Phase 4: Documentation Update",
    }
    return titles[event["phase"]]


def _loop_iteration(event: events.Iteration) -> Line:
    text = f"🔄 Iteration {event['number']}"
    if event["limit"]:
        text += f" / {event['limit']}"
    return Line(text, BOLD)


def _plan_iteration(event: events.Iteration) -> Iterator[Line]:
    counts = counts_of(event["counts"])
    left = f"{counts.remaining} tasks remaining, {counts.dropped} dropped"
    yield Line(f"--- Phase 2: Iteration {event['number']} of {event['limit']} ({left}) ---", BOLD)
    yield Line(f"Task: {event['task']}")


def _stall(event: events.Stall) -> Iterator[Line]:
    counts = counts_of(event["counts"])
    yield Line(f"No progress detected ({counts.remaining} tasks remaining).", YELLOW)
    if event["final"]:
        yield Line(f"Stalled for {event['stall']} attempts in a row.", RED)


def _loop(event: events.Loop) -> Iterator[Line]:
    promise = f"<promise>{event.get('promise')}</promise>"
    if event["what"] == "limit":
        yield Line(f"Max iterations ({event['number']}) reached. Loop stopped.", YELLOW)
    elif event["what"] == "promise":
        yield Line(f"Completion promise detected: {promise}", GREEN)
    elif event["what"] == "refused":
        yield Line(event.get("why", ""), YELLOW)
    elif event["what"] == "abort":
        yield Line(f"Abort signal detected: {promise}", RED)
    elif event["what"] == "complete":
        yield Line(f"Task completed in {event['number']} iteration(s)", GREEN)


def _about_the_agent(event: events.Event) -> Iterator[Line]:
    if event["type"] == "session":
        yield Line(f"  session: {event['session']}", DIM)
    elif event["type"] == "called":
        yield from _called(event)
    elif event["type"] == "job":
        job = f"{event['name']} (pid {event['pid']})"
        yield Line(f"The agent left a job running: {job}. 'wiggum kill' stops it.", YELLOW)


def _called(event: events.Called) -> Iterator[Line]:
    for tool in event["denied"]:
        yield Line(f"Refused under this permission mode: {tool}", YELLOW)
    if event["error"]:
        yield Line(f"The agent ({event['agent']}) failed: {one_line(event['error'], width=800)}", RED)


def _about_the_proof(event: events.Event) -> Iterator[Line]:
    if event["type"] == "guard":
        yield _guard(event)
    elif event["type"] == "verify" and event["number"]:
        number, limit = event["number"]
        yield Line(f"--- Validation pass (attempt {number} of {limit}) ---", BOLD, stdout=True)
    elif event["type"] == "check":
        yield Line(f"Running: {event['command']}", DIM, stdout=True)
    elif event["type"] == "checked":
        yield from _checked(event)
    elif event["type"] == "verified" and event["ok"]:
        yield Line("All verification steps passed.", GREEN, stdout=True)
    elif event["type"] == "reviewed":
        yield from _reviewed(event)
    elif event["type"] == "gave-up":
        yield from _gave_up(event)
    elif event["type"] == "reopened":
        for task in event["tasks"]:
            yield Line(f"Reopened, since it is not proven: {task}", YELLOW)
    elif event["type"] == "benchmark":
        yield from _benchmark(event)


def _guard(event: events.Guard) -> Line:
    text = f"Guard: the agent {event['what']}."
    if event["undone"]:
        text += " That was undone."
        if event["saved"]:
            text += f" Its version is saved in {files.shown(event['saved'])}"
    return Line(text, YELLOW)


def _checked(event: events.Checked) -> Iterator[Line]:
    if event["ok"]:
        yield Line(f"PASSED: {event['command']}", GREEN, stdout=True)
    elif event["autofix"]:
        yield Line(f"FAILED (after autofix): {event['command']}", RED, stdout=True)
    else:
        yield Line(f"FAILED: {event['command']}", RED, stdout=True)
    last_lines = event["output"].split("\n")[-CHECK_OUTPUT_LINES:]
    yield from quoted("\n".join(last_lines), stdout=True)


def _reviewed(event: events.Reviewed) -> Iterator[Line]:
    if event["verdict"] == "pass":
        yield Line("Review: pass", GREEN)
    elif event["verdict"] == "fail":
        yield Line("Review: fail", RED)
        yield from quoted(event["text"])
    else:
        yield Line("Review: no verdict", RED)


def _gave_up(event: events.GaveUp) -> Iterator[Line]:
    yield Line(f"Validation failed {event['passes']} times.", RED, stdout=True)
    yield Line(f"Warning: validation did not fully pass ({event['what']}), so this work is not committed.", YELLOW)


def _benchmark(event: events.Benchmark) -> Iterator[Line]:
    yield Line(f"--- Benchmark: {event['command']} ---", BOLD)
    output = event["output"]
    if event["code"]:
        output += f"\n(exit code {event['code']})"
    yield from quoted(output, colour="")


def _about_the_grade(event: events.Event) -> Iterator[Line]:
    if event["type"] == "probed":
        result = "red" if event["code"] else "green"
        yield Line(f"{TREE_WORDS[event['tree']]}, this is {result}: {event['command']}", DIM)
    elif event["type"] == "challenged":
        for finding in event["findings"]:
            yield Line(f"Put to the agent: {finding}", YELLOW)
    elif event["type"] == "graded" and event["finished"]:
        yield Line(f"Grade: {event['grade']}", GREEN if event["grade"] == "proven" else "")
    elif event["type"] == "found" and event["concern"]:
        yield Line(f"For you to look at: {one_line(proof.headline(event), 2000)}", YELLOW)


def _about_kept_work(event: events.Event) -> Iterator[Line]:
    if event["type"] == "commit":
        yield Line(f"Committed {style.short_sha(event['sha'])}: {event['subject']}", GREEN)
    elif event["type"] == "refused":
        yield Line(f'A git hook refused the commit "{event["subject"]}":', YELLOW)
        yield from quoted("\n".join(event["output"].split("\n")[-CHECK_OUTPUT_LINES:]))
    elif event["type"] == "uncommitted":
        yield Line("(commit skipped via --no-commit)")
    elif event["type"] == "retracted":
        yield Line("That commit was taken back: its hook changed files, and a check then failed.", YELLOW)
    elif event["type"] == "landed":
        yield Line(f"Landed {style.short_sha(event['sha'])} on your branch.", GREEN)
    elif event["type"] == "aside" and not event["quiet"]:
        yield Line(f'Set the work on "{event["task"]}" aside, on the branch {event["branch"]}.', YELLOW)
    elif event["type"] == "branch":
        yield Line(f"Working on the branch {event['name']}, in {event['path']}")
