"""All that is on record of a plan or loop, read against the plan as it is now."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from functools import cached_property

from wiggum.agents import tags
from wiggum.plan import lookup
from wiggum.plan.model import Plan
from wiggum.plan.order import Order
from wiggum.plan.task import Task
from wiggum.reporting import chapters
from wiggum.reporting.account import Account, notes_of_no_task
from wiggum.reporting.chapters import OUTSIDE_TASKS, Chapter, PastRun
from wiggum.runs import events, proof
from wiggum.runs.inbox import Inbox, TaskNote
from wiggum.runs.place import Place
from wiggum.runs.state import Setback, State, usage_in
from wiggum.system import files
from wiggum.system.output import listed, one_line

NOT_STARTED = "not started"


class History:
    def __init__(self, where: Place, state: State, plan: Plan | None, live: bool = False) -> None:
        """A loop's iterations stand in for tasks, so its task file is left out."""
        self.place = where
        self.state = state
        self.live = live
        self.plan = plan if plan and state.is_of_a_plan else Plan("", "the record")
        self._finder = lookup.Finder(self.plan, state.lifetimes)

    # Finding a task.

    def task_named(self, name: str) -> Task:
        """The top-level task that a user means."""
        return lookup.task_named(self.plan, name).unit

    def find(self, key: str, title: str) -> Task | None:
        """The top-level task that a stored key and title mean, even after it was reworded."""
        return self._finder.find(key, title)

    def key(self, key: str, title: str) -> str:
        """The key that the task has now, or the stored one if the task is gone."""
        return self._finder.key(key, title)

    @cached_property
    def names(self) -> dict[Task, str]:
        return lookup.names(self.plan)

    def name_of(self, account: Account) -> str:
        """What a user calls it. A task that the plan no longer has is called nothing."""
        task = self.plan.find(account.key)
        if task:
            return self.names[task]
        return "" if self.state.is_of_a_plan else account.key

    def command(self, verb: str, *words: str) -> str:
        return shlex.join(["wiggum", verb, files.shown(self.place.subject), *words])

    # How things stand. These need only the state, so a run may ask before every task.

    def outline(self) -> events.Outline | None:
        """For the journal, unless it is as before. A plan is new if half its tasks are, and half the old are gone."""
        tasks = {unit.key: one_line(unit.label) for unit in self.plan.units}
        old = self.state.outline
        if tasks.keys() == old.keys():
            return None
        kept = {self.find(key, title) for key, title in old.items()} - {None}
        is_new = bool(old) and len(kept) <= min(len(old), len(tasks)) / 2
        return events.Outline(type="outline", tasks=tasks, is_new=is_new)

    @cached_property
    def setbacks(self) -> dict[Task, Setback]:
        """Of the tasks that are open."""
        found = {}
        for key, setback in self.state.setbacks.items():
            task = self.find(key, setback["task"])
            if task and self.plan.is_open(task):
                found[task] = setback
        return found

    @property
    def task_last_tried(self) -> Task | None:
        """Any unproven work in the run's own checkout is this task's. It is None once that is finished."""
        key = self.state.last_keys.get("", "")
        setback = self.state.setbacks.get(key)
        task = self.find(key, setback["task"]) if setback else None
        return task if task in self.setbacks else None

    @cached_property
    def questions(self) -> dict[Task, str]:
        return {task: question_in(setback) for task, setback in self.setbacks.items() if setback["result"] == "blocked"}

    @cached_property
    def _notes(self) -> list[TaskNote]:
        return list(Inbox(self.place.home).task_notes().values())

    def has_an_answer_waiting(self, task: Task) -> bool:
        """An answer that the last attempt had already is none."""
        notes = [note for note in self._notes if self.find(note.key, note.task) is task]
        return any(note.written > self.setbacks[task]["at"] for note in notes)

    @cached_property
    def open_concerns(self) -> list[events.Found]:
        return proof.open_concerns(self.state, self.place.home)

    @property
    def accepted_concerns(self) -> list[events.Found]:
        return [concern for concern in self.state.concerns.values() if concern not in self.open_concerns]

    def concern_ids(self, task: Task) -> list[str]:
        """Accepted or not."""
        return [found["id"] for found in self.state.concerns.values() if self.find(found["key"], found["task"]) is task]

    @cached_property
    def grades(self) -> dict[str, events.Grade]:
        """Of the tasks that are finished, by key."""
        graded = self.state.grades.values()
        return {self.key(entry["key"], entry["task"]): entry["grade"] for entry in graded if entry["finished"]}

    @property
    def tally(self) -> str:
        """Such as "5 proven, 1 concern"."""
        return proof.outcome(self.state, self.place.home)["proof"]

    # What happened. These read the whole journal, once.

    @cached_property
    def journal(self) -> chapters.Contents:
        return chapters.read(self.place.journal)

    @cached_property
    def _own_part(self) -> chapters.Contents:
        """The journal, less what is of an earlier plan or loop that had the same name."""
        runs = self.journal.runs
        fresh = [number for number, run in enumerate(runs) if run.fresh]
        return chapters.Contents([], runs[fresh[-1] :]) if fresh else self.journal

    @cached_property
    def runs(self) -> list[PastRun]:
        """Oldest first. Of a run whose events were pruned, the start is still known."""
        return self._own_part.runs or ([PastRun(self.state.start)] if self.state.start else [])

    @cached_property
    def _events(self) -> list[events.StoredEvent]:
        return [*self._own_part.preamble, *(event for run in self._own_part.runs for event in run.events)]

    @cached_property
    def usage(self) -> events.Usage:
        return usage_in(self._events)

    @property
    def seconds(self) -> float:
        return round(sum(run.seconds for run in self.runs), 3)

    @property
    def time(self) -> dict[str, float]:
        """Where it went, in seconds."""
        each_run = [run.time for run in self.runs]
        return {kind: round(sum(time[kind] for time in each_run), 3) for kind in each_run[0]}

    @property
    def guard_events(self) -> list[events.Guard]:
        return [event for event in self._events if event["type"] == "guard"]

    def _by_task(self, found: Iterable[Chapter]) -> dict[str, list[Chapter]]:
        """By the key that the task has now."""
        stories: dict[str, list[Chapter]] = {}
        for chapter in found:
            stories.setdefault(self.key(chapter.key, chapter.task), []).append(chapter)
        return stories

    @cached_property
    def _stories(self) -> dict[str, list[Chapter]]:
        undos = [event for event in self._own_part.preamble if event["type"] == "undone"]
        first = [Chapter(event["key"], event["task"], [event]) for event in undos]
        return self._by_task([*first, *(chapter for run in self.runs for chapter in run.chapters)])

    def story(self, key: str) -> list[Chapter]:
        """What happened to a task, in order."""
        return self._stories.get(key, [])

    def agents_account(self, key: str) -> str:
        """What the agent said of its work on the task, in the last attempt."""
        calls = [event for chapter in self.story(key) for event in chapter.events if event["type"] == "called"]
        replies = [call["text"] for call in calls if call["phase"] == "implement" and not call["error"]]
        return tags.without_tags(replies[-1]) if replies else ""

    def accounts_in(self, run: PastRun) -> dict[str, Account]:
        """Of the tasks that this run tried or finished, by key."""
        stories = self._by_task(chapter for chapter in run.chapters if not chapter.has("undone"))
        accounts = {key: Account.of(key, story[0].task, story) for key, story in stories.items()}
        return {key: account for key, account in accounts.items() if account.result}

    @cached_property
    def accounts(self) -> dict[str, Account]:
        """Over all runs, by key: the plan's tasks in its order, and then any that it no longer has."""
        accounts = {}
        for unit in self.names:
            account = accounts[unit.key] = Account.of(unit.key, unit.label, self.story(unit.key))
            account.result = self._result(unit, account)
            account.proof = self.grades.get(unit.key) if account.result == "done" else None
        for key, story in self._stories.items():
            if key not in accounts and any(chapter.has("iteration") or chapter.has("graded") for chapter in story):
                accounts[key] = Account.of(key, story[0].task, story)
        for concern in self.open_concerns:
            owner = accounts.get(self.key(concern["key"], concern["task"]))
            if owner:
                owner.concerns.append(proof.with_its_id(concern))
        return accounts

    def _result(self, unit: Task, account: Account) -> str:
        """The plan says whether a task is finished, since a person may have ticked it or opened it again."""
        if not self.plan.is_open(unit):
            return "dropped" if unit.key in self.plan.dropped else "done"
        if unit in self.setbacks and self.setbacks[unit]["result"] == "undone":
            return "undone"
        if account.result == "done":
            return "reopened"
        return account.result or NOT_STARTED

    @cached_property
    def outside_tasks(self) -> Account:
        """What belongs to no one task, over all runs."""
        account = Account.of("", OUTSIDE_TASKS, [run.outside for run in self.runs])
        account.notes = notes_of_no_task(self._events)
        for concern in self.open_concerns:
            if self.key(concern["key"], concern["task"]) not in self.accounts:
                account.concerns.append(proof.with_its_id(concern))
        return account

    @cached_property
    def not_started(self) -> dict[str, str]:
        """Why each such task has not, by key."""
        needs = Order(self.plan).needs
        waiting = [unit for unit in self.names if self.accounts[unit.key].result == NOT_STARTED]
        return {unit.key: self._why_not_started(unit, needs[unit]) for unit in waiting}

    def _why_not_started(self, unit: Task, needs: Iterable[Task]) -> str:
        state = self.state
        unmet = {f'"{one_line(need.label, 40)}"' for need in needs if self.plan.is_open(need)}
        if unmet:
            return f"it depends on {listed(unmet, 3)}"
        if unit.optional and state.start and state.start.get("flags", {}).get("skip_optional"):
            return "it is optional"
        if state.start is None:
            return "the plan has not run here"
        if self.live:
            return "its turn has not come"
        if state.end is None:
            return "the run stopped before its turn"
        if state.end.get("partial"):
            return "another task was asked for"
        if state.end["status"] == "complete":
            return "it is optional, or new since the last run"
        return f"the run ended {state.end['status']} before its turn"


def question_in(setback: Setback) -> str:
    """The agent's whole last message."""
    return tags.readable(setback["words"]) or setback["why"]
