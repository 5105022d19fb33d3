"""The title of a pull request, and the report in its body."""

from __future__ import annotations

import os
import re

from wiggum.plan import sections
from wiggum.reporting import needs
from wiggum.reporting.account import Account
from wiggum.reporting.history import History
from wiggum.runs import proof
from wiggum.system.output import one_line
from wiggum.views import lines, markdown, report, style
from wiggum.views.document import Paragraph, Words

MAX_BYTES = 60_000  # GitHub takes 65,536 characters.

_GRADES = "*Proven* means that a check fails without the work and passes with it. *Passing* means only the latter."
_ROOM_FOR_A_HEADING = 100
_MAX_CHECKS = 8  # for one task
_MAX_NOTES = 8  # for one task
_MARKDOWN = markdown.ForgeMarkdown()


def _is_complete(history: History) -> bool:
    """A task may have been added, or undone, since the run that completed it."""
    end = history.state.end
    return bool(end and end["status"] == "complete" and not history.plan.open_units and not history.live)


def is_ready(history: History) -> bool:
    is_verified = bool(history.state.end and history.state.end.get("verified"))
    return _is_complete(history) and is_verified and not history.open_concerns


def title(history: History) -> str:
    heading = re.search(r"(?m)^\ufeff?# +(.+)", "" if history.plan.is_json else history.plan.text)
    words = heading[1] if heading else f"Carry out {os.path.basename(history.place.subject)}"
    return markdown.inert(one_line(words, 200))


def text(history: History, room: int = MAX_BYTES) -> str:
    """If it does not fit in so many bytes, the lists are cut short between their items."""
    issue = sections.source_issue(history.plan)
    head = [_MARKDOWN.paragraph(_headline(history)), _GRADES]
    foot = [f"Cost: {report.usage(history.usage)}, in {report.duration(history.seconds)}."]
    if issue:
        foot.append(f"Closes #{issue}" if _is_complete(history) else f"Part of #{issue}.")
    lists = _lists(history)
    room -= len("\n\n".join([*head, *foot]).encode()) + _ROOM_FOR_A_HEADING * len(lists)
    parts = []
    for heading, items in lists.items():
        kept = _that_fit(items, room // 2 if heading == "Needs you" else room)
        room -= sum(len(item.encode()) + 1 for item in kept)
        if len(kept) < len(items):
            kept.append(f"\n{len(items) - len(kept)} more are left out. See `wiggum report`.")
        if items:
            parts.append(f"### {heading}\n\n" + "\n".join(kept).strip())
    return "\n\n".join([*head, *parts, *foot])


def _lists(history: History) -> dict[str, list[str]]:
    accounts = history.accounts.values()
    findings = [proof.headline(note) for account in accounts for note in account.notes]
    tries = [note for note in history.outside_tasks.notes if note["kind"] == "tried-in-use"]
    remarks = history.state.end["remarks"] if history.state.end else []
    return {
        "Needs you": [_MARKDOWN.paragraph(lines.need_paragraph(need)) + "\n" for need in needs.of_a_report(history)],
        "Tasks": [_MARKDOWN.item(_task(history, account)) for account in accounts],
        "Tried in use": [_MARKDOWN.item(Paragraph(note["what"], quotation=note["evidence"])) for note in tries[-1:]],
        "Where to look": [_MARKDOWN.item(Paragraph(one_line(finding, 500))) for finding in findings],
        "Remarks": [_MARKDOWN.item(Paragraph(one_line(remark, 600))) for remark in remarks],
    }


def _that_fit(items: list[str], room: int) -> list[str]:
    kept = []
    for item in items:
        room -= len(item.encode()) + 1
        if room < 0:
            break
        kept.append(item)
    return kept


def _headline(history: History) -> Paragraph:
    counts = history.plan.counts
    done = f"{counts.done}/{counts.total} done" if counts.total else ""
    state = "complete" if _is_complete(history) else "not complete"
    verdict = Words(f"{os.path.basename(history.place.subject)} is {state}.", "strong")
    return Paragraph([verdict, Words(f" {style.dotted(done, history.tally)}")])


def _task(history: History, account: Account) -> Paragraph:
    """These are no checkboxes, since a person who ticked one would change nothing."""
    outcome = report.outcome(account)
    if account.key in history.not_started:
        outcome += f", since {history.not_started[account.key]}"
    about = style.dotted(one_line(account.task, 300), report.commits(account), report.spent(account))
    story = history.story(account.key)
    notes = dict.fromkeys(event["text"] for chapter in story for event in chapter.events if event["type"] == "noted")
    last_results = {check["command"]: check["ok"] for check in account.checks}
    details = [Paragraph(_with_code(account.grade_in_full))] if account.proof and account.proof_reason else []
    details += [Paragraph(f"the agent was told: {one_line(note, 600)}") for note in list(notes)[-_MAX_NOTES:]]
    details += report.check_results(last_results)[-_MAX_CHECKS:]
    return Paragraph([Words(outcome, "strong"), Words(f": {about}")], children=details)


def _with_code(text: str) -> list[Words]:
    return [Words(part, "code" if number % 2 else "plain") for number, part in enumerate(text.split("`")) if part]
