"""A chain's queue file: a plan on each line, with `#` for comments."""

from __future__ import annotations

import os
import re

from wiggum.system import files

_COMMENT = r"(?:^|\s)#.*"


def read(path: str, cwd: str) -> list[str]:
    """Return the real path of each plan."""
    plans = []
    for line in files.read(path).split("\n"):
        name = re.sub(_COMMENT, "", line).strip()
        if name:
            plan = os.path.join(cwd, os.path.expanduser(name))
            plans.append(files.real(plan))
    return plans
