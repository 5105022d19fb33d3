"""The plan that wiggum wrote last. Its author has only just read the repository, so it needs no sync."""

from __future__ import annotations

import json
import os

from wiggum.runs import place
from wiggum.system import files


def _path(folder: str) -> str:
    return os.path.join(place.store(folder), "last-draft.json")


def remember(folder: str, digest: str, head: str) -> None:
    files.replace(_path(folder), json.dumps({digest: head}), durable=False)


def head_at_writing(folder: str, digest: str) -> str | None:
    """None if that is not the plan with this digest."""
    heads: dict[str, str] = files.read_note(_path(folder)) or {}
    return heads.get(digest)
