"""What a run did, as text."""

from __future__ import annotations

import os
import shlex

from wiggum import agents
from wiggum.reporting.digest import Json
from wiggum.runs import events, proof
from wiggum.system import clock, files
from wiggum.system.output import one_line
from wiggum.views import style

HEADINGS = ("Task", "Result", "Attempts", "Checks", "Commit", "Time", "Tokens", "Cost", "Grade")
_WITH_DETAILS = ("Concerns", "Accepted", "For the reviewer")  # An item of these lists may have further lines.
_BRIEF = 10  # seconds; a shorter time is given in tenths
_COMMITS_SHOWN = 3
_CELL_WIDTH = 40
_LINE_WIDTH = 2000


def text(run: Json) -> str:
    blocks = [
        [f"{label}: {one_line(value, _LINE_WIDTH)}" for label, value in facts(run).items()],
        _table(run),
    ]
    for heading, items in notes(run).items():
        indented = []
        for item in items:
            first, *details = item.split("\n") if heading in _WITH_DETAILS else [item]
            indented += [f"  {one_line(first, _LINE_WIDTH)}", *(f"  {line}" for line in details)]
        blocks.append([f"{heading}:", *indented])
    return style.paragraphs(blocks)


def duration(seconds: float) -> str:
    return f"{seconds:.1f}s" if seconds < _BRIEF else clock.span(seconds)


def facts(run: Json) -> dict[str, str]:
    """The lines that come before the table, by label."""
    rows = {
        "Plan": files.shown(run["plan"]),
        "State": _state(run),
        "Reason": run["reason"],
        "Grades": run["proof"],
        "Started": f"{clock.stamp(run['started'])}, with {run['agent']}",
        "Took": duration(run["seconds"]),
        "Where the time went": _time_spent(run),
        "Usage": _usage(run),
    }
    return {label: value for label, value in rows.items() if value}


def _state(run: Json) -> str:
    words: str = run["state"]
    if run["status"] == "complete" and run.get("verified") is False:
        words += " (unverified)"
    return words


def _time_spent(run: Json) -> str:
    words = ", ".join(f"{kind} {duration(seconds)}" for kind, seconds in run["time"].items())
    if any(span["worker"] for span in run["timeline"]):
        words += " (summed over workers)"
    return words


def _usage(run: Json) -> str:
    words = f"{run['calls']} agent calls, {run['tokens']:,} tokens"
    if run["cost"] is not None:
        words += f", {style.money(run['cost'])}"
    return words


def accounts(run: Json) -> list[Json]:
    """The table has a row for each task, and one for anything that was done outside them."""
    found = list(run["tasks"])
    outside = run["outside_tasks"]
    if outside["calls"] or outside["checks"] or outside["commits"]:
        found.append(outside)
    return found


def _table(run: Json) -> list[str]:
    rows = []
    for account in accounts(run):
        rows.append([one_line(cell, _CELL_WIDTH) for cell in cells(account)])
    if not rows:
        return []
    headings = [heading.upper() for heading in HEADINGS]
    return style.columns([headings, *rows])


def cells(account: Json) -> list[str]:
    commits = [style.short_sha(commit["sha"]) for commit in account["commits"][-_COMMITS_SHOWN:]]
    return [
        account["task"],
        account["result"] or "-",
        str(account["attempts"] or "-"),
        _check_tally(account["checks"]),
        " ".join(commits) or "-",
        duration(account["seconds"]),
        f"{account['tokens']:,}",
        style.money(account["cost"]),
        account["proof"] or "-",
    ]


def _check_tally(checks: list[Json]) -> str:
    if not checks:
        return "-"
    passed = sum(check["ok"] for check in checks)
    failed = len(checks) - passed
    if failed:
        return f"{passed} passed, {failed} failed"
    return f"{passed} passed"


def notes(run: Json) -> dict[str, list[str]]:
    """The lists that follow the table, by heading."""
    lists = {
        "Concerns": _findings(run, "concerns"),
        "Accepted": [_finding(found) for found in run["accepted"]],
        "For the reviewer": _findings(run, "notes"),
        "Checks that failed": _failed_checks(run),
        "The guard": [_guard_note(finding) for finding in run["guard"]],
        "Remarks": run["remarks"],
        "Reopen a session": _last_sessions(run),
    }
    return {heading: items for heading, items in lists.items() if items}


def _findings(run: Json, kind: str) -> list[str]:
    return [_finding(found) for account in (*run["tasks"], run) for found in account[kind]]


def _finding(found: events.Described) -> str:
    return "\n".join(proof.in_full(found))


def _failed_checks(run: Json) -> list[str]:
    failures = []
    for account in accounts(run):
        for check in account["checks"]:
            failure = f"{account['task']}: {check['command']}"
            if not check["ok"] and failure not in failures:
                failures.append(failure)
    return failures


def _guard_note(finding: Json) -> str:
    note = f"The agent {finding['what']}."
    if finding["undone"]:
        note += " Undone."
    if finding["saved"]:
        note += f" Saved in {files.shown(finding['saved'])}"
    return note


def _last_sessions(run: Json) -> list[str]:
    lines = []
    for account in accounts(run):
        if account["sessions"]:
            command = _reopening_command(account["sessions"][-1])
            lines.append(f"{one_line(account['task'], _CELL_WIDTH)}: {command}")
    return lines


def _reopening_command(session: Json) -> str:
    agent = agents.AGENTS.get(session["agent"])
    if agent is None:
        return ""
    # Some agents find a session only from the folder where it began. A worktree is gone by now.
    folder = session["cwd"]
    commands = []
    if not os.path.isdir(folder):
        commands.append(f"mkdir -p {shlex.quote(folder)}")
    if folder != os.getcwd():
        commands.append(f"cd {shlex.quote(folder)}")
    commands.append(f"{agent.reopen} {shlex.quote(session['session'])}")
    return " && ".join(commands)
