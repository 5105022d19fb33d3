"""Recording the moment that a run died, which the run itself cannot do.

Recovery needs it to tell the dead run's edits from those that the user made afterwards. A small
shell blocks on two pipes: the run holds the first, and the run and its children hold the second.
"""

from __future__ import annotations

import os
from typing import NamedTuple

from wiggum.system import child, files, proctable

# The shell makes the first file when the run has died, and the second when its children have ended too.
_DIED = "died"
_QUIET = "quiet"
_UNKNOWN = float("inf")


class Death(NamedTuple):
    certain: float  # Changes up to here were made under the run, or by an agent that outlived it and then ended.
    possible: float  # Changes up to here may be the work of an agent that was still there.


class Witness:
    def __init__(self, folder: str) -> None:
        os.makedirs(folder, files.PRIVATE_FOLDER_MODE, exist_ok=True)
        reader, self.fd = os.pipe()
        script = f"read _; : >{_DIED}; exec </dev/fd/{reader}; read _; : >{_QUIET}"
        self._process = child.start(["/bin/sh", "-c", script], cwd=folder, env={}, fds=[reader])
        os.close(reader)

    def dismiss(self) -> None:
        child.finish(self._process)
        os.close(self.fd)


def death(folder: str, started: float, successor: float) -> Death:
    """When the run that began at `started` ended. After a power loss, that is before this boot."""
    died = files.changed_at(os.path.join(folder, _DIED))
    if died is None:
        booted = proctable.boot_time()
        if booted > started:
            return Death(certain=booted, possible=booted)
        return Death(certain=_UNKNOWN, possible=_UNKNOWN)

    quiet = files.changed_at(os.path.join(folder, _QUIET))
    if quiet and quiet < successor:
        return Death(certain=quiet, possible=quiet)
    return Death(certain=died, possible=_UNKNOWN)
