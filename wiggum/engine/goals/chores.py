"""Goals of a single step: `check` and `docs`."""

from __future__ import annotations

import os
from collections.abc import Sequence

from wiggum.engine import prompts
from wiggum.engine.ending import Failed, Incomplete, Stalled
from wiggum.engine.loop import Goal
from wiggum.engine.step import Result, Step, describe
from wiggum.engine.workspace import Workspace


def docs_job(workspace: Workspace, inputs: Sequence[str], outputs: Sequence[str], label: str) -> Step:
    workspace.guard.allowed = [os.path.relpath(path) for path in outputs]
    workspace.changed = set()
    prompt = workspace.run.prompts.render(
        "docs", inputs=prompts.bullets(list(inputs)), outputs=prompts.bullets(list(outputs))
    )
    return Step("docs", (f"{label}-update", f"{label}-validate", f"{label}-commit"), "Update the documentation", prompt)


class _Chore(Goal):
    done = False

    def job(self) -> Step:
        raise NotImplementedError

    def next(self) -> Step | None:
        return None if self.done else self.job()

    def judge(self, workspace: Workspace, job: Step, result: Result) -> None:
        self.done = True
        if result.red:
            raise Incomplete(f"{describe(result.red)} is still red")
        if result.blocked and job.prompt:
            raise Stalled(f"blocked: {result.blocked}")
        if result.replies and (failure := result.replies[0].failure) and job.prompt:
            raise Failed(failure.message)


class CheckGoal(_Chore):
    kind = "check"

    def begin(self) -> None:
        """No baseline: nothing is excused. Green checks need no agent."""
        run = self.workspace.run
        self._no_agent = next(self.workspace.pool.problems(run.settings.permission_mode), "")

    def job(self) -> Step:
        labels = ("check", "check", "check-commit")
        return Step("fix", labels, "Make the checks pass", strict=True, fixes=not self._no_agent)

    def judge(self, workspace: Workspace, job: Step, result: Result) -> None:
        if result.red and self._no_agent:
            workspace.run.recorder.warn(f"no fix was tried: {self._no_agent}")
        super().judge(workspace, job, result)


class DocsGoal(_Chore):
    kind = "docs"

    def __init__(self, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        self._inputs, self._outputs = inputs, outputs

    def begin(self) -> None:
        super().begin()
        self.workspace.verifier.excused |= (
            self.workspace.verifier.red_at_baseline
        )  # A docs call is not asked to mend the code.

    def job(self) -> Step:
        return docs_job(self.workspace, self._inputs, self._outputs, "docs")
