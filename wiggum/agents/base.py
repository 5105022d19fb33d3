"""What every adapter offers."""

from __future__ import annotations

import json
import math
import os
import re
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple

from wiggum.agents import tags
from wiggum.system import repo
from wiggum.system.output import Lines, Tail, one_line, printable

Json = dict[str, Any]
READ_ONLY = "read-only"  # This permission mode is wiggum's own, for calls that only look.
LOOKING_MODES = (READ_ONLY, "default", "dontAsk", "plan")  # With nobody to ask, most CLIs can only look in these.
RUNS_READ_ONLY = {"default": "it runs read-only", "dontAsk": "it runs read-only"}

_CANNOT_START_CODES = (126, 127)  # A shell exits with these if the program is not executable, or is missing.
_CRASH_LINES = 5
_CRASH_WIDTH = 600
_STACK_FRAME = r"\s+at \S"  # Node prints these after the error, and they would crowd it out.
_TOOL_WIDTH = 120
_MAX_ERRORS = 10
# In a line of JSON, text begins after a quote or an escaped line end.
_ERROR_LINE = re.compile(
    rb'(?:^|"|\\n)(?:E +)?((?:[\w.]{0,60}(?:Error|Exception)|error): [^"\\\n]{3,200})', re.MULTILINE
)

# The first of these arguments that a tool call has is the one that tells most about it.
_MAIN_ARGUMENTS = ("command", "file_path", "filePath", "path", "pattern", "url", "query", "description")


class FailureKind(Enum):
    """The kinds of failure, by how a run responds to them."""

    LIMIT = auto()  # Wait until it resets.
    OUTAGE = auto()  # Try again, after ever longer pauses.
    CRASH = auto()  # Try again, twice.
    REQUEST = auto()  # Try once more, in a fresh session. An error that nobody recognises is of this kind.
    BILLING = auto()  # This agent cannot serve the run until someone pays, or changes the model.
    LOGIN = auto()  # This agent cannot serve the run, since it is not logged in.
    REFUSED = auto()  # This agent cannot serve the run, for another reason.
    TIMEOUT = auto()  # Judge whatever work was done.
    SPENT = auto()  # The call has used its allowance. It goes on if the run has more.


class Update(Enum):
    """What a reader passes on while a call is still going."""

    SESSION = auto()
    TEXT = auto()
    TOOL = auto()
    WARNING = auto()


Tell = Callable[[Update, str], object]
Probe = Callable[[Sequence[str]], str]  # It runs a command where the agent runs, and returns what that printed.


class Failure(NamedTuple):
    kind: FailureKind
    message: str
    resets_at: float | None = None
    is_too_large: bool = False  # The server takes less than was sent.


class Usage(NamedTuple):
    tokens: int = 0
    cost: float | None = None


class Window(NamedTuple):
    """How much of a subscription's quota is used, in one of its periods."""

    name: str
    percent: float
    resets_at: float | None
    is_on_extra_usage: bool
    is_one_models: bool  # The agent's other models have quotas of their own.


class Allowance(NamedTuple):
    """What one call may spend."""

    cost: float = math.inf
    tokens: float = math.inf


SPENT = Failure(FailureKind.SPENT, "it has spent what the budget allows it")


class Request(NamedTuple):
    cwd: str
    mode: str
    model: str = ""
    effort: str = ""
    session: str = ""
    spent: Usage = Usage()  # by that session so far, since some CLIs report running totals
    writable: tuple[str, ...] = ()  # folders outside `cwd`
    extra: tuple[str, ...] = ()  # the user's own arguments for the CLI
    no_plugins: bool = False
    new_session: str = ""  # an unused id, for a CLI that names its session too late
    scratch: str = ""  # a path for a file of this call's own, relative to `cwd`
    origin: str = ""  # the user's folder, if `cwd` is a copy of it
    allowance: Allowance = Allowance()


class Use(NamedTuple):
    """How a whole run will use an agent."""

    modes: Sequence[str]
    no_plugins: bool
    is_sandboxed: bool


class Outcome(NamedTuple):
    text: str
    session: str
    usage: Usage
    tools: dict[str, int]
    denied: list[str]
    failure: Failure | None
    code: int
    has_a_price: bool = True
    windows: tuple[Window, ...] = ()
    errors: tuple[str, ...] = ()  # lines such as "TypeError: ...", in what it or its tools printed


class Reader(ABC):
    """A reader follows one call. It passes each update to `tell`, and the bytes for the transcript to `keep`."""

    sees_progress: ClassVar[bool] = True  # False if the CLI may print nothing while it works

    def __init__(self, request: Request, tell: Tell, keep: Callable[[bytes], object]) -> None:
        self.request = request
        self.tell = tell
        self.keep = keep
        self.text = ""
        self._earlier_answers: list[str] = []
        self.session = ""
        self.usage = Usage()
        self.has_a_price = True  # False once the CLI has put no price on some tokens
        self.windows: dict[str, Window] = {}
        self.tools: Counter[str] = Counter()
        self.denied: list[str] = []
        self.errors: dict[str, None] = {}
        self.stderr = Tail()
        self.progressed_at = time.monotonic()
        self.concluded = False  # The CLI has given its result, and should now exit.
        self.trouble: Failure | None = None  # The CLI is retrying this failure by itself.
        self.troubled_at = 0.0
        self.retries = 0
        self.hopeless: Failure | None = None  # The CLI is still going, though nothing can come of it.

    @abstractmethod
    def feed(self, chunk: bytes) -> None: ...

    @abstractmethod
    def failure(self, code: int) -> Failure | None: ...

    def feed_stderr(self, chunk: bytes) -> None:
        self.keep(chunk)
        self.stderr.add(chunk)

    def outcome(self, code: int) -> Outcome:
        return Outcome(
            text=tags.as_one([*self._earlier_answers, self.text]),
            session=self.session,
            usage=self.usage,
            tools=dict(self.tools),
            denied=self.denied,
            failure=self.failure(code),
            code=code,
            has_a_price=self.has_a_price,
            windows=tuple(self.windows.values()),
            errors=tuple(self.errors)[:_MAX_ERRORS],
        )

    def is_too_large_from_the_start(self, failure: Failure) -> bool:
        """If so, neither a fresh session nor the CLI's own compaction would send less."""
        return failure.is_too_large and not self.request.session and not self.tools

    def record_progress(self) -> None:
        self.progressed_at = time.monotonic()
        self.trouble = None
        self.retries = 0
        self.concluded = False

    def record_retry(self, failure: Failure) -> None:
        if failure.kind is FailureKind.BILLING or self.is_too_large_from_the_start(failure):
            self.hopeless = failure
        elif failure.kind is FailureKind.REQUEST:  # The CLI knows more than we do, and expects it to pass.
            failure = failure._replace(kind=FailureKind.OUTAGE)
        if not self.trouble:
            self.troubled_at = time.monotonic()
        self.trouble = failure
        self.retries += 1
        self.concluded = False
        self.tell(Update.WARNING, failure.message)

    def record_errors_in(self, output: bytes) -> None:
        if len(self.errors) < _MAX_ERRORS and (b"rror: " in output or b"Exception: " in output):
            self.errors.update({line.decode("utf-8", "replace"): None for line in _ERROR_LINE.findall(output)})

    def record_session(self, session: str) -> None:
        if session and session != self.session:
            self.session = session
            self.tell(Update.SESSION, session)

    def record_text(self, text: str) -> None:
        self.text = text
        self.tell(Update.TEXT, text)

    def record_extra_turn(self) -> None:
        """The agent had given its answer, and a hook has sent it back to work. That answer still counts."""
        self._earlier_answers.append(self.text)
        self.text = ""

    def record_tool(self, tool: str, arguments: object) -> None:
        """A call that is over its allowance is stopped here, so that one which has finished keeps its answer."""
        self.tools[tool] += 1
        self.tell(Update.TOOL, describe_tool(tool, arguments))
        allowance = self.request.allowance
        cost = (self.usage.cost or 0) if self.has_a_price else math.inf
        if cost > allowance.cost or self.usage.tokens > allowance.tokens:
            self.hopeless = self.hopeless or SPENT

    def record_usage(self, tokens: int, cost: float | None) -> None:
        if tokens and cost == 0:
            self.has_a_price = False
        total_cost = self.usage.cost
        if cost is not None:
            total_cost = (total_cost or 0) + cost
        self.usage = Usage(self.usage.tokens + tokens, total_cost)

    def record_session_total(self, tokens: int) -> None:
        """For a CLI that reports the tokens of the whole session so far."""
        if self.session == self.request.session:
            tokens -= self.request.spent.tokens
        self.record_usage(max(0, tokens), None)

    def exit_failure(self, code: int) -> Failure:
        """The failure of a CLI that ended with no result."""
        kind = FailureKind.REFUSED if code in _CANNOT_START_CODES else FailureKind.CRASH
        how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        lines = [line for line in self.stderr.last_lines().split("\n") if not re.match(_STACK_FRAME, line)]
        last_words = one_line(printable("\n".join(lines[-_CRASH_LINES:]))[-_CRASH_WIDTH:], _CRASH_WIDTH)
        if last_words:
            return Failure(kind, f"{how}: {last_words}")
        return Failure(kind, f"{how} and no result")


class JsonReader(Reader):
    """A reader for a CLI that prints one JSON object a line."""

    # A line that starts with one of these only shows that the CLI is alive, and stays out of the transcript.
    noise_prefixes: ClassVar[tuple[bytes, ...]] = ()

    def __init__(self, request: Request, tell: Tell, keep: Callable[[bytes], object]) -> None:
        super().__init__(request, tell, keep)
        self._lines = Lines(self._read_line)

    @abstractmethod
    def read_event(self, event: Json) -> None: ...

    def feed(self, chunk: bytes) -> None:
        self._lines.add(chunk)

    def outcome(self, code: int) -> Outcome:
        self._lines.flush()
        return super().outcome(code)

    def _read_line(self, line: bytes) -> None:
        if line.startswith(self.noise_prefixes):
            self.record_progress()
            return
        self.keep(line + b"\n")
        self.record_errors_in(line)
        if not line.startswith(b"{"):
            return
        try:
            self.read_event(json.loads(line.decode("utf-8", "replace")))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return  # A wrapper or a newer version printed a line of another shape. The transcript has it.


class Agent(ABC):
    name: ClassVar[str]
    install: ClassVar[str] = "see its own manual"  # the command that installs it
    login: ClassVar[str] = "log it in"  # what to tell a user who is not logged in
    login_probe: ClassVar[tuple[str, ...]] = ()  # arguments that exit 0 when it is logged in
    login_probe_is_final: ClassVar[bool] = True  # False if the probe misses some ways of logging in
    reopen: ClassVar[str] = ""  # the command that opens a session for a person, in the folder where it began
    reopen_elsewhere: ClassVar[str] = ""  # and in any other folder, if that differs
    sessions_can_move: ClassVar[bool] = False  # True if a call can resume a session that began in another folder
    instructions_file: ClassVar[str] = "AGENTS.md"
    skills_folder: ClassVar[str] = ".agents/skills"
    rules_folder: ClassVar[str] = ""
    commands_folder: ClassVar[str] = ""  # where a Markdown file becomes a slash command
    default_effort: ClassVar[str] = ""  # what wiggum asks for when the user names no effort
    reports_cost: ClassVar[bool] = True
    reports_tokens: ClassVar[bool] = True
    reports_quota: ClassVar[bool] = False
    takes_effort: ClassVar[bool] = True
    caveats: ClassVar[Mapping[str, str]] = {}  # what it does in place of a permission mode that it lacks
    reader: ClassVar[type[Reader]]

    def __init__(self, program: str, probe: Probe) -> None:
        self.program = program or self.name
        self.probe = probe

    @abstractmethod
    def argv(self, request: Request) -> list[str]: ...

    def env(self, request: Request) -> dict[str, str]:
        return {}

    def stdin(self, prompt: str) -> str:
        return prompt

    def can_resume(self, session: str, last_used_in: str, cwd: str) -> bool:
        """Whether a call in `cwd` can take up this session of an earlier run."""
        return self.sessions_can_move or last_used_in == cwd

    def probe_json(self, *arguments: str) -> Any:
        """What the CLI says of its own settings, or None if it does not answer."""
        try:
            return json.loads(self.probe([self.program, *arguments]))
        except ValueError:
            return None

    def probe_file(self, path: str) -> str:
        """A file of the CLI's own, whose path may have variables. What a sandbox hides from the CLI stays hidden."""
        return self.probe(["/bin/sh", "-c", f'cat "{path}" 2>/dev/null'])

    def files(self, request: Request) -> dict[str, str]:
        """The text of each file that the CLI is to find as it starts, by its path from `cwd`."""
        return {}

    def warnings(self, use: Use) -> list[str]:
        """What the run must say before it calls the agent."""
        lacking = [mode for mode in use.modes if mode in self.caveats]
        return [f"{self.name} has no '{mode}' mode: {self.caveats[mode]}." for mode in lacking]

    def api_key(self, folder: str) -> str:
        """Where the CLI finds a key that takes the bill from any subscription, if it does."""
        return ""

    def refusal(self, mode: str) -> str | None:
        """Why the CLI would refuse to start in this mode, with the remedy."""
        return None


def root_of(folder: str) -> str:
    found = repo.find(folder)
    return found.root if found else folder


def main_root_of(folder: str) -> str:
    """A CLI files what it knows of a linked worktree under the path of the main one."""
    found = repo.find(folder)
    if found and os.path.basename(found.common_dir) == ".git":
        return os.path.dirname(found.common_dir)
    return root_of(folder)


def option(flag: str, value: str) -> list[str]:
    """The flag and its value, or nothing if the value is empty."""
    return [flag, value] if value else []


def repeated(flag: str, values: Sequence[str]) -> list[str]:
    """The flag once for each value."""
    return [word for value in values for word in (flag, value)]


def _main_argument(arguments: object) -> object:
    if not isinstance(arguments, dict):
        return arguments
    for key in _MAIN_ARGUMENTS:
        if arguments.get(key):
            return arguments[key]
    return None


def describe_tool(tool: str, arguments: object) -> str:
    """One line for a tool call, such as "Bash make test"."""
    argument = _main_argument(arguments) or ""
    return one_line(f"{tool} {argument}", _TOOL_WIDTH)
