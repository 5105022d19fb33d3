"""The process table: from /proc where that exists, else from `ps`. Platform quirks live here."""

from __future__ import annotations

import calendar
import functools
import os
import re
import sys
import time
from typing import NamedTuple

from wiggum.system import child

MARK = "WIGGUM_RUN"
_MARK_IN_ENVIRON = re.compile(rb"(?:^|[\0 ])WIGGUM_RUN=([^\0\s]*)")


class Process(NamedTuple):
    pid: int
    parent: int
    group: int
    started: float
    birth: str  # With the pid, an identity that no time zone, locale or clock change can alter.
    rss_kb: int
    cpu_seconds: float
    name: str


def _use_proc() -> bool:
    return os.environ.get("WIGGUM_PROCESS_READER") != "ps" and os.path.exists("/proc/self/stat")


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", 0) as file:
            return file.read()
    except OSError:
        return b""


def _proc_pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


@functools.cache
def boot_time() -> float:
    found = re.search(rb"\nbtime (\d+)", _read("/proc/stat"))
    return float(found[1]) if found else _ps("-p", "1")[1].started


def _from_proc(pid: int) -> Process | None:
    head, _, tail = _read(f"/proc/{pid}/stat").rpartition(b") ")
    fields = tail.split()
    if not fields or fields[0] in (b"Z", b"X"):
        return None
    hertz = os.sysconf("SC_CLK_TCK")
    return Process(
        pid,
        parent=int(fields[1]),
        group=int(fields[2]),
        started=boot_time() + int(fields[19]) / hertz,
        birth=fields[19].decode(),
        rss_kb=int(fields[21]) * os.sysconf("SC_PAGE_SIZE") // 1024,
        cpu_seconds=(int(fields[11]) + int(fields[12])) / hertz,
        name=os.fsdecode(head.partition(b"(")[2]),
    )


def _system(*argv: str, neutral: bool = True) -> bytes:
    env = {**os.environ, "PATH": os.environ.get("PATH", "") + ":/bin:/usr/bin:/usr/sbin"}
    env.pop(MARK, None)
    return child.capture(argv, env={**env, "TZ": "UTC", "LC_ALL": "C"} if neutral else env, timeout=30).out


def parse_ps(text: str) -> dict[int, Process]:
    found = {}
    for line in text.splitlines():
        fields = line.split(None, 11)
        if len(fields) < 12 or not fields[0].isdigit() or fields[5].startswith("Z"):
            continue
        days, _, clock = fields[4].rpartition("-")  # [DD-]HH:MM:SS on Linux, MM:SS.hh on macOS
        cpu = functools.reduce(lambda total, part: total * 60 + float(part), clock.split(":"), 0.0)
        birth = " ".join(fields[6:11])
        started = calendar.timegm(time.strptime(birth))
        pid, parent, group, rss = map(int, fields[:4])
        name = os.path.basename(fields[11])
        found[pid] = Process(pid, parent, group, started, birth, rss, cpu + 86400 * int(days or 0), name)
    return found


def _ps(*selection: str) -> dict[int, Process]:
    columns = ("pid", "ppid", "pgid", "rss", "time", "state", "lstart", "comm")
    options = [word for column in columns for word in ("-o", f"{column}=")]
    return parse_ps(os.fsdecode(_system("ps", "-ww", *selection, *options)))


def table() -> dict[int, Process]:
    """Every live process. Zombies are dead."""
    if not _use_proc():
        return _ps("-A")
    return {process.pid: process for process in map(_from_proc, _proc_pids()) if process}


def lookup(pid: int) -> Process | None:
    return _from_proc(pid) if _use_proc() else _ps("-p", str(pid)).get(pid)


def same(pid: int, birth: str) -> Process | None:
    process = lookup(pid)
    return process if process and process.birth == birth else None


def working_directory(pid: int) -> str | None:
    """None where `ps` is the reader, which does not say. A process that is gone, or is another user's, gives "/"."""
    try:
        return os.readlink(f"/proc/{pid}/cwd") if _use_proc() else None
    except OSError:
        return "/"


def marks() -> dict[int, list[str]]:
    """For each process that a run started, the marks in its environment, outermost first."""
    if _use_proc():
        environs = {pid: _read(f"/proc/{pid}/environ") for pid in _proc_pids()}
    else:
        everything = ("-A", "-ww", "-E") if sys.platform == "darwin" else ("axeww",)
        rows = (line.split(None, 1) for line in _system("ps", *everything, "-o", "pid=", "-o", "command=").split(b"\n"))
        environs = {int(row[0]): row[1] for row in rows if len(row) == 2 and row[0].isdigit()}
    found = {pid: _MARK_IN_ENVIRON.search(environ) for pid, environ in environs.items() if b"WIGGUM_RUN=" in environ}
    return {pid: os.fsdecode(match[1]).split(",") for pid, match in found.items() if match}


def lstart(process: Process) -> str:
    """What `TZ=UTC LC_ALL=C ps -o lstart=` prints."""
    return time.asctime(time.gmtime(process.started))


def started_as(process: Process, text: str) -> bool:
    """Whether `text` is the process's `lstart`: ours in UTC, or the bash tool's in local time and language."""
    wanted = text.split()
    if wanted in (lstart(process).split(), time.ctime(process.started).split()):
        return True
    return wanted == os.fsdecode(_system("ps", "-o", "lstart=", "-p", str(process.pid), neutral=False)).split()


def swap_kb() -> tuple[int, int] | None:
    """Swap used and swap in all, if the platform says."""
    sizes = dict(re.findall(rb"Swap(Total|Free): +(\d+)", _read("/proc/meminfo")))
    if len(sizes) == 2:
        return int(sizes[b"Total"]) - int(sizes[b"Free"]), int(sizes[b"Total"])
    found = re.search(rb"total = ([\d.]+)M +used = ([\d.]+)M", _system("sysctl", "-n", "vm.swapusage"))
    return (int(float(found[2]) * 1024), int(float(found[1]) * 1024)) if found else None
