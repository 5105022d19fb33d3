"""Stop a run and all that it started, or cancel its schedule. The same command later carries on from there."""

from __future__ import annotations

import argparse
import shlex

from wiggum.control import stop, target
from wiggum.errors import UserError
from wiggum.system import files

USAGE = "[PLAN]"
EXAMPLE = "wiggum kill docs/plan.md"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="PLAN", help=target.ARGUMENT)


def run(args: argparse.Namespace) -> int:
    found = target.look(args.files)
    chain = None if found.live else target.chain_past(found.place)
    if chain:
        plan = files.shown(chain.place.subject)
        command = f"wiggum kill {chain.pid or shlex.quote(plan)}"
        raise UserError(f"its chain has moved on to {plan}. To stop that, run: {command}")
    if not stop.stop(found.place):
        raise UserError(f"there is nothing to kill: {files.shown(found.place.subject)} is not running.")
    return 0
