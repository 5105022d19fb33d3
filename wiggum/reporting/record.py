"""A plan's record, read against the plan as it is now."""

from __future__ import annotations

import shlex
from functools import cached_property

from wiggum.agents import tags
from wiggum.plan import lookup
from wiggum.plan.model import Plan
from wiggum.plan.task import Task
from wiggum.reporting import digest
from wiggum.reporting.digest import Json
from wiggum.runs.inbox import Inbox, TaskNote
from wiggum.runs.place import Place
from wiggum.runs.state import Setback, State
from wiggum.system import files


class Record:
    def __init__(self, where: Place, state: State, plan: Plan | None, live: bool = False) -> None:
        """A loop's iterations stand in for tasks, so its task file is left out."""
        self.place = where
        self.state = state
        self.live = live
        self.is_of_a_plan = state.start is None or state.start["kind"] == "execute"
        self.plan = plan if plan and self.is_of_a_plan else Plan("", "the record")
        self.finder = lookup.Finder(self.plan)

    @cached_property
    def names(self) -> dict[Task, str]:
        return lookup.names(self.plan)

    def command(self, verb: str, *words: str) -> str:
        return shlex.join(["wiggum", verb, files.shown(self.place.subject), *words])

    @cached_property
    def runs(self) -> list[Json]:
        """The digests of its runs, less those of an earlier plan or loop that had the same name."""
        runs: list[Json] = []
        for run in digest.of_each_run(self.place):
            if run["fresh"] or self._were_of_another_plan(runs):
                runs = []
            runs.append(run)
        return runs

    def _were_of_another_plan(self, runs: list[Json]) -> bool:
        """That plan was complete, and most of its tasks are gone."""
        if not runs or runs[-1]["status"] != "complete" or not self.plan.units:
            return False
        titles = {account["key"]: account["task"] for run in runs for account in run["tasks"]}
        kept = [key for key, title in titles.items() if self.finder.find(key, title)]
        return len(kept) < len(titles) / 2

    @cached_property
    def setbacks(self) -> dict[Task, Setback]:
        """Of the tasks that are open."""
        found = {}
        for key, setback in self.state.setbacks.items():
            task = self.finder.find(key, setback["task"])
            if task and self.plan.is_open(task):
                found[task] = setback
        return found

    @property
    def task_last_tried(self) -> Task | None:
        """Any unproven work in the run's own checkout is this task's. It is None once that is finished."""
        key = self.state.last_keys.get("", "")
        setback = self.state.setbacks.get(key)
        task = self.finder.find(key, setback["task"]) if setback else None
        return task if task in self.setbacks else None

    @cached_property
    def questions(self) -> dict[Task, str]:
        """The agent's whole last message for each blocked task. The first release stored only the reason."""
        blocked = {task: setback for task, setback in self.setbacks.items() if setback["result"] == "blocked"}
        return {task: tags.readable(setback["words"]) or setback["why"] for task, setback in blocked.items()}

    @cached_property
    def _notes(self) -> list[TaskNote]:
        return list(Inbox(self.place.home).task_notes().values())

    def has_an_answer_waiting(self, task: Task) -> bool:
        """An answer that the last attempt had already is none."""
        notes = [note for note in self._notes if self.finder.find(note.key, note.task) is task]
        return any(note.written > self.setbacks[task]["at"] for note in notes)
