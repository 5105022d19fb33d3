"""Do the checks notice the work? If it has tests, one of them must fail an assertion on account of its code."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from wiggum.engine.checkout.swap import CannotSwap
from wiggum.engine.children import Ran
from wiggum.engine.proof import extra_files
from wiggum.engine.proof.change import Change, Claim
from wiggum.engine.proof.checks import CANNOT_START, QUICK, results_of
from wiggum.engine.proof.findings import Finding, Kind
from wiggum.engine.proof.reading import conventions, mutants
from wiggum.engine.proof.reading.failures import FailedTest, How
from wiggum.engine.proof.reading.mutants import Mutant
from wiggum.engine.proof.reading.own_tests import OwnTests
from wiggum.engine.proof.trials import Trial, Trials
from wiggum.runs.events import Grade
from wiggum.system.output import listed, one_line

MAX_MUTANTS = 5
MUTANT_SECONDS = 10  # Broken code may loop. It gets this long,
MUTANT_SLOWDOWN = 3  # and so many times as long as the real code took.


class Mark(NamedTuple):
    grade: Grade
    why: str  # These words follow the grade.


NOT_NOTICED = Mark("passing", "but no check is red without its code")


def grade(change: Change, trials: Trials) -> tuple[dict[str, Mark], list[Finding]]:
    """The mark of each claim, by its key, and what kept the work from being proven."""
    grader = _Grader(change, trials)
    return {claim.key: grader.mark(claim) for claim in change.claims}, list(dict.fromkeys(grader.findings))


def _proven_by(test: FailedTest) -> Mark:
    return Mark("proven", f"by `{one_line(test.name, 200)}`")


def _proven_alone(claim: Claim, command: str) -> Mark:
    is_a_tasks = claim.key and command in claim.checks
    return Mark("proven", "by its `Check:` alone" if is_a_tasks else f"by `{one_line(command, 200)}` alone")


class _Grader:
    def __init__(self, change: Change, trials: Trials) -> None:
        """The scripts that a claim's own checks run count as tests here, though no step may run them."""
        own_checks = [command for claim in change.claims for command in claim.checks]
        checks = trials.checks
        self._change = change
        self._checks = checks
        self._trials = trials
        self._split = change.split_of(change.files, own_checks) if own_checks else change.split
        self._own_tests = OwnTests(self._split)
        self._steps = checks.repeatable(sorted(checks.passed, key=checks.commands.index))
        self._without_code = {file.path: change.before for file in self._split.code}
        self.findings: list[Finding] = []

    def mark(self, claim: Claim) -> Mark:
        has_checks = claim.checks or self._checks.passed or self._checks.passed_final
        if not has_checks or not claim.is_provable:
            return Mark("unchecked", "as no check has judged it")
        if not self._split.code:
            return Mark("passing", "but it changed no code")
        named = self._checks.repeatable(claim.checks) if claim.checks else self._steps_for(claim)
        commands = [command for command in named if not self._checks.results(command).skipped_all]
        if named and not commands:
            self._doubt(claim, f"`{named[0]}` ran no test, or skipped every one.")
            return Mark("passing", "but no test ran")
        try:
            return self._with_tests(claim, commands) if self._split.tests else self._with_code_only(claim, commands)
        except CannotSwap as why:
            self.findings.append(Finding(Kind.NOT_TRIED, "", f"The checks were not run without the code: {why}."))
            return Mark("passing", "but its code could not be taken away")

    def _is_main(self, claim: Claim) -> bool:
        return claim is self._change.claims[0] and not claim.is_along

    def _steps_for(self, claim: Claim) -> list[str]:
        """A task that was only ticked along with another cannot take the credit for what the steps notice."""
        return self._steps if self._is_main(claim) else []

    def _turned_green(self, claim: Claim) -> list[str]:
        """A command that could not even start may have lacked a tool, and not the work."""
        commands = [*claim.checks, *(sorted(self._checks.passed) if self._is_main(claim) else ())]
        before = self._change.exit_codes_before
        were_red = [command for command in commands if before.get(command, 0) not in (0, *CANNOT_START)]
        return [command for command in were_red if not self._checks.results(command).skipped_all]

    def _doubt(self, claim: Claim, what: str, evidence: str = "") -> None:
        tests = self._tests_that_should_notice(claim) | self._own_tests.paths
        if self._is_main(claim) and tests:
            self.findings.append(Finding(Kind.WEAK_TEST, listed(tests), what, evidence))

    def _tests_that_should_notice(self, claim: Claim) -> set[str]:
        """These are the new tests, and the old ones whose editing was enough to turn a check green."""
        if not any(conventions.is_behaviour(file.path) for file in self._split.code):
            return set()
        tests = self._split.files_with_new_tests
        if self._turned_green(claim):
            tests |= {file.path for file in self._split.altered}
        return tests

    # With the code taken away.

    def _with_code_only(self, claim: Claim, commands: Sequence[str]) -> Mark:
        """Tests inside source files go away with the code, so only a broken line can show what they are worth."""
        noticed = self._turned_green(claim)
        if not noticed and not all(self._change.exit_codes_before.get(command) == 0 for command in commands):
            noticed = list(self._red_without_code(commands, self._without_code))
        mark = _proven_alone(claim, noticed[0]) if noticed else NOT_NOTICED
        if self._own_tests.paths and self._change.checkout.git:
            return self._with_broken_lines(claim, commands, [], otherwise=mark)
        return mark

    def _with_tests(self, claim: Claim, commands: Sequence[str]) -> Mark:
        red = self._red_without_code(commands, self._without_code) or self._red_after_a_build(claim, commands)
        failed = [test for ran in red.values() for test in results_of(ran).failed]
        for test in sorted(failed, key=lambda test: not self._own_tests.include(test)):
            if test.how is How.ASSERTION:
                return _proven_by(test)
        if not red:
            return NOT_NOTICED
        return self._with_broken_lines(claim, list(red), failed, otherwise=_proven_alone(claim, next(iter(red))))

    def _red_without_code(self, commands: Sequence[str], sources: Mapping[str, str]) -> dict[str, Ran]:
        if not commands:
            return {}
        if self._change.out_of_reach:
            raise CannotSwap(f"some of the work is in {listed(self._change.out_of_reach)}, which is not the run's")
        with self._trials.swapped(sources, "no-code") as trial:
            return self._red_in(trial, commands)

    def _red_in(self, trial: Trial, commands: Sequence[str]) -> dict[str, Ran]:
        """The first that is red. If that runs no tests, as a type check does not, also the first red one that does."""
        red: dict[str, Ran] = {}
        for command in commands:
            runs_tests = self._checks.results(command).is_readable
            ran = self._failure(trial, command) if runs_tests or not red else None
            if ran:
                red[command] = ran
            if ran and runs_tests:
                break
        return red

    def _failure(self, trial: Trial, command: str) -> Ran | None:
        """A failure may be flaky, unless it names a test of the work's own, or one that could not be loaded."""
        ran = trial.run(command)
        failed = results_of(ran).failed if ran.code else []
        is_sure = any(test.how is How.LOAD_ERROR or self._own_tests.include(test) for test in failed)
        if ran.code and not is_sure and not ran.timed_out:
            ran = trial.run(command)
        return ran if ran.code else None

    def _red_after_a_build(self, claim: Claim, commands: Sequence[str]) -> dict[str, Ran]:
        """A test may have passed on what was built from the real code. So build first, before blaming it."""
        if not commands or not self._is_main(claim) or not self._tests_that_should_notice(claim):
            return {}
        added = [file.path for file in self._split.code if file.is_new]
        outputs = dict.fromkeys(extra_files.built_from(self._change.checkout, added), "")
        steps = [step for step in self._steps if step not in commands]
        red = {}
        a_step_notices = False
        if outputs or steps:
            with self._trials.swapped({**self._without_code, **outputs}, "no-code") as trial:
                a_step_notices = any(trial.run(step).code for step in steps)
                red = self._red_in(trial, commands)
        if not red and not a_step_notices:
            names = ", ".join(f"`{command}`" for command in commands)
            evidence = f"With {listed(self._without_code)} as before the work, this still passes: {names}"
            self._doubt(claim, "The test passes without the code.", evidence)
        return red

    # With one line broken.

    def _with_broken_lines(
        self, claim: Claim, commands: Sequence[str], red_without_code: Sequence[FailedTest], otherwise: Mark
    ) -> Mark:
        """If this shows nothing, the mark is as `otherwise`, unless the new tests hold no assertion at all."""
        command = next(filter(self._can_judge_a_mutant, commands), "")
        names = {test.name for test in red_without_code}
        unnoticed = []
        for mutant in mutants.of(self._split.code, MAX_MUTANTS) if command else ():
            ran = self._run_with(mutant, command)
            failed = [test for test in results_of(ran).failed if test.how is not How.LOAD_ERROR]
            for test in failed:
                if test.how is How.ASSERTION and (test.name in names or self._own_tests.include(test)):
                    return _proven_by(test)
            if ran.code == 0 or failed:  # Otherwise it did not compile, or did not end.
                unnoticed.append((ran.code != 0, mutant.shown))
        if unnoticed:
            was_red, shown = min(unnoticed, key=lambda entry: entry[0])
            if was_red:
                shown += "\nTests did fail, but only by crashing, or they were not the work's own."
            self._doubt(claim, "A new line can be broken, and no assertion of the work's own tests fails.", shown)
            return Mark("passing", "but no assertion of its own tests noticed a broken line")
        if self._own_tests.assert_nothing:
            self._doubt(claim, "The new tests hold no assertion.")
            return Mark("passing", "but its tests assert nothing")
        return otherwise

    def _can_judge_a_mutant(self, command: str) -> bool:
        checks = self._checks
        return checks.results(command).is_readable and command not in checks.final and checks.seconds(command) <= QUICK

    def _run_with(self, mutant: Mutant, command: str) -> Ran:
        git = self._change.checkout.git
        assert git
        path = mutant.file.path
        mode = "100755" if os.access(self._change.checkout.full(path), os.X_OK) else "100644"
        blob = git("hash-object", "-w", "--stdin", stdin=mutant.text.encode())
        with self._trials.swapped({path: git.tree("", entries={path: f"{mode} {blob}"})}, "broken") as trial:
            return trial.run(command, MUTANT_SECONDS + MUTANT_SLOWDOWN * self._checks.seconds(command))
