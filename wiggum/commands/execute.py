"""Carry out a plan: implement a task, verify it, commit, repeat.

With no file, the plan is read from stdin and saved under docs/."""

from __future__ import annotations

import argparse
import os
import re
import shlex
import time
from collections.abc import Iterator

from wiggum import config
from wiggum.control import branches, launch, plans, preflight, pull_requests
from wiggum.control.pull_requests import Publisher
from wiggum.control.run_lock import RunLock
from wiggum.engine.calls import call
from wiggum.engine.calls.call import Session
from wiggum.engine.calls.pool import AgentPool
from wiggum.engine.checkout import plan_file
from wiggum.engine.goals import execute as plan_goal
from wiggum.errors import UserError
from wiggum.forge.repository import Forge
from wiggum.plan import lookup
from wiggum.plan.model import Plan, slug
from wiggum.plan.order import Order
from wiggum.plan.task import Task
from wiggum.runs import place, run_status
from wiggum.system import files
from wiggum.system.git import Git
from wiggum.system.output import in_quotes, one_line
from wiggum.views import style
from wiggum.views.console import Console

USAGE = "[PLAN [CONTEXT...]] [options]"
EXAMPLE = "wiggum execute docs/plan.md --max-cost 20 --background"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="the plan, then any files that the agent should read")
    parser.add_argument("--summary-file", metavar="FILE", help="where the summary goes; default: PLAN_summary.md")
    parser.add_argument("--task", metavar="ID", help="do only this task: its id, its position, or words of its title")
    parser.add_argument("--pr", action="store_true", help="at the ending, push and open a pull request; needs gh")
    parser.add_argument("--dry-run", action="store_true", help="print the order, checks and agent command; do nothing")
    plans.add_flags(parser)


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
        plans.show_open_decisions(plan)
        _dry_run(plan, settings, args.task)
        return 0

    if paths:
        path = files.real(paths[0])
        summary = args.summary_file or ""
        log = ""
    else:
        path = _save(piped)
        summary = args.summary_file or path.removesuffix("_plan.md") + "_summary.md"
        log = os.path.abspath("docs/stdin_summary.log")
    branch: str | None = args.branch
    publisher = None
    if args.pr:
        publisher, branch = _publisher(path, branch, settings)
    plan = _plan_only_on_its_branch(path, branch, settings) or plans.examine(path, settings)
    where = place.of(path, settings.folder)
    if args.task is not None:
        _check_task(plan, args.task, settings.worktree or branch is not None, where)
    name = plans.branch_name(path)
    assignment = plans.assignment(path, args, settings, name, branch, summary, context, args.task or "")
    with launch.Launcher(args, settings, Console(verbose=settings.verbose)) as launcher:
        launcher.preflight()
        lock = RunLock(where)
        plans.show_open_decisions(plan)
        return plans.carry_out(launcher, lock, assignment, log, publisher)


def _publisher(path: str, given: str | None, settings: config.Settings) -> tuple[Publisher, str | None]:
    """Also returns the branch to give the run. One that would work on a base, or on no branch, gets its own."""
    if settings.skip_commit:
        raise UserError("--pr pushes commits, so it cannot go with --no-commit. Drop one of them.")
    git = branches.git_for(settings.folder, "--pr")
    forge = Forge(settings.folder, settings.trust)
    branch = given or git.position()[1]
    if given is None and (settings.worktree or not branch or pull_requests.is_a_base(git, forge, branch)):
        branch = f"{git.branch_prefix}/{plans.branch_name(path)}"
        if not settings.worktree:
            _refuse_a_branch_of_other_work(git, branch, path)
            given = branch
    branches.check_name(git, branch)
    publisher = Publisher(git, branch, forge, settings)
    remote_copy = git.on_a_remote(branch) if given else ""
    publisher.check_the_remote(start=remote_copy or "HEAD")
    publisher.check_leave_to_push(start=remote_copy or "HEAD")
    return publisher, given


def _refuse_a_branch_of_other_work(git: Git, branch: str, path: str) -> None:
    """A run there would read the branch's plan, and pass over the tasks that only this one has."""
    theirs = branches.plan_on(git, branch, path)
    if theirs is None or not os.path.exists(path):
        return
    known = {unit.title for unit in theirs.units}
    if any(unit.title not in known for unit in plan_file.load(path).open_units):
        advice = f"To carry on there, run: git switch {branch}. For new work, add: --branch NAME"
        raise UserError(f"the branch {branch} has another version of this plan. {advice}")


def _plan_only_on_its_branch(path: str, branch: str | None, settings: config.Settings) -> Plan | None:
    """An earlier run has committed it there, and the checkout has since gone back to another branch."""
    if branch is None or os.path.lexists(path):
        return None
    return branches.plan_on(branches.git_for(settings.folder, "--branch"), branch, path)


def _check_task(plan: Plan, name: str, is_elsewhere: bool, where: place.Place) -> None:
    """The true ticks may be on another branch, and after a crash some may be unproven."""
    task = lookup.task_named(plan, name).unit
    if is_elsewhere or run_status.look(where).kind == "interrupted":
        return
    plan_goal.single_task(plan, name)
    if not plan.is_open(task):
        raise UserError(f"{in_quotes(task.label)} is finished already. To have it done again, see: wiggum undo --help")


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


def _dry_run(plan: Plan, settings: config.Settings, only: str | None) -> None:
    pool = AgentPool(settings)
    lines = [f"Plan: {plan.name}", "Order:"]
    units = Order(plan).remaining(plan) if only is None else [plan_goal.single_task(plan, only)]
    lines += _order_lines(units, settings)
    lines.append("After each task:")
    lines += _check_lines(settings)
    if settings.verify_final and not settings.skip_verify:
        lines += ["At the end:", *(f"  verify_final: {command}" for command in settings.verify_final)]
    lines.append(f"Agent: {_agent_command(pool, settings)}")
    style.tell("\n".join(lines))
    for problem in (*pool.problems(settings.permission_mode), *preflight.git(settings)):
        style.warn(problem)


def _order_lines(units: list[Task], settings: config.Settings) -> Iterator[str]:
    for number, unit in enumerate(units, 1):
        yield f"  {number}. {one_line(unit.label)}"
        if not settings.skip_verify:
            for task in unit.walk():
                for check in task.checks:
                    yield f"     Check: {check}"


def _check_lines(settings: config.Settings) -> Iterator[str]:
    if settings.skip_verify or not settings.verify:
        yield "  nothing is verified"
        return
    for check in settings.verify:
        key = "autofix" if check.autofix else "verify"
        yield f"  {key}: {check.command}"


def _agent_command(pool: AgentPool, settings: config.Settings) -> str:
    surroundings = call.Surroundings(settings.folder, Session(), {})
    request = call.request(settings, pool.first, surroundings, read_only=False)
    command = shlex.join(pool.first.agent.argv(request))
    if settings.sandbox:
        return f"{settings.sandbox} {command}"
    return command
