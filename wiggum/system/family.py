"""Finding and stopping everything that a run started.

Agents run their tools in sessions of their own, and a tool's parent may be long gone. So each child
carries a mark, `RUN.N`, in its environment, which its descendants inherit.
"""

from __future__ import annotations

import contextlib
import os
import signal
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from wiggum.system import proctable, signals
from wiggum.system.proctable import MARK, Process

GRACE = 3.0


def inherited() -> list[str]:
    """The marks of the runs that this process is nested in."""
    return [mark for mark in os.environ.get(MARK, "").split(",") if mark]


def marking(mark: str) -> dict[str, str]:
    return {MARK: ",".join([*inherited(), mark])}


def run_of(mark: str) -> str:
    return mark.partition(".")[0]


def of_run(run: str, spared: Collection[str] = ()) -> Callable[[str], bool]:
    return lambda mark: run_of(mark) == run and mark not in spared


def trees(roots: Iterable[int], table: dict[int, Process]) -> dict[int, list[Process]]:
    """Each live root with all that descends from it."""
    children = defaultdict(list)
    for process in table.values():
        children[process.parent].append(process)
    found = {root: [table[root]] for root in roots if root in table}
    for members in found.values():
        for member in members:
            members.extend(children[member.pid])
    return found


def members(wanted: Callable[[str], bool], roots: Iterable[Process] = ()) -> list[Process]:
    """The processes with a wanted mark, `roots` if they still live, and their descendants. Never this process."""
    pids = [pid for pid, marks in proctable.marks().items() if any(map(wanted, marks))]
    known = list(roots)
    if not pids and not known:
        return []
    table = proctable.table()
    pids += [root.pid for root in known if root.pid in table and table[root.pid].birth == root.birth]
    found = {process.pid: process for tree in trees(pids, table).values() for process in tree}
    found.pop(os.getpid(), None)
    return [process for process in found.values() if process.parent != os.getpid() or process.name != "ps"]


def send(process: Process, number: int) -> None:
    if proctable.same(process.pid, process.birth):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(process.pid, number)


def stop(wanted: Callable[[str], bool], roots: Iterable[Process] = ()) -> list[Process]:
    """TERM, a grace period, then KILL. They are listed first, since a dying parent hides its children."""
    first = alive = members(wanted, roots)

    def gone(number: int = 0) -> bool:
        nonlocal alive
        alive = members(wanted, alive) if alive else []
        for process in alive if number else ():
            send(process, number)
        return not alive

    if not gone(signal.SIGTERM) and not signals.linger(gone, GRACE):
        signals.linger(lambda: gone(signal.SIGKILL), GRACE)
    return first
