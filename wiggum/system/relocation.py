"""Turning the paths of one folder into those of its copy, in text and in the environment."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from wiggum.system import files

_LEFT_ALONE = ("HOME", "PWD", "OLDPWD")


class Relocation:
    def __init__(self, sources: list[str], target: str) -> None:
        self._target = target
        spellings = {spelling for source in sources for spelling in _spellings(source)} | {target}
        choices = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
        # A longer name is another folder. The run's record, in .git/wiggum, is in no copy.
        self._pattern = re.compile(rf"(?<![\w.~-])(?:{choices})(?![\w-]|\.\w|/\.git/wiggum)")

    def __call__(self, text: str) -> str:
        return self._pattern.sub(lambda _: self._target, text)

    def of_environment(self, env: Mapping[str, str]) -> dict[str, str]:
        """Only the variables that change."""
        moved = {name: self(value) for name, value in env.items() if name not in _LEFT_ALONE}
        return {name: value for name, value in moved.items() if value != env[name] and not name.startswith("WIGGUM_")}

    def in_file(self, path: str) -> None:
        """A text file is rewritten, and keeps its time. Any other is left as it is."""
        if os.path.islink(path) or not os.path.isfile(path) or os.path.getsize(path) > files.MAX_TEXT_BYTES:
            return
        info = os.stat(path)
        with open(path, "rb") as file:
            text = os.fsdecode(file.read())
        if "\0" not in text and self(text) != text:
            files.replace(path, os.fsencode(self(text)), durable=False)
            os.utime(path, ns=(info.st_atime_ns, info.st_mtime_ns))

    def of_link(self, path: str) -> None:
        target = os.readlink(path)
        if os.path.isabs(target) and self(target) != target:
            os.unlink(path)
            os.symlink(self(target), path)


def _spellings(folder: str) -> list[str]:
    """Its real path, the one by which the shell came there, and those from the home directory."""
    found = [folder]
    shells = os.environ.get("PWD", "")
    below = os.path.realpath(shells).removeprefix(folder)
    if os.path.isabs(shells) and os.path.realpath(shells.removesuffix(below)) == folder:
        found.append(shells.removesuffix(below))
    home = os.path.realpath(os.path.expanduser("~"))
    if folder != home and files.inside(folder, home):
        found += [start + folder.removeprefix(home) for start in ("~", "$HOME", "${HOME}")]
    return found
