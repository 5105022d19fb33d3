"""Which paths some globs name, such as those of `protect` and `tests`."""

from __future__ import annotations

import re
from collections.abc import Iterable

_PIECE_OF_GLOB = re.compile(r"\*\*/|\*\*|\[[!^]?(?:\w-\w|[\w.])+\]|.")
_ANY_FOLDERS = "(?:.*/)?"
_ALL_BELOW = "(?:/.*)?"
_WILDCARDS = {"**/": _ANY_FOLDERS, "**": ".*", "*": "[^/]*", "?": "[^/]"}


def matcher(globs: Iterable[str]) -> re.Pattern[str]:
    """As in .gitignore: a name with no slash matches at any depth, and a folder takes in all below it."""
    choices = []
    at_any_depth = []
    for glob in globs:
        if "/" in glob.rstrip("/"):
            choices.append(_translate(glob))
        else:
            at_any_depth.append(_translate(glob))
    # What the globs have in common is written once. Every run compiles hundreds of them as it starts.
    if at_any_depth:
        choices.append(_ANY_FOLDERS + _either(at_any_depth))
    if not choices:
        return re.compile("")
    return re.compile(_either(choices) + _ALL_BELOW, re.DOTALL)


def any_of(globs: str) -> re.Pattern[str]:
    """The same, for globs that are separated by white space."""
    return matcher(globs.split())


def _either(patterns: list[str]) -> str:
    return "(?:" + "|".join(patterns) + ")"


def _translate(glob: str) -> str:
    return _PIECE_OF_GLOB.sub(_translate_piece, glob.removeprefix("./").strip("/"))


def _translate_piece(found: re.Match[str]) -> str:
    piece = found[0]
    if piece in _WILDCARDS:
        return _WILDCARDS[piece]
    if len(piece) == 1:
        return re.escape(piece)
    return _translate_brackets(piece)


def _translate_brackets(piece: str) -> str:
    """They hold a set of characters, such as [a-z] or [!abc], or are part of a name, as in app/[id]/page.tsx."""
    as_a_name = re.escape(piece)
    if any(first > last for first, last in re.findall(r"(\w)-(\w)", piece)):
        return as_a_name
    return _either([piece.replace("[!", "[^"), as_a_name])
