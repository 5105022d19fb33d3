"""The trailers of wiggum's commits. They keep a task's commits and grade through a rebase, and in a fresh clone."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from wiggum.system import files, repo
from wiggum.system.output import one_line

PLAN = "Plan"
TASK = "Task"
KEY = "Key"  # of the task above it, since titles repeat
GRADE = "Grade"  # of the task above it
INCLUDES = "Includes"  # a commit that the agent made for the same work
UNDOES = "Undoes"  # It stands in place of a task's title.
STATUS = "Status"  # of a plan with no task left: "complete", or "landed" while a concern is open

VALUE_WIDTH = 80
# A forge would close that issue when the commit is merged. One more word keeps it from doing so.
_CLOSES_AN_ISSUE = re.compile(r"(?i)\b((?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)\b:?)\s*(?=\S*(?:#|GH-|/issues/)\d)")
_KEEPS_IT_OPEN = re.compile(r"(?i)\b((?:clos|fix|resolv)\w*:? )issue (?=\S*(?:#|GH-|/issues/)\d)")

# Squashing commits leaves their trailers in the middle of a message, and may indent them.
PATTERN = re.compile(r"(?im)^ *Wiggum-(?P<name>\w+): *(?P<value>.*)$")


def closing_nothing(text: str) -> str:
    return _CLOSES_AN_ISSUE.sub(r"\1 issue ", text)


def line(name: str, value: str) -> str:
    return f"Wiggum-{name}: {one_line(closing_nothing(value), VALUE_WIDTH)}"


def plan_line(path: str, project: str) -> str:
    found = repo.find(project)
    if found and files.inside(path, found.root):
        return line(PLAN, os.path.relpath(path, found.root))
    return line(PLAN, os.path.basename(path))


def task_lines(name: str, key: str, title: str) -> list[str]:
    return [line(name, title), line(KEY, key)]


class Mention(NamedTuple):
    """What one commit says of one task."""

    title: str
    undoes: bool
    key: str = ""
    grade: str = ""


def values(message: str, name: str) -> list[str]:
    return [trailer["value"].strip() for trailer in PATTERN.finditer(message) if trailer["name"] == name]


def mentions(message: str) -> list[Mention]:
    found: list[Mention] = []
    for trailer in PATTERN.finditer(message):
        name, value = trailer["name"], trailer["value"].strip()
        if name in (TASK, UNDOES):
            found.append(Mention(_KEEPS_IT_OPEN.sub(r"\1", value), undoes=name == UNDOES))
        elif found and name == KEY:
            found[-1] = found[-1]._replace(key=value)
        elif found and name == GRADE:
            found[-1] = found[-1]._replace(grade=value)
    return found
