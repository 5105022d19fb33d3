"""List every run in flight on this machine, and the finished ones recorded here."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import signal
import sys
import threading
import time

from wiggum.control import target
from wiggum.errors import UserError
from wiggum.runs import registry, run_status
from wiggum.runs.place import LOOPS, Place
from wiggum.system import child, family, files, proctable
from wiggum.system.output import one_line
from wiggum.system.proctable import Process
from wiggum.views import status, style, top
from wiggum.views.status import Record
from wiggum.views.style import STDOUT

USAGE = "[PATH...] [options]"
EXAMPLE = "wiggum top --live --host build1 --host build2"
REFRESH = 1  # seconds

_ENTER_SCREEN = "\x1b[?1049h\x1b[?25l"  # the alternate screen, with no cursor
_LEAVE_SCREEN = "\x1b[?25h\x1b[?1049l"
_CURSOR_HOME = "\x1b[H"
_ERASE_LINE = "\x1b[2K"
_ERASE_BELOW = "\x1b[J"
_SIGNAL_EXIT_BASE = 128
CPU_SAMPLE = 0.15  # seconds
_SUBFOLDERS = ("", "docs", LOOPS)  # where a folder's sidecars are looked for
SSH_TIMEOUT = 15  # seconds
_SSH = ("ssh", "-o", "BatchMode=yes", "-o", "ConnectTimeout=5")
_FOLDERS = "$HOME/.local/bin:/usr/local/bin:/opt/homebrew/bin"  # sshd's PATH is bare.
_COMMAND = f"""sh -c 'PATH="$PATH:{_FOLDERS}"; exec wiggum top --json'"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="PATH", help="list only these folders, plans or sidecars")
    parser.add_argument("--json", action="store_true", help="print a JSON array")
    parser.add_argument("--live", action="store_true", help="redraw in place, with progress, task and cost")
    parser.add_argument("--host", action="append", default=[], metavar="HOST", help="add this machine's runs, over ssh")


def run(args: argparse.Namespace) -> int:
    for path in args.files:
        if not os.path.exists(path) and not os.path.exists(path + ".log"):
            raise UserError(f"file not found: {path}. Check the path.")
    if not args.live:
        _print_once(args.files, args.host, as_json=args.json)
    elif args.json or not style.is_terminal(STDOUT):
        raise UserError("--live draws on a terminal. For a pipe or a script, use plain top or --json.")
    else:
        _redraw_until_stopped(args.files, args.host)
    return 0


def _print_once(paths: list[str], hosts: list[str], as_json: bool) -> None:
    runs, problems = _all_runs(paths, hosts)
    for problem in problems:
        style.warn(problem)
    if as_json:
        style.tell(json.dumps(runs, indent=2))
    else:
        style.tell(top.table(runs, _machine()))


def _redraw_until_stopped(paths: list[str], hosts: list[str]) -> None:
    # By default TERM would end the process without putting the screen back.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(_SIGNAL_EXIT_BASE + number))
    print(_ENTER_SCREEN, end="")
    try:
        while True:
            _draw(paths, hosts)
            time.sleep(REFRESH)
    finally:
        print(_LEAVE_SCREEN, end="", flush=True)


def _draw(paths: list[str], hosts: list[str]) -> None:
    runs, problems = _all_runs(paths, hosts)
    width, height = shutil.get_terminal_size()
    rows = top.screen(runs, _machine(), problems, width, height)
    rows[0] = style.paint(rows[0], style.BOLD, STDOUT)
    picture = "\n".join(_ERASE_LINE + row for row in rows)
    print(style.unwrapped(_CURSOR_HOME + picture + _ERASE_BELOW), end="", flush=True)


def _all_runs(paths: list[str], hosts: list[str]) -> tuple[list[Record], list[str]]:
    """Return the runs in the order to show them, and what could not be read."""
    distinct_hosts = dict.fromkeys(hosts)
    queries = [_Query(host) for host in distinct_hosts]
    for query in queries:
        query.start()
    runs, problems = _here(paths)
    for query in queries:
        query.join()
        runs += query.runs
    problems += sorted(query.problem for query in queries if query.problem)
    return top.ordered(runs), problems


def _machine() -> top.Machine:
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
    found = run_status.look(where)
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


class _Query(threading.Thread):
    """Once it has been joined, it holds the host's runs or a problem."""

    def __init__(self, host: str) -> None:
        super().__init__(daemon=True)
        self._host = host
        self.runs: list[Record] = []
        self.problem = ""

    def run(self) -> None:
        done = child.capture([*_SSH, "--", self._host, _COMMAND], timeout=SSH_TIMEOUT)
        try:
            runs = _parse(done.out.decode("utf-8", "replace"), self._host)
            _check_fit_to_show(runs)
        except (ValueError, LookupError, TypeError, AttributeError):
            self.problem = f"{self._host} did not answer: {_cause(done)}"
        else:
            self.runs = runs


def _parse(output: str, host: str) -> list[Record]:
    """The list begins on the last line that begins with a bracket. A greeting may come before it."""
    start = ("\n" + output).rindex("\n[")
    runs: list[Record] = json.loads(output[start:])
    for run in runs:
        run["host"] = host
    return runs


def _check_fit_to_show(runs: list[Record]) -> None:
    """Draw them in both ways, which raises if a field is missing or wrong."""
    machine = top.Machine(load=None, cores=None, swap_kb=None)
    in_order = top.ordered(runs)
    top.table(in_order, machine)
    top.screen(in_order, machine, problems=[], width=80, height=24)


def _cause(done: child.Output) -> str:
    if done.code < 0:
        return f"nothing in {SSH_TIMEOUT}s"
    return one_line(done.err.decode("utf-8", "replace")) or "no list of runs came back"
