"""Which agents a run may call, and which of them can be called now."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from typing import NamedTuple

from wiggum import agents
from wiggum.agents.base import READ_ONLY, Agent
from wiggum.agents.command import Command
from wiggum.config import Settings
from wiggum.system.programs import missing_program


class AgentChoice(NamedTuple):
    agent: Agent
    model: str

    @property
    def name(self) -> str:
        return self.agent.name + (f":{self.model}" if self.model else "")


class AgentPool:
    def __init__(self, settings: Settings, preferred: str = agents.DEFAULT) -> None:
        self._settings = settings
        self.chosen_for_you = not (settings.agent or settings.agent_command or settings.rotation)
        self.rotation = [self._seat(entry) for entry in settings.rotation]
        name = settings.agent
        if settings.agent_command and settings.sources.get("agent") != "flag":
            name = Command.name
        elif not name:
            installed = (name for name in (preferred, *agents.AGENTS) if shutil.which(self._seat(name).agent.program))
            name = next(installed, preferred)
        named = self._seat(name)
        self.first = self.rotation[0] if self.rotation else named._replace(model=settings.model or named.model)
        self.fallbacks = [self._seat(entry) for entry in settings.fallback.split(",") if entry.strip()]
        self.reviewer = self._seat(settings.review) if settings.review not in ("", "true") else None
        self.away_until: dict[str, float] = {}  # by seat
        self.out: dict[str, str] = {}  # the seats that cannot serve this run, and why

    def _seat(self, entry: str) -> AgentChoice:
        name, _, model = entry.strip().partition(":")
        if name == Command.name and self._settings.agent_command:
            return AgentChoice(Command(self._settings.agent_command), model)
        agent = agents.named(name)
        return AgentChoice(agent(self._settings.programs.get(agent.name, "")), model)

    def _duties(self, mode: str) -> Iterator[tuple[Agent, str]]:
        yield from ((seat.agent, mode) for seat in (self.first, *self.rotation[1:], *self.fallbacks))
        if self.reviewer:
            yield self.reviewer.agent, READ_ONLY

    def problems(self, mode: str) -> Iterator[str]:
        """What would stop an agent from working, each with its remedy."""
        sandbox = self._settings.sandbox
        if sandbox and (missing := missing_program(sandbox)):
            yield f"the sandbox program '{missing}' is not on PATH. Install it, or change sandbox in .wiggumrc."
        for agent, its_mode in self._duties(mode):
            if self._settings.max_cost and not agent.reports_cost:
                yield f"the {agent.name} agent reports no cost, so --max-cost cannot hold. Use --max-tokens instead."
            if sandbox:  # What is installed in there, and who runs it, cannot be seen from here.
                continue
            if isinstance(agent, Command):
                if missing := missing_program(agent.program):
                    yield f"'{missing}' is not on PATH. Install it, or change agent_command in .wiggumrc."
            elif not shutil.which(agent.program):
                remedy = f"Install it (npm install -g {agent.package}), or choose another with --agent."
                yield f"the agent '{agent.program}' is not installed, or not on PATH. {remedy}"
            elif refusal := agent.refusal(its_mode):
                yield refusal

    def caveats(self, mode: str) -> list[str]:
        found = ((agent.name, agent.caveats.get(its_mode)) for agent, its_mode in self._duties(mode))
        return list({f"{name} has no '{mode}' mode: {instead}.": 0 for name, instead in found if instead})
