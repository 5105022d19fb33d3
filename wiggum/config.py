"""`.wiggumrc` and flags become one frozen `Settings`. Each key is declared once, as a field of it."""

from __future__ import annotations

import argparse
import dataclasses
import difflib
import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from wiggum import agents
from wiggum.errors import UserError
from wiggum.system import child, files, repo
from wiggum.system.clock import HOUR, MINUTE, parse_duration

NAME = ".wiggumrc"
FLAG = "flag"  # the source of a value that was typed
FOUND = "found in the project"  # and of one that stands in for a missing .wiggumrc
EFFORTS = ("low", "medium", "high", "xhigh", "max")
MODES = ("acceptEdits", "auto", "bypassPermissions", "default", "dontAsk", "plan")
PROOF_LEVELS = ("on", "strict", "warn", "off")

_ALIASES = {"iterations": "max_iterations", "autofix": "verify"}
_NEAR_MISS = 0.75  # From this likeness to a real key, an unknown one is taken for a slip.
_ABOUT_SAFETY = re.compile("verif|proof|protect|permission|sandbox")  # Ignoring such a key would loosen the run.
_AGENT_KEYS = ("agent", "agent_command")
_MODEL_KEYS = ("model", "model_plan", "model_execute")
_COUNT_LIMIT = 2**53  # From here up, a float cannot hold every whole number.
_MAX_QUOTED_KEY = 80  # A message quotes at most so much of an unknown key.
_DOLLARS = r"\$?(?:[0-9]{1,9}\.?|[0-9]{0,9}\.[0-9]+)"  # such as "5", "$5." or ".50"
_PATH_FROM_VARIABLE = r"\$[\w{}]+/"  # such as "$HOME/"
_COMMENT = r"(?:^|\s)#.*"

# A parser turns text into a value, or raises a ValueError that says what it expected.
Parser = Callable[[str], object]


class Check(NamedTuple):
    command: str
    autofix: bool = False


def count(text: str, least: int = 0) -> int:
    digits = text.strip("\"'")
    if re.fullmatch(r"[0-9]{1,16}", digits) and least <= int(digits) < _COUNT_LIMIT:
        return int(digits)
    raise ValueError(f"a whole number, {least} or more")


def _positive(text: str) -> int:
    return count(text, least=1)


def _dollars(text: str) -> float:
    if not re.fullmatch(_DOLLARS, text):
        raise ValueError("dollars, such as 5 or 0.50")
    return float(text.lstrip("$"))


def _percent(text: str) -> int:
    match = re.fullmatch(r"([0-9]{1,2}|100) ?%?", text)
    if not match:
        raise ValueError("a whole percentage, such as 80%")
    return int(match[1])


def _boolean(text: str) -> bool:
    word = text.lower()
    if word in ("true", "1", "yes", "on"):
        return True
    if word in ("false", "0", "no", "off"):
        return False
    raise ValueError("true or false")


def _reviewer(text: str) -> str:
    """The value is "true", "" for no review, or the AGENT[:MODEL] that reviews."""
    try:
        wanted = _boolean(text)
    except ValueError:
        return text
    return "true" if wanted else ""


def _is_quoted(text: str) -> bool:
    if len(text) < 2:
        return False
    return text[0] in "\"'" and text[-1] == text[0]


def _is_one_quoted_word(text: str) -> bool:
    """Whether the opening quote is closed only at the very end, as in `"a b"` and not in `"a" "b"`."""
    if not _is_quoted(text):
        return False
    quote = text[0]
    inner = text[1:-1]
    if quote == '"':  # A backslash escapes only inside double quotes.
        inner = re.sub(r"\\.", "", inner)
    return quote not in inner


def _is_path(text: str) -> bool:
    if re.match(_PATH_FROM_VARIABLE, text):
        return True
    return os.path.exists(os.path.expandvars(text))


def _command(text: str) -> str:
    """The command as written. Only quotes around the whole of it are taken off, as the bash tool's files have them."""
    if not _is_one_quoted_word(text):
        return text
    if _is_path(text[1:-1]):  # The shell needs these quotes, since the program's path may hold a space.
        return text
    return shlex.split(text)[0]


class _Choice:
    """A parser for one of a few words, in any case."""

    def __init__(self, choices: tuple[str, ...]) -> None:
        self.choices = choices

    def __call__(self, text: str) -> str:
        for choice in self.choices:
            if choice.lower() == text.lower():
                return choice
        raise ValueError("one of " + ", ".join(self.choices))


class Key(NamedTuple):
    default: object
    parse: Parser
    metavar: str  # what `--help` calls the value, or "" if the flag takes none
    about: str
    flags: tuple[str, ...]  # empty if the flag is the key's name with dashes

    @property
    def repeatable(self) -> bool:
        return isinstance(self.default, tuple)


def _key(default: Any, parse: Parser, metavar: str, about: str, *flags: str) -> Any:
    """A field of `Settings` that is also a config key."""
    key = Key(default, parse, metavar, about, flags)
    return dataclasses.field(default=default, metadata={"key": key})


@dataclasses.dataclass(frozen=True)
class Settings:
    verify: tuple[Check, ...] = _key((), _command, "COMMAND", "a step that must pass")
    verify_final: tuple[str, ...] = _key((), _command, "COMMAND", "a slow step, which runs only on the finished work")
    benchmark: tuple[str, ...] = _key((), _command, "COMMAND", "run after each iteration; the next prompt quotes it")
    setup: tuple[str, ...] = _key((), _command, "COMMAND", "install the project's dependencies")
    share: tuple[str, ...] = _key((), str, "GLOB", "files that the run's copy links to, and does not copy")
    protect: tuple[str, ...] = _key((), str, "GLOB", "files that the agent may not change")
    tests: tuple[str, ...] = _key((), str, "GLOB", "more files that count as tests")
    allow_secrets: tuple[str, ...] = _key((), str, "GLOB", "files that may be committed with a secret in them")
    trust: tuple[str, ...] = _key((), str, "LOGIN", "someone on GitHub whose words count, though they cannot write")
    proof: str = _key("on", _Choice(PROOF_LEVELS), "on|strict|warn|off", "what a concern about the work leads to")
    agent: str = _key("", str.lower, "NAME", ", ".join(agents.AGENTS))
    agent_command: str = _key("", _command, "COMMAND", "any other CLI: prompt on stdin, answer on stdout")
    fallback: str = _key("", str, "AGENT[:MODEL],...", "who takes over while the agent is unavailable")
    escalate: str = _key("", str, "AGENT[:MODEL]", "who gets one more attempt at a task that has stalled")
    model: str = _key("", str, "NAME", "the model, by the agent's name for it")
    model_plan: str = _key("", str, "NAME", "the model for plan and explain")
    model_execute: str = _key("", str, "NAME", "the model for execute, chain and pr --fix")
    effort: str = _key("", _Choice(EFFORTS), "LEVEL", "reasoning effort: " + ", ".join(EFFORTS))
    permission_mode: str = _key("auto", _Choice(MODES), "MODE", ", ".join(MODES))
    sandbox: str = _key("", _command, "PREFIX", "a command that wraps every agent call and check")
    session: str = _key("", _Choice(("fresh", "continue")), "fresh|continue", "a session per task, or one throughout")
    max_iterations: int = _key(
        0,
        _positive,
        "N",
        "attempts in one run; default: two a task, and at least 30",
        "--max-iterations",
        "--iterations",
    )
    max_validation_retries: int = _key(
        5, count, "N", "fix calls per attempt", "--max-validation-retries", "--max-retries"
    )
    stall_iterations: int = _key(5, count, "N", "end a loop after N iterations in a row that change nothing")
    skip_verify: bool = _key(False, _boolean, "", "run no checks; the result is unverified", "--no-verify")
    skip_commit: bool = _key(False, _boolean, "", "make no commits", "--no-commit")
    signoff: bool = _key(False, _boolean, "", "add Signed-off-by to each commit")
    skip_optional: bool = _key(False, _boolean, "", "leave out tasks marked [ ]*")
    adopt: bool = _key(False, _boolean, "", "hand all uncommitted work to the run")
    keep_going: bool = _key(False, _boolean, "", "set a blocked or stalled task aside, and go on")
    review: str = _key("", _reviewer, "AGENT[:MODEL]", "have a fresh read-only session judge each task")
    max_review_rounds: int = _key(2, count, "N", "fix calls for a reviewer's findings, per attempt")
    jobs: int = _key(1, _positive, "N", "work on up to N independent tasks at once", "--jobs", "-j")
    worktree: bool = _key(False, _boolean, "", "put the work on a branch of its own, and leave your folder be")
    in_place: bool = _key(False, _boolean, "", "work in your folder, and not in a copy of it")
    max_verify_jobs: int = _key(0, count, "N", "verifications at once on this machine")
    idle_timeout: float = _key(
        30.0 * MINUTE, parse_duration, "TIME", "stop an agent that makes no progress for so long"
    )
    agent_timeout: float = _key(2.0 * HOUR, parse_duration, "TIME", "the longest agent call")
    verify_timeout: float = _key(1.0 * HOUR, parse_duration, "TIME", "the longest check")
    max_wait: float = _key(12.0 * HOUR, parse_duration, "TIME", "the longest wait for a limit, an outage or a job")
    max_agent_retries: int = _key(8, count, "N", "retries of a call after a server or network error")
    retry_delay: float = _key(2.0, parse_duration, "TIME", "the first pause before a retry; it doubles")
    max_cost: float = _key(0.0, _dollars, "DOLLARS", "stop once the run has cost this much")
    max_tokens: int = _key(0, count, "N", "stop once the run has used this many tokens")
    max_time: float = _key(0.0, parse_duration, "TIME", "stop once the run has taken this long")
    max_quota: int = _key(0, _percent, "PERCENT", "past this share of a subscription's window, wait as for a limit")
    extra_usage: bool = _key(False, _boolean, "", "go on past a subscription's limit, on paid extra usage")
    notify: str = _key("", _command, "COMMAND", "run at an ending, a block and a long wait; JSON on stdin")
    allow_sleep: bool = _key(False, _boolean, "", "do not keep a Mac awake during the run")
    verbose: bool = _key(False, _boolean, "", "show what the agent says")

    # The ralph command sets these, from flags of its own.
    agent_args: tuple[str, ...] = ()
    no_plugins: bool = False
    leave_effort: bool = False  # With no effort given, the agent's own settings decide.
    rotation: tuple[str, ...] = ()
    programs: Mapping[str, str] = dataclasses.field(default_factory=dict)

    # These say where the values came from.
    folder: str = dataclasses.field(default_factory=os.getcwd)  # The project's folder
    is_visiting: bool = False  # wiggum was started in another project, whose environment it still has.
    path: str = ""
    personal_path: str = ""
    sources: Mapping[str, tuple[str, ...]] = dataclasses.field(default_factory=dict)  # one for each value of a key
    warnings: tuple[str, ...] = ()

    @property
    def steps(self) -> list[str]:
        """Every command that judges the work."""
        return [*(check.command for check in self.verify), *self.verify_final]

    def was_found(self, key: str) -> bool:
        return FOUND in self.sources.get(key, ())

    @property
    def waits_for_concerns(self) -> bool:
        """Whether work is not complete while a concern is open."""
        return self.proof in ("on", "strict")

    def sandboxed(self, argv: Sequence[str]) -> Sequence[str]:
        if not self.sandbox:
            return argv
        return [*child.shell(f'{self.sandbox} "$@"'), "wiggum", *argv]


KEYS: dict[str, Key] = {field.name: field.metadata["key"] for field in dataclasses.fields(Settings) if field.metadata}

# These are the keys that each kind of command offers as flags, in the order of its `--help`.
AGENT_FLAGS = (
    "agent",
    "model",
    "effort",
    "permission_mode",
    "fallback",
    "verbose",
    "idle_timeout",
    "agent_timeout",
    "max_wait",
    "max_cost",
    "max_tokens",
    "max_time",
    "max_quota",
    "extra_usage",
    "allow_sleep",
)
STEP_FLAGS = (
    *AGENT_FLAGS,
    "max_validation_retries",
    "verify_timeout",
    "skip_verify",
    "skip_commit",
    "adopt",
    "in_place",
)
_MANY_STEP_FLAGS = (*STEP_FLAGS, "session", "benchmark", "worktree", "proof")
LOOP_FLAGS = (*_MANY_STEP_FLAGS, "stall_iterations")
PLAN_FLAGS = (*_MANY_STEP_FLAGS, "max_iterations", "keep_going", "escalate", "review", "skip_optional", "jobs")


class _ArgumentType:
    def __init__(self, parse: Parser) -> None:
        self._parse = parse
        self.choices = parse.choices if isinstance(parse, _Choice) else ()  # The shell completions offer these.

    def __call__(self, text: str) -> object:
        try:
            return self._parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(f"invalid value '{text}' (expected {error})") from None


def argument(parse: Parser) -> Parser:
    """Make an argparse type of a parser."""
    return _ArgumentType(parse)


def _format_duration(seconds: float) -> str:
    if seconds == 0:
        return "0s"
    if seconds % HOUR == 0:
        return f"{seconds / HOUR:g}h"
    if seconds % MINUTE == 0:
        return f"{seconds / MINUTE:g}m"
    return f"{seconds:g}s"


def format_value(name: str, value: object) -> str:
    """The value as `.wiggumrc` would have it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and KEYS[name].parse is parse_duration:
        return _format_duration(value)
    if KEYS[name].parse is _percent:
        return f"{value}%"
    return str(value)


def _add_flag(group: argparse._ArgumentGroup, name: str) -> None:
    key = KEYS[name]
    flags = key.flags or ("--" + name.replace("_", "-"),)
    about = key.about
    if key.default:
        about += f"; default: {format_value(name, key.default)}"

    # A flag that is not given leaves no attribute, so that it cannot override the file.
    options: dict[str, Any] = {"dest": name, "default": argparse.SUPPRESS, "help": about}
    if key.metavar:
        options["type"] = argument(key.parse)
        options["metavar"] = key.metavar
    else:
        options["action"] = "store_true"
    if key.repeatable:
        options["action"] = "append"
    if name == "review":  # It may be given with no value.
        options["nargs"] = "?"
        options["const"] = "true"
    group.add_argument(*flags, **options)


def add_flags(parser: argparse.ArgumentParser, names: tuple[str, ...]) -> None:
    group = parser.add_argument_group("settings (each beats its key in .wiggumrc)")
    for name in names:
        _add_flag(group, name)


def _folder_with_settings(start: str) -> str:
    """The nearest one at or above `start`, within its repository. The file in the home directory marks no project."""
    found = repo.find(start)
    home = os.path.realpath(os.path.expanduser("~"))
    for folder in repo.upwards(start):
        if folder != home and os.path.lexists(os.path.join(folder, NAME)):
            return folder
        if not found or folder == found.root:
            break
    return ""


def project_folder(plan: str = "") -> str:
    """A plan that lies in another repository runs there, if that has settings of its own."""
    here = os.getcwd()
    if plan:
        beside_the_plan = os.path.dirname(files.real(plan))
        theirs = _folder_with_settings(beside_the_plan)
        if theirs and repo.find(beside_the_plan) not in (None, repo.find(here)):
            return theirs
    return _folder_with_settings(here) or here


def _find_file(folder: str) -> str:
    """The project's file or else ~/.wiggumrc, or "" if there is neither. They are never merged."""
    in_project = os.path.join(folder, NAME)
    in_home = os.path.join(os.path.expanduser("~"), NAME)
    for path in (in_project, in_home):
        if os.path.lexists(path):
            return path
    return ""


def personal_file() -> str:
    """By the XDG specification, a relative path in the variable does not count."""
    folder = os.environ.get("XDG_CONFIG_HOME", "")
    if not os.path.isabs(folder):
        folder = os.path.expanduser("~/.config")
    return os.path.join(folder, "wiggum", "config")


def _find_personal_file() -> str:
    return personal_file() if os.path.lexists(personal_file()) else ""


def _without_comment_and_quotes(text: str) -> str:
    text = re.sub(_COMMENT, "", text).strip()
    if _is_quoted(text):
        return text[1:-1]
    return text


def _forgives_bad_value(name: str) -> bool:
    return name == "effort" or KEYS[name].parse is _boolean


class _FileReader:
    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self.sources: dict[str, tuple[str, ...]] = {}
        self.warnings: list[str] = []

    def read(self, name: str, text: str) -> None:
        for number, line in enumerate(text.split("\n"), start=1):
            line = line.strip()
            if line and not line.startswith("#"):
                self._read_line(line, f"{name}:{number}")

    def _read_line(self, line: str, where: str) -> None:
        if "=" not in line:
            first_word = re.split(r"[\s:]", line)[0][:_MAX_QUOTED_KEY]
            self._skip_line(f"{where} is not 'key = value'", first_word, after_suggestion=" = ...")
            return
        label, _, text = line.partition("=")
        self._read_setting(label.strip(), text.strip(), where)

    def _read_setting(self, label: str, text: str, where: str) -> None:
        """`label` is the key as the user wrote it, and messages quote it so."""
        spelling = label.lower().replace("-", "_")
        name = _ALIASES.get(spelling, spelling)
        if name not in KEYS:
            word = label[:_MAX_QUOTED_KEY]
            self._skip_line(f"unknown config key '{word}' at {where}", word)
            return

        key = KEYS[name]
        if key.parse is not _command:  # In a command, the shell decides what `#` and quotes mean.
            text = _without_comment_and_quotes(text)
        try:
            value = key.parse(text)
        except ValueError as error:
            problem = f"invalid value for {label}: '{text}' at {where} (expected {error})"
            if not _forgives_bad_value(name):
                raise UserError(f"{problem}.") from None
            self.warnings.append(f"{problem}; using the default.")
            return

        if not key.repeatable:
            self.values[name] = value
            self.sources[name] = (where,)
        elif not value:
            self.warnings.append(f"{label} at {where} has no value; ignored.")
        elif name == "verify":
            self.append(name, Check(str(value), autofix=spelling == "autofix"), where)
        else:
            self.append(name, value, where)

    def append(self, name: str, item: object, where: str) -> None:
        self.values[name] = (*self.values.get(name, ()), item)
        self.sources[name] = (*self.sources.get(name, ()), where)

    def lay_over(self, below: _FileReader) -> None:
        """A key here replaces all of that key below. A choice of agent or model also replaces those that go with it."""
        replaced = set(self.values)
        chosen = {name: self.values.get(name) for name in _AGENT_KEYS}
        if any(chosen.values()) and chosen != {name: below.values.get(name) for name in _AGENT_KEYS}:
            replaced.update(_AGENT_KEYS)
            if any(name in below.values for name in _AGENT_KEYS):
                replaced.update(_MODEL_KEYS)
        if "model" in self.values:
            replaced.update(_MODEL_KEYS)
        for name in below.values.keys() - replaced:
            self.values[name] = below.values[name]
            self.sources[name] = below.sources[name]
        self.warnings = [*below.warnings, *self.warnings]

    def _skip_line(self, problem: str, word: str, after_suggestion: str = "") -> None:
        """Warn of a line that names no key. It is an error if `word` was plainly meant to be one."""
        spelling = word.lower().replace("-", "_")
        keys = [*KEYS, *_ALIASES]
        nearest = difflib.get_close_matches(spelling, keys, n=1, cutoff=_NEAR_MISS)
        if nearest:
            raise UserError(f"{problem}; did you mean '{nearest[0]}{after_suggestion}'?")
        if _ABOUT_SAFETY.search(spelling):
            raise UserError(f"{problem}. For the keys, see: wiggum help configuration")
        self.warnings.append(f"{problem}; ignored.")


class Stored(NamedTuple):
    """The text of a `.wiggumrc` that is in a commit, and stands in for the one on disk."""

    name: str
    text: str


def load(args: argparse.Namespace, model_key: str = "model", stored: Stored | None = None, plan: str = "") -> Settings:
    """The settings in force. `model_key` names the key that gives this command's model."""
    folder = project_folder(plan)
    flags = {name: value for name, value in vars(args).items() if name in KEYS}
    reader = _FileReader()
    path = "" if stored else _find_file(folder)
    if stored:
        reader.read(stored.name, stored.text)
    elif path:
        reader.read(files.shown(path), files.read(path))

    personal_path = _find_personal_file()
    if personal_path:
        personal = _FileReader()
        personal.read(files.shown(personal_path), files.read(personal_path))
        reader.lay_over(personal)

    values = reader.values
    sources = reader.sources
    if values.get(model_key):
        values["model"] = values[model_key]
        sources["model"] = sources[model_key]
    for name, value in flags.items():
        if isinstance(value, list):  # A repeatable flag adds to what the files gave.
            for item in value:
                reader.append(name, item, FLAG)
        else:
            values[name] = value
            sources[name] = (FLAG,)
    return Settings(
        **values,
        folder=folder,
        is_visiting=_folder_with_settings(os.getcwd()) not in ("", folder),
        path=path,
        personal_path=personal_path,
        sources=sources,
        warnings=tuple(reader.warnings),
    )


def without_tasks(settings: Settings, worktree: bool = False) -> Settings:
    """The settings without the keys that only a plan's tasks can use."""
    return dataclasses.replace(settings, jobs=1, keep_going=False, escalate="", review="", worktree=worktree)


def from_project(settings: Settings, path: str) -> str:
    """A path that the user typed, as the agent must name it in the project's folder."""
    if settings.folder == os.getcwd():
        return path
    full = os.path.abspath(path)
    return os.path.relpath(full, settings.folder) if files.inside(full, settings.folder) else full
