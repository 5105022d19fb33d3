"""Find faults in a plan, and print its order and critical path. No agent is called.

Only a dependency cycle is an error, and exits 1. The rest are warnings."""

from __future__ import annotations

import argparse

from wiggum.engine.checkout import plan_file
from wiggum.errors import UserError
from wiggum.plan import lint
from wiggum.plan.order import Order, critical_path
from wiggum.system.output import one_line
from wiggum.views import style

USAGE = "PLAN..."
EXAMPLE = "wiggum lint docs/plan.md"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="PLAN", help="Markdown or JSON plans")


def _lint(path: str) -> bool:
    plan = plan_file.load(path)
    order = Order(plan)
    findings = lint.everything(plan, order)
    lines = [finding.at(path) for finding in findings]
    lines.append(
        "{}: {done}/{total} done, {remaining} remaining, {dropped} dropped".format(path, **plan.counts._asdict())
    )
    broken = any(finding.error for finding in findings)
    if plan.open_units and not broken:
        lines += [
            "Order:",
            *(f"  {number}. {one_line(unit.label)}" for number, unit in enumerate(order.remaining(plan), 1)),
        ]
        longest = critical_path(order.waits(plan))
        lines.append(
            f"Critical path ({len(longest)} of {len(plan.open_units)} tasks): " + " -> ".join(map(lint.name, longest))
        )
    style.tell("\n".join(lines))
    return broken


def run(args: argparse.Namespace) -> int:
    if not args.files:
        raise UserError("name a plan to lint.")
    return int(max(map(_lint, args.files)))
