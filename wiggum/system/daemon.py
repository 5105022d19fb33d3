"""Detaching by fork, not by a new interpreter, so that a run keeps the code and the lock that it has."""

from __future__ import annotations

import os
import signal
import sys


class Detached:
    """`pid` is the detached process in the launcher, and 0 in that process itself."""

    def __init__(self) -> None:
        sys.stdout.flush()
        sys.stderr.flush()
        reader, self._writer = os.pipe()
        self.pid = 0
        if middle := os.fork():
            os.close(self._writer)
            os.waitpid(middle, 0)
            with os.fdopen(reader, "rb") as pipe:
                self.pid = int(pipe.readline() or -1)
            return
        os.close(reader)
        os.setsid()
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        if os.fork():
            os._exit(0)

    def ready(self) -> None:
        """Let the launcher return, and let go of its terminal and of every pipe that it was given."""
        nowhere = os.open(os.devnull, os.O_RDWR)
        for fd in map(int, os.listdir("/dev/fd")):
            try:
                if fd != nowhere and os.get_inheritable(fd):
                    os.dup2(nowhere, fd, inheritable=fd <= 2)
            except OSError:  # the listing's own descriptor
                continue
        os.write(self._writer, b"%d\n" % os.getpid())
        os.close(self._writer)
