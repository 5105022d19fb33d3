"""Find faults in a plan, and print its order and critical path. No agent is called.

It exits 1 on what would stop a run: a dependency cycle, or a task or check that cannot be read."""

from __future__ import annotations

import argparse

from wiggum import config
from wiggum.control import preflight
from wiggum.detection import defaults
from wiggum.errors import UserError
from wiggum.plan import lint
from wiggum.plan.model import Plan
from wiggum.plan.order import Order, critical_path
from wiggum.system.output import one_line
from wiggum.views import status, style

USAGE = "PLAN..."
EXAMPLE = "wiggum lint docs/plan.md"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="PLAN", help="Markdown or JSON plans")


def run(args: argparse.Namespace) -> int:
    if not args.files:
        raise UserError("name a plan to lint.")
    code = 0
    for path in args.files:
        if not _lint(path):
            code = 1
    return code


def _lint(path: str) -> bool:
    """Print what there is to say about a plan. Return whether it is free of errors."""
    plan = preflight.read_plan(path)
    order = Order(plan)
    faults = preflight.faults(plan, _settings(path))
    sound = not any(fault.error for fault in faults)
    lines = [fault.at(path) for fault in faults]
    lines.append(f"{path}: {status.tally(plan.counts)}")
    if sound and plan.open_units:
        lines += _order_lines(plan, order)
        lines.append(_critical_path_line(plan, order))
    style.tell("\n".join(lines))
    return sound


def _settings(path: str) -> config.Settings:
    try:
        loaded = config.load(argparse.Namespace(), plan=path)
        return defaults.added_to(loaded) if defaults.are_needed(loaded) else loaded
    except UserError:  # That is for `doctor` to report.
        return config.Settings()


def _order_lines(plan: Plan, order: Order) -> list[str]:
    lines = ["Order:"]
    for number, unit in enumerate(order.remaining(plan), 1):
        lines.append(f"  {number}. {one_line(unit.label)}")
    return lines


def _critical_path_line(plan: Plan, order: Order) -> str:
    tasks = critical_path(order.waits(plan))
    names = " -> ".join(lint.name(task) for task in tasks)
    return f"Critical path ({len(tasks)} of {len(plan.open_units)} tasks): {names}"
