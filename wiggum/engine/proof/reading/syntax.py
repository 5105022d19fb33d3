"""Source text without its strings and comments, so that a pattern finds only code."""

from __future__ import annotations

import re

_DOUBLE = r'"(?:\\.|[^"\\\n])*"'
_SINGLE = r"'(?:\\.|[^'\\\n])*'"
_CHARACTER = r"'(?:\\.|[^'\\\n])'"  # In Rust, a quote also opens a lifetime.
_SLASH_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_WITH_HASH_COMMENTS = re.compile(rf'(?s)""".*?(?:"""|\Z)|\'\'\'.*?(?:\'\'\'|\Z)|{_DOUBLE}|{_SINGLE}|#[^\n]*')
_WITH_LIFETIMES = re.compile(rf'(?s)"(?:\\.|[^"\\])*"?|{_CHARACTER}|{_SLASH_COMMENT}')
_WITH_SLASH_COMMENTS = re.compile(rf"(?s)`[^`]*`?|{_DOUBLE}|{_SINGLE}|{_SLASH_COMMENT}")


def only_code(path: str, text: str) -> str:
    """Every other character keeps its place. A string becomes underscores, and a comment spaces."""
    if path.endswith((".py", ".rb", ".ex", ".exs")):
        pattern = _WITH_HASH_COMMENTS
    else:
        pattern = _WITH_LIFETIMES if path.endswith(".rs") else _WITH_SLASH_COMMENTS
    return pattern.sub(lambda found: re.sub(".", " " if found[0][0] in "#/" else "_", found[0]), text)
