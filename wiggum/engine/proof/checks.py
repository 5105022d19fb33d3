"""The waterfall of `verify` and `autofix` steps, and the `Check:` lines of tasks."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping

from wiggum.config import Check
from wiggum.engine.checkout.checkout import AGENT, CHECK, Checkout, Rejection
from wiggum.engine.checkout.lock import verification_slot
from wiggum.runs import events
from wiggum.system import child

MAX_COMMAND_CHARACTERS = 30_000


def parses(command: str) -> bool:
    return len(command) <= MAX_COMMAND_CHARACTERS and child.capture(child.shell(command, "-n")).code == 0


class Checks:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout, self._run = checkout, checkout.run
        self.steps = () if self._run.settings.skip_verify else self._run.settings.verify
        self.ignored: set[str] = set()  # Check: lines that the shell cannot parse
        self.env: Mapping[str, str] = {}
        self._passed: set[str] = set()  # on the tree as it is
        self._version = -1
        self._unscanned = False
        self.red_at_baseline: set[str] = set()
        self.excused: set[str] = set()

    def baseline(self) -> None:
        """Learn what is red already. A step that has ever passed for this plan is never excused."""
        if self.steps:
            self._run.recorder.emit(events.Phase(type="phase", phase="baseline"))
            red = {red.what for red in self.survey()}
            self.red_at_baseline |= red - set(self._run.recorder.state.green)
            for command in sorted(red):
                self._run.recorder.say(f"Red before any work: {command}")

    def survey(self, checks: Iterable[str] = ()) -> list[Rejection]:
        """Every red step and check. Each gets a second run, in case it is flaky."""
        return self._waterfall(checks, thorough=True, number=None)

    def first_red(self, checks: Iterable[str], number: tuple[int, int], strict: bool) -> Rejection | None:
        """Stops at the first failure that counts. An excused step counts only when `strict`."""
        reds = self._waterfall(checks, thorough=False, number=number, strict=strict)
        return reds[0] if reds else None

    def _waterfall(
        self, checks: Iterable[str], thorough: bool, number: tuple[int, int] | None, strict: bool = True
    ) -> list[Rejection]:
        run, checkout = self._run, self._checkout
        own = () if run.settings.skip_verify else (Check(check) for check in checks if check not in self.ignored)
        steps = list({step.command: step for step in (*own, *self.steps)}.values())
        rank = {step.command: index for index, step in enumerate(self.steps)}
        steps.sort(key=lambda step: rank.get(step.command, len(rank)))
        if self._version != checkout.version:
            self._passed.clear()
        if all(step.command in self._passed for step in steps):
            return []
        with verification_slot(run):
            run.recorder.emit(events.Verify(type="verify", number=number))
            for last_round in (False, False, True):  # Autofixes that keep undoing each other are let be.
                reds, stale = self._round([it for it in steps if not (last_round and it.autofix)], thorough, strict)
                if not stale or (reds and not thorough):
                    break
            self._scan()
        self._version = checkout.version
        commands = {step.command for step in self.steps}
        if green := sorted((commands & self._passed).difference(run.recorder.state.green)):
            run.recorder.emit(events.Green(type="green", commands=green))
            self.red_at_baseline.difference_update(green)
            self.excused.difference_update(green)
        run.recorder.emit(
            events.Verified(type="verified", ok=all(step.command in self._passed for step in steps), number=number)
        )
        return reds

    def _round(self, steps: list[Check], thorough: bool, strict: bool) -> tuple[list[Rejection], bool]:
        reds: list[Rejection] = []
        stale = False
        for step in (step for step in steps if step.command not in self._passed):
            version = self._scan() if step.autofix else None
            red = self._step(step, again=thorough)
            if version is not None and version != self._checkout.version:
                stale = stale or bool(self._passed) or bool(reds)
                self._passed.clear()
            if not red:
                self._passed.add(step.command)
            elif strict or step.command not in self.excused:
                reds.append(red)
                if not thorough:
                    break
        return reds, stale

    def _scan(self) -> int:
        if self._unscanned:
            self._checkout.absorb(CHECK)
            self._unscanned = False
        return self._checkout.version

    def _step(self, step: Check, again: bool) -> Rejection | None:
        run, checkout, began = self._run, self._checkout, time.monotonic()
        env = {**self.env, "WIGGUM_PHASE": "verify"}
        from_plan = step not in self.steps
        if len(step.command) > MAX_COMMAND_CHARACTERS and from_plan:
            return self._ignore(step.command)
        run.recorder.emit(events.Check(type="check", command=step.command))
        ran = run.children.shell(step.command, checkout.cwd, env)
        changed = step.autofix and checkout.absorb(AGENT)
        if not ran.timed_out and (changed or (ran.code and (again or step.autofix))):
            ran = run.children.shell(step.command, checkout.cwd, env)
            _ = step.autofix and checkout.absorb(AGENT)
        self._unscanned = not step.autofix
        if ran.code and from_plan and not parses(step.command):
            return self._ignore(step.command)
        seconds, output = round(time.monotonic() - began, 3), ran.output[-1500:] if ran.code else ""
        run.recorder.emit(
            events.Checked(
                type="checked",
                command=step.command,
                output=output,
                ok=not ran.code,
                autofix=step.autofix,
                seconds=seconds,
            )
        )
        return Rejection(step.command, ran.output) if ran.code else None

    def _ignore(self, command: str) -> Rejection | None:
        self.ignored.add(command)
        self._run.recorder.warn(f"the shell cannot parse this Check:, so it is ignored: {command[:200]}")
        return None
