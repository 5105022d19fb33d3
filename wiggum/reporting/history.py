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
from wiggum.runs import events
from wiggum.runs.inbox import Inbox, TaskNote
from wiggum.runs.place import Place
from wiggum.runs.state import Setback, State
from wiggum.system import files
from wiggum.system.output import one_line


class Record:
    def __init__(self, where: Place, state: State, plan: Plan | None, live: bool = False) -> None:
        """A loop's iterations stand in for tasks, so its task file is left out."""
        self.place = where
        self.state = state
        self.live = live
        self.plan = plan if plan and state.is_of_a_plan else Plan("", "the record")
        self.finder = lookup.Finder(self.plan, state.lifetimes)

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
            if run["fresh"]:
                runs = []
            runs.append(run)
        return runs

    def outline(self) -> events.Outline | None:
        """For the journal, unless it is as before. A plan is new if half its tasks are, and half the old are gone."""
        tasks = {unit.key: one_line(unit.label) for unit in self.plan.units}
        old = self.state.outline or {key: graded["task"] for key, graded in self.state.grades.items()}
        if tasks.keys() == self.state.outline.keys():
            return None
        kept = {self.finder.find(key, title) for key, title in old.items()} - {None}
        is_new = bool(old) and len(kept) <= min(len(old), len(tasks)) / 2
        return events.Outline(type="outline", tasks=tasks, is_new=is_new)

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
