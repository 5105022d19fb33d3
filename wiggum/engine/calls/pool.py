"""Which agents a run may call, and which of them can be called now."""

from __future__ import annotations

import os
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wiggum import agents
from wiggum.agents.base import READ_ONLY, Agent, Failure, FailureKind, Use
from wiggum.agents.command import Command
from wiggum.config import FLAG, Settings
from wiggum.system import child
from wiggum.system.programs import missing_program

PROBE_TIMEOUT = 120  # seconds


class AgentChoice(NamedTuple):
    agent: Agent
    model: str

    @property
    def name(self) -> str:
        if self.model:
            return f"{self.agent.name}:{self.model}"
        return self.agent.name

    @property
    def account(self) -> str:
        """This stands for the agent with any model."""
        return f"{self.agent.name}:*"


class Rest(NamedTuple):
    until: float
    cause: Failure


_NO_REST = Rest(0, Failure(FailureKind.LIMIT, ""))


class AgentPool:
    def __init__(self, settings: Settings, preferred: str = agents.DEFAULT) -> None:
        self._settings = settings
        self._rests: dict[str, Rest] = {}
        self._retired: dict[str, str] = {}
        self.unanswered_in_a_row: Counter[str] = Counter()  # by the choice's name
        self.guessed = not (settings.agent or settings.agent_command or settings.rotation)
        self.rotation = [self._parse(entry) for entry in settings.rotation]
        self.first = self._first_choice(preferred)
        self.fallbacks = [self._parse(entry) for entry in settings.fallback.split(",") if entry.strip()]
        self.stronger = self._parse(settings.escalate) if settings.escalate else None
        self.reviewer: AgentChoice | None = None
        if settings.review not in ("", "true"):
            self.reviewer = self._parse(settings.review)

    def _parse(self, entry: str) -> AgentChoice:
        """The entry is AGENT or AGENT:MODEL."""
        name, _, model = entry.strip().partition(":")
        if name == Command.name and self._settings.agent_command:
            return AgentChoice(Command(self._settings.agent_command, self._probe), model)
        agent_class = agents.named(name)
        program = self._settings.programs.get(agent_class.name, "")
        return AgentChoice(agent_class(program, self._probe), model)

    def _probe(self, argv: Sequence[str]) -> str:
        settings = self._settings
        env = dict(os.environ, PWD=settings.folder)  # Some agents trust $PWD over their real working directory.
        output = child.capture(settings.sandboxed(argv), cwd=settings.folder, env=env, timeout=PROBE_TIMEOUT)
        return (output.out or output.err).decode("utf-8", "replace")

    def _first_choice(self, preferred: str) -> AgentChoice:
        settings = self._settings
        if settings.agent_command and FLAG not in settings.sources.get("agent", ()):
            name = Command.name
        else:
            name = settings.agent or self._first_installed(preferred)
        named = self._parse(name)
        if self.rotation:
            return self.rotation[0]
        return AgentChoice(named.agent, settings.model or named.model)

    def _first_installed(self, preferred: str) -> str:
        for name in (preferred, *agents.AGENTS):
            if shutil.which(self._parse(name).agent.program):
                return name
        return preferred

    def candidates(self, wanted: AgentChoice | None) -> list[AgentChoice]:
        """Who may take a call, in order. Nobody stands in for a reviewer or a stronger agent."""
        if wanted and (wanted is self.reviewer or wanted is self.stronger):
            return [wanted]
        return [wanted or self.first, *self.fallbacks]

    def carry_on_from(self, other: AgentPool) -> None:
        """A limit holds in the next project too."""
        self._rests = other._rests

    def retire(self, name: str, why: str) -> None:
        """This choice or account cannot serve again in this run."""
        self._retired[name] = why

    def why_retired(self, choice: AgentChoice) -> str:
        return self._retired.get(choice.name) or self._retired.get(choice.account, "")

    def rest(self, name: str, until: float, cause: Failure) -> None:
        self._rests[name] = Rest(until, cause)

    def rest_of(self, choice: AgentChoice) -> Rest:
        rests = [self._rests.get(name, _NO_REST) for name in (choice.name, choice.account)]
        return max(rests, key=lambda rest: rest.until)

    def wake_all(self) -> None:
        self._rests.clear()

    def _duties(self, mode: str) -> Iterator[tuple[Agent, list[str]]]:
        """Each agent that may be called, with the permission modes that it would get."""
        modes = [mode]
        if self._settings.review and not self.reviewer:
            modes.append(READ_ONLY)
        for choice in (self.first, *self.rotation[1:], *self.fallbacks):
            yield choice.agent, modes
        if self.stronger:
            yield self.stronger.agent, [mode]
        if self.reviewer:
            yield self.reviewer.agent, [READ_ONLY, mode]  # It tries the finished work in the run's mode.

    def problems(self, mode: str) -> Iterator[str]:
        """What would stop an agent from working, each with its remedy."""
        sandbox = self._settings.sandbox
        if sandbox:
            missing = missing_program(sandbox, self._settings.folder)
            if missing:
                yield f"the sandbox program '{missing}' is not on PATH. Install it, or change sandbox in .wiggumrc."
        for agent, modes in self._duties(mode):
            if self._settings.max_cost and not agent.reports_cost:
                instead = "--max-tokens" if agent.reports_tokens else "--max-time"
                yield f"the {agent.name} agent reports no cost, so --max-cost cannot hold. Use {instead} instead."
            if not sandbox:  # What is installed in a sandbox, and who runs it, cannot be seen from here.
                yield from _cannot_start(agent, modes, self._settings.folder)

    def caveats(self, mode: str) -> list[str]:
        """Who pays, which of the settings an agent cannot honour, and what it does instead."""
        settings = self._settings
        found = []
        for agent, modes in self._duties(mode):
            key = agent.api_key(settings.folder)
            if key:
                found.append(f"{agent.name} bills an API key ({key}), and not a subscription.")
            if settings.max_quota and (key or not agent.reports_quota):
                found.append(f"the {agent.name} agent reports no quota here, so max_quota cannot hold.")
            found += agent.warnings(Use(modes, settings.no_plugins, is_sandboxed=bool(settings.sandbox)))
            if settings.max_tokens and not agent.reports_tokens:
                found.append(f"the {agent.name} agent reports no tokens, so --max-tokens cannot hold. Use --max-time.")
            if settings.effort and not agent.takes_effort:
                found.append(f"{agent.name} has no setting for effort, so it ignores --effort.")
        return list(dict.fromkeys(found))


def _cannot_start(agent: Agent, modes: list[str], folder: str) -> Iterator[str]:
    if isinstance(agent, Command):
        missing = missing_program(agent.program, folder)
        if missing:
            yield f"'{missing}' is not on PATH. Install it, or change agent_command in .wiggumrc."
    elif not shutil.which(agent.program):
        remedy = f"Install it ({agent.install}), or choose another with --agent."
        yield f"the agent '{agent.program}' is not installed, or not on PATH. {remedy}"
    else:
        for mode in modes:
            refusal = agent.refusal(mode)
            if refusal:
                yield refusal
