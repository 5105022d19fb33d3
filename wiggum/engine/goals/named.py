"""A named loop: one session, a task file that carries the progress, and a final command that wiggum reruns."""

from __future__ import annotations

from wiggum.agents.base import Usage
from wiggum.engine import prompts
from wiggum.engine.assignment import Assignment, Goal
from wiggum.engine.ending import Complete, Ending, Held, NeedsAPerson, Stalled
from wiggum.engine.goals.loop import Iteration, Loop, LoopRules
from wiggum.engine.proof.change import Claim
from wiggum.engine.workspace import Workspace
from wiggum.plan import deferral, gate
from wiggum.plan.model import Plan
from wiggum.runs import events, named_loops
from wiggum.runs.loop_files import Json
from wiggum.system import files
from wiggum.system.output import one_line

REFLECTION = (
    "Before more work, step back. What is done, and what is in the way? Is the approach still right? "
    "Write your answers and next priorities under Notes in the task file."
)
RECORD_A_COMMAND = (
    "Ticked boxes are not enough. Under `## Final Verification` in the task file, record the command that proves the "
    "whole task, as Command: `...`, with Working directory: `...` and Environment: `NAME=value` if it needs them, and "
    "its result. Keep the files that it needs, since wiggum reruns it in a fresh shell. If no command can prove it, "
    "end with <blocked>reason</blocked>."
)
NEEDS_NO_COMMAND = "The user has said that no command can prove this task. Go over your work yourself."


def assignment(folder: str, name: str, state: Json, fresh: bool, branch: str) -> Assignment:
    def prepare() -> None:
        state.update(status="active", iteration=max(1, state["iteration"]))
        named_loops.write(folder, name, state)

    def make_goal(workspace: Workspace) -> Goal:
        last = workspace.run.recorder.previous.session
        pool = workspace.pool
        agents = {choice.agent.name: choice.agent for choice in (pool.first, *pool.rotation, *pool.fallbacks)}
        agent = agents.get(last["agent"]) if last and not fresh else None
        if last and agent and agent.can_resume(last["session"], last["cwd"], workspace.checkout.cwd):
            workspace.session.resume(last["agent"], last["session"], Usage(*last["spent"]))
        return NamedLoop(workspace, folder, name, state)

    plans = (files.real(state["taskFile"]),)
    sidecars = (named_loops.path(folder, name),)
    return Assignment("loop", make_goal, plans, sidecars=sidecars, branch=branch, fresh=fresh, prepare=prepare)


class NamedLoop(Loop):
    def __init__(self, workspace: Workspace, folder: str, name: str, state: Json) -> None:
        user_set_a_limit = state["maxIterations"] not in (0, named_loops.DEFAULT_LIMIT)
        rules = LoopRules(
            name=name,
            title=name,
            subject=f"Work on {name}",
            first_iteration=state["iteration"],
            max_iterations=state["maxIterations"],
            stops_when_idle=not user_set_a_limit or "stall_iterations" in workspace.run.settings.sources,
            default_session="continue",
            commit_every=state.get("commitEvery", 1),
        )
        super().__init__(workspace, rules)
        self._task_file = workspace.plan_files[0]
        self._folder = folder
        self._name = name
        self._state = state
        self._unprovable_task = named_loops.unprovable_task(workspace.run.place)
        self._commands_at_the_start = self._final_commands()

    def _prompt(self, handover: str) -> str:
        items = self._state["itemsPerIteration"]
        reflection = ""
        if self._is_time_to_reflect():
            self._state["lastReflectionAt"] = self._number
            reflection = self._state.get("reflectInstructions") or REFLECTION
        return self._run.prompts.render(
            "loop",
            name=self._name,
            iteration=self._number,
            max_iterations=self._rules.max_iterations or "unlimited",
            file=self._workspace.checkout.for_agent(self._task_file.path),
            task=prompts.quoted(files.plain(self._task_file.plan.text).strip()),
            amount=f"about {items} item(s)" if items else "the next items",
            reflection=prompts.section("Reflect", reflection),
            handover=handover,
            proof=NEEDS_NO_COMMAND if self._unprovable_task else RECORD_A_COMMAND,
        )

    def _is_time_to_reflect(self) -> bool:
        every: int = self._state["reflectEvery"]
        done = self._number - 1
        return bool(every) and done > 0 and done % every == 0

    def _final_commands(self) -> list[str]:
        return gate.final_commands(self._task_file.plan.text)

    @property
    def _lacks_a_command(self) -> bool:
        return not (self._final_commands() or self._unprovable_task or self._run.settings.skip_verify)

    def _what_is_missing(self) -> str:
        plan = self._task_file.plan
        if deferral.deferred(plan) and not plan.done:
            return "items are deferred, and none is done. If none can be, end with <blocked>reason</blocked>."
        if gate.fault(plan.text) and not self._run.settings.skip_verify:
            return gate.fault(plan.text)
        if self._lacks_a_command:
            remedy = 'Under "## Final Verification", write: Command: `the command`'
            return f"the task file records no final command. {remedy}"
        return ""

    def _what_counts_of(self, plan: Plan) -> Plan:
        return deferral.without_deferred(plan)

    @property
    def _goes_unchecked(self) -> bool:
        """A command that the agent finds after all is run, and counts."""
        return bool(self._unprovable_task) and not self._final_commands()

    def _has_checks(self) -> bool:
        return super()._has_checks() and not self._goes_unchecked

    def _claim(self) -> Claim:
        """Work that no command can prove may be no more than what the agent wrote in the task file."""
        claim = super()._claim()._replace(replaced_checks=self._workspace.checks.runnable(self._commands_gone()))
        if not self._goes_unchecked:
            return claim
        wrote_in_the_task_file = files.plain(self._task_file.plan.unticked().text) != self._unprovable_task
        return claim._replace(needs_work=not wrote_in_the_task_file, is_provable=False)

    def _commands_gone(self) -> list[str]:
        commands_now = self._final_commands()
        return [command for command in self._commands_at_the_start if command not in commands_now]

    def _save_progress(self, finished: Iteration) -> None:
        self._save(status="active", iteration=self._number)

    def _save(self, **changes: object) -> None:
        self._state.update(changes)
        named_loops.write(self._folder, self._name, self._state)

    def _remark_on_a_missing_command(self, ending: Ending) -> None:
        is_stuck = isinstance(ending, Stalled) or gate.says_there_is_none(self._task_file.plan.text)
        if is_stuck and self._lacks_a_command:
            self._run.recorder.remark(
                'If no command can prove this work, the task file must say "Command: none" under Final Verification '
                f"from the start. See that it does, run wiggum loop cancel {self._name}, and start the loop anew."
            )

    def close(self, ending: Ending) -> events.Closing:
        for task, words in deferral.deferred(self._task_file.plan).items():
            self._run.recorder.state_of_affairs(task.key, f"Deferred: {words}")
        for command in self._commands_gone():
            self._run.recorder.remark(f"The task file no longer has this final command: {one_line(command)}")
        if isinstance(ending, Complete):
            named_loops.complete(self._folder, self._name, self._state)
        elif isinstance(ending, Held):
            self._save(status="paused")
        else:
            self._save(status="paused", iteration=self._number)
            self._remark_on_a_missing_command(ending)
            resume = f"wiggum loop resume {self._name}"
            if self._is_past_the_limit:
                resume += " --max-iterations N"
            if isinstance(ending, NeedsAPerson):
                ending.advice = f"{ending.remedy} Then carry on with: {resume}"
            else:
                ending.advice = f"Carry on with: {resume}"
        return super().close(ending)
