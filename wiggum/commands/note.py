"""Pass a message to a run's next prompt, or to one task. If the plan is not running, its next run gets it.

While exactly one task is blocked, a plain note is its answer. A note for a
finished task, or for a complete plan, adds a follow-up task and undoes nothing."""

from __future__ import annotations

import argparse
import os
import time

from wiggum import config
from wiggum.control import branches, records, target
from wiggum.engine import commit_message
from wiggum.engine.checkout import plan_file
from wiggum.errors import UserError
from wiggum.plan import follow_ups
from wiggum.plan.task import Task
from wiggum.reporting import needs
from wiggum.reporting.history import History
from wiggum.runs import place, registry
from wiggum.runs.inbox import Inbox, TaskNote
from wiggum.runs.run_status import RunStatus
from wiggum.system import files, secrets, signals
from wiggum.system.git import Git
from wiggum.system.output import in_quotes
from wiggum.views import style

USAGE = "[PLAN] [--task ID] TEXT"
EXAMPLE = 'wiggum note docs/plan.md --task 1.2 "Use the retry helper in net.py"'
_PATIENCE = 5  # seconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="PLAN", help=target.LATEST)
    parser.add_argument(
        "--task", metavar="ID", help="the task that it is for: its id, its position, or words of its title"
    )


def run(args: argparse.Namespace) -> int:
    names = args.files[:-1]
    text = args.files[-1] if args.files else ""
    only_a_plan = not names and os.path.isfile(text)
    if not text.strip() or len(names) > 1 or only_a_plan:
        raise UserError('give the note as one argument, in quotes: wiggum note [PLAN] "text"')
    found = _meant(names)
    if found.verdict == "complete" and found.state.is_of_a_plan and target.plan_of(found) is None:
        raise UserError(f"{files.shown(found.place.subject)} was complete and is gone, so no run would get the note.")
    history = records.of(found)
    task = _blocked_task(history) if args.task is None else _named_task(history, args.task)
    if (task and not history.plan.is_open(task)) or (not task and _is_complete(history)):
        _follow_up(found, history, task, text)
        return 0

    inbox = Inbox(found.place.home)
    if task is None:
        inbox.add_note(text)
        occasion = "prompt" if found.live else "run"
        style.tell(f"Noted, for the next {occasion} of {files.shown(found.place.subject)}.")
        return 0

    question = history.questions.get(task, "")
    inbox.add_task_note(TaskNote(task.key, task.label, text, time.time(), question))
    purpose = "as the answer to" if question else "for"
    style.tell(f"Noted, {purpose} {in_quotes(task.label)} in {files.shown(found.place.subject)}.")
    if not found.live:
        style.tell(f"To carry on: {needs.rerun(history)}")
    return 0


def _meant(names: list[str]) -> RunStatus:
    """With no name and no live run, the one plan that has a question, or else a setback, goes before the latest."""
    if not names and not target.live_here(registry.live().runs):
        stuck = [found for found in target.on_record_here() if found.state.setbacks]
        waiting = [found for found in stuck if records.of(found).questions] or stuck
        if len(waiting) == 1:
            return waiting[0]
    return target.look_back(names)


def _blocked_task(history: History) -> Task | None:
    blocked = [task for task in history.questions if not history.has_an_answer_waiting(task)] or list(history.questions)
    if len(blocked) > 1:
        style.warn(f"{len(blocked)} tasks are blocked, so this answers none of them. To answer one, pass --task.")
    return blocked[0] if len(blocked) == 1 else None


def _named_task(history: History, name: str) -> Task:
    if not history.state.is_of_a_plan:
        raise UserError("a loop takes plain notes only. Leave out --task.")
    return history.task_named(name)


def _is_complete(history: History) -> bool:
    """All the work has landed, but for any follow-ups."""
    end = history.state.end
    has_landed = end is not None and (end["status"] == "complete" or history.state.is_held)
    return has_landed and bool(history.plan.tasks) and all(map(follow_ups.is_one, history.plan.open_units))


def _follow_up(found: RunStatus, history: History, finished: Task | None, text: str) -> None:
    """If the plan's work is on a branch that the folder does not show, the task is committed there."""
    path = history.place.subject
    turn = place.turn(os.path.dirname(os.path.dirname(history.place.home)))
    if not signals.wait_briefly(lambda: turn.take("note"), _PATIENCE):
        raise UserError("a run is at work in this checkout, so the plan cannot be changed. Pause it, or try again.")
    try:
        elsewhere = branches.plan_out_of_sight(found)
        before = elsewhere.plan if elsewhere else plan_file.load(path)
        plan = follow_ups.added(before, secrets.mask(text), finished, time.time_ns())
        if elsewhere:
            branches.commit_plan(elsewhere.git, elsewhere.branch, path, plan, _message(elsewhere.git, path))
        else:
            files.replace(path, plan.text)
    finally:
        turn.release()
    added = max(plan.units, key=lambda unit: unit.span)
    where = f"{files.shown(path)}, on the branch {elsewhere.branch}" if elsewhere else files.shown(path)
    style.tell(f"Added the task {in_quotes(added.label)} to {where}. Nothing was undone.")
    if not history.live:
        style.tell(f"To carry it out: {needs.rerun(history)}")


def _message(git: Git, path: str) -> str:
    message = commit_message.conventional("Update the plan with a follow-up")
    if config.load(argparse.Namespace(), plan=path).signoff:
        message += f"\n\nSigned-off-by: {git.committer}"
    return message
