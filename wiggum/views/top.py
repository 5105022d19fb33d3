"""The table of runs."""

from __future__ import annotations

from typing import NamedTuple

from wiggum.runs.standing import KINDS
from wiggum.system import clock, files
from wiggum.system.output import one_line
from wiggum.views import style
from wiggum.views.status import Record

_BAR = 10


class Machine(NamedTuple):
    load: float | None
    cores: int | None
    swap_kb: tuple[int, int] | None


def ordered(records: list[Record]) -> list[Record]:
    rank = {kind: index for index, kind in enumerate(KINDS)}
    return sorted(records, key=lambda it: (rank.get(it["kind"], len(rank)), it["host"] or "", it["plan"]))


def size(kb: float) -> str:
    return f"{kb / 2**20:.1f}G" if kb >= 2**20 else f"{kb / 1024:.1f}M"


def _tally(run: Record) -> str:
    tasks = run["tasks"]
    if not tasks:
        return f"iteration {run['iteration']}" if run["iteration"] else "-"
    left, dropped = (
        f", {tasks[key]} {word}" * bool(tasks[key]) for key, word in (("remaining", "left"), ("dropped", "dropped"))
    )
    return f"{tasks['done']}/{tasks['total']} done{left}{dropped}"


def row(run: Record) -> dict[str, str]:
    cells = {
        "PLAN": f"{run['host']}:{run['plan']}" if run["host"] else files.shown(run["plan"]),
        "PID": str(run["pid"] or "-"),
        "STATE": run["state"],
        "ACTIVITY": "-" if run["idle_seconds"] is None else clock.span(run["idle_seconds"]),
        "RSS": "-" if run["rss_kb"] is None else size(run["rss_kb"]),
        "CPU": "-" if run["cpu_percent"] is None else f"{run['cpu_percent']:.1f}%",
        "TASKS": _tally(run),
    }
    return {name: one_line(cell, 4000) for name, cell in cells.items()}


def footer(runs: list[Record], machine: Machine) -> str:
    parts = [f"load {machine.load:.1f} / {machine.cores} cores"] if machine.load is not None and machine.cores else []
    if machine.swap_kb and machine.swap_kb[1]:
        used, total = machine.swap_kb
        parts.append(f"swap {size(used)} of {size(total)} ({used / total:.0%})")
    active = sum(run["live"] and run["kind"] != "scheduled" for run in runs)
    return " · ".join([*parts, f"{active} run{'s' * (active != 1)} active"])


def table(runs: list[Record], machine: Machine) -> str:
    if not runs:
        return f"No wiggum runs found (in flight, or recorded here).\n{footer(runs, machine)}"
    rows = list(map(row, runs))
    return "\n".join([*style.columns([list(rows[0]), *(list(it.values()) for it in rows)]), footer(runs, machine)])


def _details(run: Record) -> list[str]:
    tasks, bar = run["tasks"], ""
    if tasks and tasks["total"]:
        filled = _BAR * (tasks["total"] - tasks["remaining"]) // tasks["total"]
        bar = f"[{'#' * filled}{'.' * (_BAR - filled)}] {tasks['done']}/{tasks['total']}"
    doing = "" if run["workers"] else " · ".join(filter(None, [run["phase"], run["task"]]))
    head = " · ".join(filter(None, [bar, style.spending(run["cost"], run["tokens"]), doing]))
    return [
        f"  {one_line(line, 400)}"
        for line in [head, *(f"w{it}: {task}" for it, task in run["workers"].items())]
        if line
    ]


def screen(runs: list[Record], machine: Machine, problems: list[str], width: int, height: int) -> list[str]:
    """The table with each run's progress, in no more lines and columns than the terminal has."""
    body, hidden = [table(runs, machine).split("\n")[0]], 0
    ending = [*(one_line(problem, width) for problem in problems[:3]), footer(runs, machine)]
    if runs:
        rows = [list(row(runs[0]))[:-1], *(list(row(run).values())[:-1] for run in runs)]
        room = max(12, width - 2 - max(map(len, style.columns([cells[1:] for cells in rows]))))
        head, *drawn = style.columns([[it if len(it) <= room else "..." + it[3 - room :], *rest] for it, *rest in rows])
        body = [head]
        for run, line in zip(runs, drawn):
            block = [line, *_details(run)]
            if hidden or len(body) + len(block) + len(ending) >= height:
                hidden += 1
            else:
                body += block
    return [line[:width] for line in [*body, *[f"and {hidden} more"] * bool(hidden), *ending]][:height]
