"""How a plan or loop stands now: from its lock and journal, or else from its sidecars."""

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


class RunStatus(NamedTuple):
    place: Place
    state: State
    kind: Kind
    pid: int | None = None
    verdict: str = ""
    problems: tuple[str, ...] = ()

    @property
    def live(self) -> bool:
        return self.kind in _LIVE_KINDS

    @property
    def under_way(self) -> bool:
        """Whether it is live, and no longer waits for a scheduled time."""
        return self.live and self.kind != "scheduled"

    def is_outdated(self, open_tasks: int) -> bool:
        """Whether the whole plan was complete, and has open tasks again."""
        was_partial = self.state.end and self.state.end.get("partial")
        return self.verdict == "complete" and self.state.is_of_a_plan and not was_partial and open_tasks > 0

    @property
    def idle_seconds(self) -> int | None:
        """The age of the newest event."""
        if not self.state.active_at:
            return None
        return max(0, int(time.time() - self.state.active_at))


def look(where: Place) -> RunStatus:
    holder = where.lock().holder()
    problems: list[str] = []
    state = _read_state(where, problems)
    _check_pidfile(where, problems)
    schedule_file = where.sidecar(".scheduled")
    if holder is None and not state.schedule and os.path.exists(schedule_file):
        problems.append(f"{files.shown(schedule_file)} is no schedule of this wiggum's; delete it")
    if holder is None and state.launch and not state.end:
        holder = where.lock().holder()  # The run may have begun since the first look.

    found = RunStatus(where, state, "new", problems=tuple(problems))
    return _judge_by_lock(found, holder) or _judge_by_journal(found) or _judge_by_sidecars(found)


def _read_state(where: Place, problems: list[str]) -> State:
    try:
        state, _ = journal.load(where.journal)
    except (OSError, UserError) as error:
        problems.append(str(error))
        return State()
    if state.damaged:
        problems.append(f"{files.shown(where.journal)} has {state.damaged} damaged line(s), which are ignored")
    return state


def _check_pidfile(where: Place, problems: list[str]) -> None:
    path = where.sidecar(".pid")
    try:
        sidecars.read_pid(path)
    except (ValueError, OSError):
        problems.append(f"{files.shown(path)} is not a pidfile; delete it")


def _judge_by_lock(found: RunStatus, holder: str | None) -> RunStatus | None:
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


def _judge_by_journal(found: RunStatus) -> RunStatus | None:
    """Tell how a run that is no longer live came to stop. Return None if the journal has no run."""
    if not found.state.launch:
        return None
    if found.state.schedule:
        return found._replace(kind="missed")
    if found.state.end:
        return found._replace(kind="finished", verdict=found.state.end["status"])
    return found._replace(kind="interrupted")


def _judge_by_sidecars(found: RunStatus) -> RunStatus:
    """The journal has been deleted, or the bash tool ran the plan, or nothing did."""
    output = found.place.sidecar(".out")
    verdict = sidecars.verdict(output)
    if verdict:
        return found._replace(kind="finished", verdict=verdict)
    has_output = os.path.isfile(output) and os.path.getsize(output) > 0
    if has_output or found.problems or os.path.exists(found.place.sidecar(".pid")):
        return found._replace(kind="dead")
    return found
