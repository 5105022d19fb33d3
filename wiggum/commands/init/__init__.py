"""Set up this project: a .wiggumrc with the checks that it can run, and the agent's skill.

CLAUDE.md and AGENTS.md are never edited."""

from __future__ import annotations

import argparse
import os
import sys

from wiggum import agents, config
from wiggum.commands.init import presets
from wiggum.engine.calls.pool import AgentPool
from wiggum.errors import UserError
from wiggum.system import files
from wiggum.system.programs import missing_program
from wiggum.views import style

USAGE = "[PRESET] [--yes] [--agent NAME]"
EXAMPLE = "wiggum init python --yes"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    names = ", ".join(presets.PRESETS)
    about = f"{names}; default: whichever the files suggest"
    parser.add_argument("preset", nargs="?", type=str.lower, choices=presets.PRESETS, metavar="PRESET", help=about)
    parser.add_argument("-y", "--yes", action="store_true", help="overwrite without asking")
    parser.add_argument("--agent", metavar="NAME", help="claude, codex, opencode or pi")


def _agrees(path: str) -> bool:
    print(f"{path} is there already, and differs. Overwrite it? [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not os.isatty(0) or not answer:
        style.mention("")
    if not answer:
        raise UserError(f"{path} exists, and stdin has no answer. Nothing was written. Pass --yes to overwrite it.")
    return answer.strip().lower() in ("y", "yes")


def _holds(path: str, text: str) -> bool:
    try:
        return files.read(path) == text
    except UserError:
        return False


def _agent_name(typed: str | None) -> tuple[str, bool]:
    """The agent, and whether someone chose it."""
    try:
        settings = config.load(argparse.Namespace())
    except UserError:  # The file that is about to be replaced may be broken.
        settings = config.Settings()
    chosen = typed or settings.agent.partition(":")[0]
    return agents.named(chosen).name if chosen else AgentPool(config.Settings()).first.agent.name, bool(chosen)


def run(args: argparse.Namespace) -> int:
    preset, (name, chosen) = presets.choose(args.preset), _agent_name(args.agent)
    steps, left_out = presets.steps(preset)
    lines = [f"# .wiggumrc - {preset.title} project", *steps, "", *[f"agent = {name}"] * chosen]
    lines += ["max_iterations = 30", "max_validation_retries = 5", "permission_mode = auto"]
    agent = agents.named(name)
    wanted = {
        config.NAME: "\n".join(lines) + "\n",
        f"{agent.skills_folder}/wiggum/SKILL.md": files.packaged("templates/skill.md"),
    }
    if agent.rules_folder:
        wanted[f"{agent.rules_folder}/wiggum.md"] = files.packaged("templates/rule.md")
    outcomes = {}
    for path, text in wanted.items():  # All questions come first, so that no answer means no change.
        if _holds(path, text):
            outcomes[path] = "Up to date:"
        else:
            outcomes[path] = "Wrote" if not os.path.lexists(path) or args.yes or _agrees(path) else "Kept your"
        if outcomes[config.NAME] == "Kept your":
            style.tell(f"Kept your {config.NAME}. Nothing was written.")
            return 0
    for path, outcome in outcomes.items():
        if outcome == "Wrote":
            files.replace(path, wanted[path])
        style.tell(f"{outcome} {path}" + "".join(f"\n  {step}" for step in steps if path == config.NAME))
    for reason in left_out:
        style.tell(f"Left out {reason}")
    for program in filter(None, {missing_program(step.partition(" = ")[2]) for step in steps}):
        style.warn(f"this project uses {program}, which is not on PATH here. Install or activate it before a run.")
    if not steps:
        style.warn("there is no check to run yet. Add a 'verify = COMMAND' line, or results will be unverified.")
    if not os.path.exists(agent.instructions_file):
        style.tell(
            f"There is no {agent.instructions_file}. The agent works better with one that states your conventions."
        )
    return 0
