"""Carry out a plan: implement a task, verify it, commit, repeat.

With no file, the plan is read from stdin and saved under docs/."""

from __future__ import annotations

import argparse
import os
import re
import time

from wiggum.control import launch, plans, preflight, preview
from wiggum.control.execution import Execution
from wiggum.control.run_lock import RunLock
from wiggum.engine.checkout import plan_file
from wiggum.errors import UserError
from wiggum.plan.model import Plan, slug
from wiggum.system import files
from wiggum.views import style
from wiggum.views.console import Console

USAGE = "[PLAN [CONTEXT...]] [options]"
EXAMPLE = "wiggum execute docs/plan.md --max-cost 20 --background"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="the plan, then any files that the agent should read")
    parser.add_argument("--dry-run", action="store_true", help="print the order, checks and agent command; do nothing")
    Execution.add_flags(parser)


def run(args: argparse.Namespace) -> int:
    paths = plans.named(args)
    piped = "" if paths else _read_piped_plan()
    context = paths[1:]
    settings = preflight.settings(args, "model_execute", plan=paths[0] if paths else "")
    preflight.inputs(context)
    if args.dry_run:
        if paths:
            plan = preflight.plan(os.path.realpath(paths[0]), settings)
        else:
            plan = preflight.examined(Plan(piped, "stdin", settings.skip_optional), settings)
        preview.dry_run(plan, settings, args.task)
        return 0

    if paths:
        path = files.real(paths[0])
        summary = ""
        log = ""
    else:
        path = _save(piped)
        summary = path.removesuffix("_plan.md") + "_summary.md"
        log = os.path.abspath("docs/stdin_summary.log")
    execution = Execution(args, settings, path, args.branch)
    plan = execution.plan()
    assignment = execution.assignment(plan, summary, context)
    with launch.Launcher(args, settings, Console(verbose=settings.verbose)) as launcher:
        launcher.preflight()
        lock = RunLock(execution.place)
        plans.show_open_decisions(plan)
        return plans.carry_out(launcher, lock, assignment, log, execution.publisher)


def _read_piped_plan() -> str:
    text = files.read_stdin()
    if not text.strip():
        raise UserError("there is no plan. Name a file, or pipe one in.")
    preflight.refuse_other_formats(text, "stdin")
    return text


def _save(text: str) -> str:
    """Give a piped plan a file. If it was piped in before, that file and its progress are taken up."""
    plan = Plan(text, "stdin")
    heading = re.search(r"(?m)^#+(.*)", text)
    if not heading and not plan.counts.total:
        files.replace("docs/stdin.md", text)
        raise UserError("stdin has no heading and no '- [ ]' task, so it is not a plan. It is saved as docs/stdin.md.")
    title = heading[1] if heading else text.strip().split("\n")[0]
    for name in files.numbered(slug(title) or time.strftime("%Y-%m-%d")):
        path = files.real(f"docs/{name}_plan.md")
        if not os.path.lexists(path):
            files.replace(path, text)
            break
        if plan_file.load(path).unticked().text == plan.unticked().text:
            break
    style.mention(f"The plan is saved as {files.shown(path)}")
    return path
