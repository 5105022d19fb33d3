"""The other runs that are at work in a checkout."""

from __future__ import annotations

import os

from wiggum.runs import place, registry, standing
from wiggum.runs.standing import Standing
from wiggum.system import family, files
from wiggum.system.output import listed
from wiggum.views import style


def in_checkout(folder: str) -> list[Standing]:
    store = place.store(folder)
    places = [where for pid, where in registry.live().runs.items() if pid != os.getpid()]
    others = [standing.look(where) for where in places if files.inside(where.home, store)]
    return [other for other in others if other.under_way and not _has_a_worktree(other)]


def _has_a_worktree(run: Standing) -> bool:
    """Its branch is on record only once `setup` is over."""
    launch = run.state.launch
    return bool(run.state.branch or (launch and launch.get("flags", {}).get("worktree")))


def warn_of_turns(folder: str) -> None:
    """The bash tool takes no turns, and a run that an agent starts shares its parent's."""
    parents = {family.run_of(mark) for mark in family.inherited()}
    others = [other for other in in_checkout(folder) if not other.legacy and other.state.run_id not in parents]
    if others:
        names = listed(files.shown(other.place.subject) for other in others)
        style.warn(f"this run will take turns with {names}, in the same checkout. With --worktree, they run at once.")
