"""Copying a folder with `cp`, which keeps times, modes and holes, and clones files where the disk can."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from wiggum.errors import UserError
from wiggum.system import child, files, repo, signals
from wiggum.system.output import one_line

_NAMES_AT_ONCE = 500
_BLOCK_BYTES = 512
_UNREADABLE = (FileNotFoundError, NotADirectoryError, PermissionError)
_VANISHED = "No such file or directory"


def walk(root: str, top: str, enters: Callable[[str], bool]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each entry below the folder `top`, with its path from the root. No link is followed."""
    folders = [top]
    while folders:
        folder = folders.pop()
        prefix = f"{folder}/" if folder else ""
        with contextlib.suppress(*_UNREADABLE), os.scandir(os.path.join(root, folder)) as entries:
            for entry in entries:
                path = prefix + entry.name
                yield path, entry
                if entry.is_dir(follow_symlinks=False) and enters(path):
                    folders.append(path)


def bytes_on_disk(entry: os.DirEntry[str]) -> int:
    try:
        return entry.stat(follow_symlinks=False).st_blocks * _BLOCK_BYTES
    except OSError:
        return 0


def with_all_below(sizes: Mapping[str, int]) -> Counter[str]:
    """`sizes` has the bytes that lie directly in each folder. The root is ""."""
    totals: Counter[str] = Counter()
    for folder, size in sizes.items():
        for above in repo.upwards(folder):
            totals[above] += size
    return totals


def tree(source: str, target: str, left_out: Collection[str], env: Mapping[str, str]) -> None:
    """Copy all but the paths that are `left_out`."""
    opened = {above for path in left_out for above in repo.upwards(os.path.dirname(path))} | {""}
    for folder in sorted(opened):
        if any(above in left_out for above in repo.upwards(folder)):
            continue
        os.makedirs(os.path.join(target, folder), exist_ok=True)
        paths = [os.path.join(folder, name) for name in files.names(os.path.join(source, folder))]
        whole = [path for path in paths if path not in left_out and path not in opened]
        for start in range(0, len(whole), _NAMES_AT_ONCE):
            batch = [os.path.join(source, path) for path in whole[start : start + _NAMES_AT_ONCE]]
            _cp(batch, os.path.join(target, folder), env)


def _cp(sources: Iterable[str], folder: str, env: Mapping[str, str]) -> None:
    """A file that someone removes meanwhile is no fault."""
    argv = ["cp", "-ac" if sys.platform == "darwin" else "-a", *sources, folder]
    done = child.capture(argv, env=dict(env, LC_ALL="C"), overdue=signals.check)
    complaints = [line for line in os.fsdecode(done.err).splitlines() if not line.endswith(_VANISHED)]
    if done.code and (complaints or not done.err):
        raise CannotCopy(one_line(complaints[0], 400) if complaints else "cp was stopped")


class CannotCopy(UserError):
    pass


def over(source: str, target: str) -> None:
    """Make the target as the source is: a file, a link, a folder, or missing. A file is never seen half-written."""
    if files.is_folder(target) or not os.path.lexists(source):
        remove(target)
    if not os.path.lexists(source):
        return
    with files.replacing(target, discard=remove) as temporary:
        if files.is_folder(source):
            _cp([source], temporary, os.environ)
            files.remove(target)
        else:
            shutil.copy2(source, temporary, follow_symlinks=False)


def remove(path: str) -> None:
    """Remove a file or a whole folder. Some tools, such as Go, leave folders that are read-only."""
    if not files.is_folder(path):
        files.remove(path)
        return
    shutil.rmtree(path, ignore_errors=True)
    for _, entry in walk(path, "", enters=lambda _: True):
        if entry.is_dir(follow_symlinks=False):
            with contextlib.suppress(OSError):
                os.chmod(entry.path, stat.S_IRWXU)
    shutil.rmtree(path, ignore_errors=True)
