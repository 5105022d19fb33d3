"""What the checks said before the work in hand. A `Check:` that is green already can prove nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.proof.baseline import Baseline
from wiggum.engine.proof.checks import CANNOT_START, Checks, verification_slot
from wiggum.engine.proof.findings import Finding, Kind


class Precheck:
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
                self._exit_codes[command] = self._checks.probe(command, "before", env).code
        self._checks.tidy_up()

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
