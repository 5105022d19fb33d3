"""What every part of a run is handed. `Run` holds no state of its own: each member owns its part."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from wiggum.config import Settings
from wiggum.engine import prompts
from wiggum.engine.children import Children
from wiggum.engine.ending import Ending, Killed, OverBudget
from wiggum.engine.notes import Notes
from wiggum.engine.prompts import Prompts
from wiggum.engine.recorder import Recorder, Sink
from wiggum.runs import events
from wiggum.runs.inbox import Inbox
from wiggum.runs.place import Place
from wiggum.system import clock, signals


class _Spent(NamedTuple):
    cost: float
    tokens: int
    seconds: float


class Budget:
    """The limits on a run's cost, tokens and time."""

    def __init__(self, settings: Settings, recorder: Recorder) -> None:
        self._settings = settings
        self._recorder = recorder
        self._earlier = _Spent(cost=0.0, tokens=0, seconds=0.0)

    def carry_on_from(self, other: Budget) -> None:
        """The plans of a chain share one budget."""
        self._earlier = other._spent_by(time.time())

    def check(self) -> None:
        """End the run if another call would be over a limit."""
        self.check_at(time.time())

    def check_at(self, moment: float) -> None:
        settings = self._settings
        spent = self._spent_by(moment)
        if settings.max_cost and spent.cost >= settings.max_cost:
            raise OverBudget(f"the cost budget of ${settings.max_cost:g} is spent (--max-cost)")
        if settings.max_tokens and spent.tokens >= settings.max_tokens:
            raise OverBudget(f"the budget of {settings.max_tokens} tokens is spent (--max-tokens)")
        if settings.max_time and spent.seconds >= settings.max_time:
            raise OverBudget(f"the time budget of {clock.span(settings.max_time)} runs out (--max-time)")

    def _spent_by(self, moment: float) -> _Spent:
        state = self._recorder.state
        return _Spent(
            cost=self._earlier.cost + (state.cost or 0),
            tokens=self._earlier.tokens + state.tokens,
            seconds=self._earlier.seconds + moment - self._recorder.started,
        )


class Benchmarks:
    """The `benchmark` commands, which run after each attempt. The next prompt gets their latest output."""

    def __init__(self, commands: Sequence[str], children: Children, recorder: Recorder) -> None:
        self._commands = commands
        self._children = children
        self._recorder = recorder
        self._latest = ""

    @property
    def section(self) -> str:
        """The latest results, for a prompt."""
        if not self._latest:
            return ""
        return prompts.section("Latest benchmarks", prompts.quoted(self._latest))

    def measure(self, cwd: str, env: Mapping[str, str]) -> None:
        results = []
        for command in self._commands:
            ran = self._children.shell(command, cwd, env)
            self._recorder.emit(events.Benchmark(type="benchmark", command=command, output=ran.output, code=ran.code))
            results.append(f"--- Benchmark: {command} ---\n{ran.output}")
        self._latest = "\n".join(results)


class Run:
    def __init__(self, run_id: str, settings: Settings, place: Place, sinks: Sequence[Sink]) -> None:
        self.id = run_id
        self.settings = settings
        self.place = place
        self.cwd = settings.folder
        self.prompts = Prompts(self.cwd)
        self.inbox = Inbox(place.home)
        self.recorder = Recorder(place.journal, sinks)
        self.notes = Notes(self.inbox, self.recorder)
        self.budget = Budget(settings, self.recorder)
        self.children = Children(run_id, settings, place.home)
        self.benchmarks = Benchmarks(settings.benchmark, self.children, self.recorder)

    def wait(self, why: events.WaitReason, detail: str, over: Callable[[], bool], until: float | None = None) -> None:
        """Wait until `over` is true or `until` has come, and let `status` say why."""
        self.recorder.emit(events.Wait(type="wait", why=why, detail=detail, until=until))
        signals.wait(over, until or math.inf, every=0.1)
        self.recorder.emit(events.Woke(type="woke", why=why))

    def jobs(self) -> list[str]:
        """The pids of the jobs that this plan's agents have detached, and that still run."""
        return self.children.pids_with(set(self.recorder.state.jobs))

    def wind_down(self, ending: Ending) -> None:
        """No further call will be made. A run that was killed takes its detached jobs with it."""
        self.recorder.forgive_write_errors()
        if isinstance(ending, Killed):
            self.children.stop_all()
