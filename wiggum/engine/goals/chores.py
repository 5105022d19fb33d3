"""The goals of a single attempt: `check` and `docs`."""

from __future__ import annotations

import os
from collections.abc import Sequence

from wiggum.engine import pausing, prompts
from wiggum.engine.assignment import Assignment, Goal
from wiggum.engine.ending import Failed, Finished, Incomplete, Stalled
from wiggum.engine.gate import Attempt, Commit, Labels, Terms
from wiggum.engine.goals import found_steps, stages
from wiggum.engine.proof.judge import Scope
from wiggum.engine.proof.policy import Leniency
from wiggum.engine.result import Result
from wiggum.engine.workspace import Focus, Workspace
from wiggum.system import files

REPAIR = Commit(
    "Make the checks pass",
    kind="fix",
    purpose="Finish the work that is left in the tree, and make the project's checks pass without weakening them.",
)


def check_assignment() -> Assignment:
    return Assignment("check", _Check, gives_back=True)


def docs_assignment(inputs: Sequence[str], outputs: Sequence[str]) -> Assignment:
    return Assignment("docs", lambda workspace: _Docs(workspace, inputs, outputs), gives_back=True)


class _Check(Goal):
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def pursue(self) -> Finished:
        """It takes no baseline, since nothing is excused. Green checks need no agent, so that may be missing."""
        workspace = self._workspace
        problems = list(workspace.pool.problems(workspace.run.settings.permission_mode))
        stages.set_up(workspace)
        found_steps.leave_out_busy_fixers(workspace)
        workspace.take_up_work_of_no_task()
        terms = Terms(Scope.CHORE, workspace.checks.final, leniency=Leniency.NEVER, may_fix=not problems)
        result = Attempt(workspace, Labels.after("check")).land(REPAIR, terms)
        if result.rejection and problems:
            workspace.run.recorder.warn(f"no fix was tried: {problems[0]}")
        _refuse_if_red(result)
        return _finish(workspace)


class _Docs(Goal):
    def __init__(self, workspace: Workspace, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        self._workspace = workspace
        self._inputs = inputs
        self._outputs = outputs

    def pursue(self) -> Finished:
        workspace = self._workspace
        stages.take_baseline(workspace)
        workspace.take_up_work_of_no_task()
        pausing.between_tasks(workspace)
        terms = Terms(Scope.CHORE, leniency=Leniency.AT_ONCE)  # A docs call is not asked to mend the code.
        result = update_docs(workspace, self._inputs, self._outputs, "docs", 0, terms)
        _refuse_if_red(result)
        if result.blocked:
            raise Stalled(f"blocked: {result.blocked}")
        if result.replies[0].failure:
            raise Failed(result.replies[0].failure.message)
        return _finish(workspace)


def _finish(workspace: Workspace) -> Finished:
    workspace.checks.refuse_if_spoiled(workspace.checks.spoiled)
    stages.finish(workspace)
    return workspace.findings_log.ending(files.shown(workspace.run.place.subject))


def _refuse_if_red(result: Result) -> None:
    if result.rejection:
        raise Incomplete(f"{result.rejection.description} is still red{result.rejection.complaint}")


def update_docs(
    workspace: Workspace, inputs: Sequence[str], outputs: Sequence[str], label: str, iteration: int, terms: Terms
) -> Result:
    run = workspace.run
    labels = Labels(f"{label}-update", f"{label}-validate", f"{label}-commit")
    focus = Focus(iteration, files=[os.path.relpath(os.path.join(run.cwd, path), run.cwd) for path in outputs])
    attempt = Attempt(workspace, labels, focus)
    attempt.ask("docs", run.prompts.render("docs", inputs=prompts.bullets(inputs), outputs=prompts.bullets(outputs)))
    purpose = f"Bring these documents up to date, and change nothing else: {', '.join(outputs)}"
    return attempt.land(Commit("Update the documentation", "docs", purpose), terms)
