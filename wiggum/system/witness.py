"""Recording the moment that a run died, which the run itself cannot do.

Recovery needs it to tell the dead run's edits from those that the user made afterwards. A small
shell blocks on two pipes: the run holds the first, and the run and its children hold the second.
"""

from __future__ import annotations

import os
from typing import NamedTuple

from wiggum.system import child, files, proctable


class Death(NamedTuple):
    certain: float  # Changes up to here were made under the run, or by an agent that outlived it and then ended.
    possible: float  # Changes up to here may be the work of an agent that was still there.


class Witness:
    def __init__(self, folder: str) -> None:
        os.makedirs(folder, 0o700, exist_ok=True)
        reader, self.fd = os.pipe()
        script = f"read _; : >died; exec </dev/fd/{reader}; read _; : >quiet"
        self._process = child.start(["/bin/sh", "-c", script], folder, {}, [reader])
        os.close(reader)

    def dismiss(self) -> None:
        child.finish(self._process)
        os.close(self.fd)


def death(folder: str, started: float, successor: float) -> Death:
    """When the run that began at `started` ended. After a power loss, that is before this boot."""
    died, quiet = (files.changed_at(os.path.join(folder, name)) for name in ("died", "quiet"))
    if died is None:
        latest = proctable.boot_time() if proctable.boot_time() > started else float("inf")
        return Death(latest, latest)
    return Death(quiet, quiet) if quiet and quiet < successor else Death(died, float("inf"))
