"""What every part of a run is handed. `Run` holds no state of its own: each member owns its part."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence

from wiggum.config import Settings
from wiggum.engine import prompts
from wiggum.engine.budget import Budget
from wiggum.engine.children import Children
from wiggum.engine.ending import Ending, Killed
from wiggum.engine.notes import Notes
from wiggum.engine.prompts import Prompts
from wiggum.engine.recorder import Recorder, Sink
from wiggum.engine.steps import Steps
from wiggum.runs import events
from wiggum.runs.inbox import Inbox
from wiggum.runs.place import Place
from wiggum.system import signals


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
        self.steps = Steps(settings, self.recorder)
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
