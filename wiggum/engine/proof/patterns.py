"""Which paths `protect` names, and which look like tests."""

from __future__ import annotations

import re
from collections.abc import Iterable

TEST_FILE = re.compile(
    r"(?:^|/)(?:tests?|specs?|__tests__)/|(?:^|/)test_[^/]*$|[._-](?:test|spec)s?\.\w+$|Tests?\.\w+$|\.bats$"
)
_PIECES = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def _translate(glob: str) -> str:
    def piece(found: re.Match[str]) -> str:
        text = found[0]
        if len(text) > 2 and text[0] == "[":
            return "[" + "^" * (text[1] == "!") + re.escape(text[1:-1].lstrip("!")).replace(r"\-", "-") + "]"
        return _PIECES.get(text) or re.escape(text)

    anywhere = "/" not in glob.rstrip("/")
    body = re.sub(r"\*\*/|\*\*|\[\w-\w\]|\[!?\w+\]|.", piece, glob.removeprefix("./").strip("/"))
    return "(?:.*/)?" * anywhere + body + "(?:/.*)?"


def matcher(globs: Iterable[str]) -> re.Pattern[str]:
    """As in .gitignore: a name with no slash matches at any depth, and a folder takes in all below it."""
    return re.compile("|".join(map(_translate, globs)) or "(?!)", re.DOTALL)
