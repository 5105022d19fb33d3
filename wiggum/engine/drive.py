"""Every run: open a workspace, pursue a goal, and leave things so that the same command can carry on."""

from __future__ import annotations

from wiggum.engine import leaving, opening, pausing
from wiggum.engine.assignment import Assignment, Goal
from wiggum.engine.calls.pool import AgentPool
from wiggum.engine.checkout import recovery
from wiggum.engine.ending import STOPS, Ending, Finished, Held, as_ending
from wiggum.engine.goals import workers
from wiggum.engine.run import Run
from wiggum.engine.workspace import Workspace
from wiggum.reporting import needs
from wiggum.runs import events


def drive(run: Run, pool: AgentPool, assignment: Assignment) -> tuple[Ending, events.Closing]:
    recovery.stop_orphans(run)
    with opening.workspace_for(run, pool, assignment) as workspace:  # Earlier runs may have left work, or died.
        goal = None
        ending: Ending
        try:
            opening.announce(workspace)
            pausing.between_tasks(workspace)  # In `wiggum chain`, a pause carries over from the plan before.
            workers.clear_away_the_dead(workspace)
            goal = assignment.make_goal(workspace)
            opening.refuse_what_is_faulty(workspace)
            ending = goal.pursue()
        except STOPS as error:
            ending = as_ending(error)
        return _close(workspace, goal, ending, assignment)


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
        workers.clear_away_the_dead(workspace)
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
        is_verified = closing.get("verified", False)
        closing["once_accepted"] = events.Completion(verified=is_verified, settled=closing.pop("settled", None))
        closing["verified"] = False
    closing["branch"] = leaving.branch_of(workspace) if workspace.checkout.makes_commits else ""
    closing["needs_you"] = needs.of_the_work(workspace.history())
    return ending, closing
