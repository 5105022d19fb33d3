"""Stopping a run from outside. No process is signalled unless it is known to be that run's."""

from __future__ import annotations

import contextlib
import os
import signal
import time

from wiggum.engine.ending import Killed
from wiggum.errors import UserError
from wiggum.runs import events, inbox, registry, sidecars, standing
from wiggum.runs.journal import Journal
from wiggum.runs.standing import Standing
from wiggum.system import clock, family, files, proctable, signals
from wiggum.views import style

PATIENCE = 12  # seconds for a run to stop its children and record its ending


def stop(found: Standing) -> bool:
    """Returns whether there was anything to stop or clear."""
    where, name = found.place, files.shown(found.place.subject)
    signals.linger(lambda: (it := standing.look(where)).pid or not it.live, PATIENCE)  # It may be in preflight.
    found = standing.look(where)
    if found.live and found.legacy:
        _stop_bash_run(found)
    elif found.live:
        _stop_run(found)
    elif found.kind != "finished" and (pid := registry.pid_of(where.subject)):  # Its record has been deleted.
        style.mention(f"Killing the wiggum run of {name} (pid {pid})...")
        return bool(family.stop(lambda _: False, filter(None, [proctable.lookup(pid)])))
    left = [] if found.legacy else _sweep(found)
    stale = [path for path in map(where.sidecar, (".pid", ".scheduled")) if os.path.exists(path)]
    if left:
        style.mention(f"Stopped {len(left)} process(es) that the run of {name} had left.")
    elif not found.live and (stale or found.kind == "missed"):
        style.mention(f"The run of {name} is not running, so nothing was signalled. Its stale sidecar is cleared.")
    for path in () if standing.look(where).live else stale:
        files.remove(path)
    return found.live or bool(left or stale) or found.kind == "missed"


def _stop_bash_run(found: Standing) -> None:
    pidfile, process = sidecars.read_pid(found.place.sidecar(".pid")), proctable.lookup(found.pid or 0)
    if pidfile and not pidfile.started:
        style.warn(f"the pidfile has no start time, so wiggum cannot verify that pid {found.pid} is that run.")
    style.mention(f"Killing the wiggum run of {files.shown(found.place.subject)} (pid {found.pid})...")
    family.stop(lambda _: False, filter(None, [process]))
    sidecars.append(found.place.sidecar(".out"), "Status: killed\n")


def _stop_run(found: Standing) -> None:
    owner = found.state.schedule if found.kind == "scheduled" else found.state.start
    process = proctable.same(owner["pid"], owner["birth"]) if owner else None
    if not process:
        raise UserError(
            f"the run of {files.shown(found.place.subject)} is on another machine or container. Stop it there."
        )
    if owner and owner["type"] == "scheduled":
        style.mention(
            f"Cancelling the wiggum run scheduled for {clock.moment(owner['at'])} (waiter pid {process.pid})..."
        )
        inbox.Inbox(found.place.home).post(inbox.CANCEL)
    else:
        style.mention(f"Killing the wiggum run of {files.shown(found.place.subject)} (pid {process.pid})...")
    for number in (signal.SIGTERM, signal.SIGCONT):
        family.send(process, number)
    if not signals.linger(lambda: not proctable.same(process.pid, process.birth), PATIENCE):
        family.stop(lambda _: False, [process])
    if proctable.same(process.pid, process.birth):
        raise UserError(f"pid {process.pid} would not stop. It may be another user's.")
    registry.leave(process.pid)
    style.mention("The schedule is cancelled." if found.kind == "scheduled" else "Killed.")


def _sweep(found: Standing) -> list[proctable.Process]:
    """Stop detached jobs and orphans, and record the ending of a run that could not."""
    lock = found.place.lock()
    if found.kind == "new" or not signals.linger(lambda: lock.take("kill"), 1):
        return []
    with contextlib.ExitStack() as held:
        held.callback(lock.release)
        journal = Journal(found.place.journal)
        state = journal.state
        ours = family.of_run(state.run_id or "")
        cancelling = found.kind in ("scheduled", "missed")  # An earlier run's jobs are no part of a schedule.
        left = [] if cancelling else family.stop(lambda mark: ours(mark) or mark in state.jobs)
        if state.schedule:
            journal.append({"type": "cancelled", "t": time.time()})
        elif state.start and not state.end and (found.live or left):
            journal.append(_abrupt_end(state.start))
    return left


def _abrupt_end(start: events.Start) -> events.End:
    killed = Killed(signal.SIGTERM)
    return events.End(
        type="end",
        t=time.time(),
        status=killed.status,
        reason=killed.reason,
        advice=killed.advice,
        kind=start["kind"],
        remarks=[],
        log="",
        session="",
        abrupt=True,
    )
