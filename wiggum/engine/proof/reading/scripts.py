"""Following a check's command to the scripts, make targets and package scripts that it runs."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from wiggum.engine.proof.reading.makefiles import JUDGING_NAME, Makefile

MAX_DEPTH = 8  # Scripts that run scripts are followed so far.
MAX_LINE_CHARACTERS = 10_000  # A longer line is data, and shlex would take quadratic time over it.
_MAKEFILES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile", ".justfile")}
_PACKAGE_FILES = {"composer": "composer.json", **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), "package.json")}
_FOLDER_FLAGS = ("-C", "--prefix", "--dir", "--cwd")
_SHELL = re.compile(r"(?:ba|da|z)?sh|source|\.")
_INTERPRETER = re.compile(r"python[\d.]*|node|tsx|ts-node|ruby|perl|php|lua|Rscript")
_INLINE_FLAGS = ("-c", "-m", "-e", "-p", "--eval")
# These words only lead up to the program that really runs.
_LEAD_IN = re.compile(
    r"\w+=.*|-.*|\d+[smh]?|[!{]|if|then|else|do|env|exec|time|timeout|nice|npx|cross-env|uv|poetry|pipenv|bundle|run"
)
_SEPARATOR = re.compile(r"[;&|()]+")


class _Command(NamedTuple):
    words: list[str]
    is_inspected: bool  # Something else reads its output, so it is what is under test.


def json_object(text: str) -> dict[str, Any]:
    """A file that is not a JSON object counts as an empty one."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def package_scripts(text: str) -> dict[str, Any]:
    scripts = json_object(text).get("scripts")
    return scripts if isinstance(scripts, dict) else {}


class Reach:
    """What some commands run. Paths are relative to the repository's root."""

    def __init__(self, read: Callable[[str], str]) -> None:
        self._read = read
        self.scripts: set[str] = set()
        self.entries: dict[str, set[str]] = {}  # These are the targets or script names that are run, by their file.

    def follow(self, line: str, folder: str, depth: int = 0, in_script: bool = False) -> None:
        if depth > MAX_DEPTH or len(line) > MAX_LINE_CHARACTERS:
            return
        for command in _commands(line):
            program, *arguments = command.words
            name = os.path.basename(program)
            if name == "cd" and arguments:
                folder = _joined(folder, arguments[0])
            elif name in _MAKEFILES:
                self._follow_make(name, arguments, folder, depth)
            elif name in _PACKAGE_FILES:
                self._follow_package(name, arguments, folder, depth)
            elif _SHELL.fullmatch(name) and "-c" in arguments[:-1]:
                self.follow(arguments[arguments.index("-c") + 1], folder, depth + 1, in_script)
            else:
                script = _script_of(command)
                runs_the_product = command.is_inspected or in_script
                if script and (JUDGING_NAME.search(script) or not runs_the_product):
                    self._follow_script(_joined(folder, script), folder, depth)

    def _follow_script(self, path: str, folder: str, depth: int) -> None:
        if path in self.scripts:
            return
        self.scripts.add(path)
        text = self._read(path)
        if path.endswith((".sh", ".bash")) or re.match(r"#!.*sh\b", text):
            for line in text.replace("\\\n", " ").split("\n"):
                self.follow(line, folder, depth + 1, in_script=True)

    def _follow_make(self, program: str, arguments: list[str], folder: str, depth: int) -> None:
        folder = _joined(folder, _value_of(_FOLDER_FLAGS, arguments))
        chosen = _value_of(("-f",), arguments)
        for name in [chosen] if chosen else _MAKEFILES[program]:
            path = _joined(folder, name)
            makefile = Makefile(self._read(path))
            known = self.entries.setdefault(path, set())
            targets = set(makefile.judging_targets(_operands(arguments))) - known
            known.update(targets)
            for line in makefile.commands(targets):
                self.follow(line, folder, depth + 1)

    def _follow_package(self, program: str, arguments: list[str], folder: str, depth: int) -> None:
        folder = _joined(folder, _value_of(_FOLDER_FLAGS, arguments))
        path = _joined(folder, _PACKAGE_FILES[program])
        names = [word for word in _operands(arguments) if word not in ("run", "run-script")]
        if not names:
            return
        script = "test" if names[0] == "t" else names[0]
        known = self.entries.setdefault(path, set())
        for name in {f"pre{script}", script, f"post{script}"} - known:
            known.add(name)
            self.follow(str(package_scripts(self._read(path)).get(name, "")), folder, depth + 1)


def _commands(line: str) -> Iterator[_Command]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        tokens = [*lexer, ";"]
    except ValueError:  # A quote is still open, as in a line of a longer string.
        return
    words: list[str] = []
    for position, token in enumerate(tokens):
        if _SEPARATOR.fullmatch(token):
            if words:
                is_piped = token == "|" and tokens[position + 1] not in ("tee", "tail", "cat")
                yield _Command(words, is_inspected=is_piped or _saves_output(words))
            words = []
        elif words or not _LEAD_IN.fullmatch(token):
            words.append(token)


def _saves_output(words: list[str]) -> bool:
    target = _value_of((">",), words)
    return bool(target) and target != "/dev/null" and not target.endswith(".log")


def _script_of(command: _Command) -> str:
    program, *arguments = command.words
    name = os.path.basename(program) or program
    if not _SHELL.fullmatch(name) and not _INTERPRETER.fullmatch(name):
        return program if "/" in program else ""
    for argument in arguments:
        if argument in _INLINE_FLAGS and not _SHELL.fullmatch(name):
            break
        if not argument.startswith("-"):
            return argument
    return ""


def _value_of(flags: tuple[str, ...], arguments: list[str]) -> str:
    for flag, value in zip(arguments, arguments[1:]):
        if flag in flags:
            return value
    return ""


def _operands(arguments: list[str]) -> list[str]:
    """The arguments that are not flags, the values of flags, variables or redirections."""
    found = []
    for previous, word in zip(["", *arguments], arguments):
        is_a_value = previous in (*_FOLDER_FLAGS, "-f", ">")
        if not is_a_value and re.fullmatch(r"[A-Za-z_][\w:./-]*", word):
            found.append(word)
    return found


def _joined(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, path))
