"""Trying a finished plan's work in use: with `--review`, a fresh agent runs it in a throw-away checkout."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wiggum.agents import tags
from wiggum.agents.base import FailureKind, Outcome
from wiggum.engine import briefing, prompts
from wiggum.engine.calls import retry
from wiggum.engine.calls.call import Ask, Session, Surroundings, call
from wiggum.engine.calls.pool import AgentChoice
from wiggum.engine.checkout import aside
from wiggum.engine.checkout.aside import TaskName
from wiggum.engine.checkout.throw_away import ThrowAway, throw_away
from wiggum.engine.ending import Failed
from wiggum.engine.gate import Attempt, Commit, Labels, Terms
from wiggum.engine.proof import extra_files
from wiggum.engine.proof.change import NO_TASK
from wiggum.engine.proof.extra_files import Given
from wiggum.engine.proof.findings import Finding, Kind
from wiggum.engine.proof.policy import Leniency
from wiggum.engine.result import tagged
from wiggum.engine.workspace import Focus, Workspace
from wiggum.runs import events, place
from wiggum.system import files
from wiggum.system.git import GitError
from wiggum.system.output import one_line

MAX_REQUEST_CHARACTERS = 30_000
MAX_REPORT_CHARACTERS = 8000
MAX_REASON_CHARACTERS = 500
TIMES_ASKED = 2
LABEL = "in-use"
VERDICTS = ("fail", "untried", "pass")  # Of several in one reply, the first of these counts.
NO_VERDICT = "none"

FIX = Commit("Mend what failed in use", kind="fix", has_the_plan=False)
FIX_AS_A_TASK = TaskName(LABEL, "The fix for what failed in use")  # A fix that cannot land waits under this name.
FIX_HINT = (
    "Make each failure happen yourself first, and add a test for it. "
    "If the report is wrong, or asks for what the plan does not, change nothing and say why."
)
_FINDINGS = {
    "pass": (Kind.TRIED_IN_USE, "A fresh agent tried the work in use, and saw no failure."),
    "untried": (Kind.TRIED_IN_USE, "The work could not be tried in use."),
    "fail": (Kind.FAILED_IN_USE, "A fresh agent tried the work in use, and saw it fail."),
    NO_VERDICT: (Kind.FAILED_IN_USE, "The agent that was to try the work in use gave no verdict, which is not a pass."),
}


class Report(NamedTuple):
    verdict: str
    text: str

    @classmethod
    def of(cls, reply: Outcome) -> Report:
        said = [value.lower() for value in tagged(reply, "review")]
        verdict = next((verdict for verdict in VERDICTS if verdict in said), NO_VERDICT)
        text = reply.failure.message if reply.failure else tags.readable(reply.text)
        return cls(verdict, text[-MAX_REPORT_CHARACTERS:])

    @property
    def remark(self) -> str:
        """What the ending must say, where no concern does."""
        if self.verdict != "untried":
            return ""
        return f"The work could not be tried in use: {one_line(self.text, MAX_REASON_CHARACTERS) or 'no reason given'}"


def try_it(workspace: Workspace, failed_before: Report | None) -> Report:
    """Have the work tried, and put the report on record."""
    workspace.run.recorder.say("A fresh agent tries the work in use.")
    report = _get_a_report(workspace, failed_before)
    _record(workspace, report)
    return report


def mend(workspace: Workspace, report: Report, focus: Focus, about_the_work: str, checks: Sequence[str]) -> bool:
    """Returns whether a fix has landed. One that cannot is set aside, since the work was green without it."""
    output = prompts.quoted(report.text)
    fix = workspace.run.prompts.render("fix", what="when a fresh agent uses it", output=output, history=FIX_HINT)
    workspace.session.forget()
    earlier_fix = workspace.take_up(FIX_AS_A_TASK)
    attempt = Attempt(workspace, Labels.after(LABEL), focus, may_go_unanswered=True)
    attempt.ask("fix", prompts.joined([about_the_work, fix, earlier_fix], "\n"))
    commit = FIX._replace(purpose=f"Mend what an agent saw fail when it used the work:\n\n{output}")
    result = attempt.land(commit, Terms(checks=checks, leniency=Leniency.NEVER))
    if not result.accepted:
        workspace.set_aside(FIX_AS_A_TASK)
        why = result.rejection.why if result.rejection else result.unanswered or result.blocked or result.account
        reason = one_line(why, MAX_REASON_CHARACTERS) or "the agent changed nothing"
        workspace.run.recorder.remark(f"What failed in use was not mended: {reason}")
    return result.accepted


def _get_a_report(workspace: Workspace, failed_before: Report | None) -> Report:
    if not workspace.checkout.git or not workspace.checkout.head:
        return Report("untried", "a throw-away copy needs a git repository with a commit.")
    earlier = _to_try_again(failed_before) if failed_before else ""
    for _ in range(TIMES_ASKED):
        with contextlib.ExitStack() as stack:
            try:
                tree = stack.enter_context(_copy_of_the_work(workspace))
            except (Failed, GitError, OSError) as error:
                return Report("untried", f"a throw-away copy could not be made ({error}).")
            reply = _Caller(workspace, tree).ask(earlier)
        report = Report.of(reply)
        has_had_its_retries = reply.failure and reply.failure.kind is not FailureKind.TIMEOUT
        if report.verdict != NO_VERDICT or has_had_its_retries:
            break
        earlier = prompts.joined([earlier, _to_give_a_verdict(report)])
    return report


def _to_try_again(failed: Report) -> str:
    advice = "The work has been changed since. Try those failures again, and then the rest."
    return prompts.section("An earlier try failed", f"{prompts.quoted(failed.text)}\n\n{advice}")


def _to_give_a_verdict(first: Report) -> str:
    hint = f"{tags.hint('review', 'pass')} Write fail or untried in place of pass, if that is what you saw."
    return prompts.section("An earlier try gave no verdict", f"{prompts.quoted(first.text or '(nothing)')}\n\n{hint}")


@contextlib.contextmanager
def _copy_of_the_work(workspace: Workspace) -> Iterator[ThrowAway]:
    checkout = workspace.checkout
    with throw_away(checkout, checkout.head, checkout.to_commit) as tree:
        extra_files.give(checkout, tree, Given.LENT_FILES, workspace.origin.event["t"])
        yield tree


def _record(workspace: Workspace, report: Report) -> None:
    """A pass withdraws what failed before, and a new failure replaces it. Any other verdict leaves it standing."""
    recorder = workspace.run.recorder
    concerns = recorder.state.concerns.values()
    earlier = [concern["id"] for concern in concerns if concern["kind"] == Kind.FAILED_IN_USE.value]
    if earlier and report.verdict in ("pass", "fail"):
        recorder.emit(events.Withdrawn(type="withdrawn", ids=earlier))
    kind, what = _FINDINGS[report.verdict]
    recorder.say(what)
    workspace.findings_log.add([Finding(kind, "", what, report.text, mark=report.text)], NO_TASK)


class _Caller:
    """Calls the reviewer in a throw-away checkout. It may run things there, so it is not read-only."""

    def __init__(self, workspace: Workspace, tree: ThrowAway) -> None:
        self.run = workspace.run
        self.pool = workspace.pool
        self._workspace = workspace
        self._tree = tree
        self._scratch = place.store(tree.root)
        self._plan_file = workspace.plan_files[0]
        self._plan_path = os.path.join(self._scratch, os.path.basename(self._plan_file.path))

    def ask(self, earlier: str) -> Outcome:
        plan = self._plan_file.plan
        files.replace(self._plan_path, plan.text, durable=False)  # The real one may be ignored, or lie outside.
        request = prompts.quoted(plan.text[:MAX_REQUEST_CHARACTERS].strip())
        if len(plan.text) > MAX_REQUEST_CHARACTERS:
            request += f"\n\nThe plan is cut short. Read the rest in `{self._plan_path}`."
        prompt = self.run.prompts.render(
            "use", request=request, constraints=briefing.constraints(plan), earlier=earlier
        )
        try:
            return retry.answer(self, Ask("review", LABEL, prompt, agent=self.pool.reviewer))
        except retry.Unanswered as unanswered:
            return unanswered.outcome

    def call(self, choice: AgentChoice, ask: Ask) -> Outcome:
        """Whatever it leaves running is stopped, and whatever it writes into the run's own copy is undone."""
        workspace = self._workspace
        iteration = workspace.env["WIGGUM_ITERATION"]
        env = {"WIGGUM_PLAN": self._plan_path, "WIGGUM_TASK": "", "WIGGUM_ITERATION": iteration}
        around = Surroundings(self._tree.cwd, Session(), env, scratch=self._scratch)
        earlier_jobs = set(self.run.recorder.state.jobs)
        with workspace.guard.watching_a_call(set()):
            outcome = call(self.run, choice, ask, around)
            its_jobs = set(self.run.recorder.state.jobs) - earlier_jobs
            if its_jobs:
                self.run.children.processes.stop(lambda mark: mark in its_jobs)
        if workspace.checkout.copy and workspace.checkout.unproven:
            aside.drop_work(workspace.checkout)
        return outcome
