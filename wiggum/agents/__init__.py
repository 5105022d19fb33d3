"""One adapter per CLI: a request becomes argv, and its stream becomes events and one outcome."""

from __future__ import annotations

from wiggum.agents.base import Agent
from wiggum.agents.claude import Claude
from wiggum.agents.codex import Codex
from wiggum.agents.opencode import OpenCode
from wiggum.agents.pi import Pi
from wiggum.errors import UserError

AGENTS: dict[str, type[Agent]] = {agent.name: agent for agent in (Claude, Codex, OpenCode, Pi)}
DEFAULT = Claude.name
ALIASES = {"claude-code": "claude"}


def named(name: str) -> type[Agent]:
    agent = AGENTS.get(ALIASES.get(name.lower(), name.lower()))
    if agent is None:
        others = "For any other CLI, set agent_command in .wiggumrc."
        raise UserError(f"unknown agent '{name}'. Use {', '.join(AGENTS)}. {others}")
    return agent
