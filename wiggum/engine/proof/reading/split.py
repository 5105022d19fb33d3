"""Splitting a change in two. Tests are whatever judges the work, and the rest is code."""

from __future__ import annotations

import enum
import os
import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from wiggum import config
from wiggum.engine.checkout.changes import FileChange, text_on_disk
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.proof.reading import cases, conventions, mixed
from wiggum.engine.proof.reading.scripts import Reach
from wiggum.system import patterns


class Role(enum.Enum):
    CODE = enum.auto()
    TEST = enum.auto()  # It is a test file, a fixture or a snapshot.
    SETUP = enum.auto()  # It sets up a runner or a linter, or holds a script or a target that a check runs.


class Split:
    def __init__(self, checkout: Checkout, changes: Sequence[FileChange], commands: Iterable[str]) -> None:
        """`commands` are the checks whose scripts and targets count as tests."""
        self.changes = changes
        self._checkout = checkout
        self._by_path = {change.path: change for change in changes}
        self._come_or_gone = {_stem(change.path) for change in changes if _is_code_that_came_or_went(change)}
        self._named_in_settings = patterns.matcher(checkout.run.settings.tests)
        self._scripts: set[str] = set()
        self._entries: dict[str, set[str]] = {}
        if changes:
            self._follow(list(commands))
        self._roles = {change.path: self._role(change) for change in changes}

    def role(self, change: FileChange) -> Role:
        return self._roles[change.path]

    @property
    def code(self) -> list[FileChange]:
        return [change for change in self.changes if self.role(change) is Role.CODE]

    @property
    def tests(self) -> list[FileChange]:
        return [change for change in self.changes if self.role(change) is not Role.CODE]

    @cached_property
    def altered(self) -> list[FileChange]:
        """The changes to tests that do more than add some."""
        return [change for change in self.tests if not self.only_adds(change)]

    def only_adds(self, change: FileChange) -> bool:
        return self.role(change) is Role.TEST and (change.is_new or cases.only_adds_tests(change))

    def holds_cases(self, change: FileChange) -> bool:
        return self.role(change) is Role.TEST or cases.lives_inside_source(change.path)

    @cached_property
    def cases(self) -> cases.Difference:
        return cases.compare(change for change in self.changes if self.holds_cases(change))

    @property
    def files_with_new_tests(self) -> set[str]:
        """Those inside source files are left out, since they go away with the code."""
        tests = {change.path: change for change in self.tests}
        found = {case.path for case in self.cases.added if case.path in tests}
        moved = {change.old_text for change in tests.values() if not change.exists}
        for path, change in tests.items():
            is_plain_script = conventions.is_named_as_a_test(path) and not cases.find(path, change.new_text)
            has_grown = change.new_text.startswith(change.old_text) and change.new_text != change.old_text
            if is_plain_script and has_grown and change.new_text not in moved:
                found.add(path)
        return found

    def _follow(self, commands: list[str]) -> None:
        """A script counts if the checks reached it before the work, or reach it now."""
        folder = self._checkout.relative(self._checkout.cwd)
        for read in (self._old_text, self._new_text):
            reach = Reach(read)
            for command in commands:
                reach.follow(command, folder)
            self._scripts |= reach.scripts
            for path, entries in reach.entries.items():
                self._entries.setdefault(path, set()).update(entries)

    def _old_text(self, path: str) -> str:
        return self._by_path[path].old_text if path in self._by_path else self._new_text(path)

    def _new_text(self, path: str) -> str:
        full = self._checkout.full(path)
        return text_on_disk(full) if os.access(full, os.R_OK) else ""

    def _role(self, change: FileChange) -> Role:
        path = change.path
        if conventions.is_runner_settings(path) or conventions.is_lint_settings(path) or change.name == config.NAME:
            return Role.SETUP
        if self._changes_a_judging_part(change):
            return Role.SETUP
        if path in self._scripts and not conventions.is_named_as_a_test(path):
            return Role.SETUP
        if conventions.is_test(self._checkout.from_cwd(path)) or self._is_named_in_settings(path):
            return Role.TEST
        return Role.CODE

    def _is_named_in_settings(self, path: str) -> bool:
        return bool(self._named_in_settings.fullmatch(self._checkout.from_cwd(path)))

    def _changes_a_judging_part(self, change: FileChange) -> bool:
        entries = self._entries.get(change.path, set())
        before, after = (
            self._words(mixed.runner_part(change.path, text, entries) + mixed.lint_part(change.path, text))
            for text in (change.old_text, change.new_text)
        )
        return before != after

    def _words(self, part: str) -> list[str]:
        """A rule that only gains or loses the name of a source file judges as it did before."""
        return [word for word in part.split() if "." not in word or _stem(word) not in self._come_or_gone]


def _is_code_that_came_or_went(change: FileChange) -> bool:
    return change.existed != change.exists and not conventions.is_test(change.path)


def _stem(path: str) -> str:
    return re.sub(r"\.\w+$", "", os.path.basename(path))
