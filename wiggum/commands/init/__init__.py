"""Set up this project: a .wiggumrc with the checks that it can run, the agent's skill, and /ralph.

CLAUDE.md and AGENTS.md are never edited."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
from enum import Enum

from wiggum import agents, config
from wiggum.agents.base import Agent
from wiggum.commands.init import config_text
from wiggum.detection import choosing, projects
from wiggum.detection.model import Step
from wiggum.detection.stacks import STACKS
from wiggum.engine import prompts
from wiggum.engine.calls.pool import AgentPool
from wiggum.errors import UserError
from wiggum.runs import place
from wiggum.system import files
from wiggum.system.programs import missing_program
from wiggum.views import style

USAGE = "[PRESET] [--yes] [--agent NAME] [--keep-config]"
EXAMPLE = "wiggum init python --yes"
_STDIN_FD = 0
_COMMAND_FILES = ("ralph.md", "ralph-stop.md")


class _Action(Enum):
    """What to do with a file. The value is what the user reads before the file's name."""

    WRITE = "Wrote"
    KEEP = "Kept your"
    UP_TO_DATE = "Up to date:"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    names = ", ".join(STACKS)
    parser.add_argument(
        "preset",
        nargs="?",
        type=str.lower,
        choices=STACKS,
        metavar="PRESET",
        help=f"{names}; default: whichever the files suggest",
    )
    parser.add_argument("-y", "--yes", action="store_true", help="overwrite without asking; a copy is kept")
    parser.add_argument("--agent", metavar="NAME", help=config.KEYS["agent"].about)
    parser.add_argument("--keep-config", action="store_true", help="leave .wiggumrc alone, and write the agent's files")


def _configured_agent() -> tuple[str, bool]:
    """Its name, and whether that is from the personal settings."""
    try:
        settings = config.load(argparse.Namespace())
    except UserError:  # The file that is about to be replaced may be broken.
        return "", False
    name, _, _ = settings.agent.partition(":")
    is_personal = any(
        where.startswith(f"{files.shown(settings.personal_path)}:") for where in settings.sources.get("agent", ())
    )
    return name, is_personal


def _default_agent() -> str:
    return AgentPool(config.Settings()).first.agent.name


def _agent_files(agent: type[Agent]) -> dict[str, str]:
    texts = {f"{agent.skills_folder}/wiggum/SKILL.md": files.packaged("templates/skill.md")}
    if agent.rules_folder:
        texts[f"{agent.rules_folder}/wiggum.md"] = files.packaged("templates/rule.md")
    return texts


def _ralph_commands(agent: type[Agent], is_typed: bool) -> dict[str, str]:
    """Unless one was typed, /ralph is for each agent that is installed, since the user may sit in any of them."""
    installed = [other for other in agents.AGENTS.values() if not is_typed and shutil.which(other.name)]
    return {
        f"{each.commands_folder}/{name}": prompts.fill(files.packaged(f"templates/{name}"), {"agent": each.name})
        for each in (agent, *installed)
        for name in _COMMAND_FILES
        if each.commands_folder
    }


def _is_the_users_own_command(path: str) -> bool:
    """The name is a common one."""
    return path.endswith(_COMMAND_FILES) and os.path.isfile(path) and "wiggum loop" not in files.read(path)


def _ask_to_overwrite(path: str) -> bool:
    print(f"{path} is there already, and differs. Overwrite it? [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not os.isatty(_STDIN_FD) or not answer:
        style.mention("")  # No terminal has echoed a newline after the question.
    if not answer:
        raise UserError(f"{path} exists, and stdin has no answer. Nothing was written. Pass --yes to overwrite it.")
    return answer.strip().lower() in ("y", "yes")


def _has_text(path: str, text: str) -> bool:
    try:
        return files.read(path) == text
    except UserError:
        return False


def _choose_action(path: str, text: str, overwrite: bool) -> _Action:
    if _has_text(path, text):
        return _Action.UP_TO_DATE
    if _is_the_users_own_command(path):
        return _Action.KEEP
    if overwrite or not os.path.lexists(path):
        return _Action.WRITE
    if _ask_to_overwrite(path):
        return _Action.WRITE
    return _Action.KEEP


def _tell_action(action: _Action, path: str, check_lines: list[str]) -> None:
    lines = [f"{action.value} {path}"]
    if path == config.NAME:
        lines += [f"  {line}" for line in check_lines]
    style.tell("\n".join(lines))


def _warn_of_missing_programs(steps: list[Step]) -> None:
    missing = []
    for step in steps:
        program = missing_program(step.command, step.folder)
        if program and program not in missing:
            missing.append(program)
    for program in missing:
        style.warn(f"this project uses {program}, which is not on PATH here. Install or activate it before a run.")


def _tell_what_is_lacking(choice: choosing.Choice, agent: type[Agent]) -> None:
    for note in choice.notes:
        style.tell(note)
    _warn_of_missing_programs(choice.steps)
    if not choice.steps:
        style.warn("there is no check to run yet. Add a 'verify = COMMAND' line, or results will be unverified.")
    instructions = agent.instructions_file
    if not os.path.exists(instructions):
        style.tell(f"There is no {instructions}. The agent works better with one that states your conventions.")


def run(args: argparse.Namespace) -> int:
    found = [] if args.keep_config else projects.find(args.preset)
    choice = choosing.choose(found)
    chosen_agent, is_personal = (args.agent, False) if args.agent else _configured_agent()
    agent = agents.named(chosen_agent or _default_agent())
    check_lines = [step.line for step in choice.steps]

    agent_name = agent.name if chosen_agent and not is_personal else None  # It was chosen for this project.
    texts = {} if args.keep_config else {config.NAME: config_text.compose(found, choice.steps, agent_name)}
    texts.update(_agent_files(agent))
    texts.update(_ralph_commands(agent, is_typed=bool(args.agent)))

    actions = {}
    for path, text in texts.items():  # All questions come first, so that no answer means no change.
        actions[path] = _choose_action(path, text, overwrite=args.yes)
        if path == config.NAME and actions[path] is _Action.KEEP:
            style.tell(f"Kept your {config.NAME}. Nothing was written.")
            style.mention("For only the agent's skill and /ralph, pass --keep-config.")
            return 0

    for path, action in actions.items():
        if action is _Action.WRITE:
            where_kept = files.back_up(path, place.kept(os.getcwd()))
            if where_kept:
                style.mention(where_kept)
            files.replace(path, texts[path])
        _tell_action(action, path, check_lines)
    if not args.keep_config:
        _tell_what_is_lacking(choice, agent)
    return 0
