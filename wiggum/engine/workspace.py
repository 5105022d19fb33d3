"""A place to work: a checkout with its plans, guard, verifier and session. Parallel workers have one each."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence

from wiggum.agents import tags
from wiggum.agents.base import FailureKind, Outcome
from wiggum.engine import prompts
from wiggum.engine.calls import jobs, retry
from wiggum.engine.calls.call import Ask, Surroundings, call
from wiggum.engine.calls.pool import AgentChoice, AgentPool
from wiggum.engine.calls.session import Session
from wiggum.engine.checkout import commits
from wiggum.engine.checkout.checkout import CHECK, USER, Checkout, Rejection
from wiggum.engine.checkout.lock import CheckoutLock
from wiggum.engine.checkout.plan_file import PlanFile
from wiggum.engine.proof.checks import Checks
from wiggum.engine.proof.guard import Guard
from wiggum.engine.run import Run
from wiggum.plan.model import Plan
from wiggum.plan.task import Task
from wiggum.runs import events, place
from wiggum.runs.inbox import PAUSE
from wiggum.system import files
from wiggum.system.git import UNMERGED
from wiggum.system.output import listed

MAX_WAITS = 50  # for jobs, in answer to one prompt


class Workspace:
    def __init__(
        self,
        run: Run,
        pool: AgentPool,
        cwd: str,
        name: str,
        plans: Mapping[str, Plan],
        books: list[str],
        sidecars: set[str],
    ) -> None:
        self.run = run
        self.pool = pool
        self.folder = os.path.join(run.place.home, name)
        self.checkout = Checkout(run, cwd, name, [*plans, *books], sidecars)
        self.trackers = [
            PlanFile(path, plan, os.path.join(self.folder, "copy-of-" + os.path.basename(path)))
            for path, plan in plans.items()
        ]
        self.guard = Guard(self.checkout, self.trackers, self.folder)
        self.verifier = Checks(self.checkout)
        self.turn = CheckoutLock(run, place.store(cwd))
        self.session = Session()
        self.changed: set[str] = set()  # by calls, since the attempt began
        self.focus("", 0, [])

    def focus(self, task: str, iteration: int, allowed: list[str]) -> None:
        """Set what children see, and which protected files the task may change."""
        title = task[:4000].replace("\0", "").encode("utf-8", "replace").decode()
        plan = self.trackers[0].path if self.trackers else ""
        self.env = self.verifier.env = {"WIGGUM_PLAN": plan, "WIGGUM_TASK": title, "WIGGUM_ITERATION": str(iteration)}
        self.guard.allowed, self.changed = allowed, set()

    @property
    def claims(self) -> list[Task]:
        return [task for tracker in self.trackers for task in tracker.claims]

    def ask(
        self,
        phase: str,
        step: str,
        prompt: str,
        context: str = "",
        seat: AgentChoice | None = None,
        review: bool = False,
        crash_is_an_answer: bool = False,
    ) -> Outcome:
        """Call the agent. If it asks to wait for a job, wait, and call it again."""
        ask = Ask(phase, step, prompt, context, seat, review, not crash_is_an_answer)
        pointless = 0
        for _ in range(MAX_WAITS):
            outcome = retry.answer(self, ask)
            pid = tags.parse(outcome.text).get("wait", [""])[-1]
            if review or outcome.failure or not pid or pointless > 1:
                break
            news, waited = self._wait_for(pid)
            pointless += not waited
            ask = ask._replace(
                prompt=self.run.prompts.render("waited", news=news), context="\n".join([context, prompt])
            )
        return outcome

    def call(self, choice: AgentChoice, ask: Ask) -> Outcome:
        run, guard, cwd = self.run, self.guard, self.checkout.cwd
        for tracker in self.trackers:
            tracker.refresh()
        guard.arm()
        outside = tuple(os.path.dirname(it.path) for it in self.trackers if not files.inside(it.path, cwd))
        try:
            if ask.read_only:
                return call(run, choice, ask, Surroundings(cwd, Session(), self.env, outside))
            with run.notes.borrowed() as notes:
                addendum = [
                    prompts.section("From the guard", prompts.bullets(guard.messages[-12:])),
                    prompts.section("Notes from the user", "\n\n".join(notes.values())),
                ]
                guard.messages.clear()
                ask = ask._replace(prompt=prompts.joined([ask.prompt, prompts.joined(addendum)], "\n"))
                outcome = call(run, choice, ask, Surroundings(cwd, self.session, self.env, outside))
                if not outcome.failure and ask.phase != "sync":
                    run.notes.delivered(notes)
                return outcome
        finally:
            self.changed |= guard.enforce()

    @contextlib.contextmanager
    def resting(self, whatever_is_in_hand: bool = False) -> Iterator[None]:
        """Let other runs have the checkout, unless there is work in hand. Then take in what the user changed."""
        in_hand = self.checkout.unproven or bool(self.claims)
        if whatever_is_in_hand or not in_hand:
            self.turn.give()
        self.guard.disarm()
        try:
            yield
            self.turn.take()
        finally:
            self.checkout.absorb(USER)
            for tracker in self.trackers:
                claimed = bool(tracker.claims)
                tracker.refresh()
                if not claimed:
                    tracker.accept()

    def between_tasks(self) -> None:
        """Hold while paused, and let a waiting run have its turn."""
        if self.run.inbox.has(PAUSE):
            with self.resting(whatever_is_in_hand=True):
                self.run.wait("pause", "", lambda: not self.run.inbox.has(PAUSE))
        elif self.turn.wanted():
            with self.resting():
                pass

    def _wait_for(self, text: str) -> tuple[str, bool]:
        """Returns what to tell the agent, and whether there was a job to wait for."""
        try:
            job = jobs.find(self.run, text)
        except jobs.NoSuchJob as why:
            return str(why), False
        self.guard.arm()
        try:
            return jobs.wait_for(self.run, job), True
        finally:
            self.changed |= self.guard.enforce()

    def first_red(self, number: tuple[int, int], strict: bool, also: Sequence[str] = ()) -> Rejection | None:
        """Verify the work in hand, with the checks of the tasks that it claims."""
        found = self.checkout.scan.files
        if unmerged := [path for path in self.checkout.own if found[path].staged == UNMERGED]:
            return Rejection(
                "the merge that you began", f"Resolve these, and git add them: {listed(unmerged, 50)}", "hook"
            )
        checks = [check for task in self.claims for check in task.checks]
        return self.verifier.first_red([*checks, *also], number, strict)

    def land(self, message: str, step: str) -> Rejection | None:
        """Commit proven work. If a hook changes it, it must be proven again."""
        checkout, head, version = self.checkout, self.checkout.scan.head, self.checkout.version
        if red := commits.commit(checkout, message, step):
            return red
        if checkout.version != version and checkout.scan.head != head and (red := self.first_red((1, 1), strict=False)):
            commits.take_back(checkout, head)
            return red._replace(output=f"{red.output}\n[This is after the commit hook changed files.]")
        return None

    def accept(self) -> None:
        for tracker in self.trackers:
            tracker.accept()
        self.checkout.accept()
        self.guard.restored.clear()
        self.guard.disarm()

    def reject(self) -> None:
        """Reopen every unproven tick. The work stays in the tree. A tick that the agent committed is taken back."""
        checkout, reopened = self.checkout, set()
        for tracker in self.trackers:
            tracker.refresh()
            if claims := tracker.claims:
                tracker.reopen(claims)
                reopened.add(checkout.relative(tracker.path))
                self.run.recorder.emit(
                    events.Reopened(type="reopened", tasks=[task.label[:200] for task in claims[:20]])
                )
            tracker.accept()
        checkout.absorb(CHECK)
        if checkout.git and (
            committed := reopened.intersection(checkout.git.changed(checkout.start.head, checkout.scan.head))
        ):
            commits.commit(checkout, "Reopen tasks that were not proven", "guard-commit", committed)
        self.guard.disarm()

    def benchmark(self) -> None:
        if self.run.settings.benchmark:
            self.run.benchmarks.measure(self.checkout.cwd, self.env)
            self.checkout.absorb(CHECK)


def trouble(outcome: Outcome) -> str:
    """What the next prompt should know about a call that was cut off."""
    if not outcome.failure:
        return ""
    return f"The last call {'was stopped: ' * (outcome.failure.kind is FailureKind.TIMEOUT)}{outcome.failure.message}."
