"""Tell what a plan's latest run did: each task and its grade, the concerns, and where the time went."""

from __future__ import annotations

import argparse
import json
import os

from wiggum.control import target
from wiggum.errors import UserError
from wiggum.reporting import digest
from wiggum.system import files
from wiggum.views import report, report_page, status, style

USAGE = "[PLAN] [--json] [--html FILE]"
EXAMPLE = "wiggum report docs/plan.md --html night.html"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="PLAN", help=target.ARGUMENT)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--html", metavar="FILE", help="write a page with a timeline")


def run(args: argparse.Namespace) -> int:
    found = target.look(args.files)
    if not found.state.start:
        raise UserError(f"no run of {files.shown(found.place.subject)} is on record, so there is nothing to report.")
    facts = digest.of_latest_run(found.place, found.state)
    facts["plan"] = found.place.subject
    facts["state"] = status.state_in_words(found)
    if args.html:
        _write_page(args.html, facts)
    if args.json:
        style.tell(json.dumps(facts, indent=2))
    elif not args.html:
        style.tell(report.text(facts))
    return 0


def _write_page(path: str, facts: digest.Json) -> None:
    if os.path.realpath(path) == facts["plan"]:
        raise UserError("the page would replace the plan. Name another file with --html.")
    files.replace(path, report_page.page(facts))
    style.mention(f"Report written to {path}")
