"""The files beside the committed ones, on which a check may have leant."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Iterator

from wiggum.engine.checkout import kinds
from wiggum.engine.checkout.checkout import Checkout
from wiggum.system import files

MAX_FILES_COPIED = 10_000
MAX_BYTES_COPIED = 256 * 1024 * 1024


def _ignored(checkout: Checkout) -> list[str]:
    """A folder ends with a slash, and stands for all that it holds."""
    return [path for path in checkout.scanner.ignored if not _is_harmless(checkout, path)]


def _is_harmless(checkout: Checkout, path: str) -> bool:
    return (
        kinds.holds_dependencies(checkout.root, path)
        or path in checkout.bookkeeping
        or kinds.is_harmless(checkout.root, path)
    )


def dependency_folders(checkout: Checkout) -> list[str]:
    paths = [*checkout.scanner.ignored, *checkout.ownership.scan.caches, *checkout.ownership.user_files]
    return [path for path in paths if kinds.holds_dependencies(checkout.root, path)]


def could_have_helped(checkout: Checkout, work: Iterable[str]) -> list[str]:
    """The ignored files, and the uncommitted ones that are not part of the `work`, less caches and dependencies."""
    return [path for path in in_no_commit(checkout, work) if not _is_harmless(checkout, path)]


def in_no_commit(checkout: Checkout, work: Iterable[str]) -> list[str]:
    """All that a fresh checkout of the `work` would lack, whatever its name."""
    assert checkout.git
    ownership = checkout.ownership
    paths = {*checkout.scanner.ignored, *ownership.scan.caches, *ownership.user_files}
    untracked = checkout.git.records("ls-files", "-z", "--others", "--directory", "--exclude-standard")
    empty_folders = [path for path in untracked if files.small_tree(checkout.full(path), 0, 0) == []]
    return sorted(paths.union(empty_folders).difference(work, checkout.bookkeeping))


def files_to_copy(checkout: Checkout, paths: Iterable[str]) -> list[str] | None:
    """The files at and below these paths, or None if they are too many or too large."""
    found: list[str] = []
    for path in paths:
        inside = files.small_tree(checkout.full(path), MAX_FILES_COPIED - len(found), MAX_BYTES_COPIED)
        if inside is None:
            return None
        found += map(checkout.relative, inside)
    return found


def written_since(checkout: Checkout, paths: Iterable[str], moment: float) -> list[str]:
    return [path for path in paths if _was_written_since(checkout.full(path), moment)]


def _was_written_since(full: str, moment: float) -> bool:
    """A folder that was made since counts, though it be empty."""
    return (files.changed_at(full) or 0) >= moment or files.changed_since(full, moment)


def built_from(checkout: Checkout, sources: Iterable[str]) -> set[str]:
    """Ignored files such as dist/a/b.js for src/a/b.ts. A build leaves them behind when their source goes."""
    ignored = _ignored(checkout)
    # With `dist/*` in .gitignore, git lists what the folder holds, and not the folder.
    folders = {path.rstrip("/") for path in ignored if path.endswith("/")}
    folders |= {os.path.dirname(path.rstrip("/")) for path in ignored}
    found: set[str] = set()
    for source in sources:
        stem, _ = os.path.splitext(source)
        found.update(path for path in ignored if path.startswith(stem + "."))
        for folder in folders - {""}:
            parent = os.path.join(os.path.dirname(folder), "")
            if stem.startswith(parent):
                found.update(_namesakes(checkout, folder, stem.removeprefix(parent)))
    return {path for path in found if _is_among(path, ignored) and os.path.isfile(checkout.full(path))}


def _is_among(path: str, entries: Iterable[str]) -> bool:
    return any(path == entry or (entry.endswith("/") and path.startswith(entry)) for entry in entries)


def _namesakes(checkout: Checkout, folder: str, stem: str) -> Iterator[str]:
    """A build keeps the source's whole path, or drops its first folder. It may add one of its own, as in dist/esm."""
    tails = [tail for tail in (stem, stem.partition("/")[2]) if tail]
    for tail in tails:
        for between in ("", "*"):
            pattern = os.path.join(glob.escape(checkout.full(folder)), between, glob.escape(tail) + ".*")
            for full in glob.glob(pattern):
                yield checkout.relative(full)
