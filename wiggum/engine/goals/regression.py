"""A slow step is red on a plan's result. The task that broke it is found, and the agent is asked to mend that."""

from __future__ import annotations

from collections.abc import Sequence

from wiggum.engine import prompts
from wiggum.engine.checkout.aside import TaskName
from wiggum.engine.ending import NeedsAPerson
from wiggum.engine.gate import Attempt, Labels, Terms
from wiggum.engine.goals.chores import REPAIR
from wiggum.engine.goals.tasks import Tasks
from wiggum.engine.proof.bisection import Bisection
from wiggum.engine.proof.policy import Leniency
from wiggum.engine.rejection import Rejection
from wiggum.engine.result import Result
from wiggum.engine.workspace import Focus, Workspace
from wiggum.plan.task import Task
from wiggum.reporting.commits import TaskCommits
from wiggum.runs import events
from wiggum.system.output import one_line


def mend(workspace: Workspace, tasks: Tasks, red: Rejection, briefing: str, checks: Sequence[str]) -> Result:
    """If a task is to blame, this is one more attempt at that task. The `checks` must stay green."""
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
    name = TaskName.of(task) if task else None
    focus = Focus(tasks.attempts_made)
    if task and name:
        focus = Focus(tasks.count_attempt(name, plan), task.title, task.files)

    workspace.session.forget()
    attempt = Attempt(workspace, Labels.after("verdict"), focus)
    attempt.ask("fix", f"{briefing}\n{fix}")
    repair = REPAIR._replace(subject=f"Make {one_line(red.what, 60)} pass again", mends=name)
    result = attempt.land(repair, Terms(checks=[*checks, *workspace.checks.final], leniency=Leniency.NEVER))
    if task:
        how: events.AttemptResult = "done" if result.accepted else "failed"
        recorder.emit(events.Attempt(type="attempt", result=how, progress=result.accepted, counts=plan.counts))
    return result


def _task_of(workspace: Workspace, commit: str) -> Task | None:
    assert workspace.checkout.git
    history = workspace.history()
    work = TaskCommits(history, workspace.checkout.git)
    return next((unit for unit in history.plan.units if commit in work.of(unit.key)), None)
