"""Detaching by fork, not by a new interpreter, so that a run keeps the code and the lock that it has."""

from __future__ import annotations

import contextlib
import os
import signal
import sys

_LAST_STANDARD_FD = 2


def _read_pid(fd: int) -> int:
    with os.fdopen(fd, "rb") as pipe:
        line = pipe.readline()
    return int(line) if line else -1


def _leave_terminal() -> None:
    """Start a new session, and go on in a child: only a session's leader could gain a terminal again."""
    os.setsid()
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    if os.fork():
        os._exit(0)


def _release_inherited_files() -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for name in os.listdir("/dev/fd"):
        fd = int(name)
        with contextlib.suppress(OSError):  # The listing names its own descriptor, which is closed by now.
            if fd != nowhere and os.get_inheritable(fd):
                os.dup2(nowhere, fd, inheritable=fd <= _LAST_STANDARD_FD)


class Detached:
    """The constructor forks, and returns in both processes. In the detached one, `pid` is 0.

    The launcher waits until that process calls `ready`. There, `pid` is the process's id, or -1 if it died first.
    """

    def __init__(self) -> None:
        sys.stdout.flush()
        sys.stderr.flush()
        reader, self._writer = os.pipe()
        session_leader = os.fork()
        if session_leader:
            os.close(self._writer)
            os.waitpid(session_leader, 0)
            self.pid = _read_pid(reader)
        else:
            os.close(reader)
            _leave_terminal()
            self.pid = 0

    def ready(self) -> None:
        """Let go of the launcher's terminal and of every pipe that it was given, and let it return."""
        _release_inherited_files()
        os.write(self._writer, b"%d\n" % os.getpid())
        os.close(self._writer)
