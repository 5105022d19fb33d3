"""Writes the completions for bash, zsh and fish from the argparse tree. Run: python3 -m completions.generate"""

from __future__ import annotations

import argparse
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from wiggum import agents, cli

NOTICE = "# Written by completions/generate.py. Do not edit."


class Flag(NamedTuple):
    names: list[str]
    about: str
    takes_value: bool
    choices: str  # separated by spaces
    takes_file: bool


def _choices(action: argparse.Action) -> Iterable[str]:
    if action.dest == "agent":
        return agents.AGENTS
    return getattr(action.type, "choices", ())


def _flags(command: str) -> Iterator[Flag]:
    for action in cli.parser_for(command)._actions:
        if not action.option_strings or action.help == argparse.SUPPRESS:
            continue
        yield Flag(
            names=list(action.option_strings),
            about=action.help or "",
            takes_value=action.nargs not in (0, "?"),
            choices=" ".join(_choices(action)),
            takes_file="FILE" in str(action.metavar),
        )


def _first_words(command: str) -> str:
    """The words that may follow the command itself, other than files, separated by spaces."""
    words: list[str] = []
    for action in cli.parser_for(command)._actions:
        if not action.option_strings and action.choices:
            words += action.choices
    return " ".join(words)


def _bash_flag_cases() -> Iterator[str]:
    for command in cli.COMMANDS:
        names = []
        for flag in _flags(command):
            names += flag.names
        flags = " ".join(names)
        yield f'    {command}) flags="{flags}" ;;'


def _bash_word_cases() -> Iterator[str]:
    """Each case matches the position of the cursor, a colon, and the word before the cursor."""
    commands = " ".join(cli.COMMANDS)
    yield f'    1:*) words="{commands}" flags="--help --version" ;;'

    for command in cli.COMMANDS:
        words = _first_words(command)
        if words:
            yield f'    2:{command}) words="{words}" ;;'

    choices_by_flag = {}
    for command in cli.COMMANDS:
        for flag in _flags(command):
            if flag.choices:
                choices_by_flag[flag.names[0]] = flag.choices
    for name, choices in choices_by_flag.items():
        yield f'    *:{name}) words="{choices}" ;;'


def _bash() -> Iterator[str]:
    yield NOTICE
    yield "_wiggum() {"
    yield '    local word=${COMP_WORDS[COMP_CWORD]} words="" flags=""'
    yield "    case ${COMP_WORDS[1]} in"
    yield from _bash_flag_cases()
    yield "    esac"
    yield "    case $COMP_CWORD:${COMP_WORDS[COMP_CWORD - 1]} in"
    yield from _bash_word_cases()
    yield "    esac"
    yield "    [[ $word != -* ]] || words=$flags"
    yield "    # shellcheck disable=SC2207  # the bash of macOS has no mapfile"
    yield '    COMPREPLY=($(compgen -W "$words" -- "$word"))'
    yield "}"
    yield "complete -o default -F _wiggum wiggum"


def _zsh_value(flag: Flag) -> str:
    if not flag.takes_value:
        return ""
    if flag.choices:
        return f":value:({flag.choices})"
    if flag.takes_file:
        return ":value:_files"
    return ":value: "


def _zsh_specs(command: str) -> Iterator[str]:
    words = _first_words(command)
    if words:
        yield f"1:word:({words})"
    for flag in _flags(command):
        about = re.sub(r"([][:])", r"\\\1", flag.about)  # Brackets and colons are syntax to `_arguments`.
        for name in flag.names:
            yield f"*{name}[{about}]{_zsh_value(flag)}"


def _zsh() -> Iterator[str]:
    yield "#compdef wiggum"
    yield NOTICE
    yield "if (( CURRENT == 2 )); then"
    yield "    local -a verbs=("
    for command, about in cli.COMMANDS.items():
        verb = shlex.quote(f"{command}:{about}")
        yield f"        {verb}"
    yield "    )"
    yield "    _describe command verbs"
    yield "    return"
    yield "fi"
    yield "shift words"
    yield "(( CURRENT-- ))"
    yield "case $words[1] in"
    for command in cli.COMMANDS:
        yield f"{command}) _arguments \\"
        for spec in _zsh_specs(command):
            yield f"    {shlex.quote(spec)} \\"
        yield "    '*:file:_files' ;;"
    yield "esac"


def _fish_name(name: str) -> str:
    if name.startswith("--"):
        return f"-l {name.removeprefix('--')}"
    return f"-s {name.removeprefix('-')}"


def _fish_value(flag: Flag) -> str:
    if not flag.takes_value:
        return ""
    if flag.choices:
        return f" -x -a '{flag.choices}'"
    if flag.takes_file:
        return " -r -F"
    return " -x"


def _fish() -> Iterator[str]:
    yield NOTICE
    yield "function __wiggum_in"
    yield "    contains -- $argv[1] (commandline -opc)[2]"
    yield "end"
    for command, about in cli.COMMANDS.items():
        yield f"complete -c wiggum -n __fish_use_subcommand -f -a {command} -d {shlex.quote(about)}"
        complete = f"complete -c wiggum -n '__wiggum_in {command}'"
        words = _first_words(command)
        if words:
            yield f"{complete} -f -a '{words}'"
        for flag in _flags(command):
            names = " ".join(_fish_name(name) for name in flag.names)
            yield f"{complete} {names}{_fish_value(flag)} -d {shlex.quote(flag.about)}"


def _text(lines: Iterable[str]) -> str:
    return "\n".join(lines) + "\n"


def scripts() -> dict[str, str]:
    """The text of each script, by its file's name."""
    return {
        "wiggum.bash": _text(_bash()),
        "_wiggum": _text(_zsh()),
        "wiggum.fish": _text(_fish()),
    }


def main() -> None:
    for name, text in scripts().items():
        Path(__file__).with_name(name).write_text(text)


if __name__ == "__main__":
    main()
