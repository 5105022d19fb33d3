"""The Ralph loop: the same prompt again and again, with its files in `.ralph/`."""

from __future__ import annotations

import os
import re
import time
from collections import Counter

from wiggum.agents import tags
from wiggum.engine import prompts
from wiggum.engine.calls.pool import AgentChoice
from wiggum.engine.checkout import backups, plan_file
from wiggum.engine.ending import Ending, Failed
from wiggum.engine.goals.promise import PromiseGoal
from wiggum.engine.run import Run
from wiggum.engine.step import Result, Step
from wiggum.plan.model import Plan
from wiggum.runs import events
from wiggum.runs.ralph_files import TASKS_HEADER, Json, RalphFiles, write_json
from wiggum.system import clock, files
from wiggum.system.output import one_line

SHORT_ITERATION = 30
HISTORY_KEPT = 200
_HAS_PASSES = re.compile(rb'"passes"\s*:\s*"?(?:true|false)')


def feature_lists(prompt: str, cwd: str) -> dict[str, Plan]:
    """The JSON plans that the prompt names. One that is broken raises, since it may have open tasks."""
    found = {}
    names = re.findall(r"""(?<=[`"'])[^`"'\n\0]{1,300}\.json(?=[`"'])""", prompt)
    names += [word.rstrip(".") for word in re.findall(r"[\w./-]+", prompt) if word.rstrip(".").endswith(".json")]
    for path in dict.fromkeys(os.path.realpath(os.path.join(cwd, name)) for name in names[:100]):
        if (
            os.path.isfile(path)
            and os.path.getsize(path) <= files.MAX_TEXT_BYTES
            and _HAS_PASSES.search(backups.content(path) or b"")
        ):
            found[path] = plan_file.load(path)
    return found


class RalphGoal(PromiseGoal):
    kind = "ralph"

    def __init__(self, where: RalphFiles, state: Json, history: Json) -> None:
        self._files, self._state, self._history = where, state, history
        self._template = files.read(state["promptTemplate"]) if state.get("promptTemplate") else ""
        self.iteration, self.least, self.most = state["iteration"], state["minIterations"], state["maxIterations"]
        self.promises = (state["completionPromise"], *map(str, state.get("alsoAccepted", ())))
        self.title = one_line(state["prompt"], 100)
        self.plans = (*[where.tasks] * state["tasksMode"], *feature_lists(state["prompt"], os.getcwd()))
        self.sidecars = (where.state, where.state + ".previous", where.history, where.context, where.questions)
        self._hints = ""
        self._began = 0.0

    def prepare(self, run: Run) -> None:
        super().prepare(run)
        self.stalls = not self.most or "stall_iterations" in run.settings.sources
        if self._state["tasksMode"] and not os.path.exists(self._files.tasks):
            files.replace(self._files.tasks, TASKS_HEADER)
        if self.fresh and os.path.exists(self._files.state):
            os.replace(self._files.state, self._files.state + ".previous")
        write_json(self._files.state, self._state)

    def next(self) -> Step | None:
        try:
            return super().next()
        finally:
            if 0 < self.most < self.iteration and not self.complete:
                files.remove(self._files.state)

    def seat(self) -> AgentChoice | None:
        rotation = self.workspace.pool.rotation
        return rotation[self._state.get("rotationIndex", 0) % len(rotation)] if rotation else None

    def prompt(self, handover: str) -> str:
        state, self._hints, self._began = self._state, self._files.hints(), time.time()
        listed = self.workspace.trackers[0].plan.text.strip() if state["tasksMode"] else ""
        values: dict[str, object] = {
            **{"iteration": self.iteration, "min_iterations": self.least, "max_iterations": self.most or "unlimited"},
            **{"prompt": state["prompt"], "completion_promise": self.promises[0], "task_promise": state["taskPromise"]},
            **{"abort_promise": state.get("abortPromise", ""), "context": self._hints.strip(), "tasks": listed},
        }
        if self._template:
            hints = "" if "{{context}}" in self._template else prompts.section("Hints from the user", self._hints)
            extras = [hints, prompts.section("The last iteration", self.feedback)]
            return "\n".join(filter(None, [prompts.fill(self._template, values), *extras]))
        abort = f"If it cannot be done at all, give <promise>{values['abort_promise']}</promise> in the same way."
        tasks = (
            f"Work from `.ralph/ralph-tasks.md`; if it has no tasks, write some, as `- [ ] text`. Do one task: mark "
            f"it `[/]`, then `[x]` when it works, and end with <promise>{state['taskPromise']}</promise>.\n\n{listed}"
        )
        values.update(context=prompts.section("Hints from the user", self._hints), handover=handover)
        values.update(
            tasks=prompts.section("Tasks", tasks * state["tasksMode"]), abort=abort * bool(values["abort_promise"])
        )
        return self.run.prompts.render("ralph", **values)

    def other_plans(self) -> list[Plan]:
        return list(feature_lists(self._state["prompt"], self.workspace.checkout.cwd).values())

    def final_checks(self) -> list[str] | str:
        none_done = self._state["tasksMode"] and not self.workspace.trackers[0].plan.counts.done
        return ".ralph/ralph-tasks.md has no finished task. Write the tasks, and do them." if none_done else []

    def record(self, result: Result) -> None:
        state, where = self._state, self._files
        if self._hints and not result.replies[0].failure:
            where.use_hints(self._hints)
        abort = state.get("abortPromise")
        aborted = bool(abort) and not self.complete and any(tags.same(it, str(abort)) for it in result.said("promise"))
        if self.complete or aborted:
            for path in (where.state, where.history, where.questions):
                files.remove(path)
            if where.hints().strip():
                self.run.recorder.remark(
                    "A hint came too late for this loop. It stays in .ralph/ralph-context.md for the next."
                )
            if aborted:
                self.run.recorder.emit(
                    events.Loop(type="loop", what="abort", promise=str(abort), number=self.iteration - 1)
                )
                raise Failed(f"the agent gave the abort promise {abort}", "Its reasons are in the last transcript.")
            return
        self._add_to_history(result)
        if rotation := state.get("rotation"):
            state["rotationIndex"] = (state.get("rotationIndex", 0) + 1) % len(rotation)
        state["iteration"] = self.iteration
        write_json(where.state, state)

    def _add_to_history(self, result: Result) -> None:
        history, now = self._history, time.time()
        errors = [one_line(it.failure.message) for it in result.replies if it.failure]
        errors += [f"{result.red.what} failed"] if result.red else []
        entry = {
            **{"iteration": self.iteration - 1, "started_at": clock.iso(self._began), "ended_at": clock.iso(now)},
            "duration_ms": int((now - self._began) * 1000),
            "tools_used": sum((Counter(reply.tools) for reply in result.replies), Counter[str]()),
            **{"files_modified": sorted(self.workspace.changed)[:200], "exit_code": result.replies[0].code},
            **{"completion_detected": False, "errors": errors[:10]},
        }
        history["iterations"] = [*history["iterations"][1 - HISTORY_KEPT :], entry]
        history["total_duration_ms"] += entry["duration_ms"]
        struggle = history["struggle_indicators"]
        struggle["repeated_errors"] = {error: struggle["repeated_errors"].get(error, 0) + 1 for error in errors[:10]}
        struggle["no_progress_iterations"] = struggle["no_progress_iterations"] + 1 if self._unchanged else 0
        struggle["short_iterations"] = struggle["short_iterations"] + 1 if now - self._began < SHORT_ITERATION else 0
        write_json(self._files.history, history)

    def close(self, ending: Ending) -> dict[str, object]:
        if self.complete:
            self.run.recorder.emit(events.Loop(type="loop", what="complete", number=self.iteration - 1))
        return super().close(ending)
