"""Revert a task's commits with a new commit, and open its box again. A conflict changes nothing.

ID is the task's id, its position in the plan, or words of its title."""

from __future__ import annotations

import argparse
import contextlib
import os
import time
from collections.abc import Iterator

from wiggum import config
from wiggum.commands.undo import reverting
from wiggum.control import branches, target
from wiggum.control.run_lock import RunLock
from wiggum.engine import commit_message
from wiggum.engine.checkout import plan_file
from wiggum.engine.proof import verdict
from wiggum.errors import UserError
from wiggum.plan.model import Plan
from wiggum.plan.order import Order
from wiggum.plan.task import OPEN, Task
from wiggum.reporting import needs, trailers
from wiggum.reporting.commits import TaskCommits, unmerged_branch
from wiggum.reporting.history import History
from wiggum.runs import events, place
from wiggum.runs.inbox import Inbox, TaskNote
from wiggum.runs.journal import Journal
from wiggum.runs.run_status import RunStatus
from wiggum.system import git_state, leaks, secrets
from wiggum.system.git import Git
from wiggum.system.output import in_quotes, listed, one_line
from wiggum.views import style

USAGE = "[PLAN] ID [-m TEXT] [--dependents]"
EXAMPLE = 'wiggum undo docs/plan.md 1.2 -m "Keep the old flag as an alias"'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="PLAN", help=target.LATEST)
    parser.add_argument("-m", "--message", default="", metavar="TEXT", help="tell the next attempt what was wrong")
    parser.add_argument("--dependents", action="store_true", help="also undo the finished tasks that depend on it")


def run(args: argparse.Namespace) -> int:
    names, task_name = target.plan_and_task(args.files, f"wiggum undo {USAGE}")
    found = target.look_back(names)
    git = branches.git_of(found)
    if git is None:
        raise UserError("undo reverts commits, so it needs a git repository.")
    _refuse_unless_settled(found, git)
    leaks.learn_of_project(git.repo.root)
    with RunLock(found.place), _the_checkout_to_ourselves(git):
        journal = Journal(found.place.journal)
        history = History(found.place, journal.state, plan_file.load(found.place.subject))
        _undo(history, journal, git, history.task_named(task_name), args)
    style.tell(f"To do it again: {needs.rerun(history)}")
    return 0


def _undo(history: History, journal: Journal, git: Git, task: Task, args: argparse.Namespace) -> None:
    landed = TaskCommits(history, git)
    tasks = _with_what_must_go_too(history, landed, task, args.dependents)
    commits = _commits(history, landed, tasks)
    lessons = {each: _lesson(each, task, landed.of(each.key)) for each in tasks}
    messages = _commit_messages(history, git, tasks, commits, args.message)
    signoff = config.load(argparse.Namespace(), plan=history.place.subject).signoff
    plan_text = _reopened(history.plan, tasks)
    stamps = [verdict.stamp(inner) for unit in _done_since(history, landed, commits[-1]) for inner in unit.walk()]
    sha = reverting.revert(git, commits, landed.bookkeeping, plan_text, history.place.subject, messages, signoff)
    journal.append(events.Unsettled(type="unsettled", t=time.time(), stamps=stamps))
    for each in tasks:
        _put_on_record(history, journal, each, sha, args.message if each is task else "", lessons[each])
        style.tell(f"Undid {_named([each])}, and opened its box.")
    if sha:
        style.tell(f"Commit {style.short_sha(sha)} reverts {len(commits)} commit(s).")


def _refuse_unless_settled(found: RunStatus, git: Git) -> None:
    if not found.state.is_of_a_plan:
        raise UserError("a loop has no tasks to undo. Use git revert.")
    if found.kind == "interrupted":
        raise UserError("the last run died, and may have left ticks that are not proven. Start it again first.")
    branch = unmerged_branch(found.state, git)
    if branch and not found.live:
        raise UserError(f"the plan's latest work is not on this branch. Merge {branch} first, or check it out.")


@contextlib.contextmanager
def _the_checkout_to_ourselves(git: Git) -> Iterator[None]:
    root = git.repo.root
    turn = place.turn(place.store(root))
    if not turn.take("undo"):
        raise UserError("a run is at work in this checkout. Pause it, or wait for its end.")
    try:
        operation = git_state.unfinished(git)
        if operation:
            raise UserError(f"a git {operation.name} is in progress. Finish it, or run: {operation.way_out}")
        if os.path.exists(place.swap_note(root)):
            raise UserError("a run died here in a swap. To put its files back, run: wiggum prove HEAD")
        yield
    finally:
        turn.release()


def _named(tasks: list[Task]) -> str:
    return listed(in_quotes(task.label) for task in tasks)


def _with_what_must_go_too(history: History, landed: TaskCommits, task: Task, allowed: bool) -> list[Task]:
    """Those are the tasks that declare a dependency on it, and those whose work is in the same commit."""
    plan = history.plan
    needs_of = Order(plan).needs
    ticked = [unit for unit in plan.units if any(inner.key in plan.done for inner in unit.walk())]
    commits = {unit: set(landed.of(unit.key)) for unit in (*ticked, task)}
    tasks = [task]
    for gone in tasks:  # The list grows as it is read.
        with_code = {sha for sha in commits[gone] if landed.changes_code(sha)}
        tasks += [
            unit for unit in ticked if unit not in tasks and (gone in needs_of[unit] or commits[unit] & with_code)
        ]
    if len(tasks) > 1 and not allowed:
        problem = f"finished tasks depend on {_named([task])}, or share a commit with it: {_named(tasks[1:])}."
        raise UserError(f"{problem} Nothing was changed. To undo those too, pass --dependents.")
    return tasks


def _commits(history: History, landed: TaskCommits, tasks: list[Task]) -> list[str]:
    """Newest first."""
    wanted = {sha for task in tasks for sha in landed.of(task.key)}
    if not landed.of(tasks[0].key):
        remedy = "It is open already." if history.plan.is_open(tasks[0]) else "Open its box by hand."
        raise UserError(f"{_named(tasks[:1])} has no commit on record, so there is nothing to undo. {remedy}")
    missing = wanted.difference(landed.on_the_branch)
    if missing:
        commit = style.short_sha(min(missing))
        raise UserError(f"the task's commit {commit} is not on this branch. Check out one that has it.")
    return [sha for sha in landed.on_the_branch if sha in wanted]


def _done_since(history: History, landed: TaskCommits, commit: str) -> list[Task]:
    """These tasks may rest on that commit. So may one that has no commit on record."""
    newest_first = list(landed.on_the_branch)
    earlier = set(newest_first[newest_first.index(commit) + 1 :])
    commits = {unit: landed.of(unit.key) for unit in history.plan.units}
    return [unit for unit, own in commits.items() if not own or not earlier.issuperset(own)]


def _reopened(plan: Plan, tasks: list[Task]) -> str:
    """A subtask that was dropped stays so, unless the whole task was."""
    keys = [inner.key for task in tasks for inner in task.walk() if inner.key in plan.done or task.key in plan.dropped]
    return plan.marked(dict.fromkeys(keys, OPEN)).text


def _commit_messages(history: History, git: Git, tasks: list[Task], commits: list[str], complaint: str) -> list[str]:
    lines = [trailers.plan_line(history.place.subject, git.repo.root)]
    lines += [line for task in tasks for line in trailers.task_lines(trailers.UNDOES, task.key, task.label)]
    reverts = [f"This reverts commit {sha}." for sha in commits]
    subject = commit_message.conventional(f"Undo {_named(tasks[:1])}", "revert")
    return commit_message.versions(subject, complaint, reverts, lines)


def _lesson(task: Task, cause: Task, commits: list[str]) -> str:
    lesson = "The user undid its work."
    if task is not cause:
        lesson = f"The user undid {_named([cause])}, and this task's work with it."
    if commits:
        lesson += f" `git show {' '.join(map(style.short_sha, commits))}` shows what it was."
    return lesson


def _put_on_record(history: History, journal: Journal, task: Task, sha: str, complaint: str, lesson: str) -> None:
    """Its grade and its concerns go with its work."""
    now = time.time()
    title = one_line(task.label)
    keys = [key for key, graded in history.state.grades.items() if history.find(key, graded["task"]) is task]
    journal.append(events.Undone(type="undone", t=now, key=task.key, task=title, sha=sha, text=secrets.mask(complaint)))
    journal.append(events.Lesson(type="lesson", t=now, key=task.key, task=title, why="you undid it", text=lesson))
    journal.append(events.Ungraded(type="ungraded", t=now, keys=keys))
    journal.append(events.Withdrawn(type="withdrawn", t=now, ids=history.concern_ids(task)))
    if complaint:
        note = TaskNote(task.key, title, f"What was wrong with the work that was undone: {complaint}", now)
        Inbox(history.place.home).add_task_note(note)
