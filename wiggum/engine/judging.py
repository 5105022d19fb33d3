"""One attempt's dealings with the judge: what the agent claims, what it owns up to, and what it is asked."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from wiggum.agents import tags
from wiggum.agents.base import Outcome
from wiggum.engine import prompts
from wiggum.engine.checkout.aside import TaskName
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.proof import verdict
from wiggum.engine.proof.findings import Finding, Kind, capped
from wiggum.engine.proof.judgement import Judgement, Scope
from wiggum.engine.proof.subject import NO_TASK, Claim
from wiggum.engine.result import Result, tagged
from wiggum.engine.workspace import Workspace
from wiggum.plan.task import DONE, OPEN, Task
from wiggum.runs import events
from wiggum.system.output import one_line

MAX_FINDINGS_IN_A_PROMPT = 10  # of each kind
MAX_WORDS_CHARACTERS = 800  # So much is kept of a caveat, or of a reason.
_NO_CAVEAT = ("", "none", "n/a")
HOW_TO_READ_FINDINGS = (
    '"Proven" means only that a check fails without the work. A finding is a place to look, for you to judge.'
)
WEAK_CHECK_ADVICE = "Such a Check: may not show that the task is done. Add a test that fails without your change."


class Judging:
    def __init__(
        self,
        workspace: Workspace,
        scope: Scope,
        task: TaskName | None,
        mends: TaskName | None,
        own_checks: Sequence[str],
    ) -> None:
        self._workspace = workspace
        self._judge = workspace.judge
        self._recorder = workspace.run.recorder
        self._scope = scope
        self._task_name = task
        self._mends = mends
        self._own_checks = own_checks
        self._judgement = Judgement()
        self._caveats: list[Finding] = []
        self._reason: str | None = None  # The agent gave this when it was challenged.

    @property
    def _task(self) -> Task | None:
        if self._task_name is None or not self._judge.is_on:
            return None
        return self._workspace.plan_files[0].plan.find(self._task_name.key)

    def run_checks_first(self) -> str:
        """Returns what to tell the agent of its task's `Check:` lines, if they are not plainly red."""
        task = self._task
        if task is None:
            return ""
        commands = verdict.open_checks(self._workspace.plan_files[0].plan, task)
        self._judge.precheck.run(commands, self._workspace.env)
        weaknesses = [finding.what for finding in self._judge.precheck.weaknesses(commands)]
        if not weaknesses:
            return ""
        return " ".join([*weaknesses, WEAK_CHECK_ADVICE])

    def hear(self, reply: Outcome) -> None:
        """A caveat goes on record at once, whatever becomes of the work."""
        if not self._judge.is_on:
            return
        owner = Claim(*self._task_name) if self._task_name else NO_TASK
        for text in tagged(reply, "caveat"):
            if text.lower().rstrip(".") not in _NO_CAVEAT:
                caveat = Finding(Kind.CAVEAT, "", f"The agent owned up to this: {one_line(text, MAX_WORDS_CHARACTERS)}")
                self._caveats.append(caveat)
                self._judge.ledger.add([caveat], owner)

    def tick_if_forgotten(self, result: Result) -> bool:
        """The task's `Check:` must have gone from red to green, and the agent must have shown no doubt."""
        workspace = self._workspace
        task = self._task
        if task is None or result.last_failure or result.blocked or result.said("wait") or self._caveats:
            return False
        plan_file = workspace.plan_files[0]
        plan = plan_file.plan
        if plan.states.get(task.key) != OPEN or any(plan.is_open(child) for child in task.children):
            return False
        commands = workspace.checks.runnable(task.checks)
        if not self._judge.precheck.was_red(commands):
            return False
        is_red = any(workspace.checks.probe(command, "work", workspace.env).code for command in commands)
        workspace.checks.take_stock()
        if not is_red:
            plan_file.write(plan.marked({task.key: DONE}))
            self._recorder.say("The agent left its box open. Its Check: has gone from red to green, so it is ticked.")
            workspace.checkout.rescan(Author.TOOL)
        return not is_red

    def examine(self) -> None:
        """The checks have just passed. Work that has been judged, and has not changed since, is not judged again."""
        claims = self._claims()
        checkout = self._workspace.checkout
        known = self._judgement
        if known.version != checkout.ownership.version or known.claims != claims:
            self._judgement = self._judge.examine(
                self._scope, claims, self._breaks(claims), self._own_checks, self._workspace.env
            )

    def _breaks(self, claims: Sequence[Claim]) -> list[str]:
        """What the `Breaks:` lines of the work's own tasks name. A loop's work is that of all its items."""
        plans = [plan_file.plan for plan_file in self._workspace.plan_files]
        keys = {claim.key for claim in claims} | {name.key for name in (self._task_name, self._mends) if name}
        units = [unit for plan in plans for unit in plan.units if unit.key in keys or self._scope is Scope.LOOP]
        return [entry for unit in units for entry in unit.breaks]

    def reopen_ticks_with_no_check(self) -> None:
        """A tick on some other task stands only if that task's own `Check:` proves it. These three see to that."""
        self._reopen_along(lambda claim: not claim.checks)

    def reopen_ticks_that_fail(self, command: str) -> bool:
        return self._reopen_along(lambda claim: command in claim.checks)

    def reopen_unproven_ticks(self) -> bool:
        return self._reopen_along(lambda claim: self._judgement.grades.get(claim.key) != "proven")

    def _reopen_along(self, falls: Callable[[Claim], bool]) -> bool:
        workspace = self._workspace
        keys = {claim.key for claim in self._claims() if claim.is_along and falls(claim)}
        if not keys:
            return False
        for plan_file in workspace.plan_files:
            workspace.reopen(plan_file, [task for task in plan_file.claims if task.unit.key in keys])
        workspace.checkout.rescan(Author.TOOL)
        return True

    def _claims(self) -> list[Claim]:
        checks = self._workspace.checks
        if self._scope is Scope.HAZARDS:
            return []
        if self._scope is Scope.LOOP:
            return [NO_TASK._replace(checks=checks.runnable(self._own_checks))]
        own_key = self._task_name.key if self._task_name else None
        minds_others = self._judge.is_on and self._scope in (Scope.WORK, Scope.PLAN)
        claims = []
        for plan_file in self._workspace.plan_files:
            ticked: dict[Task, list[Task]] = {}
            for task in plan_file.claims:
                ticked.setdefault(task.unit, []).append(task)
            for unit, tasks in ticked.items():
                commands = checks.runnable(verdict.checks_of(tasks))
                finished = not plan_file.plan.is_open(unit)
                needs_work = any(not task.children and not task.checks for task in tasks)
                along = minds_others and unit.key != own_key
                claims.append(Claim(unit.key, one_line(unit.label), commands, unit.files, finished, needs_work, along))
        return sorted(claims, key=lambda claim: claim.key != own_key)

    def challenge(self, reminder: str) -> str:
        """The prompt that puts the findings to the agent, if there are any to put. It is asked only once."""
        questions = capped(self._questions(), MAX_FINDINGS_IN_A_PROMPT)
        if not questions or self._reason is not None:
            return ""
        self._recorder.emit(events.Challenged(type="challenged", findings=[finding.line for finding in questions]))
        return self._workspace.run.prompts.render("challenge", findings=_in_full(questions), history=reminder)

    def _questions(self) -> list[Finding]:
        """The agent has answered already for a concern that is on record."""
        judgement = self._judgement
        asked = [finding for finding in judgement.findings if finding.is_put_to_the_agent]
        return [finding for finding in asked if not self._judge.ledger.knows(finding, judgement.owner)]

    def take_answer(self, reply: Outcome) -> None:
        words = "" if reply.failure else tags.without_tags(reply.text)
        said = words or " ".join(tagged(reply, "caveat") + tagged(reply, "blocked"))
        self._reason = one_line(said, MAX_WORDS_CHARACTERS)

    def for_reviewer(self) -> str:
        judgement = self._judgement
        grades = [f"{claim.title}: {judgement.grades[claim.key]}" for claim in judgement.claims]
        findings = capped([*self._caveats, *judgement.findings], MAX_FINDINGS_IN_A_PROMPT)
        parts = [prompts.bullets(grades), _in_full(findings)]
        if self._reason:
            parts.append(f"Asked about this, the agent said: {self._reason}")
        found = prompts.joined(parts)
        return prompts.section("What wiggum found", found and f"{HOW_TO_READ_FINDINGS}\n\n{found}")

    def for_commit_body(self) -> list[str]:
        """What still stands after a challenge is committed with the agent's reason."""
        standing = [finding for finding in self._judgement.findings if finding.is_put_to_the_agent]
        if not standing or not self._reason:
            return []
        lines = [finding.line for finding in capped(standing, MAX_FINDINGS_IN_A_PROMPT)]
        paragraphs = [f"The checks pass, but wiggum found this. {line}" for line in lines]
        paragraphs.append(f"The agent's reason: {self._reason}")
        return [one_line(text, 1000) for text in paragraphs]

    def grade(self, key: str) -> str:
        return self._judgement.grades.get(key, "")

    def record(self) -> None:
        self._judge.record(self._judgement, self._reason or "")

    def conclude(self) -> None:
        """The last work of a plan or loop has landed."""
        if self._scope.is_final:
            self._workspace.checks.refuse_if_spoiled(self._workspace.checks.spoiled)


def _in_full(findings: Sequence[Finding]) -> str:
    parts = []
    for finding in findings:
        parts.append(f"- {finding.line}")
        if finding.evidence:
            parts.append(prompts.quoted(finding.evidence))
    return prompts.joined(parts)
