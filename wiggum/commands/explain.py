"""Say what a plan or issue contains, what it is worth, how it reaches users, and what is undecided.

It changes nothing."""

from __future__ import annotations

import argparse
import os

from wiggum import config
from wiggum.commands.common import errands, preflight
from wiggum.engine.ending import Failed
from wiggum.engine.errand import Errand
from wiggum.errors import UserError
from wiggum.system import files
from wiggum.system.output import printable
from wiggum.views import style

USAGE = "[FILE...] [options]"
EXAMPLE = "wiggum explain docs/auth_plan.md"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="plans or issues; default: stdin")
    parser.add_argument("--explain-file", metavar="FILE", help="write the explanation here, not to stdout")
    config.add_flags(parser, config.AGENT_FLAGS)


def run(args: argparse.Namespace) -> int:
    paths, destination = [*args.files, *args.rest], args.explain_file
    request = errands.request(paths)
    if destination and (os.path.isdir(destination) or os.path.realpath(destination) in map(os.path.realpath, paths)):
        raise UserError(f"the explanation cannot go to {destination}. Name another file with --explain-file.")
    answers: list[str] = []

    def work(errand: Errand) -> None:
        answers.append(errand.ask("explain", "explain", errand.run.prompts("explain", request=request)).strip())
        if not answers[0]:
            raise Failed("the agent gave an empty answer", "Try again.")

    ending = errands.carry_out("explain", args, preflight.settings(args, "model_plan"), "", work)
    if not ending.code and destination:
        files.replace(destination, printable(answers[0]) + "\n")
        style.mention(f"Explanation written to {destination}")
    elif not ending.code:
        style.tell(answers[0])
    return ending.code
