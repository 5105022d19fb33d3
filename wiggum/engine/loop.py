"""The story of a run. `execute`, `ralph`, named loops, `check` and `docs` are this one loop over different goals.

A goal chooses steps, and `step.py` performs them. When the goal has none left, the loop gives a verdict on the tree,
and the goal answers it. Any part may stop the run by raising an Ending.
"""

from __future__ import annotations

import contextlib
from typing import Protocol

from wiggum.engine import opening
from wiggum.engine.calls.pool import AgentPool
from wiggum.engine.checkout import recovery
from wiggum.engine.checkout.worktrees import Branch
from wiggum.engine.ending import STOPS, STOPS_A_CHAIN, Ending, Finished, Held, as_ending
from wiggum.engine.goal import AfterStep, Assignment, Goal, Steps
from wiggum.engine.leaving import leave, name_what_stays, set_work_aside
from wiggum.engine.parallel.scheduler import ParallelScheduler, clear_away_workers
from wiggum.engine.proof import worktree_trial
from wiggum.engine.proof.judgement import Scope
from wiggum.engine.proof.policy import Leniency
from wiggum.engine.proof.verdict import Verdict
from wiggum.engine.run import Run
from wiggum.engine.step import Labels, Lands, Step, perform
from wiggum.engine.workspace import Focus, Workspace
from wiggum.reporting import needs
from wiggum.runs import events
from wiggum.system import signals

BASELINE_CHANGES = Step(
    phase="fix",
    labels=Labels.after("baseline"),
    subject="Apply what the project's checks changed",
    purpose="The project's own formatters and checks made this change, before any task began.",
    lands=Lands.CODE_ONLY,
    leniency=Leniency.AT_ONCE,
    may_fix=False,
    scope=Scope.NOTHING,
)


def drive(run: Run, pool: AgentPool, assignment: Assignment) -> tuple[Ending, events.Closing]:
    """Work to an ending, and leave the checkout so that the same command can carry on."""
    recovery.stop_orphans(run)
    assignment.prepare()
    workspace, branch = opening.make_workspace(run, pool, assignment)
    with workspace.lock.held():  # Runs in one checkout take turns.
        opening.take_over(workspace, adopt=run.settings.adopt)  # Earlier runs may have left work, or died.
        goal = None
        try:
            with workspace.guard.armed():  # If the run dies in here, the next one knows how things stood.
                opening.announce(workspace)
                workspace.hold_while_paused()  # In `wiggum chain`, a pause carries over from the plan before.
                clear_away_workers(workspace)
                goal = assignment.make_goal(workspace)
                opening.refuse_faulty_plans(workspace)
                opening.examine_what_was_left(workspace, branch, assignment)
            ending = _pursue(workspace, branch, goal, assignment)
            ending = _wrap_up(workspace, branch, goal, ending)
        except STOPS as error:  # After a signal or an error, nothing is wrapped up.
            ending = as_ending(error)
        return _close(workspace, branch, goal, ending, assignment)


def _pursue(workspace: Workspace, branch: Branch | None, goal: Goal, assignment: Assignment) -> Ending:
    """Perform steps until the goal is met, or until an Ending such as Stalled is raised."""
    try:
        scheduler = _choose_scheduler(workspace, goal)
        with workspace.guarding_ticks():
            if assignment.takes_baseline:
                _take_baseline(workspace, branch)
            scheduler.prepare()  # With `-j`, a worktree is tried before any money is spent.
            if assignment.is_graded:
                workspace.judge.open()  # It notes where the work begins.
            _perform_each(workspace, goal.first_steps())  # Here the agent compares a plan with the repository.
        while not goal.met:
            workspace.between_steps()
            signals.check()
            found_work = scheduler.advance()
            if not found_work:
                _put_verdict_to_goal(workspace, goal)
    except Ending as ending:
        return ending
    return goal.ending()


def _take_baseline(workspace: Workspace, branch: Branch | None) -> None:
    """Learn what is red already. What the checks change meanwhile is no task's work, so it lands by itself."""
    recorder = workspace.run.recorder
    if not workspace.checks.configured:
        return
    recorder.emit(events.Phase(type="phase", phase="baseline"))
    began_clean = not workspace.has_work_or_claims
    red = workspace.survey()
    if branch:
        outputs = {step: rejection.output for step, rejection in red.items()}
        worktree_trial.try_for_a_branch(branch, workspace.checks, outputs, workspace.env)
    may_excuse = not workspace.run.settings.is_visiting  # The environment may be to blame, and would prove nothing.
    workspace.baseline.measure(red, workspace.checks.passed, began_clean, may_excuse)
    for command in sorted(red):
        recorder.say(f"Red before any work: {command}")
    if began_clean and workspace.checkout.unproven:
        perform(workspace, BASELINE_CHANGES)


class Scheduler(Protocol):
    def prepare(self) -> None:
        return

    def advance(self) -> bool:
        """Perform some of the goal's steps. Returns False if it had none to offer."""


class SerialScheduler(Scheduler):
    """One step at a time, in the run's own checkout."""

    def __init__(self, workspace: Workspace, goal: Goal) -> None:
        self._workspace = workspace
        self._goal = goal

    def advance(self) -> bool:
        step = self._goal.next_step()
        if step is None:
            return False
        result = perform(self._workspace, step)
        after_step = self._goal.learn(step, result)
        if after_step is AfterStep.SET_ASIDE and step.task:
            self._workspace.set_aside(step.task)
        elif after_step is AfterStep.GIVE_VERDICT:
            _put_verdict_to_goal(self._workspace, self._goal)
        self._workspace.benchmark()
        return True


def _choose_scheduler(workspace: Workspace, goal: Goal) -> Scheduler:
    """With `-j`, workers perform the same steps in worktrees. What cannot overlap is still done one at a time."""
    serial = SerialScheduler(workspace, goal)
    if workspace.run.settings.jobs > 1 and goal.tasks:
        return ParallelScheduler(workspace, goal.tasks, otherwise=serial.advance)
    return serial


def _put_verdict_to_goal(workspace: Workspace, goal: Goal) -> None:
    verdict = _give_verdict(workspace, goal)
    _perform_each(workspace, goal.answer(verdict))


def _give_verdict(workspace: Workspace, goal: Goal) -> Verdict:
    """Run every check on the tree as it stands. Nothing is excused here. The slow steps wait for all others to pass."""
    workspace.focus_on(Focus(goal.iteration))
    workspace.checks.take_stock_after((), workspace.env)
    workspace.refresh_plans()
    verdict = workspace.survey(goal.final_checks())
    if not verdict and workspace.checks.final:
        verdict = workspace.survey(workspace.checks.final)
    workspace.checks.refuse_if_spoiled(verdict)
    if not workspace.checkout.unproven:
        workspace.baseline.advance(workspace.checks.passed)
    return verdict


def _wrap_up(workspace: Workspace, branch: Branch | None, goal: Goal, ending: Ending) -> Ending:
    """For a plan, the last steps are the summary and the docs. They change the tree, so it is judged once more."""
    _perform_each(workspace, goal.last_steps(ending))
    if not isinstance(ending, Finished):
        return ending
    name_what_stays(workspace, branch)
    _perform_each(workspace, goal.confirm(lambda: _give_verdict(workspace, goal)))
    return goal.ending()


def _perform_each(workspace: Workspace, steps: Steps) -> None:
    """Perform each step of a goal's generator.

    To the goal, `result = yield step` works like a call of `perform`: it returns the result, or raises the Ending.
    """
    with workspace.guarding_ticks(), contextlib.suppress(StopIteration):  # The generator has no further step.
        step = next(steps)
        while True:
            try:
                result = perform(workspace, step)
            except Ending as ending:
                step = steps.throw(ending)
            else:
                step = steps.send(result)


def _close(
    workspace: Workspace, branch: Branch | None, goal: Goal | None, ending: Ending, assignment: Assignment
) -> tuple[Ending, events.Closing]:
    """This is reached however the run ends, and makes no call."""
    workspace.run.wind_down(ending)
    closing: events.Closing = {}
    try:
        if workspace.checkout.unproven:
            recovery.leave_closing_note(workspace.run)
        workspace.reject()  # This reopens any tick that is still unproven. After a complete run, there is none.
        workspace.guard.remove_note()
        if assignment.leaves_no_work and not isinstance(ending, STOPS_A_CHAIN):
            set_work_aside(workspace)
        clear_away_workers(workspace)
        name_what_stays(workspace, branch)  # The ending names all that is uncommitted, set aside or still running.
        if goal:
            closing = goal.close(ending)
        leave(workspace, branch)
    except STOPS as error:
        if isinstance(ending, Finished):
            ending = as_ending(error)
    if isinstance(ending, Held):
        closing["once_accepted"] = events.Completion(verified=closing["verified"], settled=closing.pop("settled", None))
        closing["verified"] = False
    closing["branch"] = workspace.checkout.ownership.branch or ""
    closing["needs_you"] = needs.of_the_work(workspace.record())
    return ending, closing
