"""The Ralph loop: the same prompt again and again, with its files in `.ralph/`."""

from __future__ import annotations

import os
import re
import time
from collections import Counter

from wiggum.agents import tags
from wiggum.engine import prompts
from wiggum.engine.assignment import Assignment, Goal
from wiggum.engine.calls.pool import AgentChoice
from wiggum.engine.checkout import backups, plan_file
from wiggum.engine.ending import Complete, Ending, Failed
from wiggum.engine.goals.loop import Iteration, Loop, LoopRules
from wiggum.engine.result import Result
from wiggum.engine.workspace import Workspace
from wiggum.plan.model import Plan
from wiggum.runs import events, place, run_status
from wiggum.runs.loop_files import Json, write_json
from wiggum.runs.ralph_files import TASKS_HEADER, RalphFiles
from wiggum.runs.state import LOOP_KEY
from wiggum.system import clock, files, secrets
from wiggum.system.output import one_line

SHORT_ITERATION = 30  # seconds
HISTORY_KEPT = 200
MAX_NAMES_TRIED = 100
_QUOTED_JSON_NAME = re.compile(r"""(?<=[`"'])[^`"'\n\0]{1,300}\.json(?=[`"'])""")
_HAS_PASSES = re.compile(rb'"passes"\s*:\s*"?(?:true|false)')


def assignment(where: RalphFiles, state: Json, history: Json, fresh: bool, branch: str, folder: str) -> Assignment:
    template = files.read(state["promptTemplate"]) if state.get("promptTemplate") else ""
    previous_state = where.state + ".previous"
    plans = list(_feature_lists(state["prompt"], os.getcwd()) or _feature_lists(state["prompt"], folder))
    if state["tasksMode"]:
        plans.insert(0, where.tasks)

    def prepare() -> None:
        if state["tasksMode"] and not os.path.exists(where.tasks):
            files.replace(where.tasks, TASKS_HEADER)
        if fresh and os.path.exists(where.state):
            os.replace(where.state, previous_state)
        write_json(where.state, state)

    def make_goal(workspace: Workspace) -> Goal:
        return Ralph(workspace, where, state, history, template)

    sidecars = (where.state, previous_state, where.history, where.context, where.questions)
    is_new_work = fresh and not _was_left_unfinished(where, state)
    return Assignment(
        "ralph", make_goal, tuple(plans), sidecars=sidecars, branch=branch, fresh=is_new_work, prepare=prepare
    )


def _title(state: Json) -> str:
    return one_line(state["prompt"], 100)


def _was_left_unfinished(where: RalphFiles, state: Json) -> bool:
    """The last loop had this prompt, and ended at its limit or by an abort. What it committed is still to be judged."""
    setback = run_status.look(place.of(where.subject, os.getcwd())).state.setbacks.get(LOOP_KEY)
    return setback is not None and setback["task"] == secrets.mask(_title(state))


def _feature_lists(prompt: str, cwd: str) -> dict[str, Plan]:
    """The JSON plans that the prompt names. One that is broken raises, since it may have open tasks."""
    words = [word.rstrip(".") for word in re.findall(r"[\w./-]+", prompt)]
    names = _QUOTED_JSON_NAME.findall(prompt) + [word for word in words if word.endswith(".json")]
    found = {}
    for name in names[:MAX_NAMES_TRIED]:
        path = files.real(os.path.join(cwd, name))
        if path not in found and _is_feature_list(path):
            found[path] = plan_file.load(path)
    return found


def _is_feature_list(path: str) -> bool:
    if not os.path.isfile(path) or os.path.getsize(path) > files.MAX_TEXT_BYTES:
        return False
    return bool(_HAS_PASSES.search(backups.content(path) or b""))


class Ralph(Loop):
    def __init__(self, workspace: Workspace, where: RalphFiles, state: Json, history: Json, template: str) -> None:
        also_accepted = [str(promise) for promise in state.get("alsoAccepted", ())]
        rules = LoopRules(
            name="ralph",
            title=_title(state),
            subject=state["prompt"].strip().partition("\n")[0].lstrip("# ") or "Work on the loop's request",
            first_iteration=state["iteration"],
            min_iterations=state["minIterations"],
            max_iterations=state["maxIterations"],
            stops_when_idle=not state["maxIterations"] or "stall_iterations" in workspace.run.settings.sources,
            default_session="fresh",
            promises=(state["completionPromise"], *also_accepted),
            stops_for_questions=state.get("questions", True),
        )
        super().__init__(workspace, rules)
        self._files = where
        self._state = state
        self._history = history
        self._template = template
        self._hints = ""
        self._began = 0.0

    def _agent(self) -> AgentChoice | None:
        rotation = self._workspace.pool.rotation
        if not rotation:
            return None
        index: int = self._state.get("rotationIndex", 0)
        return rotation[index % len(rotation)]

    def _prompt(self, handover: str) -> str:
        state = self._state
        self._hints = self._files.hints()
        self._began = time.time()
        task_list = self._workspace.plan_files[0].plan.text.strip() if state["tasksMode"] else ""
        values: dict[str, object] = {
            "iteration": self._number,
            "min_iterations": self._rules.min_iterations,
            "max_iterations": self._rules.max_iterations or "unlimited",
            "prompt": state["prompt"],
            "completion_promise": state["completionPromise"],
            "task_promise": state["taskPromise"],
            "abort_promise": state.get("abortPromise", ""),
            "context": self._hints.strip(),
            "tasks": task_list,
        }
        hints_section = prompts.section("Hints from the user", self._hints)
        if self._template:
            parts = [prompts.fill(self._template, values)]
            if "{{context}}" not in self._template:
                parts.append(hints_section)
            parts.append(prompts.section("The last iteration", self._feedback))
            return prompts.joined(parts, "\n")
        values["context"] = hints_section
        values["tasks"] = self._tasks_section(task_list)
        return self._run.prompts.render("ralph", abort=self._how_to_abort(), handover=handover, **values)

    def _last_words(self, result: Result) -> str:
        """With a template of their own, users choose what a prompt holds. It still gets a question."""
        return "" if self._template and not result.blocked else super()._last_words(result)

    def _tasks_section(self, task_list: str) -> str:
        if not self._state["tasksMode"]:
            return ""
        path = self._workspace.checkout.for_agent(self._workspace.plan_files[0].path)
        how = (
            f"Work from `{path}`; if it has no tasks, write some, as `- [ ] text`. Do one task: mark "
            f"it `[/]`, then `[x]` when it works, and end with <promise>{self._state['taskPromise']}</promise>."
        )
        return prompts.section("Tasks", f"{how}\n\n{task_list}")

    def _how_to_abort(self) -> str:
        promise = self._state.get("abortPromise")
        if not promise:
            return ""
        return f"If it cannot be done at all, give <promise>{promise}</promise> in the same way."

    def _other_plans(self) -> list[Plan]:
        cwd = self._workspace.checkout.cwd
        return list(_feature_lists(self._run.children.relocated(self._state["prompt"], cwd), cwd).values())

    def _what_is_missing(self) -> str:
        if self._state["tasksMode"] and not self._workspace.plan_files[0].plan.counts.done:
            return ".ralph/ralph-tasks.md has no finished task. Write the tasks, and do them."
        return ""

    def _on_reaching_the_limit(self) -> None:
        files.remove(self._files.state)

    def _save_progress(self, finished: Iteration) -> None:
        state = self._state
        if self._hints and not finished.result.replies[0].failure:
            self._files.use_hints(self._hints)
        if self._met:
            return
        if self._gave_abort_promise(finished.result):
            promise = state["abortPromise"]
            self._clear_away_files()
            self._run.recorder.emit(events.Loop(type="loop", what="abort", promise=promise, number=finished.number))
            raise Failed(f"the agent gave the abort promise {promise}", "Its reasons are in the last transcript.")
        self._add_to_history(finished)
        if state.get("rotation"):
            state["rotationIndex"] = (state.get("rotationIndex", 0) + 1) % len(state["rotation"])
        state["iteration"] = self._number
        write_json(self._files.state, state)

    def _gave_abort_promise(self, result: Result) -> bool:
        promise = self._state.get("abortPromise")
        if not promise:
            return False
        return any(tags.same(text, promise) for text in result.said("promise"))

    def _clear_away_files(self) -> None:
        self._files.clear_away()
        if self._files.hints().strip():
            self._run.recorder.remark(
                "A hint came too late for this loop. It stays in .ralph/ralph-context.md for the next."
            )

    def _add_to_history(self, finished: Iteration) -> None:
        history = self._history
        result = finished.result
        now = time.time()
        errors = _errors(result)
        tools: Counter[str] = Counter()
        for reply in result.replies:
            tools.update(reply.tools)
        entry = {
            "iteration": finished.number,
            "started_at": clock.iso(self._began),
            "ended_at": clock.iso(now),
            "duration_ms": int((now - self._began) * 1000),
            "tools_used": tools,
            "files_modified": sorted(result.changed)[:200],
            "exit_code": result.replies[0].code,
            "completion_detected": False,
            "errors": errors,
        }
        history["iterations"] = [*history["iterations"], entry][-HISTORY_KEPT:]
        history["total_duration_ms"] += entry["duration_ms"]

        struggle = history["struggle_indicators"]
        struggle["repeated_errors"] = {error: struggle["repeated_errors"].get(error, 0) + 1 for error in errors}
        _count_in_a_row(struggle, "no_progress_iterations", not finished.changed_something)
        _count_in_a_row(struggle, "short_iterations", now - self._began < SHORT_ITERATION)
        write_json(self._files.history, history)

    def close(self, ending: Ending) -> events.Closing:
        if isinstance(ending, Complete):
            self._clear_away_files()
            self._run.recorder.emit(events.Loop(type="loop", what="complete", number=self._number))
        return super().close(ending)


def _errors(result: Result) -> list[str]:
    errors = [one_line(reply.failure.message) for reply in result.replies if reply.failure]
    if result.rejection:
        errors.append(f"{result.rejection.what} failed")
    errors += [secrets.mask(one_line(line)) for reply in result.replies for line in reply.errors]
    return list(dict.fromkeys(errors))[:10]


def _count_in_a_row(counts: Json, name: str, happened: bool) -> None:
    if happened:
        counts[name] += 1
    else:
        counts[name] = 0
