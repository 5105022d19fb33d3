"""Reading text, and writing files so that a crash leaves the old version or the new one."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import stat
import sys
from collections.abc import Iterator
from typing import Any

from wiggum.errors import UserError

MAX_TEXT_BYTES = 10 * 1024 * 1024
TEMPORARY = ".wiggum-tmp"
BOM = "\ufeff"


def shown(path: str) -> str:
    """`path` as a person standing in the working directory would write it."""
    here = os.path.join(os.getcwd(), "")
    return path[len(here) :] if path.startswith(here) else path


def inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(os.path.join(folder, ""))


def decode(data: bytes, name: str) -> str:
    if len(data) > MAX_TEXT_BYTES:
        raise UserError(f"{name} is over the limit of 10 MB. Split it.")
    try:
        text = data.decode("utf-8")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UserError(f"{name} is not UTF-8 text (it is binary, UTF-16 or another encoding). Save it as UTF-8.")
    return text


def read_exact(path: str) -> str:
    """The file's text with its BOM and line ends, for a caller that will write it back."""
    try:
        with open(path, "rb") as file:
            return decode(file.read(MAX_TEXT_BYTES + 1), shown(path))
    except FileNotFoundError:
        raise UserError(f"file not found: {shown(path)}. Check the path.") from None
    except IsADirectoryError:
        raise UserError(f"{shown(path)} is a directory. Name a file.") from None
    except OSError as error:
        raise UserError(f"cannot read {shown(path)}: {error.strerror}.") from None


def plain(text: str) -> str:
    return text.removeprefix(BOM).replace("\r\n", "\n").replace("\r", "\n")


def read(path: str) -> str:
    return plain(read_exact(path))


def read_if_present(path: str) -> str:
    return read(path) if os.path.exists(path) else ""


def recall(path: str) -> Any:
    """A JSON note that a run left for its successor, or None if there is none or a power loss tore it."""
    with contextlib.suppress(FileNotFoundError, ValueError), open(path, "rb") as file:
        return json.load(file)
    return None


def read_stdin() -> str:
    """What was piped in. A terminal counts as nothing, so that no command sits waiting."""
    if sys.stdin.isatty():
        return ""
    return plain(decode(sys.stdin.buffer.read(MAX_TEXT_BYTES + 1), "stdin"))


def replace(path: str, content: str | bytes, *, durable: bool = True) -> None:
    """Write by rename, through a symlink, keeping the mode. `durable` also waits for the disk."""
    data = content if isinstance(content, bytes) else content.encode("utf-8", "replace")
    if os.path.exists(path) and not os.path.isfile(path):  # such as /dev/stdout, which must not be renamed over
        with open(path, "wb") as file:
            file.write(data)
        return
    path = os.path.realpath(path)
    folder, name = os.path.split(path)
    os.makedirs(folder, exist_ok=True)
    temporary = os.path.join(folder, f".{name[:100]}.{os.getpid()}{TEMPORARY}")
    try:
        with open(temporary, "wb") as file:
            with contextlib.suppress(FileNotFoundError):
                os.fchmod(file.fileno(), stat.S_IMODE(os.stat(path).st_mode))
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        os.replace(temporary, path)
    except BaseException:
        remove(temporary)
        raise


def set_aside(path: str, folder: str) -> str:
    """Copy a file that is about to be replaced. Returns what to tell the user, or "" if there was nothing in it."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        return ""
    copy = os.path.join(folder, f"replaced-{os.urandom(3).hex()}-{os.path.basename(path)[-100:]}")
    os.makedirs(folder, 0o700, exist_ok=True)
    with open(path, "rb") as file:
        replace(copy, file.read())
    return f"What {shown(path)} held before is kept in {shown(copy)}"


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(path)


def names(folder: str) -> list[str]:
    """The folder's entries in order, less half-written files. A missing folder has none."""
    try:
        return sorted(name for name in os.listdir(folder) if not name.endswith(TEMPORARY))
    except (FileNotFoundError, NotADirectoryError):
        return []


def prune(folder: str, keep: int) -> None:
    """Remove all but the last folders in it, by name."""
    import shutil

    for name in names(folder)[:-keep]:
        shutil.rmtree(os.path.join(folder, name), ignore_errors=True)


def numbered(stem: str) -> Iterator[str]:
    """Names to try until one is free: stem, stem-2, stem-3."""
    yield stem
    yield from (f"{stem}-{number}" for number in itertools.count(2))


def changed_at(path: str) -> float | None:
    try:
        return os.lstat(path).st_ctime
    except OSError:
        return None


def packaged(path: str) -> str:
    """A text file that ships inside the package, which may be a zip archive."""
    import pkgutil

    return (pkgutil.get_data("wiggum", path) or b"").decode("utf-8")
