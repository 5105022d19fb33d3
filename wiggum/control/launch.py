"""Starting runs, here or detached, now or later, and recording how each ends."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import os
import shlex
import signal
from collections.abc import Callable, Iterable

from wiggum import agents
from wiggum.config import KEYS, Settings
from wiggum.control import background, preflight
from wiggum.control.notify import Notifier
from wiggum.control.run_lock import RunLock
from wiggum.engine.assignment import Assignment
from wiggum.engine.budget import Budget
from wiggum.engine.calls.pool import AgentPool
from wiggum.engine.drive import drive
from wiggum.engine.ending import STOPS, Ending, Failed, Killed, as_ending, blame_full_disk
from wiggum.engine.run import Run
from wiggum.runs import events, inbox, older_tools, place, proof, registry
from wiggum.runs.state import State
from wiggum.system import clock, files, git, leaks, proctable, repo, signals
from wiggum.system.awake import Awake
from wiggum.system.daemon import Detached
from wiggum.views import style
from wiggum.views.console import Console
from wiggum.views.log import Log

MAX_COMMAND_CHARACTERS = 2000
RunBody = Callable[[], tuple[Ending, events.Closing]]


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-b", "--background", action="store_true", help="detach; follow it with status, watch and kill")
    parser.add_argument("--at", metavar="WHEN", help="detach, and start at +90m, 01:07, '2027-01-31 01:07' or @EPOCH")


def hide(paths: Iterable[str]) -> None:
    """Keep sidecars out of `git status`, in whichever repository holds them."""
    for path in paths:
        found = repo.find(os.path.dirname(path))
        if found:
            git.hide(found, [path], ["*" + files.TEMPORARY])


class Launcher:
    """One process's runs, in turn. Each keeps its lock until the next begins, so that a chain can be followed."""

    def __init__(
        self, args: argparse.Namespace, settings: Settings, console: Console, preferred: str = agents.DEFAULT
    ) -> None:
        self.settings = settings
        self.console = console
        self.pool = AgentPool(settings, preferred)
        self.last: Run | None = None
        self.budget: Budget | None = None  # The next run carries on from this.
        self.before_the_end: Callable[[place.Place, State, events.End], None] | None = None  # It may add to that event.
        self.tells_of_success = True
        self._verb = args.verb
        self._command = shlex.join(["wiggum", *args.typed])[:MAX_COMMAND_CHARACTERS]
        self._flags = {name: value for name, value in vars(args).items() if name in KEYS}
        self._start_at = background.time_to_start(args)
        self._must_detach = bool(self._start_at) or getattr(args, "background", False)
        self._lock = contextlib.ExitStack()
        self._notifiers: list[Notifier] = []
        self._awake = Awake()
        self._has_warned = False

    def __enter__(self) -> Launcher:
        return self

    def __exit__(self, *_: object) -> None:
        self.console.close()
        registry.leave(os.getpid())
        self._lock.close()
        for notifier in self._notifiers:
            notifier.finish()
        self._awake.release()

    def move_to(self, settings: Settings) -> None:
        """The next run is in another project, with settings of its own. The budget stays as it is."""
        first = self.settings
        self.settings = dataclasses.replace(
            settings,
            max_cost=first.max_cost,
            max_tokens=first.max_tokens,
            max_time=first.max_time,
            max_quota=first.max_quota or settings.max_quota,
            notify=settings.notify or first.notify,
        )
        last_pool, self.pool = self.pool, AgentPool(self.settings)
        self.pool.carry_on_from(last_pool)
        self._has_warned = False

    def preflight(self) -> None:
        mode = self.settings.permission_mode
        if self._must_detach:
            background.refuse_in_a_sandbox()
        if not self.settings.worktree:
            older_tools.refuse_if_a_loop_is_live()
        preflight.refuse(preflight.nesting())
        preflight.refuse(self.pool.problems(mode))
        preflight.refuse(preflight.git(self.settings))
        if not self._has_warned:
            self._has_warned = True
            for caveat in self.pool.caveats(mode):
                style.warn_once(caveat)
            for warning in preflight.virtualenv(self.settings):
                style.warn(warning)

    def drive(self, lock: RunLock, assignment: Assignment, log: str = "", chain: events.Launch | None = None) -> Ending:
        """Run a plan or a loop. It has sidecars, `top` lists it, and it may be detached or scheduled."""
        where = lock.place
        log = log or where.sidecar(".log")
        sidecars = [where.sidecar(suffix) for suffix in place.SIDECARS]
        assignment = _with_sidecars(assignment, [*sidecars, log])
        run = self.open(lock, log)
        launch = self._describe(assignment)
        launch["subject"] = where.subject
        launch.update(chain or {})

        start_at = self._start_at
        self._start_at = 0  # Only the first plan of a chain waits.
        detached = self._detach(where, start_at)
        if detached and start_at:
            self._schedule(run, start_at, launch)
            detached.ready()
            if not self._wait_until(run, start_at):
                return Killed(signal.SIGTERM)

        def work() -> tuple[Ending, events.Closing]:
            self._register(run, ".pid")
            if start_at:
                self.preflight()  # Much may have changed since it was scheduled.
            elif detached:
                detached.ready()
            return drive(run, self.pool, assignment)

        try:
            return self.record(run, assignment.kind, log, work, launch)
        finally:
            if not self.console.file:  # A background run's pid file stays until `watch` or `kill` has seen it.
                files.remove(where.sidecar(".pid"))

    def drive_unlisted(self, lock: RunLock, assignment: Assignment, log: str = "") -> Ending:
        """Run `check` or `docs`. They stay in the foreground, and leave no sidecar but their log, if they have one."""
        assignment = _with_sidecars(assignment, [log] if log else [])
        run = self.open(lock, log)
        launch = self._describe(assignment)
        return self.record(run, assignment.kind, log, lambda: drive(run, self.pool, assignment), launch)

    def open(self, lock: RunLock, log: str) -> Run:
        """Make a run under the lock. The one before it learns what follows, and lets go of its own lock."""
        signals.install()
        notifier = Notifier(
            self.settings.notify, self.settings.folder, lock.place.subject, self._warn, self.tells_of_success
        )
        run = Run(lock.id, self.settings, lock.place, [self.console, Log(log), notifier, self._awake_while_working])
        origin = run.recorder.state.origin  # After a crash, HEAD may hold what the agent committed.
        leaks.learn_of_project(run.cwd, origin["head"] if origin else "")
        run.inbox.discard([inbox.PAUSE, inbox.WAKE, inbox.EDITED, inbox.CANCEL])
        if self.budget:
            run.budget.carry_on_from(self.budget)
        self.budget = run.budget
        if self.last:
            self.last.inbox.forward(run.inbox)
            self.last.recorder.emit(events.Chain(type="chain", next=lock.place, run=lock.id))
        self._lock.close()
        self._lock.enter_context(lock)
        self._notifiers.append(notifier)
        self.last = run
        return run

    def record(self, run: Run, kind: events.RunKind, log: str, work: RunBody, launch: events.Launch) -> Ending:
        """Do the work between a start and an end, whatever stops it."""
        ending: Ending = Failed("a bug in wiggum stopped the run")
        closing: events.Closing = {}
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(run.children.timing_the_exit())  # The timer stays until the end is recorded.
                self._record_start(run, kind, launch)
                ending, closing = work()
            except STOPS as error:
                ending = as_ending(error)
            finally:
                ending = blame_full_disk(ending, run.cwd)
                run.wind_down(ending)
                end = _end_event(run, kind, log, ending, closing)
                try:
                    if self.before_the_end:
                        self.before_the_end(run.place, run.recorder.snapshot(), end)
                finally:
                    run.recorder.emit(end)
        return ending

    def _record_start(self, run: Run, kind: events.RunKind, launch: events.Launch) -> None:
        event = events.Start(
            type="start",
            run=run.id,
            kind=kind,
            command=self._command,
            cwd=run.cwd,
            agent=self.pool.first.name,
            guessed=self.pool.guessed,
            pid=os.getpid(),
            birth=_own_birth(),
            **launch,
        )
        run.recorder.start(event)
        with contextlib.suppress(OSError):  # Then only `report --since` misses the run.
            registry.enter_store(place.store(run.cwd))

    def _awake_while_working(self, event: events.Event) -> None:
        """A paused run waits for a person, so the machine may sleep. Every other wait ends by itself."""
        if event["type"] == "wait" and event["why"] == "pause":
            self._awake.release()
        elif event["type"] in ("start", "woke"):
            self._stay_awake()

    def _stay_awake(self) -> None:
        if self.settings.allow_sleep:
            self._awake.release()  # In a chain, the plan before may have had other settings.
        else:
            self._awake.hold()

    def _wait_until(self, run: Run, start_at: float) -> bool:
        """A machine that fell asleep would miss the time. It is kept awake for the last day, and not for weeks."""
        if not background.wait_until(run, start_at - clock.DAY):
            return False
        self._stay_awake()
        return background.wait_until(run, start_at)

    def _describe(self, assignment: Assignment) -> events.Launch:
        plan = assignment.plans[0] if assignment.plans else ""
        return events.Launch(plan=plan, typed_in=os.getcwd(), fresh=assignment.fresh, flags=self._flags)

    def _detach(self, where: place.Place, start_at: float) -> Detached | None:
        """A process detaches once. From then on, each of its runs prints to its own .out file."""
        detached = None
        if self._must_detach:
            self._must_detach = False
            detached = background.detach(self._verb, where, start_at)
        if detached or self.console.file:
            self.console.file = where.sidecar(".out")
        return detached

    def _schedule(self, run: Run, at: float, launch: events.Launch) -> None:
        event = events.Scheduled(
            type="scheduled", run=run.id, at=at, cwd=run.cwd, pid=os.getpid(), birth=_own_birth(), **launch
        )
        run.recorder.emit(event)
        self._register(run, ".scheduled")

    def _register(self, run: Run, sidecar: str) -> None:
        """Leave this process's id where `status`, `kill` and `top` look for it."""
        process = proctable.lookup(os.getpid())
        started = proctable.lstart(process) if process else ""
        files.remove(run.place.sidecar(".scheduled"))
        files.replace(run.place.sidecar(sidecar), f"{os.getpid()}\n{started}\n", durable=False)
        try:
            place.leave_signpost(run.place.subject, run.cwd)
            registry.enter(run.place, started)
        except OSError as error:
            self._warn(f"top will not list this run, since {registry.folder()}: {error.strerror}.")

    def _warn(self, text: str) -> None:
        self.console.say(f"Warning: {text}")


def _with_sidecars(assignment: Assignment, more: list[str]) -> Assignment:
    sidecars = (*assignment.sidecars, *more)
    hide(sidecars)
    return assignment._replace(sidecars=sidecars)


def _own_birth() -> str:
    process = proctable.lookup(os.getpid())
    return process.birth if process else ""


def _end_event(run: Run, kind: events.RunKind, log: str, ending: Ending, closing: events.Closing) -> events.End:
    state = run.recorder.state
    session = ""
    if state.session and state.run_id == run.id:
        session = state.session["session"]
    event = events.End(
        type="end",
        kind=kind,
        status=ending.status,
        reason=ending.reason,
        advice=ending.advice,
        remarks=run.recorder.remarks,
        log=log,
        session=session,
        **closing,
    )
    outcome = proof.outcome(state, run.place.home)
    if outcome["proof"] and run.settings.proof != "off":
        event["proof"] = outcome["proof"]
        event["grades"] = outcome["grades"]
        event["concerns"] = outcome["concerns"]
    return event
