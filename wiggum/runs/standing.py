"""How a plan or loop stands now: from its lock and journal, or from the sidecars of the bash tool."""

from __future__ import annotations

import os
import time
from typing import Literal, NamedTuple, get_args

from wiggum.errors import UserError
from wiggum.runs import journal, sidecars
from wiggum.runs.place import Place
from wiggum.runs.state import State
from wiggum.system import files

# These go from the most in need of attention to the least.
Kind = Literal[
    "blocked",  # It runs, and its last attempt made no progress.
    "running",
    "waiting",
    "paused",
    "scheduled",
    "interrupted",  # It died with no ending.
    "missed",  # Its process died before the scheduled time.
    "finished",
    "dead",  # Only sidecars are left, and they hold no status.
    "new",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
_LIVE_KINDS: tuple[Kind, ...] = ("blocked", "running", "waiting", "paused", "scheduled")
_CLOCK_SLACK = 2  # seconds by which a process may seem younger than the pidfile that it wrote


class Standing(NamedTuple):
    place: Place
    state: State
    kind: Kind
    pid: int | None = None
    verdict: str = ""
    legacy: bool = False  # It is a run of the bash tool.
    problems: tuple[str, ...] = ()

    @property
    def live(self) -> bool:
        return self.kind in _LIVE_KINDS

    @property
    def under_way(self) -> bool:
        """Whether it is live, and no longer waits for a scheduled time."""
        return self.live and self.kind != "scheduled"

    def is_outdated(self, open_tasks: int) -> bool:
        """Whether the bash tool called the plan complete, and it has open tasks again."""
        return self.legacy and self.verdict == "complete" and open_tasks > 0

    @property
    def idle_seconds(self) -> int | None:
        """The age of the newest write."""
        newest = self.state.active_at
        for path in self._signs_of_activity():
            if os.path.exists(path):
                newest = max(newest, os.path.getmtime(path))
        if not newest:
            return None
        return max(0, int(time.time() - newest))

    def _signs_of_activity(self) -> list[str]:
        """A run of the bash tool has no journal, so its sidecars must tell."""
        if not self.legacy:
            return []
        paths = [self.place.sidecar(".log"), self.place.sidecar(".out")]
        if self.live:
            paths.append(self.place.sidecar(".pid"))
        return paths


def look(where: Place) -> Standing:
    holder = where.lock().holder()
    problems: list[str] = []
    state = _read_state(where, problems)
    pidfile = _read_pidfile(where, problems)
    schedule_file = where.sidecar(".scheduled")
    if holder is None and not state.schedule and os.path.exists(schedule_file):
        problems.append(f"{files.shown(schedule_file)} is no schedule of this wiggum's; delete it")
    if holder is None and state.launch and not state.end:
        holder = where.lock().holder()  # The run may have begun since the first look.

    found = Standing(where, state, "new", problems=tuple(problems))
    return _judge_by_lock(found, holder) or _judge_by_sidecars(found, pidfile) or _judge_by_journal(found)


def _read_state(where: Place, problems: list[str]) -> State:
    try:
        state, _ = journal.load(where.journal)
    except (OSError, UserError) as error:
        problems.append(str(error))
        return State()
    if state.damaged:
        problems.append(f"{files.shown(where.journal)} has {state.damaged} damaged line(s), which are ignored")
    return state


def _read_pidfile(where: Place, problems: list[str]) -> sidecars.Pidfile | None:
    path = where.sidecar(".pid")
    try:
        return sidecars.read_pid(path)
    except (ValueError, OSError):
        problems.append(f"{files.shown(path)} is not a pidfile; delete it")
        return None


def _judge_by_lock(found: Standing, holder: str | None) -> Standing | None:
    """Return None unless a live run holds the lock."""
    state = found.state
    if holder is None:
        return None
    if state.schedule and state.schedule["run"] == holder:
        return found._replace(kind="scheduled", pid=state.schedule["pid"])
    if not state.start or state.start["run"] != holder:  # The holder is still in preflight.
        return found._replace(kind="running", state=State())
    if state.end:
        return None
    return found._replace(kind=_kind_of_live_run(state), pid=state.start["pid"])


def _kind_of_live_run(state: State) -> Kind:
    reasons = [wait["why"] for wait in state.waits.values()]
    every_worker_waits = bool(reasons) and len(reasons) >= len(state.tasks)
    if every_worker_waits:
        return "paused" if "pause" in reasons else "waiting"
    return "blocked" if state.blocked else "running"


def _judge_by_sidecars(found: Standing, pidfile: sidecars.Pidfile | None) -> Standing | None:
    """Return None if the journal knows of the latest run, and so it is not the bash tool's."""
    state = found.state
    our_pid = state.start["pid"] if state.start else None
    foreign_pidfile = pidfile is not None and pidfile.pid != our_pid
    if state.launch and not foreign_pidfile:
        return None

    output_file = found.place.sidecar(".out")
    output = sidecars.latest_output(output_file) if os.path.isfile(output_file) else ""
    verdict = sidecars.verdict(output)
    legacy = found._replace(legacy=True, verdict=verdict, state=State())
    if verdict:
        if state.launch and os.path.getmtime(output_file) <= state.active_at:
            return None
        return legacy._replace(kind="finished")
    if pidfile and _is_alive(pidfile, found.place.sidecar(".pid")):
        kind: Kind = "blocked" if sidecars.looks_blocked(output) else "running"
        return legacy._replace(kind=kind, pid=pidfile.pid)
    if state.launch:
        return None
    if pidfile or found.problems or output:
        return legacy._replace(kind="dead")
    return legacy._replace(kind="new")


def _is_alive(pidfile: sidecars.Pidfile, path: str) -> bool:
    from wiggum.system import proctable  # Only a run of the bash tool needs it, and `status` starts sooner without.

    process = proctable.lookup(pidfile.pid)
    if process is None:
        return False
    if pidfile.started:
        return proctable.started_as(process, pidfile.started)
    # A process that is younger than the file has only reused the pid.
    return process.started <= os.path.getmtime(path) + _CLOCK_SLACK


def _judge_by_journal(found: Standing) -> Standing:
    """Tell how a run that is no longer live came to stop."""
    if found.state.schedule:
        return found._replace(kind="missed")
    if found.state.end:
        return found._replace(kind="finished", verdict=found.state.end["status"])
    return found._replace(kind="interrupted")
