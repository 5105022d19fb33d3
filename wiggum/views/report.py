"""What the runs of a plan did, with the wordings that the page, the pull request and the summary share."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Mapping

from wiggum import agents
from wiggum.plan import markdown
from wiggum.reporting import needs
from wiggum.reporting.account import Account, Json
from wiggum.reporting.history import NOT_STARTED, History
from wiggum.runs import events, proof
from wiggum.runs.state import usage_in
from wiggum.system import clock, files
from wiggum.system.output import one_line
from wiggum.views import lines, style
from wiggum.views.document import Block, Bullets, Facts, Paragraph, Section, Words

_HEADINGS = ("TASK", "RESULT", "ATTEMPTS", "CHECKS", "COMMIT", "TIME", "TOKENS", "COST", "GRADE")
_TERMINAL_HEADINGS = ("ID", "TASK", "RESULT", "TRIES", "TIME", "COST")
_BRIEF = 10  # seconds; a shorter time is given in tenths
_COMMITS_SHOWN = 3
_CELL_WIDTH = 40
_LINE_WIDTH = 2000


def document(history: History, state: str, width: int) -> list[Block]:
    """The width is a terminal's. With none, the table has every column."""
    table = _terminal_table(history, width) if width else _table(history)
    rows = [Paragraph(row) for row in table] if _started(history) else []
    return [lines.needs_you(needs.of_a_report(history)), facts(history, state), Section("", rows), *lists(history)]


def facts(history: History, state: str) -> Facts:
    latest = history.runs[-1]
    if latest.end and latest.end["status"] == "complete" and latest.end.get("verified") is False:
        state += " (unverified)"
    time_spent = ", ".join(f"{kind} {duration(seconds)}" for kind, seconds in history.time.items())
    if any(span.worker for span in latest.timeline):
        time_spent += " (summed over workers)"
    rows = {
        "Plan": files.shown(history.place.subject),
        "State": state,
        "Reason": latest.end["reason"] if latest.end else "",
        "Grades": history.tally,
        "Started": f"{clock.stamp(history.runs[0].start['t'])}, with {latest.start['agent']}",
        "Took": duration(history.seconds),
        "Where the time went": time_spent,
        "Usage": usage(history.usage),
    }
    runs = history.usage["runs"]
    if runs > 1:
        rows["Took"] += f", in {runs} runs"
        started = clock.stamp(latest.start["t"])
        rows["Latest run"] = f"{started}, {duration(latest.seconds)}, {usage(usage_in(latest.events))}"
    return Facts({label: value for label, value in rows.items() if value})


def duration(seconds: float) -> str:
    return f"{seconds:.1f}s" if seconds < _BRIEF else clock.span(seconds)


def usage(total: events.Usage) -> str:
    words = f"{total['calls']} agent calls, {total['tokens']:,} tokens"
    if total["cost"] is not None:
        words += f", {style.money(total['cost'])}"
    return words


def title(account: Account, name: str) -> str:
    """Less the id, if that is the name that is shown beside it."""
    identifier, wording = markdown.split_id(account.task)
    return wording.strip() if identifier and identifier == name and wording.strip() else account.task


def outcome(account: Account) -> str:
    """The grade of a task that is done, or else its result."""
    words = account.proof or account.result or "-"
    if account.concerns:
        words += f", {proof.tally((), len(account.concerns))}"
    return words


def spent(account: Account) -> str:
    return style.spending(account.cost, account.tokens)


def commits(account: Account) -> str:
    return " ".join(style.short_sha(commit["sha"]) for commit in account.commits[-_COMMITS_SHOWN:])


def check_results(results: Mapping[str, bool]) -> list[Paragraph]:
    return [
        Paragraph([Words("passed: " if ok else "FAILED: "), Words(command, "code")]) for command, ok in results.items()
    ]


def _started(history: History) -> list[Account]:
    """The table has a row for each task that has started, and one for anything that was done outside them."""
    found = [account for account in history.accounts.values() if account.result != NOT_STARTED]
    outside = history.outside_tasks
    if outside.calls or outside.checks or outside.commits:
        found.append(outside)
    return found


def _table(history: History) -> list[str]:
    rows = [[one_line(cell, _CELL_WIDTH) for cell in _cells(account)] for account in _started(history)]
    return style.columns([_HEADINGS, *rows])


def _terminal_table(history: History, width: int) -> list[str]:
    rows = []
    for account in _started(history):
        name = history.name_of(account)
        figures = [str(account.attempts or "-"), duration(account.seconds), spent(account) or "-"]
        rows.append([one_line(name, 12), one_line(title(account, name), width), outcome(account), *figures])
    return style.columns([_TERMINAL_HEADINGS, *rows], width)


def _cells(account: Account) -> list[str]:
    return [
        account.task,
        account.result or "-",
        str(account.attempts or "-"),
        _check_tally(account.checks),
        commits(account) or "-",
        duration(account.seconds),
        f"{account.tokens:,}",
        style.money(account.cost),
        account.proof or "-",
    ]


def _check_tally(checks: list[Json]) -> str:
    if not checks:
        return "-"
    passed = sum(check["ok"] for check in checks)
    failed = len(checks) - passed
    if failed:
        return f"{passed} passed, {failed} failed"
    return f"{passed} passed"


def lists(history: History) -> list[Bullets]:
    """These follow the table."""
    accounts = _started(history)
    end = history.runs[-1].end
    not_started = [f"{history.accounts[key].task}: {why}" for key, why in history.not_started.items()]
    grades = [f"{each.task}: {each.grade_in_full}" for each in accounts if each.proof and each.proof_reason]
    failed = [f"{each.task}: {check['command']}" for each in accounts for check in each.checks if not check["ok"]]
    return [
        bullets("Grades", grades),
        bullets("Who did what", _agents(accounts)),
        bullets("Not started", not_started),
        Bullets("Accepted", [_finding(found) for found in history.accepted_concerns]),
        for_the_reviewer(history),
        bullets("Checks that failed", dict.fromkeys(failed)),
        of_the_guard(history),
        bullets("Remarks", end["remarks"] if end else []),
        bullets("Reopen a session", _last_sessions(accounts)),
    ]


def bullets(heading: str, items: Iterable[str]) -> Bullets:
    return Bullets(heading, [Paragraph(one_line(item, _LINE_WIDTH)) for item in items])


def for_the_reviewer(history: History) -> Bullets:
    accounts = [*history.accounts.values(), history.outside_tasks]
    return Bullets("For the reviewer", [_finding(found) for account in accounts for found in account.notes])


def _finding(found: events.Described) -> Paragraph:
    return Paragraph(one_line(proof.headline(found), _LINE_WIDTH), quotation=proof.details(found))


def of_the_guard(history: History) -> Bullets:
    return bullets("The guard", map(_guard_note, history.guard_events))


def _guard_note(event: events.Guard) -> str:
    note = f"The agent {event['what']}."
    if event["undone"]:
        note += " Undone."
    if event["saved"]:
        note += f" Saved in {files.shown(event['saved'])}"
    return note


def _agents(accounts: list[Account]) -> list[str]:
    """With one agent, there is nothing to tell."""
    if len({agent for account in accounts for agent in account.agents}) < 2:
        return []
    return [f"{account.task}: {', then '.join(account.agents)}" for account in accounts if account.agents]


def _last_sessions(accounts: list[Account]) -> list[str]:
    found = []
    for account in accounts:
        authors = [session for session in account.sessions if session["role"] == "author"]
        if authors:
            found.append(f"{one_line(account.task, _CELL_WIDTH)}: {_reopening_command(authors[-1])}")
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
