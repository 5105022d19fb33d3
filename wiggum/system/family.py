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
from wiggum.system.proctable import MARK_VARIABLE, Process

_GRACE_SECONDS = 3.0


def inherited() -> list[str]:
    """The marks of the runs that this process is nested in."""
    marks = os.environ.get(MARK_VARIABLE, "").split(",")
    return [mark for mark in marks if mark]


def marking(mark: str) -> dict[str, str]:
    """The environment that gives a child this mark, after the inherited ones."""
    return {MARK_VARIABLE: ",".join([*inherited(), mark])}


def run_of(mark: str) -> str:
    run, _, _ = mark.partition(".")
    return run


def of_run(run: str, spared: Collection[str] = ()) -> Callable[[str], bool]:
    """A test that accepts each mark of the run, except the spared ones."""
    return lambda mark: run_of(mark) == run and mark not in spared


def trees(roots: Iterable[int], table: dict[int, Process]) -> dict[int, list[Process]]:
    """Each live root with all that descends from it."""
    children = defaultdict(list)
    for process in table.values():
        children[process.parent].append(process)

    found = {}
    for root in roots:
        if root not in table:
            continue
        tree = [table[root]]
        for process in tree:  # The loop also reaches the children that it appends.
            tree.extend(children[process.pid])
        found[root] = tree
    return found


def _marked_pids(wanted: Callable[[str], bool]) -> list[int]:
    pids = []
    for pid, marks in proctable.marks().items():
        if any(wanted(mark) for mark in marks):
            pids.append(pid)
    return pids


def _is_observer(process: Process) -> bool:
    """Whether it is this process, or the `ps` that this process ran to read the table."""
    if process.pid == os.getpid():
        return True
    return process.parent == os.getpid() and process.name == "ps"


def members(wanted: Callable[[str], bool], roots: Iterable[Process] = ()) -> list[Process]:
    """The processes with a wanted mark, `roots` if they still live, and their descendants. Never this process."""
    pids = _marked_pids(wanted)
    roots = list(roots)
    if not pids and not roots:
        return []

    table = proctable.table()
    for root in roots:
        if root.pid in table and table[root.pid].birth == root.birth:
            pids.append(root.pid)
    found = {}
    for tree in trees(pids, table).values():
        for process in tree:
            found[process.pid] = process
    return [process for process in found.values() if not _is_observer(process)]


def send(process: Process, number: int) -> None:
    """Signal the process, unless its pid now belongs to another."""
    if proctable.same(process.pid, process.birth):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(process.pid, number)


class _Survivors:
    """The processes that are being stopped. Each look drops the dead, and adds any that were started meanwhile."""

    def __init__(self, wanted: Callable[[str], bool], processes: list[Process]) -> None:
        self._wanted = wanted
        self._processes = processes

    def are_gone(self) -> bool:
        if self._processes:
            self._processes = members(self._wanted, self._processes)
        return not self._processes

    def signal(self, number: int) -> bool:
        """Signal each one that is left. Return True if none was."""
        if self.are_gone():
            return True
        for process in self._processes:
            send(process, number)
        return False


def stop(wanted: Callable[[str], bool], roots: Iterable[Process] = ()) -> list[Process]:
    """Send the members TERM, give them time to end, and then send KILL. Return those that were there at first."""
    processes = members(wanted, roots)  # They are listed before any signal, since a dying parent hides its children.
    survivors = _Survivors(wanted, processes)
    survivors.signal(signal.SIGTERM)
    if not signals.wait_briefly(survivors.are_gone, _GRACE_SECONDS):
        signals.wait_briefly(lambda: survivors.signal(signal.SIGKILL), _GRACE_SECONDS)
    return processes
