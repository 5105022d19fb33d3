"""The machine-wide list of the folders that hold records, for `wiggum report --since`."""

from __future__ import annotations

import json
import os

from wiggum.runs import place
from wiggum.system import files


def _folder() -> str:
    return os.path.expanduser("~/.wiggum/stores")


def enter(store: str) -> None:
    files.replace(os.path.join(_folder(), place.checksum(store)), json.dumps(store), durable=False)


def last_used() -> dict[str, float]:
    """When a run last began with each store."""
    found = {}
    for name in files.names(_folder()):
        entry = os.path.join(_folder(), name)
        store = files.read_note(entry)
        if isinstance(store, str):
            found[store] = os.path.getmtime(entry)
    return found
