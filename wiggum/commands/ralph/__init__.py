"""Give the agent one prompt again and again, until it promises that the work is done and the checks agree.

With no prompt, or the same one, a loop that was interrupted carries on.
Arguments after -- go to the agent."""

from __future__ import annotations

import argparse
import dataclasses
import os
import re
import time

from wiggum import __version__, agents, config
from wiggum.agents import tags
from wiggum.commands.ralph import edits
from wiggum.control import launch, preflight
from wiggum.control.run_lock import RunLock
from wiggum.engine.goals import ralph
from wiggum.errors import UserError
from wiggum.runs import place
from wiggum.runs.ralph_files import Json, RalphFiles
from wiggum.system import clock, files
from wiggum.views import style
from wiggum.views.console import STDOUT, Console

USAGE = '"PROMPT" [options] [-- AGENT ARGUMENTS]'
EXAMPLE = 'ralph "Make the tests pass" --agent claude-code --max-iterations 10'
_DEFAULTS: Json = {
    **{"active": True, "iteration": 1, "minIterations": 1, "maxIterations": 0, "completionPromise": "COMPLETE"},
    **{"tasksMode": False, "taskPromise": "READY_FOR_NEXT_TASK", "model": "", "agent": ""},
}
_TYPED = (
    "minIterations",
    "maxIterations",
    "completionPromise",
    "abortPromise",
    "tasksMode",
    "taskPromise",
    "promptTemplate",
    "rotation",
)
_GIVING_UP = re.compile(r"(?i)\bif\b.{0,80}\b(?:cannot|can't|unable|stuck|blocked|impossible|give up)\b")
_OTHER_CLI = "Set agent_command in .wiggumrc to run any CLI that takes a prompt on stdin."
_RETIRED = {
    "--questions": "An agent with a question ends the loop as blocked. Answer it with --add-context.",
    "--no-questions": "The agent never waits for an answer, so leave the flag out.",
    "--config": f"Settings are in .wiggumrc. {_OTHER_CLI}",
    "--init-config": f"Run 'wiggum init' to write .wiggumrc. {_OTHER_CLI}",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, count = parser.add_argument, config.argument(config.count)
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
    add(
        "--rotation",
        type=lambda text: [it.strip() for it in text.split(",")],
        metavar="AGENT:MODEL,...",
        help="take turns, an iteration each",
    )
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
    add("-v", "--version", action="version", version=f"ralph (wiggum {__version__})")
    for flag in _RETIRED:
        add(flag, dest=flag, nargs="?", const="", help=argparse.SUPPRESS)
    edits.add_flags(parser)
    launch.add_flags(parser)
    config.add_flags(parser, config.LOOP_FLAGS)


def _prompt(args: argparse.Namespace) -> str:
    if args.prompt_file and args.words:
        raise UserError("there is a prompt and a --prompt-file. Give one of them.")
    path = args.prompt_file or (args.words[0] if len(args.words) == 1 and os.path.isfile(args.words[0]) else "")
    if path and not files.read(path).strip():
        raise UserError(f"the prompt file {path} is empty.")
    return (files.read(path) if path else " ".join(args.words)).strip()


def _state(args: argparse.Namespace, stored: Json | None, prompt: str) -> tuple[Json, bool]:
    """The loop's state, and whether it is a new loop. What is typed beats what is stored."""
    resumes = bool(stored and stored["active"] and prompt in ("", files.plain(stored["prompt"]).strip()))
    if not resumes and not prompt:
        raise UserError('there is no prompt, and no loop to carry on with. Try: ralph "what to do"')
    state = {**_DEFAULTS, **(stored if stored and resumes else {"prompt": prompt, "startedAt": clock.iso(time.time())})}
    state.update({key: value for key in _TYPED if (value := getattr(args, key)) is not None})
    sentences = (it for it in re.split(r"[.!?]\s|\n", prompt) if not _GIVING_UP.search(it))
    asked = {it.upper(): it for sentence in sentences for it in tags.promises_in(sentence)}
    for other in (state["taskPromise"], state.get("abortPromise", "")):
        asked.pop(other.upper(), None)
    if args.completionPromise is not None:
        state.pop("alsoAccepted", None)
    elif not resumes and len(asked) == 1 and "COMPLETE" not in asked:
        state.update(completionPromise=asked.popitem()[1], alsoAccepted=["COMPLETE"])
        style.mention(f"The prompt asks for the promise {state['completionPromise']}, so that one completes the loop.")
    if 0 < state["maxIterations"] < state["minIterations"]:
        raise UserError("--min-iterations is above --max-iterations. Lower the one, or raise the other.")
    others = [state.get("abortPromise", ""), *[state["taskPromise"]] * state["tasksMode"], ""]
    if any(tags.same(state["completionPromise"], other) for other in others):
        raise UserError("the completion promise is empty, or the same as the task or abort promise. Choose another.")
    return state, not resumes


def _settings(args: argparse.Namespace, state: Json, subject: str, fresh: bool) -> config.Settings:
    if hasattr(args, "agent") and not args.rotation:
        state.pop("rotation", None)
    elif state["agent"] not in ("", "command") and not hasattr(args, "agent"):
        args.agent, args.model = state["agent"], getattr(args, "model", state["model"])
    if not fresh:
        preflight.restore_flags(args, subject)
    settings = preflight.settings(args)
    if args.allow_all is not None:
        stricter = settings.permission_mode not in ("bypassPermissions", "auto")
        restricted = settings.permission_mode if stricter else "acceptEdits"
        args.permission_mode = "bypassPermissions" if args.allow_all else restricted
    programs = {}
    for name in (*agents.ALIASES, *agents.AGENTS):
        if path := os.environ.get(f"RALPH_{name.upper().replace('-', '_')}_BINARY"):
            programs[agents.named(name).name] = os.path.abspath(path) if "/" in path else path
    return dataclasses.replace(
        config.in_place(settings, settings.worktree),
        permission_mode=getattr(args, "permission_mode", settings.permission_mode),
        agent_args=tuple(args.rest),
        no_plugins=args.no_plugins,
        rotation=tuple(map(str, state.get("rotation", ()))),
        programs=programs,
    )


def run(args: argparse.Namespace) -> int:
    preflight.refuse(
        f"{flag} is not supported. {why}" for flag, why in _RETIRED.items() if vars(args)[flag] is not None
    )
    where = RalphFiles(os.getcwd())
    if edits.perform(args, where):
        return 0
    prompt, stored = _prompt(args), where.read_state()
    state, fresh = _state(args, stored, prompt)
    settings = _settings(args, state, where.subject, fresh)
    console = Console(STDOUT, text=True, buffered=not args.stream, tools=args.verbose_tools)
    with launch.Launcher(args, settings, console, preferred="opencode") as launcher:
        launcher.preflight()
        seat = launcher.pool.first
        state.update(agent=seat.agent.name.replace("claude", "claude-code"), model=seat.model)
        branch = "ralph" if settings.worktree else ""
        assignment = ralph.assignment(where, state, where.read_history(fresh), fresh, branch)
        claim = RunLock(place.of(where.subject, os.getcwd()))
        if stored and fresh:
            style.mention(
                f"The prompt is new, so a new loop starts. The old one is kept in {files.shown(where.state)}.previous"
            )
        elif not fresh:
            style.mention(f"Carrying on with the loop at iteration {state['iteration']}.")
        return launcher.drive(claim, assignment).code
