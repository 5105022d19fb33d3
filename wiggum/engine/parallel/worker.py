"""A parallel worker: a workspace in its own worktree, whose work lands on the user's branch only when green there."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence

from wiggum.engine.checkout import aside, backups, recovery
from wiggum.engine.checkout.checkout import AGENT, Rejection
from wiggum.engine.checkout.worktrees import Worktree
from wiggum.engine.parallel.merge_queue import MergeQueue
from wiggum.engine.workspace import Workspace
from wiggum.plan import revise
from wiggum.plan.model import Plan
from wiggum.runs import events
from wiggum.system import files
from wiggum.system.git import UNMERGED, Git, hide, since
from wiggum.system.output import listed

_MARKER = re.compile(rb"(?m)^(?:<{7}|>{7}) ")


class Worker(Workspace):
    def __init__(self, queue: MergeQueue, tree: Worktree) -> None:
        main, name = queue.main, os.path.basename(tree.path)
        path = tree.local(queue.tracker.path)
        if not queue.plan_is_committed:
            path = os.path.join(tree.path, ".wiggum", "plan", os.path.basename(path))
            hide(queue.git.repo, [], ["/.wiggum/plan/"])
        super().__init__(
            main.run, main.pool, tree.local(main.checkout.cwd), f"worker-{name}", {path: queue.tracker.plan}, [], set()
        )
        assert self.checkout.git
        self.verifier.red_at_baseline = main.verifier.red_at_baseline
        self.verifier.excused = main.verifier.excused
        self._queue, self._git, self._tracker = queue, self.checkout.git, self.trackers[0]
        self._note = os.path.join(self.folder, "task.json")
        self._key = self._title = self._base = ""
        self._base_plan = queue.tracker.plan
        self._landed_checks: list[str] = []  # of tasks that landed while this one was in hand
        self._conflicts: dict[str, float | None] = {}  # with the time of each that has no markers to go by
        self._shelved = False

    def start(self, key: str, title: str, base: str, plan: Plan) -> None:
        """Cut the worktree from the latest landing."""
        self._key, self._title, self._landed_checks, self._conflicts, self._shelved = key, title, [], {}, False
        self._git("reset", "--hard", "--quiet", base)
        self._move_to(base, plan, plan)
        self.checkout.version += 1
        self.checkout.open(set(), adopt=False)

    def _move_to(self, base: str, proven: Plan, plan: Plan) -> None:
        self._base, self._base_plan = base, proven
        files.replace(self._note, json.dumps([self._key, self._title, base]), durable=False)
        self._tracker.plan = proven
        self._tracker.accept()
        self._tracker.write(plan)

    def first_red(self, number: tuple[int, int], strict: bool, also: Sequence[str] = ()) -> Rejection | None:
        """Once the work is on top of other tasks, their checks count too, and a failure is the merge's."""
        red = self._conflict() or super().first_red(number, strict, [*also, *self._landed_checks])
        if red and red.kind == "check" and self._shelved:
            return Rejection(f"`{red.what}` after the merge", red.output, "merge")
        return red

    def _marked(self, path: str) -> bool:
        return bool(_MARKER.search(backups.content(self.checkout.full(path)) or b""))

    def _conflict(self) -> Rejection | None:
        def unresolved(path: str, untouched_at: float | None) -> bool:
            return files.changed_at(self.checkout.full(path)) == untouched_at if untouched_at else self._marked(path)

        if left := [path for path, untouched_at in self._conflicts.items() if unresolved(path, untouched_at)]:
            return Rejection("the merge", f"These files are in conflict: {listed(left, 50)}", "merge")
        return None

    def land(self, message: str, step: str) -> Rejection | None:
        queue, checkout = self._queue, self.checkout
        with queue.held():
            tip, onto = queue.main.checkout.scan.head, queue.tracker.plan
            if checkout.books.intersection(self._git.changed(self._base, checkout.scan.head)):
                self._git.rewrite_without(self._base, checkout.scan.head, checkout.books)  # The plan never conflicts.
                checkout.absorb(AGENT)
            if tip != self._base or onto is not self._base_plan:
                self._catch_up(tip, onto)
            if red := self.first_red((1, 1), strict=False):
                self._git("reset", "--quiet", tip)  # The fix will land in the same commit, so that none is red.
                checkout.absorb(AGENT)
                checkout.own |= checkout.scan.files.keys() - checkout.yours - checkout.byproducts - checkout.books
                return red
            if red := super().land(message, step):
                return red
            if complaint := queue.advance(checkout.scan.head, self._tracker.plan, self._key if self._shelved else ""):
                return Rejection("the landing", complaint, "stuck")
            self._conflicts, self._shelved = {}, False
            self._move_to(checkout.scan.head, queue.tracker.plan, queue.tracker.plan)
            self.run.recorder.emit(
                events.Landed(type="landed", sha=checkout.scan.head, counts=queue.tracker.plan.counts)
            )
        return None

    def _catch_up(self, tip: str, onto: Plan) -> None:
        """Move the work in hand onto `tip`. A conflict is left in the files, for the agent."""
        git, checkout, head = self._git, self.checkout, self.checkout.scan.head
        merged = revise.carried(self._base_plan, self._tracker.plan, onto)
        self._landed_checks += [check for task in onto.pick(onto.done - self._base_plan.done) for check in task.checks]
        work = git.snapshot(head, checkout.own, f"Unfinished: {self._title}")
        aside.put(self.run, git, self._key, self._title, self._base, work, quiet=True)
        self._shelved = True
        self.guard.disarm()
        git.stage(checkout.own)
        git("reset", "--hard", "--quiet", tip)
        if head != self._base and not git.succeeds("cherry-pick", "--keep-redundant-commits", since(self._base, head)):
            git.attempt("cherry-pick", "--abort")  # The agent's own commits do not apply one by one.
            git("reset", "--hard", "--quiet", tip)
            work = git("commit-tree", "--no-gpg-sign", work + "^{tree}", "-p", self._base, "-m", self._title)
        applied = git.attempt("cherry-pick", "--no-commit", work)
        conflicts = _unmerged(git) if applied.code else []
        if applied.code and not conflicts:
            git("cherry-pick", "--no-commit", work)  # raises git's complaint
        git("reset", "--quiet")
        self._move_to(tip, onto, merged)
        checkout.scan = checkout.scanner.scan()
        checkout.own = checkout.scan.files.keys() - checkout.yours - checkout.byproducts - checkout.books
        checkout.start = checkout.scan._replace(head=tip, files={})
        checkout.version += 1
        for path in conflicts:
            self._conflicts[path] = None if self._marked(path) else files.changed_at(checkout.full(path))
        self.guard.arm()

    def stop(self) -> None:
        """Keep what did not land. Over an unresolved conflict, that is the work as it was before the merge."""
        checkout = self.checkout
        checkout.start = checkout.start._replace(head=self._base)
        marked = any(map(self._marked, checkout.own))
        if self._key in self.run.recorder.state.aside and (marked or self._conflict()):
            self._git.restore(checkout.scan.head, checkout.own)
        elif checkout.unproven:
            aside.set_aside(self, self._key, self._title)
        for path in checkout.strays:  # The worktree will go.
            copy = checkout.vault.rescue(checkout.full(path))
            self.run.recorder.remark(f"What a worker did to {path} is kept in {files.shown(copy)}")
        checkout.strays.clear()
        self.guard.disarm()
        files.remove(self._note)

    def salvage(self) -> None:
        if not (note := files.recall(self._note)):
            return
        self._key, self._title, self._base = note
        died = recovery.resume(self, adopt=False, private=True)
        if died and (self.checkout.own or not self._queue.git.contains("HEAD", self.checkout.scan.head)):
            self.stop()
        self.guard.disarm()
        files.remove(self._note)


def _unmerged(git: Git) -> list[str]:
    return [path for path, entry in git.status().entries.items() if entry.staged == UNMERGED]
