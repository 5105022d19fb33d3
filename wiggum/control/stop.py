"""Stopping a run from outside. No process is signalled unless it is known to be that run's."""

from __future__ import annotations

import os
import signal
import time

from wiggum.engine.ending import Killed
from wiggum.errors import UserError
from wiggum.runs import events, inbox, older_tools, registry, run_status
from wiggum.runs.journal import Journal
from wiggum.runs.place import Place
from wiggum.runs.run_status import RunStatus
from wiggum.runs.state import State
from wiggum.system import clock, family, files, proctable, signals
from wiggum.system.process_list import ProcessList
from wiggum.system.proctable import Process
from wiggum.views import style

PATIENCE = 12  # seconds for a run to stop its children and record its ending
_LOCK_PATIENCE = 1  # seconds


def stop(where: Place) -> bool:
    """Return whether there was anything to stop or clear."""
    signals.wait_briefly(lambda: not _is_in_preflight(where), PATIENCE)
    found = run_status.look(where)
    if found.live:
        _stop_run(found)
    elif not found.state.end and (pid := registry.pid_of(where.subject)):  # Its record has been deleted.
        _announce_kill(where, pid)
        return bool(_stop_tree(proctable.lookup(pid)))
    else:
        older_tools.refuse_if_live(where)
    cleared = _clean_up(found)
    return found.live or cleared


def _is_in_preflight(where: Place) -> bool:
    """Such a run holds the lock, but has not yet recorded its pid."""
    found = run_status.look(where)
    return found.live and not found.pid


def _announce_kill(where: Place, pid: int | None) -> None:
    style.mention(f"Killing the wiggum run of {files.shown(where.subject)} (pid {pid})...")


def _stop_tree(root: Process | None) -> list[Process]:
    """Stop a process and its descendants, whatever marks they carry. Return those that were stopped."""
    roots = [root] if root else []
    return family.stop(lambda _mark: False, roots)


def _stop_run(found: RunStatus) -> None:
    schedule = found.state.schedule if found.kind == "scheduled" else None
    launch = schedule or found.state.start
    process = proctable.same(launch["pid"], launch["birth"]) if launch else None
    if not process:
        name = files.shown(found.place.subject)
        raise UserError(f"the run of {name} is on another machine or container. Stop it there.")
    if schedule:
        when = clock.moment(schedule["at"])
        style.mention(f"Cancelling the wiggum run scheduled for {when} (waiter pid {process.pid})...")
        inbox.Inbox(found.place.home).post(inbox.CANCEL)
        _terminate(process)
        style.mention("The schedule is cancelled.")
    else:
        _announce_kill(found.place, process.pid)
        _terminate(process)
        style.mention("Killed.")


def _terminate(process: Process) -> None:
    """Ask a run to end, and force it if it takes too long."""

    def is_gone() -> bool:
        return not proctable.same(process.pid, process.birth)

    family.send(process, signal.SIGTERM)
    family.send(process, signal.SIGCONT)  # A suspended process cannot act on the request.
    if not signals.wait_briefly(is_gone, PATIENCE):
        _stop_tree(process)
    if not is_gone():
        raise UserError(f"pid {process.pid} would not stop. It may be another user's.")
    registry.leave(process.pid)


def _clean_up(found: RunStatus) -> bool:
    """Clear away what the run left behind. Return whether it had left anything."""
    where = found.place
    name = files.shown(where.subject)
    leftovers = _sweep(found)
    markers = [where.sidecar(".pid"), where.sidecar(".scheduled")]
    stale_files = [path for path in markers if os.path.exists(path)]
    stale = bool(stale_files) or found.kind == "missed"
    if leftovers:
        style.mention(f"Stopped {len(leftovers)} process(es) that the run of {name} had left.")
    elif stale and not found.live:
        style.mention(f"The run of {name} is not running, so nothing was signalled. Its stale sidecar is cleared.")
    if not run_status.look(where).live:  # Otherwise the files are those of a new run.
        for path in stale_files:
            files.remove(path)
    return bool(leftovers) or stale


def _sweep(found: RunStatus) -> list[Process]:
    """Stop detached jobs and orphans, and record the ending of a run that could not."""
    if not (found.live or found.state.launch):
        return []
    lock = found.place.lock()
    if not signals.wait_briefly(lambda: lock.take("kill"), _LOCK_PATIENCE):
        return []
    try:
        journal = Journal(found.place.journal)
        state = journal.state
        cancelling = found.kind in ("scheduled", "missed")  # An earlier run's jobs are no part of a schedule.
        leftovers = [] if cancelling else _stop_leftovers(found.place, state)
        if state.schedule:
            journal.append(events.Cancelled(type="cancelled", t=time.time()))
        elif state.start and not state.end and (found.live or leftovers):
            journal.append(_abrupt_end(state.start, state.remarks))
    finally:
        lock.release()
    return leftovers


def _stop_leftovers(where: Place, state: State) -> list[Process]:
    is_of_run = family.of_run(state.run_id or "")
    return ProcessList(where.home).stop(lambda mark: is_of_run(mark) or mark in state.jobs)


def _abrupt_end(start: events.Start, remarks: list[str]) -> events.End:
    killed = Killed(signal.SIGTERM)
    return events.End(
        type="end",
        t=time.time(),
        status=killed.status,
        reason=killed.reason,
        advice=killed.advice,
        kind=start["kind"],
        remarks=remarks,
        log="",
        session="",
        abrupt=True,
    )
