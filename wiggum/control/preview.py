"""What a run would do."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from wiggum import config
from wiggum.control import plans, preflight
from wiggum.engine.calls import call
from wiggum.engine.calls.call import Session
from wiggum.engine.calls.pool import AgentPool
from wiggum.engine.goals import execute as plan_goal
from wiggum.plan.model import Plan
from wiggum.plan.order import Order
from wiggum.plan.task import Task
from wiggum.system.output import one_line
from wiggum.views import style


def of_the_work(plan: Plan, settings: config.Settings, only: str | None) -> str:
    lines = [f"Plan: {plan.name}", "Order:"]
    units = Order(plan).remaining(plan) if only is None else [plan_goal.single_task(plan, only)]
    lines += _order_lines(units, settings)
    lines.append("After each task:")
    lines += _check_lines(settings, any(task.checks for task in plan.tasks))
    if settings.verify_final and not settings.skip_verify:
        lines += ["At the end:", *(f"  verify_final: {command}" for command in settings.verify_final)]
    return "\n".join(lines)


def dry_run(plan: Plan, settings: config.Settings, only: str | None) -> None:
    pool = AgentPool(settings)
    plans.show_open_decisions(plan)
    style.tell(f"{of_the_work(plan, settings, only)}\nAgent: {_agent_command(pool, settings)}")
    for problem in (*pool.problems(settings.permission_mode), *preflight.git(settings)):
        style.warn(problem)


def _order_lines(units: list[Task], settings: config.Settings) -> Iterator[str]:
    for number, unit in enumerate(units, 1):
        yield f"  {number}. {one_line(unit.label)}"
        if not settings.skip_verify:
            for task in unit.walk():
                for check in task.checks:
                    yield f"     Check: {check}"


def _check_lines(settings: config.Settings, has_checks: bool) -> Iterator[str]:
    if settings.skip_verify or not settings.verify:
        yield "  only its Check:, if it has one" if has_checks and not settings.skip_verify else "  nothing is verified"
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
