"""Give the agent one prompt again and again, until it promises that the work is done and the checks agree.

With no prompt, or the same one, a loop that was interrupted carries on.
Arguments after -- go to the agent."""

from __future__ import annotations

import argparse
import dataclasses
import os

from wiggum import __version__, agents, config
from wiggum.commands.ralph import edits, loop_state
from wiggum.control import launch, preflight
from wiggum.control.run_lock import RunLock
from wiggum.engine.goals import ralph
from wiggum.errors import UserError
from wiggum.runs import place
from wiggum.runs.loop_files import Json
from wiggum.runs.ralph_files import RalphFiles
from wiggum.system import clock, files
from wiggum.views import style
from wiggum.views.console import Console
from wiggum.views.style import STDOUT

USAGE = '"PROMPT" [options] [-- AGENT ARGUMENTS]'
EXAMPLE = 'ralph "Make the tests pass" --agent claude-code --max-iterations 10'
_OTHER_CLI = "Set agent_command in .wiggumrc to run any CLI that takes a prompt on stdin."
_RETIRED = {
    "--config": f"Settings are in .wiggumrc. {_OTHER_CLI}",
    "--init-config": f"Run 'wiggum init' to write .wiggumrc. {_OTHER_CLI}",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(rest=[])  # the words after `--`
    add = parser.add_argument
    count = config.argument(config.count)
    add("words", nargs="*", metavar="PROMPT", help="what to do, or a file that says it")
    add("-f", "--prompt-file", "--file", metavar="FILE", help="read the prompt from a file")
    add("--prompt-template", dest="promptTemplate", metavar="FILE", help="replace the text around the prompt")
    add("--min-iterations", dest="minIterations", type=count, metavar="N", help="accept no promise before this one")
    add(
        "--max-iterations", dest="maxIterations", type=count, metavar="N", help="stop after N; default: 0, for no limit"
    )
    add("--completion-promise", dest="completionPromise", metavar="TEXT", help="default: COMPLETE")
    add("--abort-promise", dest="abortPromise", metavar="TEXT", help="the promise with which the agent gives up")
    add("-t", "--tasks", dest="tasksMode", action="store_true", default=None, help="work through .ralph/ralph-tasks.md")
    add("--task-promise", dest="taskPromise", metavar="TEXT", help="default: READY_FOR_NEXT_TASK")
    add("--rotation", type=_comma_separated, metavar="AGENT:MODEL,...", help="take turns, an iteration each")
    add(
        "--last-activity-timeout",
        dest="idle_timeout",
        type=config.argument(clock.parse_duration),
        default=argparse.SUPPRESS,
        metavar="TIME",
        help="the same as --idle-timeout",
    )
    add("--stream", action="store_true", default=True, help="show what the agent says as it comes (the default)")
    add("--no-stream", dest="stream", action="store_false", help="show it at the end of each call")
    add("--verbose-tools", action="store_true", help="show every use of a tool")
    add("--no-plugins", action="store_true", help="turn off OpenCode's plugins and Pi's extensions")
    add("--allow-all", action="store_true", default=None, help="allow every tool, whatever .wiggumrc says")
    add("--no-allow-all", dest="allow_all", action="store_false", help="allow edits only, and show what is refused")
    add("--questions", action="store_true", default=None, help="stop when the agent has a question (the default)")
    add("--no-questions", dest="questions", action="store_false", help="go on, and have it decide for itself")
    add("-v", "--version", action="version", version=f"ralph (wiggum {__version__})")
    for flag in _RETIRED:
        add(flag, dest=flag, nargs="?", const="", help=argparse.SUPPRESS)
    edits.add_flags(parser)
    launch.add_flags(parser)
    config.add_flags(parser, config.LOOP_FLAGS)


def _comma_separated(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


def run(args: argparse.Namespace) -> int:
    for flag, remedy in _RETIRED.items():
        if getattr(args, flag) is not None:
            raise UserError(f"{flag} is not supported. {remedy}")
    where = RalphFiles(os.getcwd())
    if edits.requested(args):
        edits.perform(args, where)
        return 0

    prompt = _prompt(args)
    stored = where.read_state()
    state, fresh = loop_state.prepare(args, stored, prompt)
    _reconcile_agent(args, state)
    if not fresh:
        preflight.restore_flags(args, where.subject)
    settings = _settings(args, state)
    console = Console(
        STDOUT,
        verbose=settings.verbose,
        text=True,
        buffered=not args.stream,
        tools=args.verbose_tools,
        heartbeat=args.stream,
    )
    with launch.Launcher(args, settings, console, preferred="opencode") as launcher:
        launcher.preflight()
        choice = launcher.pool.first
        state["agent"] = "claude-code" if choice.agent.name == "claude" else choice.agent.name
        state["model"] = choice.model
        branch = "ralph" if settings.worktree else ""
        assignment = ralph.assignment(where, state, where.read_history(fresh), fresh, branch, settings.folder)
        lock = RunLock(place.of(where.subject, os.getcwd()))
        if not fresh:
            style.mention(f"Carrying on with the loop at iteration {state['iteration']}.")
        elif stored:
            kept = f"{files.shown(where.state)}.previous"
            style.mention(f"The prompt is new, so a new loop starts. The old one is kept in {kept}")
        return launcher.drive(lock, assignment).code


def _prompt(args: argparse.Namespace) -> str:
    if args.prompt_file and args.words:
        raise UserError("there is a prompt and a --prompt-file. Give one of them.")
    path = args.prompt_file
    if len(args.words) == 1 and os.path.isfile(args.words[0]):
        path = args.words[0]
    if not path:
        return " ".join(args.words).strip()
    prompt = files.read(path).strip()
    if not prompt:
        raise UserError(f"the prompt file {path} is empty.")
    return prompt


def _reconcile_agent(args: argparse.Namespace, state: Json) -> None:
    """An agent that is typed replaces a stored rotation. With none typed, the stored agent carries on."""
    if hasattr(args, "agent"):
        if not args.rotation:
            state.pop("rotation", None)
    elif state["agent"] not in ("", "command"):
        args.agent = state["agent"]
        args.model = getattr(args, "model", state["model"])


def _settings(args: argparse.Namespace, state: Json) -> config.Settings:
    settings = preflight.settings(args)
    if args.allow_all is not None:
        args.permission_mode = _permission_mode(args.allow_all, settings.permission_mode)
    return dataclasses.replace(
        config.without_tasks(settings, settings.worktree),
        permission_mode=getattr(args, "permission_mode", settings.permission_mode),
        agent_args=tuple(args.rest),
        no_plugins=args.no_plugins,
        leave_effort=True,
        rotation=tuple(str(entry) for entry in state.get("rotation", ())),
        programs=_programs_from_environment(),
    )


def _permission_mode(allow_all: bool, configured: str) -> str:
    """`--no-allow-all` never loosens what is configured."""
    if allow_all:
        return "bypassPermissions"
    if configured in ("bypassPermissions", "auto"):
        return "acceptEdits"
    return configured


def _programs_from_environment() -> dict[str, str]:
    """A variable such as RALPH_CLAUDE_CODE_BINARY names the program to run for an agent."""
    programs = {}
    for name in (*agents.ALIASES, *agents.AGENTS):
        spelling = name.upper().replace("-", "_")
        program = os.environ.get(f"RALPH_{spelling}_BINARY")
        if program:
            programs[agents.named(name).name] = os.path.abspath(program) if "/" in program else program
    return programs
