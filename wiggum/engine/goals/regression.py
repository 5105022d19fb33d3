"""A slow step is red on a plan's result. The task that broke it is found, and the agent is asked to mend that."""

from __future__ import annotations

from collections.abc import Generator

from wiggum.engine import prompts
from wiggum.engine.checkout.aside import TaskName
from wiggum.engine.ending import NeedsAPerson
from wiggum.engine.gate import Step
from wiggum.engine.goals.tasks import Attempts
from wiggum.engine.proof.bisection import Bisection
from wiggum.engine.rejection import Rejection
from wiggum.engine.result import Result
from wiggum.engine.workspace import Focus, Workspace
from wiggum.plan.task import Task
from wiggum.reporting import story
from wiggum.reporting.work import Work
from wiggum.runs import events
from wiggum.system.output import one_line


def mend(workspace: Workspace, attempts: Attempts, repair: Step, red: Rejection) -> Generator[Step, Result, Result]:
    """`repair` is the step that any red verdict gets. If a task is to blame, this is one more attempt at that task."""
    recorder = workspace.run.recorder
    plan = workspace.plan_files[0].plan
    recorder.say(f"{red.description} is red. Looking for the commit that broke it.")
    bisection = Bisection(workspace.checkout, workspace.checks, red.what)
    if bisection.failed_so_at_the_start(red.output):
        advice = "Mend it, or run wiggum check."
        if recorder.state.branch:
            advice = f"Mend it on the branch {recorder.state.branch['name']}."
        raise NeedsAPerson(f"{red.description} is red, as it was before this work", advice)
    commit = bisection.first_red_commit()
    task = _task_of(workspace, commit) if commit else None

    clue = ""
    if commit:
        of_task = f', of the task "{one_line(task.label, 100)}"' if task else ""
        news = f"{red.description} first went red at the commit {commit[:7]}{of_task}."
        recorder.say(news)
        recorder.remark(news)
        clue = f"{news} Read it with `git show {commit[:12]}`. Mend what it broke, and keep what it was for."
    if task:
        clue += f" This is the task:\n\n{plan.block(task)}"
    fix = workspace.run.prompts.render("fix", what=red.description, output=prompts.quoted(red.output), history=clue)
    step = repair._replace(prompt=f"{repair.briefing}\n{fix}", subject=f"Make {one_line(red.what, 60)} pass again")
    if task is None:
        return (yield step)

    name = TaskName.of(task)
    number = attempts.count_attempt(name, plan)
    result = yield step._replace(mends=name, focus=Focus(number, task.title, task.files))
    how: events.AttemptResult = "done" if result.accepted else "failed"
    recorder.emit(events.Attempt(type="attempt", result=how, progress=result.accepted, counts=plan.counts))
    return result


def _task_of(workspace: Workspace, commit: str) -> Task | None:
    assert workspace.checkout.git
    record = workspace.record()
    work = Work(record, workspace.checkout.git, story.by_task(record))
    return next((unit for unit in record.plan.units if commit in work.commits(unit.key)), None)
