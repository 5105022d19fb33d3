"""Starting runs, here or detached, now or later, and recording how each ends."""

from __future__ import annotations

import argparse
import contextlib
import os
import shlex
import time
from collections.abc import Callable, Iterable
from typing import Any

from wiggum import agents
from wiggum.config import KEYS, Settings
from wiggum.control import preflight
from wiggum.control.notify import Notifier
from wiggum.control.run_lock import RunLock
from wiggum.engine import loop
from wiggum.engine.calls.pool import AgentPool
from wiggum.engine.ending import Ending, Failed, Killed, as_ending
from wiggum.engine.run import Run
from wiggum.errors import UserError
from wiggum.runs import events, inbox, place, registry
from wiggum.system import clock, files, git, proctable, repo, signals
from wiggum.system.daemon import Detached
from wiggum.views import style
from wiggum.views.console import Console
from wiggum.views.log import Log


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-b", "--background", action="store_true", help="detach; follow it with status, watch and kill")
    parser.add_argument("--at", metavar="WHEN", help="detach, and start at +90m, 01:07, '2027-01-31 01:07' or @EPOCH")


def hide(paths: Iterable[str]) -> None:
    """Keep sidecars out of `git status`, in whichever repository holds them."""
    for path in paths:
        if found := repo.find(os.path.dirname(path)):
            git.hide(found, [path], ["*" + files.TEMPORARY])


def _identity() -> dict[str, Any]:
    process = proctable.lookup(os.getpid())
    return {"pid": os.getpid(), "birth": process.birth if process else ""}


class Launcher:
    """One process's runs, in turn. Each keeps its claim until the next begins, so a chain can be followed."""

    def __init__(
        self, args: argparse.Namespace, settings: Settings, console: Console, preferred: str = agents.DEFAULT
    ) -> None:
        self.settings, self.console, self.pool = settings, console, AgentPool(settings, preferred)
        self.last: Run | None = None
        self._at = 0.0
        if (when := getattr(args, "at", None)) is not None:
            try:
                self._at = clock.parse_when(when, time.time())
            except ValueError as error:
                raise UserError(f"invalid --at '{when}' ({error}).") from None
            if args.background:
                style.mention("--at detaches the run already, so --background changes nothing.")
        self._verb, self._command = args.typed[0], shlex.join(["wiggum", *args.typed])[:2000]
        self._flags = {name: value for name, value in vars(args).items() if name in KEYS}
        self._background = bool(self._at or getattr(args, "background", False))
        self._held = contextlib.ExitStack()
        self._notifiers: list[Notifier] = []
        self._checked = False

    def __enter__(self) -> Launcher:
        return self

    def __exit__(self, *_: object) -> None:
        self.console.close()
        registry.leave(os.getpid())
        self._held.close()
        for notifier in self._notifiers:
            notifier.finish()

    def preflight(self) -> None:
        mode = self.settings.permission_mode
        preflight.refuse(preflight.nesting())
        preflight.refuse(self.pool.problems(mode))
        preflight.refuse(preflight.git(self.settings))
        for warning in () if self._checked else (*self.pool.caveats(mode), *preflight.virtualenv()):
            style.warn(warning)
        self._checked = True

    def drive(self, claim: RunLock, goal: loop.Goal, log: str | None = None, **fields: Any) -> Ending:
        """Run the goal under the claim. With `log` given, the run leaves no other sidecar and is not listed."""
        where, listed = claim.place, log is None or goal.kind == "execute"
        log = where.sidecar(".log") if log is None else log
        own = [*map(where.sidecar, place.SIDECARS * listed), *[log] * bool(log)]
        goal.sidecars = (*goal.sidecars, *own)
        hide(goal.sidecars)
        run = self.open(claim, log)
        detached = self._detach(where.subject, where.sidecar(".out")) if self._background else None
        self.console.file = where.sidecar(".out") if self.console.file or detached else ""
        fields.update(plan=goal.plans[0] if goal.plans else "", fresh=goal.fresh, flags=self._flags)
        late = detached if self._at else None
        if late and not self._wait_for_the_time(run, late, fields):
            return Killed(15)

        def work() -> tuple[Ending, dict[str, Any]]:
            if listed:
                self._enlist(run, ".pid")
            if late:
                self.preflight()
            elif detached:
                detached.ready()
            return loop.drive(run, self.pool, goal)

        try:
            return self.record(run, goal.kind, log, work, **fields)
        finally:
            if listed and not self.console.file:
                files.remove(where.sidecar(".pid"))

    def open(self, claim: RunLock, log: str) -> Run:
        """A run under the claim. The one before it learns what follows, and lets go of its own."""
        signals.install()
        notifier = Notifier(
            self.settings.notify, claim.place.subject, lambda text: self.console.say(f"Warning: {text}")
        )
        run = Run(claim.id, self.settings, claim.place, [self.console, Log(log), notifier])
        run.inbox.discard([inbox.PAUSE, inbox.WAKE, inbox.EDITED, inbox.CANCEL])
        if self.last:
            self.last.inbox.forward(run.inbox)
            run.budget.carry_on_from(self.last.budget)
            self.last.recorder.emit(events.Chain(type="chain", next=claim.place, run=claim.id))
        self._held.close()
        self._held.enter_context(claim)
        self._notifiers.append(notifier)
        self.last = run
        return run

    def record(
        self, run: Run, kind: str, log: str, work: Callable[[], tuple[Ending, dict[str, Any]]], **fields: Any
    ) -> Ending:
        """Do the work between a start and an end, whatever stops it."""
        ending: Ending = Failed("a bug in wiggum stopped the run")
        closing: dict[str, Any] = {}
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(run.children.witnessed())
                fields.update(run=run.id, kind=kind, command=self._command, cwd=run.cwd, **_identity())
                run.recorder.start(
                    events.Start(type="start", agent=self.pool.first.name, guessed=self.pool.guessed, **fields)  # type: ignore
                )
                ending, closing = work()
            except (Ending, signals.Interrupted, UserError, OSError) as error:
                ending = as_ending(error)
            finally:
                run.wind_down(ending)
                state = run.recorder.state
                session = state.session["session"] if state.session and state.run_id == run.id else ""
                closing.update(ending.fields, kind=kind, remarks=run.recorder.remarks, log=log, session=session)
                run.recorder.emit(events.End(type="end", **closing))  # type: ignore
        return ending

    def _enlist(self, run: Run, sidecar: str) -> None:
        process = proctable.lookup(os.getpid())
        started = proctable.lstart(process) if process else ""
        files.remove(run.place.sidecar(".scheduled"))
        files.replace(run.place.sidecar(sidecar), f"{os.getpid()}\n{started}\n", durable=False)
        try:
            place.leave_signpost(run.place.subject, run.cwd)
            registry.enter(run.place, started)
        except OSError as error:
            self.console.say(f"Warning: top will not list this run, since {registry.folder()}: {error.strerror}.")

    def _detach(self, subject: str, output: str) -> Detached:
        """Returns in the detached process. The launcher says how to follow it, and exits."""
        self._background, detached = False, Detached()
        if not detached.pid:
            return detached
        if detached.pid < 0:
            raise UserError(f"the run did not start. See {files.shown(output)}")
        name = shlex.quote(files.shown(subject))
        when = f"{clock.moment(self._at)} (in {clock.span(self._at - time.time() + 1)})"
        style.mention(
            f"Scheduled wiggum {self._verb} for {when}."
            if self._at
            else f"Started wiggum {self._verb} in the background."
        )
        watch, kill = (f"--chain {name}", str(detached.pid)) if self._verb == "chain" else (name, name)
        rows = {"plan": files.shown(subject), "pid": detached.pid, "output": files.shown(output)}
        rows.update(status=f"wiggum status {name}", watch=f"wiggum watch {watch}", kill=f"wiggum kill {kill}")
        style.mention("\n".join(f"  {label + ':':<9}{value}" for label, value in rows.items()))
        if self._at:
            style.mention("It runs once, and only if this machine is on. wiggum does not keep it awake.")
        raise SystemExit(0)

    def _wait_for_the_time(self, run: Run, detached: Detached, fields: dict[str, Any]) -> bool:
        """False if the schedule was cancelled."""
        at, self._at = self._at, 0
        run.recorder.emit(events.Scheduled(type="scheduled", run=run.id, at=at, cwd=run.cwd, **_identity(), **fields))  # type: ignore
        self._enlist(run, ".scheduled")
        detached.ready()
        try:
            signals.wait(bool, at, every=0.25)
        except signals.Interrupted:
            if run.inbox.has(inbox.CANCEL):  # Otherwise the machine is shutting down, and the run is missed.
                run.inbox.discard([inbox.CANCEL])
                files.remove(run.place.sidecar(".scheduled"))
                run.recorder.emit(events.Cancelled(type="cancelled"))
            return False
        return True
