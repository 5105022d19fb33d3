"""A second opinion on work whose checks pass, from a fresh read-only session."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from wiggum.agents import tags
from wiggum.agents.base import FailureKind, Outcome
from wiggum.engine import briefing, prompts
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.plan_file import PlanFile
from wiggum.engine.rejection import Cause, Rejection
from wiggum.runs import events
from wiggum.system.git import excluding
from wiggum.system.output import listed, one_line

MAX_DIFF_BYTES = 150_000
MAX_CLAIMS_LISTED = 50
MAX_REPLY_CHARACTERS = 4000
TIMES_ASKED = 2


class Round(NamedTuple):
    findings: str
    reply: str


class Brief(NamedTuple):
    purpose: str  # This says what the work is for, in case it belongs to no task.
    account: str
    evidence: str
    last_round: Round | None


def review(
    checkout: Checkout, plan_files: list[PlanFile], brief: Brief, ask: Callable[[str], Outcome]
) -> Rejection | None:
    """No verdict is not a pass."""
    recorder = checkout.run.recorder
    prompt = _prompt(checkout, plan_files, brief)
    for _ in range(TIMES_ASKED):
        outcome = ask(prompt)
        verdicts = _verdicts(outcome)
        if "fail" in verdicts:
            recorder.emit(events.Reviewed(type="reviewed", verdict="fail", text=outcome.text[-2000:]))
            return Rejection(Cause.REVIEW, "the review", outcome.text[-8000:])
        if verdicts == {"pass"}:
            recorder.emit(events.Reviewed(type="reviewed", verdict="pass", text=outcome.text[-2000:]))
            return None
        if outcome.failure and outcome.failure.kind is not FailureKind.TIMEOUT:  # It has had its retries.
            break
        prompt += _second_request(outcome)
    recorder.emit(events.Reviewed(type="reviewed", verdict="none", text=""))
    return Rejection(Cause.SILENT_REVIEW, "the review", "The reviewer gave no verdict.")


def _second_request(first: Outcome) -> str:
    """The second reviewer has a fresh session, so it is shown how the first reply ended."""
    parts = ["An earlier review gave no verdict that could be read."]
    if first.text.strip():
        parts += ["It ended:", prompts.quoted(first.text[-MAX_REPLY_CHARACTERS:])]
    parts.append(tags.hint("review", "pass") + " If anything must be fixed, write fail in place of pass.")
    return "\n" + prompts.section("Give a verdict", prompts.joined(parts)) + "\n"


def _verdicts(outcome: Outcome) -> set[str]:
    if outcome.failure:
        return set()
    return {verdict.lower() for verdict in tags.parse(outcome.text).get("review", ())}


def _prompt(checkout: Checkout, plan_files: list[PlanFile], brief: Brief) -> str:
    blocks = {}
    claimed = []
    for plan_file in plan_files:
        for task in plan_file.progress:
            blocks[task.unit] = plan_file.plan.block(task.unit)
        claimed += [one_line(task.label) for task in plan_file.claims]
    return checkout.run.prompts.render(
        "review",
        task=prompts.joined(blocks.values()) or brief.purpose,
        claimed=prompts.bullets(claimed[:MAX_CLAIMS_LISTED]) or "No task was ticked. Judge the change as it is.",
        account=prompts.section(
            "The agent's account", brief.account and prompts.quoted(brief.account[:MAX_REPLY_CHARACTERS])
        ),
        evidence=brief.evidence,
        diff=_diff(checkout),
        plan=prompts.joined(_about_the_plan(checkout, plan_file) for plan_file in plan_files),
        constraints=prompts.joined(briefing.constraints(plan_file.plan) for plan_file in plan_files),
        last_round=_last_round(brief.last_round),
    )


def _about_the_plan(checkout: Checkout, plan_file: PlanFile) -> str:
    text = f"The plan is `{checkout.for_agent(plan_file.path)}`."
    to_come = briefing.titles(plan_file.plan.open_units)
    if to_come:
        text += f" These tasks are still to come, so do not ask for their work here:\n\n{to_come}"
    return text


def _last_round(last: Round | None) -> str:
    if last is None:
        return ""
    findings = prompts.quoted(tags.readable(last.findings))
    reply = prompts.quoted(tags.readable(last.reply)[-MAX_REPLY_CHARACTERS:] or "(nothing)")
    advice = "See whether each finding is now mended, or rightly answered."
    return prompts.section("Your last review", f"{findings}\n\nThe agent replied:\n\n{reply}\n\n{advice}")


def _diff(checkout: Checkout) -> str:
    git = checkout.git
    run_files = checkout.ownership.run_files
    if not git:
        return f"There is no git repository. These files changed: {listed(run_files, 100)}"
    tree = checkout.tree(checkout.authored)
    left_out = excluding(checkout.bookkeeping_in_tree)
    diff = git.raw("diff-tree", "-r", "-p", "-M", git.or_empty(checkout.base), tree, "--", *left_out)
    shown = prompts.quoted(diff[:MAX_DIFF_BYTES].decode("utf-8", "replace") or "(nothing changed)")
    if len(diff) > MAX_DIFF_BYTES:
        shown += f"\n\nThe diff is cut short. Read the rest: {listed(run_files, 100)}"
    return shown
