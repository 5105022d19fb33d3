"""Check what an unattended run needs, with no call to a model. Exits 1 if something would stop one."""

from __future__ import annotations

import argparse
import os
import re
import shutil
from collections.abc import Iterator

from wiggum import config
from wiggum.agents.base import Agent
from wiggum.config import Settings
from wiggum.control import preflight
from wiggum.engine.calls.pool import AgentPool
from wiggum.errors import UserError
from wiggum.system import child, files, repo
from wiggum.system.output import one_line
from wiggum.system.programs import missing_program
from wiggum.views import style

USAGE = "[options]"
EXAMPLE = 'env -i HOME="$HOME" PATH=/usr/local/bin:/usr/bin:/bin wiggum doctor    # as cron sees it'
OK, WARN, FAIL = "ok", "warn", "FAIL"
Findings = Iterator[tuple[str, str]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    config.add_flags(parser, ("agent", "fallback", "permission_mode"))


def _ask(*argv: str) -> tuple[bool, str]:
    done = child.capture(argv, timeout=30)
    return done.code == 0, one_line((done.out or done.err).decode("utf-8", "replace"))


def _agent(agent: Agent) -> Findings:
    works, version = _ask(agent.program, "--version")
    if not works:
        yield FAIL, f"{agent.name} does not start ({version}). Install it again: npm install -g {agent.package}"
        return
    yield OK, f"{agent.name}: {version}, at {shutil.which(agent.program)}"
    if not agent.login_probe:
        yield WARN, f"{agent.name} cannot say whether it is logged in. Try: wiggum run --agent {agent.name} hello"
    elif _ask(agent.program, *agent.login_probe)[0]:
        yield OK, f"{agent.name} is logged in"
    else:
        yield FAIL if agent.login_probe_is_final else WARN, f"{agent.name} is not logged in: {agent.login}."


def _agents(settings: Settings) -> Findings:
    pool = AgentPool(settings)
    yield from ((FAIL, problem) for problem in pool.problems(settings.permission_mode))
    yield from ((WARN, caveat) for caveat in pool.caveats(settings.permission_mode))
    for agent in {seat.agent.name: seat.agent for seat in (pool.first, *pool.fallbacks)}.values():
        if agent.package and shutil.which(agent.program):
            yield from _agent(agent)
        elif not agent.package and not missing_program(agent.program):
            yield OK, f"agent_command: {agent.program}"


def _git(settings: Settings) -> Findings:
    problems = list(preflight.git(settings))
    yield from ((FAIL, problem) for problem in problems)
    if not repo.find(os.getcwd()):
        yield WARN, "this is not a git repository, so there will be no commits. Run: git init"
    elif not problems:
        author = _ask("git", "var", "GIT_AUTHOR_IDENT")[1].rsplit(" ", 2)[0]
        yield OK, f"{_ask('git', '--version')[1]}, committing as {author}"


def _checks(settings: Settings) -> Findings:
    if not settings.verify:
        yield WARN, "there is no verify step, so only Check: lines can prove a task. Run: wiggum init"
    for command in (*(step.command for step in settings.verify), *settings.setup, *settings.benchmark, settings.notify):
        if missing := missing_program(command):
            yield FAIL, f"'{missing}' is not on PATH, and this needs it: {command}. Install it, or mend the line."
        elif later := next(filter(None, map(missing_program, re.split(r"&&|\|", command))), None):
            yield WARN, f"'{later}' is not on PATH, unless an earlier part of this puts it there: {command}"
        elif command:
            yield OK, f"can start: {command}"
    yield from ((WARN, warning) for warning in (*preflight.virtualenv(), *settings.warnings))


def _in_force(settings: Settings) -> list[str]:
    rows = []
    for name in config.KEYS:
        value = getattr(settings, name)
        for item in value if isinstance(value, tuple) else [value] * (value != ""):
            label, item = ("autofix" if item.autofix else name, item.command) if name == "verify" else (name, item)
            text = config.written(name, item)
            rows.append([f"  {label} = {one_line(text, 70)}", f"({settings.sources.get(name, 'default')})"])
    return [
        f"Config: {files.shown(settings.path) or 'no .wiggumrc here or in the home directory'}",
        *style.columns(rows),
    ]


def run(args: argparse.Namespace) -> int:
    findings: list[tuple[str, str]] = []
    try:
        settings = config.load(args)
        style.tell("\n".join(_in_force(settings)) + "\n")
        for examine in (_git, _checks, _agents):
            findings += examine(settings)
    except UserError as error:
        findings.append((FAIL, str(error)))
    for level, text in findings:
        colour = {OK: style.GREEN, WARN: style.YELLOW, FAIL: style.RED}[level]
        print(style.paint(level.ljust(5), colour, 1), one_line(text, 1000))
    return int(any(level == FAIL for level, _ in findings))
