"""Bring documents up to date with a summary, a plan or other sources, and commit them."""

from __future__ import annotations

import argparse
import os

from wiggum import config
from wiggum.control import launch, preflight
from wiggum.control.run_lock import RunLock
from wiggum.engine.goals.chores import docs_assignment
from wiggum.errors import UserError
from wiggum.runs import place
from wiggum.views.console import Console
from wiggum.views.style import STDOUT

USAGE = "-i SOURCE... -o DOCUMENT... [options]"
EXAMPLE = "wiggum docs -i docs/plan_summary.md -o README.md"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-i", dest="inputs", nargs="+", action="extend", metavar="FILE", help="the sources")
    parser.add_argument("-o", dest="outputs", nargs="+", action="extend", metavar="FILE", help="the documents")
    config.add_flags(parser, config.STEP_FLAGS)


def run(args: argparse.Namespace) -> int:
    if not args.inputs or not args.outputs:
        raise UserError("docs needs sources after -i, and documents after -o.")
    preflight.inputs(args.inputs)
    settings = config.without_tasks(preflight.settings(args))
    with launch.Launcher(args, settings, Console(STDOUT, verbose=settings.verbose)) as launcher:
        launcher.preflight()
        where = place.of_command("docs")
        log = os.path.abspath(place.base_of(args.outputs[0]) + ".log")
        inputs = [config.from_project(settings, name) for name in args.inputs]
        outputs = [config.from_project(settings, name) for name in args.outputs]
        assignment = docs_assignment(inputs, outputs)
        return launcher.drive_unlisted(RunLock(where), assignment, log).code
