"""The page to review from: what needs you, then each task with its story and its diff. It is one offline file."""

from __future__ import annotations

import os
import string
from collections import defaultdict

from wiggum.reporting import needs
from wiggum.reporting.account import Account
from wiggum.reporting.chapters import OUTSIDE_TASKS, PastRun, Span
from wiggum.reporting.commits import TaskCommits
from wiggum.reporting.history import History
from wiggum.system import files
from wiggum.views import html, lines, report, story, style
from wiggum.views.html import element, escaped

_AXIS_PARTS = 4
_SHORTEST_RUN = 0.001  # seconds; the timeline divides by the run's length
_MOODS = {
    "proven": "good",
    "passing": "fair",
    "unchecked": "fair",
    "done": "fair",
    "blocked": "bad",
    "failed": "bad",
    "no progress": "bad",
}


def page(history: History, state: str, commits: TaskCommits | None) -> str:
    template = string.Template(files.packaged("templates/report.html"))
    spent = style.spending(history.usage["cost"], history.usage["tokens"])
    needed = [f'<div class="need">{html.of([lines.need_paragraph(need)])}</div>' for need in needs.of_a_report(history)]
    return template.substitute(
        title=escaped(os.path.basename(history.place.subject)),
        mood=_mood(history.runs[-1]),
        state=escaped(state),
        headline=escaped(style.dotted(history.tally, report.duration(history.seconds), spent)),
        needs="\n".join(needed) or element("p", "Nothing.", "quiet"),
        tasks="\n".join(_task(history, account, commits) for account in history.accounts.values()),
        facts=html.of([report.facts(history, state)]),
        timeline=_timeline(history.runs[-1]),
        notes=html.of(report.lists(history)),
    )


def _mood(run: PastRun) -> str:
    """The CSS class that colours the run's state."""
    if run.end is None:
        return "open"
    return "good" if run.end["status"] == "complete" else "bad"


def _task(history: History, account: Account, commits: TaskCommits | None) -> str:
    name = history.name_of(account)
    mood = "warn" if account.concerns else _MOODS.get(account.proof or account.result, "idle")
    figures = style.dotted(report.duration(account.seconds), report.spent(account)) if account.attempts else ""
    summary = [
        element("span", name, "id"),
        element("span", report.title(account, name), "title"),
        element("small", report.outcome(account), f"badge {mood}"),
        element("span", figures, "figures"),
    ]
    body = html.of(story.sections(history, account.key, commits))
    if not body:
        why = history.not_started.get(account.key)
        body = element("p", f"Not started: {why}." if why else "No attempt is on record.", "quiet")
    return f'<details><summary>{"".join(summary)}</summary><div class="story">{body}</div></details>'


def _timeline(run: PastRun) -> str:
    """Each task has a lane. In parallel work, the lane names its worker too."""
    total = max(run.seconds, _SHORTEST_RUN)
    lanes: dict[str, str] = defaultdict(str)
    for span in run.timeline:
        worker = f"worker {span.worker}: " if span.worker else ""
        lanes[escaped(worker + (span.task or OUTSIDE_TASKS))] += _bar(span, total)
    rows = [f'<div title="{label}">{label}</div><div class="lane">{bars}</div>' for label, bars in lanes.items()]
    axis = "".join(element("span", report.duration(total * part / _AXIS_PARTS)) for part in range(_AXIS_PARTS + 1))
    return "\n".join([*rows, f'<div></div><div class="axis">{axis}</div>'])


def _bar(span: Span, total: float) -> str:
    css_class = span.kind if span.ok else "failed"
    left = 100 * max(0, span.start) / total
    width = 100 * span.seconds / total
    title = escaped(f"{span.label}: {report.duration(span.seconds)}")
    return f'<i class="{css_class}" style="left:{left:.2f}%;width:{width:.2f}%" title="{title}"></i>'
