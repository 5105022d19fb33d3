"""Close the concerns of a task, once you have looked at them. That lasts across reruns.

ID is the task's id, its position in the plan, or words of its title."""

from __future__ import annotations

import argparse

from wiggum.control import target
from wiggum.errors import UserError
from wiggum.plan import lookup
from wiggum.runs import events, proof
from wiggum.runs.standing import Standing
from wiggum.system import files
from wiggum.system.output import one_line
from wiggum.views import style

USAGE = "[PLAN] ID | [PLAN] --all"
EXAMPLE = "wiggum accept docs/plan.md 1.2"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    about = "a plan or a loop's name; default: the one here that has open concerns"
    parser.add_argument("files", nargs="*", metavar="PLAN", help=about)
    parser.add_argument("--all", action="store_true", help="close every concern, also those of no one task")


def run(args: argparse.Namespace) -> int:
    names = list(args.files)
    task_name = "" if args.all or not names else names.pop()
    only_a_plan = not names and target.is_a_plans_name(task_name)
    if len(names) > 1 or only_a_plan or not (task_name or args.all):
        raise UserError("name one task, or pass --all: wiggum accept [PLAN] ID")
    found = target.look(names) if names else _only_one_with_concerns()
    concerns = proof.open_concerns(found.state, found.place.home)
    if not args.all:
        concerns = _of_task(concerns, found, task_name)
    for concern in concerns:
        proof.accept(found.place.home, concern)
        style.tell(f"Accepted: {one_line(proof.headline(concern), 2000)}")
    if not concerns:
        style.tell("There is no open concern to accept.")
    left = proof.open_concerns(found.state, found.place.home)
    if left:
        style.tell(f"Still open: {proof.tally((), len(left))}.")
    elif concerns and found.verdict not in ("", "complete"):
        style.tell("No concern is open now. To finish the run, start it again.")
    return 0


def _only_one_with_concerns() -> Standing:
    candidates = [found for found in target.on_record_here() if proof.open_concerns(found.state, found.place.home)]
    if not candidates:
        raise UserError("no plan or loop here has an open concern.")
    if len(candidates) > 1:
        names = ", ".join(files.shown(found.place.subject) for found in candidates)
        raise UserError(f"{len(candidates)} plans or loops here have open concerns. Name one: {names}")
    return candidates[0]


def _of_task(concerns: list[events.Found], found: Standing, name: str) -> list[events.Found]:
    plan = target.plan_of(found)
    if plan is None or not found.state.is_of_a_plan:
        raise UserError("a loop's concerns belong to no task. Close them with --all.")
    unit = lookup.task_named(plan, name).unit
    return [concern for concern in concerns if concern["key"] == unit.key or concern["task"] == one_line(unit.label)]
