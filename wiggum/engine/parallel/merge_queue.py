"""The merge queue: the user's checkout, which workers fast-forward one at a time."""

from __future__ import annotations

import contextlib
import json
import os
import threading
from collections.abc import Iterator

from wiggum.engine.checkout import aside, commits, recovery, worktrees
from wiggum.engine.checkout.checkout import USER, Rejection
from wiggum.engine.workspace import Workspace
from wiggum.plan.model import Plan
from wiggum.system import files, signals
from wiggum.system.output import one_line


class MergeQueue:
    def __init__(self, main: Workspace) -> None:
        assert main.checkout.git
        self.main, self.git, self.tracker = main, main.checkout.git, main.trackers[0]
        self.folder = worktrees.folder(main.run.place.home)
        self._pending = recovery.landing_note(main.run)
        self._lock = threading.Lock()
        self.latest = (main.checkout.scan.head, self.tracker.plan)  # the last landing, and the plan as of it
        path = main.checkout.relative(self.tracker.path)
        self.plan_is_committed = not path.startswith("../") and not self.git.ignores(path)

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Take in what the user changed. Their edits to the plan are committed, so that they block no landing."""
        main = self.main
        while not self._lock.acquire(timeout=signals.TICK):
            signals.check()
        try:
            main.turn.take()
            self.tracker.refresh()
            main.checkout.absorb(USER)
            self.commit_plan()
            main.accept()
            self.latest = (main.checkout.scan.head, self.tracker.plan)
            yield
        finally:
            main.turn.give()
            self._lock.release()

    def commit_plan(self) -> Rejection | None:
        checkout = self.main.checkout
        return commits.commit(checkout, "Update the plan", "plan-commit", [checkout.relative(self.tracker.path)])

    def advance(self, commit: str, plan: Plan, key: str) -> str:
        """Fast-forward the user's branch. Returns git's complaint if a file of theirs is in the way."""
        checkout = self.main.checkout
        note = {"commit": commit, "plan": plan.text, "key": key, "root": checkout.root, "base": checkout.scan.head}
        files.replace(self._pending, json.dumps({**note, "yours": sorted(checkout.yours)}), durable=False)
        done = self.git.attempt("merge", "--ff-only", "--quiet", "--no-overwrite-ignore", "--no-autostash", commit)
        if not done.code:
            self._finish(plan.text, key)
            self.latest = (commit, self.tracker.plan)
        files.remove(self._pending)
        return one_line(os.fsdecode(done.err), 400) if done.code else ""

    def _finish(self, text: str, key: str) -> None:
        if not self.plan_is_committed:
            self.tracker.write(self.tracker.plan.revised(text))
        self.tracker.refresh()
        self.tracker.accept()
        aside.clear(self.main.run, self.git, key)

    def recover(self) -> None:
        """Finish a landing that a crash cut short."""
        if (note := files.recall(self._pending)) and self.git.contains("HEAD", note["commit"]):
            self._finish(note["plan"], note["key"])
        files.remove(self._pending)
