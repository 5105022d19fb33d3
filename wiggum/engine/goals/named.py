"""A named loop: one session, a task file that carries the progress, and a final command that wiggum reruns."""

from __future__ import annotations

import os
import time

from wiggum.agents.base import Usage
from wiggum.engine import prompts
from wiggum.engine.ending import Ending
from wiggum.engine.goals.attempts import from_cwd
from wiggum.engine.goals.promise import PromiseGoal
from wiggum.engine.run import Run
from wiggum.engine.step import Result
from wiggum.plan import gate
from wiggum.runs import named_loops
from wiggum.runs.ralph_files import Json
from wiggum.system import clock, files

REFLECTION = (
    "Before more work, step back. What is done, and what is in the way? Is the approach still right? "
    "Write your answers and next priorities under Notes in the task file."
)


class NamedGoal(PromiseGoal):
    kind = "loop"
    default_session = "continue"

    def __init__(self, folder: str, name: str, state: Json) -> None:
        self._folder, self._name, self._state = folder, name, state
        self.iteration, self.most = max(1, state["iteration"]), state["maxIterations"]
        self.commit_every, self.title = state.get("commitEvery", 1), name
        self.plans, self.sidecars = (os.path.realpath(state["taskFile"]),), (named_loops.path(folder, name),)

    def prepare(self, run: Run) -> None:
        super().prepare(run)
        self.stalls = self.most in (0, named_loops.DEFAULT_LIMIT) or "stall_iterations" in run.settings.sources
        self._save("active")

    def begin(self) -> None:
        last = self.run.recorder.previous.session
        if last and not self.fresh and last["cwd"] == self.workspace.checkout.cwd:
            self.workspace.session.resume(last["agent"], last["session"], Usage(*last["spent"]))
        super().begin()

    def _save(self, status: str) -> None:
        self._state.update(status=status, iteration=self.iteration - (status == "completed"))
        if status == "completed":
            self._state["completedAt"] = clock.iso(time.time())
        named_loops.write(self._folder, self._name, self._state)

    def prompt(self, handover: str) -> str:
        state, every, items = self._state, self._state["reflectEvery"], self._state["itemsPerIteration"]
        reflects = bool(every) and self.iteration > 1 and (self.iteration - 1) % every == 0
        if reflects:
            state["lastReflectionAt"] = self.iteration
        tracker = self.workspace.trackers[0]
        return self.run.prompts.render(
            "loop",
            name=self._name,
            iteration=self.iteration,
            max_iterations=self.most or "unlimited",
            file=from_cwd(self.workspace, tracker.path),
            task=prompts.quoted(files.plain(tracker.plan.text).strip()),
            amount=f"about {items} item(s)" if items else "the next items",
            reflection=prompts.section("Reflect", (state.get("reflectInstructions") or REFLECTION) * reflects),
            handover=handover,
        )

    def final_checks(self) -> list[str] | str:
        commands = gate.final_commands(self.workspace.trackers[0].plan.text)
        if commands or self.run.settings.skip_verify:
            return commands
        return 'the task file records no final command. Under "## Final Verification", write: Command: `the command`'

    def record(self, result: Result) -> None:
        self._save("completed" if self.complete else "active")

    def close(self, ending: Ending) -> dict[str, object]:
        if not self.complete:
            self._save("paused")
            ending.advice = f"Carry on with: wiggum loop resume {self._name}" + " --max-iterations N" * (
                0 < self.most < self.iteration
            )
        return super().close(ending)
