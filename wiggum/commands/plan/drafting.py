"""Having the agent write a plan: a draft, one repair, and feedback that may only add."""

from __future__ import annotations

import re

from wiggum.engine import prompts
from wiggum.engine.calls.one_shot import OneShot
from wiggum.engine.ending import Failed, Incomplete
from wiggum.plan import lint, revise
from wiggum.plan.model import Plan
from wiggum.plan.order import Order
from wiggum.system import files
from wiggum.system.output import printable

_WRAPPED = re.compile(r"(?ms)^(`{3,})(?:markdown|md)? *\n(#.*)^\1 *$")


def _document(reply: str) -> str:
    """The Markdown in a reply, without a greeting before it or a fence around it."""
    text = printable(files.plain(reply))
    start = re.search(r"(?m)^(?:#{1,6} |\s*(?:[-*+]|\d+[.)]) \[)", text)
    wrapped = _WRAPPED.search(text)
    if wrapped and start and wrapped.start() < start.start():
        return wrapped[2].strip() + "\n"
    return text[start.start() if start else 0 :].strip() + "\n"


def _ask(one_shot: OneShot, phase: str, step: str, prompt: str, current: str, context: str = "") -> str:
    files.replace(one_shot.scratch, current, durable=False)
    reply = one_shot.ask(phase, step, prompt, context)
    written = files.read_if_present(one_shot.scratch)
    return written if written.strip() and written != current else _document(reply)


def draft(one_shot: OneShot, request: str, name: str) -> Plan:
    run = one_shot.run
    prompt = run.prompts.render("plan", request=request)
    plan = Plan(_ask(one_shot, "plan", "plan", prompt, ""), name)
    if found := lint.everything(plan, Order(plan)):
        run.recorder.say(f"The draft has {len(found)} fault(s), so the agent is asked to repair it.")
        faults = prompts.bullets([f"line {it.line + 1}: {it.message}" for it in found[:60]])
        context = f"{prompt}\nYour draft:\n\n{prompts.quoted(plan.text)}\n"
        try:
            repaired = Plan(
                _ask(
                    one_shot, "plan", "plan-repair", run.prompts.render("repair", findings=faults), plan.text, context
                ),
                name,
            )
        except (Failed, Incomplete) as stopped:
            run.recorder.warn(f"the plan was not repaired: {stopped.reason}")
        else:
            plan = repaired if repaired.counts.total else plan
    if not plan.counts.total:
        raise Failed(
            f"the agent wrote no plan with tasks. It said: {plan.text[:300]}", "Say more in the issue, and try again."
        )
    return plan


def with_feedback(one_shot: OneShot, plan: Plan) -> Plan:
    run = one_shot.run
    try:
        addition = _ask(
            one_shot,
            "feedback",
            "plan-feedback",
            run.prompts.render("feedback", plan=prompts.quoted(plan.text)),
            plan.text,
        )
    except (Failed, Incomplete) as stopped:
        run.recorder.warn(f"the plan got no feedback: {stopped.reason}")
        return plan
    if not re.search(r"(?m)^#", addition):
        run.recorder.warn("the feedback held no section to add.")
        return plan
    extended, trimmed = revise.extended(plan, addition)
    if trimmed:
        run.recorder.warn("the feedback also changed what the plan said. Only its additions were kept.")
    return extended
