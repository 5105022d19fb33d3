"""Do the old tests still pass? The steps run on the new code, with the tests as they were."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from wiggum.engine.checkout.changes import FileChange
from wiggum.engine.children import Ran
from wiggum.engine.proof.findings import Finding, Kind
from wiggum.engine.proof.reading.split import Role, Split
from wiggum.engine.proof.trials import Trials
from wiggum.plan.model import digest
from wiggum.system.output import listed, printable

LINES_OF_EVIDENCE = 12
CHARACTERS_A_LINE = 200

_FAILED_TEST = re.compile(
    r"""
      \b[1-9]\d*\ (?:failed|failing|failures?)\b | \b(?:[Ff]ail(?:ed|ures)?:?\ +|failures=)[1-9]
    | ^\s*(?:FAILED|FAIL:|ERROR:\ test|ERROR\ \S+\.py|not\ ok|---\ FAIL) | AssertionError | Assertion\ .*\ failed
    """,
    re.VERBOSE,
)
_ABOUT_COVERAGE = re.compile(r"(?i)cover(?:age|ed)")


class Failure(NamedTuple):
    command: str
    ran: Ran


class OldTests:
    def __init__(self, trials: Trials, split: Split, sources: Mapping[str, str]) -> None:
        """`sources` says which commit has the old version of each test. A test that is not in it stays as it is."""
        self._trials = trials
        self._split = split
        self._sources = sources
        self._altered = [change for change in split.altered if change.path in sources]

    def first_failure(self, steps: Sequence[str]) -> Failure | None:
        """Taking the new tests away may by itself turn a step red, as under a coverage floor. That does not count."""
        unexplained = []
        for failure in self._failures(steps, self._sources):
            if _failed_tests(failure.ran):
                return failure
            unexplained.append(failure.command)
        if not unexplained or not self._altered:
            return None
        with_new_tests_kept = {change.path: self._sources[change.path] for change in self._altered}
        setup_changed = any(self._split.role(change) is Role.SETUP for change in self._altered)
        for failure in self._failures(unexplained, with_new_tests_kept):
            if setup_changed or _failed_tests(failure.ran) or not _ABOUT_COVERAGE.search(failure.ran.output):
                return failure
        return None

    def _failures(self, steps: Sequence[str], sources: Mapping[str, str]) -> list[Failure]:
        """A red step gets a second run, in case it is flaky."""
        failures = []
        with self._trials.swapped(sources, "old-tests") as trial:
            for step in steps:
                ran = trial.run(step)
                if ran.code and not ran.timed_out:
                    ran = trial.run(step)
                if ran.code:
                    failures.append(Failure(step, ran))
        return failures

    def finding(self, failure: Failure) -> Finding:
        suspects = self._suspects(failure)
        what = f"An old test now fails: `{failure.command}` is red with the tests as they were."
        mark = digest(repr([(change.path, change.new_text) for change in suspects]))
        return Finding(Kind.OLD_TEST, listed(change.path for change in suspects), what, evidence(failure.ran), mark)

    def _suspects(self, failure: Failure) -> list[FileChange]:
        """The files whose change hid the failure, as far as the output tells."""
        candidates = self._altered or [change for change in self._split.tests if change.path in self._sources]
        failed = "\n".join(_failed_tests(failure.ran))
        return [change for change in candidates if change.name in failed] or candidates


def _failed_tests(ran: Ran) -> list[str]:
    """The lines of a command's output that tell of a failed test. They may be far from its end."""
    with open(ran.transcript, errors="replace", encoding="utf-8") as file:
        lines = [printable(line[:CHARACTERS_A_LINE]).rstrip() for line in file]
    return [line for line in lines if _FAILED_TEST.search(line)]


def evidence(ran: Ran) -> str:
    lines = _failed_tests(ran) or [line[:CHARACTERS_A_LINE] for line in ran.output.split("\n") if line.strip()]
    return "\n".join(lines[-LINES_OF_EVIDENCE:]) or f"It printed nothing, and exited with code {ran.code}."
