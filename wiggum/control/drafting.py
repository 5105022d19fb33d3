"""Having the agent write a plan: a draft, one repair, and feedback that may only add."""

from __future__ import annotations

import re

from wiggum.config import Settings
from wiggum.control import preflight
from wiggum.control.one_shots import Input
from wiggum.engine import prompts
from wiggum.engine.calls.one_shot import OneShot
from wiggum.engine.ending import Failed, Incomplete
from wiggum.plan import diff, lint, revise, sections
from wiggum.plan.model import Plan
from wiggum.plan.task import OPEN
from wiggum.runs import events
from wiggum.system import files, secrets
from wiggum.system.output import printable

MAX_FAULTS_LISTED = 60
_FENCED = re.compile(r"(?ms)^(?P<fence>`{3,})(?:markdown|md)? *\n(?P<document>#.*)^(?P=fence) *$")
_HEADING_OR_BOX = re.compile(r"(?m)^(?:#{1,6} |\s*(?:[-*+]|\d+[.)]) \[)")


def draft(one_shot: OneShot, request: Input, name: str) -> Plan:
    settings = one_shot.run.settings
    prompt = one_shot.run.prompts.render("plan", request=request.prompt, checks=_about_the_checks(settings))
    plan = Plan(_ask(one_shot, "plan", "plan", prompt, current=""), name)
    faults = preflight.faults(plan, settings)
    if faults:
        plan = _repaired(one_shot, plan, faults, prompt)
    if not plan.counts.total:
        reason = f"the agent wrote no plan with tasks. It said: {plan.text[:300]}"
        raise Failed(reason, "Say more in the issue, and try again.")
    constraints = prompts.joined(map(sections.constraints_of_request, request.texts))
    return sections.with_origin(plan, request.source, secrets.mask(constraints))


def _about_the_checks(settings: Settings) -> str:
    if not settings.steps:
        return "The project has no checks of its own, so nothing but a `Check:` can prove a task."
    commands = [f"`{check.command}`, after every task" for check in settings.verify]
    commands += [f"`{command}`, which is slow, at the end" for command in settings.verify_final]
    parts = ["wiggum runs these too, so no `Check:` need repeat them:", prompts.bullets(commands)]
    if settings.was_found("verify"):
        parts.append("One that is red already is let off, so plan no work to mend it unless the request asks for that.")
    if any("WIGGUM_PROJECT" not in command for command in settings.setup):
        parts.append("wiggum installs missing dependencies first, so neither a task nor a `Check:` need do that.")
    return prompts.joined(parts)


def _repaired(one_shot: OneShot, plan: Plan, faults: list[lint.Fault], first_prompt: str) -> Plan:
    """If the repair comes to nothing, the draft stands."""
    run = one_shot.run
    run.recorder.say(f"The draft has {len(faults)} fault(s), so the agent is asked to repair it.")
    findings = prompts.bullets(f"line {fault.line + 1}: {fault.message}" for fault in faults[:MAX_FAULTS_LISTED])
    prompt = run.prompts.render("repair", findings=findings)
    context = f"{first_prompt}\nYour draft:\n\n{prompts.quoted(plan.text)}\n"
    try:
        text = _ask(one_shot, "plan", "plan-repair", prompt, plan.text, context)
    except (Failed, Incomplete) as stopped:
        run.recorder.warn(f"the plan was not repaired: {stopped.reason}")
        return plan
    repaired = Plan(text, plan.name)
    if not repaired.counts.total:
        return plan
    return repaired


def with_feedback(one_shot: OneShot, request: Input, plan: Plan) -> Plan:
    run = one_shot.run
    prompt = run.prompts.render("feedback", request=request.prompt, plan=prompts.quoted(plan.text))
    try:
        feedback = _ask(one_shot, "feedback", "plan-feedback", prompt, plan.text)
    except (Failed, Incomplete) as stopped:
        run.recorder.warn(f"the plan got no feedback: {stopped.reason}")
        return plan
    if not re.search(r"(?m)^#", feedback):
        run.recorder.warn("the feedback held no section to add.")
        return plan
    extended, trimmed = _extended(plan, feedback)
    if trimmed:
        run.recorder.warn("the feedback also changed what the plan said. Only its additions were kept.")
    return extended


def _ask(one_shot: OneShot, phase: events.CallPhase, label: str, prompt: str, current: str, context: str = "") -> str:
    """The agent may answer with the document, or write it to the scratch file, which starts out as `current`."""
    files.replace(one_shot.scratch, current, durable=False)
    reply = one_shot.ask(phase, label, prompt, context)
    written = files.read_if_present(one_shot.scratch)
    if written.strip() and written != current:
        return secrets.mask(written)
    return _document(reply)


def _document(reply: str) -> str:
    """The Markdown in a reply, without a greeting before it or a fence around it."""
    text = printable(files.plain(reply))
    first = _HEADING_OR_BOX.search(text)
    fenced = _FENCED.search(text)
    if first and fenced and fenced.start() < first.start():
        text = fenced["document"]
    elif first:
        text = text[first.start() :]
    return text.strip() + "\n"


def _extended(plan: Plan, feedback: str) -> tuple[Plan, bool]:
    """The plan with the feedback's additions, and whether edits to what was there had to be left out."""
    reply = plan.revised(feedback)
    repeats_the_plan = any(plan.find(task.key) and task.title in plan.text for task in reply.tasks)
    trimmed = False
    if not repeats_the_plan:
        text = _appended(plan, feedback)
    elif _only_adds(plan, reply):
        text = feedback
    else:
        text = _appended(plan, _new_sections(plan, reply))
        trimmed = True
    result, offences = revise.lawful(plan, text)
    marks_as_before = {key: plan.states.get(key, OPEN) for key in result.states}
    return result.marked(marks_as_before), trimmed or bool(offences)


def _appended(plan: Plan, addition: str) -> str:
    text = f"{plan.text.rstrip()}\n\n{addition.strip()}"
    return text.rstrip() + "\n"


def _only_adds(plan: Plan, reply: Plan) -> bool:
    old = [line.rstrip() for line in diff.lines(plan)]
    new = [line.rstrip() for line in diff.lines(reply)]
    return not any(hunk.old for hunk in diff.hunks(old, new))


def _new_sections(plan: Plan, reply: Plan) -> str:
    known = {line.strip() for line in diff.lines(plan)}
    kept = []
    in_new_section = False
    for line in diff.lines(reply):
        if line.startswith("## "):
            in_new_section = line.strip() not in known
        if in_new_section:
            kept.append(line)
    return "".join(kept)
