"""Show a plan's task counts, and the state of its run or how that ended."""

from __future__ import annotations

import argparse
import json
import os

from wiggum.control import target
from wiggum.runs import place
from wiggum.views import status, style

USAGE = "[PLAN] [--json]"
EXAMPLE = "wiggum status docs/plan.md"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="PLAN", help=target.LATEST)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> int:
    found = target.look_back(args.files)
    if found.state.start is None:
        from wiggum.control import other_clones  # With a run on record, `status` starts sooner without.

        found = other_clones.caught_up(found)
    if not found.live and os.path.exists(place.swap_note(os.getcwd())):
        style.warn("some files here are swapped for earlier versions. If their run has died, the next puts them back.")
    record = status.record(found, target.counts(found))
    if args.json:
        style.tell(json.dumps(record, indent=2))
    else:
        style.tell(status.text(record))
    return 0
