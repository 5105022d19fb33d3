"""Tell one task's story: each attempt, what the agent said and did, the checks, the review, the grade and the diff.

ID is the task's id, its position in the plan, or words of its title. For a loop, it is an iteration's number."""

from __future__ import annotations

import argparse

from wiggum.control import other_clones, records, target
from wiggum.errors import UserError
from wiggum.reporting import needs
from wiggum.reporting.account import Account
from wiggum.reporting.history import History
from wiggum.system.output import one_line
from wiggum.views import lines, plain, report, story, style
from wiggum.views.document import Block, Paragraph, Section

USAGE = "[PLAN] ID"
EXAMPLE = "wiggum show docs/plan.md 1.2"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="PLAN", help=target.LATEST)


def run(args: argparse.Namespace) -> int:
    names, task_name = target.plan_and_task(args.files, f"wiggum show {USAGE}")
    found = other_clones.caught_up(target.look_back(names))
    history = records.of(found)
    key = history.task_named(task_name).key if history.state.is_of_a_plan else task_name
    if key not in history.accounts:
        raise UserError(f"the loop has no iteration '{task_name}' on record. Give an iteration's number.")
    account = history.accounts[key]
    commits = records.commits_of(found, history)
    if commits and account.result == "done":
        account.proof = account.proof or commits.grade(key)
    about: list[Block] = [
        Paragraph(f"Result: {_result(history, account)}"),
        lines.needs_you(needs.of_a_task(history, key)),
    ]
    head = Section(f"Task: {one_line(account.task, 2000)}", about)
    plain.tell_document([head, *story.sections(history, key, commits)])
    return 0


def _result(history: History, account: Account) -> str:
    if account.key in history.not_started:
        return f"not started, since {history.not_started[account.key]}"
    figures = []
    if account.attempts:
        figures = [f"{account.attempts} attempt(s)", report.duration(account.seconds), report.spent(account)]
    return style.dotted(account.result, account.grade_in_full, *figures)
