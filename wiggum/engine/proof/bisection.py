"""A slow step is red on the finished work. Was it red at the start, and if not, which commit first broke it?

Each commit is tried in a throw-away checkout, which is given what the checkout has beside its commits.
"""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Iterator
from functools import cached_property

from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.ending import Failed
from wiggum.engine.proof import old_tests
from wiggum.engine.proof.affected import Affected
from wiggum.engine.proof.checks import CANNOT_START, Checks
from wiggum.engine.proof.extra_files import Given
from wiggum.engine.proof.trials import CannotTell, Trials
from wiggum.system.git import GitError, excluding

_COUNT_OR_TIME = re.compile(r"\b\d[\d.]*m?s?\b")


def _failures_in(output: str) -> set[str]:
    return {_COUNT_OR_TIME.sub("", line).strip(" =") for line in old_tests.lines_of_failure(output.split("\n"))}


class Bisection:
    def __init__(self, checkout: Checkout, checks: Checks, command: str) -> None:
        origin = checkout.run.recorder.state.origin
        self._checkout = checkout
        self._checks = checks
        self._command = command
        self._start = origin["head"] if origin else ""
        self._began = origin["t"] if origin else 0.0
        self._affected = Affected(checkout, "changed-then")
        self._start_is_green = False

    def failed_so_at_the_start(self, output: str) -> bool:
        """Was it red then, in every test that `output` says has failed? The ending says what was found."""
        if not self._start:
            return False
        with self._remarking_on_trouble():
            has_no_work = not self._commits and not self._checkout.ownership.run_files
            output_then = output if has_no_work else self._failure_at(self._start, runs=2)
            if output_then is None:
                self._start_is_green = True
                return False
            is_the_same = _failures_in(output) <= _failures_in(output_then)
            upshot = "so that is not this run's fault" if is_the_same else "but more has failed since"
            news = f"`{self._command}` was red on the starting commit {self._start[:7]} too, {upshot}."
            self._checkout.run.recorder.remark(news)
            return is_the_same
        return False

    def first_red_commit(self) -> str:
        """It is "" if the start was not seen to be green, or if no commit is red."""
        if not self._start_is_green:
            return ""
        with self._remarking_on_trouble():
            low, high = 0, len(self._commits)  # The answer is at `low` or after it, and at `high` or before it.
            while low < high:
                middle = (low + high) // 2
                if self._failure_at(self._commits[middle]) is None:
                    low = middle + 1
                else:
                    high = middle
            if low == len(self._commits):
                raise CannotTell("no commit is red by itself, so look at the uncommitted and ignored files")
            if self._failure_at(self._commits[low]) is None:
                raise CannotTell(f"it is flaky, and both failed and passed on {self._commits[low][:7]}")
            return self._commits[low]
        return ""

    @cached_property
    def _commits(self) -> list[str]:
        """Oldest first, less those that change only the plan or the summary."""
        git = self._checkout.git
        assert git
        left_out = excluding(self._checkout.bookkeeping_in_tree)
        return git(
            "rev-list", "--reverse", "--first-parent", f"{self._start}..{self._checkout.head}", "--", ".", *left_out
        ).split()

    @contextlib.contextmanager
    def _remarking_on_trouble(self) -> Iterator[None]:
        try:
            yield
        except (CannotTell, Failed, GitError, OSError) as error:
            self._checkout.run.recorder.remark(f"What broke `{self._command}` could not be traced: {error}.")

    def _failure_at(self, commit: str, runs: int = 1) -> str | None:
        """Its output, if each of these runs fails. The steps before it run first, as they may build what it needs."""
        checkout = self._checkout
        checks = self._checks
        trials = Trials(checkout, checks, self._affected.env(self._start, commit, ()))
        steps = checks.repeatable([*checks.commands, *checks.final])
        with trials.elsewhere(commit, "earlier", Given.LENT_FILES, self._began) as trial:
            for step in itertools.takewhile(lambda step: step != self._command, steps):
                trial.run(step)
            for _ in range(runs):
                ran = trial.run(self._command)
                if ran.code == 0:
                    return None
        if ran.code in CANNOT_START and commit == self._start:
            raise CannotTell("it cannot start in a checkout of the starting commit")
        return ran.output.replace(trial.root, checkout.root)
