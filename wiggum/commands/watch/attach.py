"""Waiting for the run that is to be watched to begin."""

from __future__ import annotations

from wiggum.commands.watch.follow import Follower
from wiggum.control import target
from wiggum.errors import UserError
from wiggum.plan import follow_ups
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
    name = files.shown(where.subject)
    first = run_status.look(where)
    needs_a_run = not first.live and _needs_a_run(first)

    def is_over() -> bool:
        others = _other_live_runs(where)  # They are listed first, so that no handover falls between the two looks.
        now = run_status.look(where)
        if _has_begun(now, first):
            return True
        if now.live:  # It is scheduled, or in preflight.
            return False
        return not any(needs_a_run or where.subject in _plans_ahead(other) for other in others)

    if not is_over():
        _announce(follower, where)
        follower.until(is_over, lambda: f"waiting for {name} to start")
    latest = run_status.look(where)
    if latest.live or latest.state.run_id != first.state.run_id:
        return latest
    message = f"there is nothing to watch: {name} is not running, and no live run will start it."
    if first.kind in ("scheduled", "missed"):
        raise UserError(message, NOT_COMPLETE)
    if needs_a_run:
        raise UserError(message, NOTHING_TO_WATCH)
    return latest


def _other_live_runs(where: Place) -> list[RunStatus]:
    return [run_status.look(other) for other in registry.live().runs.values() if other.subject != where.subject]


def _has_begun(now: RunStatus, first: RunStatus) -> bool:
    if now.state.start and now.state.run_id != first.state.run_id:
        return True
    return now.under_way and bool(now.pid)


def _announce(follower: Follower, where: Place) -> None:
    waiting = f"Waiting for {files.shown(where.subject)} to start."
    names = [files.shown(other.place.subject) for other in _other_live_runs(where)]
    if names:
        follower.say(f"{waiting} Running now: {', '.join(names[:_NAMES_SHOWN])}")
    elif run_status.look(where).kind == "scheduled":
        follower.say(waiting)


def _needs_a_run(found: RunStatus) -> bool:
    """Whether the plan has never run, or has changed since it completed."""
    if found.kind == "new":
        return True
    if not found.state.launch:  # Only a journal has the plan's digest.
        counts = target.counts(found)
        return counts is not None and found.is_outdated(counts.remaining)
    end = found.state.end
    if found.verdict != "complete" or not end or not end.get("plan_digest"):
        return False
    plan = target.plan_of(found)
    if plan and found.state.branch:  # A checkout and a commit may differ in their line ends.
        return any(map(follow_ups.is_one, plan.open_units))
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
