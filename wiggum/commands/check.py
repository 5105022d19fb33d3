"""Run the verify, autofix and verify_final steps, and have the agent fix what fails.

Exits 0 when all are green, and commits its own fixes. Exits 3 when one is still red, or a fix leaves a concern."""

from __future__ import annotations

import argparse
import dataclasses

from wiggum import config
from wiggum.control import launch, preflight
from wiggum.control.run_lock import RunLock
from wiggum.engine.goals.chores import check_assignment
from wiggum.errors import UserError
from wiggum.runs import place
from wiggum.views import style
from wiggum.views.console import Console
from wiggum.views.style import STDOUT

USAGE = "[options]"
EXAMPLE = "wiggum check --no-commit"
STILL_RED = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    config.add_flags(parser, tuple(name for name in config.STEP_FLAGS if name != "skip_verify"))
    parser.add_argument("--no-verify", action="store_true", help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> int:
    if args.no_verify:
        raise UserError("check does nothing but verify, so it does not take --no-verify.")
    settings = config.without_tasks(preflight.settings_as_written(args))
    settings = preflight.with_found_checks(dataclasses.replace(settings, skip_verify=False))
    if not settings.steps:
        style.tell("There is nothing to check: .wiggumrc has no verify or autofix step. 'wiggum init' writes some.")
        return 0
    preflight.refuse(preflight.nesting())
    preflight.refuse(preflight.git(settings, identity=False))
    for warning in preflight.virtualenv(settings):
        style.warn(warning)
    with launch.Launcher(args, settings, Console(STDOUT, verbose=settings.verbose)) as launcher:
        where = place.of_command("check")
        ending = launcher.drive_unlisted(RunLock(where), check_assignment())
    return ending.code_or(STILL_RED)
