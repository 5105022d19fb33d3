"""Pass a message to a run's next prompt. If the plan is not running, its next run gets it."""

from __future__ import annotations

import argparse
import os

from wiggum.control import target
from wiggum.errors import UserError
from wiggum.runs.inbox import Inbox
from wiggum.system import files
from wiggum.views import style

USAGE = "[PLAN] TEXT"
EXAMPLE = 'wiggum note docs/plan.md "Use the retry helper in net.py"'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="PLAN", help=target.ARGUMENT)


def run(args: argparse.Namespace) -> int:
    names = args.files[:-1]
    text = args.files[-1] if args.files else ""
    only_a_plan = not names and os.path.isfile(text)
    if not text.strip() or len(names) > 1 or only_a_plan:
        raise UserError('give the note as one argument, in quotes: wiggum note [PLAN] "text"')
    found = target.look(names)
    Inbox(found.place.home).add_note(text)
    occasion = "prompt" if found.live else "run"
    style.tell(f"Noted, for the next {occasion} of {files.shown(found.place.subject)}.")
    return 0
