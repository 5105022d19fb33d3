"""Requests to GitHub's API, within its rate limits."""

from __future__ import annotations

import itertools
import json
import os
import re
import shutil
import tempfile
import time
from typing import Any, NamedTuple

from wiggum.errors import UserError
from wiggum.system import child, clock, signals
from wiggum.system.output import one_line

Json = dict[str, Any]

TIMEOUT = 120  # seconds, for one request
PATIENCE = 120  # seconds, for a rate limit, unless the caller has given a deadline
PAUSE_WITH_NO_RESET = 60  # seconds; GitHub asks for this, and for twice as long each further time

_NO_TOKEN = 4  # gh's exit code
_COLOUR_VARIABLES = ("CLICOLOR_FORCE", "GH_FORCE_TTY")  # With these, gh puts colour codes in its JSON.
_HEAD = re.compile(r"HTTP/\S+ (?P<status>\d{3}).*\n(?P<headers>(?:[^\r\n]+\r?\n)*)\r?\n")
_RATE_LIMITED = re.compile(r"(?i)rate limit|RATE_LIMITED")


class ForgeError(UserError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_a_refusal(self) -> bool:
        """GitHub says 404 too for what a token may not see."""
        return self.status in (403, 404, 410)


class _Reply(NamedTuple):
    status: int  # It is 0 if GitHub was not reached.
    headers: dict[str, str]
    body: str
    error: str

    @property
    def is_rate_limited(self) -> bool:
        """GraphQL says so with the status 200."""
        may_be = self.status == 403 or (self.status == 200 and bool(self.error))
        says_so = "retry-after" in self.headers or bool(_RATE_LIMITED.search(self.body))
        return self.status == 429 or (may_be and says_so)

    @property
    def next_request_at(self) -> float:
        """It is 0 if GitHub has named no time."""
        after, reset = self.headers.get("retry-after", ""), self.headers.get("x-ratelimit-reset", "")
        if after.isdigit():
            return time.time() + int(after)
        if self.headers.get("x-ratelimit-remaining") == "0" and reset.isdigit():
            return max(int(reset), time.time()) + 1
        return 0

    def json(self) -> Any:
        try:
            return json.loads(self.body or "{}")
        except ValueError:
            raise ForgeError("what gh printed is not JSON. Is a proxy in the way?") from None


def _complaint(done: child.Output, body: str) -> str:
    said = one_line(os.fsdecode(done.err), 300).removeprefix("gh: ")
    if done.code < 0:
        return f"GitHub gave no answer in {TIMEOUT}s"
    if done.code == _NO_TOKEN or "HTTP 401" in said:
        return "gh is not logged in, or GitHub has rejected its token (HTTP 401). Run: gh auth login"
    details = re.findall(r'"message": ?"((?:[^"\\]|\\.)*)"', body)
    return one_line(" ".join([f"gh says: {said}", *(detail for detail in details if detail not in said)]), 500)


class Api:
    def __init__(self, folder: str) -> None:
        if not shutil.which("gh"):
            raise ForgeError("this needs GitHub's CLI, gh, which is not on PATH. Install it, and run: gh auth login")
        self.deadline = 0.0  # A rate limit is waited for until then.
        self._folder = folder
        self._env = {name: value for name, value in os.environ.items() if name not in _COLOUR_VARIABLES}
        self._next_request_at = 0.0

    def _gh(self, *args: str) -> _Reply:
        done = child.capture(["gh", "api", "--include", *args], cwd=self._folder, env=self._env, timeout=TIMEOUT)
        text = done.out.decode("utf-8", "replace")
        head = _HEAD.match(text)
        body = text[head.end() :] if head else text
        pairs = [line.partition(":") for line in head["headers"].splitlines()] if head else []
        headers = {name.lower(): value.strip() for name, _, value in pairs}
        return _Reply(int(head["status"]) if head else 0, headers, body, _complaint(done, body) if done.code else "")

    def _request(self, *args: str) -> _Reply:
        deadline = max(self.deadline, time.time() + PATIENCE)
        pause = PAUSE_WITH_NO_RESET
        while True:
            if self._next_request_at > deadline:
                raise ForgeError(f"GitHub's rate limit lasts until {clock.deadline(self._next_request_at)}.")
            signals.wait(lambda: time.time() >= self._next_request_at)
            reply = self._gh(*args)
            self._next_request_at = reply.next_request_at
            if not reply.is_rate_limited:
                break
            self._next_request_at = max(self._next_request_at or time.time() + pause, time.time() + 1)
            pause *= 2
        if reply.error:
            raise ForgeError(reply.error, reply.status)
        return reply

    def get(self, path: str) -> Json:
        found: Json = self._request(path).json()
        return found

    def all_of(self, path: str, key: str = "") -> list[Json]:
        """Every page of a list. Some replies have their list under a `key`."""
        entries: list[Json] = []
        for number in itertools.count(1):
            reply = self._request(f"{path}{'&' if '?' in path else '?'}per_page=100&page={number}")
            entries += reply.json()[key] if key else reply.json()
            if 'rel="next"' not in reply.headers.get("link", ""):
                break
        return entries

    def text(self, path: str) -> str:
        """A new gh refuses text that has colour codes unless it is given a flag, which an old one does not know."""
        try:
            return self._request(path, "--allow-escape-sequences").body
        except ForgeError as error:
            if "unknown flag" not in str(error):
                raise
        return self._request(path).body

    def send(self, method: str, path: str, fields: Json) -> Json:
        """From stdin, gh would send the body in chunks, which some proxies refuse."""
        with tempfile.NamedTemporaryFile("w", prefix="wiggum-", suffix=".json") as file:
            json.dump(fields, file)
            file.flush()
            reply: Json = self._request("--method", method, path, "--input", file.name).json()
        return reply

    def graphql(self, query: str, **variables: object) -> Json:
        reply = self.send("POST", "graphql", {"query": query, "variables": variables})
        if reply.get("errors"):  # An old gh exits 0 on these.
            raise ForgeError(f"GitHub says: {one_line(str(reply['errors'][0].get('message')), 300)}")
        data: Json = reply["data"]
        return data
