"""Attempts at a plan's tasks: what each is told, and what follows from how it went. Workers share one of these."""

from __future__ import annotations

import threading
from collections import Counter, deque

from wiggum.agents.base import FailureKind
from wiggum.engine import briefing, commit_message, prompts
from wiggum.engine.checkout.aside import TaskName
from wiggum.engine.ending import Incomplete, Stalled
from wiggum.engine.gate import Attempt, Commit, Labels
from wiggum.engine.goals import base_merge
from wiggum.engine.proof import verdict
from wiggum.engine.rejection import Cause
from wiggum.engine.result import Result
from wiggum.engine.workspace import Focus, Workspace
from wiggum.plan.model import Counts, Plan
from wiggum.plan.order import Order
from wiggum.plan.task import Task
from wiggum.reporting.history import History
from wiggum.runs import events
from wiggum.system.output import one_line

STALL_AFTER = 2
LEAST_LIMIT = 30  # attempts in one run, unless the user sets a limit
RECENT_TASKS = 3
CUT_SHORT = "It was cut short when its run stopped."
WEAK_CHECK_ADVICE = "Such a Check: may not show that the task is done. Add a test that fails without your change."
ANSWERED = "It was blocked. Its question, and the user's answer, are below."


def subject(task: Task) -> str:
    title = task.label.split(" Check: `")[0]
    return one_line(title, 100) or "Finish a task"


def _in_brief(title: str, account: str) -> str:
    return prompts.joined([one_line(title, 80), " ".join(commit_message.shortened(account).split())], ": ")


def _finished_in_earlier_runs(history: History) -> list[str]:
    """The last few, oldest first."""
    finished = [unit for unit in history.plan.units if unit.key in history.plan.done and history.story(unit.key)]
    finished.sort(key=lambda unit: history.story(unit.key)[-1].events[-1]["t"])
    return [_in_brief(unit.label, history.agents_account(unit.key)) for unit in finished[-RECENT_TASKS:]]


class Tasks:
    def __init__(self, main: Workspace, context: str, only: Task | None) -> None:
        self.wanted = {only.key} if only else None  # A finished task that this one breaks is wanted too.
        self._run = main.run
        self._main_plan = main.plan_files[0]
        self._context = context
        self._lock = threading.Lock()
        self._count = 0
        self._limit = main.run.settings.max_iterations
        self._stronger = main.pool.stronger
        self._attempts_a_task = STALL_AFTER + 1 if self._stronger else STALL_AFTER
        self._commit_style = main.checkout.commit_style
        self._order: Order | None = None
        self._skipped: dict[str, str] = {}
        self._blocked: set[str] = set()
        self._fruitless: Counter[str] = Counter()
        self._recent: deque[str] = deque(_finished_in_earlier_runs(main.history()), maxlen=RECENT_TASKS)

    @property
    def attempts_made(self) -> int:
        return self._count

    @property
    def to_do(self) -> list[Task]:
        open_units = self._main_plan.plan.open_units
        if self.wanted is None:
            return open_units
        return [unit for unit in open_units if unit.key in self.wanted]

    @property
    def is_partial(self) -> bool:
        """One task was asked for, and it is not the last."""
        return self.wanted is not None and bool(self._main_plan.plan.open_units)

    @property
    def skipped(self) -> frozenset[str]:
        """The keys of the tasks that this run has given up on. A blocked one comes back once it is answered."""
        plan = self._main_plan.plan
        answered = {key for key in self._blocked.copy() if self._run.notes.has_news(plan, key)}
        return frozenset(self._skipped) - answered

    @property
    def reasons_for_skipping(self) -> list[str]:
        return list(self._skipped.values())

    def order(self, plan: Plan) -> Order:
        """It is worked out again only when more than ticks have changed."""
        if self._order is None or self._order.units is not plan.units:
            self._order = Order(plan)
        return self._order

    def teach(self, task: TaskName, why: str, lesson: str) -> None:
        """The next attempt at the task is told the lesson, even in a later run."""
        self._run.recorder.emit(events.Lesson(type="lesson", key=task.key, task=task.title, why=why, text=lesson))

    def attempt(self, workspace: Workspace, task: Task) -> bool:
        """Make one attempt at the task. Returns False if it is given up on, and its work has been set aside."""
        name = TaskName.of(task)
        history = workspace.history()
        self._skipped.pop(task.key, None)
        self._blocked.discard(task.key)
        number = self.count_attempt(name, workspace.plan_files[0].plan)
        prompt = self._prompt(workspace, task, self._last_attempt(history, task))
        labels = Labels(f"phase2-implement-{number}", f"phase2-validate-{number}", f"phase2-commit-{number}")
        agent = self._stronger if self._fruitless[task.key] >= STALL_AFTER else None
        focus = Focus(number, task.title, task.files, name)
        attempt = Attempt(workspace, labels, focus, agent=agent, may_go_unanswered=True)
        news = self._prepare(workspace, history, task)
        if news:
            prompt += "\n" + prompts.section("Before you start", news) + "\n"

        if agent:  # The stronger agent has a session of its own.
            self._run.recorder.say(f"The task has stalled, so {agent.name} gets one attempt at it.")
            workspace.session.forget()
        attempt.ask("implement", prompt)
        result = attempt.land(Commit(subject(task), kind="feat"))
        if agent:
            workspace.session.forget()

        why = self._learn(workspace, name, number, result)
        if why:
            self._skipped[task.key] = f'"{name.title}" {why}'
            workspace.set_aside(name)
        workspace.benchmark()
        return not why

    def _prepare(self, workspace: Workspace, history: History, task: Task) -> str:
        """Do whatever comes before a task's first call. Returns what the agent should be told of it."""
        settings = self._run.settings
        other = history.task_last_tried
        if other and other is not task and workspace.checkout.unproven and not settings.adopt:
            workspace.set_aside(TaskName.of(other))  # Its work must not land under this one's name.
        if settings.session != "continue":
            workspace.session.forget()
        earlier_work = workspace.take_up(TaskName.of(task))
        if not earlier_work and workspace.checkout.unproven:
            earlier_work = "The tree holds work that is not proven yet. Build on it."
        return prompts.joined([earlier_work, base_merge.begin(workspace, task), self._try_its_checks(workspace, task)])

    def _try_its_checks(self, workspace: Workspace, task: Task) -> str:
        """Returns what to tell the agent of the task's `Check:` lines, if they are not plainly red."""
        if not workspace.is_judged:
            return ""
        commands = verdict.open_checks(workspace.plan_files[0].plan, task)
        workspace.precheck.run(commands, workspace.env)
        weaknesses = [finding.what for finding in workspace.precheck.weaknesses(commands)]
        return " ".join([*weaknesses, WEAK_CHECK_ADVICE]) if weaknesses else ""

    def _last_attempt(self, history: History, task: Task) -> str:
        setback = history.setbacks.get(task)
        if setback is None:
            return ""
        lesson = setback["lesson"]
        for note in self._run.notes.of_task(history.plan, task.key).values():
            if note.question and note.question in lesson:
                lesson = ANSWERED
        if not setback["cut_short"]:
            return lesson
        return prompts.joined([CUT_SHORT, lesson and f"Of the attempt before that: {lesson}"])

    def count_attempt(self, task: TaskName, plan: Plan) -> int:
        with self._lock:
            self._limit = self._limit or max(LEAST_LIMIT, self._attempts_a_task * plan.counts.remaining)
            limit = self._limit
            if self._count >= limit:
                advice = "Run the same command to carry on, or raise --max-iterations."
                raise Incomplete(f"reached the limit of {limit} iterations with tasks still open", advice)
            self._run.budget.check()
            self._count += 1
            self._run.recorder.emit(
                events.Iteration(
                    type="iteration", number=self._count, limit=limit, task=task.title, key=task.key, counts=plan.counts
                )
            )
            return self._count

    def _prompt(self, workspace: Workspace, task: Task, last_attempt: str) -> str:
        plan_file = workspace.plan_files[0]
        plan = plan_file.plan
        has_namesake = any(other.title == task.title and other is not task for other in plan.tasks)
        handover = [
            briefing.subjects(self._commit_style.recent_subjects),
            prompts.section("Just finished", prompts.bullets(list(self._recent))),
            prompts.section("The last attempt", last_attempt),
            self._run.benchmarks.section,
        ]
        return self._run.prompts.render(
            "implement",
            plan=workspace.checkout.for_agent(plan_file.path),
            line=f", line {task.line + 1}" if has_namesake else "",
            task=plan.block(task),
            tick=self._how_to_tick(plan),
            checks=self._checks_section(workspace, task),
            constraints=briefing.constraints(plan),
            context=self._context,
            handover=prompts.joined(handover),
        )

    def _how_to_tick(self, plan: Plan) -> str:
        if plan.tasks[0].has_a_status:
            return 'set its "status" to "done", and that of each subtask too. Change nothing else there'
        if plan.is_json:
            return 'set its "passes" to true'
        how = "tick its boxes, `[x]`, subtasks too"
        if self._run.settings.skip_optional:
            how += ". Leave out the subtasks marked optional with `*`"
        return how

    def _checks_section(self, workspace: Workspace, task: Task) -> str:
        own = [check for inner in task.walk() for check in inner.checks]
        commands = [*workspace.checks.commands, *workspace.checks.runnable(own)]
        return briefing.checks(commands, workspace.checks.final, self._run.steps.let_off)

    def _learn(self, workspace: Workspace, name: TaskName, number: int, result: Result) -> str:
        """Returns why the task is given up on, if it is."""
        recorder = self._run.recorder
        key, title = name
        plan = workspace.plan_files[0].plan
        task = plan.find(key)
        finished = result.accepted and (task is None or not plan.is_open(task))
        self._record(name, result, finished, plan.counts)
        if finished:
            self._run.notes.finish(plan, key)
            self._recent.append(_in_brief(title, result.account))
            return ""
        if result.blocked:
            self._blocked.add(key)
            recorder.emit(events.Blocked(type="blocked", task=title, reason=result.blocked[:2000]))
            return self._stall(workspace, name, f"is blocked: {one_line(result.blocked, 600)}")
        if result.unanswered:  # Nothing is wrong with the plan, so the other tasks go on even without --keep-going.
            recorder.emit(events.Blocked(type="blocked", task=title, reason=result.unanswered))
            return f"is blocked: {result.unanswered}"
        rejection = result.rejection
        if rejection and rejection.cause is Cause.STUCK:
            return f"could not land: {one_line(rejection.output, 400)}"
        if rejection and rejection.cause in (Cause.MERGE, Cause.OVERTAKEN):
            return "could not land: " + one_line(f"{rejection.what}: {rejection.output}", 400)
        if result.accepted:
            return ""
        if result.last_failure and result.last_failure.kind is FailureKind.SPENT:  # That is no stall.
            self._run.budget.check()
        fruitless = self._fruitless[key]
        stalled = fruitless >= self._attempts_a_task
        recorder.emit(events.Stall(type="stall", number=number, stall=fruitless, final=stalled, counts=plan.counts))
        if stalled:
            return self._stall(
                workspace, name, f"made no progress in {self._attempts_a_task} attempts: {_why_fruitless(result)}"
            )
        return ""

    def _record(self, task: TaskName, result: Result, finished: bool, counts: Counts) -> None:
        how = _how_it_went(result, finished)
        self._run.recorder.emit(events.Attempt(type="attempt", result=how, progress=result.accepted, counts=counts))
        if result.accepted:
            self._fruitless[task.key] = 0
        else:
            self._fruitless[task.key] += 1
        if not finished:
            why = "part of it has landed" if result.accepted else _why_fruitless(result)
            self.teach(task, why, prompts.joined([result.lesson or _what_came_of_it(result), result.last_words]))

    def _stall(self, workspace: Workspace, name: TaskName, why: str) -> str:
        """This ends the run, unless it is to keep going."""
        task = workspace.plan_files[0].plan.find(name.key)
        if task and workspace.is_judged:
            weaknesses = workspace.precheck.weaknesses(verdict.checks_of(list(task.walk())))
            workspace.findings_log.remark_on(weaknesses, name.title)
        if not self._run.settings.keep_going:
            advice = "Mend the task or answer the agent (wiggum note), then run the same command."
            raise Stalled(f'"{name.title}" {why}', advice)
        return why


def _how_it_went(result: Result, finished: bool) -> events.AttemptResult:
    if finished:
        return "done"
    if result.is_stuck:
        return "blocked"
    if result.accepted:
        return "progress"
    if result.rejection:
        return "failed"
    return "no progress"


def _what_came_of_it(result: Result) -> str:
    """No call failed, and no check."""
    if result.blocked:
        return ""
    if result.accepted:
        return "Its work has landed, and this task still has an open box."
    if result.changed:
        return "It changed files and the checks passed, but it ended with no box ticked."
    return "It changed no file, and ended with no box ticked."


def _why_fruitless(result: Result) -> str:
    if result.unanswered:
        return result.unanswered
    if result.rejection:
        return result.rejection.why
    last = result.replies[-1]
    if last.denied:
        return f"the agent was refused {last.denied[0]} (see permission_mode)"
    if last.failure:
        return last.failure.message
    return "the agent ticked no box"
