"""Gathering the runs that `top` lists, from this machine and from others."""

from __future__ import annotations

import contextlib
import json
import os
import threading
import time

from wiggum.control import target
from wiggum.errors import UserError
from wiggum.runs import registry, standing
from wiggum.runs.place import LOOPS, Place
from wiggum.system import child, family, files, proctable
from wiggum.system.output import one_line
from wiggum.views import status, top
from wiggum.views.status import Record

CPU_SAMPLE = 0.15  # seconds
HOST_TIMEOUT = 15
_REMOTE = """sh -c 'PATH="$PATH:$HOME/.local/bin:/usr/local/bin"; exec wiggum top --json'"""  # sshd's PATH is bare


def _recorded_in(folder: str) -> list[Place]:
    sidecars = (os.path.join(folder, name) for name in files.names(folder) if name.endswith((".pid", ".scheduled")))
    return list(filter(None, map(target.of_sidecar, sidecars)))


def _places(paths: list[str], live: dict[int, Place]) -> list[Place]:
    folders = [os.path.realpath(path) for path in paths if os.path.isdir(path)] if paths else [os.getcwd()]
    found = [it for it in live.values() if not paths or any(files.inside(it.subject, folder) for folder in folders)]
    found += [target.named(path) for path in paths if not os.path.isdir(path)]
    for folder in folders:
        found += [it for inner in ("", "docs", LOOPS) for it in _recorded_in(os.path.join(folder, inner))]
    return list({it.subject: it for it in reversed(found)}.values())


def _here(paths: list[str]) -> tuple[list[Record], list[str]]:
    live, problems = registry.live()
    places, owners = _places(paths, live), {where: pid for pid, where in live.items()}
    began, before = time.monotonic(), proctable.table()
    runs: list[Record] = []
    for found in map(standing.look, places):
        problems += found.problems
        if found.place in owners and not found.live and found.kind != "finished":  # Its record has been deleted.
            found = found._replace(kind="running", pid=owners[found.place])
        try:
            counts = target.counts(found)
        except UserError as error:
            counts = None
            problems.append(str(error))
        runs.append({**status.record(found, counts), "host": None, "rss_kb": None, "cpu_percent": None})
    if pids := [run["pid"] for run in runs if run["pid"]]:
        time.sleep(max(0, began + CPU_SAMPLE - time.monotonic()))
        elapsed, trees = time.monotonic() - began, family.trees(pids, proctable.table())
        for run in (run for run in runs if run["pid"] in trees):
            tree = trees[run["pid"]]
            used = sum(it.cpu_seconds - (before[it.pid].cpu_seconds if it.pid in before else 0) for it in tree)
            run.update(rss_kb=sum(it.rss_kb for it in tree), cpu_percent=round(max(0, 100 * used / elapsed), 1))
    return runs, problems


def _there(host: str, runs: list[Record], problems: list[str]) -> None:
    options = ("-o", "BatchMode=yes", "-o", "ConnectTimeout=5")
    done = child.capture(["ssh", *options, "--", host, _REMOTE], timeout=HOST_TIMEOUT)
    text = done.out.decode("utf-8", "replace")
    try:
        theirs = [
            {**run, "host": host} for run in json.loads(text[("\n" + text).rindex("\n[") :])
        ]  # after any greeting
        top.screen(top.ordered(theirs), top.Machine(None, None, None), [], 80, 24)  # Its records must be fit to show.
        runs += theirs
    except (ValueError, LookupError, TypeError, AttributeError):
        said = one_line(done.err.decode("utf-8", "replace")) or "no list of runs came back"
        problems.append(f"{host} did not answer: {f'nothing in {HOST_TIMEOUT}s' if done.code < 0 else said}")


def everywhere(paths: list[str], hosts: list[str]) -> tuple[list[Record], list[str]]:
    """The runs, and what could not be read."""
    remote: list[Record] = []
    silent: list[str] = []
    threads = [threading.Thread(target=_there, args=(it, remote, silent), daemon=True) for it in dict.fromkeys(hosts)]
    for thread in threads:
        thread.start()
    runs, problems = _here(paths)
    for thread in threads:
        thread.join()
    return runs + remote, problems + sorted(silent)


def machine() -> top.Machine:
    load = None
    with contextlib.suppress(OSError):
        load = os.getloadavg()[0]
    return top.Machine(load, os.cpu_count(), proctable.swap_kb())
