"""Questions to the agent outside the loop, for `plan`, `explain` and `run`. Nothing is checked or committed."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from wiggum.agents.base import Outcome
from wiggum.engine.calls import retry
from wiggum.engine.calls.call import Ask, Session, Surroundings, call
from wiggum.engine.calls.pool import AgentChoice, AgentPool
from wiggum.engine.checkout.checkout import git_for
from wiggum.engine.checkout.scan import Scanner
from wiggum.engine.ending import Failed
from wiggum.engine.run import Run
from wiggum.runs import events, place
from wiggum.system import files
from wiggum.system.output import listed


class OneShot:
    def __init__(self, run: Run, pool: AgentPool, read_only: bool, sidecars: set[str]) -> None:
        self.run = run
        self.pool = pool
        self.session = Session()
        self.scratch = os.path.join(run.place.home, "plan.md")  # An agent that can write may answer in this file.
        self._read_only = read_only
        git = git_for(run, run.cwd)
        root = git.repo.root if git else run.cwd
        self._scanner = Scanner(root, git, sidecars)

    def ask(self, phase: events.CallPhase, label: str, prompt: str, context: str = "") -> str:
        with contextlib.ExitStack() as stack:
            if phase != "run":  # Any other question is meant to change nothing, whatever tools the agent has.
                stack.enter_context(self._warning_of_changes())
            outcome = retry.answer(self, Ask(phase, label, prompt, context, read_only=self._read_only))
        if outcome.failure:
            raise Failed(f"the agent was stopped: {outcome.failure.message}", "Raise the timeout, or try again.")
        return outcome.text

    def deliver(self, path: str, text: str) -> None:
        """Write a result. A copy is kept of any file that it replaces."""
        where_kept = files.back_up(path, place.kept(self.run.cwd))
        if where_kept:
            self.run.recorder.say(where_kept)
        files.replace(path, text)

    def call(self, choice: AgentChoice, ask: Ask) -> Outcome:
        env = {"WIGGUM_PLAN": self.scratch}
        around = Surroundings(self.run.cwd, self.session, env, last_edit=self._scanner.last_edit)
        return call(self.run, choice, ask, around)

    @contextlib.contextmanager
    def _warning_of_changes(self) -> Iterator[None]:
        before = self._scanner.scan()
        try:
            yield
        finally:
            changed = self._scanner.changed(before, self._scanner.scan())
            if changed:
                names = listed(changed)
                self.run.recorder.warn(f"this call was meant to change nothing, but these files changed: {names}")
