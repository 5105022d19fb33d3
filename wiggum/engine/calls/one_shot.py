"""Questions to the agent outside the loop, for `plan`, `explain` and `run`: retried and timed, never committed."""

from __future__ import annotations

import os

from wiggum.engine.calls import retry
from wiggum.engine.calls.call import Ask, Session
from wiggum.engine.checkout.checkout import git_for
from wiggum.engine.checkout.scan import Scanner
from wiggum.engine.ending import Failed
from wiggum.engine.run import Run
from wiggum.runs import place
from wiggum.system import files
from wiggum.system.output import listed


class OneShot:
    def __init__(self, run: Run, read_only: bool, sidecars: set[str]) -> None:
        self.run, self.session = run, Session()
        self.scratch = os.path.join(run.place.home, "plan.md")  # An agent that can write may answer in this file.
        git = git_for(run, run.cwd)
        self._scanner = Scanner(git.repo.root if git else run.cwd, git, sidecars) if read_only else None

    def deliver(self, path: str, text: str) -> None:
        if kept := files.set_aside(path, place.kept(self.run.cwd)):
            self.run.say(kept)
        files.replace(path, text)

    def ask(self, phase: str, step: str, prompt: str, context: str = "") -> str:
        run, scanner = self.run, self._scanner
        ask = Ask(phase, step, prompt, run.cwd, self.session, {"WIGGUM_PLAN": self.scratch}, context, bool(scanner))
        before = scanner.scan() if scanner else None
        try:
            outcome = retry.answer(run, ask, retry.Host())
        finally:
            if scanner and before and (changed := scanner.changed(before, scanner.scan())):
                run.warn(f"this call was meant to change nothing, but these files changed: {listed(changed)}")
        if outcome.failure:
            raise Failed(f"the agent was stopped: {outcome.failure.message}", "Raise the timeout, or try again.")
        return outcome.text
