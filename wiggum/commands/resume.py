"""Release a paused run, or cut short its wait for a usage limit."""

from __future__ import annotations

import argparse

from wiggum.control import target
from wiggum.runs.inbox import PAUSE, WAKE
from wiggum.views import style

USAGE = "[PLAN]"
EXAMPLE = "wiggum resume docs/plan.md"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="PLAN", help=target.ARGUMENT)


def run(args: argparse.Namespace) -> int:
    inbox = target.inbox_of_live_run(args.files)
    inbox.discard([PAUSE])
    inbox.post(WAKE)
    style.tell("The run is released.")
    return 0
