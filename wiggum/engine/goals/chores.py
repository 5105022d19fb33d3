"""Goals of a single step: `check` and `docs`."""

from __future__ import annotations

import os
from collections.abc import Sequence

from wiggum.engine import prompts
from wiggum.engine.assignment import AfterStep, Assignment, Goal
from wiggum.engine.ending import Failed, Incomplete, Stalled
from wiggum.engine.gate import Labels, Step
from wiggum.engine.proof.policy import Leniency
from wiggum.engine.result import Result
from wiggum.engine.run import Run
from wiggum.engine.workspace import Focus, Workspace


def check_assignment() -> Assignment:
    """It takes no baseline, since nothing is excused."""
    return Assignment("check", _CheckGoal, takes_baseline=False, is_graded=False, gives_back=True)


def docs_assignment(inputs: Sequence[str], outputs: Sequence[str]) -> Assignment:
    def make_goal(workspace: Workspace) -> Goal:
        step = docs_step(workspace.run, inputs, outputs, "docs")
        return _OneStep(step._replace(leniency=Leniency.AT_ONCE))  # A docs call is not asked to mend the code.

    return Assignment("docs", make_goal, is_graded=False, gives_back=True)


def repair_step(label: str) -> Step:
    """Have the agent mend whatever is red, and land all that is in hand."""
    return Step(
        phase="fix",
        labels=Labels.after(label),
        subject="Make the checks pass",
        kind="fix",
        purpose="Finish the work that is left in the tree, and make the project's checks pass without weakening them.",
        leniency=Leniency.NEVER,
    )


def docs_step(run: Run, inputs: Sequence[str], outputs: Sequence[str], label: str, iteration: int = 0) -> Step:
    return Step(
        phase="docs",
        labels=Labels(f"{label}-update", f"{label}-validate", f"{label}-commit"),
        subject="Update the documentation",
        kind="docs",
        prompt=run.prompts.render("docs", inputs=prompts.bullets(inputs), outputs=prompts.bullets(outputs)),
        purpose=f"Bring these documents up to date, and change nothing else: {', '.join(outputs)}",
        focus=Focus(iteration, files=[os.path.relpath(os.path.join(run.cwd, path), run.cwd) for path in outputs]),
    )


class _OneStep(Goal):
    def __init__(self, step: Step) -> None:
        self._step = step
        self._done = False

    @property
    def met(self) -> bool:
        return self._done

    def next_step(self) -> Step:
        return self._step

    def learn(self, step: Step, result: Result) -> AfterStep:
        if result.rejection:
            raise Incomplete(f"{result.rejection.description} is still red{result.rejection.complaint}")
        if step.prompt:
            if result.blocked:
                raise Stalled(f"blocked: {result.blocked}")
            failure = result.replies[0].failure
            if failure:
                raise Failed(failure.message)
        self._done = True
        return AfterStep.GO_ON


class _CheckGoal(_OneStep):
    """Green checks need no agent, so a missing one matters only when a check is red."""

    def __init__(self, workspace: Workspace) -> None:
        self._run = workspace.run
        self._agent_problems = list(workspace.pool.problems(self._run.settings.permission_mode))
        super().__init__(repair_step("check")._replace(may_fix=not self._agent_problems, runs_final=True))

    def learn(self, step: Step, result: Result) -> AfterStep:
        if result.rejection and self._agent_problems:
            self._run.recorder.warn(f"no fix was tried: {self._agent_problems[0]}")
        return super().learn(step, result)
