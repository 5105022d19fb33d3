"""Telling whether a command line can start, without running it."""

from __future__ import annotations

import itertools
import os
import re
import shlex
import shutil
from collections.abc import Iterator

_SHELL_WORDS = re.compile(
    "cd|exec|exit|export|eval|set|source|read|command|time|trap|ulimit|umask"
    "|if|for|while|until|case|test|true|false|echo|printf|type|unset|pushd|popd|shopt|wait|declare"
)
_IS_BEYOND_READING = re.compile(r"^(?:source|\.|export|eval|if|for|while|until|case) |PATH=| install\b|[(){}]")
_PLAIN_NAME = re.compile(r"[\w+./~ -]+")


def missing_program(command: str, folder: str = "") -> str | None:
    """The program that a command line starts with, if it plainly cannot be found from that folder."""
    try:
        words = shlex.split(command, comments=True)
    except ValueError:
        return None
    if any(word.startswith("PATH=") for word in words):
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


def missing_programs(command: str, folder: str = "") -> Iterator[str]:
    """The same, for each command of a list or a pipeline, up to one that may change PATH, or that nests others."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        tokens = list(lexer)
    except ValueError:
        return
    for is_operator, group in itertools.groupby(tokens, key=lambda token: token in ("&&", "|", ";", "!")):
        words = list(group)
        missing = None if is_operator else missing_program(shlex.join(words), folder)
        if missing:
            yield missing
        if _IS_BEYOND_READING.search(" ".join(words)):
            return
