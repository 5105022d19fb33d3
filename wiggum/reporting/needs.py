"""What only a person can deal with, each with the command that deals with it."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator

from wiggum.agents import tags
from wiggum.plan.task import Task
from wiggum.reporting.history import History, question_in
from wiggum.runs import events, proof
from wiggum.runs.events import Need
from wiggum.runs.state import LOOP_KEY, Setback
from wiggum.system import files
from wiggum.system.output import in_quotes, one_line

MAX_LAST_WORDS = 1500  # characters
_LINE_WIDTH = 2000
_ANSWER = "YOUR ANSWER"
_HINT = "YOUR HINT"
_ONE_TIME_OPTIONS = ("--at", "--task")


def of_the_work(history: History) -> list[Need]:
    """The questions come first, then the stalled tasks, and then the concerns."""
    return [need for _, need in _with_their_tasks(history)]


def of_a_task(history: History, key: str) -> list[Need]:
    """Those of a loop are those of each of its iterations."""
    return [need for task, need in _with_their_tasks(history) if task is history.plan.find(key)]


def _with_their_tasks(history: History) -> Iterator[tuple[Task | None, Need]]:
    in_hand = history.state.last_keys.values() if history.live else ()
    waiting = {
        task: setback
        for task, setback in history.setbacks.items()
        if not (setback["cut_short"] and task.key in in_hand)
    }
    for task in waiting:
        if task in history.questions and not history.has_an_answer_waiting(task):
            answer = history.command("note", "--task", history.names[task], _ANSWER)
            yield task, _blocked(task.label, history.questions[task], answer)
        elif task in history.questions and not history.live:  # A live run takes an answer up by itself.
            what = f"{in_quotes(task.label)} has your answer, and waits for a run."
            yield task, Need(kind="answered", task=task.label, what=what, details="", command=rerun(history))
    for task, setback in waiting.items():
        if setback["result"] in ("failed", "no progress"):
            hint = history.command("note", "--task", history.names[task], _HINT)
            yield (
                task,
                _stall(task.label, setback, f"{rerun(history)} --adopt" if "--adopt" in setback["why"] else hint),
            )
    for need in _of_a_loop(history):
        yield None, need
    for concern in history.open_concerns:
        yield history.find(concern["key"], concern["task"]), _concern(history, concern)


def of_a_report(history: History) -> list[Need]:
    """A run's own ending gives its reason anyway. A report says it here, unless a stalled task is that reason."""
    needs = of_the_work(history)
    end = history.state.end
    if history.live or history.state.start is None or (end and end["status"] == "complete"):
        return needs
    if end and (give_the_reason(end["status"], needs) or (history.state.is_held and needs)):
        return needs
    what = f"The run ended {end['status']}: {end['reason']}" if end else "The run died with no ending."
    advice = end["advice"] if end else ""
    ending = Need(kind="ending", task="", what=one_line(what, _LINE_WIDTH), details=advice, command=rerun(history))
    return [*needs, ending]


def give_the_reason(status: events.Status, needs: list[Need]) -> bool:
    """Whether these say already why the run ended so."""
    return status == "stalled" and any(need["kind"] != "concern" for need in needs)


def rerun(history: History) -> str:
    """The command that carries on, at once and from this folder."""
    start = history.state.start
    if start is None:
        return history.command("execute")
    folder = start.get("typed_in", start["cwd"])
    if start["kind"] == "loop":
        words = ["wiggum", "loop", "resume", os.path.basename(history.place.subject)]
    else:
        words = _without_one_time_flags(start["command"])
    if not words:  # It was so long that the journal has only its start.
        is_a_verb = start["command"].split()[1].isalpha()
        words = (
            start["command"].split()[:2]
            if is_a_verb
            else ["wiggum", "execute", *(["--worktree"] if history.state.branch else [])]
        )
    names_the_plan = any(files.real(os.path.join(folder, word)) == history.place.subject for word in words)
    if words[:2] == ["wiggum", "execute"] and not names_the_plan:  # It was piped in.
        words.insert(2, os.path.relpath(history.place.subject, folder))
    command = shlex.join(words)
    return command if folder == os.getcwd() else f"cd {shlex.quote(folder)} && {command}"


def _without_one_time_flags(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError:
        return []
    kept = []
    for before, word in zip(["", *words], words):
        if word != "--adopt" and word.partition("=")[0] not in _ONE_TIME_OPTIONS and before not in _ONE_TIME_OPTIONS:
            kept.append(word)
    return kept


def _blocked(title: str, question: str, command: str) -> Need:
    return Need(kind="question", task=title, what=f"{in_quotes(title)} is blocked.", details=question, command=command)


def _stall(title: str, setback: Setback, command: str) -> Need:
    words = tags.readable(setback["words"])
    if len(words) > MAX_LAST_WORDS:
        words = "..." + words[-MAX_LAST_WORDS:]
    what = f"{in_quotes(title)} is not done: {setback['why'] or 'its last attempt made no progress'}."
    details = f"The agent's last words: {words}" if words else ""
    return Need(kind="stalled", task=title, what=one_line(what, _LINE_WIDTH), details=details, command=command)


def _of_a_loop(history: History) -> Iterator[Need]:
    setback = history.state.setbacks.get(LOOP_KEY)
    if setback is None or history.live:
        return
    if setback["result"] == "blocked":
        yield _blocked(setback["task"], question_in(setback), history.command("note", _ANSWER))
    elif setback["result"] in ("failed", "no progress"):
        yield _stall(setback["task"], setback, history.command("note", _HINT))


def _concern(history: History, concern: events.Found) -> Need:
    return Need(
        kind="concern",
        task=concern["task"],
        what=one_line(proof.headline(concern), _LINE_WIDTH),
        details=proof.details(concern),
        command=history.command("accept", proof.short_id(concern)),
    )
