"""A place to work: a checkout with its plans, guard, checks and session. Each parallel worker has its own."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from wiggum.agents import tags
from wiggum.agents.base import Outcome
from wiggum.engine import briefing, commit_message, notes, prompts
from wiggum.engine.calls import jobs, retry
from wiggum.engine.calls.call import Ask, Session, Surroundings, call
from wiggum.engine.calls.pool import AgentChoice, AgentPool
from wiggum.engine.checkout import aside, commits, secret_gate
from wiggum.engine.checkout.aside import TaskName
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.lock import FolderLock
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.checkout.plan_file import PlanFile
from wiggum.engine.delivery.delivery import Delivery
from wiggum.engine.delivery.landing import InPlace, Landing
from wiggum.engine.proof import users_folder
from wiggum.engine.proof.affected import Affected
from wiggum.engine.proof.baseline import Baseline, Precheck
from wiggum.engine.proof.checks import Checks
from wiggum.engine.proof.findings_log import FindingsLog
from wiggum.engine.proof.guard import Guard
from wiggum.engine.proof.origin import Origin
from wiggum.engine.proof.verdict import Verdict
from wiggum.engine.rejection import MAX_TIMES_OVERTAKEN, OVERTAKEN, Rejection
from wiggum.plan.model import Plan
from wiggum.plan.task import Task
from wiggum.reporting.history import History
from wiggum.runs import events
from wiggum.system import files

MAX_WAITS = 50  # In answer to one prompt, the agent may ask this often to wait for a job,
MAX_POINTLESS_WAITS = 2  # and this often for one that is not there.
MAX_TITLE_CHARACTERS = 4000


class Focus(NamedTuple):
    """What is being worked on. The agent and the checks find it in their environment."""

    iteration: int = 0
    title: str = ""
    files: Sequence[str] = ()  # The agent may change what these cover, even if it is protected.
    task: TaskName | None = None  # The work cannot land without a tick.


class Workspace:
    def __init__(self, checkout: Checkout, pool: AgentPool, plans: Mapping[str, Plan], folder: str) -> None:
        """The `folder` keeps each plan as it was last proven."""
        self.run = checkout.run
        self.pool = pool
        self.checkout = checkout
        self.plan_files = [PlanFile(path, plan, folder, not checkout.copy) for path, plan in plans.items()]
        self.summary_path = ""
        self.guard = Guard(checkout, self.plan_files)
        self.checks = Checks(checkout)
        self.baseline = Baseline(self.run.recorder)
        self.precheck = Precheck(checkout, self.checks, self.baseline)
        self.origin = Origin(checkout)
        self.findings_log = FindingsLog(self.run)
        self.session = Session()
        self.delivery: Delivery | None = None  # Work in place needs none.
        self.landing = InPlace()
        self.worker = ""
        self.is_as_the_users_folder = False  # True for a copy, until the first work is done or taken up there.
        self.handed: dict[str, str] = {}  # the work that was in the user's folder at the start, with its digests
        self.lock = FolderLock(self.run)
        self._affected = Affected(checkout)
        self._focus = Focus()
        self._changed: set[str] = set()

    def deliver_through(self, delivery: Delivery, shared: Baseline) -> Landing:
        self.delivery = delivery
        self.landing = landing = Landing(delivery, self.checkout, self.plan_files, self.baseline, shared)
        return landing

    @property
    def is_judged(self) -> bool:
        return self.run.settings.proof != "off"

    @property
    def plan_texts(self) -> list[str]:
        return [plan_file.plan.text for plan_file in self.plan_files]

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
            **({"WIGGUM_WORKER": self.worker} if self.worker else {}),
            **self._about_the_change(),
        }

    def _about_the_change(self) -> dict[str, str]:
        """A task's work starts from the last landing, and a plan's or loop's from its origin. `check` has no origin."""
        checkout = self.checkout
        origin = self.run.recorder.state.origin
        base = origin["head"] if origin and self.origin.has_begun and not self._focus.task else checkout.base
        uncommitted = checkout.ownership.run_files
        if not self.plan_files and origin is None:
            uncommitted = uncommitted.union(checkout.ownership.lent)
        return self._affected.env(base, checkout.head, uncommitted)

    def history(self) -> History:
        """What the plan's runs add up to, as of now."""
        return History(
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
        self.is_as_the_users_folder = False
        self.refresh_plans()
        self.landing.exchange()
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
        task = self._focus.task
        of_task = self.run.notes.give(self.plan_files[0].plan, task.key) if task else []
        for text in (*(note.text for note in of_task), *plain):
            self.run.recorder.emit(events.Noted(type="noted", text=text))
        section = prompts.section("Notes from the user", prompts.joined([*map(notes.for_the_agent, of_task), *plain]))
        if not section:
            return ask
        return ask._replace(prompt=f"{ask.prompt.rstrip()}\n\n{section}\n")

    def _surroundings(self, session: Session) -> Surroundings:
        checkout = self.checkout
        outside = [plan_file.path for plan_file in self.plan_files if not files.inside(plan_file.path, checkout.cwd)]
        writable = tuple(os.path.dirname(path) for path in outside)
        scratch = checkout.scratch if checkout.copy else ""
        where = self._whereabouts()
        last_edit = checkout.scanner.last_edit
        return Surroundings(checkout.cwd, session, self.env, writable, last_edit, scratch, where, bool(self.worker))

    def _whereabouts(self) -> str:
        checkout = self.checkout
        lent = [] if checkout.gives_back else [checkout.from_cwd(path) for path in checkout.ownership.lent]
        if not checkout.copy or not checkout.users_git:
            return briefing.whereabouts("", "", lent)
        original = checkout.users_git.repo.root
        is_named = any(original in plan_file.plan.text for plan_file in self.plan_files)
        return briefing.whereabouts(checkout.root, original if is_named else "", lent)

    # Judging the work in hand.

    def survey(self, task_checks: Iterable[str] = ()) -> Verdict:
        """Run all the configured checks, and these."""
        return {rejection.what: rejection for rejection in self.checks.survey(task_checks, self.env)}

    def refuse_if_only_red_here(self, red: Iterable[Rejection]) -> None:
        """No money is spent on what only the copy has broken."""
        is_comparable = self.is_as_the_users_folder
        self.is_as_the_users_folder = False
        for rejection in red if is_comparable else ():
            users_folder.refuse_if_only_red_here(self.checkout, self.checks, rejection, self.env)

    def deliver(self) -> bool:
        """The work in hand is proven and committed. Returns False if the user has committed first."""
        if not self.landing.deliver([plan_file.plan for plan_file in self.plan_files], self.checks.passed):
            return False
        if self.delivery and self.delivery.has_changed_the_code:
            self.checks.note_delivery()
        self.accept_ticks()
        self.baseline.advance(self.checks.passed)
        aside.forget_version_before_the_merge(self.checkout)
        self.checkout.accept()
        self.move_on()
        return True

    def move_on(self) -> None:
        """Work has landed, and is the base of what follows."""
        self.precheck.forget()
        if self.is_judged and self.run.recorder.state.origin:
            self.origin.move_on()

    def commit_bookkeeping(self, subject: str, label: str, trailers: Sequence[str] = ()) -> Rejection | None:
        """The plan and the summary are not code, so they need no proof. With work in hand, they wait for that."""
        checkout = self.checkout
        if not checkout.makes_commits or self.has_work_or_claims:
            return None
        messages = commit_message.versions(commit_message.conventional(subject), "", (), trailers)
        for _ in range(MAX_TIMES_OVERTAKEN):
            with self.landing.reserved(None, may_merge=False):
                leak = secret_gate.in_the_bookkeeping(checkout)
                refusal = leak or commits.commit(checkout, checkout.bookkeeping, messages, label)
                if refusal:
                    return refusal
                if self.landing.deliver([plan_file.plan for plan_file in self.plan_files], ()):
                    self.accept_ticks()
                    checkout.accept()
                    return None
                commits.take_back(checkout, pulled=[])
        return OVERTAKEN

    def set_aside(self, task: TaskName) -> None:
        aside.set_aside(self.checkout, task, self.baseline.passed_in_hand)
        self.baseline.forget_work()
        self.precheck.forget()

    def take_up(self, task: TaskName) -> str:
        """Bring back the work that was set aside for a task, which may have been reworded since."""
        news = []
        for entry in self.run.recorder.snapshot().aside.values():
            taken_up = aside.take_up(self.checkout, entry["key"]) if self._is_of(task, entry) else ""
            if taken_up:
                news.append(taken_up)
                self.is_as_the_users_folder = False
                self.baseline.hold_work_to(entry.get("passed", ()))
        return prompts.joined(dict.fromkeys(news))

    def take_up_work_of_no_task(self) -> None:
        news = self.take_up(aside.of_no_task(self.run))
        if news:
            self.guard.tell_agent(news)

    def _is_of(self, task: TaskName, entry: events.Aside) -> bool:
        if task.key == entry["key"] or aside.NO_TASK_KEY in (task.key, entry["key"]):
            return task.key == entry["key"]
        return self.history().key(entry["key"], entry["task"]) == task.key

    def add_to_the_plan(self, plan: Plan) -> None:
        """The user has asked for these tasks, so the guard holds the agent to them."""
        plan_file = self.plan_files[0]
        had_claims = bool(plan_file.claims)
        plan_file.write(plan)
        if not had_claims:
            plan_file.accept()
        self.checkout.rescan(Author.TOOL)

    def accept_ticks(self) -> None:
        for plan_file in self.plan_files:
            plan_file.accept()

    def reject(self) -> None:
        """Reopen every unproven tick. The work stays in the tree."""
        for plan_file in self.plan_files:
            plan_file.refresh()
            self.reopen(plan_file, plan_file.claims)
            plan_file.accept()
        self.checkout.rescan(Author.CHECK)

    def reopen(self, plan_file: PlanFile, tasks: list[Task]) -> None:
        if tasks:
            plan_file.reopen(tasks)
            self.run.recorder.emit(events.Reopened(type="reopened", tasks=[task.label[:200] for task in tasks[:20]]))

    def refresh_plans(self) -> None:
        for plan_file in self.plan_files:
            plan_file.refresh()

    def benchmark(self) -> None:
        if self.run.settings.benchmark:
            self.run.benchmarks.measure(self.checkout.cwd, self.env)
            self.checks.tidy_up()
