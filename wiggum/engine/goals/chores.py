"""Goals of a single step: `check` and `docs`."""

from __future__ import annotations

import os
from collections.abc import Sequence

from wiggum.engine import prompts
from wiggum.engine.ending import Failed, Incomplete, Stalled
from wiggum.engine.loop import Goal
from wiggum.engine.step import Job, Result, describe
from wiggum.engine.workspace import Bench


def docs_job(bench: Bench, inputs: Sequence[str], outputs: Sequence[str], label: str) -> Job:
    bench.guard.allowed = [os.path.relpath(path) for path in outputs]
    bench.changed = set()
    prompt = bench.run.prompts("docs", inputs=prompts.bullets(list(inputs)), outputs=prompts.bullets(list(outputs)))
    return Job("docs", (f"{label}-update", f"{label}-validate", f"{label}-commit"), "Update the documentation", prompt)


class _Chore(Goal):
    done = False

    def job(self) -> Job:
        raise NotImplementedError

    def next(self) -> Job | None:
        return None if self.done else self.job()

    def judge(self, bench: Bench, job: Job, result: Result) -> None:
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
        run = self.bench.run
        self._no_agent = next(run.roster.problems(run.settings.permission_mode), "")

    def job(self) -> Job:
        labels = ("check", "check", "check-commit")
        return Job("fix", labels, "Make the checks pass", strict=True, fixes=not self._no_agent)

    def judge(self, bench: Bench, job: Job, result: Result) -> None:
        if result.red and self._no_agent:
            bench.run.warn(f"no fix was tried: {self._no_agent}")
        super().judge(bench, job, result)


class DocsGoal(_Chore):
    kind = "docs"

    def __init__(self, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        self._inputs, self._outputs = inputs, outputs

    def begin(self) -> None:
        super().begin()
        self.bench.run.excused |= self.bench.run.red_at_baseline  # A docs call is not asked to mend the code.

    def job(self) -> Job:
        return docs_job(self.bench, self._inputs, self._outputs, "docs")
