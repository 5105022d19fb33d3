"""Do the old tests still pass? The steps run on the new code, with the tests as they were."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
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
    | ^\s*FAIL\ +\S+\.\w | ^test\ .*\ FAILED$  # These name the file for jest, and the test for cargo.
    """,
    re.VERBOSE,
)
_ABOUT_COVERAGE = re.compile(r"(?i)cover(?:age|ed)")
_COVERAGE_SETTING = re.compile(r"(?i)cov|nyc|c8|\.taprc")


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
        short_of_coverage = []
        for failure in self._failures(steps, self._sources):
            if _failed_tests(failure.ran):
                return failure
            if _ABOUT_COVERAGE.search(failure.ran.output):
                short_of_coverage.append(failure.command)
            else:
                unexplained.append(failure.command)
        return self._with_new_files_kept(unexplained) or self._under_the_old_floor(short_of_coverage)

    def _with_new_files_kept(self, steps: Sequence[str]) -> Failure | None:
        failures = self._failures_with_restored(steps, self._altered)
        return failures[0] if failures else None

    def _under_the_old_floor(self, steps: Sequence[str]) -> Failure | None:
        """Today's tests must reach the coverage that was asked for. One that needs the new settings shows nothing."""
        settings = [change for change in self._altered if self._may_set_a_floor(change)]
        for failure in self._failures_with_restored(steps, settings):
            if not _failed_tests(failure.ran):
                return failure
        return None

    def _may_set_a_floor(self, change: FileChange) -> bool:
        if self._split.role(change) is not Role.SETUP:
            return False
        return any(_COVERAGE_SETTING.search(text) for text in (change.name, change.old_text, change.new_text))

    def _failures_with_restored(self, steps: Sequence[str], changes: Sequence[FileChange]) -> list[Failure]:
        if not steps or not changes:
            return []
        return self._failures(steps, {change.path: self._sources[change.path] for change in changes})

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
        return lines_of_failure(file)


def lines_of_failure(output: Iterable[str]) -> list[str]:
    lines = (printable(line)[:CHARACTERS_A_LINE].rstrip() for line in output)
    return [line for line in lines if _FAILED_TEST.search(line)]


def evidence(ran: Ran) -> str:
    lines = _failed_tests(ran) or [line[:CHARACTERS_A_LINE] for line in ran.output.split("\n") if line.strip()]
    return "\n".join(lines[-LINES_OF_EVIDENCE:]) or f"It printed nothing, and exited with code {ran.code}."
