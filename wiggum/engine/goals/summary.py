"""The summary file. wiggum writes the facts, so there is one even when no agent can be reached."""

from __future__ import annotations

from wiggum.engine.ending import Ending
from wiggum.engine.prompts import bullets, section
from wiggum.engine.run import Run
from wiggum.plan.model import Plan
from wiggum.runs import digest
from wiggum.runs.digest import Json
from wiggum.system import clock, files
from wiggum.system.output import one_line, printable


def _task_line(task: Json) -> str:
    commits = ", ".join(commit["sha"][:7] for commit in task["commits"])
    return f"{task['task']}: {task['result']}, {task['attempts']} attempt(s)" + f", commit {commits}" * bool(commits)


def brief(run: Run) -> str:
    """The run so far, in a bounded number of lines, for the summary's prompt."""
    tasks = digest.of_latest_run(run.place.journal, run.recorder.state.start_offset)["tasks"]
    return bullets([*["(earlier tasks: see git log)"] * (len(tasks) > 40), *map(_task_line, tasks[-40:])])


def text(run: Run, plan: Plan, ending: Ending, prose: str) -> str:
    facts, counts = digest.of_latest_run(run.place.journal, run.recorder.state.start_offset), plan.counts
    cost = "no cost reported" if facts["cost"] is None else f"${facts['cost']:.2f}"
    guard = [
        f"The agent {it['what']}." + f" Undone; see {files.shown(it['saved']) or 'the log'}." * it["undone"]
        for it in facts["guard"]
    ]
    head = [
        f"Status: {ending.status}",
        *[f"Reason: {one_line(ending.reason, 600)}"] * bool(ending.reason),
        f"Tasks: {counts.done}/{counts.total} done, {counts.remaining} remaining, {counts.dropped} dropped",
        f"Run: {clock.stamp(run.recorder.started)}, {clock.span(facts['seconds'])}, {facts['agent']}",
        f"Usage: {facts['calls']} agent calls, {facts['tokens']} tokens, {cost}",
    ]
    checks = [f"{'passed' if ok else 'FAILED'}: `{one_line(command)}`" for command, ok in facts["checks"].items()]
    sections = [
        f"# Summary of {plan.name.rpartition('/')[2]}",
        bullets(head),
        section("Tasks in this run", bullets(list(map(_task_line, facts["tasks"])))),
        section("Still open", bullets([one_line(task.label) for task in plan.open_units])),
        section("Checks, as last run", bullets(checks)),
        section("The guard", bullets(guard)),
        section("Remarks", bullets(run.recorder.remarks)),
        section("The agent's account", printable(prose)),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"
