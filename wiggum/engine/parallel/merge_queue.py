"""The merge queue: the user's checkout, which workers fast-forward one at a time."""

from __future__ import annotations

import contextlib
import json
import os
import threading
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wiggum.engine.checkout import aside, commits, recovery, stock, submodules, swap
from wiggum.engine.leaving import look_for_strays
from wiggum.engine.proof.baseline import Baseline
from wiggum.engine.rejection import OVERTAKEN, Cause, Rejection
from wiggum.engine.workspace import Workspace
from wiggum.plan.model import Plan
from wiggum.system import files, signals
from wiggum.system.output import one_line

# These overrule whatever the user has set for their own merges.
_FAST_FORWARD = (
    "--ff-only",
    "--no-squash",
    "--no-autostash",
    "--no-verify-signatures",
    "--no-overwrite-ignore",
    "--quiet",
)


class Tip(NamedTuple):
    """The latest landing, with the plan and the baseline as of it."""

    commit: str
    plan: Plan
    baseline: Baseline


class MergeQueue:
    def __init__(self, main: Workspace) -> None:
        checkout = main.checkout
        assert checkout.git
        self.main = main
        self.git = checkout.git
        self.plan_file = main.plan_files[0]
        self._plan_path = checkout.relative(self.plan_file.path)
        self.plan_is_committed = not self._plan_path.startswith("../") and not self.git.ignores(self._plan_path)
        self._note = recovery.landing_note(main.run)
        self._lock = threading.Lock()
        self._tip = self._tip_at(checkout.head)

    @property
    def tip(self) -> Tip:
        return self._tip

    def _tip_at(self, commit: str) -> Tip:
        return Tip(commit, self.plan_file.plan, self.main.baseline.copy())

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Have the user's checkout to oneself, with the tip up to date."""
        while not self._lock.acquire(timeout=signals.TICK):
            signals.check()
        try:
            with self.main.lock.held():
                self._take_in_users_changes()
                yield
        finally:
            self._lock.release()

    def refresh(self) -> None:
        """Bring the tip up to date, and leave the checkout to other runs. No worker may be at work."""
        with self.main.lock.held():
            self._take_in_users_changes()

    def _take_in_users_changes(self) -> None:
        """Their edits to the plan are committed, so that they block no landing."""
        swap.recover(self.main.checkout)  # Another run may have had its turn, and died.
        look_for_strays(self.main.checkout)
        self.main.refresh_plans()
        self.commit_plan()
        self.main.accept()
        self._tip = self._tip_at(self.main.checkout.head)

    def commit_plan(self) -> Rejection | None:
        return commits.commit_bookkeeping(self.main.checkout, [self._plan_path], "Update the plan", "plan-commit")

    def advance(self, commit: str, plan: Plan, passed: Iterable[str], aside_key: str) -> Rejection | None:
        """Fast-forward the user's branch to a commit on which the `passed` checks are green."""
        checkout = self.main.checkout
        if stock.has_moved(checkout):
            return OVERTAKEN
        with self._landing_noted(commit, plan, aside_key):
            done = self.git.attempt("merge", *_FAST_FORWARD, commit)
            if done.code and stock.has_moved(checkout):
                return OVERTAKEN
            if done.code:
                return Rejection(Cause.STUCK, "the landing", one_line(os.fsdecode(done.err), 400))
            submodules.bring_up_to_date(self.git, checkout.head, commit, leaving=checkout.ownership.user_files)
            self._finish_landing(plan.text, aside_key)
            self.main.baseline.advance(passed)
            self._tip = self._tip_at(commit)
        return None

    @contextlib.contextmanager
    def _landing_noted(self, commit: str, plan: Plan, aside_key: str) -> Iterator[None]:
        """If the landing is cut short, its note stays, and `recover` finishes it."""
        checkout = self.main.checkout
        note = {
            "root": checkout.root,
            "base": checkout.head,
            "commit": commit,
            "plan": plan.text,
            "key": aside_key,
            "yours": sorted(checkout.ownership.user_files),
        }
        files.replace(self._note, json.dumps(note), durable=False)
        yield
        files.remove(self._note)

    def recover(self) -> None:
        note = files.read_note(self._note)
        if note and self.git.contains("HEAD", note["commit"]):
            self._finish_landing(note["plan"], note["key"])
        files.remove(self._note)

    def _finish_landing(self, plan_text: str, aside_key: str) -> None:
        if not self.plan_is_committed:
            self.plan_file.write(self.plan_file.plan.revised(plan_text))
        if not self.main.checkout.is_disturbed:
            self.plan_file.refresh()
            self.plan_file.accept()
        aside.clear(self.main.run, self.git, aside_key)
