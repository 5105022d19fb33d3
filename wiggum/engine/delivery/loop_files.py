"""The files in `.ralph/` go both ways: the user's edits reach the next call, and the agent's come back."""

from __future__ import annotations

import os
from collections.abc import Iterator

from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.ownership import Author
from wiggum.runs import place
from wiggum.system import copying, files


class LoopFiles:
    def __init__(self, copy: Checkout, folder: Checkout) -> None:
        self._copy = copy
        self._folder = folder
        beside = {cwd for cwd in (copy.run.cwd, os.getcwd()) if files.inside(cwd, folder.root)}
        self._tops = [folder.relative(os.path.join(cwd, place.LOOPS)) for cwd in beside]
        self._seen = {path: folder.scanner.digest(path) for path in self._paths()}

    def _paths(self) -> Iterator[str]:
        """A task file goes both ways as a plan, and the agent has no use for a log."""
        for root in (self._copy.root, self._folder.root):
            for top in self._tops:
                for path, entry in copying.walk(root, top, enters=lambda _: True):
                    is_ours = path in self._copy.bookkeeping or path.endswith((*place.SIDECARS, files.TEMPORARY))
                    if not is_ours and not entry.is_dir(follow_symlinks=False):
                        yield path

    def exchange(self) -> None:
        """Where both have changed a file, the user's version stands."""
        copy, folder = self._copy, self._folder
        ownership = copy.ownership
        brought = set()
        for path in {*self._paths(), *self._seen}:
            theirs, ours = folder.scanner.digest(path), copy.scanner.digest(path)
            if theirs != ours and theirs != self._seen.get(path, ""):
                copying.over(folder.full(path), copy.full(path))
                brought.add(path)
            elif theirs != ours and ours and self._is_in_no_commit(path):
                copying.over(copy.full(path), folder.full(path))
                ownership.lend(ownership.lent.keys() & {path})
            self._seen[path] = folder.scanner.digest(path)
        if brought:
            scan = copy.scanner.scan()
            ownership.lend(brought.intersection(scan.files) - ownership.run_files)
            copy.rescan(Author.TOOL, scan)

    def _is_in_no_commit(self, path: str) -> bool:
        assert self._copy.git
        return path in self._copy.ownership.lent or self._copy.git.ignores(path)
