"""Which run a command means, and how it stands."""

from __future__ import annotations

import os

from wiggum.errors import UserError
from wiggum.plan.model import Counts, Plan
from wiggum.runs import place, registry, standing
from wiggum.runs.inbox import Inbox
from wiggum.runs.place import LOOPS, RALPH, Place
from wiggum.runs.standing import Standing
from wiggum.system import files
from wiggum.views import style

ARGUMENT = "a plan, a loop's name or a run's pid; default: the one live run in this directory"


def of_sidecar(path: str) -> Place | None:
    base = os.path.splitext(path)[0]
    if os.path.basename(os.path.dirname(base)) == LOOPS and _is_loop(base):
        return place.find(base)
    return next((place.find(it) for it in (base + ".md", base) if os.path.isfile(it)), None)


def _is_loop(subject: str) -> bool:
    found = place.find(subject)
    return os.path.exists(subject + ".state.json") or (os.path.exists(found.journal) and not _ran_as_plan(found))


def _ran_as_plan(where: Place) -> bool:
    start = standing.look(where).state.start
    return start is not None and start["kind"] == "execute"


def named(name: str) -> Place:
    path = os.path.realpath(name)
    if path.endswith(place.SIDECARS) and (found := of_sidecar(path)):
        return found
    stem = os.path.splitext(os.path.basename(name))[0]
    loop = place.loop_subject(RALPH if name == "ralph" else place.loop_name(stem))
    if os.path.basename(os.path.dirname(path)) == LOOPS and _is_loop(place.base_of(path)):
        return place.find(place.base_of(path))
    as_plan = place.find(path)
    if os.path.exists(as_plan.journal):
        return as_plan
    if _is_loop(loop):  # by its name, or by its task file
        as_loop = place.find(loop)
        start = standing.look(as_loop).state.start
        if not os.path.isfile(path) or (start and start.get("plan") == path):
            return as_loop
    if name.isascii() and name.isdigit() and not os.path.exists(path):
        if found := registry.live()[0].get(int(name)):
            return found
        raise UserError(f"no wiggum run has the pid {name}. See: wiggum top")
    if not os.path.isfile(path):
        files.read_exact(path)  # raises, and names the cause
    return as_plan


def live_here(live: dict[int, Place]) -> list[Place]:
    here = os.getcwd()
    return [
        it
        for it in live.values()
        if files.inside(it.subject, here) or ((start := standing.look(it).state.start) and start["cwd"] == here)
    ]


def chain_past(where: Place) -> Standing | None:
    """The live chain that has left this plan behind."""
    chains = (standing.look(it) for it in registry.live()[0].values())
    return next((it for it in chains if it.state.launch and where.subject in it.state.launch.get("behind", ())), None)


def only(places: list[Place], where: str = " in this directory") -> Place:
    if len(places) == 1:
        return places[0]
    if not places:
        raise UserError(f"no run is live{where}. Name a plan, or see: wiggum top")
    raise UserError(
        f"{len(places)} runs are live{where}. Name one: {', '.join(files.shown(it.subject) for it in places[:10])}"
    )


def look(names: list[str]) -> Standing:
    if len(names) > 1:
        raise UserError(f"name one plan, not {len(names)}.")
    found = standing.look(named(names[0]) if names else only(live_here(registry.live()[0])))
    for problem in found.problems:
        style.warn(problem)
    return found


def plan_of(found: Standing) -> Plan | None:
    """The plan or task file as it is now. Under --worktree, that is the branch's while its checkout lasts."""
    state = found.state
    paths = (
        state.branch["plan"] if state.branch else "",
        found.place.subject,
        state.start.get("plan", "") if state.start else "",
    )
    path = next(filter(os.path.isfile, paths), None)
    return Plan(files.read_exact(path), files.shown(path)) if path else None


def counts(found: Standing) -> Counts | None:
    state = found.state
    plan = None if state.branch and not os.path.exists(state.branch["path"]) else plan_of(found)
    return plan.counts if plan else Counts(*state.counts) if state.counts else None


def inbox_of_live_run(names: list[str]) -> Inbox:
    found = look(names)
    if not found.live or found.legacy:
        name = files.shown(found.place.subject)
        raise UserError(f"this wiggum is not running {name}. To carry on with it, start it again.")
    if found.kind == "scheduled":
        style.mention("The run is still waiting for its scheduled time.")
    return Inbox(found.place.home)
