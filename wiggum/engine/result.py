"""How an attempt went."""

from __future__ import annotations

from typing import NamedTuple

from wiggum.agents import tags
from wiggum.agents.base import Failure, FailureKind, Outcome
from wiggum.engine import prompts
from wiggum.engine.calls.call import MAX_REPLY_CHARACTERS_KEPT
from wiggum.engine.rejection import Rejection
from wiggum.system.output import listed

MAX_LAST_WORDS = 1500  # characters


def tagged(reply: Outcome, tag: str) -> list[str]:
    """What the agent gave in this tag. A call that failed gave nothing."""
    if reply.failure:
        return []
    return list(tags.parse(reply.text).get(tag, ()))


class Result(NamedTuple):
    replies: tuple[Outcome, ...]  # The first answers the attempt's prompt, if it had one. The rest answer fix calls.
    changed: frozenset[str]  # The agent changed these files.
    accepted: bool
    rejection: Rejection | None
    unanswered: str = ""  # Why one of its prompts got no answer, if one did not.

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
    def is_stuck(self) -> bool:
        """Whether another call would be wasted."""
        return bool(self.blocked or self.unanswered)

    @property
    def last_failure(self) -> Failure | None:
        return self.replies[-1].failure if self.replies else None

    @property
    def account(self) -> str:
        """What the agent said of its work."""
        if not self.replies or self.replies[0].failure:
            return ""
        return tags.without_tags(self.replies[0].text)

    @property
    def lesson(self) -> str:
        """What the next attempt should know of this one."""
        lessons = []
        failure = self.last_failure
        if failure and failure.kind in (FailureKind.TIMEOUT, FailureKind.SPENT):
            lessons.append(f"The last call was stopped: {failure.message}.")
        elif failure and failure.kind is FailureKind.REQUEST:
            lessons.append(f"The last call was refused: {failure.message}")
        elif failure:
            lessons.append(f"The last call {failure.message}.")
        denied = [tool for reply in self.replies for tool in reply.denied]
        if denied and not self.accepted:
            lessons.append(f"It was refused the use of: {listed(set(denied), 5)}.")
        if self.replies and not self.replies[-1].failure:
            for name in tags.near_misses(self.replies[-1].text, ("blocked", "wait")):
                lessons.append(f"Its {name} tag did not count. {tags.hint(name)}")
        if self.rejection:
            lessons.append(self.rejection.lesson)
        return prompts.joined(lessons)

    @property
    def last_words(self) -> str:
        """For the next attempt: the end of the last reply, or all of it if that is a question."""
        words = tags.readable(self.replies[-1].text) if self.replies else ""
        if not words:
            return ""
        if self.blocked:
            return f"It was blocked, and said:\n\n{prompts.quoted(words[-MAX_REPLY_CHARACTERS_KEPT:])}"
        return f"Its last reply ended:\n\n{prompts.quoted(words[-MAX_LAST_WORDS:])}"
