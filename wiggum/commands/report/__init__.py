"""Tell what needs you, and what a plan's runs did: each task, its grade, and the cost.

With --since, tell of every run on this machine, in any repository."""

from __future__ import annotations

import argparse
import json
import os
import time

from wiggum import config
from wiggum.commands.report import recent
from wiggum.control import other_clones, records, target
from wiggum.errors import UserError
from wiggum.system import files
from wiggum.system.clock import parse_duration
from wiggum.system.output import listed
from wiggum.views import plain, pull_request, report, report_json, report_page, status, style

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
            plain.tell_document(recent.document(facts))
    return 0


def _tell_of_a_plan(args: argparse.Namespace) -> None:
    found = other_clones.caught_up(target.look_back(args.files))
    if not found.state.start:
        raise UserError(f"no run of {files.shown(found.place.subject)} is on record, so there is nothing to report.")
    history = records.of(found)
    state = status.state_in_words(found)
    if args.html:
        if files.real(args.html) == found.place.subject:
            raise UserError("the page would replace the plan. Name another file with --html.")
        files.replace(args.html, report_page.page(history, state, records.commits_of(found, history)))
        style.mention(f"Report written to {args.html}")
    if args.json:
        style.tell(json.dumps(report_json.of(history, state), indent=2))
    elif args.markdown:
        style.tell(pull_request.text(history))
    elif not args.html:
        plain.tell_document(report.document(history, state, style.terminal_width(style.STDOUT)))
    if not args.files:
        others = [other for other in target.on_record_here() if other.state.setbacks and other.place != found.place]
        names = [files.shown(other.place.subject) for other in others if os.path.exists(other.place.subject)]
        if names:
            style.mention(f"Also unfinished here: {listed(names)}. Name one for its report.")
