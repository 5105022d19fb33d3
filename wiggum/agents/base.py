"""What every adapter offers."""

from __future__ import annotations

import json
import re
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple

from wiggum.system.output import Lines, Tail, one_line

Json = dict[str, Any]
READ_ONLY = "read-only"  # A permission mode of our own, for calls that only look.


class FailureKind(Enum):
    """The kinds of failure, by how a run responds to them."""

    LIMIT = auto()  # Wait until it resets.
    OUTAGE = auto()  # Try again, after ever longer pauses.
    CRASH = auto()  # Try again, twice.
    SESSION = auto()  # Try again in a fresh session.
    LOGIN = auto()  # This agent cannot serve the run.
    REFUSED = auto()  # Nor after this.
    TIMEOUT = auto()  # Judge whatever work was done.


class Update(Enum):
    """What a reader passes on while a call is still going."""

    SESSION = auto()
    TEXT = auto()
    TOOL = auto()
    WARNING = auto()


Tell = Callable[[Update, str], object]


class Failure(NamedTuple):
    kind: FailureKind
    message: str
    resets_at: float | None = None


class Usage(NamedTuple):
    tokens: int = 0
    cost: float | None = None


class Request(NamedTuple):
    cwd: str
    mode: str
    model: str = ""
    effort: str = ""
    session: str = ""
    spent: Usage = Usage()  # by that session so far, since some CLIs report running totals
    writable: tuple[str, ...] = ()  # folders outside `cwd`
    extra: tuple[str, ...] = ()
    no_plugins: bool = False


class Outcome(NamedTuple):
    text: str
    session: str
    usage: Usage
    tools: dict[str, int]
    denied: list[str]
    failure: Failure | None
    code: int


class Reader(ABC):
    """Follows one call. `tell` hears each update as it comes, and `keep` gets the bytes for the transcript."""

    def __init__(self, request: Request, tell: Tell, keep: Callable[[bytes], object]) -> None:
        self.request, self.tell, self.keep = request, tell, keep
        self.text = self.session = ""
        self.usage = Usage()
        self.tools: Counter[str] = Counter()
        self.denied: list[str] = []
        self.stderr = Tail()
        self.progressed_at = time.monotonic()
        self.concluded = False  # It has given its result, and should now exit.
        self.trouble: Failure | None = None  # It is retrying this by itself.
        self.troubled_at = 0.0
        self.retries = 0

    @abstractmethod
    def feed(self, chunk: bytes) -> None: ...

    @abstractmethod
    def failure(self, code: int) -> Failure | None: ...

    def feed_stderr(self, chunk: bytes) -> None:
        self.keep(chunk)
        self.stderr.add(chunk)

    def outcome(self, code: int) -> Outcome:
        failure = self.failure(code)
        return Outcome(self.text, self.session, self.usage, dict(self.tools), self.denied, failure, code)

    def progress(self) -> None:
        self.progressed_at, self.trouble, self.retries, self.concluded = time.monotonic(), None, 0, False

    def retrying(self, failure: Failure) -> None:
        self.troubled_at = self.troubled_at if self.trouble else time.monotonic()
        self.trouble, self.retries, self.concluded = failure, self.retries + 1, False
        self.tell(Update.WARNING, failure.message)

    def opened(self, session: str) -> None:
        if session and session != self.session:
            self.session = session
            self.tell(Update.SESSION, session)

    def said(self, text: str) -> None:
        self.text = text
        self.tell(Update.TEXT, text)

    def used(self, tool: str, arguments: object) -> None:
        self.tools[tool] += 1
        self.tell(Update.TOOL, describe(tool, arguments))

    def spent(self, tokens: int, cost: float | None) -> None:
        total = self.usage.cost if cost is None else (self.usage.cost or 0) + cost
        self.usage = Usage(self.usage.tokens + tokens, total)

    def died(self, code: int) -> Failure:
        """The failure of a CLI that ended with no result."""
        how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        said = one_line(self.stderr.last_lines(5, 600), 600)
        return Failure(
            FailureKind.REFUSED if code in (126, 127) else FailureKind.CRASH,
            f"{how}: {said}" if said else f"{how} and no result",
        )


class JsonReader(Reader):
    """For a CLI that prints one JSON object a line."""

    noise: ClassVar[tuple[bytes, ...]] = ()  # How the lines start that only show it to be alive.

    def __init__(self, request: Request, tell: Tell, keep: Callable[[bytes], object]) -> None:
        super().__init__(request, tell, keep)
        self._lines = Lines(self._line)

    @abstractmethod
    def event(self, event: Json) -> None: ...

    def feed(self, chunk: bytes) -> None:
        self._lines.add(chunk)

    def outcome(self, code: int) -> Outcome:
        self._lines.flush()
        return super().outcome(code)

    def _line(self, line: bytes) -> None:
        if line.startswith(self.noise):
            self.progress()
            return
        self.keep(line + b"\n")
        try:
            if line.startswith(b"{"):
                self.event(json.loads(line.decode("utf-8", "replace")))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return  # A line of another shape, from a wrapper or a newer version. The transcript has it.


class Agent(ABC):
    name: ClassVar[str]
    package: ClassVar[str] = ""  # on npm
    login: ClassVar[str] = "log it in"
    login_probe: ClassVar[tuple[str, ...]] = ()  # arguments that exit 0 when it is logged in
    login_probe_is_final: ClassVar[bool] = True  # False if it misses some ways of logging in
    instructions: ClassVar[str] = "AGENTS.md"
    reopen: ClassVar[str] = ""  # the command that opens a session for a person, less the id
    skills: ClassVar[str] = ".agents/skills"
    rules: ClassVar[str] = ""
    reports_cost: ClassVar[bool] = True
    caveats: ClassVar[Mapping[str, str]] = {}  # what it does in place of a permission mode that it lacks
    reader: ClassVar[type[Reader]]

    def __init__(self, program: str = "") -> None:
        self.program = program or self.name

    @abstractmethod
    def argv(self, request: Request) -> list[str]: ...

    def env(self, request: Request) -> dict[str, str]:
        return {}

    def refusal(self, mode: str) -> str | None:
        """Why it would refuse to start in this mode, with the remedy."""
        return None


def option(flag: str, value: str) -> list[str]:
    return [flag, value] if value else []


def describe(tool: str, arguments: object) -> str:
    if isinstance(arguments, dict):
        keys = ("command", "file_path", "filePath", "path", "pattern", "url", "query", "description")
        arguments = next((arguments[key] for key in keys if arguments.get(key)), "")
    return one_line(f"{tool} {arguments or ''}", 120)


def api_failure(status: int | None, detail: str, message: str, resets_at: float | None = None) -> Failure:
    """Classify a provider's error. `detail` is what the API sent, never anything that a model wrote."""
    message = one_line(message, 400)
    if re.search(r"(?i)prompt is too long|context_length|context window|request_too_large", detail):
        return Failure(FailureKind.SESSION, message)
    if (
        re.search(r"(?i)insufficient_quota|quota exceeded\. check|credit balance|billing_error", detail)
        or status == 402
    ):
        return Failure(FailureKind.REFUSED, f"{message} (no credit left: add some, or set a fallback)")
    if status in (401, 403) or re.search(r"(?i)authentication_error|no api key", detail):
        return Failure(FailureKind.LOGIN, message)
    if status == 429 or re.search(r"(?i)rate.limit|usage.limit", detail):
        return Failure(FailureKind.LIMIT, message, resets_at)
    if status == 404:
        return Failure(FailureKind.REFUSED, f"{message} (check the model's name)")
    return Failure(
        FailureKind.REFUSED if status and 400 <= status < 500 and status not in (408, 409) else FailureKind.OUTAGE,
        message,
    )
