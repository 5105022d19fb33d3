"""Asking another machine for its runs, over ssh."""

from __future__ import annotations

import json
import threading

from wiggum.system import child
from wiggum.system.output import one_line
from wiggum.views import top
from wiggum.views.status import Record

TIMEOUT = 15  # seconds
_SSH = ("ssh", "-o", "BatchMode=yes", "-o", "ConnectTimeout=5")
_FOLDERS = "$HOME/.local/bin:/usr/local/bin:/opt/homebrew/bin"  # sshd's PATH is bare.
_COMMAND = f"""sh -c 'PATH="$PATH:{_FOLDERS}"; exec wiggum top --json'"""


class Query(threading.Thread):
    """Once it has been joined, it holds the host's runs or a problem."""

    def __init__(self, host: str) -> None:
        super().__init__(daemon=True)
        self._host = host
        self.runs: list[Record] = []
        self.problem = ""

    def run(self) -> None:
        done = child.capture([*_SSH, "--", self._host, _COMMAND], timeout=TIMEOUT)
        try:
            runs = _parse(done.out.decode("utf-8", "replace"), self._host)
            _check_fit_to_show(runs)
        except (ValueError, LookupError, TypeError, AttributeError):
            self.problem = f"{self._host} did not answer: {_cause(done)}"
        else:
            self.runs = runs


def _parse(output: str, host: str) -> list[Record]:
    """The list begins on the last line that begins with a bracket. A greeting may come before it."""
    start = ("\n" + output).rindex("\n[")
    runs: list[Record] = json.loads(output[start:])
    for run in runs:
        run["host"] = host
    return runs


def _check_fit_to_show(runs: list[Record]) -> None:
    """Draw them in both ways, which raises if a field is missing or wrong."""
    machine = top.Machine(load=None, cores=None, swap_kb=None)
    in_order = top.ordered(runs)
    top.table(in_order, machine)
    top.screen(in_order, machine, problems=[], width=80, height=24)


def _cause(done: child.Output) -> str:
    if done.code < 0:
        return f"nothing in {TIMEOUT}s"
    return one_line(done.err.decode("utf-8", "replace")) or "no list of runs came back"
