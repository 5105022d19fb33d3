"""The state with which a `ralph` loop starts or carries on. Its keys are those of the stored file."""

from __future__ import annotations

import argparse
import re
import time

from wiggum.agents import tags
from wiggum.errors import UserError
from wiggum.runs.loop_files import Json
from wiggum.system import clock, files
from wiggum.views import style

_DEFAULTS: Json = {
    "active": True,
    "iteration": 1,
    "minIterations": 1,
    "maxIterations": 0,
    "completionPromise": "COMPLETE",
    "tasksMode": False,
    "taskPromise": "READY_FOR_NEXT_TASK",
    "model": "",
    "agent": "",
}
_SET_BY_FLAGS = (
    "minIterations",
    "maxIterations",
    "completionPromise",
    "abortPromise",
    "tasksMode",
    "taskPromise",
    "promptTemplate",
    "rotation",
    "questions",
)
_GIVING_UP = re.compile(r"(?i)\bif\b.{0,80}\b(?:cannot|can't|unable|stuck|blocked|impossible|give up)\b")


def prepare(args: argparse.Namespace, stored: Json | None, prompt: str) -> tuple[Json, bool]:
    """Returns the state, and whether the loop is a new one. What is typed beats what is stored."""
    state = dict(_DEFAULTS)
    if stored and _can_carry_on(stored, prompt):
        fresh = False
        state.update(stored)
    elif prompt:
        fresh = True
        state.update(prompt=prompt, startedAt=clock.iso(time.time()))
    else:
        raise UserError('there is no prompt, and no loop to carry on with. Try: ralph "what to do"')
    for key in _SET_BY_FLAGS:
        if getattr(args, key) is not None:
            state[key] = getattr(args, key)
    if args.completionPromise is not None:
        state.pop("alsoAccepted", None)
    elif fresh:
        _adopt_promise_of_prompt(state)
    _refuse_contradictions(state)
    return state, fresh


def _can_carry_on(stored: Json, prompt: str) -> bool:
    if not stored["active"]:
        return False
    return not prompt or prompt == files.plain(stored["prompt"]).strip()


def _adopt_promise_of_prompt(state: Json) -> None:
    """A prompt may ask for a promise of its own, with no flag to match. Such a loop would never end."""
    asked = {}
    for sentence in re.split(r"[.!?]\s|\n", state["prompt"]):
        if not _GIVING_UP.search(sentence):
            for promise in tags.promises_in(sentence):
                asked[promise.upper()] = promise
    asked.pop(state["taskPromise"].upper(), None)
    asked.pop(state.get("abortPromise", "").upper(), None)
    if len(asked) != 1 or "COMPLETE" in asked:
        return
    (promise,) = asked.values()
    state["completionPromise"] = promise
    state["alsoAccepted"] = ["COMPLETE"]
    style.mention(f"The prompt asks for the promise {promise}, so that one completes the loop.")


def _refuse_contradictions(state: Json) -> None:
    if 0 < state["maxIterations"] < state["minIterations"]:
        raise UserError("--min-iterations is above --max-iterations. Lower the one, or raise the other.")
    taken = ["", state.get("abortPromise", "")]
    if state["tasksMode"]:
        taken.append(state["taskPromise"])
    if any(tags.same(state["completionPromise"], other) for other in taken):
        raise UserError("the completion promise is empty, or the same as the task or abort promise. Choose another.")
