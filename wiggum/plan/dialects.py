"""What other planning tools mean by a plan, where its text alone does not say."""

from __future__ import annotations

import os
import re

from wiggum.errors import UserError
from wiggum.plan import jsontext
from wiggum.system import files

_FOLDERS_WITH_A_QUEUE = re.compile(r"/\.kiro/|/conductor/(?:tracks|archive)/")
_KIROS_REFERENCE = re.compile(r"(?m)^[ \t]*- _Requirements: ")
_DROPPED = re.compile(r"(?i)[(\[]\W{0,3}(?:dropped|skipped)\W{0,2}[-:)\]\u2013\u2014]|\bdropped\W{0,2}:")


def has_a_queue(path: str, text: str) -> bool:
    """Whether `[~]` marks a task that is still to do: one that Kiro has queued, or that Conductor has begun."""
    return bool(_FOLDERS_WITH_A_QUEUE.search(os.path.abspath(path)) or _KIROS_REFERENCE.search(text))


def says_dropped(title: str) -> bool:
    """As in "Add a cache (dropped: there is one)"."""
    return bool(_DROPPED.search(title))


def taskmasters_tag(path: str) -> str:
    """The tag that Taskmaster is on, or "". For .taskmaster/tasks/tasks.json, that is kept in .taskmaster/."""
    folder = os.path.dirname(os.path.dirname(os.path.abspath(path)))
    if os.path.basename(folder) != ".taskmaster" or not path.lower().endswith(".json"):
        return ""
    current = _value_in(os.path.join(folder, "state.json"), "currentTag")
    return current or _value_in(os.path.join(folder, "config.json"), "global", "defaultTag")


def _value_in(path: str, *keys: str) -> str:
    text = files.read_if_present(path)
    try:
        value = jsontext.load(text or "{}")
    except UserError as error:
        raise UserError(f"{files.shown(path)}: {error}") from None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return str(value or "")
