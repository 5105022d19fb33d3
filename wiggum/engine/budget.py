"""What a run may spend."""

from __future__ import annotations

import time
from typing import NamedTuple

from wiggum.config import Settings
from wiggum.engine.ending import OverBudget
from wiggum.engine.recorder import Recorder
from wiggum.system import clock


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

    def carry_on_from(self, other: Budget) -> None:
        """The plans of a chain share one budget."""
        self._earlier = other._spent_by(time.time())

    def check(self) -> None:
        """End the run if another call would be over a limit."""
        self.check_at(time.time())

    def check_at(self, moment: float) -> None:
        settings = self._settings
        spent = self._spent_by(moment)
        if settings.max_cost and spent.cost >= settings.max_cost:
            raise OverBudget(f"the cost budget of ${settings.max_cost:g} is spent (--max-cost)")
        if settings.max_tokens and spent.tokens >= settings.max_tokens:
            raise OverBudget(f"the budget of {settings.max_tokens} tokens is spent (--max-tokens)")
        if settings.max_time and spent.seconds >= settings.max_time:
            raise OverBudget(f"the time budget of {clock.span(settings.max_time)} runs out (--max-time)")

    def _spent_by(self, moment: float) -> _Spent:
        state = self._recorder.state
        return _Spent(
            cost=self._earlier.cost + (state.cost or 0),
            tokens=self._earlier.tokens + state.tokens,
            seconds=self._earlier.seconds + moment - self._recorder.started,
        )
