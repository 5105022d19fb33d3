"""Tell what needs you, and what a plan's runs did: each task, its grade, and the cost.

With --since, tell of every run on this machine, in any repository."""

from __future__ import annotations

import argparse
import json
import os
import time

from wiggum import config
from wiggum.commands.report import recent
from wiggum.control import records, target
from wiggum.errors import UserError
from wiggum.reporting import chapters as story
from wiggum.reporting import digest, needs, overview
from wiggum.reporting.commits import Work
from wiggum.reporting.history import Record
from wiggum.runs.run_status import RunStatus
from wiggum.system import files
from wiggum.system.clock import parse_duration
from wiggum.system.output import listed
from wiggum.views import lines, markdown, report, report_page, status, style
from wiggum.views import story as story_view

USAGE = "[PLAN | --since TIME] [--json | --markdown] [--html FILE]"
EXAMPLE = "wiggum report docs/plan.md --html night.html\nwiggum report --since 12h"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", metavar="PLAN", help=target.LATEST)
    add("--since", type=config.argument(parse_duration), metavar="TIME", help="every run of the last 12h, 2d or so")
    add("--json", action="store_true", help="print one JSON object")
    add("--markdown", action="store_true", help="print it as a pull request's body")
    add("--html", metavar="FILE", help="write a page to review from, with each task's story and diff")


def run(args: argparse.Namespace) -> int:
    if args.since is None:
        _tell_of_a_plan(args)
    elif args.files or args.html or args.markdown:
        raise UserError("--since covers every plan, so it takes no plan, --html or --markdown.")
    else:
        facts = recent.gather(time.time() - args.since)
        if args.json:
            style.tell(json.dumps(facts, indent=2))
        else:
            lines.tell(recent.text(facts))
    return 0


def _tell_of_a_plan(args: argparse.Namespace) -> None:
    found = target.look_back(args.files)
    if not found.state.start:
        raise UserError(f"no run of {files.shown(found.place.subject)} is on record, so there is nothing to report.")
    record = records.of(found)
    facts = digest.of_latest_run(found.place, found.state)
    facts["plan"] = found.place.subject
    facts["state"] = status.state_in_words(found)
    facts["needs_you"] = needs.of_a_report(record)
    facts["whole_plan"] = overview.of(record)
    if args.html:
        _write_page(args.html, facts, found, record)
    if args.json:
        style.tell(json.dumps(facts, indent=2))
    elif args.markdown:
        style.tell(markdown.text(record))
    elif not args.html:
        lines.tell(report.text(facts, style.terminal_width(style.STDOUT)))
    if not args.files:
        others = [other for other in target.on_record_here() if other.state.setbacks and other.place != found.place]
        names = [files.shown(other.place.subject) for other in others if os.path.exists(other.place.subject)]
        if names:
            style.mention(f"Also unfinished here: {listed(names)}. Name one for its report.")


def _write_page(path: str, facts: digest.Json, found: RunStatus, record: Record) -> None:
    if files.real(path) == facts["plan"]:
        raise UserError("the page would replace the plan. Name another file with --html.")
    stories = story.by_task(record)
    git = records.git_of(found)
    work = Work(record, git, stories) if git else None
    told = {}
    for account in facts["whole_plan"]["tasks"]:
        key = account["key"]
        told[key] = report_page.Told(story_view.passages(stories.get(key, [])), work.changes(key) if work else [])
    files.replace(path, report_page.page(facts, told))
    style.mention(f"Report written to {path}")
