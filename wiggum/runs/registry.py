"""The machine-wide list of runs in flight: a file per pid, with the plan, the start time and the journal's folder."""

from __future__ import annotations

import contextlib
import os

from wiggum.runs import place
from wiggum.runs.place import Place
from wiggum.system import files


def folder() -> str:
    return os.path.abspath(os.environ.get("WIGGUM_REGISTRY_DIR") or os.path.expanduser("~/.wiggum/runs"))


def _path(pid: int) -> str:
    return os.path.join(folder(), str(pid))


def enter(where: Place, started: str) -> None:
    files.replace(_path(os.getpid()), os.fsencode(f"{where.subject}\n{started}\n{where.home}\n"), durable=False)


def leave(pid: int) -> None:
    with contextlib.suppress(OSError):
        os.unlink(_path(pid))


def live() -> tuple[dict[int, Place], list[str]]:
    """The runs in flight by pid, and the entries that cannot be read. Entries of dead runs are removed."""
    from wiggum.system import proctable  # `status PLAN` has no use for it, and starts sooner without

    found, problems = {}, []
    for pid in (int(name) for name in files.names(folder()) if name.isascii() and name.isdigit()):
        try:
            with open(_path(pid), "rb") as file:
                lines = os.fsdecode(file.read(1 << 14)).split("\n")
        except OSError:
            lines = []
        paths = [line for line in lines if line.startswith("/") and "\0" not in line]
        started = next((line for line in lines if line and line not in paths), "")
        process = proctable.lookup(pid)
        if not paths:
            problems += [f"{_path(pid)} is not a registry entry; delete it"] * os.path.exists(_path(pid))
        elif process and (not started or proctable.started_as(process, started) or _locked(paths)):
            found[pid] = Place(*paths[:2]) if paths[1:] else place.find(paths[0])
        else:
            leave(pid)
    return found, problems


def pid_of(subject: str) -> int | None:
    return next((pid for pid, where in live()[0].items() if where.subject == subject), None)


def _locked(paths: list[str]) -> bool:
    """On Linux, setting the clock shifts every start time. The lock still tells."""
    return len(paths) > 1 and Place(*paths[:2]).lock().held()
