"""Where the values of a JSON text are, so that one can be changed and every other byte stay."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from wiggum.errors import UserError
from wiggum.system.files import BOM

_SEPARATORS = re.compile(r"[\s,:\ufeff]*")
_DECODER = json.JSONDecoder()


class Member(NamedTuple):
    """A member of an object or an array, and where its value is in the text."""

    key: str  # "" in an array
    value: Any
    start: int
    end: int


def load(text: str) -> Any:
    try:
        return json.loads(text.removeprefix(BOM))
    except json.JSONDecodeError as error:
        raise UserError(f"line {error.lineno} is not valid JSON ({error.msg}).") from None
    except (RecursionError, ValueError):
        raise UserError("the JSON nests too deeply, or holds a number that is too long.") from None


def skip_separators(text: str, position: int) -> int:
    separators = _SEPARATORS.match(text, position)
    return separators.end() if separators else position


def members(text: str, start: int) -> Iterator[Member]:
    """The members of the object or array that begins at `start`. The text must be valid JSON."""
    is_object = text[start] == "{"
    position = skip_separators(text, start + 1)
    while text[position] not in "]}":
        key = ""
        if is_object:
            key, end = _DECODER.raw_decode(text, position)
            position = skip_separators(text, end)
        value, end = _DECODER.raw_decode(text, position)
        yield Member(key, value, position, end)
        position = skip_separators(text, end)
