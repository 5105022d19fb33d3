"""How a plan or loop stands now: from its lock and journal, or from the sidecars of the bash tool."""

from __future__ import annotations

import os
import time
from typing import NamedTuple

from wiggum.errors import UserError
from wiggum.runs import journal, sidecars
from wiggum.runs.place import Place
from wiggum.runs.state import State
from wiggum.system import files

# From the most in need of attention to the least.
KINDS = ("blocked", "running", "waiting", "paused", "scheduled", "interrupted", "missed", "finished", "dead", "new")


class Standing(NamedTuple):
    place: Place
    state: State
    kind: str
    pid: int | None = None
    verdict: str = ""
    legacy: bool = False  # a run of the bash tool
    problems: tuple[str, ...] = ()

    @property
    def live(self) -> bool:
        return KINDS.index(self.kind) <= KINDS.index("scheduled")

    @property
    def idle_seconds(self) -> int | None:
        """The age of the newest write."""
        suffixes = (".log", ".out", ".pid")[: 2 + self.live] if self.legacy else ()
        paths = [path for path in map(self.place.sidecar, suffixes) if os.path.exists(path)]
        newest = max([self.state.active_at, *map(os.path.getmtime, paths)])
        return max(0, int(time.time() - newest)) if newest else None


def _alive(pidfile: sidecars.Pidfile, path: str) -> bool:
    from wiggum.system import proctable  # Only a run of the bash tool needs it, and `status` starts sooner without.

    process = proctable.lookup(pidfile.pid)
    if process is None:
        return False
    if pidfile.started:
        return proctable.started_as(process, pidfile.started)
    return process.started <= os.path.getmtime(path) + 2  # A process younger than the file has only reused the pid.


def _running(state: State) -> str:
    waits = [wait["why"] for wait in state.waits.values()]
    if waits and len(waits) >= len(state.tasks):
        return "paused" if "pause" in waits else "waiting"
    return "blocked" if state.blocked else "running"


def look(where: Place) -> Standing:
    holder = where.lock().holder()
    problems = []
    try:
        state, _ = journal.load(where.journal)
    except (OSError, UserError) as error:
        state = State()
        problems.append(str(error))
    if state.damaged:
        problems.append(f"{files.shown(where.journal)} has {state.damaged} damaged line(s), which are ignored")
    try:
        pidfile = sidecars.read_pid(where.sidecar(".pid"))
    except (ValueError, OSError):
        pidfile = None
        problems.append(f"{files.shown(where.sidecar('.pid'))} is not a pidfile; delete it")
    if holder is None and not state.schedule and os.path.exists(where.sidecar(".scheduled")):
        problems.append(f"{files.shown(where.sidecar('.scheduled'))} is no schedule of this wiggum's; delete it")
    found = Standing(where, state, "new", problems=tuple(problems))
    if holder is None and not state.end and (state.start or state.schedule):
        holder = where.lock().holder()  # It may have begun since the first look.
    if holder is not None:
        if state.schedule.get("run") == holder:
            return found._replace(kind="scheduled", pid=state.schedule["pid"])
        if state.start.get("run") != holder:  # It is in preflight.
            return found._replace(kind="running", state=State())
        if not state.end:
            return found._replace(kind=_running(state), pid=state.start["pid"])
    foreign = pidfile and pidfile.pid != state.start.get("pid")
    if foreign or not (state.start or state.schedule):
        output = sidecars.latest_output(where.sidecar(".out")) if os.path.isfile(where.sidecar(".out")) else ""
        old = found._replace(legacy=True, verdict=sidecars.verdict(output), state=State())
        if pidfile and not old.verdict and _alive(pidfile, where.sidecar(".pid")):
            return old._replace(kind="blocked" if sidecars.looks_blocked(output) else "running", pid=pidfile.pid)
        later = bool(old.verdict) and os.path.getmtime(where.sidecar(".out")) > state.active_at
        if later or not (state.start or state.schedule):
            return old._replace(kind="finished" if old.verdict else "dead" if pidfile or problems or output else "new")
    if state.schedule:
        return found._replace(kind="missed")
    return (
        found._replace(kind="finished", verdict=state.end["status"])
        if state.end
        else found._replace(kind="interrupted")
    )
