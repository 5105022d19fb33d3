"""A conversation with an agent, which later calls may resume."""

from __future__ import annotations

from wiggum.agents.base import FailureKind, Outcome, Usage


class Session:
    def __init__(self) -> None:
        self.agent = ""
        self.id = ""
        self.spent = Usage()  # Some CLIs report running totals, so the total so far must be known.

    def resume(self, agent: str, session_id: str, spent: Usage) -> None:
        self.agent = agent
        self.id = session_id
        self.spent = spent

    def forget(self) -> None:
        self.resume("", "", Usage())

    def remember(self, agent: str, outcome: Outcome) -> None:
        """Take in how a call went."""
        kind = outcome.failure.kind if outcome.failure else None
        failed_at_once = outcome.failure and not outcome.tools  # The CLI may not have saved such a session.
        may_be_broken = kind is FailureKind.REQUEST or (kind is FailureKind.CRASH and failed_at_once)
        if may_be_broken:
            self.forget()
            return
        if not outcome.session or failed_at_once:
            return
        before = Usage()
        if agent == self.agent and outcome.session == self.id:
            before = self.spent
        tokens = before.tokens + outcome.usage.tokens
        cost = (before.cost or 0) + (outcome.usage.cost or 0)
        self.resume(agent, outcome.session, Usage(tokens, cost))
