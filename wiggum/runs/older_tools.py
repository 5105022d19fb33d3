"""The live loops of open-ralph-wiggum and of the Pi extension.

Neither records a pid. So a loop is live if its state says that it is active, and the tool is at work in its folder.
"""

from __future__ import annotations

import glob
import os
import re

from wiggum.errors import UserError
from wiggum.runs import named_loops, place, standing
from wiggum.runs.ralph_files import RalphFiles
from wiggum.runs.standing import Standing
from wiggum.runs.state import State
from wiggum.system import proctable
from wiggum.system.proctable import Process

PI_OWNER = "ownerSessionId"
_OLD_RALPH = re.compile(r"(?:\S*/)?(?:bun(?:\.exe)? (?:.*[ /])?ralph\.ts|ralph)(?: |$)")  # from source, or compiled
_PI_NAMES = ("pi", "pi-rpc")


def with_owner(found: Standing) -> Standing:
    """The standing of a loop, as running if an older tool runs it."""
    pid = _owner(found)
    return Standing(found.place, State(), "running", pid, legacy=True) if pid else found


def refuse_if_live(name: str) -> None:
    """Its state is not ours to change."""
    pid = _owner(standing.look(place.find(place.loop_subject(name))))
    if not pid:
        return
    if name == place.RALPH:
        raise UserError(f"the old ralph is running its loop here (pid {pid}). Let it finish, or stop it, first.")
    remedy = "Type /ralph stop in that Pi, or quit it, first."
    raise UserError(f"the Pi extension is running the loop '{name}' here (pid {pid}). {remedy}")


def refuse_if_any_is_live() -> None:
    """The older tools take no turns, so the work of a second agent in the checkout would be mixed up with theirs."""
    for name in (place.RALPH, *named_loops.names(place.LOOPS)):
        refuse_if_live(name)


def _owner(found: Standing) -> int | None:
    folder, name = os.path.split(found.place.subject)
    if found.live or os.path.basename(folder) != place.LOOPS:
        return None
    try:
        return _old_ralph(os.path.dirname(folder)) if name == place.RALPH else _pi(found, folder, name)
    except UserError:  # Whoever needs a damaged state file will name it.
        return None


def _old_ralph(project: str) -> int | None:
    state = RalphFiles(project).read_state()
    if not state or not state["active"]:
        return None
    for process in _at_work_in(project, ("bun", "bun.exe", "ralph")):
        if _OLD_RALPH.match(proctable.command_line(process.pid)):
            return process.pid
    return None


def _pi(found: Standing, folder: str, name: str) -> int | None:
    """A Pi that started after the loop's last sign of life is another, such as the one that is asking us."""
    state = named_loops.read(folder, name)
    if not state or state["status"] != "active":
        return None
    if PI_OWNER not in state and found.state.launch:  # It is ours, and was interrupted.
        return None
    signs = [named_loops.path(folder, name), *_session_files(str(state.get(PI_OWNER)))]
    last_sign = max(map(os.path.getmtime, signs))
    for process in _at_work_in(os.path.dirname(folder), _PI_NAMES):
        if process.started <= last_sign:
            return process.pid
    return None


def _session_files(session: str) -> list[str]:
    """A Pi that reopens the session takes its loop up again, and writes here before it writes the state."""
    home = os.path.expanduser(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent")
    return glob.glob(os.path.join(glob.escape(home), "sessions", "*", f"*_{glob.escape(session)}.jsonl"))


def _at_work_in(project: str, names: tuple[str, ...]) -> list[Process]:
    """The processes with these names, oldest first. One whose folder cannot be told may be there."""
    named = [process for process in proctable.table().values() if process.name in names]
    here = [process for process in named if proctable.working_directory(process.pid) in (project, None)]
    return sorted(here, key=lambda process: process.started)
