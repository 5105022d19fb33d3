"""The text of the summary. wiggum writes it from the facts and from each task's own account, with no agent."""

from __future__ import annotations

import os
import re
import textwrap

from wiggum.agents import tags
from wiggum.engine import commit_message
from wiggum.engine.ending import Ending, Held
from wiggum.engine.prompts import bullets, joined, section
from wiggum.reporting import needs
from wiggum.reporting.account import Account
from wiggum.reporting.chapters import Chapter
from wiggum.reporting.history import NOT_STARTED, History
from wiggum.runs import events, proof
from wiggum.system import clock, secrets
from wiggum.system.output import one_line, printable
from wiggum.views import report
from wiggum.views.document import Bullets, Paragraph
from wiggum.views.markdown import Markdown

MAX_TASKS_IN_BRIEF = 12
MAX_ITEMS_IN_BRIEF = 3  # for one task, of each kind
_WORDS_IN_BRIEF = 400  # characters
_ACCOUNT = "The agent's account"


def brief(history: History) -> str:
    """For the summary's prompt, in a bounded number of lines. Tasks that met trouble go first, and then the latest."""
    tasks = [task for task in history.accounts.values() if task.attempts or task.concerns]
    chosen = {task.key for task in sorted(tasks, key=_met_trouble)[-MAX_TASKS_IN_BRIEF:]}
    lines = []
    for task in tasks:
        if task.key in chosen:
            details = bullets(_details(task, history.story(task.key)))
            lines.append(joined([_task_line(task), textwrap.indent(details, "  ")], "\n"))
    if len(tasks) > len(chosen):
        lines.append("Other tasks: see git log.")
    lines += _details(history.outside_tasks, [])
    waiting = [history.accounts[key].task for key in history.not_started]
    if waiting:
        lines.append(f'{len(waiting)} task(s) never started, beginning with "{one_line(waiting[0], 100)}".')
    return bullets(lines)


def _met_trouble(task: Account) -> tuple[bool, bool]:
    return task.result != "done" or bool(task.concerns), not all(check["ok"] for check in task.checks)


def _details(task: Account, chapters: list[Chapter]) -> list[str]:
    replies = []
    failures = {}
    for event in (event for chapter in chapters for event in chapter.events):
        if event["type"] == "called" and event["error"]:
            failures["call"] = f"A call failed: {event['error']}"
        elif event["type"] == "called" and event["phase"] != "review" and tags.readable(event["text"]):
            replies.append(tags.readable(event["text"]))
        elif event["type"] == "checked" and not event["ok"]:
            failures[event["command"]] = f"`{event['command']}` failed: {event['output'][-_WORDS_IN_BRIEF // 2 :]}"
        elif event["type"] == "reviewed" and event["verdict"] == "fail":
            failures["review"] = f"The reviewer found: {tags.readable(event['text'])}"
    findings = [f"wiggum found: {proof.headline(found)} {found['reason']}" for found in (*task.concerns, *task.notes)]
    items = []
    if replies:
        items.append(f"The agent said: {replies[0]}")
    if len(replies) > 1:
        items.append(f"In the end, it said: {replies[-1]}")
    items += [*list(failures.values())[-MAX_ITEMS_IN_BRIEF:], *findings[:MAX_ITEMS_IN_BRIEF]]
    return [one_line(item, _WORDS_IN_BRIEF) for item in items]


def text(history: History, ending: Ending, remarks: list[str], account: str) -> str:
    why_not = {key: f" ({NOT_STARTED}: {why})" for key, why in history.not_started.items()}
    started = [task for task in history.accounts.values() if task.result != NOT_STARTED]
    still_open = [one_line(task.label) + why_not.get(task.key, "") for task in history.plan.open_units]
    lists = [
        report.bullets("", _headlines(history, ending)),
        Bullets("Needs you", [_need(need) for need in needs.of_the_work(history)]),
        Bullets("Tasks", [_task(history, task) for task in started]),
        report.bullets("Still open", still_open),
        Bullets("Checks, as last run", report.check_results(history.runs[-1].checks)),
        report.of_the_guard(history),
        report.for_the_reviewer(history),
        report.bullets("Remarks", remarks),
    ]
    title = f"# Summary of {os.path.basename(history.plan.name)}"
    return secrets.mask(joined([title, *map(Markdown().bullets, lists), section(_ACCOUNT, printable(account))])) + "\n"


def account_in(summary: str) -> str:
    _, _, account = summary.partition(f"\n## {_ACCOUNT}\n")
    return account


def outcome_in(summary: str) -> list[str]:
    """The lines that say how the plan stands."""
    return re.findall(r"(?m)^- (?:Status|Grades): .*", summary)


def _headlines(history: History, ending: Ending) -> list[str]:
    counts = history.plan.counts
    latest = history.runs[-1]
    total = history.usage
    lines = [f"Status: {ending.status}"]
    if ending.reason:
        lines.append(f"Reason: {one_line(ending.reason, 600)}")
    if isinstance(ending, Held):
        lines.append("The plan is complete once its concerns are accepted. `wiggum status` tells whether they are.")
    lines.append(f"Tasks: {counts.done}/{counts.total} done, {counts.remaining} remaining, {counts.dropped} dropped")
    if history.tally:
        lines.append(f"Grades: {history.tally}")
    lines.append(f"Run: {clock.stamp(latest.start['t'])}, {clock.span(latest.seconds)}, {latest.start['agent']}")
    cost = "no cost reported" if total["cost"] is None else f"${total['cost']:.2f}"
    usage = f"Usage: {total['calls']} agent calls, {total['tokens']} tokens, {cost}"
    if total["runs"] > 1:
        usage += f", over {total['runs']} runs"
    return [*lines, usage]


def _task(history: History, task: Account) -> Paragraph:
    return Paragraph(_task_line(task), quotation=commit_message.shortened(history.agents_account(task.key)))


def _task_line(task: Account) -> str:
    line = f"{one_line(task.task)}: {task.result}, {task.attempts} attempt(s)"
    if task.proof:
        line += f", {task.proof}"
    if task.commits:
        line += ", commit " + ", ".join(commit["sha"][:7] for commit in task.commits)
    return line


def _need(need: events.Need) -> Paragraph:
    return Paragraph(need["what"], quotation=joined([need["details"], f"$ {need['command']}"]))
