"""The way of one checkout's work to the user. It lands on top of all that has landed, and only if it is green there."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Sequence, Set

from wiggum.engine.checkout import aside, merging
from wiggum.engine.checkout.aside import TaskName
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.checkout.plan_file import PlanFile
from wiggum.engine.delivery.delivery import Delivery
from wiggum.engine.delivery.loop_files import LoopFiles
from wiggum.engine.proof import verdict
from wiggum.engine.proof.baseline import Baseline
from wiggum.engine.rejection import Cause, Rejection
from wiggum.plan import merge
from wiggum.plan.model import Plan
from wiggum.runs import events
from wiggum.system import files


class InPlace:
    """In the user's own folder, work is where it belongs as soon as it is committed."""

    def exchange(self) -> None:
        """Take in the user's edits to the plans and to `.ralph/`, and give them ours."""

    def catch_up(self) -> None:
        """Between tasks, go on from what has landed and from the user's commits."""

    @contextlib.contextmanager
    def reserved(self, task: TaskName | None, may_merge: bool = True) -> Iterator[None]:
        """Nothing else lands in here, and the task's work lies on top of all that has landed."""
        yield

    def landed_checks(self) -> list[str]:
        """The `Check:` lines of the tasks that landed while this work was in hand. It must not break them."""
        return []

    def send_back(self, rejection: Rejection) -> Rejection:
        """The rejection as the agent should hear it."""
        return rejection

    def deliver(self, plans: Sequence[Plan], passed: Iterable[str]) -> bool:
        """The work lands with these plans, and these checks are green on it. False if the user has committed first."""
        return True


class Landing(InPlace):
    def __init__(
        self, delivery: Delivery, checkout: Checkout, plan_files: list[PlanFile], baseline: Baseline, shared: Baseline
    ) -> None:
        """The `shared` baseline is that of the run's first copy. A worker has its own, and follows that."""
        self.delivery = delivery
        self._checkout = checkout
        self._plan_files = plan_files
        self._paths = [plan_file.path for plan_file in plan_files]
        self._baseline = baseline
        self._shared_baseline = shared
        self._is_a_workers = baseline is not shared
        self._bases = [plan_file.proven for plan_file in plan_files]  # each plan, as it was last taken in
        self._done_at_the_base: Set[str] = set()
        self._loop_files = LoopFiles(checkout, delivery.folder.checkout)
        self._landed_checks: list[str] = []
        self._has_moved = False  # The work in hand has been moved onto other work.

    def exchange(self) -> None:
        delivery = self.delivery
        with delivery.lock:
            if self._is_a_workers:  # Its own edits count only once they land.
                delivery.read_plans()
            else:
                self._publish()
            self._take_in_plans()
            self._loop_files.exchange()

    def _publish(self) -> None:
        delivery = self.delivery
        proven = [plan_file.proven for plan_file in self._plan_files]
        has_news = any(plan.text != base.text for plan, base in zip(proven, self._bases))
        delivery.publish(self._bases, proven)
        delivery.write_plans()
        self._bases = proven
        if has_news:
            delivery.remember()

    def _take_in_plans(self, must_write: bool = False) -> None:
        has_changed = False
        for plan_file, base, shared in zip(self._plan_files, self._bases, self.delivery.plans):
            if shared.latest.text != base.text or must_write:
                proven = merge.carried(base, plan_file.proven, shared.latest)
                plan_file.start_from(proven, merge.carried(plan_file.proven, plan_file.plan, proven))
                has_changed = True
        self._bases = [shared.latest for shared in self.delivery.plans]
        if has_changed:
            self._checkout.rescan(Author.TOOL)

    def catch_up(self) -> None:
        with self.delivery.lock:
            if not self._is_a_workers:  # Another worker may be landing.
                self.delivery.look()
            if self._checkout.makes_commits and not self._checkout.unproven:
                self.move_onto_the_tip(None)
                self._forget_the_move()
                self._checkout.accept()
            self.exchange()

    @contextlib.contextmanager
    def reserved(self, task: TaskName | None, may_merge: bool = True) -> Iterator[None]:
        with self.delivery.held():
            with self.delivery.lock:
                if self._checkout.makes_commits:
                    self.move_onto_the_tip(task)
                if self._checkout.makes_commits and may_merge:
                    self._merge_the_users_commits()
                self.exchange()
            yield

    def move_onto_the_tip(self, task: TaskName | None) -> None:
        checkout = self._checkout
        tip = self.delivery.branch.tip
        if tip != checkout.base:
            merged = merging.of(checkout, checkout.base, tip)
            if merged.conflicts:
                aside.save_before_a_merge(checkout, task or aside.of_no_task(checkout.run))
            self._has_moved = bool(checkout.ownership.run_files)
            merging.apply(checkout, merged, tip)
            self._take_in_plans(must_write=True)
        if self._is_a_workers:
            plan = self.delivery.plans[0].latest
            self._landed_checks += verdict.checks_of(plan.pick(plan.done - self._done_at_the_base))
            self._done_at_the_base = plan.done
            self._baseline.follow(self._shared_baseline)

    def _merge_the_users_commits(self) -> None:
        """Work that waits has commits of its own. If theirs conflict with those, only the user can merge them."""
        checkout = self._checkout
        theirs = self.delivery.branch.to_merge
        if not checkout.git or not theirs or any(checkout.git.contains(commit, theirs) for commit in checkout.pulled):
            return
        merged = merging.of(checkout, checkout.git.fork_point(checkout.base, theirs), theirs)
        if not merged.conflicts:
            checkout.set_pulled([*checkout.pulled, theirs])
            merging.apply(checkout, merged, checkout.base)
            self._take_in_plans(must_write=True)
            self._has_moved = True

    def _forget_the_move(self) -> None:
        self._has_moved = False
        self._landed_checks = []

    def landed_checks(self) -> list[str]:
        return self._landed_checks

    def send_back(self, rejection: Rejection) -> Rejection:
        """Once the work lies on top of other work, a red check is the merge's fault."""
        if self._has_moved and rejection.cause is Cause.CHECK:
            return Rejection(Cause.MERGE, f"`{rejection.what}` after the merge", rejection.output)
        return rejection

    def deliver(self, plans: Sequence[Plan], passed: Iterable[str]) -> bool:
        delivery = self.delivery
        checkout = self._checkout
        with delivery.lock:
            if not delivery.deliver(checkout, self._bases, plans):
                return False
            self._shared_baseline.advance(passed)
            self._bases = list(plans)
            self._finish_moving_plans()
            self._loop_files.exchange()
        self._forget_the_move()
        if self._is_a_workers:
            self._done_at_the_base = plans[0].done
            checkout.run.recorder.emit(events.Landed(type="landed", sha=checkout.head, counts=plans[0].counts))
        return True

    def _finish_moving_plans(self) -> None:
        """A task has moved its plan, and the user's folder now has it in its new place."""
        delivery = self.delivery
        for plan_file, path, shared in zip(self._plan_files, self._paths, delivery.plans):
            has_followed = not delivery.obstacle and (delivery.branch.is_checked_out or not shared.is_committed)
            if plan_file.path != path and has_followed and shared.edited_text() is None:
                files.remove(shared.path)
