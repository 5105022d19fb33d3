"""What the runs of a plan did, as text. `run` is what `wiggum report --json` prints."""

from __future__ import annotations

import os
import shlex

from wiggum import agents
from wiggum.plan import markdown
from wiggum.reporting.digest import Json
from wiggum.reporting.overview import NOT_STARTED
from wiggum.runs import events, proof
from wiggum.system import clock, files
from wiggum.system.output import one_line
from wiggum.views import lines, style
from wiggum.views.lines import Line

_HEADINGS = ("TASK", "RESULT", "ATTEMPTS", "CHECKS", "COMMIT", "TIME", "TOKENS", "COST", "GRADE")
_TERMINAL_HEADINGS = ("ID", "TASK", "RESULT", "TRIES", "TIME", "COST")
_WITH_DETAILS = ("Accepted", "For the reviewer")  # An item of these lists may have further lines.
_BRIEF = 10  # seconds; a shorter time is given in tenths
_COMMITS_SHOWN = 3
_CELL_WIDTH = 40
_LINE_WIDTH = 2000


def text(run: Json, width: int) -> list[Line]:
    """The width is a terminal's. With none, the table has every column."""
    shown = list(lines.needs_you(run["needs_you"]))
    if shown:
        shown.append(Line(""))
    shown += [Line(f"{label}: {one_line(value, _LINE_WIDTH)}") for label, value in facts(run).items()]
    table = _terminal_table(run, width) if width else _table(run)
    if accounts(run):
        shown += map(Line, ["", *table])
    for heading, items in notes(run).items():
        shown += [Line(""), Line(f"{heading}:", style.BOLD)]
        for item in items:
            first, *details = item.split("\n") if heading in _WITH_DETAILS else [item]
            shown += [Line(f"  {one_line(first, _LINE_WIDTH)}"), *(Line(f"  {line}") for line in details)]
    return shown


def duration(seconds: float) -> str:
    return f"{seconds:.1f}s" if seconds < _BRIEF else clock.span(seconds)


def facts(run: Json) -> dict[str, str]:
    """The lines that come before the table, by label."""
    whole = run["whole_plan"]
    rows = {
        "Plan": files.shown(run["plan"]),
        "State": _state(run),
        "Reason": run["reason"],
        "Grades": run["proof"],
        "Started": f"{clock.stamp(whole['started'])}, with {run['agent']}",
        "Took": duration(whole["seconds"]),
        "Where the time went": _time_spent(run),
        "Usage": usage(whole),
    }
    if whole["runs"] > 1:
        rows["Took"] += f", in {whole['runs']} runs"
        rows["Latest run"] = f"{clock.stamp(run['started'])}, {duration(run['seconds'])}, {usage(run)}"
    return {label: value for label, value in rows.items() if value}


def _state(run: Json) -> str:
    words: str = run["state"]
    if run["status"] == "complete" and run.get("verified") is False:
        words += " (unverified)"
    return words


def _time_spent(run: Json) -> str:
    words = ", ".join(f"{kind} {duration(seconds)}" for kind, seconds in run["whole_plan"]["time"].items())
    if any(span["worker"] for span in run["timeline"]):
        words += " (summed over workers)"
    return words


def usage(run: Json) -> str:
    words = f"{run['calls']} agent calls, {run['tokens']:,} tokens"
    if run["cost"] is not None:
        words += f", {style.money(run['cost'])}"
    return words


def accounts(run: Json) -> list[Json]:
    """The table has a row for each task that has started, and one for anything that was done outside them."""
    whole = run["whole_plan"]
    found = [account for account in whole["tasks"] if account["result"] != NOT_STARTED]
    outside = whole["outside_tasks"]
    if outside["calls"] or outside["checks"] or outside["commits"]:
        found.append(outside)
    return found


def _table(run: Json) -> list[str]:
    rows = [[one_line(cell, _CELL_WIDTH) for cell in _cells(account)] for account in accounts(run)]
    return style.columns([_HEADINGS, *rows])


def _terminal_table(run: Json, width: int) -> list[str]:
    rows = []
    for account in accounts(run):
        figures = [str(account["attempts"] or "-"), duration(account["seconds"]), spent(account) or "-"]
        rows.append([one_line(account.get("id", ""), 12), one_line(title(account), width), outcome(account), *figures])
    return style.columns([_TERMINAL_HEADINGS, *rows], width)


def title(account: Json) -> str:
    """Less the id, which is shown beside it."""
    name: str = account["task"]
    identifier, wording = markdown.split_id(name)
    return wording.strip() if identifier and identifier == account.get("id") and wording.strip() else name


def outcome(account: Json) -> str:
    """The grade of a task that is done, or else its result."""
    words: str = account["proof"] or account["result"] or "-"
    if account["concerns"]:
        words += f", {proof.tally((), len(account['concerns']))}"
    return words


def spent(account: Json) -> str:
    return style.spending(account["cost"], account["tokens"])


def _cells(account: Json) -> list[str]:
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
        "Not started": [f"{task['task']}: {task['why']}" for task in run["whole_plan"]["not_started"]],
        "Accepted": [_finding(found) for found in run["accepted"]],
        "For the reviewer": [_finding(found) for account in accounts(run) for found in account["notes"]],
        "Checks that failed": _failed_checks(run),
        "The guard": [_guard_note(finding) for finding in run["whole_plan"]["guard"]],
        "Remarks": run["remarks"],
        "Reopen a session": _last_sessions(run),
    }
    return {heading: items for heading, items in lists.items() if items}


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
    found = []
    for account in accounts(run):
        authors = [session for session in account["sessions"] if session["role"] == "author"]
        if authors:
            command = _reopening_command(authors[-1])
            found.append(f"{one_line(account['task'], _CELL_WIDTH)}: {command}")
    return found


def _reopening_command(session: Json) -> str:
    agent = agents.AGENTS.get(session["agent"])
    if agent is None:
        return ""
    folder, template = session["cwd"], agent.reopen
    if not os.path.isdir(folder):  # The copy is gone, and its work is in the user's folder.
        folder, template = os.getcwd(), agent.reopen_elsewhere or template
    command = template.format(id=shlex.quote(session["session"]), short_id=shlex.quote(session["session"][:8]))
    return command if folder == os.getcwd() else f"cd {shlex.quote(folder)} && {command}"
