"""The files beside a plan that scripts read, and that the bash tool wrote."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from wiggum.system import files

MAX_BYTES = 5 * 1024 * 1024
BANNER = "=== WIGGUM EXECUTE MODE ==="


class Pidfile(NamedTuple):
    pid: int
    started: str  # what `ps -o lstart=` printed; "" in a file of one line


def _read(path: str, last: int) -> str | None:
    try:
        with open(path, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - last))
            return files.plain(file.read().decode("utf-8", "replace"))
    except FileNotFoundError:
        return None


def read_pid(path: str) -> Pidfile | None:
    """Raises ValueError or OSError if the file is there and is no pidfile."""
    text = _read(path, 4096)
    if text is None:
        return None
    pid, started, *_ = [*text.strip().split("\n"), ""]
    if not re.fullmatch(r"[0-9]{1,9}", pid.strip()) or int(pid) < 1:
        raise ValueError(path)
    return Pidfile(int(pid), started.strip())


def latest_output(path: str) -> str:
    """What the latest run wrote to `.out`. Only runs of the bash tool, which have no journal, are judged by it."""
    return (_read(path, MAX_BYTES) or "").rpartition(BANNER)[2]


def verdict(output: str) -> str:
    return ["", *re.findall(r"(?m)^Status: (.*\S)", output)][-1]


def looks_blocked(output: str) -> bool:
    return bool(re.search(r"No progress detected|Stalled for|Validation failed \d+ times|did not fully pass", output))


def append(path: str, text: str) -> None:
    """Opens the file each time, so that `git clean` costs only old lines. Past the cap, its older half goes."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "ab") as file:
        file.write(text.encode("utf-8", "replace"))
        size = file.tell()
    if size > MAX_BYTES:
        files.replace(path, (_read(path, MAX_BYTES // 2) or "").partition("\n")[2], durable=False)
