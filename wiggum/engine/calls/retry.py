"""Getting an answer despite limits, outages and crashes. Waiting spends no iteration."""

from __future__ import annotations

import contextlib
import time
from collections import Counter
from collections.abc import Iterator

from wiggum.agents.base import Failure, FailureKind, Outcome
from wiggum.engine.calls.call import Ask, call
from wiggum.engine.calls.pool import AgentChoice
from wiggum.engine.ending import Failed, OverBudget
from wiggum.engine.run import Run
from wiggum.runs.inbox import WAKE
from wiggum.system import clock, signals

CRASH_RETRIES = 2
LONGEST_PAUSE = {FailureKind.LIMIT: 900, FailureKind.OUTAGE: 300, FailureKind.CRASH: 60}


class Host:
    """What surrounds a call. A workspace guards its checkout here; a one-off question needs nothing."""

    @contextlib.contextmanager
    def calling(self, ask: Ask) -> Iterator[str]:
        """Yields what to add to the prompt."""
        yield ""

    @contextlib.contextmanager
    def resting(self) -> Iterator[None]:
        yield


def answer(run: Run, ask: Ask, host: Host, crash_is_an_answer: bool = False) -> Outcome:
    """The outcome of the first call that worked or timed out. Otherwise the run ends."""
    pool = run.pool
    seats = [ask.seat or pool.first, *([] if ask.seat and ask.seat is pool.reviewer else pool.fallbacks)]
    failures: Counter[tuple[str, FailureKind]] = Counter()
    given_up: dict[str, str] = {}
    waited, last = 0.0, Failure(FailureKind.LIMIT, "")
    while True:
        signals.check()
        run.check_budget()
        reasons = {**pool.out, **given_up}
        usable = [seat for seat in seats if seat.name not in reasons]
        if not usable:
            raise Failed("; ".join(reasons[seat.name] for seat in seats), "Put that right, then run the same command.")
        seat = next((seat for seat in usable if pool.away_until.get(seat.name, 0) <= time.time()), None)
        if seat is None:
            waited += _wait(run, host, usable, last, waited)
            continue
        if seat is not seats[0]:
            run.say(f"{seat.name} takes over from {seats[0].name} for this call.")
        with host.calling(ask) as addendum:
            outcome = call(run, seat, ask, addendum)
        failure = outcome.failure
        if (
            not failure
            or failure.kind is FailureKind.TIMEOUT
            or (failure.kind is FailureKind.CRASH and crash_is_an_answer)
        ):
            return outcome
        failures[seat.name, failure.kind] += 1
        last, count = failure, failures[seat.name, failure.kind]
        if failure.kind in (FailureKind.LOGIN, FailureKind.REFUSED):
            login = f"{seat.name} is not logged in, or its key was refused ({seat.agent.login}): {failure.message}"
            pool.out[seat.name] = login if failure.kind is FailureKind.LOGIN else f"{seat.name}: {failure.message}"
        elif count > _retries(run, failure):
            given_up[seat.name] = f"{seat.name} failed {count} times: {failure.message}"
        elif failure.kind is not FailureKind.SESSION:
            pool.away_until[seat.name] = _back_at(run, failure, count)


def _retries(run: Run, failure: Failure) -> float:
    most = run.settings.max_agent_retries
    return {FailureKind.SESSION: 1, FailureKind.CRASH: min(most, CRASH_RETRIES), FailureKind.OUTAGE: most}.get(
        failure.kind, float("inf")
    )


def _back_at(run: Run, failure: Failure, count: int) -> float:
    if failure.resets_at and failure.resets_at + 1 > time.time():
        return failure.resets_at + 1
    first = max(run.settings.retry_delay, 0.01) * (5 if failure.kind is FailureKind.LIMIT else 1)
    return time.time() + min(first * 2.0 ** min(count - 1, 30), LONGEST_PAUSE[failure.kind])


def _wait(run: Run, host: Host, seats: list[AgentChoice], last: Failure, waited: float) -> float:
    """Wait until a seat is back, or until `wiggum resume`. Returns the time that it took."""
    began, most = time.time(), run.settings.max_wait
    until = min(run.pool.away_until.get(seat.name, 0) for seat in seats)
    if most and waited + until - began > most:
        reason = f"{seats[0].name} is unavailable until {clock.deadline(until)}, past max_wait ({clock.span(most)})"
        raise OverBudget(f"{reason}: {last.message}" if last.message else reason, "Run the same command after that.")
    run.check_budget(until)
    with host.resting() if until - began > 1 else contextlib.nullcontext():
        why = "limit" if last.kind is FailureKind.LIMIT else "retry"
        run.wait(why, last.message, lambda: run.inbox.posted_since(WAKE, began), until)
    if time.time() < until:
        run.pool.away_until.clear()
    return time.time() - began
