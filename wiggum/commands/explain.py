"""Say what a plan or issue contains, what it is worth, how it reaches users, and what is undecided.

It changes nothing."""

from __future__ import annotations

import argparse
import os

from wiggum import config
from wiggum.control import one_shots, preflight
from wiggum.engine.calls.one_shot import OneShot
from wiggum.engine.ending import Failed
from wiggum.errors import UserError
from wiggum.runs import events
from wiggum.system.output import printable

USAGE = "[FILE...] [options]"
EXAMPLE = "wiggum explain docs/auth_plan.md"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="plans or issues; default: stdin")
    parser.add_argument("--explain-file", metavar="FILE", help="write the explanation here, not to stdout")
    config.add_flags(parser, config.AGENT_FLAGS)


def run(args: argparse.Namespace) -> int:
    paths, destination = args.files, args.explain_file
    request = one_shots.request(paths)
    if destination and (os.path.isdir(destination) or os.path.realpath(destination) in map(os.path.realpath, paths)):
        raise UserError(f"the explanation cannot go to {destination}. Name another file with --explain-file.")

    def work(one_shot: OneShot) -> None:
        answer = one_shot.ask("explain", "explain", one_shot.run.prompts.render("explain", request=request)).strip()
        if not answer:
            raise Failed("the agent gave an empty answer", "Try again.")
        if destination:
            one_shot.deliver(destination, printable(answer) + "\n")
            one_shot.run.recorder.say(f"Explanation written to {destination}")
        else:
            one_shot.run.recorder.show(events.Answer(type="answer", text=answer))

    return one_shots.carry_out("explain", args, preflight.settings(args, "model_plan"), "", work).code
