"""WIGGUM_BASE and WIGGUM_CHANGED, by which a check can test only what the work affects."""

from __future__ import annotations

import os
from collections.abc import Iterable

from wiggum.engine.checkout.checkout import Checkout
from wiggum.system import files


class Affected:
    def __init__(self, checkout: Checkout, file_name: str = "changed") -> None:
        self._checkout = checkout
        self._path = os.path.join(checkout.scratch, file_name)
        self._committed: tuple[str, str, list[str]] = ("", "", [])  # from this base, to this head
        self._written: list[str] | None = None

    def env(self, base: str, head: str, uncommitted: Iterable[str]) -> dict[str, str]:
        """The file has a path on each line, from the project's folder. The plan and the summary are not in it."""
        checkout = self._checkout
        if checkout.git and self._committed[:2] != (base, head):
            self._committed = (base, head, checkout.git.changed(base, head))
        paths = {*self._committed[2], *uncommitted} - checkout.bookkeeping
        lines = sorted(checkout.from_cwd(path) + "\n" for path in paths if "\n" not in path)
        if lines != self._written:
            files.replace(self._path, os.fsencode("".join(lines)), durable=False)
            self._written = lines
        return {"WIGGUM_BASE": base, "WIGGUM_CHANGED": self._path}
