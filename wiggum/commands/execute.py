"""Carry out a plan: implement a task, verify it, commit, repeat.

With no file, the plan is read from stdin and saved under docs/."""

from __future__ import annotations

import argparse
import os
import re
import shlex
import time

from wiggum import config
from wiggum.control import launch, plans, preflight
from wiggum.control.run_lock import RunLock
from wiggum.engine.calls import call
from wiggum.engine.calls.pool import AgentPool
from wiggum.engine.calls.session import Session
from wiggum.engine.checkout import plan_file
from wiggum.errors import UserError
from wiggum.plan.model import OPEN, Plan, slug
from wiggum.plan.order import Order
from wiggum.runs import place
from wiggum.system import files
from wiggum.system.output import one_line
from wiggum.views import style
from wiggum.views.console import Console

USAGE = "[PLAN [CONTEXT...]] [options]"
EXAMPLE = "wiggum execute docs/plan.md --max-cost 20 --background"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="the plan, then any files that the agent should read")
    parser.add_argument("--summary-file", metavar="FILE", help="where the summary goes; default: PLAN_summary.md")
    parser.add_argument("--dry-run", action="store_true", help="print the order, checks and agent command; do nothing")
    plans.add_flags(parser)


def _piped() -> str:
    if not (text := files.read_stdin()).strip():
        raise UserError("there is no plan. Name a file, or pipe one in.")
    return text


def _save(text: str) -> str:
    """Give a piped plan a file. If it was piped in before, that file and its progress are taken up."""
    plan, heading = Plan(text, "stdin"), re.search(r"(?m)^#+(.*)", text)
    if not heading and not plan.counts.total:
        files.replace("docs/stdin.md", text)
        raise UserError("stdin has no heading and no '- [ ]' task, so it is not a plan. It is saved as docs/stdin.md.")
    stem = slug(heading[1] if heading else text.strip().split("\n")[0]) or time.strftime("%Y-%m-%d")
    for name in files.numbered(stem):
        path = os.path.realpath(f"docs/{name}_plan.md")
        if not os.path.lexists(path):
            files.replace(path, text)
            break
        if _unticked(plan_file.load(path)) == _unticked(plan):
            break
    style.mention(f"The plan is saved as {files.shown(path)}")
    return path


def _unticked(plan: Plan) -> str:
    return plan.marked(dict.fromkeys(plan.states, OPEN)).text


def _dry_run(plan: Plan, settings: config.Settings) -> None:
    pool, lines = AgentPool(settings), [f"Plan: {plan.name}", "Order:"]
    for number, unit in enumerate(Order(plan).remaining(plan), 1):
        lines.append(f"  {number}. {one_line(unit.label)}")
        lines += [f"     Check: {check}" for task in unit.walk() for check in task.checks if not settings.skip_verify]
    steps = [
        f"  {'autofix' if it.autofix else 'verify'}: {it.command}" for it in settings.verify if not settings.skip_verify
    ]
    around = call.Surroundings(os.getcwd(), Session(), {})
    argv = pool.first.agent.argv(call.request(settings, pool.first, around, read_only=False))
    agent = f"Agent: {settings.sandbox} {shlex.join(argv)}".replace(":  ", ": ", 1)
    style.tell("\n".join([*lines, "After each task:", *(steps or ["  nothing is verified"]), agent]))
    for problem in (*pool.problems(settings.permission_mode), *preflight.git(settings)):
        style.warn(problem)


def run(args: argparse.Namespace) -> int:
    paths = plans.named(args)
    text = "" if paths else _piped()
    settings = preflight.settings(args, "model_execute")
    preflight.inputs(paths[1:])
    if args.dry_run:
        loaded = preflight.plan(os.path.realpath(paths[0]), settings.skip_optional) if paths else None
        _dry_run(loaded or Plan(text, "stdin", settings.skip_optional), settings)
        return 0
    path = os.path.realpath(paths[0]) if paths else _save(text)
    plans.examine(path, settings)
    summary = args.summary_file or ("" if paths else path.removesuffix("_plan.md") + "_summary.md")
    assignment = plans.assignment(path, args, settings, plans.branch_name(path), summary, paths[1:])
    with launch.Launcher(args, settings, Console(text=settings.verbose)) as launcher:
        launcher.preflight()
        log = "" if paths else os.path.abspath("docs/stdin_summary.log")
        return launcher.drive(RunLock(place.of(path, os.getcwd())), assignment, log).code
