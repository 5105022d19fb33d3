"""The `notify` command. It runs beside the run, which neither its failure nor its hanging can harm."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable

from wiggum.runs.state import Event
from wiggum.system import child
from wiggum.system.output import one_line

TIMEOUT = 10
LONG_WAIT = 60
_PRIVATE = ("settled", "fingerprint", "plan_digest", "summary_digest")


class Notifier:
    def __init__(self, command: str, subject: str, warn: Callable[[str], object]) -> None:
        self._command, self._subject, self._warn = command, subject, warn
        self._threads: list[threading.Thread] = []

    def __call__(self, event: Event) -> None:
        waits = event["type"] == "wait" and event["why"] != "pause"
        long_wait = waits and (event["why"] in ("limit", "job") or (event["until"] or 0) - event["t"] >= LONG_WAIT)
        broken_chain = event["type"] == "chain" and event.get("reason")
        if self._command and (event["type"] in ("end", "blocked") or long_wait or broken_chain):
            public = {key: value for key, value in event.items() if key not in _PRIVATE}
            self._threads.append(threading.Thread(target=self._send, args=({**public, "plan": self._subject},)))
            self._threads[-1].start()

    def _send(self, event: Event) -> None:
        done = child.capture(child.shell(self._command), stdin=json.dumps(event).encode() + b"\n", timeout=TIMEOUT)
        if done.code:
            cause = f"was stopped after {TIMEOUT}s" if done.code < 0 else f"exited with code {done.code}"
            self._warn(one_line(f"the notify command {cause}. {done.err.decode('utf-8', 'replace')}"))

    def finish(self) -> None:
        for thread in self._threads:
            thread.join()
