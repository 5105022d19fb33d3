"""The machine-wide lists: of the runs in flight, and of the folders that hold records.

A run's entry is a file named by its pid, with the plan, the start time and the journal's folder.
"""

from __future__ import annotations

import contextlib
import json
import os
from typing import NamedTuple

from wiggum.runs import place
from wiggum.runs.place import Place
from wiggum.system import files

_MAX_ENTRY_BYTES = 16 * 1024


class Listing(NamedTuple):
    runs: dict[int, Place]  # by pid
    problems: list[str]  # about the entries that cannot be read


class _Entry(NamedTuple):
    """An entry of the bash tool has no home, and is not listed."""

    subject: str
    started: str
    home: str


def folder() -> str:
    path = os.environ.get("WIGGUM_REGISTRY_DIR") or os.path.expanduser("~/.wiggum/runs")
    return os.path.abspath(path)


def _path(pid: int) -> str:
    return os.path.join(folder(), str(pid))


def enter(where: Place, started: str) -> None:
    text = f"{where.subject}\n{started}\n{where.home}\n"
    files.replace(_path(os.getpid()), os.fsencode(text), durable=False)


def leave(pid: int) -> None:
    with contextlib.suppress(OSError):
        os.unlink(_path(pid))


def live() -> Listing:
    """List the runs in flight, and remove the entries of dead ones."""
    listing = Listing(runs={}, problems=[])
    for pid in _pids():
        entry = _read_entry(pid)
        if entry is None:
            if os.path.exists(_path(pid)):  # Otherwise its run has just ended.
                listing.problems.append(f"{_path(pid)} is not a registry entry; delete it")
        elif not _is_running(pid, entry):
            leave(pid)
        elif entry.home:
            listing.runs[pid] = Place(entry.subject, entry.home)
    return listing


def pid_of(subject: str) -> int | None:
    for pid, where in live().runs.items():
        if where.subject == subject:
            return pid
    return None


def _pids() -> list[int]:
    return [int(name) for name in files.names(folder()) if name.isascii() and name.isdigit()]


def _read_entry(pid: int) -> _Entry | None:
    try:
        with open(_path(pid), "rb") as file:
            text = os.fsdecode(file.read(_MAX_ENTRY_BYTES))
    except OSError:
        return None
    paths = []
    started = ""
    for line in text.split("\n"):
        if line.startswith("/") and "\0" not in line:
            paths.append(line)
        elif not started:
            started = line
    if not paths:
        return None
    home = paths[1] if len(paths) > 1 else ""
    return _Entry(paths[0], started, home)


def _is_running(pid: int, entry: _Entry) -> bool:
    from wiggum.system import proctable  # `status PLAN` has no use for it, and starts sooner without.

    process = proctable.lookup(pid)
    if process is None:
        return False
    if not entry.started or proctable.started_as(process, entry.started):
        return True
    # On Linux, setting the clock shifts every start time. The lock still tells.
    return bool(entry.home) and Place(entry.subject, entry.home).lock().held()


def _stores_folder() -> str:
    return os.path.expanduser("~/.wiggum/stores")


def enter_store(store: str) -> None:
    files.replace(os.path.join(_stores_folder(), place.checksum(store)), json.dumps(store), durable=False)


def stores_last_used() -> dict[str, float]:
    """When a run last began with each store."""
    found = {}
    for name in files.names(_stores_folder()):
        entry = os.path.join(_stores_folder(), name)
        store = files.read_note(entry)
        if isinstance(store, str):
            found[store] = os.path.getmtime(entry)
    return found
