"""The sync, in which the agent compares the plan with the repository. It is skipped where it can add nothing."""

from __future__ import annotations

import re

from wiggum.agents.base import FailureKind
from wiggum.engine import briefing, prompts
from wiggum.engine.ending import PUT_RIGHT, Failed
from wiggum.engine.gate import Attempt, Labels
from wiggum.engine.proof import verdict
from wiggum.engine.workspace import Workspace
from wiggum.plan import follow_ups
from wiggum.plan.model import Plan
from wiggum.runs import drafts
from wiggum.system.output import one_line

MAX_WARNING_CHARACTERS = 2000
_ALL_CLEAR = re.compile(r"(?i)\W*(?:ok|done|none|nothing to report)?\W*")


def is_just_written(workspace: Workspace) -> bool:
    """wiggum wrote the plan as it is, and no commit has changed anything else since."""
    checkout = workspace.checkout
    head = drafts.head_at_writing(workspace.run.cwd, workspace.plan_files[0].plan.digest)
    if head is None or not checkout.git:
        return head is not None
    if head and not checkout.git.resolve(head + "^{commit}"):
        return False
    return checkout.bookkeeping.issuperset(checkout.git.changed(head, checkout.head))


def has_only_follow_ups(plan: Plan) -> bool:
    """The user has asked for these because the work lacks them."""
    return bool(plan.open_units) and all(map(follow_ups.is_one, plan.open_units))


def is_left_to_the_checks(workspace: Workspace) -> bool:
    """Every open task has a `Check:`. If the first one's is green already, the plan may be behind the repository."""
    plan = workspace.plan_files[0].plan
    each_tasks = [workspace.checks.runnable(verdict.open_checks(plan, unit)) for unit in plan.open_units]
    return bool(each_tasks) and all(each_tasks) and not workspace.checks.are_green(each_tasks[0], workspace.env)


def compare_with_the_repository(workspace: Workspace, background: str) -> None:
    run = workspace.run
    undone = [task for task, setback in workspace.history().setbacks.items() if setback["result"] == "undone"]
    prompt = run.prompts.render(
        "sync",
        plan=workspace.checkout.for_agent(workspace.plan_files[0].path),
        undone=prompts.section("Undone by the user, so leave these open and as they are", briefing.titles(undone)),
        context=background,
    )
    attempt = Attempt(workspace, Labels.after("phase1-diagnostic"), may_go_unanswered=True)
    result = attempt.consult("sync", prompt)
    if result.last_failure and result.last_failure.kind is FailureKind.CRASH:  # It has not worked once yet.
        raise Failed(result.unanswered, PUT_RIGHT)
    if result.unanswered:
        run.recorder.remark(f"The plan was not compared with the repository: {result.unanswered}")
    warnings = one_line(prompts.joined([result.account, result.blocked]), MAX_WARNING_CHARACTERS)
    if not _ALL_CLEAR.fullmatch(warnings):
        text = f"the agent, comparing the plan with the repository, says: {warnings}"
        run.recorder.warn(text)
        run.recorder.remark(f"Before any task, {text}")
