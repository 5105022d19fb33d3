"""Trying the checks on a tree other than the work's: one with some files swapped, or a checkout made elsewhere."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Collection, Iterable, Iterator, Mapping

from wiggum.engine.checkout import swap
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.swap import CannotSwap
from wiggum.engine.checkout.throw_away import throw_away
from wiggum.engine.children import Ran
from wiggum.engine.proof import extra_files
from wiggum.engine.proof.checks import Checks, verification_slot
from wiggum.engine.proof.extra_files import Given
from wiggum.runs import events


class CannotTell(Exception):
    """The trials have shown nothing. The message says why."""


class Trial:
    """One such tree."""

    def __init__(self, checks: Checks, tree: events.Tree, env: Mapping[str, str], root: str, cwd: str) -> None:
        self.root = root
        self.commands_run: set[str] = set()
        self._checks = checks
        self._tree = tree
        self._env = env
        self._cwd = cwd

    def run(self, command: str, limit: float = math.inf) -> Ran:
        self.commands_run.add(command)
        return self._checks.probe(command, self._tree, self._env, self._cwd, limit=limit)

    def red(self, commands: Iterable[str]) -> dict[str, Ran]:
        """Those that fail twice. The first failure may be flaky, or that of an autofix which had work to do."""
        red = {}
        for command in commands:
            ran = self.run(command)
            if ran.code and not ran.timed_out:
                ran = self.run(command)
            if ran.code:
                red[command] = ran
        return red


class Trials:
    def __init__(self, checkout: Checkout, checks: Checks, env: Mapping[str, str]) -> None:
        self.checkout = checkout
        self.checks = checks
        self._env = env
        self._has_swapped = False
        self._to_run_again: set[str] = set()

    @contextlib.contextmanager
    def swapped(self, sources: Mapping[str, str], tree: events.Tree) -> Iterator[Trial]:
        """Each path is as its source commit has it. This raises CannotSwap if that would mislead, or do harm."""
        checkout = self.checkout
        if checkout.run.recorder.state.swaps_stopped:
            raise CannotSwap("an earlier swap left a check red")
        trial = Trial(self.checks, tree, self._env, checkout.root, checkout.cwd)
        with verification_slot(checkout.run), swap.swapped(checkout, sources):
            yield trial
        slow_on_the_real_code = self.checks.final if tree == "old-tests" else ()
        self._to_run_again |= trial.commands_run.difference(slow_on_the_real_code)
        self._has_swapped = True

    @contextlib.contextmanager
    def elsewhere(
        self, commit: str, tree: events.Tree, given: Given, began: float, uncommitted: Collection[str] = ()
    ) -> Iterator[Trial]:
        """A checkout of the commit, with these uncommitted files, and with what it is `given` from before the work."""
        with throw_away(self.checkout, commit, uncommitted) as made:
            extra_files.give(self.checkout, made, given, began)
            with verification_slot(self.checkout.run):
                yield Trial(self.checks, tree, self._env, made.root, made.cwd)

    @contextlib.contextmanager
    def as_it_is(self) -> Iterator[Trial]:
        with verification_slot(self.checkout.run):
            yield Trial(self.checks, "work", self._env, self.checkout.root, self.checkout.cwd)
        self.checks.tidy_up()

    def end_the_swaps(self) -> None:
        """What ran on a swapped tree runs once more, so that whatever it builds matches the real code again."""
        recorder = self.checkout.run.recorder
        went_red = self.checks.repeat(self._to_run_again, self._env) if self._has_swapped else []
        if went_red:
            recorder.emit(events.Spoiled(type="spoiled", commands=went_red))
            news = (
                f"`{went_red[0]}` passed, and was red only after a swap. It may keep state, such as a database "
                "or a cache. No more swaps were made in this run, so later work was judged without them."
            )
            recorder.warn(news)
            recorder.remark(news)
