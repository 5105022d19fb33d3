"""The page to review from: what needs you, then each task with its story and its diff. It is one offline file."""

from __future__ import annotations

import html
import os
import string
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from wiggum.reporting.commits import Change
from wiggum.reporting.digest import OUTSIDE_TASKS, Json
from wiggum.runs import events
from wiggum.system import files
from wiggum.system.output import printable
from wiggum.views import lines, report, story, style
from wiggum.views.story import Passage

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


class Told(NamedTuple):
    """What a task opens onto."""

    passages: list[Passage]
    changes: list[Change]


def page(run: Json, told: Mapping[str, Told]) -> str:
    template = string.Template(files.packaged("templates/report.html"))
    whole = run["whole_plan"]
    why_not = {task["id"]: task["why"] for task in whole["not_started"]}
    return template.substitute(
        title=_escaped(os.path.basename(run["plan"])),
        mood=_mood(run),
        state=_escaped(run["state"]),
        headline=_escaped(style.dotted(run["proof"], report.duration(whole["seconds"]), report.spent(whole))),
        needs="\n".join(map(_need, run["needs_you"])) or _element("p", "Nothing.", "quiet"),
        tasks="\n".join(_task(task, told[task["key"]], why_not.get(task["id"], "")) for task in whole["tasks"]),
        facts=_facts(run),
        timeline=_timeline(run),
        notes=_notes(run),
    )


def _escaped(text: str) -> str:
    return html.escape(printable(text))


def _element(tag: str, text: str, css_class: str = "") -> str:
    """The class is always one of ours."""
    attribute = f' class="{css_class}"' if css_class else ""
    return f"<{tag}{attribute}>{_escaped(text)}</{tag}>"


def _elements(tag: str, texts: Iterable[str]) -> str:
    return "".join(_element(tag, text) for text in texts)


def _mood(run: Json) -> str:
    """The CSS class that colours the run's state."""
    if not run["status"]:
        return "open"
    return "good" if run["status"] == "complete" else "bad"


def _quotation(text: str) -> str:
    return _element("pre", text) if text.strip() else ""


def _need(need: events.Need) -> str:
    label, remedy = lines.NEED_WORDS[need["kind"]]
    headline = f"<p>{_element('b', label + ':')} {_escaped(need['what'])}</p>"
    command = f"<p>{_element('span', remedy + ':', 'quiet')} {_element('code', need['command'])}</p>"
    return f'<div class="need">{headline}{_quotation(need["details"])}{command}</div>'


def _task(account: Json, told: Told, why_not_started: str) -> str:
    mood = "warn" if account["concerns"] else _MOODS.get(account["proof"] or account["result"], "idle")
    figures = style.dotted(report.duration(account["seconds"]), report.spent(account)) if account["attempts"] else ""
    summary = [
        _element("span", account["id"], "id"),
        _element("span", report.title(account), "title"),
        _element("small", report.outcome(account), f"badge {mood}"),
        _element("span", figures, "figures"),
    ]
    body = [*map(_passage, told.passages), *map(_change, told.changes)]
    if not body:
        body = [
            _element(
                "p", f"Not started: {why_not_started}." if why_not_started else "No attempt is on record.", "quiet"
            )
        ]
    return f'<details><summary>{"".join(summary)}</summary><div class="story">{"".join(body)}</div></details>'


def _passage(passage: Passage) -> str:
    tag = "h3" if passage.tone == "heading" else "p"
    return _element(tag, passage.text, f"is-{passage.tone}") + _quotation(passage.quotation)


def _change(change: Change) -> str:
    title, _, message = change.title.partition("\n")
    rows = "".join(_element("span", line or " ", kind) for kind, line in story.diff_lines(change.diff))
    diff = f'<pre class="diff"><code>{rows}</code></pre>' if change.diff else ""
    return _element("h3", title) + _quotation(message.strip()) + diff


def _facts(run: Json) -> str:
    return "\n".join(_element("dt", label) + _element("dd", value) for label, value in report.facts(run).items())


def _notes(run: Json) -> str:
    sections = [
        f"{_element('h2', heading)}<ul>{_elements('li', items)}</ul>" for heading, items in report.notes(run).items()
    ]
    return "\n".join(sections)


def _timeline(run: Json) -> str:
    """Each task has a lane. In parallel work, the lane names its worker too."""
    total = max(run["seconds"], _SHORTEST_RUN)
    lanes: dict[str, list[str]] = defaultdict(list)
    for span in run["timeline"]:
        lanes[_lane_name(span)].append(_bar(span, total))
    return "\n".join([*(_lane(name, bars) for name, bars in lanes.items()), _axis(total)])


def _lane_name(span: Json) -> str:
    task: str = span["task"] or OUTSIDE_TASKS
    if span["worker"]:
        return f"worker {span['worker']}: {task}"
    return task


def _lane(name: str, bars: list[str]) -> str:
    label = _escaped(name)
    return f'<div title="{label}">{label}</div><div class="lane">{"".join(bars)}</div>'


def _bar(span: Json, total: float) -> str:
    css_class = _escaped(span["kind"]) if span["ok"] else "failed"
    left = 100 * span["start"] / total
    width = 100 * span["seconds"] / total
    title = _escaped(f"{span['label']}: {report.duration(span['seconds'])}")
    return f'<i class="{css_class}" style="left:{left:.2f}%;width:{width:.2f}%" title="{title}"></i>'


def _axis(total: float) -> str:
    times = [report.duration(total * part / _AXIS_PARTS) for part in range(_AXIS_PARTS + 1)]
    return f'<div></div><div class="axis">{_elements("span", times)}</div>'
