"""Waiting for the run that is to be watched to begin."""

from __future__ import annotations

from wiggum.commands.watch.follow import Follower
from wiggum.control import target
from wiggum.errors import UserError
from wiggum.runs import older_tools, queue, registry, run_status
from wiggum.runs.place import Place
from wiggum.runs.run_status import RunStatus
from wiggum.system import files

NOTHING_TO_WATCH = 1
NOT_COMPLETE = 4
_NAMES_SHOWN = 5


def attach(follower: Follower, where: Place) -> RunStatus:
    """Wait until the plan's run has begun, if one is scheduled or another process may yet start it."""
    older_tools.refuse_if_live(where)
    return _Attachment(follower, where).wait()


class _Attachment:
    def __init__(self, follower: Follower, where: Place) -> None:
        self._follower = follower
        self._place = where
        self._name = files.shown(where.subject)
        self._first = run_status.look(where)
        self._latest = self._first
        self._needs_a_run = not self._first.live and _needs_a_run(self._first)
        self._has_waited = False

    def wait(self) -> RunStatus:
        self._follower.until(self._is_over, lambda: f"waiting for {self._name} to start")
        if self._latest.live or self._latest.state.run_id != self._first.state.run_id:
            return self._latest
        message = f"there is nothing to watch: {self._name} is not running, and no live run will start it."
        if self._first.kind in ("scheduled", "missed"):
            raise UserError(message, NOT_COMPLETE)
        if self._needs_a_run:
            raise UserError(message, NOTHING_TO_WATCH)
        return self._latest

    def _is_over(self) -> bool:
        """Look again. The wait is over once the run has begun, or nothing is left that could start it."""
        others = self._other_live_runs()
        self._latest = run_status.look(self._place)
        if self._has_begun() or not self._may_yet_begin(others):
            return True
        if not self._has_waited:
            self._has_waited = True
            self._announce(others)
        return False

    def _other_live_runs(self) -> list[RunStatus]:
        places = registry.live().runs.values()
        return [run_status.look(where) for where in places if where.subject != self._place.subject]

    def _has_begun(self) -> bool:
        latest = self._latest
        if latest.state.start and latest.state.run_id != self._first.state.run_id:
            return True
        return latest.under_way and bool(latest.pid)

    def _may_yet_begin(self, others: list[RunStatus]) -> bool:
        if self._latest.live:  # It is scheduled, or in preflight.
            return True
        if self._needs_a_run:
            return bool(others)
        return any(self._place.subject in _plans_ahead(other) for other in others)

    def _announce(self, others: list[RunStatus]) -> None:
        if others:
            names = ", ".join(files.shown(other.place.subject) for other in others[:_NAMES_SHOWN])
            self._follower.say(f"Waiting for {self._name} to start. Running now: {names}")
        elif self._latest.kind == "scheduled":
            self._follower.say(f"Waiting for {self._name} to start.")


def _needs_a_run(found: RunStatus) -> bool:
    """Whether the plan has never run, or has changed since it completed."""
    if found.kind == "new":
        return True
    if not found.state.launch:  # Only a journal has the plan's digest.
        counts = target.counts(found)
        return counts is not None and found.is_outdated(counts.remaining)
    end = found.state.end
    if found.verdict != "complete" or found.state.branch or not end or not end.get("plan_digest"):
        return False
    plan = target.plan_of(found)
    return plan is not None and plan.digest != end["plan_digest"]


def _plans_ahead(chain: RunStatus) -> list[str]:
    """The plans that a run has yet to start: those that were named, and those that its queue file holds now."""
    launch = chain.state.launch
    if launch is None:
        return []
    named = launch.get("ahead", [])
    if not launch.get("queue"):
        return named
    try:
        return named + queue.read(launch["queue"], launch["cwd"])
    except UserError:
        return named
