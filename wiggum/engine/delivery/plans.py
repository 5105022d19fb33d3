"""A plan that the user and the run both edit, each in a file of their own. Their edits never conflict."""

from __future__ import annotations

import os

from wiggum.plan import merge
from wiggum.plan.model import Plan
from wiggum.system import files


class SharedPlan:
    def __init__(self, path: str, plan: Plan, is_committed: bool) -> None:
        """If git carries the plan, the user's file is this plan only while they are on the run's branch."""
        self.path = path
        self.is_committed = is_committed
        self.seen = plan  # the user's file, as last read or written
        self.latest = plan  # with the user's edits, and all that has landed

    def edited_text(self) -> str | None:
        """The user's file, if it has changed since it was last seen."""
        text = files.read_exact(self.path) if os.path.exists(self.path) else self.seen.text
        return None if text == self.seen.text else text

    def take_in(self, text: str) -> None:
        theirs = self.seen.revised(text)
        self.latest = merge.carried(self.seen, self.latest, theirs)
        self.seen = theirs

    def write(self) -> None:
        if not os.path.exists(self.path) or files.read_exact(self.path) != self.latest.text:
            files.replace(self.path, self.latest.text)
        self.seen = self.latest
