"""Hold a run after its current task. While it is paused you may edit anything."""

from __future__ import annotations

import argparse

from wiggum.control import target
from wiggum.runs.inbox import PAUSE
from wiggum.views import style

USAGE = "[PLAN]"
EXAMPLE = "wiggum pause docs/plan.md"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="PLAN", help=target.ARGUMENT)


def run(args: argparse.Namespace) -> int:
    inbox = target.inbox_of_live_run(args.files)
    inbox.post(PAUSE)
    style.tell("The run will hold after its current task. Release it with: wiggum resume")
    return 0
