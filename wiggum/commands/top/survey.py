"""Gathering the runs that `top` lists, from this machine and from others."""

from __future__ import annotations

import os
import time

from wiggum.commands.top.remote import Query
from wiggum.control import target
from wiggum.errors import UserError
from wiggum.runs import registry, standing
from wiggum.runs.place import LOOPS, Place
from wiggum.system import family, files, proctable
from wiggum.system.proctable import Process
from wiggum.views import status, top
from wiggum.views.status import Record

CPU_SAMPLE = 0.15  # seconds
_SUBFOLDERS = ("", "docs", LOOPS)  # where a folder's sidecars are looked for


def everywhere(paths: list[str], hosts: list[str]) -> tuple[list[Record], list[str]]:
    """Return the runs in the order to show them, and what could not be read."""
    distinct_hosts = dict.fromkeys(hosts)
    queries = [Query(host) for host in distinct_hosts]
    for query in queries:
        query.start()
    runs, problems = _here(paths)
    for query in queries:
        query.join()
        runs += query.runs
    problems += sorted(query.problem for query in queries if query.problem)
    return top.ordered(runs), problems


def machine() -> top.Machine:
    try:
        load, _, _ = os.getloadavg()
    except OSError:
        load = None
    return top.Machine(load, os.cpu_count(), proctable.swap_kb())


def _here(paths: list[str]) -> tuple[list[Record], list[str]]:
    live, problems = registry.live()
    places = _places(paths, live)
    registered_pids = {where: pid for pid, where in live.items()}
    sample_began = time.monotonic()
    processes_before = proctable.table()
    runs = [_record(where, registered_pids.get(where), problems) for where in places]
    _measure(runs, processes_before, sample_began)
    return runs, problems


def _places(paths: list[str], live: dict[int, Place]) -> list[Place]:
    if paths:
        folders = [files.real(path) for path in paths if os.path.isdir(path)]
        places = [where for where in live.values() if _is_in_any(where, folders)]
        places += [target.named(path) for path in paths if not os.path.isdir(path)]
    else:
        folders = [os.getcwd()]
        places = list(live.values())
    for folder in folders:
        for subfolder in _SUBFOLDERS:
            places += _recorded_in(os.path.join(folder, subfolder))
    # Of several places for one subject, the first wins. So a live run is listed from where it really is.
    by_subject = {where.subject: where for where in reversed(places)}
    return list(by_subject.values())


def _is_in_any(where: Place, folders: list[str]) -> bool:
    return any(files.inside(where.subject, folder) for folder in folders)


def _recorded_in(folder: str) -> list[Place]:
    places = []
    for name in files.names(folder):
        if name.endswith((".pid", ".scheduled")):
            where = target.of_sidecar(os.path.join(folder, name))
            if where:
                places.append(where)
    return places


def _record(where: Place, registered_pid: int | None, problems: list[str]) -> Record:
    found = standing.look(where)
    problems.extend(found.problems)
    if registered_pid is not None and not found.live and found.kind != "finished":  # Its record has been deleted.
        found = found._replace(kind="running", pid=registered_pid)
    try:
        counts = target.counts(found)
    except UserError as error:
        counts = None
        problems.append(str(error))
    run = status.record(found, counts)
    run.update(host=None, rss_kb=None, cpu_percent=None)
    return run


def _measure(runs: list[Record], before: dict[int, Process], began: float) -> None:
    """Fill in the memory and CPU that each live run uses, with all its descendants."""
    pids = [run["pid"] for run in runs if run["pid"]]
    if not pids:
        return
    time.sleep(max(0, began + CPU_SAMPLE - time.monotonic()))
    elapsed = time.monotonic() - began
    trees = family.trees(pids, proctable.table())
    for run in runs:
        if run["pid"] in trees:
            tree = trees[run["pid"]]
            cpu_seconds = sum(_cpu_seconds_since(before, process) for process in tree)
            run["rss_kb"] = sum(process.rss_kb for process in tree)
            run["cpu_percent"] = round(max(0, 100 * cpu_seconds / elapsed), 1)


def _cpu_seconds_since(before: dict[int, Process], process: Process) -> float:
    if process.pid in before:
        return process.cpu_seconds - before[process.pid].cpu_seconds
    return process.cpu_seconds
