"""The trailers of wiggum's commits. They keep a task's commits and grade through a rebase, and in a fresh clone."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from wiggum.plan.lookup import SHORT_TITLE
from wiggum.system import files, repo
from wiggum.system.output import one_line

PLAN = "Plan"
TASK = "Task"
GRADE = "Grade"  # of the task above it
INCLUDES = "Includes"  # a commit that the agent made for the same work
UNDOES = "Undoes"  # a task
STATUS = "Status"  # of the whole plan

# Squashing commits leaves their trailers in the middle of a message, and may indent them.
PATTERN = re.compile(r"(?im)^ *Wiggum-(?P<name>\w+): *(?P<value>.*)$")


def line(name: str, value: str) -> str:
    return f"Wiggum-{name}: {one_line(value, SHORT_TITLE)}"


def plan_line(path: str, project: str) -> str:
    found = repo.find(project)
    if found and files.inside(path, found.root):
        return line(PLAN, os.path.relpath(path, found.root))
    return line(PLAN, os.path.basename(path))


def read(message: str) -> Iterator[tuple[str, str]]:
    for trailer in PATTERN.finditer(message):
        yield trailer["name"], trailer["value"].strip()
