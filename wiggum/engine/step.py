"""One step, for every goal: implement, guard, verify, fix, review, commit."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from wiggum.agents import tags
from wiggum.agents.base import Outcome
from wiggum.engine import prompts
from wiggum.engine.calls.pool import AgentChoice
from wiggum.engine.checkout.checkout import Rejection
from wiggum.engine.proof.review import review
from wiggum.engine.workspace import Workspace, trouble
from wiggum.runs import events


class Step(NamedTuple):
    phase: str
    steps: tuple[str, str, str]  # the log's labels for the call, its fixes and the commit
    subject: str  # the commit message, unless the agent proposes one
    prompt: str = ""  # With none, the step only settles what is already in the tree.
    key: str = ""
    seat: AgentChoice | None = None
    needs_tick: bool = False  # Work is committed only with a box to show for it.
    commit: bool = True
    strict: bool = False  # No step is excused.
    fixes: bool = True
    reminder: str = ""  # for its fix calls


class Result(NamedTuple):
    replies: list[Outcome]
    red: Rejection | None = None
    accepted: bool = False
    blocked: str = ""

    def said(self, tag: str) -> list[str]:
        return [value for it in self.replies if not it.failure for value in tags.parse(it.text).get(tag, ())]

    @property
    def lesson(self) -> str:
        """What the next attempt should know of this one."""
        red = f"It failed {describe(self.red)}:\n\n{prompts.quoted(self.red.output)}" if self.red else ""
        return "\n\n".join(filter(None, [trouble(self.replies[-1]) if self.replies else "", red]))


def describe(red: Rejection) -> str:
    return f"`{red.what}`" if red.kind == "check" else red.what


def perform(workspace: Workspace, job: Step) -> Result:
    """If anything stops the step half-way, the caller's clean-up reopens its ticks."""
    replies = []
    if job.prompt:
        loop = job.phase == "loop"  # There, the next iteration is the retry.
        replies.append(workspace.ask(job.phase, job.steps[0], job.prompt, seat=job.seat, crash_is_an_answer=loop))
    return settle(workspace, job, replies)


def settle(workspace: Workspace, job: Step, replies: list[Outcome]) -> Result:
    run, fixes = workspace.run, Counter[str]()
    workspace.guard.arm()
    refusal: Rejection | None = None
    while True:
        so_far = Result(replies, refusal)
        blocked = next((reason or "no reason given" for reason in so_far.said("blocked")), "")
        progressed = _progressed(workspace)
        idle = bool(job.prompt) and not workspace.changed and not progressed and not fixes
        red = None if idle else _judge(workspace, job, so_far, fixes["check"] + 1)
        if not red:
            break
        refusal = red if red.kind == "hook" else refusal
        kind = "check" if red.kind in ("check", "hook") else red.kind
        most = {"review": run.settings.max_review_rounds, "stuck": 0, "silent": 0}.get(
            kind, run.settings.max_validation_retries
        )
        if not blocked and job.fixes and fixes[kind] < most:
            fixes[kind] += 1
            replies.append(_fix(workspace, job, red, sum(fixes.values())))
        elif (
            red.what in workspace.verifier.red_at_baseline - workspace.verifier.excused
            and job.fixes
            and not job.strict
            and not blocked
        ):
            workspace.verifier.excused.add(red.what)
            run.recorder.warn(
                f"`{red.what}` was red before the run and still is. It will not hold back commits until it passes."
            )
            fixes["excused"] += fixes.pop(kind, 0)
        else:
            run.recorder.emit(events.GaveUp(type="gave-up", what=red.what, kind=red.kind, passes=fixes[kind] + 1))
            break
    accepted = not red and not idle and (progressed or not job.needs_tick)
    if not accepted:
        workspace.reject()
    elif job.commit:
        workspace.accept()
    else:
        for tracker in workspace.trackers:
            tracker.accept()
    return Result(replies, red, accepted, blocked)


def _progressed(workspace: Workspace) -> bool:
    return any(tracker.progressed for tracker in workspace.trackers)


def _judge(workspace: Workspace, job: Step, so_far: Result, number: int) -> Rejection | None:
    """Verify the work in hand, have it reviewed, and commit it. Returns the first thing that stood in the way."""
    run, checkout = workspace.run, workspace.checkout
    counted = (number, run.settings.max_validation_retries * job.fixes + 1)
    red = workspace.first_red(counted, job.strict)
    if not red and run.settings.review and workspace.claims:
        # A reviewer that cannot be made read-only may have edited something.
        red = review(workspace, job.steps[1] + "-review") or workspace.first_red(counted, job.strict)
    if red or not job.commit or (job.needs_tick and not _progressed(workspace)):
        return red
    for tracker in workspace.trackers:
        tracker.refresh()
    if run.settings.skip_commit and checkout.git:
        run.recorder.emit(events.Uncommitted(type="uncommitted"))
    proposed = list(filter(None, so_far.said("commit"))) or [job.subject]
    return workspace.land(proposed[-1 if so_far.red else 0], job.steps[2])  # A hook may have refused the first.


def _fix(workspace: Workspace, job: Step, red: Rejection, number: int) -> Outcome:
    phase = "merge" if red.kind == "merge" else "fix"
    earlier = "It was red before this run began. Fix it if you can; if a later task will, leave it."
    earlier *= red.what in workspace.verifier.red_at_baseline and not job.strict
    message = "If it is the message that was refused, give another as <commit>subject</commit>." * (red.kind == "hook")
    prompt = workspace.run.prompts.render(
        phase,
        what=describe(red),
        output=prompts.quoted(red.output),
        history=" ".join(filter(None, [earlier, message, job.reminder])),
    )
    return workspace.ask(phase, f"{job.steps[1]}-fix-{number}", prompt, context=job.prompt, seat=job.seat)
