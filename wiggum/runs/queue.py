"""A chain's queue file: a plan on each line, with `#` for comments."""

from __future__ import annotations

import os
import re

from wiggum.system import files


def read(path: str, cwd: str) -> list[str]:
    names = (re.sub(r"(?:^|\s)#.*", "", line).strip() for line in files.read(path).split("\n"))
    return [os.path.realpath(os.path.join(cwd, os.path.expanduser(name))) for name in names if name]
