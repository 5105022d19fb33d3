"""Signals only set a flag. Every wait looks at it, so a run stops between writes, never within one."""

from __future__ import annotations

import signal
import time
from collections.abc import Callable

TICK = 0.05
_received: list[int] = []


class Interrupted(BaseException):
    """Ctrl-C, TERM or a hang-up."""

    def __init__(self, number: int) -> None:
        self.number = number


def install() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup means it
            signal.signal(number, lambda received, _frame: _received.append(received))


def check() -> None:
    if _received:
        raise Interrupted(_received[0])


def wait(condition: Callable[[], object], until: float = float("inf"), every: float = TICK) -> bool:
    """Wait for `condition`, or until the wall clock reads `until`, so that a suspend delays nothing."""
    while not condition():
        check()
        left = until - time.time()
        if left <= 0:
            return False
        time.sleep(min(every, left))
    return True


def linger(condition: Callable[[], object], seconds: float) -> bool:
    """A short wait that no signal cuts off, for cleaning up."""
    end = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= end:
            return False
        time.sleep(0.01)
    return True
