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
from wiggum.system import files
from wiggum.system.output import printable

USAGE = "[FILE...] [options]"
EXAMPLE = "wiggum explain docs/auth_plan.md"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="plans or issues; default: stdin")
    parser.add_argument("--explain-file", metavar="FILE", help="write the explanation here, not to stdout")
    config.add_flags(parser, config.AGENT_FLAGS)


def run(args: argparse.Namespace) -> int:
    settings = preflight.settings_as_written(args, "model_plan")
    request = one_shots.request(args.files, settings)
    destination = args.explain_file
    if destination:
        _check_destination(destination, args.files)

    def work(one_shot: OneShot) -> None:
        recorder = one_shot.run.recorder
        prompt = one_shot.run.prompts.render("explain", request=request.prompt)
        answer = one_shot.ask("explain", "explain", prompt).strip()
        if not answer:
            raise Failed("the agent gave an empty answer", "Try again.")
        if destination:
            one_shot.deliver(destination, printable(answer) + "\n")
            recorder.say(f"Explanation written to {destination}")
        else:
            recorder.show(events.Answer(type="answer", text=answer))

    return one_shots.carry_out("explain", args, settings, log="", work=work).code


def _check_destination(destination: str, inputs: list[str]) -> None:
    is_an_input = files.real(destination) in map(files.real, inputs)
    if is_an_input or os.path.isdir(destination):
        raise UserError(f"the explanation cannot go to {destination}. Name another file with --explain-file.")
