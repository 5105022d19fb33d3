"""The process table: from /proc where that exists, else from `ps`. Platform quirks live here."""

from __future__ import annotations

import calendar
import contextlib
import functools
import os
import re
import sys
import time
from typing import NamedTuple

from wiggum.system import child, signals
from wiggum.system.clock import DAY

MARK_VARIABLE = "WIGGUM_RUN"
_MARK_NAME = MARK_VARIABLE.encode()
# /proc separates variables by NUL, and `ps` by space. While bash reads a variable, it puts a NUL in place of the "=".
_MARKS = re.compile(rb"(?:^|[\0 ])" + _MARK_NAME + rb"[=\0]([^\0\s]*)")

_KB = 1024
_TOOL_TIMEOUT_SECONDS = 30
_LONGEST_EXEC_SECONDS = 1
_LARGEST_ENVIRONMENT_BYTES = 6 * _KB * _KB  # Linux allows no more.
_TOOL_FOLDERS = "/bin:/usr/bin:/usr/sbin"

# These are positions in /proc/PID/stat, counted from the field after the process's name.
_STAT_STATE = 0
_STAT_PARENT = 1
_STAT_USER_TICKS = 11
_STAT_SYSTEM_TICKS = 12
_STAT_START_TICKS = 19
_STAT_VIRTUAL_SIZE = 20
_STAT_RSS_PAGES = 21
_STAT_START_OF_CODE = 23
_STAT_START_OF_ENVIRONMENT = 47
_STAT_END_OF_ENVIRONMENT = 48
_DEAD_STATES = (b"Z", b"X")

_PS_COLUMNS = ("pid", "ppid", "rss", "time", "state", "lstart", "comm")
_PS_FIELD_COUNT = 11  # lstart takes five: "Sun Jan  3 01:07:00 2027".


class Process(NamedTuple):
    pid: int
    parent: int
    started: float
    birth: str  # With the pid, this is an identity that no time zone, locale or clock change can alter.
    rss_kb: int
    cpu_seconds: float
    name: str


def _use_proc() -> bool:
    if os.environ.get("WIGGUM_PROCESS_READER") == "ps":
        return False
    return os.path.exists("/proc/self/stat")


def may_hide_marks() -> bool:
    """The `ps` of macOS cannot show the environment of Apple's own programs."""
    return not _use_proc()


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""


def _proc_pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


@functools.cache
def boot_time() -> float:
    match = re.search(rb"\nbtime (\d+)", _read("/proc/stat"))
    if match:
        return float(match[1])
    first_process = _from_ps("-p", "1")[1]
    return first_process.started


def _from_proc(pid: int) -> Process | None:
    # The line starts "PID (NAME) ", and the name may itself hold spaces and parentheses.
    pid_and_name, _, rest = _read(f"/proc/{pid}/stat").rpartition(b") ")
    _, _, name = pid_and_name.partition(b"(")
    fields = rest.split()
    if not fields or fields[_STAT_STATE] in _DEAD_STATES:
        return None
    ticks_per_second = os.sysconf("SC_CLK_TCK")
    cpu_ticks = int(fields[_STAT_USER_TICKS]) + int(fields[_STAT_SYSTEM_TICKS])
    return Process(
        pid=pid,
        parent=int(fields[_STAT_PARENT]),
        started=boot_time() + int(fields[_STAT_START_TICKS]) / ticks_per_second,
        birth=fields[_STAT_START_TICKS].decode(),
        rss_kb=int(fields[_STAT_RSS_PAGES]) * os.sysconf("SC_PAGE_SIZE") // _KB,
        cpu_seconds=cpu_ticks / ticks_per_second,
        name=os.fsdecode(name),
    )


def _run_tool(*argv: str, users_locale: bool = False) -> bytes:
    """What a system tool prints. It runs with no mark, so that it does not find itself among a run's processes."""
    env = dict(os.environ)
    env["PATH"] = _TOOL_FOLDERS + ":" + env.get("PATH", "")  # A `ps` such as Nix's may lack columns on macOS.
    env.pop(MARK_VARIABLE, None)
    if not users_locale:
        env["TZ"] = "UTC"
        env["LC_ALL"] = "C"
    return child.capture(argv, env=env, timeout=_TOOL_TIMEOUT_SECONDS).out


def _parse_cpu_time(text: str) -> float:
    """`ps` prints [DD-]HH:MM:SS on Linux, and MM:SS.hh on macOS."""
    days, _, clock = text.rpartition("-")
    seconds = 0.0
    for part in clock.split(":"):
        seconds = seconds * 60 + float(part)
    return seconds + DAY * int(days or 0)


def _parse_ps_line(line: str) -> Process | None:
    fields = line.split(maxsplit=_PS_FIELD_COUNT - 1)  # The command comes last, and may hold spaces.
    if len(fields) < _PS_FIELD_COUNT:
        return None
    pid, parent, rss_kb, cpu_time, state, *start_fields, command = fields
    if not pid.isdigit() or state.startswith("Z"):
        return None
    birth = " ".join(start_fields)
    return Process(
        pid=int(pid),
        parent=int(parent),
        started=calendar.timegm(time.strptime(birth)),
        birth=birth,
        rss_kb=int(rss_kb),
        cpu_seconds=_parse_cpu_time(cpu_time),
        name=os.path.basename(command),
    )


def parse_ps(text: str) -> dict[int, Process]:
    processes = {}
    for line in text.splitlines():
        process = _parse_ps_line(line)
        if process:
            processes[process.pid] = process
    return processes


def _from_ps(*selection: str) -> dict[int, Process]:
    argv = ["ps", "-ww", *selection]  # Without -ww, `ps` cuts its lines to the width of a terminal.
    for column in _PS_COLUMNS:
        argv += ["-o", f"{column}="]
    return parse_ps(os.fsdecode(_run_tool(*argv)))


def table() -> dict[int, Process]:
    """Every live process. A zombie counts as dead."""
    if not _use_proc():
        return _from_ps("-A")
    processes = {}
    for pid in _proc_pids():
        process = _from_proc(pid)
        if process:
            processes[pid] = process
    return processes


def lookup(pid: int) -> Process | None:
    if _use_proc():
        return _from_proc(pid)
    return _from_ps("-p", str(pid)).get(pid)


def same(pid: int, birth: str) -> Process | None:
    """The process with this pid, unless the system has since given the pid to another."""
    process = lookup(pid)
    if process and process.birth == birth:
        return process
    return None


def working_directory(pid: int) -> str | None:
    """None if there is no telling. A process that is gone, or is another user's, may give "/"."""
    if not _use_proc():
        return _working_directory_from_lsof(pid)
    try:
        return os.readlink(f"/proc/{pid}/cwd")
    except OSError:
        return "/"


def _working_directory_from_lsof(pid: int) -> str | None:
    listing = _run_tool("lsof", "-a", "-p", str(pid), "-d", "cwd", "-Fn")
    found = re.search(rb"(?m)^n(/.*)", listing)
    if not found:
        return None
    return os.fsdecode(re.sub(rb"\\x([0-9a-f]{2})", lambda code: bytes([int(code[1], 16)]), found[1]))


def command_line(pid: int) -> str:
    """The arguments, joined by spaces."""
    if _use_proc():
        return os.fsdecode(_read(f"/proc/{pid}/cmdline").replace(b"\0", b" ")).strip()
    return os.fsdecode(_run_tool("ps", "-ww", "-o", "command=", "-p", str(pid))).strip()


def _has_no_environment(pid: int) -> bool:
    """It is gone, or has no memory, or has loaded its program and was given no variable."""
    fields = _read(f"/proc/{pid}/stat").rpartition(b") ")[2].split()
    if len(fields) <= _STAT_END_OF_ENVIRONMENT or fields[_STAT_VIRTUAL_SIZE] == b"0":
        return True
    is_loaded = fields[_STAT_START_OF_CODE] != b"0"
    return is_loaded and fields[_STAT_START_OF_ENVIRONMENT] == fields[_STAT_END_OF_ENVIRONMENT]


def _environment_from_proc(pid: int) -> bytes:
    """It reads as empty during an exec, which is where a job often is when the shell that started it ends."""
    environment = b""

    def is_known() -> bool:
        nonlocal environment
        with open(f"/proc/{pid}/environ", "rb", buffering=0) as file:
            environment = file.read(_LARGEST_ENVIRONMENT_BYTES)  # An exec between two reads would cut it short.
        return bool(environment) or _has_no_environment(pid)

    with contextlib.suppress(OSError):  # It is gone, or is another user's.
        signals.wait_briefly(is_known, _LONGEST_EXEC_SECONDS)
    return environment


def _environments() -> dict[int, bytes]:
    """The environment of each process. Where `ps` is the reader, the command line comes before it."""
    if _use_proc():
        return {pid: _environment_from_proc(pid) for pid in _proc_pids()}

    # To show the environment, the `ps` of macOS takes -E, and that of Linux takes e.
    options = ["-A", "-ww", "-E"] if sys.platform == "darwin" else ["axeww"]
    listing = _run_tool("ps", *options, "-o", "pid=", "-o", "command=")
    environments = {}
    for line in listing.split(b"\n"):
        fields = line.split(maxsplit=1)
        if len(fields) == 2 and fields[0].isdigit():
            pid, environment = fields
            environments[int(pid)] = environment
    return environments


def marks() -> dict[int, list[str]]:
    """For each process that a run started, the marks in its environment, outermost first."""
    found = {}
    for pid, environment in _environments().items():
        if _MARK_NAME not in environment:  # This is much quicker than the search, and rules out most.
            continue
        match = _MARKS.search(environment)
        if match:
            found[pid] = os.fsdecode(match[1]).split(",")
    return found


def lstart(process: Process) -> str:
    """What `TZ=UTC LC_ALL=C ps -o lstart=` prints."""
    return time.asctime(time.gmtime(process.started))


def started_as(process: Process, text: str) -> bool:
    """Whether `text` is the process's `lstart`: ours in UTC, or the bash tool's in local time and language."""
    words = text.split()
    if words == lstart(process).split():
        return True
    if words == time.ctime(process.started).split():
        return True
    translated = _run_tool("ps", "-o", "lstart=", "-p", str(process.pid), users_locale=True)
    return words == os.fsdecode(translated).split()


def _linux_swap_kb() -> tuple[int, int] | None:
    sizes = dict(re.findall(rb"Swap(Total|Free): +(\d+)", _read("/proc/meminfo")))
    if b"Total" not in sizes or b"Free" not in sizes:
        return None
    total = int(sizes[b"Total"])
    free = int(sizes[b"Free"])
    return total - free, total


def _macos_swap_kb() -> tuple[int, int] | None:
    usage = _run_tool("sysctl", "-n", "vm.swapusage")
    megabytes = re.search(rb"total = (?P<total>[\d.]+)M +used = (?P<used>[\d.]+)M", usage)
    if not megabytes:
        return None
    used = int(float(megabytes["used"]) * _KB)
    total = int(float(megabytes["total"]) * _KB)
    return used, total


def swap_kb() -> tuple[int, int] | None:
    """The swap that is used and the swap in all, if the platform says."""
    return _linux_swap_kb() or _macos_swap_kb()
