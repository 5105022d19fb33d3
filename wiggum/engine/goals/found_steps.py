"""The steps that a run does not hold to at first: those that nobody asked for, and those with no test to run."""

from __future__ import annotations

from wiggum.engine.checkout import aside
from wiggum.engine.proof.checks import results_of
from wiggum.engine.proof.verdict import Verdict
from wiggum.engine.workspace import Workspace


def first_survey(workspace: Workspace) -> Verdict:
    """An autofix that nobody asked for must not rewrite the project. It stays only if it has nothing to do yet."""
    steps = workspace.run.steps
    fixers = [check.command for check in steps.verify if check.autofix and steps.is_unconfirmed(check.command)]
    if workspace.has_work_or_claims:
        for fixer in fixers:
            steps.leave_out(fixer, "it cannot be tried apart from the uncommitted work")
        return workspace.survey()

    red = workspace.survey()
    rewritten = workspace.checkout.ownership.run_files
    busy = [fixer for fixer in fixers if rewritten.intersection(workspace.checks.mended.get(fixer, ()))]
    for fixer in fixers:
        if fixer in busy or fixer in red:
            steps.leave_out(fixer, f"it {'changes files' if fixer in busy else 'is red'} before any work")
            red.pop(fixer, None)
    if not busy:
        return red
    aside.drop_work(workspace.checkout)
    return workspace.survey()


def let_off_if_it_cannot_judge(workspace: Workspace, step: str) -> None:
    """The step is red at the start."""
    run = workspace.run
    ran = workspace.checks.last_failure(step)
    if step in run.recorder.state.green:
        return
    if results_of(ran).skipped_all:
        run.steps.let_off_until_it_passes(step, lacks_tests=True)
        run.recorder.say("It has no test to run, so it counts only once it has one.")
    elif run.steps.is_unconfirmed(step) and ran.timed_out:
        run.steps.leave_out(step, "it timed out before any work")
    elif run.steps.is_unconfirmed(step):
        run.steps.let_off_until_it_passes(step, lacks_tests=False)
        run.recorder.say("It counts only once it has passed.")
