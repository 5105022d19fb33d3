"""Reading and writing the JSON files in `.ralph/`, which users and other tools may have edited."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any

from wiggum.errors import UserError
from wiggum.system import files

Json = dict[str, Any]
SUFFIX = ".state.json"


def damaged(path: str, fault: str) -> UserError:
    return UserError(f"{files.shown(path)} {fault}. It was left untouched; mend or delete it.")


def read_json(path: str, shape: Mapping[str, type], required: tuple[str, ...]) -> Json | None:
    """Return None if there is no such file. A damaged one is named and left as it is.

    `shape` gives the type of each known field. A known field that is null counts as absent.
    """
    if not os.path.lexists(path):
        return None
    try:
        fields = json.loads(files.read(path))
    except (ValueError, RecursionError) as error:
        raise damaged(path, f"is not valid JSON ({error})") from None
    if not isinstance(fields, dict):
        raise damaged(path, "does not hold a JSON object")
    for key, expected_type in shape.items():
        if fields.get(key) is None and key not in required:
            fields.pop(key, None)
        elif not _is_usable(fields.get(key), expected_type):
            raise damaged(path, f"has a missing or wrong '{key}'")
    return fields


def _is_usable(value: object, expected_type: type) -> bool:
    if type(value) is not expected_type:  # isinstance would take True for a number.
        return False
    if isinstance(value, int):
        return value >= 0
    if isinstance(value, str):
        return "\0" not in value
    return True


def write_json(path: str, value: Json) -> None:
    files.replace(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")
