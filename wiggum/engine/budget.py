"""What a run may spend, and the share of it that one call gets."""

from __future__ import annotations

import contextlib
import math
import threading
import time
from collections.abc import Iterator
from typing import NamedTuple

from wiggum.agents.base import Allowance, Outcome
from wiggum.config import Settings
from wiggum.engine.ending import OverBudget
from wiggum.engine.recorder import Recorder
from wiggum.system import clock, signals


class _Spent(NamedTuple):
    cost: float
    tokens: int
    seconds: float


class Budget:
    """The limits on a run's cost, tokens and time."""

    def __init__(self, settings: Settings, recorder: Recorder) -> None:
        self._settings = settings
        self._recorder = recorder
        self._earlier = _Spent(cost=0.0, tokens=0, seconds=0.0)
        self._lock = threading.Lock()
        self._shares: list[Allowance] = []  # of the calls that are under way
        self._tokens_with_no_cost = 0
        self._model_with_no_price = ""

    def carry_on_from(self, other: Budget) -> None:
        """The plans of a chain share one budget, and so do the rounds of `pr --fix --wait`."""
        self._earlier = other._spent_by(time.time())
        self._model_with_no_price = other._model_with_no_price

    @property
    def is_spent(self) -> bool:
        return self._ending_at(time.time()) is not None

    def check(self) -> None:
        """End the run if another call would be over a limit."""
        self.check_at(time.time())

    def check_at(self, moment: float, last_failure: str = "") -> None:
        ending = self._ending_at(moment)
        if ending and last_failure:
            raise OverBudget(f"{ending.reason}, after {last_failure}", ending.advice)
        if ending:
            raise ending

    @contextlib.contextmanager
    def share(self, among: int) -> Iterator[Allowance]:
        """Set aside what a call may spend, as one of so many at once. If the others hold all that is left, wait."""
        while (share := self._take_a_share(among)) is None:
            signals.wait(lambda: min(self._free()) > 0 or not self._shares, math.inf, every=0.1)
        try:
            yield share
        finally:
            with self._lock:
                self._shares.remove(share)

    def count(self, model: str, outcome: Outcome) -> None:
        """Take in what the journal's sums leave out."""
        with self._lock:
            if outcome.usage.cost is None:
                self._tokens_with_no_cost += outcome.usage.tokens
            if not outcome.has_a_price:
                self._model_with_no_price = model

    def _take_a_share(self, among: int) -> Allowance | None:
        with self._lock:
            self.check()
            free = self._free()
            if min(free) <= 0:
                return None
            parts = max(1, among - len(self._shares))
            self._shares.append(Allowance(free.cost / parts, free.tokens / parts))
            return self._shares[-1]

    def _free(self) -> Allowance:
        """What is neither spent nor set aside."""
        settings = self._settings
        spent = self._spent_by(time.time())
        cost = settings.max_cost - spent.cost - sum(share.cost for share in self._shares)
        tokens = settings.max_tokens - spent.tokens - sum(share.tokens for share in self._shares)
        return Allowance(cost if settings.max_cost else math.inf, tokens if settings.max_tokens else math.inf)

    def _ending_at(self, moment: float) -> OverBudget | None:
        settings = self._settings
        spent = self._spent_by(moment)
        if settings.max_cost and self._why_the_cost_is_unknown:
            reason = f"{self._why_the_cost_is_unknown}, so --max-cost cannot hold"
            return OverBudget(reason, "Run it with --max-tokens instead, and with --max-cost 0.")
        if settings.max_cost and spent.cost >= settings.max_cost:
            return OverBudget(f"the cost budget of ${settings.max_cost:g} is spent (--max-cost)")
        if settings.max_tokens and spent.tokens >= settings.max_tokens:
            return OverBudget(f"the budget of {settings.max_tokens} tokens is spent (--max-tokens)")
        if settings.max_time and spent.seconds >= settings.max_time:
            return OverBudget(f"the time budget of {clock.span(settings.max_time)} runs out (--max-time)")
        return None

    @property
    def _why_the_cost_is_unknown(self) -> str:
        if self._model_with_no_price:
            return f"{self._model_with_no_price} has no price for its model"
        if self._tokens_with_no_cost and not self._recorder.state.cost:
            return "a call was stopped before it told its cost, and no other has shown a price"
        return ""

    def _spent_by(self, moment: float) -> _Spent:
        """A call that was stopped may have told only its tokens. They cost what the run's others did."""
        state = self._recorder.state
        cost = state.cost or 0
        cost_of_a_token = cost / max(1, state.tokens - self._tokens_with_no_cost)
        return _Spent(
            cost=self._earlier.cost + cost + cost_of_a_token * self._tokens_with_no_cost,
            tokens=self._earlier.tokens + state.tokens,
            seconds=self._earlier.seconds + moment - self._recorder.started,
        )
