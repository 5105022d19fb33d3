"""What every part of a run shares: its settings, its record, its budget, and its children."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from wiggum.config import Settings
from wiggum.engine.calls.pool import AgentPool
from wiggum.engine.ending import OverBudget
from wiggum.engine.prompts import Prompts
from wiggum.runs.events import Event
from wiggum.runs.inbox import Inbox
from wiggum.runs.journal import Journal
from wiggum.runs.place import Place
from wiggum.runs.state import State
from wiggum.system import child, clock, family, files, git, proctable, signals
from wiggum.system.output import Tail, Transcript
from wiggum.system.witness import Witness

RUNS_KEPT = 10
Sink = Callable[[Event], object]


class Exit(NamedTuple):
    code: int
    finished: bool  # False if it had to be stopped
    mark: str


class Ran(NamedTuple):
    """A shell command's result."""

    code: int
    output: str  # its last lines
    timed_out: bool


class Run:
    def __init__(self, run_id: str, settings: Settings, pool: AgentPool, where: Place, sinks: list[Sink]) -> None:
        self.id, self.settings, self.pool, self.place, self.sinks = run_id, settings, pool, where, sinks
        self.cwd = os.getcwd()
        self.prompts = Prompts(self.cwd)
        self.inbox = Inbox(where.home)
        self.journal = Journal(where.journal)
        self.previous = self.journal.state.copy()  # as the last run left it
        self.started = time.time()
        self._earlier = (0.0, 0, 0.0)  # the cost, tokens and seconds of a chain's earlier plans
        self.closing = False  # From here on, a full disk must not keep the ending from being told.
        self.remarks: list[str] = []  # for the ending
        self.red_at_baseline: set[str] = set()
        self.excused: set[str] = set()
        self.benchmarks = ""
        self.notes_in_flight: set[str] = set()
        self.worker = threading.local()
        self.mutex = threading.RLock()
        self._children = itertools.count(1)
        self._witness: Witness | None = None

    @property
    def state(self) -> State:
        return self.journal.state

    def folder(self, run_id: str = "") -> str:
        return os.path.join(self.place.home, "transcripts", run_id or self.id)

    def begin(self, **fields: Any) -> None:
        self.started = time.time()
        self.journal.prune()
        files.prune(os.path.dirname(self.folder()), RUNS_KEPT - 1)
        self._witness = Witness(self.folder())
        self.emit("start", run=self.id, cwd=self.cwd, agent=self.pool.first.name, **identity(), **fields)

    def close(self) -> None:
        if self._witness:
            self._witness.dismiss()
            self._witness = None

    def show(self, kind: str, /, *, record: bool = False, **fields: Any) -> None:
        """Tell the views of an event, without recording it."""
        event: Any = {"type": kind, "t": round(time.time(), 3), **fields}
        if worker := getattr(self.worker, "name", ""):
            event["worker"] = worker
        with self.mutex:
            for sink in [self.journal.append] * record + self.sinks:
                with contextlib.suppress(*[OSError] * self.closing):
                    sink(event)

    def emit(self, kind: str, /, **fields: Any) -> None:
        self.show(kind, record=True, **fields)

    def say(self, text: str) -> None:
        self.emit("notice", level="info", text=text)

    def warn(self, text: str) -> None:
        self.emit("notice", level="warning", text=text)

    def remark(self, text: str) -> None:
        if text not in self.remarks:
            self.remarks.append(text)

    def _spent(self, at: float) -> tuple[float, int, float]:
        cost, tokens, seconds = self._earlier
        return cost + (self.state.cost or 0), tokens + self.state.tokens, seconds + max(at, time.time()) - self.started

    def continue_budget(self, before: Run) -> None:
        self._earlier = before._spent(0)

    def check_budget(self, at: float = 0) -> None:
        """Raise if another call, now or at the given time, would be over a budget."""
        settings, (cost, tokens, seconds) = self.settings, self._spent(at)
        if settings.max_cost and cost >= settings.max_cost:
            raise OverBudget(f"the cost budget of ${settings.max_cost:g} is spent (--max-cost)")
        if settings.max_tokens and tokens >= settings.max_tokens:
            raise OverBudget(f"the budget of {settings.max_tokens} tokens is spent (--max-tokens)")
        if settings.max_time and seconds >= settings.max_time:
            raise OverBudget(f"the time budget of {clock.span(settings.max_time)} runs out (--max-time)")

    def wait(self, why: str, detail: str, over: Callable[[], object], until: float | None = None) -> None:
        self.emit("wait", why=why, detail=detail, until=until)
        signals.wait(over, until or float("inf"), every=0.1)
        self.emit("woke", why=why)

    def transcript(self, name: str) -> tuple[Transcript, str]:
        path = os.path.join(self.folder(), f"{next(self._children):04d}-{re.sub(r'[^0-9A-Za-z]+', '-', name)[:40]}.log")
        return Transcript(path), path

    def sandboxed(self, argv: list[str]) -> list[str]:
        return [*child.shell(f'{self.settings.sandbox} "$@"'), "wiggum", *argv] if self.settings.sandbox else argv

    def child(
        self,
        argv: Sequence[str],
        cwd: str,
        env: Mapping[str, str],
        stdin: bytes,
        sinks: tuple[child.Sink, child.Sink],
        overdue: Callable[[], object],
        spare_group: Callable[[], bool] = bool,
        role: str = "",
    ) -> Exit:
        """Run a marked child. If it overruns, or anything goes wrong, all its descendants are stopped."""
        mark = f"{self.id}.{role or next(self._children)}"
        environment = {**git.environment(), "PWD": cwd, **env, **family.marking(mark)}  # OpenCode trusts $PWD
        calm_until = time.monotonic() + 2 * (role == "git")  # A signal lets a commit finish.

        def give_up() -> object:
            if time.monotonic() >= calm_until:
                signals.check()
            return overdue()

        process = child.start(argv, cwd, environment, [self._witness.fd] if self._witness else [])
        finished = False
        try:
            finished = child.attend(process, stdin, *sinks, give_up)
        finally:
            if not finished:
                family.stop(mark.__eq__, filter(None, [proctable.lookup(process.pid)]))
            code = child.finish(process, spare_group=finished and spare_group())
        return Exit(code, finished, mark)

    def command(
        self, argv: Sequence[str], name: str, cwd: str, env: Mapping[str, str], stdin: bytes = b"", role: str = ""
    ) -> Ran:
        """Run a check, a benchmark or a commit, within `verify_timeout`."""
        limit = self.settings.verify_timeout
        end, tail = time.monotonic() + (limit or float("inf")), Tail()
        with self.transcript(name)[0] as transcript:

            def keep(chunk: bytes) -> None:
                transcript.add(chunk)
                tail.add(chunk)

            done = self.child(argv, cwd, env, stdin, (keep, keep), lambda: time.monotonic() > end, role=role)
        if done.finished:
            return Ran(done.code, tail.last_lines(), False)
        return Ran(124, f"{tail.last_lines()}\n[timed out after {clock.span(limit)}, and was stopped]".lstrip(), True)

    def shell(self, command: str, cwd: str, env: Mapping[str, str]) -> Ran:
        return self.command(self.sandboxed(child.shell(command)), command, cwd, env)


def identity() -> dict[str, Any]:
    """This process, as a journal names it."""
    process = proctable.lookup(os.getpid())
    return {"pid": os.getpid(), "birth": process.birth if process else ""}
