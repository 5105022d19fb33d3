"""Which paths some globs name, such as those of `protect` and `tests`."""

from __future__ import annotations

import re
from collections.abc import Iterable

_PIECE_OF_GLOB = re.compile(r"\*\*/|\*\*|\[\w-\w\]|\[!?\w+\]|.")
_ANY_FOLDERS = "(?:.*/)?"
_ALL_BELOW = "(?:/.*)?"
_WILDCARDS = {"**/": _ANY_FOLDERS, "**": ".*", "*": "[^/]*", "?": "[^/]"}


def matcher(globs: Iterable[str]) -> re.Pattern[str]:
    """As in .gitignore: a name with no slash matches at any depth, and a folder takes in all below it."""
    return re.compile("|".join(_translate(glob) for glob in globs), re.DOTALL)


def any_of(globs: str) -> re.Pattern[str]:
    """The same, for globs that are separated by white space."""
    return matcher(globs.split())


def _translate(glob: str) -> str:
    pattern = _PIECE_OF_GLOB.sub(_translate_piece, glob.removeprefix("./").strip("/"))
    if "/" not in glob.rstrip("/"):
        pattern = _ANY_FOLDERS + pattern
    return pattern + _ALL_BELOW


def _translate_piece(found: re.Match[str]) -> str:
    piece = found[0]
    if piece in _WILDCARDS:
        return _WILDCARDS[piece]
    if len(piece) == 1:
        return re.escape(piece)
    return piece.replace("[!", "[^")  # It is a class, such as [a-z] or [!abc].
