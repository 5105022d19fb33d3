"""What the files of a folder can show. The tables are written in these terms."""

from __future__ import annotations

import codecs
import functools
import glob
import os
import re
import shutil
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from wiggum.system import files

_MAX_FILES_PER_GLOB = 200
_COMMENT_LINE = re.compile(r"(?m)^[ \t]*#.*")
_CI_FILES = ".github/workflows/*.y*ml .gitlab-ci.yml .circleci/config.yml .travis.yml azure-pipelines.yml"
_YES = "yes"


@functools.cache
def read(path: str) -> str:
    """A manifest's text without its comment lines, however it was saved. What cannot be read is empty."""
    if not os.path.isfile(path):  # A pipe would never answer.
        return ""
    try:
        with open(path, "rb") as file:
            data = file.read(files.MAX_TEXT_BYTES)
    except OSError:
        return ""
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_utf16 else "utf-8", "replace")
    return _COMMENT_LINE.sub("", files.plain(text))


def paths(folder: str, globs: str) -> Iterator[str]:
    """What matches any of the globs, which spaces separate. The folder "" is the one where init runs."""
    for pattern in globs.split():
        matches = glob.glob(os.path.join(glob.escape(folder), pattern))
        fit_for_one_line = sorted(path for path in matches if path.isprintable())
        yield from fit_for_one_line[:_MAX_FILES_PER_GLOB]


def folders_above(folder: str) -> Iterator[str]:
    while folder:
        folder = os.path.dirname(folder)
        yield folder


class Evidence(Protocol):
    def find(self, folder: str) -> str:
        """What was found, or "" if nothing was."""


class Always:
    def find(self, folder: str) -> str:
        return _YES


class File(NamedTuple):
    """It finds the name of a file or folder."""

    globs: str

    def find(self, folder: str) -> str:
        for path in paths(folder, self.globs):
            return os.path.basename(path)
        return ""


class Text(NamedTuple):
    """It finds the pattern's group if it has one, and otherwise the file's name without its extension."""

    globs: str
    pattern: str

    def find(self, folder: str) -> str:
        for path in paths(folder, self.globs):
            match = re.search(self.pattern, read(path), re.MULTILINE)
            if match and match.groups():
                return match[1]
            if match:
                stem, _ = os.path.splitext(os.path.basename(path))
                return stem
        return ""


class Installed(NamedTuple):
    program: str

    def find(self, folder: str) -> str:
        return shutil.which(self.program) or ""


class HereOrAbove(NamedTuple):
    """A member of a workspace shares the lockfile and the settings of its root."""

    evidence: Evidence

    def find(self, folder: str) -> str:
        for place in (folder, *folders_above(folder)):
            found = self.evidence.find(place)
            if found:
                return found
        return ""


class Not(NamedTuple):
    evidence: Evidence

    def find(self, folder: str) -> str:
        return "" if self.evidence.find(folder) else _YES


class AnyOf:
    def __init__(self, *parts: Evidence) -> None:
        self._parts = parts

    def find(self, folder: str) -> str:
        for part in self._parts:
            found = part.find(folder)
            if found:
                return found
        return ""


class AllOf:
    def __init__(self, *parts: Evidence) -> None:
        self._parts = parts

    def find(self, folder: str) -> str:
        return _YES if all(part.find(folder) for part in self._parts) else ""


ALWAYS = Always()
NEVER = Not(ALWAYS)


def in_ci(pattern: str) -> Evidence:
    return HereOrAbove(Text(_CI_FILES, pattern))


def ignored(name: str) -> Evidence:
    return HereOrAbove(Text(".gitignore", rf"(?:^|/)\*?{re.escape(name)}\*?/?\*?$"))


def committed(name: str) -> Evidence:
    """A fresh checkout has this file too."""
    return AllOf(File(name), Not(ignored(name)))


class Option(NamedTuple):
    """Some text of a command, for where the evidence is found. `{found}` stands for what was found."""

    text: str
    evidence: Evidence = ALWAYS
