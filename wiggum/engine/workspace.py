"""A place to work: a checkout with its plans, guard, verifier and session. Parallel workers have one each."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator, Mapping, Sequence

from wiggum.agents import tags
from wiggum.agents.base import FailureKind, Outcome
from wiggum.engine import prompts
from wiggum.engine.calls import retry
from wiggum.engine.calls.call import Ask, Session
from wiggum.engine.calls.pool import AgentChoice
from wiggum.engine.checkout import commits
from wiggum.engine.checkout.checkout import CHECK, USER, Checkout, Rejection
from wiggum.engine.checkout.lock import CheckoutLock
from wiggum.engine.checkout.plan_file import PlanFile
from wiggum.engine.ending import OverBudget
from wiggum.engine.proof.checks import Checks
from wiggum.engine.proof.guard import Guard
from wiggum.engine.run import Run
from wiggum.plan.model import Plan
from wiggum.plan.task import Task
from wiggum.runs import place
from wiggum.runs.inbox import PAUSE, WAKE
from wiggum.system import clock, family, files, proctable
from wiggum.system.git import UNMERGED
from wiggum.system.output import listed

MAX_WAITS = 50  # for jobs, in answer to one prompt


class Workspace(retry.Host):
    def __init__(
        self, run: Run, cwd: str, name: str, plans: Mapping[str, Plan], books: list[str], sidecars: set[str]
    ) -> None:
        self.run = run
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
        self._notes: dict[str, str] = {}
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
        checkout = self.checkout
        outside = [os.path.dirname(it.path) for it in self.trackers if not files.inside(it.path, checkout.cwd)]
        session = Session() if review else self.session
        ask = Ask(phase, step, prompt, checkout.cwd, session, self.env, context, review, seat, tuple(outside))
        pointless = 0
        for _ in range(MAX_WAITS):
            outcome = retry.answer(self.run, ask, self, crash_is_an_answer)
            if not outcome.failure and phase not in ("sync", "review"):
                self.run.inbox.discard(self._notes)
            pid = tags.parse(outcome.text).get("wait", [""])[-1]
            if review or outcome.failure or not pid or pointless > 1:
                break
            news, waited = self._wait_for(pid)
            pointless += not waited
            ask = ask._replace(prompt=self.run.prompts("waited", news=news), context="\n".join([context, prompt]))
        return outcome

    @contextlib.contextmanager
    def calling(self, ask: Ask) -> Iterator[str]:
        run, guard = self.run, self.guard
        for tracker in self.trackers:
            tracker.refresh()
        guard.arm()
        addendum, self._notes = [], {}
        if not ask.read_only:
            with run.mutex:
                self._notes = {name: it for name, it in run.inbox.notes().items() if name not in run.notes_in_flight}
                run.notes_in_flight.update(self._notes)
            addendum = [
                prompts.section("From the guard", prompts.bullets(guard.messages[-12:])),
                prompts.section("Notes from the user", "\n\n".join(self._notes.values())),
            ]
            guard.messages.clear()
        try:
            yield "\n\n".join(filter(None, addendum))
        finally:
            self.changed |= guard.enforce()
            run.notes_in_flight.difference_update(self._notes)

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
        run, began = self.run, time.time()
        job = proctable.lookup(int(text)) if text.isascii() and text.isdigit() and len(text) < 10 else None
        if job is None:
            return f"No process with the id {text[:20]} is running. If that was your job, it has ended.", False
        marked = any(family.run_of(mark) == run.id for mark in proctable.marks().get(job.pid, ()))
        if job.pid == os.getpid() or not (marked or job.started >= run.started):
            return f"Process {job.pid} is not a job of yours, so there was no wait.", False
        most = run.settings.max_wait

        def over() -> bool:
            run.check_budget()
            if most and time.time() - began > most:
                raise OverBudget(f"the agent's job {job.pid} ({job.name}) outlasted max_wait ({clock.span(most)})")
            return not proctable.same(job.pid, job.birth) or run.inbox.posted_since(WAKE, began)

        self.guard.arm()
        try:
            run.wait("job", f"process {job.pid} ({job.name})", over)
        finally:
            self.changed |= self.guard.enforce()
        state = "is still running; the user cut the wait short" if proctable.same(job.pid, job.birth) else "has ended"
        return f"Process {job.pid} {state}.", True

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
                self.run.emit("reopened", tasks=[task.label[:200] for task in claims[:20]])
            tracker.accept()
        checkout.absorb(CHECK)
        if checkout.git and (
            committed := reopened.intersection(checkout.git.changed(checkout.start.head, checkout.scan.head))
        ):
            commits.commit(checkout, "Reopen tasks that were not proven", "guard-commit", committed)
        self.guard.disarm()

    def benchmark(self) -> None:
        results = []
        for command in self.run.settings.benchmark:
            ran = self.run.shell(command, self.checkout.cwd, self.env)
            self.run.emit("benchmark", command=command, output=ran.output, code=ran.code)
            results.append(f"--- Benchmark: {command} ---\n{ran.output}")
        if results:
            self.run.benchmarks = prompts.section("Latest benchmarks", prompts.quoted("\n".join(results)))
            self.checkout.absorb(CHECK)


def trouble(outcome: Outcome) -> str:
    """What the next prompt should know about a call that was cut off."""
    if not outcome.failure:
        return ""
    return f"The last call {'was stopped: ' * (outcome.failure.kind is FailureKind.TIMEOUT)}{outcome.failure.message}."
