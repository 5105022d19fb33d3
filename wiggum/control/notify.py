"""The `notify` command. It runs beside the run, which neither its failure nor its hanging can harm."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable

from wiggum.runs import events
from wiggum.runs.state import State
from wiggum.system import child
from wiggum.system.output import one_line
from wiggum.views import news

TIMEOUT = 10  # seconds
LONG_WAIT = 60  # seconds
_PRIVATE_FIELDS = ("settled", "once_accepted", "fingerprint", "plan_digest", "summary_digest")


def _is_news(event: events.Event) -> bool:
    if event["type"] == "wait":
        return _is_long(event)
    if event["type"] == "chain":
        return bool(event.get("reason"))  # Only a chain that broke has a reason.
    return event["type"] == "end" or event["type"] == "blocked"


def _is_long(wait: events.Wait) -> bool:
    if wait["why"] == "pause":
        return False
    if wait["why"] in ("limit", "job", "git"):
        return True
    return wait["until"] is not None and wait["until"] - wait["t"] >= LONG_WAIT


class Notifier:
    def __init__(
        self, command: str, folder: str, subject: str, warn: Callable[[str], object], of_success: bool
    ) -> None:
        self._of_success = of_success
        self._command = command
        self._folder = folder
        self._subject = subject
        self._warn = warn
        self._state = State()
        self._threads: list[threading.Thread] = []

    def __call__(self, event: events.Event) -> None:
        if not self._command:
            return
        self._state.apply(event, offset=0)
        is_a_success = event["type"] == "end" and event["status"] == "complete"
        if not _is_news(event) or (is_a_success and not self._of_success):
            return
        message = {key: value for key, value in event.items() if key not in _PRIVATE_FIELDS}
        message["plan"] = self._subject
        message["cost"] = self._state.cost
        message["tokens"] = self._state.tokens
        message["not_run"] = news.not_run(event, self._state)
        message["text"] = news.text(event, self._state, self._subject)
        thread = threading.Thread(target=self._send, args=(message,))
        self._threads.append(thread)
        thread.start()

    def _send(self, message: dict[str, object]) -> None:
        line = json.dumps(message).encode() + b"\n"
        began = time.monotonic()
        done = child.capture(child.shell(self._command), cwd=self._folder, stdin=line, timeout=TIMEOUT)
        if not done.code:
            return
        if done.code > 0:
            cause = f"exited with code {done.code}"
        elif time.monotonic() - began < TIMEOUT:
            cause = f"was killed by signal {-done.code}"
        else:
            cause = f"was stopped after {TIMEOUT}s"
        complaint = done.err.decode("utf-8", "replace")
        self._warn(one_line(f"the notify command {cause}. {complaint}"))

    def finish(self) -> None:
        for thread in self._threads:
            thread.join()
