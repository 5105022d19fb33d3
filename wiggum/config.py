"""`.wiggumrc` and flags become one frozen `Settings`. Each key is declared once, as a field of it."""

from __future__ import annotations

import argparse
import dataclasses
import difflib
import os
import re
import shlex
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from wiggum.errors import UserError
from wiggum.system import files
from wiggum.system.clock import parse_duration

NAME = ".wiggumrc"
EFFORTS = ("low", "medium", "high", "xhigh", "max")
MODES = ("acceptEdits", "auto", "bypassPermissions", "default", "dontAsk", "plan")
_ALIASES = {"iterations": "max_iterations", "autofix": "verify"}
_NEVER_SKIPPED = ("permission_mode", "sandbox")  # Ignoring a mistake in these would loosen the run.
_FORGIVEN = ("effort",)


class Check(NamedTuple):
    command: str
    autofix: bool = False


def count(text: str, least: int = 0) -> int:
    digits = text.strip("\"'")
    if not re.fullmatch(r"[0-9]{1,16}", digits) or not least <= int(digits) < 2**53:
        raise ValueError(f"a whole number, {least} or more")
    return int(digits)


def _positive(text: str) -> int:
    return count(text, 1)


def _dollars(text: str) -> float:
    if not re.fullmatch(r"\$?(?:[0-9]{1,9}\.?|[0-9]{0,9}\.[0-9]+)", text):
        raise ValueError("dollars, such as 5 or 0.50")
    return float(text.lstrip("$"))


def _boolean(text: str) -> bool:
    if text.lower() not in ("true", "1", "yes", "on", "false", "0", "no", "off"):
        raise ValueError("true or false")
    return text.lower() in ("true", "1", "yes", "on")


def _reviewer(text: str) -> str:
    try:
        return "true" if _boolean(text) else ""
    except ValueError:
        return text


def _command(text: str) -> str:
    """The command as written. Only quotes around the whole of it are taken off, as the bash tool's files have them."""
    if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
        inner = text[1:-1]
        one_word = text[0] not in (re.sub(r"\\.", "", inner) if text[0] == '"' else inner)
        if one_word and not os.path.exists(os.path.expandvars(inner)) and not re.match(r"\$[\w{}]+/", inner):
            return shlex.split(text)[0]
    return text


class _Choice(tuple[str, ...]):
    def __call__(self, text: str) -> str:
        found = next((choice for choice in self if choice.lower() == text.lower()), None)
        if found is None:
            raise ValueError("one of " + ", ".join(self))
        return found


def _key(default: Any, parse: Callable[[str], object], value: str, about: str, *flags: str) -> Any:
    """A config key. Its flag is its name with dashes, unless `flags` says otherwise. A tuple makes it repeatable."""
    return dataclasses.field(default=default, metadata={"parse": parse, "value": value, "about": about, "flags": flags})


@dataclasses.dataclass(frozen=True)
class Settings:
    verify: tuple[Check, ...] = _key((), _command, "COMMAND", "a step that must pass")
    benchmark: tuple[str, ...] = _key((), _command, "COMMAND", "run after each iteration; the next prompt quotes it")
    setup: tuple[str, ...] = _key((), _command, "COMMAND", "prepare a new worktree")
    protect: tuple[str, ...] = _key((), str, "GLOB", "files that the agent may not change")
    agent: str = _key("", str.lower, "NAME", "claude, codex, opencode or pi")
    agent_command: str = _key("", _command, "COMMAND", "any other CLI: prompt on stdin, answer on stdout")
    fallback: str = _key("", str, "AGENT[:MODEL],...", "who takes over while the agent is unavailable")
    model: str = _key("", str, "NAME", "the model, by the agent's name for it")
    model_plan: str = _key("", str, "NAME", "the model for plan")
    model_execute: str = _key("", str, "NAME", "the model for execute and chain")
    effort: str = _key("", _Choice(EFFORTS), "LEVEL", "reasoning effort: " + ", ".join(EFFORTS))
    permission_mode: str = _key("bypassPermissions", _Choice(MODES), "MODE", ", ".join(MODES))
    sandbox: str = _key("", _command, "PREFIX", "a command that wraps every agent call and check")
    session: str = _key("", _Choice(("fresh", "continue")), "fresh|continue", "a session per task, or one throughout")
    max_iterations: int = _key(30, _positive, "N", "attempts at tasks in one run", "--max-iterations", "--iterations")
    max_validation_retries: int = _key(
        5, count, "N", "fix calls per attempt", "--max-validation-retries", "--max-retries"
    )
    stall_iterations: int = _key(5, count, "N", "end a loop after N iterations in a row that change nothing")
    skip_verify: bool = _key(False, _boolean, "", "run no checks; the result is unverified", "--no-verify")
    skip_commit: bool = _key(False, _boolean, "", "make no commits", "--no-commit")
    skip_optional: bool = _key(False, _boolean, "", "leave out tasks marked [ ]*")
    adopt: bool = _key(False, _boolean, "", "hand all uncommitted work to the run")
    keep_going: bool = _key(False, _boolean, "", "set a blocked or stalled task aside, and go on")
    review: str = _key("", _reviewer, "AGENT[:MODEL]", "have a fresh read-only session judge each task")
    max_review_rounds: int = _key(2, count, "N", "fix calls for a reviewer's findings, per attempt")
    jobs: int = _key(1, _positive, "N", "work on up to N independent tasks at once", "--jobs", "-j")
    worktree: bool = _key(False, _boolean, "", "work on a branch of its own, in a separate checkout")
    max_verify_jobs: int = _key(0, count, "N", "verifications at once on this machine")
    idle_timeout: float = _key(1800.0, parse_duration, "TIME", "stop an agent that makes no progress for so long")
    agent_timeout: float = _key(7200.0, parse_duration, "TIME", "the longest agent call")
    verify_timeout: float = _key(3600.0, parse_duration, "TIME", "the longest check")
    max_wait: float = _key(43200.0, parse_duration, "TIME", "the longest wait for a limit, an outage or a job")
    max_agent_retries: int = _key(8, count, "N", "retries of a call after a server or network error")
    retry_delay: float = _key(2.0, parse_duration, "TIME", "the first pause before a retry; it doubles")
    max_cost: float = _key(0.0, _dollars, "DOLLARS", "stop once the run has cost this much")
    max_tokens: int = _key(0, count, "N", "stop once the run has used this many tokens")
    max_time: float = _key(0.0, parse_duration, "TIME", "stop once the run has taken this long")
    notify: str = _key("", _command, "COMMAND", "run at an ending, a block and a long wait; JSON on stdin")
    verbose: bool = _key(False, _boolean, "", "show what the agent says")

    # Set by the ralph command, which has flags for them.
    agent_args: tuple[str, ...] = ()
    no_plugins: bool = False
    rotation: tuple[str, ...] = ()
    programs: Mapping[str, str] = dataclasses.field(default_factory=dict)

    # Where the values came from.
    path: str = ""
    sources: Mapping[str, str] = dataclasses.field(default_factory=dict)
    warnings: tuple[str, ...] = ()


KEYS = {field.name: field for field in dataclasses.fields(Settings) if field.metadata}

AGENT_FLAGS = (
    *("agent", "model", "effort", "permission_mode", "fallback", "verbose"),
    *("idle_timeout", "agent_timeout", "max_wait", "max_cost", "max_tokens", "max_time"),
)
STEP_FLAGS = (*AGENT_FLAGS, "max_validation_retries", "verify_timeout", "skip_verify", "skip_commit", "adopt")
LOOP_FLAGS = (*STEP_FLAGS, "session", "benchmark", "worktree", "stall_iterations")
PLAN_FLAGS = (
    *(*STEP_FLAGS, "session", "benchmark", "worktree"),
    *("max_iterations", "keep_going", "review", "skip_optional", "jobs"),
)


def argument(parse: Callable[[str], object]) -> Callable[[str], object]:
    """`parse` as an argparse type."""

    def convert(text: str) -> object:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(f"invalid value '{text}' (expected {error})") from None

    convert.__dict__["choices"] = parse if isinstance(parse, _Choice) else ()
    return convert


def written(name: str, value: object) -> str:
    """A value as `.wiggumrc` would have it."""
    if isinstance(value, float) and KEYS[name].metadata["value"] == "TIME":
        size, unit = next((it for it in ((3600, "h"), (60, "m")) if value and not value % it[0]), (1, "s"))
        return f"{value / size:g}{unit}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def add_flags(parser: argparse.ArgumentParser, names: tuple[str, ...]) -> None:
    group = parser.add_argument_group("settings (each beats its key in .wiggumrc)")
    for name in names:
        key = KEYS[name]
        options: dict[str, Any] = {"action": "store_true"}
        if key.metadata["value"]:
            options = {"type": argument(key.metadata["parse"]), "metavar": key.metadata["value"]}
            options.update({"action": "append"} if key.default == () else {})
            options.update({"nargs": "?", "const": "true"} if name == "review" else {})
        flags = key.metadata["flags"] or ["--" + name.replace("_", "-")]
        about = key.metadata["about"] + f"; default: {written(name, key.default)}" * bool(key.default)
        group.add_argument(*flags, dest=name, default=argparse.SUPPRESS, help=about, **options)


def locate() -> str:
    """The first of ./.wiggumrc and ~/.wiggumrc. They are never merged."""
    candidates = (os.path.abspath(NAME), os.path.join(os.path.expanduser("~"), NAME))
    return next((path for path in candidates if os.path.lexists(path)), "")


class _Reader:
    def __init__(self, path: str, typed: Mapping[str, object]) -> None:
        self.typed = typed
        self.values: dict[str, Any] = {}
        self.sources: dict[str, str] = {}
        self.warnings: list[str] = []
        for number, line in enumerate(files.read(path).split("\n") if path else (), 1):
            if line.strip() and not line.lstrip().startswith("#"):
                self._line(line, f"{files.shown(path)}:{number}")

    def _line(self, line: str, where: str) -> None:
        given, equals, text = (part.strip() for part in line.partition("="))
        spelt = given.lower().replace("-", "_")
        name = _ALIASES.get(spelt, spelt)
        if not equals or name not in KEYS:
            self._unknown(given, bool(equals), where)
            return
        parse = KEYS[name].metadata["parse"]
        if parse is not _command:
            text = re.sub(r"(?:^|\s)#.*", "", text).strip()
            text = text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text
        try:
            value = parse(text)
        except ValueError as error:
            problem = f"invalid value for {given}: '{text}' at {where} (expected {error})"
            if parse is not _boolean and name not in _FORGIVEN:
                raise UserError(problem + ".") from None
            self.warnings.append(problem + "; using the default.")
            return
        if KEYS[name].default == ():
            item = Check(value, spelt == "autofix") if name == "verify" else value
            self.warnings += [] if value else [f"{given} at {where} has no value; ignored."]
            value = (*self.values.get(name, ()), *[item] * bool(value))
        self.values[name], self.sources[name] = value, where

    def _unknown(self, given: str, equals: bool, where: str) -> None:
        word = given[:80] if equals else re.split(r"[\s:]", given)[0][:80]
        nearest = difflib.get_close_matches(word.lower(), [*KEYS, *_ALIASES], 1, 0.6)
        problem = f"unknown config key '{word}' at {where}" if equals else f"{where} is not 'key = value'"
        problem += f"; did you mean '{nearest[0]}{'' if equals else ' = ...'}'?" if nearest else "; ignored."
        if nearest and nearest[0] in _NEVER_SKIPPED and nearest[0] not in self.typed:
            raise UserError(problem)
        self.warnings.append(problem)


def load(args: argparse.Namespace, model_key: str = "model") -> Settings:
    """The settings in force. `model_key` names the key that gives this command's model."""
    path = locate()
    typed = {name: value for name, value in vars(args).items() if name in KEYS}
    reader = _Reader(path, typed)
    values, sources = reader.values, reader.sources
    values["model"] = values.get(model_key) or values.get("model", "")
    for name, value in typed.items():
        values[name] = (*values.get(name, ()), *value) if isinstance(value, list) else value
        sources[name] = "flag"
    return Settings(**values, path=path, sources=sources, warnings=tuple(reader.warnings))


def in_place(settings: Settings, worktree: bool = False) -> Settings:
    """Without the keys that only a plan's tasks can use."""
    return dataclasses.replace(settings, jobs=1, keep_going=False, review="", worktree=worktree)
