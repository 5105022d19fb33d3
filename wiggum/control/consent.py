"""The one question that is put to a person before a run."""

from __future__ import annotations

import os
import select
import sys
from collections.abc import Callable

from wiggum.system import signals
from wiggum.views import style

_YES = ("", "y", "yes")
_NO = ("n", "no", "q", "quit")
_LONGEST_LINE = 65536


def can_be_asked() -> bool:
    return sys.stdin.isatty() and os.isatty(style.STDERR)


def ask_to_start(take_answer: Callable[[str], None] | None) -> bool:
    """Anything but a yes or a no is an answer to a decision, if there are any."""
    question = "Start? [Y/n, or type an answer to a decision] " if take_answer else "Start? [Y/n] "
    line = _typed_ahead()
    while line := line or _read_line(question):
        typed, line = line.strip(), ""
        word = typed.lower().rstrip(".!") or typed
        if word in (*_YES, *_NO):
            return word in _YES
        if take_answer:
            take_answer(typed)
            style.mention("That is in the plan now.")
    style.mention("")
    return False


def _typed_ahead() -> str:
    """An Enter that was pressed before the plan was shown is no yes."""
    line = "\n"
    while line.isspace():
        line = _read() if _has_input() else ""
    return line


def _has_input() -> bool:
    readable, _, _ = select.select([sys.stdin], [], [], 0)
    return bool(readable)


def _read() -> str:
    return os.read(sys.stdin.fileno(), _LONGEST_LINE).decode("utf-8", "replace")


def _read_line(question: str) -> str:
    """It is "" at the end of the input. A signal only sets a flag by now, so a plain read would go on waiting."""
    print(question, end="", file=sys.stderr, flush=True)
    try:
        signals.wait(_has_input)
    except signals.Interrupted as interruption:
        raise SystemExit(128 + interruption.number) from None
    return _read()
