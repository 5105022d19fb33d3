"""The adapter for any other CLI. It gets the prompt on stdin and answers on stdout, and only its exit code counts."""

from __future__ import annotations

import shlex
from collections.abc import Callable

from wiggum.agents.base import READ_ONLY, Agent, Failure, FailureKind, Outcome, Reader, Request, Tell
from wiggum.system import child
from wiggum.system.output import Tail

MAX_ANSWER_BYTES = 1024 * 1024
LIMIT_CODE = 75  # This is EX_TEMPFAIL, in sysexits.h.
_AS_WRITTEN = "it runs as written, and finds the mode in WIGGUM_PERMISSION_MODE"


class _Reader(Reader):
    sees_progress = False

    def __init__(self, request: Request, tell: Tell, keep: Callable[[bytes], object]) -> None:
        super().__init__(request, tell, keep)
        self._answer = Tail(MAX_ANSWER_BYTES)

    def feed(self, chunk: bytes) -> None:
        self.record_progress()
        self.keep(chunk)
        self.record_errors_in(chunk)
        self._answer.add(chunk)

    def feed_stderr(self, chunk: bytes) -> None:
        self.record_progress()
        super().feed_stderr(chunk)

    def outcome(self, code: int) -> Outcome:
        self.record_text(self._answer.text().rstrip())
        return super().outcome(code)

    def failure(self, code: int) -> Failure | None:
        if code == 0:
            return None
        if not self.stderr.data.strip():  # The command may have explained itself on stdout.
            self.stderr = self._answer
        failure = self.exit_failure(code)
        if code == LIMIT_CODE:
            return failure._replace(kind=FailureKind.LIMIT)
        return failure


class Command(Agent):
    name = "command"
    reports_cost = False
    reports_tokens = False
    caveats = {  # noqa: RUF012
        **dict.fromkeys(("acceptEdits", "default", "dontAsk", "plan"), _AS_WRITTEN),
        READ_ONLY: f"{_AS_WRITTEN}, so wiggum cannot keep it from writing",
    }
    reader = _Reader

    def argv(self, request: Request) -> list[str]:
        arguments = [shlex.quote(argument) for argument in request.extra]
        return child.shell(" ".join([self.program, *arguments]))

    def env(self, request: Request) -> dict[str, str]:
        return {
            "WIGGUM_PERMISSION_MODE": request.mode,
            "WIGGUM_MODEL": request.model,
            "WIGGUM_EFFORT": request.effort,
        }
