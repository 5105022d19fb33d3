"""The conflicts that a merge has left in the work. The agent may not be able to `git add`, so the files must tell."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from wiggum.engine.checkout import backups
from wiggum.system import files

_MARKER = re.compile(rb"(?m)^(?:<{7}|>{7}) ")


class Conflicts:
    def __init__(self, root: str) -> None:
        self.paths: dict[str, float | None] = {}  # One that has no markers is resolved when this time of it changes.
        self.saved_as: str | None = None  # The work, as it was before the merge, is set aside under this key.
        self._root = root

    def add(self, paths: Iterable[str]) -> None:
        for path in paths:
            self.paths[path] = None if self._is_marked(path) else self._changed_at(path)

    def add_if_marked(self, paths: Iterable[str]) -> None:
        """The agent began this merge itself, and may have resolved some of it."""
        self.add(filter(self._is_marked, paths))

    def clear(self) -> None:
        self.paths = {}
        self.saved_as = None

    @property
    def unresolved(self) -> list[str]:
        return [
            path for path, at in self.paths.items() if self._is_marked(path) or (at and self._changed_at(path) == at)
        ]

    def _is_marked(self, path: str) -> bool:
        return bool(_MARKER.search(backups.content(os.path.join(self._root, path)) or b""))

    def _changed_at(self, path: str) -> float | None:
        return files.changed_at(os.path.join(self._root, path))
