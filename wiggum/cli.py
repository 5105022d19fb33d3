"""The argparse tree and the one error boundary. Only the command in use is imported."""

from __future__ import annotations

import argparse
import importlib
import io
import os
import sys
from types import ModuleType
from typing import NoReturn

from wiggum import __version__
from wiggum.errors import UserError
from wiggum.system.output import printable

COMMANDS = {
    "init": "set up this project",
    "plan": "turn issues into a plan",
    "explain": "say what a plan is worth, and what is undecided",
    "lint": "find faults in a plan, with no agent",
    "execute": "carry out a plan: implement, verify, commit, repeat",
    "chain": "execute several plans in turn",
    "check": "run the checks, and fix what fails",
    "docs": "bring documents up to date",
    "run": "send prompts to the agent, in one session",
    "ralph": "repeat one prompt until it is done",
    "loop": "start and manage named loops",
    "status": "show how a plan stands",
    "watch": "follow a run to its end",
    "top": "list the runs on this machine",
    "note": "pass a message to a run's next prompt",
    "pause": "hold a run after its current task",
    "resume": "release a paused or waiting run",
    "kill": "stop a run, or cancel its schedule",
    "report": "tell what a run did",
    "doctor": "check what an unattended run needs",
    "help": "print a page of the manual",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See: {self.prog} --help")


def _module(command: str) -> ModuleType:
    return importlib.import_module(f"wiggum.commands.{command}")


def parser_for(command: str) -> argparse.ArgumentParser:
    module = _module(command)
    parser = _Parser(
        prog=f"wiggum {command}",
        usage=f"%(prog)s {module.USAGE}",
        description=module.__doc__,
        epilog="example:\n  " + module.EXAMPLE.replace("\n", "\n  "),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    module.add_arguments(parser)
    return parser


def overview() -> str:
    commands = "\n".join(f"  {name:<9}{about}" for name, about in COMMANDS.items())
    return (
        "usage: wiggum COMMAND [ARGUMENTS]\n\n"
        "Drives a coding agent through a plan, unattended, and checks every claim that it makes.\n\n"
        f"commands:\n{commands}\n\n"
        "example:\n  wiggum init && wiggum plan issue.md && wiggum execute issue_plan.md\n\n"
        f"'wiggum COMMAND --help' lists a command's options. 'wiggum help TOPIC' prints the manual:\n"
        f"{_module('help').topic_list()}"
    )


def _dispatch(words: list[str]) -> int:
    command, *rest = words or [""]
    if command in ("--version", "-v", "version"):
        print(f"wiggum {__version__}")
        return 0
    if command == "help" and rest[:1] and rest[0] in COMMANDS:
        command, rest = rest[0], ["--help"]
    elif command in ("", "-h", "--help") or (command == "help" and not (rest and _module("help").knows(rest[0]))):
        print(overview(), file=sys.stdout if command else sys.stderr)
        return 0 if command else 1
    if command not in COMMANDS:
        import difflib

        nearest = difflib.get_close_matches(command, COMMANDS, 1)
        raise UserError(
            f"unknown command '{command}'. " + (f"Did you mean '{nearest[0]}'?" if nearest else "See: wiggum help")
        )
    split = rest.index("--") if "--" in rest else len(rest)  # argparse's own handling differs between versions
    args = parser_for(command).parse_intermixed_args(rest[:split])
    args.typed, args.rest = words, rest[split + 1 :]
    if hasattr(args, "files"):
        args.files = [*args.files, *args.rest]
    code: int = _module(command).run(args)
    return code


def _log_crash() -> str:
    import tempfile
    import traceback

    with tempfile.NamedTemporaryFile(
        "w", prefix="wiggum-crash-", suffix=".log", delete=False, errors="replace"
    ) as file:
        file.write(f"wiggum {__version__}, Python {sys.version}\n{sys.argv}\n{traceback.format_exc()}")
    return file.name


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    for name in ("stdin", "stdout", "stderr"):  # If one is closed, the next file that we open would take its place.
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        try:
            return _dispatch(["ralph", *words] if os.path.basename(sys.argv[0]) == "ralph" else words)
        finally:
            print(end="", flush=True)
    except BrokenPipeError:  # The reader has all that it wants, as with `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 141
    except KeyboardInterrupt:
        return 130
    except UserError as error:
        message, code = f"{error.label}{error}", error.code
    except OSError as error:
        message, code = f"Error: {error.filename or 'the system refused'}: {error.strerror or error}.", 1
    except Exception as error:
        message, code = f"Error: a bug in wiggum ({error!r}). The details are in {_log_crash()}", 1
    print(printable(message).replace("\n", " "), file=sys.stderr)
    return code
