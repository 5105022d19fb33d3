"""The tests that some work has added or changed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from wiggum.engine.checkout.changes import FileChange
from wiggum.engine.proof.reading import cases, conventions, syntax
from wiggum.engine.proof.reading.failures import FailedTest
from wiggum.engine.proof.reading.split import Split

_ASSERTION = re.compile(
    r"""(?ix) assert | \bexpect | \bshould | \bmust_ | \b(?:raises?|throws?|panic|exit|warns)\b
    | \b(?:t|tt|require|is)\.(?!run|parallel|helper|log|cleanup|tempdir|setenv|skip)\w+\(
    | \.(?:ok|\w*equals?)\( | \b(?:check|verify|ensure|compare|fail)\w*[(!]"""
)
_IMPORT = re.compile(r"(?m)^ *(?:import *\{[^}]*\}|import\b|from |use |(?:const|let|var) .*\brequire\()[^;\n]*")
_SHELL_THAT_CANNOT_FAIL = re.compile(r"\s*(?:#.*|true|:|exit 0|echo [^|;&]*|set -\w+)?\s*")


def is_named(name: str, failed: FailedTest) -> bool:
    """A runner puts a test's class, suite and parameters around its name."""
    return bool(name and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", failed.name))


class OwnTests:
    def __init__(self, split: Split) -> None:
        self._files = [file for file in split.changes if split.holds_cases(file) and file.exists]
        self._cases = {file.path: _added_or_changed(file) for file in self._files}
        self._test_files = [file for file in self._files if file in split.tests or self._cases[file.path]]

    @property
    def paths(self) -> set[str]:
        return {path for path, own in self._cases.items() if own}

    def include(self, failed: FailedTest) -> bool:
        is_in_a_new_file = any(file.is_new and file.name == os.path.basename(failed.file) for file in self._test_files)
        return is_in_a_new_file or any(is_named(case.name, failed) for own in self._cases.values() for case in own)

    @property
    def assert_nothing(self) -> bool:
        """A fixture or a snapshot may be what an old test asserts, so work that changes one is not doubted."""
        has_a_test = self.paths or any(conventions.is_named_as_a_test(file.path) for file in self._test_files)
        return bool(has_a_test) and not any(map(self._may_assert, self._test_files))

    def _may_assert(self, file: FileChange) -> bool:
        if not conventions.is_source(file.path):
            return True
        if file.name.endswith((".sh", ".bash", ".bats")):
            new_lines = set(file.new_text.split("\n")).difference(file.old_text.split("\n"))
            return not all(map(_SHELL_THAT_CANNOT_FAIL.fullmatch, new_lines))
        own = self._cases[file.path]
        texts = [case.body for case in own]
        if not cases.lives_inside_source(file.path):  # What lies outside all tests may be a helper that asserts.
            names = {case.name for case in cases.find(file.path, file.new_text)}
            texts.append(_IMPORT.sub("", cases.without(file.path, file.new_text, names)))
        return _any_asserts(file.path, texts)


def _added_or_changed(file: FileChange) -> list[cases.Case]:
    old = {(case.name, case.body.strip()) for case in cases.find(file.path, file.old_text)}
    return [case for case in cases.find(file.path, file.new_text) if (case.name, case.body.strip()) not in old]


def _any_asserts(path: str, texts: Iterable[str]) -> bool:
    return any(_ASSERTION.search(syntax.only_code(path, text)) for text in texts)
