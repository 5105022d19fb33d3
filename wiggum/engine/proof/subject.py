"""Some work that is to be judged."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from wiggum.engine.checkout.changes import FileChange


class Claim(NamedTuple):
    """Something that the work is said to have done: a task, a whole loop, or a branch."""

    key: str
    title: str
    checks: Sequence[str] = ()  # These are its own commands.
    files: Sequence[str] = ()
    finished: bool = True  # It is False if only some of a task's subtasks are ticked.
    needs_work: bool = True  # It is False if each box that was ticked has subtasks or a `Check:` to speak for it.
    is_along: bool = False  # It was ticked in the course of other work.


NO_TASK = Claim(key="", title="")


class Subject(NamedTuple):
    before: str  # This is the commit, or the tree, from which the work began.
    changes: Sequence[FileChange]
    claims: Sequence[Claim]  # The work was for the first. The others were ticked along with it.
    exit_codes_before: Mapping[str, int]  # These are of the commands whose result before the work is known.
    out_of_reach: Sequence[str] = ()  # These paths hold some of the work too, but are not ours to swap.
    breaks: Sequence[str] = ()  # The user has said that the work may change these old tests.
