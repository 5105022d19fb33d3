"""Recording the moment that a run died, which the run itself cannot do.

A run that works in place has the folder until then, and what changed afterwards is the user's. A small
shell blocks on two pipes: the run holds the first, and the run and its children hold the second.
"""

from __future__ import annotations

import math
import os

from wiggum.system import child, files, proctable

# The shell makes the first file when the run has died, and the second when its children have ended too.
_DIED = "died"
_QUIET = "quiet"


class ExitTimer:
    def __init__(self, folder: str) -> None:
        os.makedirs(folder, files.PRIVATE_FOLDER_MODE, exist_ok=True)
        reader, self.fd = os.pipe()
        script = f"read _; : >{_DIED}; exec </dev/fd/{reader}; read _; : >{_QUIET}"
        self._process = child.start(["/bin/sh", "-c", script], cwd=folder, env={}, fds=[reader])
        os.close(reader)

    def dismiss(self) -> None:
        child.finish(self._process)
        os.close(self.fd)


def read(folder: str, started: float, successor: float) -> float:
    """When the run that began at `started` ended, with its children. After a power loss, that is before this boot."""
    died = files.changed_at(os.path.join(folder, _DIED))
    if died is None:
        booted = proctable.boot_time()
        return booted if booted > started else math.inf
    quiet = files.changed_at(os.path.join(folder, _QUIET))
    return quiet if quiet and quiet < successor else died
