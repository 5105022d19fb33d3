"""Any other CLI: the prompt on stdin, the answer on stdout, and the exit code as the only verdict."""

from __future__ import annotations

import shlex
from collections.abc import Callable

from wiggum.agents.base import Agent, Failure, Outcome, Reader, Request, Tell
from wiggum.system import child
from wiggum.system.output import Tail

MAX_ANSWER_BYTES = 1024 * 1024


class _Reader(Reader):
    def __init__(self, request: Request, tell: Tell, keep: Callable[[bytes], object]) -> None:
        super().__init__(request, tell, keep)
        self._answer = Tail(MAX_ANSWER_BYTES)

    def feed(self, chunk: bytes) -> None:
        self.progress()
        self.keep(chunk)
        self._answer.add(chunk)

    def feed_stderr(self, chunk: bytes) -> None:
        self.progress()
        super().feed_stderr(chunk)

    def outcome(self, code: int) -> Outcome:
        self.said(self._answer.text().rstrip())
        return super().outcome(code)

    def failure(self, code: int) -> Failure | None:
        if code and not self.stderr.data.strip():
            self.stderr = self._answer
        return self.died(code) if code else None


class Command(Agent):
    name = "command"
    reports_cost = False
    caveats = dict.fromkeys(
        ("acceptEdits", "auto", "default", "dontAsk", "plan"),
        "it runs as written, and finds the mode in WIGGUM_PERMISSION_MODE",
    )
    reader = _Reader

    def argv(self, request: Request) -> list[str]:
        return child.shell(" ".join([self.program, *map(shlex.quote, request.extra)]))

    def env(self, request: Request) -> dict[str, str]:
        return {"WIGGUM_PERMISSION_MODE": request.mode, "WIGGUM_MODEL": request.model, "WIGGUM_EFFORT": request.effort}
