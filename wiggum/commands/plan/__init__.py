"""Turn issues into a plan, without touching the code.

The plan goes to ISSUE_plan.md. If the issue comes on stdin, or stdout is not a
terminal, it goes to stdout instead. --plan-file always names a file."""

from __future__ import annotations

import argparse
import os

from wiggum import config
from wiggum.commands.plan import drafting
from wiggum.control import one_shots, preflight
from wiggum.engine.calls.one_shot import OneShot
from wiggum.engine.checkout import plan_file
from wiggum.errors import UserError
from wiggum.runs import place
from wiggum.system import files
from wiggum.views import style

USAGE = "[ISSUE...] [options]"
EXAMPLE = 'wiggum plan issues/login.md\necho "Add dark mode" | wiggum plan | wiggum execute'
NO_PLAN = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="issues or specifications; default: stdin")
    parser.add_argument("--plan-file", metavar="FILE", help="where the plan goes")
    parser.add_argument("--no-feedback", action="store_true", help="skip the pass that adds open decisions")
    parser.add_argument("--force", action="store_true", help="replace a plan that has ticked tasks")
    config.add_flags(parser, config.AGENT_FLAGS)


def run(args: argparse.Namespace) -> int:
    settings = preflight.settings(args, "model_plan")
    request = one_shots.request(args.files, settings)
    path = _destination(args)
    if path:
        _check_destination(path, args.force)
    text = ""

    def work(one_shot: OneShot) -> None:
        nonlocal text
        plan = drafting.draft(one_shot, request, path or "stdout")
        if path:
            one_shot.deliver(path, plan.text)  # It is saved now, so that an interrupted feedback pass loses nothing.
        if path and not args.no_feedback:
            plan = drafting.with_feedback(one_shot, request, plan)
            files.replace(path, plan.text)
        for finding in preflight.findings(plan, settings)[: preflight.MAX_FINDINGS_SHOWN]:
            one_shot.run.recorder.warn(finding.at(plan.name))
        text = plan.text

    log = place.base_of(args.files[0]) + ".log" if args.files else "docs/stdin_plan.log"
    ending = one_shots.carry_out("plan", args, settings, log, work)
    if ending.code:
        return ending.code_or(NO_PLAN)
    if path:
        style.mention(f"Plan created: {path}")
    else:
        style.tell(text.rstrip("\n"))
    return 0


def _destination(args: argparse.Namespace) -> str:
    """The plan's file, or nothing if it goes to stdout."""
    if args.plan_file:
        return str(args.plan_file)
    if args.files and os.isatty(1):
        return place.base_of(args.files[0]) + "_plan.md"
    return ""


def _check_destination(path: str, force: bool) -> None:
    if path.lower().endswith(".json"):
        raise UserError(f"the plan is Markdown, so it cannot go to {path}. Name a .md file.")
    if not os.path.exists(path):
        return
    done = plan_file.load(path).counts.done
    if done and not force:
        raise UserError(f"{path} has {done} ticked task(s). Name another file with --plan-file, or pass --force.")
