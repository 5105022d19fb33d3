"""What a run did, as text."""

from __future__ import annotations

import os
import shlex

from wiggum import agents
from wiggum.runs.digest import Json
from wiggum.system import clock, files
from wiggum.system.output import one_line
from wiggum.views import style

HEADINGS = ("Task", "Result", "Attempts", "Checks", "Commit", "Time", "Tokens", "Cost")


def duration(seconds: float) -> str:
    return f"{seconds:.1f}s" if seconds < 10 else clock.span(seconds)


def facts(run: Json) -> dict[str, str]:
    spent = ", ".join(f"{kind} {duration(seconds)}" for kind, seconds in run["time"].items())
    rows = {
        "Plan": files.shown(run["plan"]),
        "State": run["state"] + " (unverified)" * (run["status"] == "complete" and run.get("verified") is False),
        "Reason": run["reason"],
        "Started": f"{clock.stamp(run['started'])}, with {run['agent']}",
        "Took": duration(run["seconds"]),
        "Where the time went": spent + " (summed over workers)" * any(span["worker"] for span in run["timeline"]),
        "Usage": f"{run['calls']} agent calls, {run['tokens']:,} tokens"
        + f", {style.money(run['cost'])}" * (run["cost"] is not None),
    }
    return {label: value for label, value in rows.items() if value}


def accounts(run: Json) -> list[Json]:
    other = run["outside_tasks"]
    return [*run["tasks"], *[other] * bool(other["calls"] or other["checks"] or other["commits"])]


def cells(task: Json) -> list[str]:
    passed = sum(check["ok"] for check in task["checks"])
    failed = len(task["checks"]) - passed
    return [
        task["task"],
        task["result"] or "-",
        str(task["attempts"] or "-"),
        f"{passed} passed" + f", {failed} failed" * bool(failed) if task["checks"] else "-",
        " ".join(commit["sha"][:7] for commit in task["commits"][-3:]) or "-",
        duration(task["seconds"]),
        f"{task['tokens']:,}",
        style.money(task["cost"]),
    ]


def reopening(session: Json) -> str:
    agent = agents.AGENTS.get(session["agent"])
    folder = shlex.quote(session["cwd"])  # Some agents find a session only from there. A worktree is gone by now.
    elsewhere = f"mkdir -p {folder} && " * (not os.path.isdir(session["cwd"]))
    elsewhere += f"cd {folder} && " * (session["cwd"] != os.getcwd())
    return f"{elsewhere}{agent.reopen} {shlex.quote(session['session'])}" if agent else ""


def notes(run: Json) -> dict[str, list[str]]:
    """The lists that follow the table, by heading."""
    guard = [
        f"The agent {it['what']}."
        + " Undone." * it["undone"]
        + f" Saved in {files.shown(it['saved'])}" * bool(it["saved"])
        for it in run["guard"]
    ]
    failed = {
        f"{it['task']}: {check['command']}": 0 for it in accounts(run) for check in it["checks"] if not check["ok"]
    }
    sessions = [
        f"{one_line(it['task'], 40)}: {reopening(last)}" for it in accounts(run) for last in it["sessions"][-1:]
    ]
    found = {
        "Checks that failed": list(failed),
        "The guard": guard,
        "Remarks": run["remarks"],
        "Reopen a session": sessions,
    }
    return {heading: items for heading, items in found.items() if items}


def text(run: Json) -> str:
    rows = [[one_line(cell, 40) for cell in cells(task)] for task in accounts(run)]
    blocks = [
        [f"{label}: {one_line(value, 2000)}" for label, value in facts(run).items()],
        style.columns([[heading.upper() for heading in HEADINGS], *rows]) if rows else [],
        *([f"{heading}:", *(f"  {one_line(it, 2000)}" for it in items)] for heading, items in notes(run).items()),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)
