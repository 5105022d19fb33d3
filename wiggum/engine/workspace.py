"""A place to work: a checkout with its plans, guard, checks, judge and session. Each parallel worker has its own."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from wiggum.agents import tags
from wiggum.agents.base import Outcome
from wiggum.engine import notes, prompts
from wiggum.engine.calls import jobs, retry
from wiggum.engine.calls.call import Ask, Surroundings, call
from wiggum.engine.calls.pool import AgentChoice, AgentPool
from wiggum.engine.calls.session import Session
from wiggum.engine.checkout import aside, commits, stock, swap
from wiggum.engine.checkout.aside import TaskName
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.lock import CheckoutLock
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.checkout.plan_file import PlanFile
from wiggum.engine.ending import STOPS, Failed
from wiggum.engine.proof.affected import Affected
from wiggum.engine.proof.baseline import Baseline
from wiggum.engine.proof.checks import Checks
from wiggum.engine.proof.guard import Guard
from wiggum.engine.proof.judge import Judge
from wiggum.engine.proof.verdict import Verdict
from wiggum.plan.model import Plan
from wiggum.plan.task import Task
from wiggum.reporting.record import Record
from wiggum.runs import events, place
from wiggum.runs.inbox import PAUSE
from wiggum.system import files

MAX_WAITS = 50  # In answer to one prompt, the agent may ask this often to wait for a job,
MAX_POINTLESS_WAITS = 2  # and this often for one that is not there.
MAX_TITLE_CHARACTERS = 4000


class Focus(NamedTuple):
    """What is being worked on. The agent and the checks find it in their environment."""

    iteration: int = 0
    title: str = ""
    files: Sequence[str] = ()  # The agent may change what these cover, even if it is protected.
    key: str = ""  # of the task, if there is one


class Workspace:
    def __init__(self, checkout: Checkout, pool: AgentPool, plans: Mapping[str, Plan], summary_path: str = "") -> None:
        self.run = checkout.run
        self.pool = pool
        self.checkout = checkout
        self.folder = os.path.join(self.run.place.home, checkout.name)  # This is its part of the run's record.
        self.plan_files = [PlanFile(path, plan, self.folder) for path, plan in plans.items()]
        self.summary_path = summary_path
        self.guard = Guard(checkout, self.plan_files, self.folder)
        self.checks = Checks(checkout)
        self.baseline = Baseline(self.run.recorder)
        self.judge = Judge(checkout, self.checks, self.baseline)
        self.lock = CheckoutLock(self.run, place.store(checkout.cwd))
        self.session = Session()
        self._affected = Affected(checkout)
        self._focus = Focus()
        self._changed: set[str] = set()

    @property
    def claims(self) -> list[Task]:
        return [task for plan_file in self.plan_files for task in plan_file.claims]

    @property
    def progressed(self) -> bool:
        """Whether a task has been ticked or dropped since work last landed."""
        return any(plan_file.progress for plan_file in self.plan_files)

    @property
    def has_work_or_claims(self) -> bool:
        return self.checkout.unproven or bool(self.claims)

    @property
    def changed(self) -> frozenset[str]:
        """The files that the agent has changed since the focus was set."""
        return frozenset(self._changed)

    @property
    def env(self) -> dict[str, str]:
        title = self._focus.title[:MAX_TITLE_CHARACTERS].replace("\0", "")
        return {
            "WIGGUM_PLAN": self.plan_files[0].path if self.plan_files else "",
            "WIGGUM_TASK": title.encode("utf-8", "replace").decode(),
            "WIGGUM_ITERATION": str(self._focus.iteration),
            **self._about_the_change(),
        }

    def _about_the_change(self) -> dict[str, str]:
        """A task's work starts from the last landing, and a plan's or loop's from its origin. `check` has no origin."""
        checkout = self.checkout
        origin = self.run.recorder.state.origin
        base = origin["head"] if origin and self.judge.is_open and not self._focus.key else checkout.base
        uncommitted = checkout.ownership.run_files
        if not self.plan_files and origin is None:
            uncommitted |= checkout.ownership.user_files - checkout.ownership.byproducts
        return self._affected.env(base, checkout.head, uncommitted)

    def record(self) -> Record:
        """What the plan's runs add up to, as of now."""
        return Record(
            self.run.place, self.run.recorder.snapshot(), self.plan_files[0].plan if self.plan_files else None
        )

    def focus_on(self, focus: Focus) -> None:
        self._focus = focus
        self._changed = set()
        self.guard.protection.allow(focus.files)

    # Calling the agent.

    def ask(self, ask: Ask, hear: Callable[[Outcome], None] | None = None) -> Outcome:
        """Get an answer. If the agent asks to wait for a job, wait, and call it again. `hear` gets every reply."""
        context = f"{ask.context}\n{ask.prompt}"
        pointless_waits = 0
        for _ in range(MAX_WAITS):
            outcome = retry.answer(self, ask)
            if hear:
                hear(outcome)
            pid = tags.parse(outcome.text).get("wait", [""])[-1]
            if not pid or outcome.failure or ask.read_only or pointless_waits >= MAX_POINTLESS_WAITS:
                break
            try:
                job = jobs.find(self.run, pid)
            except jobs.NoSuchJob as refusal:
                pointless_waits += 1
                news = str(refusal)
            else:
                with self.guard.watching_a_call(self._changed):
                    news = jobs.wait_for(self.run, job)
            ask = ask._replace(prompt=self.run.prompts.render("waited", news=news), context=context)
        return outcome

    def call(self, choice: AgentChoice, ask: Ask) -> Outcome:
        """Make one call, under the guard. One that may write also gets the guard's messages and any plain notes."""
        self.refresh_plans()
        if ask.read_only:
            ask = self._with_notes(ask, plain=[])
            with self.guard.watching_a_call(self._changed):
                return call(self.run, choice, ask, self._surroundings(Session()))

        with self.run.notes.borrowed() as plain:
            from_guard = prompts.section("From the guard", prompts.bullets(self.guard.take_messages()))
            ask = self._with_notes(ask._replace(prompt=prompts.joined([ask.prompt, from_guard], "\n")), plain.values())
            with self.guard.watching_a_call(self._changed):
                outcome = call(self.run, choice, ask, self._surroundings(self.session))
            if not outcome.failure and ask.phase != "sync":  # A note is meant for a task, so it outlasts the sync.
                self.run.notes.delivered(plain)
            return outcome

    def _with_notes(self, ask: Ask, plain: Collection[str]) -> Ask:
        key = self._focus.key
        of_task = self.run.notes.give(self.plan_files[0].plan, key) if key else []
        for text in (*(note.text for note in of_task), *plain):
            self.run.recorder.emit(events.Noted(type="noted", text=text))
        section = prompts.section("Notes from the user", prompts.joined([*map(notes.for_the_agent, of_task), *plain]))
        if not section:
            return ask
        return ask._replace(prompt=f"{ask.prompt.rstrip()}\n\n{section}\n")

    def _surroundings(self, session: Session) -> Surroundings:
        cwd = self.checkout.cwd
        outside = [plan_file.path for plan_file in self.plan_files if not files.inside(plan_file.path, cwd)]
        env = self.env
        if self.checkout.obstacles:
            env.update(self.checkout.obstacles.watch_the_agent())
        writable = tuple(os.path.dirname(path) for path in outside)
        return Surroundings(cwd, session, env, writable, self.checkout.scanner.last_edit)

    # Judging the work in hand.

    @contextlib.contextmanager
    def guarding_ticks(self) -> Iterator[None]:
        """The guard is armed in here. If anything stops the run, no unproven tick is left in a plan."""
        with self.guard.armed():
            try:
                yield
            except STOPS:
                with contextlib.suppress(*STOPS):  # The loop tries once more, when every child has been stopped.
                    self.reject()
                raise

    def survey(self, task_checks: Iterable[str] = ()) -> Verdict:
        """Run all the configured checks, and these."""
        return {rejection.what: rejection for rejection in self.checks.survey(task_checks, self.env)}

    def accept(self) -> None:
        """The work in hand has landed, and is the base of what follows."""
        self.accept_ticks()
        self.baseline.advance(self.checks.passed)
        self.checkout.ownership.accept()
        self.judge.move_on()
        self.guard.forget_restorations()

    def set_aside(self, task: TaskName) -> None:
        aside.set_aside(self.checkout, task)
        self.baseline.forget_work()

    def add_to_the_plan(self, plan: Plan) -> None:
        """The user has asked for these tasks, so the guard holds the agent to them."""
        plan_file = self.plan_files[0]
        had_claims = bool(plan_file.claims)
        plan_file.write(plan)
        if not had_claims:
            plan_file.accept()
        self.checkout.ownership.rescan(Author.USER)

    def accept_ticks(self) -> None:
        for plan_file in self.plan_files:
            plan_file.accept()

    def reject(self) -> None:
        """Reopen every unproven tick. The work stays in the tree. A tick that the agent committed is taken back."""
        checkout = self.checkout
        with contextlib.suppress(Failed):  # If the checkout has left its branch, that is dealt with below.
            if checkout.obstacles and stock.has_moved(checkout):
                stock.take(checkout, Author.CHECK)
        if checkout.is_disturbed:
            self._reopen_uncommitted_ticks()
            return
        reopened = set()
        for plan_file in self.plan_files:
            plan_file.refresh()
            if plan_file.claims:
                self.reopen(plan_file, plan_file.claims)
                reopened.add(checkout.relative(plan_file.path))
            plan_file.accept()
        checkout.ownership.rescan(Author.CHECK)
        if checkout.git and reopened:
            committed = reopened.intersection(checkout.git.changed(checkout.base, checkout.head))
            commits.commit_bookkeeping(checkout, committed, "Reopen tasks that were not proven", "guard-commit")

    def _reopen_uncommitted_ticks(self) -> None:
        """What is committed here may be another branch's plan, and must stay as it is."""
        checkout = self.checkout
        assert checkout.git
        for plan_file in self.plan_files:
            path = checkout.relative(plan_file.path)
            is_committed = not path.startswith("../") and path in checkout.git.listing(checkout.head, [path])
            if os.path.exists(plan_file.path) and (path in checkout.ownership.scan.files or not is_committed):
                plan_file.refresh()
                self.reopen(plan_file, plan_file.claims)
        checkout.ownership.rescan(Author.CHECK)

    def reopen(self, plan_file: PlanFile, tasks: list[Task]) -> None:
        if tasks:
            plan_file.reopen(tasks)
            self.run.recorder.emit(events.Reopened(type="reopened", tasks=[task.label[:200] for task in tasks[:20]]))

    def refresh_plans(self) -> None:
        self.checkout.ownership.insist_on_its_branch()
        for plan_file in self.plan_files:
            plan_file.refresh()

    def benchmark(self) -> None:
        if self.run.settings.benchmark:
            self.run.benchmarks.measure(self.checkout.cwd, self.env)
            self.checks.take_stock_after(self.run.settings.benchmark, self.env)

    # Sharing the checkout with the user, and with other runs.

    def hold_while_paused(self) -> None:
        inbox = self.run.inbox
        if inbox.has(PAUSE):
            with self.left_to_the_user(), self.lock.given_up():
                self.run.wait("pause", "", lambda: not inbox.has(PAUSE))

    def between_steps(self) -> None:
        """Hold while paused, and let a waiting run have its turn."""
        self.hold_while_paused()
        if self.lock.wanted:
            with self.left_to_the_user():
                if not self.has_work_or_claims:
                    self.lock.take_turns()

    @contextlib.contextmanager
    def resting(self) -> Iterator[None]:
        """Other runs may have the checkout meanwhile, unless there is work in hand."""
        with contextlib.ExitStack() as stack:
            stack.enter_context(self.left_to_the_user())
            if not self.has_work_or_claims:
                stack.enter_context(self.lock.given_up())
            yield

    @contextlib.contextmanager
    def left_to_the_user(self) -> Iterator[None]:
        """Whatever changes in here is the user's doing. Their ticks need no proof, unless ours are mixed in."""
        with self.guard.suspended():
            try:
                yield
            finally:
                swap.recover(self.checkout)  # Another run may have had its turn, and died.
                self.checkout.ownership.rescan(Author.USER)
                if not self.checkout.is_disturbed:
                    self._take_in_users_ticks()

    def _take_in_users_ticks(self) -> None:
        for plan_file in self.plan_files:
            had_claims = bool(plan_file.claims)
            plan_file.refresh()
            if not had_claims:
                plan_file.accept()
