"""Reading text, and writing files so that a crash leaves the old version or the new one."""

from __future__ import annotations

import contextlib
import fcntl
import itertools
import json
import os
import stat
import sys
from collections.abc import Callable, Iterator
from typing import Any

from wiggum.errors import UserError

MAX_TEXT_BYTES = 10 * 1024 * 1024
TEMPORARY = ".wiggum-tmp"  # The name of a half-written file ends with this.
BOM = "\ufeff"
PRIVATE_FOLDER_MODE = 0o700
PRIVATE_FILE_MODE = 0o600
_MAX_NAME_PART = 100  # A name that is built from another takes so much of it, to stay within the system's limit.


def _with_slash(folder: str) -> str:
    return os.path.join(folder, "")


def shown(path: str) -> str:
    """The path as a person in the working directory would write it."""
    return path.removeprefix(_with_slash(os.getcwd()))


def inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(_with_slash(folder))


def is_folder(path: str) -> bool:
    """A link to one is not."""
    return os.path.isdir(path) and not os.path.islink(path)


def is_plain_file(path: str) -> bool:
    """True for a file that is no link, and is reached through none."""
    return os.path.isfile(path) and os.path.realpath(path) == path


def real(path: str) -> str:
    """The one path of a file, however it was typed: absolute, through no link, and in the case that it has on disk."""
    return as_on_disk(os.path.realpath(path))


def as_on_disk(path: str) -> str:
    """A Mac's disk takes `Docs` for `docs`, and `realpath` leaves that as it is. The path must be absolute."""
    folder, name = os.path.split(path)
    if not name or inside(os.getcwd(), path):  # Other paths are compared with the working directory as it is spelt.
        return path
    folder = as_on_disk(folder)
    return os.path.join(folder, _name_on_disk(folder, name))


def _name_on_disk(folder: str, name: str) -> str:
    if not all(os.path.lexists(os.path.join(folder, spelling)) for spelling in (name, name.swapcase())):
        return name
    try:
        entries = os.listdir(folder)
    except OSError:
        return name
    if name in entries:
        return name
    return next((entry for entry in entries if entry.casefold() == name.casefold()), name)


def decode(data: bytes, name: str) -> str:
    if len(data) > MAX_TEXT_BYTES:
        raise UserError(f"{name} is over the limit of 10 MB. Split it.")
    not_text = f"{name} is not UTF-8 text (it is binary, UTF-16 or another encoding). Save it as UTF-8."
    if b"\0" in data:
        raise UserError(not_text)
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        raise UserError(not_text) from None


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
    """The text with no BOM, and with Unix line ends."""
    return text.removeprefix(BOM).replace("\r\n", "\n").replace("\r", "\n")


def read(path: str) -> str:
    return plain(read_exact(path))


def read_if_present(path: str) -> str:
    return read(path) if os.path.exists(path) else ""


def read_note(path: str) -> Any:
    """A JSON note that a run left for its successor, or None if there is none or a power loss tore it."""
    try:
        with open(path, "rb") as file:
            return json.load(file)
    except (FileNotFoundError, ValueError):
        return None


def read_stdin() -> str:
    """What was piped in. A terminal counts as nothing, so that no command sits waiting."""
    if sys.stdin.isatty():
        return ""
    data = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1)
    return plain(decode(data, "stdin"))


def replace(path: str, content: str | bytes, *, durable: bool = True) -> None:
    """Write a file all at once. It keeps its mode, and a symlink is followed. `durable` also waits for the disk."""
    if isinstance(content, str):
        content = content.encode("utf-8", "replace")
    if os.path.exists(path) and not os.path.isfile(path):  # A rename must not replace a file such as /dev/stdout.
        with open(path, "wb") as file:
            file.write(content)
        return
    path = os.path.realpath(path)
    with replacing(path) as temporary, open(temporary, "wb") as file:
        with contextlib.suppress(FileNotFoundError):
            os.fchmod(file.fileno(), stat.S_IMODE(os.stat(path).st_mode))
        file.write(content)
        file.flush()
        if durable:
            flush_to_disk(file.fileno())


def flush_to_disk(fd: int) -> None:
    """On a Mac, `fsync` leaves the bytes in the drive's cache. Not every file system there can do better."""
    os.fsync(fd)
    if hasattr(fcntl, "F_FULLFSYNC"):
        with contextlib.suppress(OSError):
            fcntl.fcntl(fd, fcntl.F_FULLFSYNC)


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(path)


@contextlib.contextmanager
def replacing(path: str, discard: Callable[[str], None] = remove) -> Iterator[str]:
    """Yield a free name beside the path, and rename what is made there to the path.

    `tempfile` would make the file itself, which then could be no link, and would not have the user's usual mode.
    """
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    temporary = os.path.join(folder, f".{os.urandom(4).hex()}{TEMPORARY}")
    try:
        yield temporary
        os.replace(temporary, path)
    except BaseException:
        discard(temporary)
        raise


def back_up(path: str, folder: str) -> str:
    """Copy a file that is about to be replaced. Return what to tell the user, or "" if there was nothing in it."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        return ""
    unique = os.urandom(3).hex()
    name = os.path.basename(path)[-_MAX_NAME_PART:]
    copy = os.path.join(folder, f"replaced-{unique}-{name}")
    os.makedirs(folder, PRIVATE_FOLDER_MODE, exist_ok=True)
    with open(path, "rb") as file:
        replace(copy, file.read())
    return f"What {shown(path)} held before is kept in {shown(copy)}"


def names(folder: str) -> list[str]:
    """The folder's entries in order, less half-written files. A missing folder has none."""
    try:
        entries = os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted(name for name in entries if not name.endswith(TEMPORARY))


def prune(folder: str, keep: int) -> None:
    """Remove the folders inside `folder`, except the `keep` whose names sort last."""
    import shutil  # `status` has no use for it, and starts sooner without.

    for name in names(folder)[:-keep]:
        shutil.rmtree(os.path.join(folder, name), ignore_errors=True)


def numbered(stem: str) -> Iterator[str]:
    """Names to try until one is free: stem, stem-2, stem-3."""
    yield stem
    for number in itertools.count(2):
        yield f"{stem}-{number}"


def changed_at(path: str) -> float | None:
    try:
        return os.lstat(path).st_ctime
    except OSError:
        return None


def packaged(path: str) -> str:
    """A text file that ships inside the package, which may be a zip archive."""
    import pkgutil  # `status` has no use for it, and starts sooner without.

    data = pkgutil.get_data("wiggum", path) or b""
    return data.decode("utf-8")


def modified_at(path: str) -> int:
    """In nanoseconds, or 0 if there is no such file."""
    try:
        return os.lstat(path).st_mtime_ns
    except OSError:
        return 0


def small_tree(path: str, max_files: int, max_bytes: int) -> list[str] | None:
    """The files at and below the path, or None if they are too many or too large."""
    found = []
    size = 0
    for inner in _files_at(path):
        found.append(inner)
        if os.path.isfile(inner):
            size += os.lstat(inner).st_size
        if len(found) > max_files or size > max_bytes:
            return None
    return found


def _files_at(path: str) -> Iterator[str]:
    """A link counts as a file, wherever it leads."""
    if not is_folder(path):
        yield path
    elif os.access(path, os.R_OK | os.X_OK):
        for name in names(path):
            yield from _files_at(os.path.join(path, name))
