"""The report as Markdown, for a pull request. Nothing from a plan, an agent or a log can be more than text in it."""

from __future__ import annotations

import os
import re

from wiggum.plan import sections
from wiggum.reporting import needs, overview
from wiggum.reporting.digest import Json
from wiggum.reporting.history import Record
from wiggum.runs import events, proof
from wiggum.system.output import one_line, printable
from wiggum.views import lines, report, style

MAX_BYTES = 60_000  # GitHub takes 65,536 characters.

_GRADES = "*Proven* means that a check fails without the work and passes with it. *Passing* means only the latter."
_ROOM_FOR_A_HEADING = 100
_MAX_CHECKS = 8  # for one task
_MAX_DETAILS = 3000  # characters
_INVISIBLE = "\u200b"
# A forge acts on these: a mention, a reference to an issue, and the start of an HTML comment such as our markers.
_LIVE = re.compile(r"(?i)@(?=\w)|[#!](?=\d)|\bGH(?=-\d)|/(?:issues|pull)(?=/\d)|<!(?=--)")
_MARKUP = re.compile(r"[\\`*\[\]<>&~$|]|(?<!\w)_|_(?!\w)")


def inert(text: str) -> str:
    return _LIVE.sub(lambda found: found[0] + _INVISIBLE, printable(text))


def _words(text: str, width: int = 300) -> str:
    return _MARKUP.sub(r"\\\g<0>", inert(one_line(text, width)))


def _fence_for(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    text = inert(one_line(text, 300))
    ticks = _fence_for(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def _block(text: str) -> str:
    text = inert(text if len(text) <= _MAX_DETAILS else "..." + text[-_MAX_DETAILS:])
    fence = _fence_for(text, 3)
    return f"{fence}text\n{text}\n{fence}"


def is_complete(record: Record) -> bool:
    """A task may have been added, or undone, since the run that completed it."""
    end = record.state.end
    return bool(end and end["status"] == "complete" and not record.plan.open_units and not record.live)


def is_ready(record: Record) -> bool:
    return is_complete(record) and not proof.open_concerns(record.state, record.place.home)


def title(record: Record) -> str:
    heading = re.search(r"(?m)^\ufeff?# +(.+)", "" if record.plan.is_json else record.plan.text)
    return inert(one_line(heading[1] if heading else f"Carry out {os.path.basename(record.place.subject)}", 200))


def text(record: Record, room: int = MAX_BYTES) -> str:
    """If it does not fit in so many bytes, the lists are cut short between their items."""
    whole = overview.of(record)
    issue = sections.source_issue(record.plan)
    head = _headline(record)
    foot = [f"Cost: {report.usage(whole)}, in {report.duration(whole['seconds'])}."]
    if issue:
        foot.append(f"Closes #{issue}" if is_complete(record) else f"Part of #{issue}.")
    why_not = {task["id"]: task["why"] for task in whole["not_started"]}
    lists = {
        "Needs you": [_need(need) + "\n" for need in needs.of_a_report(record)],
        "Tasks": [_task(task, why_not.get(task["id"], "")) for task in whole["tasks"]],
        "Where to look": [
            f"- {_words(proof.headline(note), 500)}" for task in whole["tasks"] for note in task["notes"]
        ],
        "Remarks": [f"- {_words(remark, 600)}" for remark in (record.state.end["remarks"] if record.state.end else ())],
    }
    room -= len("\n\n".join([head, *foot]).encode()) + _ROOM_FOR_A_HEADING * len(lists)
    parts = [head]
    for heading, items in lists.items():
        kept = _that_fit(items, room // 2 if heading == "Needs you" else room)
        room -= sum(len(item.encode()) + 1 for item in kept)
        if len(kept) < len(items):
            kept.append(f"\n{len(items) - len(kept)} more are left out. See `wiggum report`.")
        if items:
            parts.append(f"### {heading}\n\n" + "\n".join(kept).strip())
    return "\n\n".join([*parts, *foot])


def _that_fit(items: list[str], room: int) -> list[str]:
    kept = []
    for item in items:
        room -= len(item.encode()) + 1
        if room < 0:
            break
        kept.append(item)
    return kept


def _headline(record: Record) -> str:
    counts = record.plan.counts
    done = f"{counts.done}/{counts.total} done" if counts.total else ""
    tally = proof.outcome(record.state, record.place.home)["proof"]
    state = "complete" if is_complete(record) else "not complete"
    line = f"**{_words(os.path.basename(record.place.subject))} is {state}.** {style.dotted(done, tally)}"
    return f"{line}\n\n{_GRADES}"


def _need(need: events.Need) -> str:
    label, remedy = lines.NEED_WORDS[need["kind"]]
    parts = [f"**{label}:** {_words(need['what'], 1000)}"]
    if need["details"]:
        parts.append(_block(need["details"]))
    return "\n\n".join([*parts, f"{remedy}: {_code(need['command'])}"])


def _task(account: Json, why_not_started: str) -> str:
    """These are no checkboxes, since a person who ticked one would change nothing."""
    outcome = report.outcome(account)
    if why_not_started:
        outcome += f", since {_words(why_not_started)}"
    commits = " ".join(style.short_sha(commit["sha"]) for commit in account["commits"][-3:])
    headline = f"**{outcome}**: {_words(account['task'])}"
    rows = ["- " + style.dotted(headline, commits, report.spent(account))]
    last_results = {check["command"]: check["ok"] for check in account["checks"]}
    for command, ok in list(last_results.items())[-_MAX_CHECKS:]:
        rows.append(f"  - {'passed' if ok else 'FAILED'}: {_code(command)}")
    return "\n".join(rows)
