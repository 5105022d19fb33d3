"""Tell one task's story: each attempt, what the agent said and did, the checks, the review, the grade and the diff.

ID is the task's id, its position in the plan, or words of its title. For a loop, it is an iteration's number."""

from __future__ import annotations

import argparse

from wiggum.control import records, target
from wiggum.errors import UserError
from wiggum.plan import lookup
from wiggum.reporting import chapters as story
from wiggum.reporting import needs, overview
from wiggum.reporting.commits import Work
from wiggum.reporting.digest import Json
from wiggum.reporting.history import Record
from wiggum.system.output import one_line
from wiggum.views import lines, report, style
from wiggum.views import story as story_view

USAGE = "[PLAN] ID"
EXAMPLE = "wiggum show docs/plan.md 1.2"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="PLAN", help=target.LATEST)


def run(args: argparse.Namespace) -> int:
    names, task_name = target.plan_and_task(args.files, f"wiggum show {USAGE}")
    found = target.look_back(names)
    record = records.of(found)
    whole = overview.of(record)
    account = _account(record, whole, task_name)
    key = account["key"]
    stories = story.by_task(record)
    git = records.git_of(found)
    work = Work(record, git, stories) if git else None
    if work and account["result"] == "done":
        account["proof"] = account["proof"] or work.grade(key)

    its_needs = [need for need in needs.of_the_work(record) if one_line(need["task"]) == one_line(account["task"])]
    passages = story_view.passages(stories.get(key, []))
    changes = work.changes(key) if work else []
    lines.tell(story_view.text(account["task"], _facts(account, whole), passages, changes, its_needs))
    return 0


def _account(record: Record, whole: Json, name: str) -> Json:
    key = lookup.task_named(record.plan, name).unit.key if record.state.is_of_a_plan else name
    accounts: dict[str, Json] = {account["key"]: account for account in whole["tasks"]}
    if key not in accounts:
        raise UserError(f"the loop has no iteration '{name}' on record. Give an iteration's number.")
    return accounts[key]


def _facts(account: Json, whole: Json) -> str:
    for task in whole["not_started"]:
        if task["id"] == account["id"]:
            return f"Result: not started, since {task['why']}"
    figures = []
    if account["attempts"]:
        figures = [f"{account['attempts']} attempt(s)", report.duration(account["seconds"]), report.spent(account)]
    return f"Result: {style.dotted(account['result'], account['proof'], *figures)}"
