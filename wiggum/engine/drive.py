"""The story of a run. `execute`, `ralph`, named loops, `check` and `docs` are this one loop over different goals.

A goal chooses steps, and `step.py` performs them. When the goal has none left, the loop gives a verdict on the tree,
and the goal answers it. Any part may stop the run by raising an Ending.
"""

from __future__ import annotations

import contextlib
from typing import Protocol

from wiggum.engine import leaving, opening, pausing
from wiggum.engine.assignment import AfterStep, Assignment, Goal, Steps
from wiggum.engine.calls.pool import AgentPool
from wiggum.engine.checkout import aside, recovery
from wiggum.engine.ending import STOPS, Ending, Finished, Held, Incomplete, NeedsAPerson, as_ending
from wiggum.engine.gate import Labels, Lands, Step, perform
from wiggum.engine.goals.workers import ParallelScheduler, clear_away_workers
from wiggum.engine.proof import users_folder
from wiggum.engine.proof.judgement import Scope
from wiggum.engine.proof.policy import Leniency
from wiggum.engine.proof.verdict import Verdict
from wiggum.engine.run import Run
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
LAST_DELIVERY = Step(
    phase="merge",
    labels=Labels.after("deliver"),
    subject="Merge the work that was waiting",
    lands=Lands.CODE_ONLY,
    may_fix=False,
    scope=Scope.NOTHING,
    runs_final=True,
)


def drive(run: Run, pool: AgentPool, assignment: Assignment) -> tuple[Ending, events.Closing]:
    """Work to an ending, and leave things so that the same command can carry on."""
    recovery.stop_orphans(run)
    with opening.workspace_for(run, pool, assignment) as workspace:  # Earlier runs may have left work, or died.
        goal = None
        try:
            opening.announce(workspace)
            pausing.between_steps(workspace)  # In `wiggum chain`, a pause carries over from the plan before.
            clear_away_workers(workspace)
            goal = assignment.make_goal(workspace)
            opening.refuse_what_is_faulty(workspace)
            ending = _pursue(workspace, goal, assignment)
            ending = _wrap_up(workspace, goal, ending)
        except STOPS as error:  # After a signal or an error, nothing is wrapped up.
            ending = as_ending(error)
        return _close(workspace, goal, ending, assignment)


def _pursue(workspace: Workspace, goal: Goal, assignment: Assignment) -> Ending:
    """Perform steps until the goal is met, or until an Ending such as Stalled is raised."""
    try:
        scheduler = _choose_scheduler(workspace, goal)
        with workspace.guarding_ticks():
            if workspace.run.settings.worktree or workspace.run.settings.jobs > 1:
                workspace.checks.setup.run_once()
            if assignment.takes_baseline:
                _take_baseline(workspace)
            scheduler.prepare()
            if assignment.is_graded:
                workspace.judge.open()  # It notes where the work begins.
            workspace.take_up_work_of_no_task()
            _perform_each(workspace, goal.first_steps())  # Here the agent compares a plan with the repository.
        while not goal.met:
            pausing.between_steps(workspace)
            signals.check()
            found_work = scheduler.advance()
            if not found_work:
                _put_verdict_to_goal(workspace, goal)
        _insist_on_delivery(workspace)
        _discount_blind_steps(workspace)
    except Ending as ending:
        return ending
    return goal.ending()


def _take_baseline(workspace: Workspace) -> None:
    """Learn what is red already. What the checks change meanwhile is no task's work, so it lands by itself."""
    recorder = workspace.run.recorder
    if not workspace.checks.configured:
        return
    recorder.emit(events.Phase(type="phase", phase="baseline"))
    began_clean = not workspace.has_work_or_claims
    red = workspace.survey()
    if red and workspace.checks.setup.run_once():
        red = workspace.survey()
    workspace.refuse_if_only_red_here(red.values())
    may_excuse = not workspace.run.settings.is_visiting  # The environment may be to blame, and would prove nothing.
    workspace.baseline.measure(red, workspace.checks.passed, began_clean, may_excuse)
    for command in sorted(red):
        recorder.say(f"Red before any work: {command}")
    if began_clean and workspace.checkout.unproven:
        perform(workspace, BASELINE_CHANGES)


def _insist_on_delivery(workspace: Workspace) -> None:
    """Work is not complete while it waits. What was in its way may have gone by now."""
    delivery = workspace.delivery
    if delivery is None or not delivery.obstacle:
        return
    if not workspace.checkout.unproven:
        rejection = perform(workspace, LAST_DELIVERY).rejection
        if rejection and workspace.checkout.pulled:
            aside.drop_work(workspace.checkout)
            delivery.obstacle = f"with your commits {rejection.why}"
    if delivery.obstacle:
        where = (
            f"It waits on the branch {delivery.branch.waiting}" if delivery.branch.has_work_waiting else "It is kept"
        )
        reason = f"the work is done, and could not be delivered: {delivery.obstacle}. {where}"
        raise NeedsAPerson(reason, "Commit or put away what is in the way, or merge that work yourself.")


def _discount_blind_steps(workspace: Workspace) -> None:
    """If the user's folder lacks the work, a step that does not read the copy cannot vouch for it."""
    has_worked = workspace.checkout.ownership.ever_changed or workspace.run.recorder.state.graded_since_origin
    if not workspace.delivery or workspace.delivery.branch.is_checked_out or not has_worked:
        return
    workspace.checks.blind = users_folder.blind_steps(workspace.checkout, workspace.checks, workspace.env)
    for step in workspace.checks.blind:
        workspace.run.recorder.remark(
            f"`{step}` does not read the code in the run's copy, so it does not count as a check. "
            "If it judges your folder, use --in-place."
        )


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
        if self._goal.met:  # A benchmark may leave files that the checks would mind.
            _check_after_the_last_delivery(self._workspace)
        self._workspace.benchmark()
        return True


def _choose_scheduler(workspace: Workspace, goal: Goal) -> Scheduler:
    """With `-j`, workers perform the same steps in copies of their own. What cannot overlap is done here."""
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
    workspace.checks.take_stock()
    workspace.refresh_plans()
    verdict = workspace.survey(goal.final_checks())
    if not verdict and workspace.checks.final:
        verdict = workspace.survey(workspace.checks.final)
    workspace.checks.refuse_if_spoiled(verdict)
    if not workspace.checkout.unproven:
        workspace.baseline.advance(workspace.checks.passed)
    return verdict


def _wrap_up(workspace: Workspace, goal: Goal, ending: Ending) -> Ending:
    """For a plan, the last steps are the summary and the docs. They change the tree, so it is judged once more."""
    _perform_each(workspace, goal.last_steps(ending))
    if not isinstance(ending, Finished):
        return ending
    leaving.name_what_stays(workspace)
    _perform_each(workspace, goal.confirm(lambda: _give_verdict(workspace, goal)))
    _insist_on_delivery(workspace)
    _check_after_the_last_delivery(workspace)
    return goal.ending()


def _check_after_the_last_delivery(workspace: Workspace) -> None:
    """A step that judges the user's folder sees the work only now."""
    if workspace.checks.forget_undelivered_passes():
        for rejection in workspace.survey(workspace.checks.final).values():
            raise Incomplete(f"{rejection.description} is red on the final tree")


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
    workspace: Workspace, goal: Goal | None, ending: Ending, assignment: Assignment
) -> tuple[Ending, events.Closing]:
    """This is reached however the run ends, and makes no call. If it fails, the next run finds the copy as it is."""
    workspace.run.wind_down(ending)
    closing: events.Closing = {}
    try:
        if workspace.checkout.is_the_runs:  # Otherwise it was stopped in a pause, in the user's folder.
            workspace.reject()  # This reopens any tick that is still unproven. After a complete run, there is none.
            leaving.keep_unproven_work(workspace)
        clear_away_workers(workspace)
        leaving.name_what_stays(workspace)  # The ending names all that is set aside, undelivered or still running.
        if goal:
            closing = goal.close(ending)
        leaving.leave(workspace, assignment, closing)
    except STOPS as error:
        if isinstance(ending, Finished):
            ending = as_ending(error)
        if workspace.checkout.copy:
            text = f"The run's copy is kept, and the next run takes it up: {workspace.checkout.root} ({error})"
            workspace.run.recorder.state_of_affairs("copy", text)
    if isinstance(ending, Held):
        closing["once_accepted"] = events.Completion(verified=closing["verified"], settled=closing.pop("settled", None))
        closing["verified"] = False
    closing["branch"] = leaving.branch_of(workspace) if workspace.checkout.makes_commits else ""
    closing["needs_you"] = needs.of_the_work(workspace.record())
    return ending, closing
