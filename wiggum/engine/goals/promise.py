"""What `ralph` and named loops share: iterate until the agent gives a promise that holds."""

from __future__ import annotations

from wiggum.agents import tags
from wiggum.engine import prompts, step
from wiggum.engine.calls.pool import AgentChoice
from wiggum.engine.checkout.checkout import Rejection
from wiggum.engine.ending import Ending, Incomplete, Stalled
from wiggum.engine.loop import Goal
from wiggum.engine.run import Run
from wiggum.engine.step import Result, Step, describe
from wiggum.engine.workspace import Workspace
from wiggum.errors import UserError
from wiggum.plan.model import Plan
from wiggum.runs import events
from wiggum.system.output import one_line


class PromiseGoal(Goal):
    iteration = 1  # the one in hand, or next
    least = 1
    most = 0
    commit_every = 1
    promises: tuple[str, ...] = ("COMPLETE",)
    title = ""
    stalls = True  # It ends when iterations change nothing.
    default_session = "fresh"

    def prepare(self, run: Run) -> None:
        self.run = run
        self.complete = False
        self.feedback = ""
        self._unchanged = 0
        self._tree = ""

    def prompt(self, handover: str) -> str:
        raise NotImplementedError

    def seat(self) -> AgentChoice | None:
        return None

    def record(self, result: Result) -> None:
        """An iteration is over, and `iteration` is the next one's number."""

    def final_checks(self) -> list[str] | str:
        """Commands that must pass for a promise to hold, or why there can be none yet."""
        return []

    def other_plans(self) -> list[Plan]:
        """Task lists that have appeared since the loop began."""
        return []

    def _job(self, number: int) -> Step:
        labels = (f"loop-{number}", f"loop-{number}-validate", f"loop-{number}-commit")
        return Step("loop", labels, f"Ralph iteration {number}: work in progress")

    def next(self) -> Step | None:
        run, workspace, number = self.run, self.workspace, self.iteration
        if self.complete:
            return None
        if 0 < self.most < number:
            run.recorder.emit(events.Loop(type="loop", what="limit", number=self.most))
            raise Incomplete(
                f"reached the limit of {self.most} iterations", "Start it again, with a higher --max-iterations."
            )
        run.budget.check()
        for tracker in workspace.trackers:
            tracker.refresh()
        counts = workspace.trackers[0].plan.counts if workspace.trackers else None
        run.recorder.emit(
            events.Iteration(
                type="iteration",
                number=number,
                limit=self.most,
                task=self.title,
                key=str(number),
                counts=counts,
                loop=True,
            )
        )
        first = next((unit.title for tracker in workspace.trackers for unit in tracker.plan.open_units[:1]), "")
        workspace.focus(first, number, [])
        if (run.settings.session or self.default_session) != "continue":
            workspace.session.forget()
        self._tree = self._look()
        checks = prompts.bullets([f"`{it.command}`" for it in workspace.verifier.steps])
        parts = [prompts.section("wiggum will run", checks), prompts.section("The last iteration", self.feedback)]
        prompt = self.prompt("\n\n".join(filter(None, [*parts, run.benchmarks.section])))
        commit = bool(self.commit_every) and number % self.commit_every == 0
        reminder = "If you gave a promise and it still holds after the fix, give it again."
        return self._job(number)._replace(prompt=prompt, seat=self.seat(), commit=commit, reminder=reminder)

    def _look(self) -> str:
        return repr([hash(tracker.plan.text) for tracker in self.workspace.trackers])

    def judge(self, workspace: Workspace, job: Step, result: Result) -> None:
        run, number = self.run, self.iteration
        changed = bool(workspace.changed) or self._look() != self._tree
        given = next((it for it in self.promises if any(tags.same(said, it) for said in result.said("promise"))), None)
        refusal = self._refusal(result, given) if given else ""
        self.complete = bool(given) and not refusal
        self.feedback = "\n\n".join(filter(None, [result.lesson, refusal or self._hint(result)]))
        if given:
            run.recorder.emit(
                events.Loop(
                    type="loop",
                    what="refused" if refusal else "promise",
                    promise=given,
                    number=number,
                    why=one_line(refusal),
                )
            )
        outcome: events.AttemptResult = (
            "done" if self.complete else "failed" if result.red else "progress" if changed else "no progress"
        )
        run.recorder.emit(events.Attempt(type="attempt", result=outcome, progress=outcome in ("done", "progress")))
        self.iteration += 1
        self._unchanged = 0 if changed else self._unchanged + 1
        self.record(result)
        if result.blocked and not self.complete:
            run.recorder.emit(events.Blocked(type="blocked", task=self.title, reason=result.blocked[:2000]))
            raise Stalled(f"blocked: {one_line(result.blocked, 600)}", "Answer it with wiggum note, then resume.")
        if (
            self.stalls
            and not self.complete
            and 0 < run.settings.stall_iterations <= self._unchanged
            and number >= self.least
        ):
            cause = f"; the agent {one_line(failure.message)}" if (failure := result.replies[-1].failure) else ""
            raise Stalled(f"{self._unchanged} iterations in a row changed nothing{cause}", "Add a hint, then resume.")

    def _hint(self, result: Result) -> str:
        mentioned = (said for reply in result.replies for said in tags.promises_in(reply.text))
        if wanted := next((it for said in mentioned for it in self.promises if tags.same(said, it)), None):
            how = "on a line of its own, outside quotes and code"
            return f"You only mentioned the promise. To give it, put <promise>{wanted}</promise> {how}."
        return ""

    def _refusal(self, result: Result, given: str) -> str:
        workspace = self.workspace
        if self.iteration < self.least:
            return f"The promise is not accepted before iteration {self.least}. Look for what can be better."
        repeated = any(tags.same(said, given) for said in Result(result.replies[-1:]).said("promise"))
        if result.blocked or not (repeated or result.red):
            return "The promise was refused: your last message was blocked, or did not repeat it."
        try:
            plans = [*(tracker.plan for tracker in workspace.trackers), *self.other_plans()]
        except UserError as error:
            return f"The promise was refused: {error}"
        for plan in plans:
            if plan.open_units:
                first = one_line(plan.open_units[0].label)
                return f'The promise was refused: {plan.name} has open tasks, starting with "{first}".'
        checks = self.final_checks()
        if isinstance(checks, str):
            return f"The promise was refused: {checks}"
        final = list(checks)
        checks += [check for it in workspace.trackers for task in it.plan.pick(it.plan.done) for check in task.checks]
        red = result.red or next(iter(workspace.verifier.survey(checks)), None)
        if not red and (unparsed := workspace.verifier.ignored.intersection(final)):
            red = Rejection(min(unparsed), "The shell cannot parse it.")
        red = red or self._commit_the_rest(self.iteration)
        return f"The promise was refused: {describe(red)} is red.\n\n{prompts.quoted(red.output)}" if red else ""

    def _commit_the_rest(self, number: int) -> Rejection | None:
        checkout = self.workspace.checkout
        if checkout.commits and (checkout.own or checkout.books.intersection(checkout.scan.files)):
            return step.perform(self.workspace, self._job(number)._replace(fixes=False)).red
        return None

    def conclude(self, ending: Ending) -> Ending:
        if self.commit_every != 1 and not self.complete:
            self._commit_the_rest(self.iteration - 1)
        return ending

    @property
    def verified(self) -> bool:
        return not self.run.settings.skip_verify and bool(self.workspace.verifier.steps or self.final_checks())

    def close(self, ending: Ending) -> dict[str, object]:
        for tracker in self.workspace.trackers:
            for remark in tracker.dropped():
                self.run.recorder.remark(remark)
        if self.complete and not self.verified:
            self.run.recorder.remark("The result is unverified: nothing but the agent's promise says that it is done.")
        return {"verified": self.complete and self.verified}
