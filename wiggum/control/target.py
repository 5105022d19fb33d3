"""Which run a command means, and how it stands."""

from __future__ import annotations

import os
from collections.abc import Collection

from wiggum.errors import UserError
from wiggum.plan.model import Counts, Plan
from wiggum.runs import loop_files, place, registry, run_status
from wiggum.runs.inbox import Inbox
from wiggum.runs.place import LOOPS, RALPH, Place
from wiggum.runs.run_status import RunStatus
from wiggum.system import files, repo
from wiggum.views import style

ARGUMENT = "a plan, a loop's name or a run's pid; default: the one live run in this directory"
LATEST = "a plan, a loop's name or a run's pid; default: the latest run here"
_NAMES_SHOWN = 10
WITH_A_GOAL = ("execute", "ralph", "loop")


def look(names: list[str]) -> RunStatus:
    """Look at the run that the user named, or at the one live run here. Warn of anything that cannot be read."""
    if len(names) > 1:
        raise UserError(f"name one plan, not {len(names)}.")
    return _look_at(named(names[0]) if names else only(live_here(registry.live().runs)))


def look_back(names: list[str]) -> RunStatus:
    """The same, but with no name and no live run, look at the one that was active last."""
    if names or live_here(registry.live().runs):
        return look(names)
    recorded = on_record_here()
    if not recorded:
        raise UserError("no run is live or on record here. Name a plan, or see: wiggum top")
    return _look_at(max(recorded, key=lambda found: found.state.active_at).place)


def plan_and_task(words: list[str], usage: str) -> tuple[list[str], str]:
    """The arguments of `[PLAN] ID`."""
    if not 1 <= len(words) <= 2 or (len(words) == 1 and is_a_plans_name(words[0])):
        raise UserError(f"name one task, in quotes if by several words: {usage}")
    return words[:-1], words[-1]


def is_a_plans_name(word: str) -> bool:
    return word.lower().endswith((".md", ".json")) and os.path.isfile(word)


def _look_at(where: Place) -> RunStatus:
    found = run_status.look(where)
    for problem in found.problems:
        style.warn(problem)
    return found


def inbox_of_live_run(names: list[str]) -> Inbox:
    found = look(names)
    if not found.live:
        name = files.shown(found.place.subject)
        raise UserError(f"this wiggum is not running {name}. To carry on with it, start it again.")
    if found.kind == "scheduled":
        style.mention("The run is still waiting for its scheduled time.")
    return Inbox(found.place.home)


def named(name: str) -> Place:
    """Try the name as a sidecar, a loop's file, a plan that has run, a loop, a pid, and last as a new plan."""
    path = files.real(name)
    if path.endswith(place.SIDECARS):
        owner = of_sidecar(path)
        if owner:
            return owner
    if _is_in_loops_folder(path) and _is_loop(place.base_of(path)):
        return place.find(place.base_of(path))
    as_plan = place.find(path)
    if os.path.exists(as_plan.journal):
        return as_plan
    as_loop = _loop_named(name, path)
    if as_loop:
        return as_loop
    if name.isascii() and name.isdigit() and not os.path.exists(path):
        return _run_with_pid(name)
    if not os.path.isfile(path):
        files.read_exact(path)  # This raises, and names the cause.
    return as_plan


def of_sidecar(path: str) -> Place | None:
    base, _ = os.path.splitext(path)
    if _is_in_loops_folder(base) and _is_loop(base):
        return place.find(base)
    for plan in (base + ".md", base):
        if os.path.isfile(plan):
            return place.find(plan)
    return None


def _is_in_loops_folder(path: str) -> bool:
    return os.path.basename(os.path.dirname(path)) == LOOPS


def _is_loop(subject: str) -> bool:
    if os.path.exists(subject + loop_files.SUFFIX):
        return True
    where = place.find(subject)
    if not os.path.exists(where.journal):
        return False
    start = run_status.look(where).state.start
    return start is None or start["kind"] != "execute"


def _loop_named(name: str, path: str) -> Place | None:
    """Find a loop by its name, or by its task file."""
    stem, _ = os.path.splitext(os.path.basename(name))
    subject = place.loop_subject(RALPH if name == "ralph" else place.loop_name(stem))
    if not _is_loop(subject):
        return None
    where = place.find(subject)
    if not os.path.isfile(path):
        return where
    start = run_status.look(where).state.start
    if start and start.get("plan") == path:
        return where
    return None


def _run_with_pid(digits: str) -> Place:
    where = registry.live().runs.get(int(digits))
    if where is None:
        raise UserError(f"no wiggum run has the pid {digits}. See: wiggum top")
    return where


def live_here(live: dict[int, Place]) -> list[Place]:
    """The live runs whose plan is under this directory, or that were started in it."""
    here = os.getcwd()
    return [where for where in live.values() if files.inside(where.subject, here) or _started_in(where, here)]


def on_record_here(kinds: Collection[str] = WITH_A_GOAL) -> list[RunStatus]:
    """The plans and loops that have run in this project, unless other kinds are asked for."""
    found = on_record_in(os.path.join(place.store(os.getcwd()), "runs"))
    return [each for each in found if each.state.start and each.state.start["kind"] in kinds]


def on_record_in(folder: str) -> list[RunStatus]:
    found = []
    for name in files.names(folder):
        home = os.path.join(folder, name)
        start = run_status.look(Place(home, home)).state.start
        if start:
            subject = start.get("subject") or start.get("plan") or home
            found.append(run_status.look(Place(_where_it_is_now(subject, home), home)))
    return found


def _where_it_is_now(subject: str, home: str) -> str:
    """The project may have been moved or copied since, and its record with it."""
    found = repo.find(os.getcwd())
    parts = subject.split(os.sep)
    for count in range(1, len(parts)):
        candidate = os.path.join(found.root if found else os.getcwd(), *parts[-count:])
        if place.of(candidate, os.getcwd()).home == home:
            return candidate
    return subject


def _project_around(folder: str) -> list[str]:
    found = repo.find(folder)
    return [above for above in repo.upwards(folder) if found and files.inside(above, found.root)]


def _started_in(where: Place, folder: str) -> bool:
    start = run_status.look(where).state.start
    return start is not None and start["cwd"] in (folder, *_project_around(folder))


def only(places: list[Place], scope: str = " in this directory") -> Place:
    """Return the one live run among `places`. `scope` tells the user where they were looked for."""
    if not places:
        raise UserError(f"no run is live{scope}. Name a plan, or see: wiggum top")
    if len(places) > 1:
        names = ", ".join(files.shown(where.subject) for where in places[:_NAMES_SHOWN])
        raise UserError(f"{len(places)} runs are live{scope}. Name one: {names}")
    return places[0]


def chain_past(where: Place) -> RunStatus | None:
    """The live chain that has left this plan behind."""
    for other in registry.live().runs.values():
        found = run_status.look(other)
        launch = found.state.launch
        if launch and where.subject in launch.get("behind", []):
            return found
    return None


def plan_of(found: RunStatus) -> Plan | None:
    """The plan or task file as it is now. If the user's folder lacks the work, that is the copy's or the branch's."""
    state = found.state
    paths = []
    if state.branch and os.path.isfile(state.branch["plan"]):
        paths.append(state.branch["plan"])
    elif state.branch or not os.path.lexists(found.place.subject):
        from wiggum.control import branches  # `status` seldom needs it, and starts sooner without.

        out_of_sight = branches.plan_out_of_sight(found)
        if out_of_sight:
            return out_of_sight.plan
    paths.append(found.place.subject)
    if state.start:
        paths.append(state.start.get("plan", ""))
    for path in paths:
        if os.path.isfile(path):
            name = found.place.subject if state.is_of_a_plan else path
            return Plan(files.read_exact(path), files.shown(name))
    return None


def counts(found: RunStatus) -> Counts | None:
    """Count the plan's tasks. If the plan that the run worked on is gone, the journal has its last counts."""
    state = found.state
    plan = plan_of(found)
    if plan:
        return plan.counts
    if state.counts:
        return Counts(*state.counts)
    return None
