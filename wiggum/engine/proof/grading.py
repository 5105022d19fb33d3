"""Do the checks notice the work? Something must be red without it, and green with it."""

from __future__ import annotations

from collections.abc import Sequence

from wiggum.engine.checkout.swap import CannotSwap
from wiggum.engine.proof import extra_files
from wiggum.engine.proof.change import Change, Claim
from wiggum.engine.proof.checks import CANNOT_START
from wiggum.engine.proof.findings import Finding, Kind
from wiggum.engine.proof.reading import conventions
from wiggum.engine.proof.trials import Trials
from wiggum.runs.events import Grade
from wiggum.system.output import listed


def grade(change: Change, trials: Trials) -> tuple[dict[str, Grade], list[Finding]]:
    """The grade of each claim, by its key, and any reason why the work could not be proven."""
    grader = _Grader(change, trials)
    return grader.grades(), grader.findings


class _Grader:
    def __init__(self, change: Change, trials: Trials) -> None:
        """The scripts that a claim's own checks run count as tests here, though no step may run them."""
        own_checks = [command for claim in change.claims for command in claim.checks]
        checks = trials.checks
        self._change = change
        self._checks = checks
        self._trials = trials
        self._split = change.split_of(change.files, own_checks) if own_checks else change.split
        self._steps = checks.repeatable(sorted(checks.passed, key=checks.commands.index))
        self._red_without_code: dict[str, bool] = {}
        self.findings: list[Finding] = []

    def grades(self) -> dict[str, Grade]:
        claims = self._change.claims
        known = {claim.key: self._grade_if_known(claim) for claim in claims}
        to_try = [claim for claim in claims if known[claim.key] is None]
        if to_try:
            try:
                self._take_the_code_away(to_try)
            except CannotSwap as why:
                self.findings.append(Finding(Kind.NOT_TRIED, "", f"The checks were not run without the code: {why}."))
        grades: dict[str, Grade] = {}
        for claim in claims:
            grades[claim.key] = known[claim.key] or ("proven" if self._is_noticed(claim) else "passing")
        return grades

    def _is_main(self, claim: Claim) -> bool:
        return claim is self._change.claims[0] and not claim.is_along

    def _commands(self, claim: Claim) -> list[str]:
        """A task that was only ticked along with another cannot take the credit for what the steps notice."""
        if claim.checks:
            return self._checks.repeatable(claim.checks)
        return self._steps if self._is_main(claim) else []

    def _grade_if_known(self, claim: Claim) -> Grade | None:
        """With None, only a run without the code can tell."""
        has_checks = claim.checks or self._checks.passed or self._checks.passed_final
        if not has_checks or not claim.is_provable:
            return "unchecked"
        if not self._split.code:
            return "passing"
        commands = self._commands(claim)
        if self._split.tests:
            return None if commands else "passing"
        if self._has_turned_green(claim):
            return "proven"
        was_green = all(self._change.exit_codes_before.get(command) == 0 for command in commands)
        return "passing" if was_green else None

    def _has_turned_green(self, claim: Claim) -> bool:
        """A command that could not even start may have lacked a tool, and not the work."""
        commands = set(claim.checks)
        if self._is_main(claim):
            commands |= self._checks.passed
        return any(self._change.exit_codes_before.get(command, 0) not in (0, *CANNOT_START) for command in commands)

    def _is_noticed(self, claim: Claim) -> bool:
        return any(self._red_without_code.get(command) for command in self._commands(claim))

    def _take_the_code_away(self, claims: Sequence[Claim]) -> None:
        if self._change.out_of_reach:
            raise CannotSwap(f"some of the work is in {listed(self._change.out_of_reach)}, which is not the run's")
        sources = {file.path: self._change.before for file in self._split.code}
        with self._trials.swapped(sources, "no-code") as trial:
            for claim in claims:
                for command in self._commands(claim):
                    if command not in self._red_without_code and not self._is_noticed(claim):
                        self._red_without_code[command] = trial.run(command).code != 0
        main = claims[0]
        tests = self._tests_that_should_notice(main)
        if not self._is_main(main) or self._is_noticed(main) or not tests:
            return
        if not self._is_noticed_after_a_build(main, sources):
            commands = ", ".join(f"`{command}`" for command in self._commands(main))
            evidence = f"With {listed(sources)} as before the work, this still passes: {commands}"
            self.findings.append(Finding(Kind.WEAK_TEST, listed(tests), "The test passes without the code.", evidence))

    def _tests_that_should_notice(self, claim: Claim) -> set[str]:
        """These are the new tests, and the old ones whose editing was enough to turn a check green."""
        if not any(conventions.is_behaviour(file.path) for file in self._split.code):
            return set()
        tests = self._split.files_with_new_tests
        if self._has_turned_green(claim):
            tests |= {file.path for file in self._split.altered}
        return tests

    def _is_noticed_after_a_build(self, claim: Claim, sources: dict[str, str]) -> bool:
        """A test may have passed on what was built from the real code. So build first, before blaming it."""
        added = [file.path for file in self._split.code if file.is_new]
        outputs = dict.fromkeys(extra_files.built_from(self._change.checkout, added), "")
        commands = self._commands(claim)
        steps = [step for step in self._steps if step not in commands]
        if not outputs and not steps:
            return False
        with self._trials.swapped({**sources, **outputs}, "no-code") as trial:
            a_step_notices = any(trial.run(step).code for step in steps)
            for command in commands:
                self._red_without_code[command] = trial.run(command).code != 0
        return a_step_notices or self._is_noticed(claim)
