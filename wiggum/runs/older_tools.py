"""Refusing to work beside a live run of the bash wiggum, open-ralph-wiggum or the Pi extension.

None of them holds a lock. The first leaves a pidfile, and the other two are looked for among the processes.
"""

from __future__ import annotations

import contextlib
import os
import re

from wiggum.errors import UserError
from wiggum.runs import named_loops, place, run_status, sidecars
from wiggum.runs.events import Start
from wiggum.runs.place import Place
from wiggum.runs.ralph_files import RalphFiles
from wiggum.system import files, proctable
from wiggum.system.proctable import Process

PI_OWNER = "ownerSessionId"
_OLD_RALPH = re.compile(r"(?:\S*/)?(?:bun(?:\.exe)? (?:.*[ /])?ralph\.ts|ralph)(?: |$)")  # from source, or compiled
_CLOCK_SLACK = 2  # seconds by which a process may seem younger than the pidfile that it wrote


def refuse_if_live(where: Place) -> None:
    pid = _pid_of(where)
    if pid:
        name = files.shown(where.subject)
        raise UserError(f"an older tool is running {name} (pid {pid}). Let it finish, or stop it in that tool.")


def refuse_if_a_loop_is_live() -> None:
    for name in (place.RALPH, *named_loops.names(place.LOOPS)):
        refuse_if_live(place.find(place.loop_subject(name)))


def _pid_of(where: Place) -> int | None:
    found = run_status.look(where)
    if found.live:
        return None
    folder, name = os.path.split(where.subject)
    with contextlib.suppress(UserError, ValueError, OSError):  # Whoever needs a damaged file will name it.
        if os.path.basename(folder) != place.LOOPS:
            return _bash_wiggum(where, found.state.start)
        if name == place.RALPH:
            return _old_ralph(os.path.dirname(folder))
        return _pi(folder, name, has_run_here=bool(found.state.launch))
    return None


def _bash_wiggum(where: Place, our_start: Start | None) -> int | None:
    path = where.sidecar(".pid")
    pidfile = sidecars.read_pid(path)
    process = proctable.lookup(pidfile.pid) if pidfile else None
    if not pidfile or not process or (our_start and our_start["pid"] == process.pid):
        return None
    if pidfile.started:
        wrote_it = proctable.started_as(process, pidfile.started)
    else:
        wrote_it = process.started <= os.path.getmtime(path) + _CLOCK_SLACK
    return process.pid if wrote_it else None


def _old_ralph(project: str) -> int | None:
    state = RalphFiles(project).read_state()
    if not state or not state["active"]:
        return None
    for process in _at_work_in(project, ("bun", "bun.exe", "ralph")):
        if _OLD_RALPH.match(proctable.command_line(process.pid)):
            return process.pid
    return None


def _pi(folder: str, name: str, has_run_here: bool) -> int | None:
    """A Pi that started after the loop's state was written is another, such as the one that is asking us."""
    state = named_loops.read(folder, name)
    if not state or state["status"] != "active" or (has_run_here and PI_OWNER not in state):
        return None
    for process in _at_work_in(os.path.dirname(folder), ("pi", "pi-rpc")):
        if process.started <= os.path.getmtime(named_loops.path(folder, name)):
            return process.pid
    return None


def _at_work_in(project: str, names: tuple[str, ...]) -> list[Process]:
    """The processes with these names. One whose folder cannot be told may be there."""
    named = [process for process in proctable.table().values() if process.name in names]
    return [process for process in named if proctable.working_directory(process.pid) in (project, None)]
