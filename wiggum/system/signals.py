"""Signals only set a flag. Every wait looks at it, so a run stops between writes, never within one."""

from __future__ import annotations

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator

TICK = 0.05  # the seconds between two looks
_BRIEF_TICK = 0.01
_received: list[int] = []


class Interrupted(BaseException):
    """The process has received Ctrl-C, TERM or a hang-up."""

    def __init__(self, number: int) -> None:
        self.number = number


def _record(number: int, _frame: object) -> None:
    _received.append(number)


def install() -> None:
    signal.signal(signal.SIGINT, _record)
    signal.signal(signal.SIGTERM, _record)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Under nohup, a hang-up stays ignored.
        signal.signal(signal.SIGHUP, _record)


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


def wait_briefly(condition: Callable[[], object], seconds: float) -> bool:
    """A short wait that no signal cuts off, for cleaning up."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(_BRIEF_TICK)
    return True


@contextlib.contextmanager
def holding(lock: threading.Lock) -> Iterator[None]:
    """A signal cuts off the wait for the lock."""
    while not lock.acquire(timeout=TICK):
        check()
    try:
        yield
    finally:
        lock.release()
