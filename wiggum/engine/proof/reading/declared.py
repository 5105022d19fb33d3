"""The changes to old tests that a task's `Breaks:` line allows."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence

from wiggum.engine.checkout.changes import FileChange
from wiggum.engine.proof.findings import Finding, Kind
from wiggum.engine.proof.reading import cases
from wiggum.engine.proof.reading.split import Split
from wiggum.plan.order import covers
from wiggum.system.output import listed

_BEFORE_A_NAME = re.compile(r"::| > ")  # as pytest and Vitest print it


class Declared:
    def __init__(self, entries: Sequence[str], from_cwd: Callable[[str], str]) -> None:
        """An entry is a path, PATH::TEST, PATH::CLASS, PATH::CLASS::TEST, or just the name of a test."""
        self._entries = entries
        self._from_cwd = from_cwd

    def _names(self, entry: str, change: FileChange) -> bool:
        return entry == change.name or covers(entry, self._from_cwd(change.path))

    def _wanted_in(self, change: FileChange) -> Iterator[tuple[str, str]]:
        """The last name of each entry that may mean this file, after the name before it."""
        for entry in self._entries:
            path, *inside = _BEFORE_A_NAME.split(entry)
            *modules, last = entry.split(".")  # as unittest prints it
            if not inside:
                yield "", entry
                if len(modules) == 1 or os.path.splitext(change.name)[0] in modules:
                    yield modules[-1], last
            elif self._names(path, change):
                yield [path, *inside][-2], inside[-1]

    def _tests_in(self, change: FileChange) -> set[str]:
        """The old tests of this file that are named one by one, or by their class."""
        wanted = list(self._wanted_in(change))
        tests = cases.names_with_classes(change.path, change.old_text) if wanted else []
        classes = {owner for owner, _ in tests if owner}
        names = set()
        for outer, last in wanted:
            for owner, name in tests:
                if owner and (last == owner or (outer, last) == (owner, name)):
                    names.add(f"{owner}::{name}")
                elif last == name and outer not in classes:
                    names.add(name)
        return names

    def _rest(self, change: FileChange) -> FileChange | None:
        """What is left of the change without its declared part."""
        if any(self._names(entry, change) for entry in self._entries):
            return None
        names = self._tests_in(change)
        if not names:
            return change
        old_text = cases.without(change.path, change.old_text, names)
        if not change.exists and not cases.find(change.path, old_text):
            return None
        return change._replace(old_text=old_text, new_text=cases.without(change.path, change.new_text, names))

    def rest_of(self, changes: Sequence[FileChange]) -> list[FileChange]:
        return [rest for rest in map(self._rest, changes) if rest]

    def covers(self, change: FileChange) -> bool:
        """Whether all else that it does is to add tests."""
        rest = self._rest(change)
        if rest is change:
            return False
        return rest is None or cases.changes_only_imports(rest) or cases.only_adds_tests(rest)

    def findings(self, split: Split) -> Iterator[Finding]:
        with_old_tests = [change for change in split.code if cases.lives_inside_source(change.path) and change.existed]
        for change in (*split.altered, *with_old_tests):
            rest = self._rest(change)
            if rest is None:
                yield Finding(Kind.DECLARED_BREAK, change.path, "It was changed, as a Breaks: line allows.")
            elif rest is not change:
                what = f"A Breaks: line allows its change to {listed(self._tests_in(change))}."
                if change in split.altered and not self.covers(change):
                    what += " More of the file has changed, so all of it was run as it was."
                yield Finding(Kind.DECLARED_BREAK, change.path, what)
