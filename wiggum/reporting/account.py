"""What one task took and gave."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from wiggum.reporting.chapters import Chapter
from wiggum.runs import events, journal, proof
from wiggum.runs.state import total_cost

Json = dict[str, Any]


@dataclass
class Account:
    """`report --json` prints these fields."""

    key: str
    task: str
    result: str = ""
    attempts: int = 0
    calls: int = 0
    seconds: float = 0.0
    tokens: int = 0
    cost: float | None = None
    checks: list[Json] = field(default_factory=list)
    commits: list[Json] = field(default_factory=list)
    agents: list[str] = field(default_factory=list)  # those that did the work, in turn
    sessions: list[Json] = field(default_factory=list)
    proof: str | None = None  # its grade
    proof_reason: str = ""
    concerns: list[events.Concern] = field(default_factory=list)  # the open ones
    notes: list[events.Described] = field(default_factory=list)  # the lesser findings

    @classmethod
    def of(cls, key: str, title: str, chapters: Iterable[Chapter]) -> Account:
        account = cls(key, title)
        for chapter in chapters:
            account.seconds += chapter.seconds
            for event in chapter.events:
                with contextlib.suppress(*journal.DAMAGE):  # `status` names the line.
                    account.count(event)
        return account

    @property
    def grade_in_full(self) -> str:
        return f"{self.proof} {self.proof_reason}".strip() if self.proof else ""

    def count(self, event: events.Event) -> None:
        if event["type"] == "iteration":
            self.attempts += 1
            self.result = "unfinished"
        elif event["type"] == "attempt":
            self.result = event["result"]
        elif event["type"] == "call":
            if event["phase"] != "review" and self.agents[-1:] != [event["agent"]]:
                self.agents.append(event["agent"])
        elif event["type"] == "called":
            self._count_call(event)
        elif event["type"] == "checked":
            self.checks.append({"command": event["command"], "ok": event["ok"], "seconds": event["seconds"]})
        elif event["type"] == "commit":
            self.commits.append({"sha": event["sha"], "subject": event["subject"]})
        elif event["type"] == "retracted":
            del self.commits[-1:]
        elif event["type"] == "graded" and event["finished"] and self.key:
            self.proof = event["grade"]
            self.proof_reason = event.get("why", "")
            if self.result != "unfinished":  # It was finished outside an attempt of its own.
                self.result = "done"
        elif event["type"] == "found" and event["key"] and not event["concern"]:
            _add_once(self.notes, proof.described(event))
        elif event["type"] == "undone":
            self.proof_reason = ""
            self.commits = []
            self.notes = []

    def _count_call(self, call: events.Called) -> None:
        self.calls += 1
        self.tokens += call["tokens"]
        self.cost = total_cost([self.cost, call["cost"]])
        if call["session"]:
            role = "reviewer" if call["phase"] == "review" else "author"
            session = {"agent": call["agent"], "session": call["session"], "cwd": call["cwd"], "role": role}
            _add_once(self.sessions, session)


def notes_of_no_task(stream: list[events.StoredEvent]) -> list[events.Described]:
    notes: list[events.Described] = []
    for event in stream:
        if event["type"] == "found" and not event["key"] and not event["concern"]:
            _add_once(notes, proof.described(event))
    return notes


def _add_once(items: list[Any], item: object) -> None:
    if item not in items:
        items.append(item)
