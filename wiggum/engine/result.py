"""How a step went."""

from __future__ import annotations

from typing import NamedTuple

from wiggum.agents import tags
from wiggum.agents.base import Failure, FailureKind, Outcome
from wiggum.engine import prompts
from wiggum.engine.rejection import Rejection


def tagged(reply: Outcome, tag: str) -> list[str]:
    """What the agent gave in this tag. A call that failed gave nothing."""
    if reply.failure:
        return []
    return list(tags.parse(reply.text).get(tag, ()))


class Result(NamedTuple):
    replies: tuple[Outcome, ...]  # The first answers the step's prompt, if it had one. The rest answer fix calls.
    changed: frozenset[str]  # The agent changed these files.
    accepted: bool
    rejection: Rejection | None

    def said(self, tag: str) -> list[str]:
        return [value for reply in self.replies for value in tagged(reply, tag)]

    @property
    def blocked(self) -> str:
        """Why the agent says that it cannot go on, if it does."""
        reasons = self.said("blocked")
        if not reasons:
            return ""
        return reasons[0] or "no reason given"

    @property
    def last_failure(self) -> Failure | None:
        return self.replies[-1].failure if self.replies else None

    @property
    def lesson(self) -> str:
        """What the next attempt should know of this one."""
        lessons = []
        failure = self.last_failure
        if failure and failure.kind is FailureKind.TIMEOUT:
            lessons.append(f"The last call was stopped: {failure.message}.")
        elif failure:
            lessons.append(f"The last call {failure.message}.")
        if self.rejection:
            lessons.append(self.rejection.lesson)
        return prompts.joined(lessons)
