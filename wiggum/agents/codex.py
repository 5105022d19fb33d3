"""OpenAI's Codex CLI."""

from __future__ import annotations

import re
import time

from wiggum.agents import base
from wiggum.agents.base import Agent, Failure, FailureKind, Json, JsonReader, Request, api_failure, option

_NO_ASKING = ("-c", "approval_policy=never")
_MODES = {
    "bypassPermissions": ("--dangerously-bypass-approvals-and-sandbox",),
    "auto": ("--approve-for-me",),
    "acceptEdits": ("-s", "workspace-write", *_NO_ASKING),
}


def _reset(message: str) -> float | None:
    """Codex gives the reset only in words: local time, to the minute, with a date unless it is today."""
    found = re.search(r"(?i)try again at (?:(\w{3}) (\d+)\w*, (\d{4}) )?(\d+:\d\d [AP]M)", message)
    if not found:
        return None
    date = " ".join(found.group(1, 2, 3)) if found[1] else time.strftime("%b %d %Y")
    return time.mktime(time.strptime(f"{date} {found[4]}", "%b %d %Y %I:%M %p")) + 60


def _classify(message: str) -> Failure:
    if "Missing environment variable" in message:
        return Failure(FailureKind.LOGIN, message)
    status = re.search(r"status:? (\d{3})\b", message)
    return api_failure(int(status[1]) if status else None, message, message, _reset(message))


class _Reader(JsonReader):
    failed: Failure | None = None
    completed = False

    def event(self, event: Json) -> None:
        kind = event["type"]
        if kind == "thread.started":
            self.opened(event["thread_id"])
        elif kind == "error":
            self.retrying(_classify(event["message"]))
        elif kind == "turn.failed":
            self.failed, self.concluded = _classify(event["error"]["message"]), True
        elif kind == "turn.completed":
            self.completed = self.concluded = True
            earlier = self.request.spent.tokens if self.session == self.request.session else 0  # a running total
            self.spent(max(0, event["usage"]["input_tokens"] + event["usage"]["output_tokens"] - earlier), None)
        elif kind.startswith("item.") and event["item"]["type"] != "error":  # an error item is only a warning
            self.progress()
            self._item(event["item"], started=kind == "item.started")

    def _item(self, item: Json, started: bool) -> None:
        if item["type"] == "agent_message":
            self.said(item["text"])
        elif started and item["type"] not in ("reasoning", "todo_list"):
            self.text = ""  # What it said before a tool is a remark. An empty last reply sends no item.
            name = {"command_execution": "shell", "file_change": "edit"}.get(item["type"]) or item["type"]
            command = re.sub(r"^\S*sh -l?c ", "", item.get("command", ""))
            self.used(name, command or " ".join(change["path"] for change in item.get("changes", ())))
        elif item["type"] == "command_execution" and item.get("status") == "declined":
            self.denied.append(base.describe("shell", item))

    def failure(self, code: int) -> Failure | None:
        if self.failed or self.completed:
            return self.failed
        died = self.died(code)
        if "no rollout found" in died.message:
            return died._replace(kind=FailureKind.SESSION)
        return died._replace(kind=FailureKind.REFUSED) if code == 2 else died


class Codex(Agent):
    name = "codex"
    package = "@openai/codex"
    login = "run 'codex login', or set the provider's API key"
    login_probe = ("login", "status")
    login_probe_is_final = False  # A custom provider's key does not count as a login.
    reopen = "codex resume"
    reports_cost = False
    caveats = {  # noqa: RUF012
        "acceptEdits": "it edits and runs commands inside the project, in its sandbox, with no network",
        "default": "it runs read-only",
        "dontAsk": "it runs read-only",
    }
    reader = _Reader

    def argv(self, request: Request) -> list[str]:
        effort = "xhigh" if request.effort == "max" else request.effort
        return [
            *(self.program, "exec", "--json", "--skip-git-repo-check"),
            *_MODES.get(request.mode, ("-s", "read-only", *_NO_ASKING)),
            *("-c", "allow_login_shell=false"),  # A login shell would replace PATH, and lose a virtualenv.
            *option("-m", request.model),
            *option("-c", effort and f"model_reasoning_effort={effort}"),
            *(word for folder in request.writable if request.mode in _MODES for word in ("--add-dir", folder)),
            *request.extra,
            *option("resume", request.session),
            "-",
        ]
