"""The files beside the committed ones, on which a check may have leant."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Iterator

from wiggum.engine.checkout.checkout import Checkout
from wiggum.system import files
from wiggum.system.patterns import any_of

MAX_FILES_LOOKED_AT = 10_000  # This many files of an ignored folder are asked for their age.
MAX_BYTES_COPIED = 256 * 1024 * 1024

_DEPENDENCIES = any_of(
    "node_modules bower_components .venv* venv* .direnv *.egg-info .eggs vendor .bundle .yarn .pnp.* deps _build Pods"
)
# wiggum's own files, caches, and what editors and agents keep.
_HARMLESS = any_of(
    """
    .wiggumrc .wiggum .ralph *.wiggum-tmp
    __pycache__ *.py[co] .*cache .tox .nox .hypothesis .coverage* coverage coverage.xml htmlcov .nyc_output *.log
    .gradle .next .turbo .dart_tool target *.tsbuildinfo *.o *.class
    .idea .vscode .claude .codex .opencode .pi .husky .DS_Store *.swp *~
    """
)


def _ignored(checkout: Checkout) -> list[str]:
    """A folder ends with a slash, and stands for all that it holds."""
    return [path for path in checkout.scanner.ignored if not _is_harmless(checkout, path)]


def _is_harmless(checkout: Checkout, path: str) -> bool:
    return _holds_dependencies(checkout, path) or path in checkout.bookkeeping or bool(_HARMLESS.fullmatch(path))


def _holds_dependencies(checkout: Checkout, path: str) -> bool:
    is_a_virtualenv = os.path.exists(os.path.join(checkout.full(path), "pyvenv.cfg"))
    return is_a_virtualenv or bool(_DEPENDENCIES.fullmatch(path))


def dependency_folders(checkout: Checkout) -> list[str]:
    paths = [*checkout.scanner.ignored, *checkout.ownership.user_files]
    return [path for path in paths if _holds_dependencies(checkout, path)]


def could_have_helped(checkout: Checkout, work: Iterable[str]) -> list[str]:
    """The ignored files, and the uncommitted ones that are not part of the `work`."""
    uncommitted = checkout.ownership.user_files.difference(work)
    return sorted([*_ignored(checkout), *(path for path in uncommitted if not _is_harmless(checkout, path))])


def files_to_copy(checkout: Checkout, paths: Iterable[str]) -> list[str] | None:
    """The files at and below these paths, or None if they are too many or too large."""
    found = []
    size = 0
    for path in paths:
        for full in _files_at(checkout.full(path)):
            found.append(checkout.relative(full))
            if os.path.isfile(full):
                size += os.lstat(full).st_size
            if len(found) > MAX_FILES_LOOKED_AT or size > MAX_BYTES_COPIED:
                return None
    return found


def _files_at(full: str) -> Iterator[str]:
    """A link counts as a file, wherever it leads."""
    if os.path.islink(full) or not os.path.isdir(full):
        yield full
        return
    for name in files.names(full):
        yield from _files_at(os.path.join(full, name))


def written_since(checkout: Checkout, paths: Iterable[str], moment: float) -> list[str]:
    return [path for path in paths if any(at > moment for at in _times(checkout.full(path)))]


def _times(full: str) -> Iterator[float]:
    yield files.changed_at(full) or 0
    looked_at = 0
    for folder, _, names in os.walk(full):
        for name in names:
            yield files.changed_at(os.path.join(folder, name)) or 0
        looked_at += len(names)
        if looked_at > MAX_FILES_LOOKED_AT:
            return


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
