"""Writes the completions for bash, zsh and fish from the argparse tree. Run: python3 -m completions.generate"""

from __future__ import annotations

import argparse
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wiggum import agents, cli

NOTICE = "# Written by completions/generate.py. Do not edit."


class Flag(NamedTuple):
    names: list[str]
    about: str
    takes_value: bool
    choices: list[str]
    is_file: bool


def _flags(command: str) -> Iterator[Flag]:
    for action in cli.parser_for(command)._actions:
        if action.option_strings and action.help != argparse.SUPPRESS:
            choices = agents.AGENTS if action.dest == "agent" else getattr(action.type, "choices", ())
            takes_value = action.nargs not in (0, "?")
            is_file = "FILE" in str(action.metavar)
            yield Flag(list(action.option_strings), action.help or "", takes_value, list(choices), is_file)


def _words(command: str) -> list[str]:
    """What may follow the command itself, if that is not a file."""
    positional = (action for action in cli.parser_for(command)._actions if not action.option_strings)
    return [word for action in positional for word in action.choices or ()]


def bash() -> Iterator[str]:
    yield from (NOTICE, "_wiggum() {", '    local word=${COMP_WORDS[COMP_CWORD]} words="" flags=""')
    yield "    case ${COMP_WORDS[1]} in"
    for command in cli.COMMANDS:
        flags = " ".join(name for flag in _flags(command) for name in flag.names)
        yield f'    {command}) flags="{flags}" ;;'
    yield from ("    esac", "    case $COMP_CWORD:${COMP_WORDS[COMP_CWORD - 1]} in")
    yield f'    1:*) words="{" ".join(cli.COMMANDS)}" flags="--help --version" ;;'
    yield from (f'    2:{it}) words="{" ".join(_words(it))}" ;;' for it in cli.COMMANDS if _words(it))
    valued = {flag.names[0]: flag.choices for command in cli.COMMANDS for flag in _flags(command) if flag.choices}
    yield from (f'    *:{name}) words="{" ".join(choices)}" ;;' for name, choices in valued.items())
    yield from ("    esac", "    [[ $word != -* ]] || words=$flags")
    yield "    # shellcheck disable=SC2207  # the bash of macOS has no mapfile"
    yield from ('    COMPREPLY=($(compgen -W "$words" -- "$word"))', "}", "complete -o default -F _wiggum wiggum")


def zsh() -> Iterator[str]:
    yield from ("#compdef wiggum", NOTICE, "if (( CURRENT == 2 )); then", "    local -a verbs=(")
    yield from (f"        {shlex.quote(f'{name}:{about}')}" for name, about in cli.COMMANDS.items())
    yield from ("    )", "    _describe command verbs", "    return", "fi", "shift words", "(( CURRENT-- ))")
    yield "case $words[1] in"
    for command in cli.COMMANDS:
        specs = [f"1:word:({' '.join(_words(command))})"] if _words(command) else []
        for flag in _flags(command):
            values = f"({' '.join(flag.choices)})" if flag.choices else "_files" if flag.is_file else " "
            about = re.sub(r"([][:])", r"\\\1", flag.about)
            specs += [f"*{name}[{about}]" + f":value:{values}" * flag.takes_value for name in flag.names]
        yield f"{command}) _arguments \\"
        yield from (f"    {shlex.quote(spec)} \\" for spec in specs)
        yield "    '*:file:_files' ;;"
    yield "esac"


def fish() -> Iterator[str]:
    yield from (NOTICE, "function __wiggum_in", "    contains -- $argv[1] (commandline -opc)[2]", "end")
    for command, about in cli.COMMANDS.items():
        yield f"complete -c wiggum -n __fish_use_subcommand -f -a {command} -d {shlex.quote(about)}"
        start = f"complete -c wiggum -n '__wiggum_in {command}'"
        yield from [f"{start} -f -a '{' '.join(_words(command))}'"] * bool(_words(command))
        for flag in _flags(command):
            names = " ".join(f"-l {name[2:]}" if name[1] == "-" else f"-s {name[1:]}" for name in flag.names)
            value = f" -x -a '{' '.join(flag.choices)}'" if flag.choices else " -r -F" if flag.is_file else " -x"
            yield f"{start} {names}{value * flag.takes_value} -d {shlex.quote(flag.about)}"


def scripts() -> dict[str, str]:
    return {
        name: "\n".join(lines()) + "\n"
        for name, lines in (("wiggum.bash", bash), ("_wiggum", zsh), ("wiggum.fish", fish))
    }


if __name__ == "__main__":
    for name, text in scripts().items():
        Path(__file__).with_name(name).write_text(text)
