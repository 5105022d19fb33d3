"""Running checks on a tree in which some files are as they were before the work."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping

from wiggum.engine.checkout import swap
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.swap import CannotSwap
from wiggum.engine.children import Ran
from wiggum.engine.proof.checks import Checks
from wiggum.engine.proof.slots import verification_slot
from wiggum.runs import events


class Trial:
    """One swapped tree."""

    def __init__(self, checks: Checks, tree: events.Tree, env: Mapping[str, str], used: dict[str, bool]) -> None:
        self._checks = checks
        self._tree = tree
        self._env = env
        self._used = used

    def run(self, command: str) -> Ran:
        is_slow_on_the_real_code = self._tree == "old-tests" and command in self._checks.final
        self._used[command] = self._used.get(command) or not is_slow_on_the_real_code
        return self._checks.probe(command, self._tree, self._env)


class Trials:
    def __init__(self, checkout: Checkout, checks: Checks, env: Mapping[str, str]) -> None:
        self._checkout = checkout
        self._checks = checks
        self._env = env
        self._used: dict[str, bool] = {}  # by command: whether it must run again

    @contextlib.contextmanager
    def swapped(self, sources: Mapping[str, str], tree: events.Tree) -> Iterator[Trial]:
        """Each path is as its source commit has it. This raises CannotSwap if that would mislead, or do harm."""
        checkout = self._checkout
        if checkout.run.recorder.state.swaps_stopped:
            raise CannotSwap("an earlier swap left a check red")
        with verification_slot(checkout.run), swap.swapped(checkout, sources):
            yield Trial(self._checks, tree, self._env, self._used)

    def run_on_the_real_tree(self) -> None:
        """What ran on a swapped tree runs once more, so that whatever it builds matches the real code again."""
        if not self._used:
            return
        recorder = self._checkout.run.recorder
        went_red = self._checks.repeat([command for command, again in self._used.items() if again], self._env)
        self._used.clear()
        if went_red:
            recorder.emit(events.Spoiled(type="spoiled", commands=went_red))
            news = (
                f"`{went_red[0]}` passed, and was red only after a swap. It may keep state, such as a database "
                "or a cache. No more swaps were made in this run, so later work was judged without them."
            )
            recorder.warn(news)
            recorder.remark(news)


@contextlib.contextmanager
def trying(checkout: Checkout, checks: Checks, env: Mapping[str, str]) -> Iterator[Trials]:
    trials = Trials(checkout, checks, env)
    yield trials
    trials.run_on_the_real_tree()
