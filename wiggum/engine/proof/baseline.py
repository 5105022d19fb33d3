"""What the checks said before the work. It need not answer for a step that was red."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.proof.checks import CANNOT_START, Checks, results_of, verification_slot
from wiggum.engine.proof.findings import Finding, Kind
from wiggum.engine.proof.reading.failures import How
from wiggum.engine.recorder import Recorder
from wiggum.runs import events


class Baseline:
    """What is red at one workspace's own base. It advances when work lands."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._red = frozenset[str]()
        self._failing = frozenset[str]()
        self.passed_in_hand: set[str] = set()
        self._given_up_on: set[str] = set()  # All the workspaces of a run share this set.

    @property
    def red(self) -> frozenset[str]:
        """The checks that may be excused. One that has passed on the work in hand must pass again."""
        return self._red.difference(self.passed_in_hand)

    @property
    def failing(self) -> frozenset[str]:
        """All that are red at the base, whether or not they may be excused."""
        return self._failing

    @property
    def excused(self) -> frozenset[str]:
        """The red checks that have had their round of fixes. They hold back no commit."""
        return self.red.intersection(self._given_up_on)

    def measure(self, red: Iterable[str], passed: Iterable[str], is_of_the_base: bool, may_excuse: bool) -> None:
        """Take in the run's first checks. One that has ever passed for this plan is never excused."""
        self.advance(passed)
        self._red = frozenset(red).difference(self._recorder.state.green)
        self._failing = frozenset(red) if is_of_the_base else self._red
        if not may_excuse:
            self._red = frozenset()

    def advance(self, passed: Iterable[str]) -> None:
        """These checks pass on what is now the base."""
        green = frozenset(passed)
        self._red -= green
        self._failing -= green
        for_the_first_time = green.difference(self._recorder.state.green)
        if for_the_first_time:
            self._recorder.emit(events.Green(type="green", commands=sorted(for_the_first_time)))

    def hold_work_to(self, passed: Iterable[str]) -> None:
        """These checks pass on the work in hand, which has not landed yet."""
        self.passed_in_hand.update(passed)

    def forget_work(self) -> None:
        """The work in hand has left the tree."""
        self.passed_in_hand = set()

    def excuse(self, command: str) -> None:
        self._given_up_on.add(command)
        self._recorder.warn(
            f"`{command}` was red before the run and still is. It will not hold back commits until it passes."
        )

    def follow(self, other: Baseline) -> None:
        """This workspace has moved to the commit that `other` describes."""
        self._red = other._red
        self._failing = other._failing
        self._given_up_on = other._given_up_on


class Precheck:
    """What a task's own checks said before its work. A `Check:` that is green already can prove nothing."""

    def __init__(self, checkout: Checkout, checks: Checks, baseline: Baseline) -> None:
        self._checkout = checkout
        self._checks = checks
        self._baseline = baseline
        self._exit_codes: dict[str, int] = {}

    @property
    def exit_codes(self) -> dict[str, int]:
        """The baseline answers for the project's own steps."""
        steps = {step: int(step in self._baseline.failing) for step in self._checks.commands}
        return {**self._exit_codes, **steps}

    def forget(self) -> None:
        """The work in hand has a new base."""
        self._exit_codes = {}

    def run(self, commands: Sequence[str], env: Mapping[str, str]) -> None:
        """With work in the tree, it is too late to ask."""
        checkout = self._checkout
        if self._has_work_in_hand():
            return
        self.forget()
        unknown = [command for command in self._checks.runnable(commands) if command not in self._checks.commands]
        if not unknown:
            return
        with verification_slot(checkout.run):
            for command in unknown:
                self._exit_codes[command] = self._exit_code(command, env)
        self._checks.tidy_up()

    def _exit_code(self, command: str, env: Mapping[str, str]) -> int:
        """One failure may be flaky, unless the command could not even get to a test."""
        ran = self._checks.probe(command, "before", env)
        if ran.code in (0, *CANNOT_START) or ran.timed_out:
            return ran.code
        results = results_of(ran)
        lacks_its_tests = results.skipped_all or any(test.how is How.LOAD_ERROR for test in results.failed)
        return ran.code if lacks_its_tests else self._checks.probe(command, "before", env).code

    def _has_work_in_hand(self) -> bool:
        checkout = self._checkout
        if checkout.makes_commits:
            return checkout.unproven
        changed = checkout.scanner.changed(checkout.ownership.start, checkout.ownership.scan)
        return bool(changed & checkout.ownership.run_files)

    def was_red(self, commands: Sequence[str]) -> bool:
        return any(self.exit_codes.get(command) for command in commands)

    def weaknesses(self, commands: Sequence[str]) -> list[Finding]:
        found = []
        for command in commands:
            code = self.exit_codes.get(command)
            if code == 0:
                found.append(Finding(Kind.WEAK_CHECK, "", f"The Check: `{command}` was green before the task."))
            elif code in CANNOT_START:
                what = f"The Check: `{command}` could not start before the task (exit code {code})."
                found.append(Finding(Kind.WEAK_CHECK, "", what))
        return found
