"""Each CLI has one adapter, which turns a request into argv, and the CLI's stream into updates and one outcome."""

from __future__ import annotations

from wiggum.agents.base import Agent
from wiggum.agents.claude import Claude
from wiggum.agents.codex import Codex
from wiggum.agents.copilot import Copilot
from wiggum.agents.gemini import Gemini
from wiggum.agents.opencode import OpenCode
from wiggum.agents.pi import Pi
from wiggum.errors import UserError

AGENTS: dict[str, type[Agent]] = {agent.name: agent for agent in (Claude, Codex, OpenCode, Pi, Gemini, Copilot)}
DEFAULT = Claude.name
ALIASES = {"claude-code": "claude"}


def named(name: str) -> type[Agent]:
    key = name.lower()
    key = ALIASES.get(key, key)
    if key not in AGENTS:
        known = ", ".join(AGENTS)
        raise UserError(f"unknown agent '{name}'. Use {known}. For any other CLI, set agent_command in .wiggumrc.")
    return AGENTS[key]
