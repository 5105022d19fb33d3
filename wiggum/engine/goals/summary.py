"""The text of the summary. wiggum writes the facts, so there is one even when no agent can be reached."""

from __future__ import annotations

import os
import re
import textwrap

from wiggum.agents import tags
from wiggum.engine.ending import Ending, Held
from wiggum.engine.prompts import bullets, joined, section
from wiggum.reporting import chapters as story
from wiggum.reporting import needs, overview
from wiggum.reporting.chapters import Chapter
from wiggum.reporting.digest import Json
from wiggum.reporting.history import Record
from wiggum.runs import events, proof
from wiggum.system import clock, files, secrets
from wiggum.system.output import one_line, printable

MAX_TASKS_IN_BRIEF = 12
MAX_ITEMS_IN_BRIEF = 3  # for one task, of each kind
_WORDS_IN_BRIEF = 400  # characters
_ACCOUNT = "The agent's account"


def brief(record: Record) -> str:
    """For the summary's prompt, in a bounded number of lines. Tasks that met trouble go first, and then the latest."""
    whole = overview.of(record)
    stories = story.by_task(record)
    tasks = [task for task in whole["tasks"] if task["attempts"] or task["concerns"]]
    chosen = sorted(tasks, key=_met_trouble)[-MAX_TASKS_IN_BRIEF:]
    lines = []
    for task in tasks:
        if any(task is other for other in chosen):
            details = bullets(_details(task, stories.get(task["key"], [])))
            lines.append(joined([_task_line(task), textwrap.indent(details, "  ")], "\n"))
    if len(tasks) > len(chosen):
        lines.append("Other tasks: see git log.")
    lines += _details(whole["outside_tasks"], [])
    if whole["not_started"]:
        first = one_line(whole["not_started"][0]["task"], 100)
        lines.append(f'{len(whole["not_started"])} task(s) never started, beginning with "{first}".')
    return bullets(lines)


def _met_trouble(task: Json) -> tuple[bool, bool]:
    return task["result"] != "done" or bool(task["concerns"]), not all(check["ok"] for check in task["checks"])


def _details(task: Json, chapters: list[Chapter]) -> list[str]:
    replies = []
    failures = {}
    for event in (event for chapter in chapters for event in chapter.events):
        if event["type"] == "called" and event["error"]:
            failures["call"] = f"A call failed: {event['error']}"
        elif event["type"] == "called" and event["phase"] != "review" and tags.readable(event.get("text", "")):
            replies.append(tags.readable(event["text"]))
        elif event["type"] == "checked" and not event["ok"]:
            failures[event["command"]] = f"`{event['command']}` failed: {event['output'][-_WORDS_IN_BRIEF // 2 :]}"
        elif event["type"] == "reviewed" and event["verdict"] == "fail":
            failures["review"] = f"The reviewer found: {tags.readable(event['text'])}"
    findings = [
        f"wiggum found: {proof.headline(found)} {found['reason']}" for found in task["concerns"] + task["notes"]
    ]
    items = []
    if replies:
        items.append(f"The agent said: {replies[0]}")
    if len(replies) > 1:
        items.append(f"In the end, it said: {replies[-1]}")
    items += [*list(failures.values())[-MAX_ITEMS_IN_BRIEF:], *findings[:MAX_ITEMS_IN_BRIEF]]
    return [one_line(item, _WORDS_IN_BRIEF) for item in items]


def text(record: Record, ending: Ending, remarks: list[str], account: str) -> str:
    whole = overview.of(record)
    latest = record.runs[-1]
    why_not = {task["id"]: f" ({overview.NOT_STARTED}: {task['why']})" for task in whole["not_started"]}
    still_open = [one_line(task.label) + why_not.get(record.names[task], "") for task in record.plan.open_units]
    sections = [
        f"# Summary of {os.path.basename(record.plan.name)}",
        bullets(_headlines(record, ending, whole)),
        section("Needs you", bullets(_need_lines(need) for need in needs.of_the_work(record))),
        section(
            "Tasks", bullets(_task_line(task) for task in whole["tasks"] if task["result"] != overview.NOT_STARTED)
        ),
        section("Still open", bullets(still_open)),
        section("Checks, as last run", bullets(_check_line(command, ok) for command, ok in latest["checks"].items())),
        section("The guard", bullets(_guard_line(event) for event in whole["guard"])),
        section("For the reviewer", bullets(_finding_lines(note) for note in _notes(whole))),
        section("Remarks", bullets(remarks)),
        section(_ACCOUNT, printable(account)),
    ]
    return secrets.mask(joined(sections)) + "\n"


def account_in(summary: str) -> str:
    _, _, account = summary.partition(f"\n## {_ACCOUNT}\n")
    return account


def outcome_in(summary: str) -> list[str]:
    """The lines that say how the plan stands."""
    return re.findall(r"(?m)^- (?:Status|Grades): .*", summary)


def _headlines(record: Record, ending: Ending, whole: Json) -> list[str]:
    counts = record.plan.counts
    latest = record.runs[-1]
    tally = proof.outcome(record.state, record.place.home)["proof"]
    cost = "no cost reported" if whole["cost"] is None else f"${whole['cost']:.2f}"
    lines = [f"Status: {ending.status}"]
    if ending.reason:
        lines.append(f"Reason: {one_line(ending.reason, 600)}")
    if isinstance(ending, Held):
        lines.append("The plan is complete once its concerns are accepted. `wiggum status` tells whether they are.")
    lines.append(f"Tasks: {counts.done}/{counts.total} done, {counts.remaining} remaining, {counts.dropped} dropped")
    if tally:
        lines.append(f"Grades: {tally}")
    lines.append(f"Run: {clock.stamp(latest['started'])}, {clock.span(latest['seconds'])}, {latest['agent']}")
    usage = f"Usage: {whole['calls']} agent calls, {whole['tokens']} tokens, {cost}"
    if whole["runs"] > 1:
        usage += f", over {whole['runs']} runs"
    return [*lines, usage]


def _task_line(task: Json) -> str:
    line = f"{one_line(task['task'])}: {task['result']}, {task['attempts']} attempt(s)"
    if task["proof"]:
        line += f", {task['proof']}"
    if task["commits"]:
        line += ", commit " + ", ".join(commit["sha"][:7] for commit in task["commits"])
    return line


def _notes(whole: Json) -> list[events.Described]:
    return [note for account in (*whole["tasks"], whole["outside_tasks"]) for note in account["notes"]]


def _need_lines(need: events.Need) -> str:
    return _with_block(need["what"], joined([need["details"], f"$ {need['command']}"]))


def _finding_lines(found: events.Described) -> str:
    return _with_block(one_line(proof.headline(found), 2000), proof.details(found))


def _with_block(headline: str, details: str) -> str:
    """The details are an indented block, so that none of them is read as Markdown."""
    if not details:
        return headline
    return "\n".join([headline, "", textwrap.indent(printable(details), "      "), ""])


def _check_line(command: str, ok: bool) -> str:
    outcome = "passed" if ok else "FAILED"
    return f"{outcome}: `{one_line(command)}`"


def _guard_line(event: Json) -> str:
    line = f"The agent {event['what']}."
    if event["undone"]:
        line += f" Undone; see {files.shown(event['saved']) or 'the log'}."
    return line
