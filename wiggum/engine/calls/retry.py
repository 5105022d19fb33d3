"""Getting an answer despite limits, outages and crashes. Waiting spends no iteration."""

from __future__ import annotations

import math
import time
from collections import Counter
from typing import Protocol

from wiggum.agents.base import Failure, FailureKind, Outcome, Usage, Window
from wiggum.config import Settings
from wiggum.engine.calls.call import Ask
from wiggum.engine.calls.pool import AgentChoice, AgentPool
from wiggum.engine.ending import PUT_RIGHT, Failed, OverBudget
from wiggum.engine.run import Run
from wiggum.runs import events
from wiggum.runs.inbox import WAKE
from wiggum.system import clock, signals

CRASH_RETRIES = 2
MAX_UNANSWERED = 3  # If so many prompts in a row get no answer, the prompts are not to blame.
PHASES_OF_WORK = ("implement", "fix", "merge", "loop")  # What such a call did is judged, even if it was cut short.
LONGEST_PAUSE = {FailureKind.LIMIT: 900, FailureKind.OUTAGE: 300, FailureKind.CRASH: 60}


class Caller(Protocol):
    """Whoever wants the answer: a workspace, or a one-shot question."""

    run: Run
    pool: AgentPool

    def call(self, choice: AgentChoice, ask: Ask) -> Outcome:
        """Make one call."""


class Unanswered(Failed):
    """This prompt got no answer, though another may. If nobody catches this, it ends the run."""

    def __init__(self, reason: str, outcome: Outcome) -> None:
        super().__init__(reason, PUT_RIGHT)
        self.outcome = outcome


def answer(caller: Caller, ask: Ask) -> Outcome:
    """The outcome of the first call that is not to be made again. If there can be none, this raises an Ending."""
    retries = _Retries(caller, ask)
    while True:
        outcome = retries.call_next_agent()
        if outcome is not None:
            return outcome


class _Retries:
    def __init__(self, caller: Caller, ask: Ask) -> None:
        self._caller = caller
        self._run = caller.run
        self._pool = caller.pool
        self._ask = ask
        self._candidates = caller.pool.candidates(ask.agent)
        self._failures: Counter[tuple[str, FailureKind]] = Counter()
        self._given_up: dict[str, str] = {}
        self._unanswered: Outcome | None = None
        self._waited = 0.0
        self._last_failure = ""

    def call_next_agent(self) -> Outcome | None:
        """Returns None after a failure that another call may get past."""
        choice = self._available_agent()
        first = self._candidates[0]
        if choice is not first:
            self._run.recorder.say(f"{choice.name} takes over from {first.name} for this call.")
        outcome = self._caller.call(choice, self._ask)
        self._heed_the_quota(choice, outcome)
        failure = outcome.failure
        if failure is None or failure.kind is FailureKind.TIMEOUT:
            self._pool.unanswered_in_a_row[choice.name] = 0
            return outcome
        if failure.kind is FailureKind.SPENT:
            return outcome if self._run.budget.is_spent and self._ask.phase in PHASES_OF_WORK else None
        if failure.kind is FailureKind.CRASH and not self._ask.retries_crashes:
            return outcome
        self._note_failure(choice, failure, outcome)
        return None

    def _available_agent(self) -> AgentChoice:
        """The first agent that can be called. If all of them are resting, this waits."""
        while True:
            signals.check()
            self._run.budget.check_at(time.time(), self._last_failure)
            usable = [choice for choice in self._candidates if not self._why_unusable(choice)]
            if not usable:
                reason = "; ".join(self._why_unusable(choice) for choice in self._candidates)
                self._do_without_the_stronger(reason)
                if self._unanswered:
                    raise Unanswered(reason, self._unanswered)
                raise Failed(reason, PUT_RIGHT)
            for choice in usable:
                if self._pool.rest_of(choice).until <= time.time():
                    return choice
            self._wait_for(usable)

    def _do_without_the_stronger(self, reason: str) -> None:
        """Only the task that has stalled needs that agent, so the run goes on."""
        if self._ask.agent and self._ask.agent is self._pool.stronger:
            failure = Failure(FailureKind.REFUSED, reason)
            raise Unanswered(reason, Outcome("", "", Usage(), tools={}, denied=[], failure=failure, code=1))

    def _why_unusable(self, choice: AgentChoice) -> str:
        return self._pool.why_retired(choice) or self._given_up.get(choice.name, "")

    def _heed_the_quota(self, choice: AgentChoice, outcome: Outcome) -> None:
        """The call itself has been let finish. Of several windows, the last to reset is the one to wait for."""
        for window in sorted(outcome.windows, key=lambda window: window.resets_at or math.inf):
            why = _why_past_the_quota(window, self._run.settings)
            if not why:
                continue
            name = choice.name if window.is_one_models else choice.account
            if window.resets_at:
                self._pool.rest(name, window.resets_at + 1, Failure(FailureKind.LIMIT, why))
            else:
                self._pool.retire(name, f"{choice.name}: {why}")
            self._run.recorder.warn(f"{choice.name}: {why}.")
            if window.is_on_extra_usage:
                self._run.recorder.remark(f"A call to {choice.name} was let finish on paid extra usage.")

    def _note_failure(self, choice: AgentChoice, failure: Failure, outcome: Outcome) -> None:
        settings = self._run.settings
        self._last_failure = f"{choice.name} failed: {failure.message}"
        self._failures[choice.name, failure.kind] += 1
        count = self._failures[choice.name, failure.kind]
        if failure.kind is FailureKind.LOGIN:
            why = f"{choice.name} is not logged in, or its key was refused ({choice.agent.login}): {failure.message}"
            self._pool.retire(choice.name, why)
        elif failure.kind in (FailureKind.REFUSED, FailureKind.BILLING):
            self._pool.retire(choice.name, f"{choice.name}: {failure.message}")
        elif count > _retry_limit(failure.kind, settings):
            self._given_up[choice.name] = f"{choice.name} failed {count} times: {failure.message}"
            if failure.kind is not FailureKind.OUTAGE:
                self._note_unanswered(choice, failure, outcome)
        elif failure.kind is not FailureKind.REQUEST:  # A bad request is tried again at once, in a fresh session.
            self._pool.rest(choice.name, _time_to_retry(failure, count, settings), failure)

    def _note_unanswered(self, choice: AgentChoice, failure: Failure, outcome: Outcome) -> None:
        pool = self._pool
        pool.unanswered_in_a_row[choice.name] += 1
        if pool.unanswered_in_a_row[choice.name] < MAX_UNANSWERED:
            self._unanswered = outcome
        else:
            pool.retire(choice.name, f"{choice.name} failed on {MAX_UNANSWERED} prompts in a row: {failure.message}")

    def _wait_for(self, choices: list[AgentChoice]) -> None:
        """Wait until one of them is back, or until `wiggum resume`."""
        run = self._run
        began = time.time()
        soonest = min(choices, key=lambda choice: self._pool.rest_of(choice).until)
        until, cause = self._pool.rest_of(soonest)
        self._check_max_wait(soonest, began, until, cause)
        run.budget.check_at(until, self._last_failure)
        why: events.WaitReason = "limit" if cause.kind is FailureKind.LIMIT else "retry"
        run.wait(why, cause.message, lambda: run.inbox.posted_since(WAKE, began), until)
        if time.time() < until:
            self._pool.wake_all()
        self._waited += time.time() - began

    def _check_max_wait(self, choice: AgentChoice, began: float, until: float, cause: Failure) -> None:
        max_wait = self._run.settings.max_wait
        if not max_wait or self._waited + until - began <= max_wait:
            return
        reason = f"{choice.name} is unavailable until {clock.deadline(until)}, past max_wait ({clock.span(max_wait)})"
        reason += f": {cause.message}"
        self._do_without_the_stronger(reason)
        raise OverBudget(reason, "Run the same command after that.")


def _why_past_the_quota(window: Window, settings: Settings) -> str:
    if window.is_on_extra_usage and not settings.extra_usage:
        return "its subscription has gone over to paid extra usage (to allow that, set extra_usage = true)"
    if 0 < settings.max_quota < 100 and window.percent >= settings.max_quota:
        return f"{window.percent:.0f}% of its {window.name} window is used (max_quota = {settings.max_quota}%)"
    return ""


def _retry_limit(kind: FailureKind, settings: Settings) -> float:
    if kind is FailureKind.REQUEST:
        return 1
    if kind is FailureKind.CRASH:
        return min(settings.max_agent_retries, CRASH_RETRIES)
    if kind is FailureKind.OUTAGE:
        return settings.max_agent_retries
    return math.inf


def _time_to_retry(failure: Failure, count: int, settings: Settings) -> float:
    """A second after the reset that the agent named, or else after a pause that doubles with each failure."""
    if failure.resets_at and failure.resets_at + 1 > time.time():
        return failure.resets_at + 1
    pause = max(settings.retry_delay, 0.01)
    if failure.kind is FailureKind.LIMIT:
        pause *= 5
    doublings = min(count - 1, 30)
    return time.time() + min(pause * 2.0**doublings, LONGEST_PAUSE[failure.kind])
