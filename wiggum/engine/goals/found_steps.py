"""The steps that a run does not hold to at first: those that nobody asked for, and those with no test to run."""

from __future__ import annotations

from wiggum.engine.checkout import aside, tidying
from wiggum.engine.proof.checks import results_of
from wiggum.engine.proof.reading.failures import How, Results
from wiggum.engine.proof.verdict import Verdict
from wiggum.engine.workspace import Workspace


def first_survey(workspace: Workspace) -> Verdict:
    """An autofix that nobody asked for stays only if it is green, and has nothing to do yet."""
    fixers = _unconfirmed_fixers(workspace)
    red = leave_out_busy_fixers(workspace)
    red = workspace.survey() if red is None else red
    for fixer in red.keys() & fixers:
        workspace.run.steps.leave_out(fixer, "it is red before any work")
        del red[fixer]
    return red


def _unconfirmed_fixers(workspace: Workspace) -> list[str]:
    steps = workspace.run.steps
    return [check.command for check in steps.verify if check.autofix and steps.is_unconfirmed(check.command)]


def leave_out_busy_fixers(workspace: Workspace) -> Verdict | None:
    """They would rewrite the project. If there were none, this returns what it saw to be red."""
    checkout = workspace.checkout
    fixers = _unconfirmed_fixers(workspace)
    if not fixers or workspace.has_work_or_claims:
        for fixer in fixers:
            workspace.run.steps.leave_out(fixer, "it cannot be tried apart from the uncommitted work")
        return None
    red = workspace.survey()
    busy = [fixer for fixer in fixers if checkout.ownership.run_files & workspace.checks.mended.get(fixer, set())]
    if not busy:
        return red
    for fixer in busy:
        workspace.run.steps.leave_out(fixer, "it changes files before any work")
    tidying.put_back_lent(checkout, sorted(checkout.ownership.edited))
    aside.drop_work(checkout)
    return None


def let_off_if_it_cannot_judge(workspace: Workspace, step: str) -> None:
    """The step is red at the start."""
    run = workspace.run
    ran = workspace.checks.last_failure(step)
    if step in run.recorder.state.green:
        return
    if results_of(ran).skipped_all:
        run.steps.let_off_while(step, lambda later: results_of(later).skipped_all)
        run.recorder.say("It has no test to run, so it counts only once it has one.")
    elif run.steps.is_unconfirmed(step) and ran.timed_out:
        run.steps.leave_out(step, "it timed out before any work")
    elif run.steps.is_unconfirmed(step):
        before = results_of(ran)
        run.steps.let_off_while(step, lambda later: _is_no_redder(results_of(later), before))
        run.recorder.say("It counts only once it has passed.")


def _is_no_redder(later: Results, before: Results) -> bool:
    """If no test ran at the start, no failure can be told to be new. Otherwise tests must still run."""
    known = {test.name for test in before.failed}
    failed = {test.name for test in later.failed}
    ran_a_test = before.passed_any or any(test.how is not How.LOAD_ERROR for test in before.failed)
    if not known or not ran_a_test:
        return True
    return bool(failed or later.passed_any) and failed <= known
