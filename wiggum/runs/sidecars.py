"""The files beside a plan that scripts read, and that the bash tool wrote."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from wiggum.system import files

MAX_BYTES = 5 * 1024 * 1024
_MAX_PIDFILE_BYTES = 4096
_BANNER = "=== WIGGUM EXECUTE MODE ==="


class Pidfile(NamedTuple):
    pid: int
    started: str  # what `ps -o lstart=` printed; "" in a file of one line


def _read_end(path: str, size: int) -> str | None:
    """Return the file's last `size` bytes as text, or None if there is no such file."""
    try:
        with open(path, "rb") as file:
            whole_size = os.fstat(file.fileno()).st_size
            file.seek(max(0, whole_size - size))
            return files.plain(file.read().decode("utf-8", "replace"))
    except FileNotFoundError:
        return None


def read_pid(path: str) -> Pidfile | None:
    """Raises ValueError or OSError if the file is there and is no pidfile."""
    text = _read_end(path, _MAX_PIDFILE_BYTES)
    if text is None:
        return None
    lines = [line.strip() for line in text.strip().split("\n")]
    pid = lines[0]
    if not re.fullmatch(r"[0-9]{1,9}", pid) or int(pid) < 1:
        raise ValueError(path)
    started = lines[1] if len(lines) > 1 else ""
    return Pidfile(int(pid), started)


def verdict(path: str) -> str:
    """The status that the latest run wrote to this `.out` file, if it did."""
    text = _read_end(path, MAX_BYTES) if os.path.isfile(path) else ""
    _, _, latest = (text or "").rpartition(_BANNER)
    statuses: list[str] = re.findall(r"^Status: (.*\S)", latest, re.MULTILINE)
    return statuses[-1] if statuses else ""


def append(path: str, text: str) -> None:
    """This opens the file each time, so that `git clean` costs only old lines."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "ab") as file:
        file.write(text.encode("utf-8", "replace"))
        size = file.tell()
    if size > MAX_BYTES:
        _drop_older_half(path)


def _drop_older_half(path: str) -> None:
    newer_half = _read_end(path, MAX_BYTES // 2) or ""
    _, _, whole_lines = newer_half.partition("\n")
    files.replace(path, whole_lines, durable=False)
