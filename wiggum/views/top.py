"""The table of runs."""

from __future__ import annotations

from typing import NamedTuple

from wiggum.runs.run_status import KINDS
from wiggum.system import clock, files
from wiggum.system.output import one_line
from wiggum.views import style
from wiggum.views.status import Record

_HEADINGS = ("PLAN", "PID", "STATE", "ACTIVITY", "RSS", "CPU")
_NO_RUNS = "No wiggum runs found (in flight, or recorded here)."
_RANKS = {kind: rank for rank, kind in enumerate(KINDS)}
_KB_PER_MB = 1024
_KB_PER_GB = 1024 * 1024
_CELL_WIDTH = 4000
_MIN_PLAN_WIDTH = 12
_BAR_WIDTH = 10
_PROBLEMS_SHOWN = 3
_ELLIPSIS = "..."


class Machine(NamedTuple):
    load: float | None
    cores: int | None
    swap_kb: tuple[int, int] | None  # used, total


def ordered(runs: list[Record]) -> list[Record]:
    return sorted(runs, key=_sort_key)


def _sort_key(run: Record) -> tuple[int, str, str]:
    rank = _RANKS.get(run["kind"], len(_RANKS))  # Another machine's wiggum may know more kinds.
    return rank, run["host"] or "", run["plan"]


def table(runs: list[Record], machine: Machine) -> str:
    if not runs:
        return f"{_NO_RUNS}\n{_footer(runs, machine)}"
    rows = [[*_HEADINGS, "TASKS"]]
    for run in runs:
        rows.append([*_cells(run), _tally(run)])
    return "\n".join([*style.columns(rows, style.terminal_width(style.STDOUT)), _footer(runs, machine)])


def screen(runs: list[Record], machine: Machine, problems: list[str], width: int, height: int) -> list[str]:
    """The table with each run's progress, in no more lines and columns than the terminal has."""
    bottom = [one_line(problem, width) for problem in problems[:_PROBLEMS_SHOWN]]
    bottom.append(_footer(runs, machine))
    body = _runs_that_fit(runs, width, height - len(bottom)) if runs else [_NO_RUNS]
    lines = body + bottom
    return [line[:width] for line in lines[:height]]


def _runs_that_fit(runs: list[Record], width: int, height: int) -> list[str]:
    heading, *rows = _narrow_table(runs, width)
    lines = [heading]
    hidden = 0
    for run, row in zip(runs, rows):
        block = [row, *_details(run)]
        if hidden or len(lines) + len(block) >= height:
            hidden += 1
        else:
            lines += block
    if hidden:
        lines.append(f"and {hidden} more")
    return lines


def _narrow_table(runs: list[Record], width: int) -> list[str]:
    """Shorten the names of the plans to leave room for the other columns."""
    rows = [list(_HEADINGS)]
    rows += [_cells(run) for run in runs]
    other_columns = style.columns([row[1:] for row in rows])
    taken = len(style.COLUMN_GAP) + max(len(line) for line in other_columns)
    room = max(_MIN_PLAN_WIDTH, width - taken)
    for row in rows:
        row[0] = _cut_from_the_left(row[0], room)
    return style.columns(rows)


def _cut_from_the_left(text: str, width: int) -> str:
    if len(text) <= width:
        return text
    kept = width - len(_ELLIPSIS)
    return _ELLIPSIS + text[-kept:]


def _cells(run: Record) -> list[str]:
    plan = f"{run['host']}:{run['plan']}" if run["host"] else files.shown(run["plan"])
    pid = str(run["pid"] or "-")
    activity = "-" if run["idle_seconds"] is None else clock.span(run["idle_seconds"])
    memory = "-" if run["rss_kb"] is None else _size(run["rss_kb"])
    cpu = "-" if run["cpu_percent"] is None else f"{run['cpu_percent']:.1f}%"
    cells = [plan, pid, run["state"], activity, memory, cpu]
    return [one_line(cell, _CELL_WIDTH) for cell in cells]


def _size(kb: float) -> str:
    if kb >= _KB_PER_GB:
        return f"{kb / _KB_PER_GB:.1f}G"
    return f"{kb / _KB_PER_MB:.1f}M"


def _tally(run: Record) -> str:
    tasks = run["tasks"]
    if tasks:
        text = f"{tasks['done']}/{tasks['total']} done"
        if tasks["remaining"]:
            text += f", {tasks['remaining']} left"
        if tasks["dropped"]:
            text += f", {tasks['dropped']} dropped"
    elif run["iteration"]:
        text = f"iteration {run['iteration']}"
    else:
        text = "-"
    return one_line(text, _CELL_WIDTH)


def _details(run: Record) -> list[str]:
    """The lines under a run's row: its progress, and then each worker's task."""
    activity = "" if run["workers"] else style.dotted(run["phase"], run["task"])
    spent = style.spending(run["cost"], run["tokens"])
    lines = [style.dotted(_progress_bar(run), spent, activity)]
    for worker, task in run["workers"].items():
        lines.append(f"w{worker}: {task}")
    return [f"  {one_line(line, width=400)}" for line in lines if line]


def _progress_bar(run: Record) -> str:
    tasks = run["tasks"]
    if not tasks or not tasks["total"]:
        return ""
    closed = tasks["total"] - tasks["remaining"]
    filled = _BAR_WIDTH * closed // tasks["total"]
    bar = "#" * filled + "." * (_BAR_WIDTH - filled)
    return f"[{bar}] {tasks['done']}/{tasks['total']}"


def _footer(runs: list[Record], machine: Machine) -> str:
    parts = []
    if machine.load is not None and machine.cores:
        parts.append(f"load {machine.load:.1f} / {machine.cores} cores")
    used, total = machine.swap_kb or (0, 0)
    if total:
        parts.append(f"swap {_size(used)} of {_size(total)} ({used / total:.0%})")
    active = [run for run in runs if run["live"] and run["kind"] != "scheduled"]
    noun = "run" if len(active) == 1 else "runs"
    parts.append(f"{len(active)} {noun} active")
    return style.dotted(*parts)
