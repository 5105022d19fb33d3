"""What a command asks of the engine."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, Protocol

from wiggum.engine.ending import Ending, Finished
from wiggum.engine.workspace import Workspace
from wiggum.runs import events


class Goal(Protocol):
    def pursue(self) -> Finished:
        """Do the work. Any other ending is raised."""

    def close(self, ending: Ending) -> events.Closing:
        """Write the goal's own files, however the run ended. This may give the ending better advice."""
        return {}


def _nothing() -> None:
    pass


class Assignment(NamedTuple):
    """The goal is made once its workspace is open."""

    kind: events.RunKind
    make_goal: Callable[[Workspace], Goal]
    plans: tuple[str, ...] = ()  # The agent works through the first.
    summary: str = ""
    sidecars: tuple[str, ...] = ()  # Git must never show these files.
    branch: str = ""  # With `--worktree`, the run's branch is named after this.
    is_branch_given: bool = False  # The user gave that as its whole name.
    moves_the_plan: bool = False  # Once no task is open, that branch alone keeps what no commit has of the plan.
    follows: str = ""  # That branch takes in the commits that the user has since made on this one.
    fresh: bool = False  # The run has nothing to do with the last one in its place.
    gives_back: bool = False  # The work may change the user's uncommitted files. Those changes go back to them.
    shared_copy: str = ""  # The plans of a chain pass a copy on to each other, in this folder.
    prepare: Callable[[], None] = _nothing  # This is called once the run has begun, before anything is looked at.
