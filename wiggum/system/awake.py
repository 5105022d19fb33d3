"""Keeping a Mac from falling asleep while it is idle. On other systems this does nothing."""

from __future__ import annotations

import os
import subprocess
import sys

from wiggum.system import child

_CAFFEINATE = "/usr/bin/caffeinate"


def is_possible() -> bool:
    return sys.platform == "darwin"


class Awake:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def hold(self) -> None:
        """With -w, `caffeinate` ends when this process does, even in a crash."""
        if is_possible() and not self._process:
            self._process = child.start([_CAFFEINATE, "-i", "-w", str(os.getpid())], cwd="/", env={})

    def release(self) -> None:
        if self._process:
            child.finish(self._process)
            self._process = None
