"""What a run did, as one self-contained page with a timeline."""

from __future__ import annotations

import html
import os
import string
from collections import defaultdict
from collections.abc import Iterable

from wiggum.reporting.digest import OUTSIDE_TASKS, Json
from wiggum.system import files
from wiggum.system.output import printable
from wiggum.views import report

_AXIS_PARTS = 4
_SHORTEST_RUN = 0.001  # seconds; the timeline divides by the run's length


def page(run: Json) -> str:
    template = string.Template(files.packaged("templates/report.html"))
    return template.substitute(
        title=_escaped(os.path.basename(run["plan"])),
        mood=_mood(run),
        state=_escaped(run["state"]),
        facts=_facts(run),
        timeline=_timeline(run),
        headings=_elements("th", report.HEADINGS),
        rows=_rows(run),
        notes=_notes(run),
    )


def _escaped(text: str) -> str:
    return html.escape(printable(text))


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{_escaped(text)}</{tag}>"


def _elements(tag: str, texts: Iterable[str]) -> str:
    return "".join(_element(tag, text) for text in texts)


def _mood(run: Json) -> str:
    """The CSS class that colours the run's state."""
    if not run["status"]:
        return "open"
    return "good" if run["status"] == "complete" else "bad"


def _facts(run: Json) -> str:
    lines = []
    for label, value in report.facts(run).items():
        lines.append(_element("dt", label) + _element("dd", value))
    return "\n".join(lines)


def _rows(run: Json) -> str:
    lines = []
    for account in report.accounts(run):
        cells = _elements("td", report.cells(account))
        lines.append(f"<tr>{cells}</tr>")
    return "\n".join(lines)


def _notes(run: Json) -> str:
    lines = []
    for heading, items in report.notes(run).items():
        lines.append(f"{_element('h2', heading)}<ul>{_elements('li', items)}</ul>")
    return "\n".join(lines)


def _timeline(run: Json) -> str:
    """Each task has a lane. In parallel work, the lane names its worker too."""
    total = max(run["seconds"], _SHORTEST_RUN)
    lanes: dict[str, list[str]] = defaultdict(list)
    for span in run["timeline"]:
        lanes[_lane_name(span)].append(_bar(span, total))
    lines = [_lane(name, bars) for name, bars in lanes.items()]
    lines.append(_axis(total))
    return "\n".join(lines)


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
