"""Executing a plan: baseline, sync, steps, summary, docs, verdict."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from wiggum.engine import loop, prompts, step
from wiggum.engine.checkout import commits
from wiggum.engine.checkout.checkout import CHECK
from wiggum.engine.checkout.plan_file import PlanFile
from wiggum.engine.ending import Complete, Ending, Failed, Incomplete, Killed, OverBudget, Stalled
from wiggum.engine.goals import summary
from wiggum.engine.goals.attempts import Attempts, from_cwd, subject
from wiggum.engine.goals.chores import docs_job
from wiggum.engine.parallel import scheduler
from wiggum.engine.parallel.merge_queue import MergeQueue
from wiggum.engine.proof import verdict
from wiggum.engine.run import Run
from wiggum.engine.step import Result, Step, describe
from wiggum.engine.workspace import Workspace
from wiggum.plan import model
from wiggum.plan.model import Plan
from wiggum.plan.order import Order
from wiggum.runs import events
from wiggum.system import files
from wiggum.system.output import one_line

MAX_REOPENINGS = 2
SYNC = "Sync the plan with the repository"


class PlanGoal(loop.Goal):
    kind = "execute"

    def __init__(self, path: str, summary_path: str, context: Sequence[str], docs: Sequence[str]) -> None:
        self.plans, self.books, self._docs = (path,), (summary_path,), docs
        self._context = prompts.section("Background to read", prompts.bullets(list(context)))
        self._order: Order | None = None
        self._reopened: Counter[str] = Counter()
        self._synced = self._repaired = self._eventful = False
        self._prose = ""

    def prepare(self, run: Run) -> None:
        self.run, self._attempts = run, Attempts(run, self._context)

    @property
    def _tracker(self) -> PlanFile:
        return self.workspace.trackers[0]

    @property
    def skipped(self) -> Collection[str]:
        return self._attempts.skipped

    def order(self, plan: Plan) -> Order:
        if self._order is None or self._order.units is not plan.units:
            self._order = Order(plan)
        return self._order

    def begin(self) -> None:
        run, workspace = self.run, self.workspace
        if workspace.checkout.git:
            scheduler.clear_away(MergeQueue(workspace))
            workspace.checkout.absorb(CHECK)
        self._keep_foreign_summary()
        unchanged = (run.recorder.previous.end and run.recorder.previous.end.get("fingerprint")) == verdict.fingerprint(
            workspace
        )
        workspace.verifier.baseline()
        self._prove_ticks("recover")
        run.recorder.emit(events.Phase(type="phase", phase="sync", counts=self._tracker.plan.counts))
        if unchanged:
            run.recorder.say("Nothing has changed since the last run, so the plan needs no sync.")
        else:
            self._eventful = True
            name = from_cwd(workspace, self._tracker.path)
            workspace.ask("sync", "phase1-diagnostic", run.prompts.render("sync", plan=name, context=self._context))
            self._prove_ticks("phase1")
            commits.commit(workspace.checkout, SYNC, "phase1-commit", [workspace.checkout.relative(self._tracker.path)])
        self._synced, plan = True, self._tracker.plan
        if not plan.open_units:
            run.recorder.emit(events.Phase(type="phase", phase="skip"))
        elif run.settings.jobs > 1 and plan.open_units[1:] and not scheduler.can_overlap(self.order(plan), plan):
            run.recorder.say(
                "-j has nothing to overlap: each task waits for the one before. 'Depends on: none' frees a task."
            )

    def _keep_foreign_summary(self) -> None:
        """The summary will be replaced. What is there now may be in no commit, and not of our writing."""
        checkout, path = self.workspace.checkout, self.books[0]
        name, digest = checkout.relative(path), checkout.scanner.digest(path)
        if digest and digest != (
            self.run.recorder.previous.end and self.run.recorder.previous.end.get("summary_digest")
        ):
            tracked = (
                checkout.git and files.inside(path, checkout.root) and checkout.git.listing(checkout.scan.head, [name])
            )
            if (name in checkout.scan.files or not tracked) and (kept := files.set_aside(path, checkout.vault.folder)):
                self.run.recorder.say(kept)

    def _prove_ticks(self, label: str) -> None:
        """Ticks from a sync, or from a run that died. Each stands or falls by its own Check:."""
        workspace, tracker = self.workspace, self._tracker
        if checks := [check for task in tracker.claims for check in task.checks]:
            red = {red.what for red in workspace.verifier.survey(checks)}
            if failed := [task for task in tracker.claims if red.intersection(task.checks)]:
                tracker.reopen(failed)
                self.run.recorder.emit(
                    events.Reopened(type="reopened", tasks=[task.label[:200] for task in failed[:20]])
                )
        if tracker.claims:
            message = subject(tracker.claims[0].unit) if workspace.checkout.own else SYNC
            step.perform(workspace, Step("sync", (label, label, f"{label}-commit"), message, fixes=False))
        else:
            tracker.accept()

    def next(self) -> Step | None:
        while True:
            self._tracker.refresh()
            self._tracker.accept()
            plan = self._tracker.plan
            task = self.order(plan).next(plan, self.skipped)
            if task and self._in_parallel(plan):
                count = self._attempts.count
                scheduler.Crew(MergeQueue(self.workspace), self).work()
                if self._attempts.count > count:
                    continue
            if task:
                return self._attempts.job(self.workspace, plan, task)
            if plan.open_units:
                reasons = list(self._attempts.skipped.values()) or [
                    "the open tasks wait for each other (see wiggum lint)"
                ]
                raise Stalled("; ".join(reasons[:5]), "Mend what stopped them, then run the same command.")
            if not plan.counts.total:
                raise Incomplete("the plan has no tasks", "Write each task as a line that starts with '- [ ]'.")
            if self._proven():
                return None

    def _in_parallel(self, plan: Plan) -> bool:
        """Work that is in hand here is finished here first."""
        checkout = self.workspace.checkout
        ready = self.run.settings.jobs > 1 and bool(checkout.scan.head) and not checkout.unproven
        if not ready or not scheduler.can_overlap(self.order(plan), plan):
            return False
        if refused := MergeQueue(self.workspace).commit_plan():
            self.run.recorder.warn(f"-j needs the plan committed, and a hook refused that: {one_line(refused.output)}")
        return not refused

    def work_on(self, workspace: Workspace, key: str) -> None:
        tracker = workspace.trackers[0]
        while key not in self.skipped and (task := tracker.plan.find(key)) and tracker.plan.is_open(task):
            loop.iterate(self, workspace, self._attempts.job(workspace, tracker.plan, task))

    def judge(self, workspace: Workspace, job: Step, result: Result) -> None:
        self._eventful = True
        self._attempts.judge(workspace, job, result)

    def _proven(self) -> bool:
        """With no task open: False if there is more to try."""
        workspace = self.workspace
        workspace.focus("", self._attempts.count, [])
        reds, broken = verdict.examine(workspace)
        for task, red in broken.items():
            self._eventful = True
            self._reopened[task.key] += 1
            self._attempts.lessons[task.unit.key] = "It was done, and has since broken. " + Result([], red).lesson
            if self._reopened[task.key] > MAX_REOPENINGS:
                raise Stalled(f'the Check: of "{one_line(task.label)}" keeps going red: {describe(red)}')
        if broken:
            return False
        if not reds and not workspace.checkout.unproven:
            return True
        if self._repaired or (reds and all(red.what in workspace.verifier.excused for red in reds)):
            cause = describe(reds[0]) if reds else "the git commit hook"
            raise Incomplete(
                f"no task is open, but {cause} is red", "Fix it, or run wiggum check; then run the same command."
            )
        self._repaired = self._eventful = True
        workspace.session.forget()
        step.perform(
            workspace, Step("fix", ("verdict", "verdict", "verdict-commit"), "Make the checks pass", strict=True)
        )
        return False

    def conclude(self, ending: Ending) -> Ending:
        run, workspace = self.run, self.workspace
        if self._attempts.count:
            run.recorder.emit(events.Stop(type="stop", status=ending.status, number=self._attempts.count))
        if isinstance(ending, (Failed, OverBudget)) or not self._eventful:
            return ending
        try:
            self._write_up(ending)
        except Ending as stopped:
            workspace.reject()
            run.recorder.warn(f"the summary or docs call did not happen: {stopped.reason}")
            if self._docs and isinstance(ending, Complete):
                return stopped
        if isinstance(ending, Complete):
            reds, broken = verdict.examine(workspace)
            if red := next(iter([*reds, *broken.values()]), None):
                return Incomplete(f"{describe(red)} is red on the final tree")
            if self._tracker.plan.open_units:
                return Incomplete("a task was added or reopened after the last step")
        return ending

    def _write_up(self, ending: Ending) -> None:
        run, workspace, path = self.run, self.workspace, self.books[0]
        clean, before = not workspace.checkout.unproven, workspace.checkout.scanner.digest(path)
        run.recorder.emit(events.Phase(type="phase", phase="summary", status=ending.status))
        workspace.focus("", self._attempts.count, [])
        if run.settings.session != "continue":
            workspace.session.forget()
        name, result = from_cwd(workspace, self._tracker.path), f"{ending.status}: {ending.reason}".rstrip(": ")
        prompt = run.prompts.render(
            "summary", plan=name, ending=result, tasks=summary.brief(run), context=self._context
        )
        reply = workspace.ask("summary", "phase3-summary", prompt)
        self._prose = files.read_if_present(path) if workspace.checkout.scanner.digest(path) != before else reply.text
        self._tracker.reopen(self._tracker.claims)  # No step has proven them.
        self._tracker.accept()
        if clean and workspace.changed:
            labels = ("phase3-summary", "phase3-validate", "phase3-commit")
            clean = step.settle(workspace, Step("summary", labels, "Update the issue ledger"), []).accepted
        if clean and self._docs:
            run.recorder.emit(events.Phase(type="phase", phase="docs"))
            self._save_summary(ending)
            step.perform(workspace, docs_job(workspace, [path, self._tracker.path], self._docs, "phase4-docs"))

    def _save_summary(self, ending: Ending) -> None:
        files.replace(self.books[0], summary.text(self.run, self._tracker.plan, ending, self._prose))
        self.workspace.checkout.absorb(CHECK)

    def close(self, ending: Ending) -> dict[str, Any]:
        run, checkout, plan = self.run, self.workspace.checkout, self._tracker.plan
        complete = isinstance(ending, Complete)
        doubt = verdict.unverified(self.workspace) if complete else ""
        for remark in filter(None, [doubt, *self._tracker.dropped()]):
            run.recorder.remark(remark)
        if self._eventful or not complete or not os.path.exists(self.books[0]):
            self._save_summary(ending)
        if not isinstance(ending, (Killed, Failed)) and not checkout.unproven:
            message = f"Record the run of {os.path.basename(self._tracker.path)}: {ending.status}"
            if red := commits.commit(checkout, message, "phase3-commit", checkout.books):
                run.recorder.remark(
                    f"The commit hook refused the plan and summary, so they stay uncommitted: {one_line(red.output)}"
                )
        fields = {"summary": self.books[0], "counts": plan.counts, "verified": complete and not doubt}
        if complete and not run.settings.skip_verify:
            fields.update(settled=verdict.settled(plan))
        fields.update(summary_digest=checkout.scanner.digest(self.books[0]))
        fields.update(plan_digest=model.digest(plan.text), checked=not run.settings.skip_verify)
        return {**fields, "fingerprint": verdict.fingerprint(self.workspace) if self._synced else ""}
