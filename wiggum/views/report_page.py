"""What a run did, as one self-contained page with a timeline."""

from __future__ import annotations

import html
import os
import string
from collections import defaultdict
from collections.abc import Iterable

from wiggum.runs.digest import Json
from wiggum.system import files
from wiggum.system.output import printable
from wiggum.views import report


def _text(value: str) -> str:
    return html.escape(printable(value))


def _each(tag: str, values: Iterable[str]) -> str:
    return "".join(f"<{tag}>{_text(value)}</{tag}>" for value in values)


def _timeline(run: Json) -> str:
    """A lane per task. In parallel work, each names its worker."""
    total, lanes = max(run["seconds"], 0.001), defaultdict(list)
    for span in run["timeline"]:
        place = f"left:{100 * span['start'] / total:.2f}%;width:{100 * span['seconds'] / total:.2f}%"
        title = _text(f"{span['label']}: {report.duration(span['seconds'])}")
        lane = f"worker {span['worker']}: " * bool(span["worker"]) + (span["task"] or "(outside tasks)")
        lanes[lane].append(
            f'<i class="{_text(span["kind"]) if span["ok"] else "failed"}" style="{place}" title="{title}"></i>'
        )
    rows = [
        f'<div title="{_text(lane)}">{_text(lane)}</div><div class="lane">{"".join(bars)}</div>'
        for lane, bars in lanes.items()
    ]
    ticks = _each("span", (report.duration(total * part / 4) for part in range(5)))
    return "\n".join([*rows, f'<div></div><div class="axis">{ticks}</div>'])


def page(run: Json) -> str:
    notes = report.notes(run).items()
    return string.Template(files.packaged("templates/report.html")).substitute(
        title=_text(os.path.basename(run["plan"])),
        mood="good" if run["status"] == "complete" else "bad" if run["status"] else "open",
        state=_text(run["state"]),
        facts="\n".join(_each("dt", [label]) + _each("dd", [value]) for label, value in report.facts(run).items()),
        timeline=_timeline(run),
        headings=_each("th", report.HEADINGS),
        rows="\n".join(f"<tr>{_each('td', report.cells(task))}</tr>" for task in report.accounts(run)),
        notes="\n".join(f"{_each('h2', [heading])}<ul>{_each('li', items)}</ul>" for heading, items in notes),
    )
