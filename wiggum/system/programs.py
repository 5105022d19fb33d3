"""Telling whether a command line can start, without running it."""

from __future__ import annotations

import os
import re
import shlex
import shutil

_SHELL_WORDS = re.compile(
    "cd|exec|exit|export|eval|set|source|read|command|time|trap|ulimit|umask"
    "|if|for|while|until|case|test|true|false|echo|printf|type|unset"
)
_PLAIN_NAME = re.compile(r"[\w+./~ -]+")


def missing_program(command: str, folder: str = "") -> str | None:
    """The program that a command line starts with, if it plainly cannot be found from that folder."""
    try:
        words = shlex.split(command, comments=True)
    except ValueError:
        return None
    without_assignments = [word for word in words if "=" not in word]
    if not without_assignments:
        return None
    program = without_assignments[0].rstrip(";")
    if not program.strip(".") or not _PLAIN_NAME.fullmatch(program):
        return None
    path = os.path.expanduser(program)
    if "/" in path:
        path = os.path.join(folder, path)
    if _SHELL_WORDS.fullmatch(program) or shutil.which(path):
        return None
    return program
