"""What the loop needs of a goal. A goal chooses work and runs none: it calls no agent, and commits no code."""

from __future__ import annotations

import enum
from collections.abc import Callable, Generator
from typing import NamedTuple, Protocol

from wiggum.engine.ending import Complete, Ending, Finished
from wiggum.engine.gate import Step
from wiggum.engine.proof.verdict import Verdict
from wiggum.engine.result import Result
from wiggum.engine.workspace import Workspace
from wiggum.plan.model import Plan
from wiggum.plan.order import Order
from wiggum.plan.task import Task
from wiggum.runs import events

# A goal writes a sequence of steps as a generator, with `result = yield step`. The loop performs each step. If that
# ends the run, the Ending is raised at the `yield`.
Steps = Generator[Step, Result, None]


class AfterStep(enum.Enum):
    """What the scheduler should do after a step."""

    GO_ON = enum.auto()
    SET_ASIDE = enum.auto()  # Move the work in hand to a branch.
    GIVE_VERDICT = enum.auto()  # Give it at once, before a benchmark or a pause can change the tree.


class Tasks(Protocol):
    """A plan's tasks, which workers may take side by side."""

    @property
    def attempts_made(self) -> int: ...

    @property
    def skipped(self) -> frozenset[str]:
        """The keys of the tasks that this run has given up on."""

    def order(self, plan: Plan) -> Order: ...

    def step_for(self, workspace: Workspace, task: Task) -> Step: ...

    def learn(self, workspace: Workspace, step: Step, result: Result) -> AfterStep: ...


class Goal(Protocol):
    """The loop calls these from top to bottom. Any of them but `close` may raise an Ending to stop the run."""

    @property
    def tasks(self) -> Tasks | None:
        return None

    @property
    def met(self) -> bool:
        """Whether the work is finished and proven."""

    @property
    def iteration(self) -> int:
        return 0

    def first_steps(self) -> Steps:
        yield from ()

    def next_step(self) -> Step | None:
        """With no step to offer, the goal asks for a verdict."""

    def learn(self, step: Step, result: Result) -> AfterStep:
        """Hear how a step from `next_step` went."""

    def final_checks(self) -> list[str]:
        """What a verdict must run, besides the project's own checks."""
        return []

    def answer(self, verdict: Verdict) -> Steps:
        """Be met, find more to do, or end the run."""
        yield from ()

    def ending(self) -> Finished:
        """The goal is met. This is asked again at the very end, since concerns may come and go meanwhile."""
        return Complete()

    def last_steps(self, ending: Ending) -> Steps:
        """Steps that follow the work. They are left out after a signal or an error."""
        yield from ()

    def confirm(self, give_verdict: Callable[[], Verdict]) -> Steps:
        """The goal is met. Write what a complete run leaves in the tree, and ask for a verdict on that."""
        yield from ()

    def close(self, ending: Ending) -> events.Closing:
        """Write the goal's own files, however the run ended. This may give the ending better advice."""
        return {}


def _nothing() -> None:
    pass


class Assignment(NamedTuple):
    """What a command asks of the engine. The goal is made once its workspace is open."""

    kind: events.RunKind
    make_goal: Callable[[Workspace], Goal]
    plans: tuple[str, ...] = ()  # The agent works through the first.
    summary: str = ""
    sidecars: tuple[str, ...] = ()  # Git must never show these files.
    branch: str = ""  # With `--worktree`, the run's branch is named after this.
    is_branch_given: bool = False  # The user gave that as its whole name.
    fresh: bool = False  # The run has nothing to do with the last one in its place.
    takes_baseline: bool = True
    is_graded: bool = True
    gives_back: bool = False  # The work may change the user's uncommitted files. Those changes go back to them.
    shared_copy: str = ""  # The plans of a chain pass a copy on to each other, in this folder.
    prepare: Callable[[], None] = _nothing  # This is called once the run has begun, before anything is looked at.
