"""The files beside the committed ones, on which a check may have leant."""

from __future__ import annotations

import enum
import glob
import itertools
import os
from collections.abc import Iterable, Iterator

from wiggum.engine.checkout import kinds
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.throw_away import ThrowAway
from wiggum.system import copying, files, secrets

MAX_FILES_COPIED = 10_000
MAX_BYTES_COPIED = 256 * 1024 * 1024


class Given(enum.Enum):
    """What a checkout made elsewhere gets, beyond what `setup` makes. Each includes those before it."""

    NOTHING = enum.auto()
    DEPENDENCIES = enum.auto()
    IGNORED_FILES = enum.auto()  # Those that are older than the work.
    LENT_FILES = enum.auto()


def give(checkout: Checkout, tree: ThrowAway, given: Given, work_began: float) -> None:
    if given is not Given.NOTHING:
        _give_dependencies(checkout, tree)
    if given is Given.IGNORED_FILES:
        could_be_work = [path for path in checkout.ownership.lent if not secrets.is_a_file_of_secrets(path)]
        _give_older_files(checkout, tree, work_began, less=could_be_work)
    if given is Given.LENT_FILES:
        _give_older_files(checkout, tree, work_began)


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
    paths = [*checkout.scanner.ignored, *checkout.ownership.scan.caches, *checkout.ownership.lent]
    return [path for path in paths if kinds.holds_dependencies(checkout.root, path)]


def in_no_commit(checkout: Checkout, work: Iterable[str]) -> list[str]:
    """All that a fresh checkout of the `work` would lack, whatever its name."""
    assert checkout.git
    ownership = checkout.ownership
    paths = {*checkout.scanner.ignored, *ownership.scan.caches, *ownership.lent}
    untracked = checkout.git.records("ls-files", "-z", "--others", "--directory", "--exclude-standard")
    empty_folders = [path for path in untracked if files.small_tree(checkout.full(path), 0, 0) == []]
    return sorted(paths.union(empty_folders).difference(work, checkout.bookkeeping))


def _give_dependencies(checkout: Checkout, tree: ThrowAway) -> None:
    for folder in dependency_folders(checkout):
        full = checkout.full(folder).rstrip("/")
        if kinds.is_a_virtualenv(checkout.root, folder):  # It knows its own path, so a copy would gain nothing.
            tree.link(full)
        elif files.is_folder(full):  # Through a link, a step such as `npm ci` would change the original.
            tree.copy_folder(full)
        else:
            tree.copy(full)


def _give_older_files(checkout: Checkout, tree: ThrowAway, work_began: float, less: Iterable[str] = ()) -> None:
    """Built output is left behind, and so is what has been written since the work began. A large folder is linked."""
    for path in in_no_commit(checkout, checkout.ownership.run_files.union(less)):
        if _is_harmless(checkout, path) or kinds.is_built(checkout.root, path):
            continue
        inside = files.small_tree(checkout.full(path), MAX_FILES_COPIED, MAX_BYTES_COPIED)
        if inside is None and not written_since(checkout, [path], work_began):
            tree.link(checkout.full(path))
        for full in inside or ():
            if not _was_written_since(checkout, full, work_began):
                tree.copy(full)


def written_since(checkout: Checkout, paths: Iterable[str], moment: float) -> list[str]:
    """A folder that was made since counts, though it be empty."""
    found = []
    for path in paths:
        below = (entry.path for _, entry in copying.walk(checkout.root, path.rstrip("/"), enters=lambda _: True))
        if any(_was_written_since(checkout, full, moment) for full in itertools.chain([checkout.full(path)], below)):
            found.append(path)
    return found


def _was_written_since(checkout: Checkout, full: str, moment: float) -> bool:
    """Copying the project has dated every file anew, so for one that is as it was copied, the original tells."""
    original = os.path.join(checkout.users_git.repo.root, checkout.relative(full)) if checkout.users_git else full
    is_as_copied = files.modified_at(original) == files.modified_at(full)
    return (files.changed_at(original if is_as_copied else full) or 0) >= moment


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
