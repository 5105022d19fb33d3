"""What every goal does at its start, at a verdict, and once its work has landed."""

from __future__ import annotations

from collections.abc import Sequence

from wiggum.engine.checkout import aside
from wiggum.engine.ending import Incomplete, NeedsAPerson
from wiggum.engine.gate import Attempt, Commit, Labels, Terms
from wiggum.engine.goals import found_steps
from wiggum.engine.proof import users_folder
from wiggum.engine.proof.judge import Scope
from wiggum.engine.proof.policy import Leniency
from wiggum.engine.proof.verdict import Verdict
from wiggum.engine.workspace import Focus, Workspace
from wiggum.runs import events

BY_THE_CHECKS = Commit(
    "Apply what the project's checks changed",
    purpose="The project's own formatters and checks made this change, before any task began.",
    has_the_plan=False,
)


def set_up(workspace: Workspace) -> None:
    """An install is only found where the dependencies are missing, and without them `npx` would fetch a stranger's."""
    settings = workspace.run.settings
    if settings.worktree or settings.jobs > 1 or settings.was_found("setup"):
        workspace.checks.setup.run_once()


def take_baseline(workspace: Workspace) -> None:
    """Learn what is red already. What the checks change meanwhile is no task's work, so it lands by itself."""
    recorder = workspace.run.recorder
    set_up(workspace)
    if not workspace.checks.configured:
        return
    recorder.emit(events.Phase(type="phase", phase="baseline"))
    began_clean = not workspace.has_work_or_claims
    red = found_steps.first_survey(workspace)
    if red and workspace.checks.setup.run_once():
        red = workspace.survey()
    workspace.refuse_if_only_red_here([red[step] for step in red if not workspace.run.steps.is_unconfirmed(step)])
    may_excuse = not workspace.run.settings.is_visiting  # The environment may be to blame, and would prove nothing.
    workspace.baseline.measure(red, workspace.checks.passed, began_clean, may_excuse)
    for command in sorted(red):
        recorder.say(f"Red before any work: {command}")
        found_steps.let_off_if_it_cannot_judge(workspace, command)
    if began_clean and workspace.checkout.unproven:
        terms = Terms(Scope.NOTHING, leniency=Leniency.AT_ONCE, may_fix=False)
        Attempt(workspace, Labels.after("baseline")).land(BY_THE_CHECKS, terms)


def begin_graded_work(workspace: Workspace) -> None:
    take_baseline(workspace)
    workspace.origin.begin(workspace.baseline.failing)
    workspace.take_up_work_of_no_task()


def give_verdict(workspace: Workspace, iteration: int, checks: Sequence[str]) -> Verdict:
    """Run every check on the tree as it stands. Nothing is excused here. The slow steps wait for all others to pass."""
    workspace.focus_on(Focus(iteration))
    workspace.checks.tidy_up()
    workspace.refresh_plans()
    verdict = workspace.survey(checks)
    if not verdict and workspace.checks.final:
        verdict = workspace.survey(workspace.checks.final)
    workspace.checks.refuse_if_spoiled(verdict)
    if not workspace.checkout.unproven:
        workspace.baseline.advance(workspace.checks.passed)
    return verdict


def insist_on_delivery(workspace: Workspace) -> None:
    """Work is not complete while it waits. What was in its way may have gone by now."""
    delivery = workspace.delivery
    if delivery is None or not delivery.obstacle:
        return
    if not workspace.checkout.unproven:
        commit = Commit("Merge the work that was waiting", has_the_plan=False)
        terms = Terms(Scope.NOTHING, workspace.checks.final, may_fix=False)
        rejection = Attempt(workspace, Labels.after("deliver")).land(commit, terms).rejection
        if rejection and workspace.checkout.pulled:
            aside.drop_work(workspace.checkout)
            delivery.obstacle = f"with your commits {rejection.why}"
    if delivery.obstacle:
        branch = delivery.branch
        where = f"It waits on the branch {branch.waiting}" if branch.has_work_waiting else "It is kept"
        reason = f"the work is done, and could not be delivered: {delivery.obstacle}. {where}"
        raise NeedsAPerson(reason, "Commit or put away what is in the way, or merge that work yourself.")


def discount_blind_steps(workspace: Workspace) -> None:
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


def check_what_was_delivered(workspace: Workspace) -> None:
    """A step that judges the user's folder sees the work only now."""
    insist_on_delivery(workspace)
    if workspace.checks.forget_undelivered_passes():
        for rejection in workspace.survey(workspace.checks.final).values():
            raise Incomplete(f"{rejection.description} is red on the final tree")


def finish(workspace: Workspace) -> None:
    """The last work of a loop or a chore has landed."""
    check_what_was_delivered(workspace)
    discount_blind_steps(workspace)
    workspace.benchmark()  # It comes last, since it may leave files that the checks would mind.
