"""The argparse tree and the one error boundary. Only the command in use is imported."""

from __future__ import annotations

import argparse
import importlib
import io
import os
import re
import sys
from types import ModuleType
from typing import NoReturn

from wiggum import __version__
from wiggum.errors import UserError
from wiggum.system.output import printable

# A shell reports 128 plus the signal's number for a program that a signal ended.
_EXIT_INTERRUPTED = 130
_EXIT_BROKEN_PIPE = 141
_STDOUT_FD = 1

SENTENCE = "sentence"  # This is the module of the one command, which has no verb.
_EVERYDAY = {
    "report": "tell what needs you, and what was done",
    "show": "tell one task's story, with its diff",
    "note": "answer a blocked task, pass on a hint, or ask for more",
    "accept": "close a concern that you have looked at",
    "undo": "revert a task, and open it again",
    "plan": "turn issues into a plan",
    "execute": "carry out a plan: implement, verify, commit, repeat",
    "init": "choose this project's checks",
}
_OTHERS = {
    "Follow a run": {
        "status": "show how a plan stands",
        "watch": "follow a run to its end",
        "top": "list the runs on this machine",
        "pause": "hold a run after its current task",
        "resume": "release a paused or waiting run",
        "kill": "stop a run, or cancel its schedule",
    },
    "Plans": {
        "lint": "find faults in a plan, with no agent",
        "explain": "say what a plan is worth, and what is undecided",
        "chain": "execute several plans in turn",
        "pr": "push a plan's branch, and open or mend its pull request",
    },
    "With no plan": {
        "check": "run the checks, and fix what fails",
        "prove": "judge a branch's work as a task's is judged, with no agent",
        "docs": "bring documents up to date",
        "run": "send prompts to the agent, in one session",
        "ralph": "repeat one prompt until it is done",
        "loop": "start and manage named loops",
    },
    "Help": {
        "doctor": "check what an unattended run needs",
        "help": "print a page of the manual",
    },
}
COMMANDS = {name: about for group in (_EVERYDAY, *_OTHERS.values()) for name, about in group.items()}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See: {self.prog} --help")


def _command_module(command: str) -> ModuleType:
    return importlib.import_module(f"wiggum.commands.{command}")


def parser_for(command: str) -> argparse.ArgumentParser:
    module = _command_module(command)
    parser = _Parser(
        prog="wiggum" if command == SENTENCE else f"wiggum {command}",
        usage=f"%(prog)s {module.USAGE}",
        description=module.__doc__,
        epilog="example:\n  " + module.EXAMPLE.replace("\n", "\n  "),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    module.add_arguments(parser)
    return parser


def _overview() -> str:
    everyday = "".join(f"  {name:<9}{about}\n" for name, about in _EVERYDAY.items())
    others = "".join(f"  {heading + ':':<15}{', '.join(group)}\n" for heading, group in _OTHERS.items())
    return (
        'usage: wiggum "SENTENCE" [options]\n'
        "       wiggum COMMAND [ARGUMENTS]\n\n"
        "Drives a coding agent through a plan, unattended, and checks its every claim.\n\n"
        '  wiggum "Add dark mode"   plan it, and carry it out on a branch of its own\n'
        "  wiggum '#123' --pr       the same for an issue, up to its pull request\n\n"
        f"{everyday}\n{others}\n"
        "For options, add --help to a command or a sentence. For the manual, run\n"
        f"'wiggum help TOPIC', with one of these:\n{_command_module('help').topic_list()}"
    )


def _is_a_request(words: list[str]) -> bool:
    """Options may come before it."""
    from wiggum.control import planning  # Every verb starts sooner without.

    return any(map(planning.is_a_request, words if words[0].startswith("-") else words[:1]))


def _unknown_command(command: str) -> UserError:
    import difflib  # Only a mistake needs it.

    nearest = difflib.get_close_matches(command, COMMANDS, n=1)
    advice = "Put a sentence in quotes, or see: wiggum help"
    if os.path.isfile(command):
        advice = "Give a file to wiggum plan, or to wiggum execute."
    elif nearest:
        advice = f"Did you mean '{nearest[0]}'?"
    return UserError(f"unknown command '{command}'. {advice}")


def _split_at_double_dash(arguments: list[str]) -> tuple[list[str], list[str]]:
    """argparse's own handling of `--` differs between versions of Python."""
    if "--" not in arguments:
        return arguments, []
    position = arguments.index("--")
    return arguments[:position], arguments[position + 1 :]


def _joining_dashed_values(arguments: list[str]) -> list[str]:
    """argparse would take a value such as the `---` of `--delimiter ---` for an option, unless it has a space."""
    joined: list[str] = []
    for word in arguments:
        follows_an_option = bool(joined) and re.fullmatch(r"--\w[\w-]*", joined[-1])
        if follows_an_option and re.fullmatch(r"(?:--[^\w\s]|-[^\w\s-])[^ ]*", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _run_command(command: str, arguments: list[str], typed: list[str]) -> int:
    before_dashes, after_dashes = _split_at_double_dash(arguments)
    parser = parser_for(command)
    args = parser.parse_intermixed_args(_joining_dashed_values(before_dashes))
    args.typed = typed
    args.verb = "execute" if command == SENTENCE else command
    if hasattr(args, "rest"):
        args.rest = after_dashes
    elif hasattr(args, "files"):
        args.files = [*args.files, *after_dashes]
    elif after_dashes:
        parser.error("nothing may follow --")
    code: int = _command_module(command).run(args)
    return code


def _run_help(arguments: list[str], typed: list[str]) -> int:
    """`wiggum help` takes a topic of the manual, or else a command. For anything else it prints the overview."""
    if arguments:
        subject = arguments[0]
        if _command_module("help").knows(subject):
            return _run_command("help", arguments, typed)
        if subject in COMMANDS:
            return _run_command(subject, ["--help"], typed)
    print(_overview())
    return 0


def _dispatch(words: list[str]) -> int:
    if not words or not words[0]:
        print(_overview(), file=sys.stderr)
        return 1
    command, *arguments = words
    if command in ("--version", "-v", "version"):
        print(f"wiggum {__version__}")
        return 0
    if command in ("-h", "--help"):
        print(_overview())
        return 0
    if command == "help":
        return _run_help(arguments, words)
    if command in COMMANDS:
        return _run_command(command, arguments, words)
    if _is_a_request(words):
        return _run_command(SENTENCE, words, words)
    raise _unknown_command(command)


def _log_crash() -> str:
    """Write the exception that is being handled to a new file, and return the file's path."""
    import tempfile
    import traceback

    details = f"wiggum {__version__}, Python {sys.version}\n{sys.argv}\n{traceback.format_exc()}"
    with tempfile.NamedTemporaryFile("w", prefix="wiggum-crash-", suffix=".log", delete=False, errors="replace") as log:
        log.write(printable(details))
    return log.name


def _prepare_streams() -> None:
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # It is closed, so the next file that wiggum opens would take its place.
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def _discard_stdout() -> None:
    """Python flushes stdout as it exits, and would complain of the broken pipe."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, _STDOUT_FD)


def _print_error(message: str) -> None:
    print(printable(message).replace("\n", " "), file=sys.stderr)


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    if os.path.basename(sys.argv[0]) == "ralph":
        words = ["ralph", *words]
    _prepare_streams()
    try:
        try:
            return _dispatch(words)
        finally:
            print(end="", flush=True)  # A broken pipe must show here, where it is caught.
    except BrokenPipeError:  # The reader has all that it wants, as with `| head`.
        _discard_stdout()
        return _EXIT_BROKEN_PIPE
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    except UserError as error:
        _print_error(f"{error.label}{error}")
        return error.code
    except OSError as error:
        subject = error.filename or "the system refused"
        reason = error.strerror or error
        _print_error(f"Error: {subject}: {reason}.")
        return 1
    except Exception as error:
        log = _log_crash()
        _print_error(f"Error: a bug in wiggum ({error!r}). The details are in {log}")
        return 1
