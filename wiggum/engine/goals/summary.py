"""The text of the summary. wiggum writes the facts, so there is one even when no agent can be reached."""

from __future__ import annotations

import os
import textwrap

from wiggum.engine.ending import Ending
from wiggum.engine.prompts import bullets, joined, section
from wiggum.engine.run import Run
from wiggum.plan.model import Plan
from wiggum.reporting import digest
from wiggum.reporting.digest import Json
from wiggum.runs import events, proof
from wiggum.system import clock, files
from wiggum.system.output import one_line, printable

MAX_TASKS_IN_BRIEF = 40


def brief(run: Run) -> str:
    """The run so far, in a bounded number of lines, for the summary's prompt."""
    tasks = _facts(run)["tasks"]
    lines = [_task_line(task) for task in tasks[-MAX_TASKS_IN_BRIEF:]]
    if len(tasks) > MAX_TASKS_IN_BRIEF:
        lines.insert(0, "(earlier tasks: see git log)")
    return bullets(lines)


def text(run: Run, plan: Plan, ending: Ending, account: str) -> str:
    facts = _facts(run)
    outcome = proof.outcome(run.recorder.state, run.place.home)
    sections = [
        f"# Summary of {os.path.basename(plan.name)}",
        bullets(_headlines(run, plan, ending, facts, outcome["proof"])),
        section("Concerns", bullets(_finding_lines(concern) for concern in outcome["concerns"])),
        section("Tasks in this run", bullets(_task_line(task) for task in facts["tasks"])),
        section("Still open", bullets(one_line(task.label) for task in plan.open_units)),
        section("Checks, as last run", bullets(_check_line(command, ok) for command, ok in facts["checks"].items())),
        section("The guard", bullets(_guard_line(event) for event in facts["guard"])),
        section("For the reviewer", bullets(_finding_lines(note) for note in _notes(facts))),
        section("Remarks", bullets(run.recorder.remarks)),
        section("The agent's account", printable(account)),
    ]
    return joined(sections) + "\n"


def _facts(run: Run) -> Json:
    return digest.of_latest_run(run.place, run.recorder.state)


def _headlines(run: Run, plan: Plan, ending: Ending, facts: Json, tally: str) -> list[str]:
    counts = plan.counts
    cost = "no cost reported" if facts["cost"] is None else f"${facts['cost']:.2f}"
    lines = [f"Status: {ending.status}"]
    if ending.reason:
        lines.append(f"Reason: {one_line(ending.reason, 600)}")
    lines.append(f"Tasks: {counts.done}/{counts.total} done, {counts.remaining} remaining, {counts.dropped} dropped")
    if tally:
        lines.append(f"Grades: {tally}")
    lines.append(f"Run: {clock.stamp(run.recorder.started)}, {clock.span(facts['seconds'])}, {facts['agent']}")
    lines.append(f"Usage: {facts['calls']} agent calls, {facts['tokens']} tokens, {cost}")
    return lines


def _task_line(task: Json) -> str:
    line = f"{task['task']}: {task['result']}, {task['attempts']} attempt(s)"
    if task["proof"]:
        line += f", {task['proof']}"
    if task["commits"]:
        line += ", commit " + ", ".join(commit["sha"][:7] for commit in task["commits"])
    return line


def _notes(facts: Json) -> list[events.Described]:
    return [note for account in (*facts["tasks"], facts) for note in account["notes"]]


def _finding_lines(found: events.Described) -> str:
    """The evidence is an indented block, so that none of it is read as Markdown."""
    lines = [one_line(proof.headline(found), 2000)]
    details = printable(proof.details(found))
    if details:
        lines += ["", textwrap.indent(details, "      "), ""]
    return "\n".join(lines)


def _check_line(command: str, ok: bool) -> str:
    outcome = "passed" if ok else "FAILED"
    return f"{outcome}: `{one_line(command)}`"


def _guard_line(event: Json) -> str:
    line = f"The agent {event['what']}."
    if event["undone"]:
        line += f" Undone; see {files.shown(event['saved']) or 'the log'}."
    return line
