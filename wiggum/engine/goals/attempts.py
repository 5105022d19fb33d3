"""Attempts at a plan's tasks: what each is told, and what follows from how it went. Workers share one."""

from __future__ import annotations

import threading
from collections import Counter, deque

from wiggum.engine import prompts
from wiggum.engine.checkout import aside
from wiggum.engine.ending import Incomplete, Stalled
from wiggum.engine.run import Run
from wiggum.engine.step import Result, Step, describe
from wiggum.engine.workspace import Workspace
from wiggum.plan.model import Plan
from wiggum.plan.task import Task
from wiggum.runs import events
from wiggum.system import files
from wiggum.system.output import one_line

STALL_AFTER = 2

_LOCK = threading.RLock()


def from_cwd(workspace: Workspace, path: str) -> str:
    cwd = workspace.checkout.cwd
    return path[len(cwd) + 1 :] if files.inside(path, cwd) else path


def subject(task: Task) -> str:
    return one_line(task.label.split(" Check: `")[0], 100) or "Finish a task"


class Attempts:
    def __init__(self, run: Run, context: str) -> None:
        self._run, self._context = run, context
        self.count = 0
        self.skipped: dict[str, str] = {}  # the tasks that were set aside, and why
        self.lessons: dict[str, str] = {}
        self._fruitless: Counter[str] = Counter()
        self._recent: deque[str] = deque(maxlen=3)
        self._in_hand: dict[str, tuple[int, str]] = {}

    def job(self, workspace: Workspace, plan: Plan, task: Task) -> Step:
        run, limit = self._run, self._run.settings.max_iterations
        with _LOCK:
            if self.count >= limit:
                advice = "Run the same command to carry on, or raise --max-iterations."
                raise Incomplete(f"reached the limit of {limit} iterations with tasks still open", advice)
            run.budget.check()
            number = self.count = self.count + 1
            self._in_hand[task.key] = (number, one_line(task.label))
            run.recorder.emit(
                events.Iteration(
                    type="iteration",
                    number=number,
                    limit=limit,
                    task=one_line(task.label),
                    key=task.key,
                    counts=plan.counts,
                )
            )
        workspace.focus(task.title, number, task.files)
        if run.settings.session != "continue":
            workspace.session.forget()
        earlier = aside.take_up(workspace, task.key)
        if not earlier and workspace.checkout.unproven:
            earlier = "The tree holds work that is not proven yet. Build on it."
        own = [] if run.settings.skip_verify else [check for it in task.walk() for check in it.checks]
        checks = [
            f"`{command}`" for command in dict.fromkeys([*(step.command for step in workspace.verifier.steps), *own])
        ]
        optional = "Leave out the subtasks marked optional with `*`." * run.settings.skip_optional
        prompt = run.prompts.render(
            "implement",
            plan=from_cwd(workspace, workspace.trackers[0].path),
            line=f", line {task.line + 1}" * (sum(other.title == task.title for other in plan.tasks) > 1),
            task=plan.block(task),
            tick='set its "passes" to true'
            if plan.is_json
            else f"tick its boxes, `[x]`, subtasks too. {optional}".rstrip(". "),
            checks=prompts.section("wiggum will run", prompts.bullets(checks)),
            context=self._context,
            handover="\n\n".join(filter(None, self._handover(task.key, earlier))),
        )
        steps = (f"phase2-implement-{number}", f"phase2-validate-{number}", f"phase2-commit-{number}")
        return Step("implement", steps, subject(task), prompt, task.key, needs_tick=True)

    def _handover(self, key: str, earlier: str) -> list[str]:
        return [
            prompts.section("Just finished", prompts.bullets(list(self._recent))),
            prompts.section("The last attempt", f"{earlier}\n\n{self.lessons.get(key, '')}"),
            self._run.benchmarks.section,
        ]

    def judge(self, workspace: Workspace, job: Step, result: Result) -> None:
        run, plan, red = self._run, workspace.trackers[0].plan, result.red
        (number, title), task = self._in_hand.pop(job.key), plan.find(job.key)
        finished = result.accepted and not (task and plan.is_open(task))
        unlandable = red is not None and red.kind in ("merge", "stuck")
        blocked = "" if finished else result.blocked
        outcome: events.AttemptResult = (
            "blocked" if blocked else "progress" if result.accepted else "failed" if red else "no progress"
        )
        counts = plan.counts if not workspace.checkout.name.startswith("worker") else None
        run.recorder.emit(
            events.Attempt(
                type="attempt", result="done" if finished else outcome, progress=result.accepted, counts=counts
            )
        )
        self._fruitless[job.key] = 0 if result.accepted else self._fruitless[job.key] + 1
        self.lessons[job.key] = result.lesson or "It ended with no box ticked." * (not result.accepted)
        if finished:
            self._recent.append(one_line(title, 80))
        elif blocked:
            run.recorder.emit(events.Blocked(type="blocked", task=title, reason=blocked[:2000]))
            self._give_up(workspace, job.key, title, f"is blocked: {one_line(blocked, 600)}")
        elif red and unlandable:
            self.skipped[job.key] = f'"{title}" could not land: {one_line(f"{red.what}: {red.output}", 400)}'
        elif not result.accepted:
            stalled = self._fruitless[job.key] >= STALL_AFTER
            run.recorder.emit(
                events.Stall(
                    type="stall", number=number, stall=self._fruitless[job.key], final=stalled, counts=plan.counts
                )
            )
            if stalled:
                cause = f"it fails {describe(red)}" if red else _why_idle(result)
                self._give_up(workspace, job.key, title, f"made no progress in {STALL_AFTER} attempts: {cause}")

    def _give_up(self, workspace: Workspace, key: str, title: str, why: str) -> None:
        reason = f'"{title}" {why}'
        if not self._run.settings.keep_going:
            raise Stalled(reason, "Mend the task or answer the agent (wiggum note), then run the same command.")
        self.skipped[key] = reason
        if not workspace.checkout.name.startswith("worker"):
            aside.set_aside(workspace, key, title)


def _why_idle(result: Result) -> str:
    last = result.replies[-1]
    if last.denied:
        return f"the agent was refused {last.denied[0]} (see permission_mode)"
    return last.failure.message if last.failure else "the agent ticked no box"
